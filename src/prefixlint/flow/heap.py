"""Who writes a field or a global. A field is keyed by its class, since bare names would mix."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from prefixlint.flow.index.facts import (
    Entry,
    Imported,
    Member,
    Term,
    Write,
    access_path,
    last_names,
    variable,
)
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import Instance, Symbols


class Writing(NamedTuple):
    unit: Unit
    write: Write

    @property
    def replaces(self) -> bool:
        """Whether the location gets a new value, and is not changed in place."""
        return self.write.method == "=" and not isinstance(self.write.target, Entry)

    @property
    def initialises(self) -> bool:
        root, _ = access_path(self.write.target)
        return self.unit.name == "__init__" and variable(root) == self.unit.receiver


def _location(term: Term) -> Term:
    while isinstance(term, Entry):
        term = term.owner
    return term


class Heap:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.index = symbols, symbols.index
        self.field_writers, self.global_writers = cache(self._of_field), cache(self._of_global)
        self.sole_owner, self._named = cache(self._sole_owner), cache(self._writes_named)

    def _writes_named(self, name: str) -> list[Writing]:
        return [
            Writing(unit, write)
            for unit in self.index.search("written", (name,))
            for write in unit.facts.writes
            if name in last_names(write.target)
        ]

    def _sole_owner(self, name: str) -> Unit | None:
        """The class that has this field, if no unrelated class has one of the name."""
        units = self.index.search("defined", (name,))
        owners = [unit for unit in units if unit.is_class and name in unit.facts.bindings]
        for unit, write in self._named(name):
            target = write.target
            if (
                unit.owner
                and isinstance(target, Member)
                and variable(target.owner) == unit.receiver
            ):
                owners.append(unit.owner)
        lineages = [self.symbols.lineage(owner) for owner in owners]
        return next((o for o in owners if all(o in lineage for lineage in lineages)), None)

    def _of_field(self, cls: Unit, name: str) -> list[Writing]:
        found = []
        for writing in self._named(name):
            target = _location(writing.write.target)
            if not isinstance(target, Member):
                continue
            meanings = self.symbols.meanings(writing.unit, target.owner)
            owners: list[object] = [m.cls if isinstance(m, Instance) else m for m in meanings] or [
                self.sole_owner(name)
            ]
            classes = [o for o in owners if isinstance(o, Unit)]
            if any(self.symbols.are_related(cls, other) for other in classes):
                found.append(writing)
        return found

    def _of_global(self, module: Unit, name: str) -> list[Writing]:
        """The module's own top level aside."""
        return [
            writing
            for alias in sorted(self.index.with_aliases(name))
            for writing in self._named(alias)
            if writing.unit is not module
            and (module, name) in self.variables(writing.unit, _location(writing.write.target))
        ]

    def variables(self, unit: Unit, term: Term, depth: int = 4) -> Iterator[tuple[Unit, str]]:
        """The variable that a term names, and those that it was imported from."""
        if isinstance(term, Imported) and term.member:
            term = Member(0, 0, Imported(term.module, None, term.level), term.member)
        if name := variable(term):
            holders = [unit.declarer(name)]
        elif isinstance(term, Member):
            owners = self.symbols.meanings(unit, term.owner)
            holders, name = [m for m in owners if isinstance(m, Unit) and not m.parent], term.name
        else:
            return
        for holder in holders:
            yield holder, name
            for bound in holder.bound(name) if depth else ():
                if isinstance(bound, Imported):
                    yield from self.variables(holder, bound, depth - 1)
