"""Evaluate a sink when a run arrives there, and read the request."""

from __future__ import annotations

from prefixlint.flow.graph import CallSite
from prefixlint.prompt.request import Request
from prefixlint.rebuild.evaluate import calls, chain, classes, expressions
from prefixlint.rebuild.plan import agent_input, wrappers
from prefixlint.rebuild.plan.naming import SYSTEM_KEYWORDS, suggests
from prefixlint.rebuild.plan.routes import Kind, Sink
from prefixlint.rebuild.reading.assemble import Reading, assemble
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import Adapter, argument, each_turn, path_of
from prefixlint.rebuild.values import logic, mappings, sequences, unpacking
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    Call,
    Class,
    Const,
    Func,
    Link,
    Map,
    Native,
    Obj,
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
        self._arrivals = 0
        self._read_prompts: set[Node] = set()
        self._agent_input: dict[Node, list[tuple[Value, Site]]] = {}
        if sink.summary and (target := run.project.scope(sink.summary.function)):
            self.link = chain.link_calling(
                run, scope, sink.sites, target, self._wrapper, any_override=True
            )
        else:
            stops = (scope.expression_at(site.start, site.end) for site in sink.sites)
            arrive = self._call if sink.kind is Kind.CALL else self._prompt
            self.link = chain.link_to(scope, filter(None, stops), arrive)
        self.watch(self.link)

    def watch(self, link: Link) -> None:
        """Note what a function on the route will run the agent with, as it sets out to build it."""
        arrive = link.arrive

        def noting(node: Node) -> Value:
            self._agent_input[node] = list(agent_input.turns_ahead(self.run, node))
            return arrive(node)

        if not self.sink.sends:
            link.arrive = noting

    def _wrapper(self, callee: Func | Class, arguments: Call) -> Value:
        run, summary = self.run, self.sink.summary
        assert summary
        if isinstance(callee, Class):
            instance = Obj(arguments.site, run.context, callee)
            callee = classes.bind(classes.initialiser(run, callee), instance, callee)
        if not self._is_rehearsal():
            with run.working_on(Purpose.MESSAGES):
                self._read([wrappers.draft_for(run, summary, callee, arguments)])
        if summary.sends:
            return self._response(arguments.site)
        return calls.later(run, callee, arguments)

    def _response(self, site: Site) -> Value:
        return self.run.unknown(site, "the model's response", name="response()", via=Reply())

    def _prompt(self, node: Node) -> Value:
        run, kind = self.run, self.sink.kind
        anchor = self.sink.anchors[self.sink.sites.index(CallSite(node.start, node.end))]
        site = run.site(node).between(anchor.start, anchor.end)
        draft = Draft("", "any", site, partial=True, open=True, translates=True, continues=True)
        if kind is Kind.KEYWORD and type(node) is ir.Call:
            arguments = calls.arguments_of(run, node)
            value = calls.later(run, expressions.evaluate(run, node.callee), arguments)
            is_setter = suggests("setter", ir.last_name(node.callee))
            given = argument(arguments, 0 if is_setter else None, *SYSTEM_KEYWORDS)
            draft.system = [(each_turn(run, prompt, at), at) for prompt, at in given]
            draft.tools = argument(arguments, None, "tools")
        else:
            value = expressions.plainly(run, node)
            if kind in (Kind.BLOCKS, Kind.NAMED):
                draft.system = [(value, site)]
            elif kind is Kind.KEY:
                draft.settings, draft.marks_only = {"prompt_cache_key": (value, site)}, True
            elif (
                type(node) is ir.Call
                and type(node.callee) is ir.Attribute
                and kind is Kind.ADDITION
            ):
                draft.messages = [(expressions.evaluate(run, node.callee.owner), site)]
            else:
                draft.messages = [(value if kind is Kind.LIST else run.seq(site, [value]), site)]
        self._read([draft])
        if node not in self._read_prompts:
            self._read_prompts.add(node)
            run.top_up()
        return value

    def _call(self, node: Node) -> Value:
        assert type(node) is ir.Call
        run, handed = self.run, self.sink.sites[0].handed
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
            return self._response(arguments.site)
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
            draft.guessed = self.sink.kind is Kind.NAMED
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
        """A system message that stands alone may as well be a notice within a conversation."""
        kind = self.sink.kind
        if kind is Kind.MARKING:
            return request.is_marked or bool(request.lost)
        if kind is Kind.KEY:
            return bool(request.settings["prompt_cache_key"].causes)
        if kind is Kind.CALL and any(block.section == "tools" for block in request.blocks):
            return True
        system = [block for block in request.blocks if block.section == "system"]
        if not system or kind not in (Kind.MESSAGE, Kind.NAMED):
            return bool(system)
        parts = [part for block in system if block.type == "text" for part in block.parts]
        # Many short alternatives, as the replies to a command are, add up to no prompt.
        sure = sum(len(part.text or "") for part in parts if not part.optional)
        known = sure + max((len(part.text or "") for part in parts if part.optional), default=0)
        if kind is Kind.NAMED and not any(part.causes for part in parts):
            return False
        return known >= (1 if self.sink.named else _PROSE)
