"""The calls that may send a request, and the functions that write markers, from the index alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prefixlint.failures import Failures
from prefixlint.flow.calls import Edge
from prefixlint.flow.carriers import Carrier, Carriers, Path
from prefixlint.flow.graph import CallSite, Graph
from prefixlint.flow.index import facts
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import External
from prefixlint.prompt.request import Request, plainly_placed
from prefixlint.rebuild.plan.routes import Input, Kind, Role, SdkCall, Sink
from prefixlint.rebuild.sdks.common import PAYLOADS, Adapter, without_options
from prefixlint.source.project import Project

# Where the SDKs take each part of a request.
_PARTS: dict[Role, tuple[Path, ...]] = {
    "tools": (("tools",), ("functions",), ("toolConfig", "tools"), ("config", "tools")),
    "system": (
        ("system",),
        ("instructions",),
        ("system_prompt",),
        ("config", "system_instruction"),
    ),
    "messages": (("messages",), ("input",), ("contents",)),
}
_CONVERSATIONS = {"messages", "input", "contents", "body", "**"}
_ALIAS_DEPTH = 3
_MOST_VISITS = 50_000  # terms that are searched for the conversation of one posted body
# A posted body is looked for this many callers up, and this far inside arguments and helpers.
_BODY_DEPTH, _BODY_NESTING = 5, 2


class Sinks:
    def __init__(
        self, project: Project, graph: Graph, adapters: list[Adapter], failures: Failures
    ) -> None:
        self._project, self._failures = project, failures
        self.graph, self.adapters = graph, adapters
        self.carriers, self._bodies = Carriers(graph.calls), Carriers(graph.calls, _BODY_NESTING)
        self._imported = {
            name for file in graph.index.files.values() for name in file.names.imports
        }

    def sdk_calls(self) -> Iterator[SdkCall]:
        index, seen = self.graph.index, set[facts.Call]()
        methods = {method.rpartition(".")[2] for a in self.adapters for method in a.methods}
        for edge in self.graph.calls.uses(set().union(*map(index.with_aliases, methods))):
            path = edge.caller.path
            with self._failures.contained(path, self._project.row_at(path, edge.call.start)):
                if edge.call not in seen and (call := self._sdk_call(edge)):
                    seen.add(edge.call)
                    yield call

    def _sdk_call(self, edge: Edge) -> SdkCall | None:
        adapter = self._adapter_for(edge)
        if not adapter or (adapter.by_payload and not self._is_given_conversation(edge, adapter)):
            return None
        site = CallSite(edge.call.start, edge.call.end, edge.handed)
        sink = Sink(Kind.CALL, edge.caller.place, (site,), sends=adapter.sends)
        inputs = (
            (c.function.place, Input(role, c.parameter, c.path, c.sorts))
            for role, c in self._carriers(edge, adapter, _PARTS)
            if c.function
        )
        return SdkCall(sink, tuple(inputs))

    def marking_functions(self, requests: list[Request]) -> list[Unit]:
        """Those with a marker that no whole request shows."""
        spans = plainly_placed(requests)
        shown = {(span.path, row) for span in spans for row in (span.row, span.end_row)}
        return [
            unit
            for unit in self.graph.units_with_markers()
            if any(
                (unit.path, self._project.row_at(unit.path, at)) not in shown
                for at in unit.facts.markers
            )
        ]

    def holds(self, sink: Sink, request: Request) -> bool:
        """Whether a lone prompt is the system text of a request."""
        path, (site, *_) = sink.place.path, sink.sites
        rows = range(
            self._project.row_at(path, site.start), self._project.row_at(path, site.end) + 1
        )
        spans = (block.span for block in request.blocks if block.section == "system")
        return any(span and span.path == path and span.row in rows for span in spans)

    def _adapter_for(self, edge: Edge) -> Adapter | None:
        keywords = {keyword for keyword, _ in edge.arguments}
        if edge.handed is not None and keywords.isdisjoint(_CONVERSATIONS):
            return None
        paths = [f".{without_options(path)}" for path in self._spellings(edge.caller, edge.callee)]
        is_method = edge.handed is None or isinstance(edge.callee, facts.Member)
        if is_method and keywords >= {"messages", "model"}:  # whatever the client is called
            paths += [f".messages.{path.rpartition('.')[2]}" for path in paths]
        for adapter in self.adapters:
            endings = tuple(f".{method}" for method in adapter.methods)
            if any(path.endswith(endings) for path in paths) and self._may_be_of(adapter, edge):
                if not adapter.keywords or not keywords.isdisjoint(adapter.keywords):
                    return adapter if adapter.sends or edge.handed is None else None
        return None

    def _spellings(self, unit: Unit, term: facts.Term, depth: int = _ALIAS_DEPTH) -> list[str]:
        """The dotted paths that a callee is written as, or was stored from."""
        inner: list[tuple[Unit, facts.Term]] = []
        own: list[str] = []
        match term:
            case str(name):
                holder = unit.declarer(name)
                own, inner = [name], [(holder, t) for t in holder.facts.bindings.get(name, ())]
            case facts.Member(owner=owner, name=name):
                own = [f"{path}.{name}" for path in self._spellings(unit, owner, depth) or [""]]
                if unit.owner and owner == unit.receiver:
                    inner = self.graph.symbols.assignments(unit.owner).get(name, [])
            case facts.Imported(module=module, member=member):
                own = [f"{module}.{member}" if member else module]
            case facts.Entry(owner=owner):
                return self._spellings(unit, owner, depth)
            case facts.Union(terms=terms):
                inner = [(unit, one) for one in terms]
            case facts.Result(call=position):
                call = unit.facts.calls[position]
                if "partial" in facts.last_names(call.callee):
                    inner = [(unit, given) for _, given in call.arguments[:1]]
                else:
                    return [f"{path}()" for path in self._spellings(unit, call.callee, 0)]
        return own + [
            p for u, t in (inner if depth else ()) for p in self._spellings(u, t, depth - 1)
        ]

    def _may_be_of(self, adapter: Adapter, edge: Edge) -> bool:
        """For a method whose name alone says little, whether its library is around."""
        unit, libraries = edge.caller, adapter.libraries
        meanings = self.graph.symbols.meanings(unit, edge.callee)
        outside = [meaning.name for meaning in meanings if isinstance(meaning, External)]
        if meanings and not outside:
            return adapter.own_functions
        if not libraries or any(name.startswith(libraries) for name in outside):
            return True
        if outside and not any("(" in name for name in outside):
            return False
        if any(
            name.startswith(libraries) for name in self.graph.index.files[unit.path].names.imports
        ):
            return True
        is_open = not outside and not self.graph.calls.callees(unit, edge.call)
        return is_open and any(name.startswith(libraries) for name in self._imported)

    def _carriers(
        self, edge: Edge, adapter: Adapter, roles: Iterable[Role]
    ) -> Iterator[tuple[Role, Carrier]]:
        unit, keywords = (
            edge.caller,
            [pair for pair in edge.arguments if pair[0] not in (None, "*")],
        )
        bodies = [term for keyword, term in keywords if keyword in PAYLOADS]
        request = facts.Union([facts.Record(keywords), *bodies])
        for role in roles:
            for path in _PARTS[role]:
                yield from ((role, c) for c in self.carriers.of(unit, request, path))
        position = adapter.messages_at
        for keyword, term in (
            edge.arguments[position : position + 1] if position is not None else ()
        ):
            if keyword is None:
                yield from (("messages", c) for c in self.carriers.of(unit, term, ()))

    def _is_given_conversation(self, edge: Edge, adapter: Adapter) -> bool:
        """Whether a posted body is seen to get such a key, here or from any caller."""
        level = [carrier for _, carrier in self._carriers(edge, adapter, ["messages"])]
        seen, last_visit = set(level), self._bodies.visits + _MOST_VISITS
        for _ in range(_BODY_DEPTH):
            if any(carrier.function is None for carrier in level):
                break
            found = (
                carrier
                for function, parameter, path, _ in level
                if function and 0 < len(path) <= _BODY_NESTING
                if self._bodies.visits < last_visit
                for call in self.graph.calls.callers(function)
                if self._bodies.visits < last_visit
                for carrier in self._bodies.of_edge(call, function, parameter, path)
            )
            level = [carrier for carrier in dict.fromkeys(found) if carrier not in seen]
            seen.update(level)
        return any(carrier.function is None for carrier in level)
