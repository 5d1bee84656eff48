"""The graphs of one project, and what the evaluator may ask of them.

Every answer is plain data and is logged, so that a cached result lasts only as long as it holds.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import Struct

from prefixlint.flow.calls import CallGraph, Edge
from prefixlint.flow.heap import Heap, Writing
from prefixlint.flow.index.files import Index, Unit
from prefixlint.flow.reach import Reach
from prefixlint.flow.symbols import Symbols
from prefixlint.source.module import Place
from prefixlint.source.project import Project

_HELPER_DEPTH = 3  # calls between a function and the helper that removes markers for it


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
    for edge in edges:
        by_unit.setdefault(edge.caller, []).append(edge)
    return {
        Caller(unit.place, tuple(CallSite(e.call.start, e.call.end, e.handed) for e in own)): own
        for unit, own in by_unit.items()
    }


class Graph:
    """A scope is asked about by its path and offset. A distance is to the nearest source."""

    def __init__(self, project: Project, index: Index, sources: Collection[str]) -> None:
        self.index, self.symbols = index, Symbols(index, project.imports)
        self.calls, self.heap = CallGraph(self.symbols), Heap(self.symbols)
        self.reach = Reach(self.calls, self.heap, sources)
        logged = partial(project.questions.logged, files=_files_in)
        self.callers, self.callees = logged(self._callers), logged(self._callees)
        self.users_of = logged(self._users_of)
        self.handed_to, self.overriders = logged(self._handed_to), logged(self._overriders)
        self.field_writers = logged(self._field_writers)
        self.global_writers = logged(self._global_writers)
        self.key_writers = logged(self._key_writers)
        self.call_distance = logged(self._call_distance)
        self.function_distance = logged(self._function_distance)
        self.write_distance = logged(self._write_distance)
        self.argument_distances = logged(self._argument_distances)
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

    def _overriders(self, path: str, start: int, name: str) -> list[tuple[Place, int | None]]:
        """The subclasses that define a member of this name themselves, with its distance."""
        cls = self.index.unit(path, start)
        return [
            (other.place, self.reach.distance(other, [name]))
            for other in (self.symbols.descendants(cls) if cls else ())
            if other.facts.bindings.get(name) is not None
        ]

    def _field_writers(self, path: str, start: int, name: str) -> list[Writer]:
        cls = self.index.unit(path, start)
        return _writers(self.heap.field_writers(cls, name)) if cls else []

    def _global_writers(self, path: str, name: str) -> list[Writer]:
        module = self.index.unit(path)
        return _writers(self.heap.global_writers(module, name)) if module else []

    def _key_writers(self, key: str) -> list[tuple[Place, int | None]]:
        """The scopes that put something under a key, with its distance."""
        return [
            (unit.place, self.reach.distance(unit, values))
            for unit in self.index.search(lambda file: file.keys, (key,))
            if (values := [value for name, value in unit.facts.keys if name == key])
        ]

    def _call_distance(self, path: str, start: int, call_start: int, call_end: int) -> int | None:
        unit = self.index.unit(path, start)
        call = unit.call_at(call_start, call_end) if unit else None
        return self.reach.of_call(unit, call) if unit and call else None

    def _function_distance(self, path: str, start: int) -> int | None:
        unit = self.index.unit(path, start)
        return self.reach.of_function(unit) if unit else None

    def _write_distance(self, path: str, start: int, write_start: int) -> int | None:
        unit = self.index.unit(path, start)
        writes = [w for w in unit.facts.writes if w.start == write_start] if unit else []
        return self.reach.distance(unit, [write.value for write in writes]) if unit else None

    def _argument_distances(self, path: str, start: int, name: str) -> list[int | None]:
        """For each of `callers`, the distance of what it gives for a parameter, or for any."""
        unit, found = self.index.unit(path, start), []
        for edges in grouped(self.calls.callers(unit)).values() if unit else ():
            assert unit
            given = (
                self.calls.given_for(unit, name, e.arguments) if name else e.arguments
                for e in edges
            )
            found.append(self.reach.distance(edges[0].caller, [t for g in given for _, t in g]))
        return found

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
        return list(self.index.search(lambda file: file.marking, [""]))

    @cached_property
    def _removers(self) -> set[Unit]:
        found = {unit for unit in self.units_with_markers() if unit.facts.removes_marker}
        for _ in range(_HELPER_DEPTH):
            found |= {edge.caller for unit in found for edge in self.calls.callers(unit)}
        return found


def _files_in(answer: object) -> tuple[str, ...]:
    rows = answer if isinstance(answer, list) else []
    firsts = (row[0] if type(row) is tuple else getattr(row, "place", row) for row in rows)
    return tuple(sorted({os.path.basename(at.path) for at in firsts if isinstance(at, Place)}))


def _writers(writings: list[Writing]) -> list[Writer]:
    return [
        Writer(w.unit.place, w.write.start, w.write.end, w.replaces, w.initialises)
        for w in writings
    ]
