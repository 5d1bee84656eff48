"""The value-flow graph of a whole project. A vertex gets its edges when a search arrives there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from prefixlint.conventions import suggests
from prefixlint.failures import Failures
from prefixlint.flow import fields, results
from prefixlint.flow.calls import Edge
from prefixlint.flow.graph import Graph
from prefixlint.flow.index import facts
from prefixlint.flow.index.facts import Located, Term
from prefixlint.flow.index.files import Unit
from prefixlint.flow.vertices import (
    ALL,
    ANY_KEY,
    BLANKS,
    CALLED,
    DATA,
    DUMP,
    LIST,
    ORDER,
    TEXT,
    TIME_OF_DAY,
    WINDOW,
    Flow,
    Source,
    Vertex,
    Way,
)
from prefixlint.hints import SourceRow
from prefixlint.prompt.request import CauseKind

Flows = Iterable[Flow | Source]
Later = Callable[[], Flows]

_UNLIKELY = 4
_SET = Source(CauseKind.ORDER, "the order of a set")
_LATEST = Source(CauseKind.DATA, "the latest turn", 1, in_conversation=True)
_FORMS = {
    "set": _SET,
    "window": WINDOW,
    "latest": _LATEST,
    "user turns": Source(CauseKind.DATA, "the user's turns", 3),
    "count": Source(CauseKind.DATA, "a count of the steps", 1, weak=True),
}


class ValueGraph:
    def __init__(self, graph: Graph, sources: Mapping[str, SourceRow], failures: Failures) -> None:
        self.index, self.symbols, self.calls = graph.index, graph.symbols, graph.calls
        self.heap, self.sources = graph.heap, sources
        self.failures, self.has_markers = failures, graph.has_markers()
        self.declared: dict[str, list[str]] = {}  # the project's own sources, by their last name
        for path in (path for path, row in sources.items() if not row.source):
            self.declared.setdefault(path.rpartition(".")[2], []).append(path)
        self._vertices: dict[object, Vertex] = {}
        self.given, self.passed = cache(self._given), cache(self._passed)

    def vertex(self, unit: Unit, term: Term) -> Vertex | None:
        found: object = term
        if term is None:
            return None
        if type(term) is str:
            holder = unit.declarer(term)
            return self.variable(holder, term) if term in holder.facts.bindings else None
        if type(term) is facts.Local:
            found = unit.facts.values[term.value]
        elif type(term) is facts.Result:
            found = unit.facts.calls[term.call]
        if (vertex := self._vertices.get(found)) is None:
            at = found if isinstance(found, Located) and found.end else None
            name = getattr(found, "name", None) or getattr(found, "key", None) or ""
            vertex = self._vertices[found] = Vertex(unit, found, at, name)
        return vertex

    def virtual(self, unit: Unit, key: object, flows: Later, **parts: Any) -> Vertex:
        """A vertex that no term stands for."""
        if (unit, key) not in self._vertices:
            self._vertices[unit, key] = Vertex(unit, flows, **parts)
        return self._vertices[unit, key]

    def variable(self, holder: Unit, name: str) -> Vertex:
        flows = partial(fields.of_variable, self, holder, name)
        return self.virtual(holder, ("variable", name), flows, name=name, is_shared=True)

    def result(self, function: Unit) -> Vertex:
        flows = partial(self.copies, function, function.facts.returns)
        return self.virtual(function, "result", flows)

    def flows(self, vertex: Vertex) -> list[Flow]:
        if vertex.flows is None:
            term, vertex.flows = vertex.term, []
            with self.failures.contained(vertex.unit.path):
                own = term() if callable(term) else _TERMS[type(term)](self, vertex.unit, term)
                for found in own:
                    if type(found) is Flow:
                        vertex.flows.append(found)
                    elif type(found) is Source:
                        vertex.source = found
        return vertex.flows

    def copies(self, unit: Unit, terms: Iterable[Term], *how: Any, **more: Any) -> Iterator[Flow]:
        """An edge to each term. The other arguments are those of a `Flow`."""
        for term in terms:
            if origin := self.vertex(unit, term):
                yield Flow(origin, *how, **more)

    def _given(self, edge: Edge, target: Unit, name: str) -> list[Flow]:
        """What one call passes for a parameter, or for a field of a class."""
        if name == target.receiver:
            return []
        found: list[Flow] = []
        for how, term in self.calls.given_for(target, name, edge.arguments):
            way = Way.LOAD if how == "**" else Way.STORE if how else Way.COPY
            key = name if how == "**" else how
            found += self.copies(edge.caller, [term], way, doubt=how == "**", key=key, call=edge)
        return found

    def _passed(self, target: Unit, name: str) -> list[tuple[Flow, int]]:
        """What any call passes, each with the doubt that the call is one of `target`."""
        return [
            (flow, doubt)
            for edge in self.calls.callers(target)
            if (doubt := self.calls.doubt(edge)) is not None
            for flow in self.given(edge, target, name)
        ]


def _entry(graph: ValueGraph, unit: Unit, term: facts.Entry) -> Flows:
    if term.key is None:
        keeps = ALL & ~ORDER & ~DATA if term.opens_history else ALL & ~ORDER
        yield from graph.copies(unit, [term.owner], keeps=keeps)
        yield from graph.copies(unit, [term.index], Way.TEST, doubt=1)
        return
    yield from graph.copies(unit, [term.owner], Way.LOAD, key=term.key)
    yield from fields.of_state(graph, unit, term.owner, term.key)


def _record(graph: ValueGraph, unit: Unit, term: facts.Record) -> Flows:
    for key, value in term.entries:
        if key is None or key == "**":
            yield from graph.copies(unit, [value])
        if key != "**":
            yield from graph.copies(unit, [value], Way.STORE, doubt=not key, key=key or ANY_KEY)


def _computed(graph: ValueGraph, unit: Unit, term: facts.Computed) -> Flows:
    return graph.copies(unit, [*term.terms, term.searches], Way.MIX, DATA if term.is_test else TEXT)


def _chosen(graph: ValueGraph, unit: Unit, term: facts.Chosen) -> Flows:
    return *graph.copies(unit, [term.value]), *graph.copies(unit, [term.test], Way.TEST)


def _unlikely(graph: ValueGraph, unit: Unit, term: facts.Unlikely) -> Flows:
    """A key is seldom printed, but the order in which keys are added is that of the table."""
    yield from graph.copies(unit, [term.value], doubt=_UNLIKELY)
    yield from graph.copies(unit, [term.value], keeps=ORDER | LIST, doubt=2, needs=LIST)


def _ordered(graph: ValueGraph, unit: Unit, term: facts.Ordered) -> Flows:
    needs = LIST if term.is_passed else 0
    yield from graph.copies(unit, [term.value])
    yield from graph.copies(unit, [term.items], Way.MIX, ORDER | DATA | LIST, needs=needs)


def _shaped(graph: ValueGraph, unit: Unit, term: facts.Shaped) -> Flows:
    keeps = ALL & ~ORDER if term.form == "set" else ALL
    return _FORMS[term.form], *graph.copies(unit, [term.value], keeps=keeps)


def _turn(graph: ValueGraph, unit: Unit, term: facts.Turn) -> Flows:
    """A message ends every flow. A system one is a seed, and any other is no system text."""
    return graph.copies(unit, [term.body], Way.FIELD, DATA, 2, key="content")


def _words(graph: ValueGraph, unit: Unit, term: facts.Words) -> Flows:
    if term.clock:
        start, end, daily = term.clock
        clock = Source(CauseKind.CLOCK, "the time that the template prints", daily=daily)
        yield Flow(graph.virtual(unit, term, lambda: [clock], at=Located(start, end)), Way.MIX)
    for blank in term.blanks:
        if not suggests("common-field", blank):
            yield Flow(fields.keyed(graph, blank), Way.MIX, TEXT, 3, needs=BLANKS)


def _defined(graph: ValueGraph, unit: Unit, term: facts.Defined) -> Flows:
    function = unit.siblings[term.scope]
    if function.is_function and not fields.is_tool(function):
        yield Flow(graph.result(function), Way.RETURN, needs=0 if function.is_property else CALLED)


def _imported(graph: ValueGraph, unit: Unit, term: facts.Imported) -> Flows:
    for holder, name in graph.heap.variables(unit, term, depth=0):
        yield Flow(graph.variable(holder, name))


def _joined(graph: ValueGraph, unit: Unit, term: facts.Joined) -> Flows:
    """An order that is printed stays in the text, though a list of such texts be sorted."""
    yield from graph.copies(unit, term.terms)
    worded = (one for one in term.terms if type(one) is facts.Piece and one.prose)
    yield from graph.copies(unit, worded, needs=DUMP, adds=ORDER)


def _piece(graph: ValueGraph, unit: Unit, term: facts.Piece) -> Flows:
    return graph.copies(unit, [term.value], Way.MIX, TEXT & ~TIME_OF_DAY if term.daily else TEXT)


_TERMS: dict[type, Callable[[ValueGraph, Unit, Any], Flows]] = {
    facts.Value: lambda graph, unit, term: graph.copies(unit, [term.term]),
    facts.Given: fields.of_parameter,
    facts.Union: lambda graph, unit, term: graph.copies(unit, term.terms),
    facts.Joined: _joined,
    facts.Each: lambda graph, unit, term: graph.copies(unit, [term.owner], keeps=TEXT & ~ORDER),
    facts.Unlikely: _unlikely,
    facts.Member: fields.of_member,
    facts.Call: results.of_call,
    facts.Changed: results.of_change,
    facts.Entry: _entry,
    facts.Record: _record,
    facts.Piece: _piece,
    facts.Computed: _computed,
    facts.Chosen: _chosen,
    facts.Ordered: _ordered,
    facts.Shaped: _shaped,
    facts.Turn: _turn,
    facts.Words: _words,
    facts.Defined: _defined,
    facts.Imported: _imported,
}
