"""The graphs of one project, and what the evaluator may ask of them.

Every answer is plain data and is logged, so that a cached result lasts only as long as it holds.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import NamedTuple

from msgspec import Struct

from prefixlint.flow.calls import CallGraph, Edge
from prefixlint.flow.heap import Heap, Writing
from prefixlint.flow.index.files import Index, Unit
from prefixlint.flow.symbols import Symbols
from prefixlint.source.module import Place
from prefixlint.source.project import Project

_HELPER_DEPTH = 3  # calls between a function and the helper that writes or removes markers for it


class CallSite(Struct, frozen=True, order=True, array_like=True):
    start: int
    end: int
    handed: int | None = None  # the callee is this argument, and is called by what takes it


class Caller(Struct, frozen=True, array_like=True):
    place: Place
    sites: tuple[CallSite, ...]


class Writer(NamedTuple):
    place: Place
    start: int  # of the value that is assigned, or of the call that adds it
    end: int
    replaces: bool
    in_initialiser: bool


def grouped(edges: list[Edge]) -> dict[Caller, list[Edge]]:
    """One entry for each calling function."""
    by_unit: dict[Unit, list[Edge]] = {}
    for edge in (edge for edge in edges if edge.call.end):  # a decorator is no call to evaluate
        by_unit.setdefault(edge.caller, []).append(edge)
    return {
        Caller(unit.place, tuple(CallSite(e.call.start, e.call.end, e.handed) for e in own)): own
        for unit, own in by_unit.items()
    }


class Graph:
    """A scope is asked about by its path and offset."""

    def __init__(self, project: Project, index: Index) -> None:
        self.index, self.symbols = index, Symbols(index, project.imports)
        self.calls, self.heap = CallGraph(self.symbols), Heap(self.symbols)
        logged = partial(project.questions.logged, of_code=True)
        self.callers, self.callees = logged(self._callers), logged(self._callees)
        self.users_of = logged(self._users_of)
        self.handed_to, self.overriders = logged(self._handed_to), logged(self._overriders)
        self.field_writers = logged(self._field_writers)
        self.global_writers = logged(self._global_writers)
        self.key_writers = logged(self._key_writers)
        self.adds_markers = logged(self._adds_markers)
        self.has_markers = logged(self._has_markers)
        self.rebinds, self.imports = logged(self._rebinds), logged(self._imports)
        self.removes_markers = logged(self._removes_markers)

    def _callers(self, path: str, start: int) -> list[Caller]:
        unit = self.index.unit(path, start)
        return list(grouped(self.calls.callers(unit))) if unit else []

    def _callees(self, path: str, start: int, call_start: int, call_end: int) -> list[Place]:
        unit = self.index.unit(path, start)
        call = unit.call_at(call_start, call_end) if unit else None
        return [callee.place for callee in self.calls.callees(unit, call)] if unit and call else []

    def _users_of(self, name: str) -> list[Place]:
        """The scopes that call something of this name, or hand it to a call."""
        return list(dict.fromkeys(edge.caller.place for edge in self.calls.uses({name})))

    def _handed_to(self, method: str) -> list[Place]:
        """The functions that are given to a method of this name."""
        return [
            meaning.place
            for unit, call, handed in self.calls.uses({method})
            for _, term in (call.arguments if handed is None else ())
            for meaning in self.symbols.meanings(unit, term)
            if isinstance(meaning, Unit) and meaning.is_function
        ]

    def _overriders(self, path: str, start: int, name: str) -> list[Place]:
        """The subclasses that define a member of this name themselves."""
        cls = self.index.unit(path, start)
        below = self.symbols.descendants(cls) if cls else ()
        return [other.place for other in below if name in other.facts.bindings]

    def _field_writers(self, path: str, start: int, name: str) -> list[Writer]:
        cls = self.index.unit(path, start)
        return _writers(self.heap.field_writers(cls, name)) if cls else []

    def _global_writers(self, path: str, name: str) -> list[Writer]:
        module = self.index.unit(path)
        return _writers(self.heap.global_writers(module, name)) if module else []

    def _key_writers(self, key: str) -> list[Place]:
        """The scopes that put something under a key."""
        return [unit.place for unit in self.index.search("keys", (key,))]

    def _rebinds(self, path: str, name: str) -> bool:
        """Whether a package binds a name to anything but its own submodule of that name."""
        package = self.index.unit(path)
        if package is None or name not in package.facts.bindings:
            return False
        meanings = self.symbols.meanings(package, name)
        return not meanings or any(not isinstance(m, Unit) or m.parent for m in meanings)

    def _imports(self, path: str, package: str) -> bool:
        return path in self.index.files and package in self.index.files[path].names.imports

    def _removes_markers(self, path: str, start: int) -> bool:
        """Whether a function or one of its callers removes markers, itself or through a helper."""
        unit = self.index.unit(path, start)
        if unit is None or not self._removers:
            return False
        return not self._removers.isdisjoint([unit, *(e.caller for e in self.calls.callers(unit))])

    def _has_markers(self) -> bool:
        return any(file.names.marking for file in self.index.files.values())

    def units_with_markers(self) -> list[Unit]:
        return list(self.index.search("marking", [""]))

    def _adds_markers(self, path: str, start: int) -> bool:
        """Whether a function writes markers, itself or through a helper."""
        return self.index.unit(path, start) in self.adders

    @cached_property
    def adders(self) -> set[Unit]:
        return self._with_callers(
            {unit for unit in self.units_with_markers() if unit.facts.markers}
        )

    @cached_property
    def _removers(self) -> set[Unit]:
        return self._with_callers({u for u in self.units_with_markers() if u.facts.removes_marker})

    def _with_callers(self, units: set[Unit]) -> set[Unit]:
        for _ in range(_HELPER_DEPTH):
            units |= {
                edge.caller
                for unit in units
                for edge in self.calls.callers(unit)
                if self.calls.doubt(edge) is not None
            }
        return units


def _writers(writings: list[Writing]) -> list[Writer]:
    return [
        Writer(w.unit.place, w.write.start, w.write.end, w.replaces, w.initialises)
        for w in writings
    ]
