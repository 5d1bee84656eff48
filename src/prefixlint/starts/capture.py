"""Evaluate a starting point when a run reaches it, and read the request there."""

from __future__ import annotations

from msgspec.structs import replace

from prefixlint.evaluate import calls, expressions, logic
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Func, Link, Native, Unknown, Value
from prefixlint.prompt.request import Lifetime, Request
from prefixlint.reading.assemble import assemble
from prefixlint.reading.draft import Draft
from prefixlint.sdks.common import Adapter, argument, each_turn, path_of
from prefixlint.starts.points import SETTER, SYSTEM_KEYWORDS, Start
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_MOST = 4  # requests read in one run
_PROSE = 300  # characters of fixed text that show a lone system message to be a prompt
_RUNS_AGENT = frozenset({"run", "run_sync", "run_stream", "invoke", "ainvoke", "query", "iter"})


class Capture:
    def __init__(self, run: Run, start: Start, adapters: list[Adapter], link: Link) -> None:
        self.run, self.start, self.adapters, self.link = run, start, adapters, link
        self.requests: list[Request] = []
        self.parameters: set[tuple[object, str]] = set()
        self.arrivals = 0

    def visit(self, node: Node) -> Value:
        run = self.run
        if run.reserve and not any(loop.rehearsal for loop in run.context.loops):
            run.draw_reserve()
        kind, site = self.start.kind, run.site(self.start.anchor)
        if kind == "call":
            return self._call(node)
        draft = Draft("", "any", site, partial=True, open=True, translates=True, continues=True)
        if kind == "keyword":
            arguments = calls.arguments_of(run, node)
            value = calls.later(run, expressions.evaluate(run, node[3]), arguments)
            is_setter = SETTER.fullmatch(ir.last_name(node[3]))
            given = argument(arguments, 0 if is_setter else None, *SYSTEM_KEYWORDS)
            draft.system = [(each_turn(run, text, at), at) for text, at in given]
            draft.tools = argument(arguments, None, "tools")
        else:
            value = expressions.evaluate(run, node)
            if kind in ("blocks", "named"):
                draft.system = [(value, site)]
            elif kind == "addition":
                draft.messages = [(expressions.evaluate(run, node[3][3]), site)]
            else:
                draft.messages = [(value if kind == "list" else run.seq(site, [value]), site)]
        self._read([draft])
        return value

    def _call(self, node: Node) -> Value:
        run = self.run
        callee, arguments = expressions.evaluate(run, node[3]), calls.arguments_of(run, node)
        attempts = [(callee, arguments)]
        # The SDK's method may be handed to a thread or a retry wrapper, with its keywords.
        for position, (key, value, _) in enumerate(node[4]):
            if (
                key is None
                and position < len(arguments.args)
                and self._adapters_for(ir.dotted(value))
            ):
                attempts.insert(0, (arguments.args[position], arguments.shifted(position + 1)))
        for target, given in attempts:
            for guard, option in logic.options(run, target):
                with run.within(guard=run.context.guard | guard):
                    drafts = self._drafts(option, given, ir.dotted(node[3]))
                    if drafts is not None:
                        self._read(drafts)
                if drafts is not None:
                    response = run.unknown(
                        arguments.site, "the model's response", name="response()"
                    )
                    return response if self.start.sends else calls.later(run, callee, arguments)
        return calls.later(run, callee, arguments)

    def _adapters_for(self, path: str) -> list[Adapter]:
        path = f".{path}"
        return [
            a for a in self.adapters if any(path.endswith(f".{method}") for method in a.methods)
        ]

    def _drafts(self, callee: Value, arguments: Call, written: str) -> list[Draft] | None:
        run = self.run
        if type(callee) is Native and callee.kind == "partial":
            whole = arguments.shifted(0, tuple(callee.data.args[1:]))
            whole.keywords, whole.sites = (
                callee.data.keywords | whole.keywords,
                callee.data.sites | whole.sites,
            )
            return self._drafts(logic.options(run, callee.data.args[0])[0][1], whole, written)
        own = type(callee) is Func
        if type(callee) is Func:
            callee = run.unknown(arguments.site, "", name=callee.scope.qualified_name)
        if type(callee) is not Unknown:
            return None
        found = self._adapters_for(path_of(callee))
        if not found and not own and not callee.external and "." in written:
            # An object of unknown origin, such as `api` in `api.create(model=…, messages=…)`.
            callee = run.unknown(arguments.site, "", name=written, owner=callee.owner)
            found = self._adapters_for(path_of(callee))
        for adapter in found:
            if adapter.own_functions or not own:
                drafts = adapter.read(run, callee, calls.unpacked(run, arguments))
                if drafts is not None:
                    return drafts
        return None

    def _read(self, drafts: list[Draft]) -> None:
        run = self.run
        if any(loop.rehearsal for loop in run.context.loops):
            return
        for draft in drafts[: _MOST - len(self.requests)]:
            request, causes = assemble(run, draft, self.link, self.arrivals)
            if not request.partial or self._is_prompt(request):
                self.requests.append(replace(request, guessed=self.start.kind == "named"))
                self.parameters |= causes.parameters
        self.arrivals += 1
        run.captured = True

    def _is_prompt(self, request: Request) -> bool:
        """A system message that stands alone may as well be a notice within a conversation."""
        system = [block for block in request.blocks if block.section == "system"]
        if not system or self.start.kind not in ("message", "named"):
            return bool(system)
        parts = [part for block in system if block.type == "text" for part in block.parts]
        # Many short alternatives, as the replies to a command are, add up to no prompt.
        sure = sum(len(part.text or "") for part in parts if not part.optional)
        known = sure + max((len(part.text or "") for part in parts if part.optional), default=0)
        if self.start.kind == "named" and not any(part.causes for part in parts):
            return False
        return known >= (1 if self.start.named else _PROSE)


def lifetime_at(start: Start) -> Lifetime:
    """How long what the starting function makes will last, before any caller is seen."""
    if start.kind == "named":
        return Lifetime.CONVERSATION
    if start.sends or start.kind != "call":
        return Lifetime.REQUEST
    runs = any(n[0] == ir.CALL and ir.last_name(n[3]) in _RUNS_AGENT for n in start.scope.nodes)
    return Lifetime.REQUEST if runs else Lifetime.CONVERSATION
