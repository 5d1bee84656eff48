"""Evaluate a sink when a run arrives there, and read the request."""

from __future__ import annotations

from functools import partial

from prefixlint.prompt.request import Request
from prefixlint.rebuild.evaluate import calls, chain, expressions
from prefixlint.rebuild.plan import agent_input, lone
from prefixlint.rebuild.plan.routes import Kind, Sink
from prefixlint.rebuild.reading.assemble import Reading, assemble
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import Adapter, note_hooks, path_of
from prefixlint.rebuild.values import logic, mappings, sequences, unpacking
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    Call,
    Const,
    Func,
    Link,
    Map,
    Native,
    Reply,
    Seq,
    Site,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_MOST = 64  # requests read in one run
_PROSE = 300  # characters of fixed text that show a lone system message to be a prompt


class Capture:
    def __init__(self, run: Run, sink: Sink, scope: Scope, adapters: list[Adapter]) -> None:
        self.run, self.sink, self.adapters = run, sink, adapters
        self.readings: list[Reading] = []
        self.is_notice = False
        self._arrivals = 0
        self._agent_input: dict[Node, list[tuple[Value, Site]]] = {}
        node = scope.expression_at(sink.site.start, sink.site.end) if sink.site else None
        if node is None or sink.kind is Kind.CALL:
            self.link = chain.link_to(scope, filter(None, [node]), self._call)
        else:
            self.link = chain.link_to(
                scope, [lone.stop_for(scope, node)], partial(self._part, node)
            )
        self.watch(self.link)

    def watch(self, link: Link) -> None:
        """Note what a function on the route will run the agent with, as it sets out to build it."""
        arrive = link.arrive

        def noting(node: Node) -> Value:
            self._agent_input[node] = list(agent_input.turns_ahead(self.run, node))
            return arrive(node)

        if not self.sink.sends:
            link.arrive = noting

    def _part(self, node: Node, stop: Node) -> Value:
        value = expressions.plainly(self.run, stop)
        self._read([lone.draft_of(self.run, self.sink.kind, node, stop, value)])
        return value

    def _call(self, node: Node) -> Value:
        assert type(node) is ir.Call and self.sink.site
        run, handed = self.run, self.sink.site.handed
        callee, arguments = expressions.evaluate(run, node.callee), calls.arguments_of(run, node)
        target, given, written = callee, arguments, node.callee
        if handed is not None:  # to a thread or a retry helper, with its keywords
            written = node.arguments[handed].value
            target, given = expressions.evaluate(run, written), arguments.shifted(handed + 1)
        # Of several clients, each is read that sends to an API with other rules.
        apis: set[frozenset[str]] = set()
        for guard, option in logic.options(run, target):
            with run.within(guard=run.context.guard | guard), run.working_on(Purpose.MESSAGES):
                drafts = self._drafts(option, given, ir.dotted(written))
                api = frozenset(fact for draft in drafts or () for fact in draft.facts)
                if drafts is not None and api not in apis:
                    apis.add(api)
                    self._read(drafts)
        if apis and self.sink.sends:
            return run.unknown(
                arguments.site, "the model's response", name="response()", via=Reply()
            )
        return calls.later(run, callee, arguments)

    def _adapters_for(self, callee: Unknown) -> list[Adapter]:
        path = f".{path_of(callee)}"
        return [a for a in self.adapters if any(path.endswith(f".{m}") for m in a.methods)]

    def _drafts(self, callee: Value, arguments: Call, written: str) -> list[Draft] | None:
        run = self.run
        if type(callee) is Native and callee.kind == "partial":
            inner, whole = unpacking.completed(callee.data, arguments)
            return self._drafts(logic.options(run, inner)[0][1], whole, written)
        own = type(callee) is Func
        if type(callee) is Func:
            callee = run.unknown(arguments.site, "", name=callee.scope.qualified_name)
        if type(callee) is not Unknown:
            return None
        found = self._adapters_for(callee)
        if not found and not own and not callee.external and "." in written:
            # An object of unknown origin, such as `api` in `api.create(model=…, messages=…)`.
            callee = run.unknown(arguments.site, "", name=written, via=callee.via)
            found = self._adapters_for(callee)
        for adapter in found:
            if adapter.own_functions or not own:
                drafts = adapter.read(run, callee, unpacking.unpacked(run, arguments))
                if drafts is not None:
                    for draft in drafts:
                        note_hooks(draft, callee, arguments)
                    return drafts
        return None

    def read_marked(self, result: Value) -> None:
        """What a function that writes markers has made of its arguments, and what it returns."""
        run, site = self.run, Site.of_name(self.link.scope)
        returned = logic.single(run, result)
        parts = (
            [i.value for i in returned.items]
            if type(returned) is Seq and returned.kind == "tuple"
            else [result]
        )
        for values in (parts, list(self.link.arguments.values())):
            draft = Draft(
                "", "any", site, partial=True, open=True, translates=True, marks_only=True
            )
            for value in values:
                self._take_list(draft, value, site)
            self._read([draft])

    def _take_list(self, draft: Draft, value: Value, site: Site) -> None:
        for _, option in logic.options(self.run, value):
            if type(option) is Unknown:
                self.run.touch(option)
                option = option.shape or option
            if type(option) is Seq:
                draft.messages.append((value, site))
                return
            if type(option) is Map:
                self.run.touch(option)
                keys = {*option.entries, *(option.rest.entries if option.rest else ())}
                sections = {
                    "tools": draft.tools,
                    "system": draft.system,
                    "messages": draft.messages,
                }
                for key in (key for key in sections if key in keys):
                    sections[key].append((mappings.get(self.run, option, Const(key), site), site))
                return

    def _is_rehearsal(self) -> bool:
        return any(loop.rehearsal for loop in self.run.context.loops)

    def _send(self, draft: Draft) -> None:
        """Build an earlier request's messages, for the markers that this leaves in the history."""
        with self.run.working_on(Purpose.EFFECTS):
            for value, site in draft.messages:
                sequences.items_of(self.run, value, site)

    def _read(self, drafts: list[Draft]) -> None:
        if self._is_rehearsal():
            for draft in drafts if self.run.graph.has_markers() else ():
                self._send(draft)
            return
        for draft in drafts[: _MOST - len(self.readings)]:
            draft.agent_input = [turns for own in self._agent_input.values() for turns in own]
            with self.run.working_on(Purpose.TEXT):
                reading = self._reading(draft)
            if not draft.partial or self._is_telling(reading.request):
                self.readings.append(reading)
        self._arrivals += 1
        self.run.captured = True

    def _reading(self, draft: Draft) -> Reading:
        """A request that is nested too deeply to read still counts, as one that is not known."""
        try:
            return assemble(self.run, draft, self.link, self._arrivals)
        except RecursionError:
            blank = Draft(draft.sdk, draft.dialect, draft.site, partial=draft.partial, open=True)
            blank.messages = [(self.run.spent("nesting", draft.site), draft.site)]
            return assemble(self.run, blank, self.link, self._arrivals)

    def _is_telling(self, request: Request) -> bool:
        kind = self.sink.kind
        if kind is Kind.MARKING:
            return request.is_marked or bool(request.lost)
        if kind is Kind.KEY:
            return bool(request.settings["prompt_cache_key"].causes)
        if kind is Kind.MESSAGE:
            is_short = _least_text(request) < _PROSE
            self.is_notice = is_short and not request.limits
            return not is_short
        return kind is not Kind.CALL or any(block.section != "messages" for block in request.blocks)


def _least_text(request: Request) -> int:
    """Many short alternatives, as the replies to a command are, add up to no prompt."""
    parts = [part for block in request.blocks if block.section == "system" for part in block.parts]
    sure = sum(len(part.text or "") for part in parts if not part.optional)
    return sure + max((len(part.text or "") for part in parts if part.optional), default=0)
