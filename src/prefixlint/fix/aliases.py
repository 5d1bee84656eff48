"""The other names of a set: the variables, fields and results that it may be handed on to."""

from collections.abc import Iterator
from typing import NamedTuple

from prefixlint.flow.calls import CallGraph
from prefixlint.flow.heap import Heap, Writing
from prefixlint.flow.index.facts import Member, Result, Term, Union, last_names
from prefixlint.flow.index.files import Unit
from prefixlint.flow.index.on_demand import OnDemandIndex, TooWide

_MOST_NAMES = 200
_COPIERS = {"replace", "_replace", "evolve"}  # of dataclasses, named tuples and attrs


class Alias(NamedTuple):
    """A variable of a scope. With no scope, a field of any object, and with no name, a result."""

    scope: Unit | None
    name: str = ""


class Aliases:
    def __init__(self, index: OnDemandIndex, calls: CallGraph, heap: Heap) -> None:
        self._index, self._calls, self._heap = index, calls, heap

    def of(self, first: Alias) -> list[Alias]:
        found = [first]
        for alias in found:
            found += [other for other in dict.fromkeys(self._next(alias)) if other not in found]
            if len(found) > _MOST_NAMES:
                raise TooWide
        return found

    def additions(self, alias: Alias) -> Iterator[Writing]:
        for unit in self._users(alias):
            for write in unit.facts.writes:
                if write.method in ("add", "update", "+="):
                    if self._means(unit, write.target, alias):
                        yield Writing(unit, write)

    def is_set_on_unknown_object(self, cls: Unit, name: str) -> bool:
        """Whether a field of this name gets a value that the graph puts down to no class."""
        symbols, known = self._calls.symbols, self._heap.field_writers(cls, name)
        for unit in self._index.units_mentioning(name):
            for write in (w for w in unit.facts.writes if Writing(unit, w) not in known):
                if type(write.target) is Member and write.target.name == name:
                    if not symbols.meanings(unit, write.target.owner):
                        return True
            for call in (c for c in unit.facts.calls if name in dict(c.arguments)):
                if not _COPIERS.isdisjoint(last_names(call.callee)):
                    return True
        return False

    def _users(self, alias: Alias) -> list[Unit]:
        scope, name = alias
        if scope and not name:
            return list(dict.fromkeys(edge.caller for edge in self._calls.callers(scope)))
        return scope.siblings if scope and scope.parent else self._index.units_mentioning(name)

    def _means(self, unit: Unit, term: Term, alias: Alias) -> bool:
        scope, name = alias
        if type(term) is Union:
            return any(self._means(unit, inner, alias) for inner in term.terms)
        if scope is None:
            return type(term) is Member and term.name == name
        if name:
            return (scope, name) in self._heap.variables(unit, term)
        call = unit.facts.calls[term.call] if type(term) is Result else None
        return call is not None and scope in self._calls.callees(unit, call)

    def _next(self, alias: Alias) -> Iterator[Alias]:
        for unit in self._users(alias):
            facts = unit.facts
            for name, terms in facts.bindings.items():
                if self._means(unit, Union(terms), alias):
                    yield Alias(None if unit.is_class else unit, name)
            if self._means(unit, Union(facts.returns), alias):
                yield Alias(None, unit.name) if unit.is_property else Alias(unit)
            for write in facts.writes:
                if write.method == "=" and self._means(unit, write.value, alias):
                    yield from (Alias(*held) for held in self._heap.variables(unit, write.target))
                    if type(write.target) is Member:
                        yield Alias(None, write.target.name)
            for call in facts.calls:
                given = [term for _, term in call.arguments if self._means(unit, term, alias)]
                for callee in self._calls.callees(unit, call) if given else ():
                    for taker in self._takers(callee):
                        filling = self._calls.given_for(callee, taker.name, call.arguments)
                        yield from (taker for _, term in filling if term in given)

    def _takers(self, callee: Unit) -> list[Alias]:
        """The parameters of a function, or the fields that a generated `__init__` sets."""
        function = self._calls.method(callee, "__init__") if callee.is_class else callee
        if function:
            return [Alias(function, parameter.name) for parameter in function.parameters]
        lineage = self._calls.symbols.lineage(callee)
        return [Alias(None, name) for cls in lineage for name in cls.facts.annotations]
