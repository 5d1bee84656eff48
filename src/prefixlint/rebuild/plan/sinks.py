"""The calls that may send a request, from the index alone."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.flow import vertices as bits
from prefixlint.flow.calls import Edge
from prefixlint.flow.finder import Start
from prefixlint.flow.graph import CallSite
from prefixlint.flow.index import facts
from prefixlint.flow.index.files import Unit
from prefixlint.flow.search import Keys, Search, Visit
from prefixlint.flow.symbols import External
from prefixlint.flow.values import ValueGraph
from prefixlint.prompt.candidate import SURE
from prefixlint.rebuild.plan.routes import Kind, Sink
from prefixlint.rebuild.sdks.common import PAYLOADS, Adapter, without_options

# Where the SDKs take each part of a request.
_PARTS: dict[facts.Role, tuple[Keys, ...]] = {
    "tools": (("tools",), ("functions",), ("toolConfig", "tools"), ("config", "tools")),
    "system": (
        ("system",),
        ("instructions",),
        ("system_prompt",),
        ("system_message",),
        ("config", "system_instruction"),
        *((name,) for name in ("instruction", "role", "goal", "backstory", "description")),
    ),
    "history": (("messages",), ("input",), ("contents",)),
    "key": (("prompt_cache_key",),),
}
_CONVERSATIONS = {"messages", "input", "contents", "body", "**"}
_ALIAS_DEPTH = 3


class Senders:
    def __init__(self, graph: ValueGraph, adapters: list[Adapter]) -> None:
        self.graph, self.adapters = graph, adapters
        self.sinks: list[Sink] = []
        self.starts: list[Start] = []  # the rank of each is the position of its sink
        self._endings = [(a, tuple(f".{method}" for method in a.methods)) for a in adapters]
        self._seen: set[facts.Call] = set()
        self._imported = {
            name for file in graph.index.files.values() for name in file.names.imports
        }

    def possible(self) -> list[Edge]:
        """Those in files that write markers come first, as their requests lose the most."""
        index = self.graph.index
        methods = {method.rpartition(".")[2] for a in self.adapters for method in a.methods}
        edges = self.graph.calls.uses(set().union(*map(index.with_aliases, methods)))
        return sorted(edges, key=lambda edge: not index.files[edge.caller.path].names.marking)

    def add(self, edge: Edge) -> None:
        adapter = self._adapter_for(edge) if edge.call not in self._seen else None
        if adapter is None:
            return
        starts = list(self._starts(edge, adapter))
        if not adapter.by_payload or self._is_given_conversation(starts):
            site = CallSite(edge.call.start, edge.call.end, edge.handed)
            self._seen.add(edge.call)
            self.starts += starts
            self.sinks.append(Sink(Kind.CALL, edge.caller.place, site, adapter.sends))

    def _starts(self, edge: Edge, adapter: Adapter) -> Iterator[Start]:
        unit, rank = edge.caller, len(self.sinks)
        for position, (keyword, term) in enumerate(edge.arguments):
            if keyword is None and position == adapter.messages_at:
                yield Start(unit, edge.call, term, (), "history", rank)
            for role, paths in _PARTS.items():
                for keys in paths:
                    if keyword == "**" or keyword in PAYLOADS:
                        yield Start(unit, edge.call, term, keys, role, rank)
                    elif keyword == keys[0]:
                        yield Start(unit, edge.call, term, keys[1:], role, rank)

    def _is_given_conversation(self, starts: list[Start]) -> bool:
        """Whether a posted body is seen to get such a key, here or from any caller."""
        seeds = [
            Visit(vertex, "history", bits.LIST, start.keys, 0, 0)
            for start in starts
            if start.role == "history" and (vertex := self.graph.vertex(start.unit, start.term))
        ]
        return any(
            not visit.keys or _has_key(visit) for visit in Search(self.graph, SURE).visits(seeds)
        )

    def _adapter_for(self, edge: Edge) -> Adapter | None:
        keywords = {keyword for keyword, _ in edge.arguments}
        if edge.handed is not None and keywords.isdisjoint(_CONVERSATIONS):
            return None
        paths = [f".{without_options(path)}" for path in self._spellings(edge.caller, edge.callee)]
        is_method = edge.handed is None or isinstance(edge.callee, facts.Member)
        if is_method and keywords >= {"messages", "model"}:  # whatever the client is called
            paths += [f".messages.{path.rpartition('.')[2]}" for path in paths]
        for adapter, endings in self._endings:
            if any(path.endswith(endings) for path in paths) and self._may_be_of(adapter, edge):
                if not adapter.keywords or not keywords.isdisjoint(adapter.keywords):
                    return adapter if adapter.sends or edge.handed is None else None
        return None

    def _spellings(self, unit: Unit, term: facts.Term, depth: int = _ALIAS_DEPTH) -> list[str]:
        """The dotted paths that a callee is written as, or was stored from."""
        inner: list[tuple[Unit, facts.Term]] = []
        own: list[str] = []
        match term:
            case facts.Local(name="", value=position):
                return self._spellings(unit, unit.facts.values[position].term, depth)
            case str(name) | facts.Local(name=name):
                holder = unit.declarer(name)
                own, inner = [name], [(holder, t) for t in holder.bound(name)]
            case facts.Member(owner=owner, name=name):
                own = [f"{path}.{name}" for path in self._spellings(unit, owner, depth) or [""]]
                if unit.owner and facts.variable(owner) == unit.receiver:
                    inner = self.graph.symbols.assignments(unit.owner).get(name, [])
            case facts.Imported(module=module, member=member):
                own = [f"{module}.{member}" if member else module]
            case facts.Entry(owner=owner) | facts.Each(owner=owner):
                return self._spellings(unit, owner, depth)
            case facts.Union() | facts.Chosen() | facts.Given():
                return [p for one in facts.held(term) for p in self._spellings(unit, one, depth)]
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


def _has_key(visit: Visit) -> bool:
    record = visit.vertex.term
    return type(record) is facts.Record and any((key,) == visit.keys for key, _ in record.entries)
