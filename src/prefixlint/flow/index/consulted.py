"""What a run has looked at in the index. An edit that spares all of it changes no graph answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from prefixlint.flow.index.facts import Defined, Facts, Names, Term
from prefixlint.source.outline import Edit

TABLES = ("called", "written", "defined", "bases", "keys", "marking")
_encode = msgspec.msgpack.encode


class Consulted(Struct, array_like=True):
    read: dict[str, set[int | str]] = {}  # of each file: scopes by an offset, and globals by name
    sought: set[str] = set()  # each a table of `Names`, then a blank and a name

    def update(self, other: Consulted) -> None:
        self.sought |= other.sought
        for path, read in other.read.items():
            self.read.setdefault(path, set()).update(read)

    def taken(self) -> Consulted:
        """A copy. What is logged from here on is new."""
        copy = Consulted({path: set(r) for path, r in self.read.items() if r}, set(self.sought))
        self.sought.clear()
        for read in self.read.values():
            read.clear()
        return copy

    def follow(self, path: str, old: Version, new: Version) -> bool:
        """Move what was read of a file to where it is now. False if an answer may have changed."""
        read = self.read.get(path, set())
        if old.names == new.names and _shapes(old.scopes) == _shapes(new.scopes):
            pairs = zip(old.scopes[1:], new.scopes[1:], strict=True)
            moved = {offsets(before)[0]: offsets(after)[0] for before, after in pairs}
            self.read[path] = {moved[at] if isinstance(at, int) else at for at in read}
            return True
        if is_spared := self._is_spared(path, old, new):
            self.read[path] = {old.edit.offset(at) if isinstance(at, int) else at for at in read}
        return is_spared

    def _is_spared(self, path: str, old: Version, new: Version) -> bool:
        read, before, after = self.read.get(path, set()), old.scopes[0], new.scopes[0]
        names = [name for name in read if isinstance(name, str)]
        aliases = old.names.aliases, new.names.aliases
        renamed = {n for table in aliases for n in table if aliases[0].get(n) != aliases[1].get(n)}
        same_tables = _tables(before) == _tables(after)
        return (
            old.edit.spares(read)
            and old.names.imports == new.names.imports
            and all(_bound(before, name) == _bound(after, name) for name in names)
            and self.sought.isdisjoint(f"aliases {name}" for name in renamed)
            and all(self.sought.isdisjoint(one.mentions(same_tables)) for one in (old, new))
        )


class Version(Struct):
    """A file on one side of an edit."""

    names: Names
    scopes: list[Facts]
    edit: Edit  # that leads to the other side

    def mentions(self, has_same_tables: bool) -> Iterator[str]:
        """The searches that find a scope which has changed."""
        changed = {n for n, facts in enumerate(self.scopes) if not self.edit.spares(offsets(facts))}
        changed |= set() if has_same_tables else {0}
        for table in TABLES:
            for name, scopes in getattr(self.names, table).items():
                if not changed.isdisjoint(scopes):
                    yield f"{table} {name}"


def offsets(facts: Facts) -> list[int]:
    """Into the pieces of its file that a scope's facts come from. A module's globals go by name."""
    if facts.kind == "module":
        return [*(call.start for call in facts.calls), *(w.start for w in facts.writes)]
    return [facts.end - 1 if facts.kind == "function" else facts.start]


def _shapes(scopes: list[Facts]) -> bytes:
    """The facts without their offsets, which is all that a change to a text or a comment alters."""
    return _encode(
        [
            replace(
                facts,
                start=0,
                end=0,
                calls=[replace(call, start=0, end=0) for call in facts.calls],
                writes=[replace(write, start=0, end=0) for write in facts.writes],
                markers=[0] * len(facts.markers),
            )
            for facts in scopes
        ]
    )


def _tables(module: Facts) -> bytes:
    """The facts of a module that have no offset of their own."""
    return _encode((module.keys, len(module.markers), module.removes_marker))


def _bound(module: Facts, name: str) -> bytes:
    return _encode([term for term in module.bindings.get(name, ()) if type(term) is not Defined])


class Globals(dict[str, list[Term]]):
    """The bindings of a module, which log each name that is looked up."""

    read: set[int | str]

    def __contains__(self, name: Any) -> bool:
        self.read.add(name)
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)
