"""Whether a source may reach a value: a search backwards through the value-flow graph.

Sources are clocks, ids, orders, dumps, the end of a history, marker writes and history edits. The
graph is coarse, so its answers only choose what the evaluator looks at.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cache

from msgspec import Struct

from prefixlint.flow.calls import CallGraph, Edge
from prefixlint.flow.distances import Distances
from prefixlint.flow.heap import Heap
from prefixlint.flow.index.facts import (
    Call,
    Defined,
    Imported,
    Member,
    Record,
    Result,
    Source,
    Term,
    Union,
    access_path,
    parts,
)
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import External, Instance


class _Vertex(Struct, frozen=True, gc=False):
    pass


class Variable(_Vertex, frozen=True):
    unit: Unit
    name: str
    # False inside a call that the search entered: that call's arguments count, and no other's.
    any_caller: bool


class Returned(_Vertex, frozen=True):
    function: Unit


class Effects(_Vertex, frozen=True):
    """What a function puts into the objects that it is given."""

    function: Unit


class Field(_Vertex, frozen=True):
    cls: Unit
    name: str | None  # None for any that a constructor is given


SOURCE = "source"
_MEASURES = {f"builtins.{name}" for name in ("len", "bool", "any", "all", "isinstance", "hasattr")}
Vertex = Variable | Returned | Effects | Field | str


class Reach:
    def __init__(self, calls: CallGraph, heap: Heap, sources: Collection[str]) -> None:
        self.calls, self.heap, self.symbols = calls, heap, calls.symbols
        self._sources = sources
        self._declared = {name.rpartition(".")[2] for name in sources}
        self._distances = Distances[Vertex](self._inputs_of, SOURCE)
        self._returned_parameters = cache(_returned_parameters)

    def distance(self, unit: Unit, terms: Iterable[Term]) -> int | None:
        """How many edges away the nearest source is. None if there is none."""
        return self._distances.nearest(self._vertices(unit, Union(list(terms)), True))

    def of_call(self, unit: Unit, call: Call) -> int | None:
        """The same for a call's result, and for what the call changes."""
        callees, given = self.calls.callees(unit, call), Record(call.arguments)
        changes = any(callee.is_class or callee.facts.writes for callee in callees)
        kept = self._vertices(unit, given if changes else None, True)
        return self._distances.nearest(
            [*self._of_result(unit, call, True), *kept, *map(Effects, callees)]
        )

    def of_function(self, function: Unit) -> int | None:
        return self._distances.nearest([Returned(function), Effects(function)])

    def _vertices(self, unit: Unit, term: Term, any_caller: bool) -> list[Vertex]:
        found, terms = list[Vertex](), [term]
        for term in terms:  # class patterns would take a third of the graph's time
            if term is None:
                continue
            if type(term) is str:
                holder = unit.declarer(term)
                found.append(Variable(holder, term, any_caller or holder is not unit))
            elif type(term) is Member:
                found += self._of_member(unit, term, any_caller)
            elif type(term) is Result:
                found += self._of_result(unit, unit.facts.calls[term.call], any_caller)
            elif type(term) is Source:
                found.append(SOURCE)
            elif type(term) is Imported:
                found += [Variable(m, n, True) for m, n in self.heap.variables(unit, term)]
            elif type(term) is Defined:
                found.append(Returned(unit.siblings[term.scope]))
            else:
                terms += parts(term)
        return found

    def _of_member(self, unit: Unit, term: Member, any_caller: bool) -> Iterator[Vertex]:
        owners = self.symbols.meanings(unit, term.owner)
        if term.name in self._declared:
            paths = [owner.name for owner in owners if type(owner) is External]
            paths += [f"*.{term.owner.name}"] if isinstance(term.owner, Member) else []
            yield from (SOURCE for path in paths if f"{path}.{term.name}" in self._sources)
        known: list[object] = [m.cls if isinstance(m, Instance) else m for m in owners]
        for owner in known or [self.heap.sole_owner(term.name)]:
            if isinstance(owner, Unit):
                name = term.name
                yield Field(owner, name) if owner.is_class else Variable(owner, name, True)
        if not any(isinstance(owner, Unit) for owner in known) and term.owner != unit.receiver:
            yield from self._vertices(unit, term.owner, any_caller)

    def _of_result(self, unit: Unit, call: Call, any_caller: bool) -> Iterator[Vertex]:
        callees = self.calls.callees(unit, call)
        names = [m.name for m in self.symbols.meanings(unit, call.callee) if type(m) is External]
        if isinstance(call.callee, Member):
            names.append(f"*.{call.callee.name}")
        declared = any(callee.name in self._declared and not callee.owner for callee in callees)
        if declared or any(name in self._sources for name in names):
            yield SOURCE
        # What an object is given shows in its fields, which are vertices of their own.
        functions = [callee for callee in callees if callee.is_function]
        yield from map(Returned, functions)
        given = [term for f in functions for term in self._passed_through(f, call)]
        if not callees and not _MEASURES.intersection(names):
            given += [term for _, term in call.arguments]
            given.append(call.callee.owner if isinstance(call.callee, Member) else call.callee)
        yield from self._vertices(unit, Union(given), any_caller)

    def _passed_through(self, function: Unit, call: Call) -> Iterator[Term]:
        for name in self._returned_parameters(function):
            yield from (term for _, term in self.calls.given_for(function, name, call.arguments))

    def _inputs_of(self, vertex: Vertex) -> Iterable[Vertex]:
        if type(vertex) is Variable:
            return self._of_variable(vertex)
        if type(vertex) is Returned:
            return self._vertices(vertex.function, Union(vertex.function.facts.returns), False)
        if type(vertex) is Effects:
            return self._of_effects(vertex.function)
        return self._of_field(vertex) if type(vertex) is Field else ()

    def _given(self, target: Unit, name: str | None, edges: list[Edge]) -> Iterator[Vertex]:
        for edge in edges:
            given = self.calls.given_for(target, name, edge.arguments) if name else edge.arguments
            yield from self._vertices(edge.caller, Union([term for _, term in given]), True)

    def _of_variable(self, variable: Variable) -> Iterator[Vertex]:
        unit, name = variable.unit, variable.name
        written = [write.value for _, write in unit.writes_through.get(name, ())]
        own = Union([*unit.facts.bindings.get(name, ()), *written])
        yield from self._vertices(unit, own, variable.any_caller)
        if unit.parent is None:
            for writer, write in self.heap.global_writers(unit, name):
                yield from self._vertices(writer, write.value, True)
        elif name == unit.receiver and unit.owner:
            yield from [Field(unit.owner, None)] * variable.any_caller
        elif variable.any_caller and unit.has_parameter(name):
            yield from self._given(unit, name, self.calls.callers(unit))
            if name in self._returned_parameters(unit):
                yield from map(Returned, self._decorated_by(unit))
        elif all(isinstance(t, Record | Union) for t in unit.facts.bindings.get(name, ())):
            # A list or dict that is written out here may be filled by a helper.
            for callee, call in self.calls.filling(unit, name):
                yield Effects(callee)
                yield from self._vertices(unit, Record(call.arguments), variable.any_caller)

    def _decorated_by(self, function: Unit) -> Iterator[Unit]:
        """What a decorator is given, or the function that a call of one returns."""
        names = {u.name for u in (function, function.parent) if u and u.is_function}
        for unit in self.symbols.index.search(lambda file: file.called, names):
            if unit.is_function and not names.isdisjoint(unit.facts.decorators):
                yield unit

    def _of_effects(self, function: Unit) -> Iterator[Vertex]:
        yield from [SOURCE] * bool(function.facts.markers or function.facts.removes_marker)
        for name, writes in function.writes_through.items():
            if function.has_parameter(name):
                yield from self._vertices(function, Union([w.value for _, w in writes]), False)
        for call in function.facts.calls:
            roots = (access_path(t)[0] for t in (call.callee, *(t for _, t in call.arguments)))
            if any(isinstance(root, str) and function.has_parameter(root) for root in roots):
                yield from map(Effects, self.calls.callees(function, call))

    def _of_field(self, field: Field) -> Iterator[Vertex]:
        cls, name = field.cls, field.name
        if name is None or not self.calls.method(cls, "__init__"):
            yield from self._given(cls, name, self.calls.callers(cls))
        if name is None:
            return
        for writer, write in self.heap.field_writers(cls, name):
            yield from self._vertices(writer, write.value, True)
        for holder in (*self.symbols.lineage(cls), *self.symbols.descendants(cls)):
            yield from [Variable(holder, name, True)] * (name in holder.facts.bindings)


def _returned_parameters(function: Unit) -> list[str]:
    """The parameters that may show in a function's result, by its own code alone."""
    facts, seen = function.facts, set[str]()
    terms: list[Term] = list(facts.returns)
    for term in terms:
        if type(term) is Result:
            call = facts.calls[term.call]
            terms += (call.callee, *[given for _, given in call.arguments])
        elif type(term) is not str:
            terms += parts(term)
        elif term not in seen:
            seen.add(term)
            terms += facts.bindings.get(term, ())
            terms += [write.value for _, write in function.writes_through.get(term, ())]
    return [parameter.name for parameter in function.parameters if parameter.name in seen]
