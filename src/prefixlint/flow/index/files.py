"""The index of a whole project. A file's scopes are decoded only when a search arrives there."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Literal

import msgspec
from msgspec import Struct

from prefixlint.flow.index.extract import extract
from prefixlint.flow.index.facts import (
    Call,
    Facts,
    Local,
    Names,
    Parameter,
    Term,
)
from prefixlint.source.module import TOP, Module, Place

Table = Literal["called", "written", "defined", "bases", "keys", "marking", "seeded"]
_DECODER = msgspec.msgpack.Decoder(list[Facts])


class FileIndex(Struct, array_like=True):
    names: Names
    scopes: bytes

    def decoded(self) -> list[Facts]:
        return _DECODER.decode(self.scopes)


def index_file(module: Module) -> FileIndex:
    scopes, names = extract(module.body, module.source)
    return FileIndex(names, msgspec.msgpack.encode(scopes))


class Unit:
    """A function, class or module of the index."""

    def __init__(self, path: str, facts: Facts, siblings: list[Unit]) -> None:
        self.path, self.siblings, self.facts = path, siblings, facts
        self.name, self.place = facts.name, Place(path, facts.start)
        self.parent: Unit | None = None if facts.parent is None else siblings[facts.parent]
        self.is_class, self.is_function = facts.kind == "class", facts.kind == "function"
        is_method = self.is_function and self.parent and self.parent.is_class
        self.owner = self.parent if is_method else None  # its class

    def bound(self, name: str) -> list[Term]:
        """What is assigned to a variable, anywhere in the scope."""
        return [self.facts.values[version].term for version in self.facts.bindings.get(name, ())]

    def resolved(self, term: Term) -> Term:
        while type(term) is Local:
            term = self.facts.values[term.value].term
        return term

    @property
    def module(self) -> Unit:
        return self.siblings[0]

    @cached_property
    def is_property(self) -> bool:
        return any(decorator.endswith("property") for decorator in self.facts.decorators)

    @cached_property
    def receiver(self) -> str | None:
        """The name of `self` or `cls`."""
        bound = self.owner and "staticmethod" not in self.facts.decorators
        return self.facts.parameters[0].name if bound and self.facts.parameters else None

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Those that a caller gives."""
        return self.facts.parameters[bool(self.receiver) :]

    def has_parameter(self, name: str) -> bool:
        return name in self._parameter_names

    @cached_property
    def _parameter_names(self) -> set[str]:
        return {parameter.name for parameter in self.facts.parameters}

    def declarer(self, name: str) -> Unit:
        """The scope whose variable a name means here."""
        unit = self
        while unit.parent and (
            (unit.is_class and unit is not self) or name not in unit.facts.bindings
        ):
            unit = unit.parent
        return unit

    def call_at(self, start: int, end: int) -> Call | None:
        return self._calls.get((start, end))

    @cached_property
    def _calls(self) -> dict[tuple[int, int], Call]:
        return {(call.start, call.end): call for call in reversed(self.facts.calls)}


class Index:
    def __init__(self, files: Mapping[str, FileIndex]) -> None:
        self.files = files
        self._units: dict[str, dict[int, Unit]] = {}
        self._merged: dict[Table, dict[str, list[tuple[str, int]]]] = {}

    def units(self, path: str) -> dict[int, Unit]:
        if path not in self._units:
            found: list[Unit] = []
            for facts in self.files[path].decoded() if path in self.files else ():
                found.append(Unit(path, facts, found))
            self._units[path] = {unit.place.start: unit for unit in found}
        return self._units[path]

    def unit(self, path: str, start: int = TOP) -> Unit | None:
        return self.units(path).get(start)

    def search(self, table: Table, names: Collection[str]) -> Iterator[Unit]:
        """The scopes that have one of these names in that table, in the order of the files."""
        if table not in self._merged:
            merged = self._merged[table] = {}
            for path, file in self.files.items():
                for name, mentions in getattr(file.names, table).items():
                    merged.setdefault(name, []).extend([(path, scope) for scope in mentions])
        merged = self._merged[table]
        for path, position in sorted({at for name in names for at in merged.get(name, ())}):
            yield self.units(path)[TOP].siblings[position]

    def refers_to(self, name: str) -> bool:
        return name in self._aliases or any(self.search("called", (name,)))

    def with_aliases(self, name: str) -> set[str]:
        """The name, and those that it is imported or stored as, up to two steps away."""
        found = {name}
        for _ in range(2):
            found = found.union(*(self._aliases.get(other, ()) for other in found))
        return found

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        merged: dict[str, set[str]] = {}
        for file in self.files.values():
            for name, others in file.names.aliases.items():
                merged.setdefault(name, set()).update(others)
        return merged
