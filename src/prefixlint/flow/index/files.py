"""The index of a whole project. A file's scopes are decoded only when a search arrives there."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

import msgspec
from msgspec import Struct

from prefixlint.flow.index.consulted import TABLES, Consulted, Globals, offsets
from prefixlint.flow.index.extract import extract
from prefixlint.flow.index.facts import Call, Facts, Mentions, Names, Parameter, Write, access_path
from prefixlint.source.module import TOP, Module, Place

_DECODER = msgspec.msgpack.Decoder(list[Facts])
_NO_NAMES = Names()  # its tables tell apart the functions that pick one
_TABLE_NAMES = {id(getattr(_NO_NAMES, name)): name for name in TABLES}


class FileIndex(Struct, array_like=True):
    names: Names
    scopes: bytes

    def decoded(self) -> list[Facts]:
        return _DECODER.decode(self.scopes)


def index_file(module: Module) -> FileIndex:
    scopes, names = extract(module.body)
    return FileIndex(names, msgspec.msgpack.encode(scopes))


class Unit:
    """A function, class or module of the index."""

    def __init__(self, path: str, facts: Facts, siblings: list[Unit], read: set[int | str]) -> None:
        self.path, self.siblings, self._facts, self._read = path, siblings, facts, read
        self.name, self.place = facts.name, Place(path, facts.start)
        self.parent: Unit | None = None if facts.parent is None else siblings[facts.parent]
        self.is_class, self.is_function = facts.kind == "class", facts.kind == "function"
        is_method = self.is_function and self.parent and self.parent.is_class
        self.owner = self.parent if is_method else None  # its class

    @cached_property
    def facts(self) -> Facts:
        if self.parent:
            self._read.update(offsets(self._facts))
        else:
            self._facts.bindings = bindings = Globals(self._facts.bindings)
            bindings.read = self._read
        return self._facts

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

    @cached_property
    def calls_given(self) -> dict[str, list[Call]]:
        """The calls that have each variable for an argument."""
        table: dict[str, list[Call]] = {}
        for call in self.facts.calls:
            for name in {term for _, term in call.arguments if type(term) is str}:
                table.setdefault(name, []).append(call)
        return table

    @cached_property
    def writes_through(self) -> dict[str, list[tuple[tuple[str, ...], Write]]]:
        """The writes that begin at each variable, with their paths from it."""
        table: dict[str, list[tuple[tuple[str, ...], Write]]] = {}
        for write in self.facts.writes:
            root, path = access_path(write.target)
            if isinstance(root, str):
                table.setdefault(root, []).append((path, write))
        return table


class Index:
    def __init__(self, files: Mapping[str, FileIndex]) -> None:
        self.files, self.consulted = files, Consulted()
        self._units: dict[str, dict[int, Unit]] = {}
        self._merged: dict[str, dict[str, list[tuple[str, int]]]] = {}  # by table

    def units(self, path: str) -> dict[int, Unit]:
        if path not in self._units:
            found, read = list[Unit](), self.consulted.read.setdefault(path, set())
            for facts in self.files[path].decoded() if path in self.files else ():
                found.append(Unit(path, facts, found, read))
            self._units[path] = {unit.place.start: unit for unit in found}
        return self._units[path]

    def unit(self, path: str, start: int = TOP) -> Unit | None:
        return self.units(path).get(start)

    def search(self, table: Callable[[Names], Mentions], names: Collection[str]) -> Iterator[Unit]:
        """The scopes that have one of these names in that table, in the order of the files."""
        key = _TABLE_NAMES[id(table(_NO_NAMES))]
        self.consulted.sought.update([f"{key} {name}" for name in names])
        if key not in self._merged:
            merged = self._merged[key] = {}
            for path, file in self.files.items():
                for name, mentions in table(file.names).items():
                    merged.setdefault(name, []).extend([(path, scope) for scope in mentions])
        merged = self._merged[key]
        for path, position in sorted({at for name in names for at in merged.get(name, ())}):
            yield self.units(path)[TOP].siblings[position]

    def searches_for(self, names: Collection[str]) -> list[frozenset[str]]:
        """One for each name, since `__init__` goes with that of every class."""
        return [frozenset((name,)) for name in names]

    def with_aliases(self, name: str) -> set[str]:
        """The name, and those that it is imported or stored as, up to two steps away."""
        found = {name}
        for _ in range(2):
            self.consulted.sought.update([f"aliases {other}" for other in found])
            found = found.union(*(self._aliases.get(other, ()) for other in found))
        return found

    @cached_property
    def _aliases(self) -> dict[str, set[str]]:
        merged: dict[str, set[str]] = {}
        for file in self.files.values():
            for name, others in file.names.aliases.items():
                merged.setdefault(name, set()).update(others)
        return merged
