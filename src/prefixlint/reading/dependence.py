"""What a value that is not known was computed from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prefixlint.evaluate import limits, logic, objects, sequences
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    Choice,
    Const,
    Lazy,
    Map,
    Native,
    Obj,
    Origin,
    Piece,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    settled,
)
from prefixlint.prompt.request import CauseKind, Guard, Lifetime

Hop = Piece | Lazy


class Carried(NamedTuple):
    """An origin that shows in a value."""

    origin: Origin
    guard: Guard = frozenset()
    daily: bool = False
    hops: tuple[Hop, ...] = ()  # innermost first


def _is_part_of_parameter(value: Value) -> bool:
    """As `request.text` is, which waits only because the parameter's class has to be looked up."""
    while type(value) is Lazy and value.owner is not None:
        value = value.owner
    return type(value) is Unknown and value.parameter is not None and not value.kept


def inputs(run: Run, value: Value) -> Iterator[Value]:
    """What a value is directly made of or decided by, without making any deferred call."""
    if type(value) is Unknown:
        yield from value.deps
    elif type(value) is Lazy and _is_part_of_parameter(value):
        yield run.force(value)
    elif type(value) is Lazy:
        yield from (value.result,) if value.result else value.inputs
    elif type(value) is Text:
        yield from (part.value for part in value.parts if type(part) is Piece)
    elif type(value) is Choice:
        yield from (option for _, option in value.options)
        yield from tested(run, frozenset().union(*(guard for guard, _ in value.options)))
    elif type(value) is Seq:
        yield from (item.value for item in value.items)
    elif type(value) is Map:
        yield from value.entries.values()
        yield from [value.rest] if value.rest else ()
    elif type(value) is Obj and value.stands_for:
        yield value.stands_for
    elif type(value) is Native and isinstance(value.data, Value):
        yield value.data


def tested(run: Run, guard: Guard) -> Iterator[Value]:
    return (
        value for number in logic.tests(run, guard) if (value := run.condition_of(number).value)
    )


def ancestry(run: Run, value: Value) -> Iterator[Unknown]:
    """The unknowns behind a value, nearest first."""
    queue, seen = [value], {value}
    for current in queue:
        if type(current) is Unknown:
            yield current
        if len(queue) < limits.ANCESTORS:
            for parent in inputs(run, current):
                if parent not in seen and type(parent) is not Const:
                    seen.add(parent)
                    queue.append(parent)


class Analysis:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._carried: dict[tuple[Value, bool, bool], list[Carried]] = {}
        self._lifetimes: dict[Value, Lifetime] = {}

    def carried(
        self, value: Value, site: Site, lists: bool = True, keys: bool = True
    ) -> list[Carried]:
        """The origins that show when a value is printed. The flags say which orders show."""
        key = (value, lists, keys)
        if key not in self._carried:
            self._carried[key] = []
            found = {(c.origin, c.daily): c for c in self._find(value, site, lists, keys)}
            self._carried[key] = list(found.values())
        return self._carried[key]

    def _find(self, value: Value, site: Site, lists: bool, keys: bool) -> Iterator[Carried]:
        run = self.run
        if type(value) is Const or len(self._carried) > limits.READ_PARTS:
            return
        if type(value) is Lazy:
            inner = self.carried(run.force(value), site, lists, keys)
            yield from (c._replace(hops=(*c.hops, value)) if value.is_call else c for c in inner)
        elif type(value) is Unknown:
            yield from self._of_unknown(value, site, lists, keys)
        elif type(value) is Text:
            for part in value.parts:
                if type(part) is Piece:
                    inner = self.carried(part.value, part.site or site)
                    yield from (c._replace(hops=(*c.hops, part)) for c in inner)
        elif type(value) is Choice:
            for guard, option in logic.options(run, value):
                yield from (
                    c._replace(guard=c.guard | guard)
                    for c in self.carried(option, site, lists, keys)
                )
        elif type(value) is Seq:
            items, origins = sequences.items_of(run, value, site)
            yield from (Carried(o, o.guard) for o in origins if lists or o.kind is CauseKind.RANDOM)
            for item in items:
                yield from (
                    c._replace(guard=c.guard | item.guard)
                    for c in self.carried(item.value, site, lists, keys)
                )
        elif type(value) is Map:
            run.touch(value)
            yield from (
                Carried(o, o.guard) for o in value.origins if keys and o.kind is CauseKind.ORDER
            )
            for entry in (*value.entries.values(), *(item.value for _, item in value.extra)):
                yield from self.carried(entry, site, lists, keys)
        elif type(value) is Obj and lists:
            yield from self.carried(objects.as_text(run, value, site), site, lists, keys)
        elif type(value) is Native and isinstance(value.data, Value):
            yield from self.carried(value.data, site, lists, keys)

    def _of_unknown(self, value: Unknown, site: Site, lists: bool, keys: bool) -> Iterator[Carried]:
        if (source := logic.traced(self.run, value)) is not value:
            yield from self.carried(source, site, lists, keys)
            return
        yield from (Carried(origin, origin.guard) for origin in value.origins)
        if (value.default is not None and not value.pure) or (value.owner and value.default):
            yield from self.carried(value.default, site)
        if not value.carries:
            return
        # A function that is not modelled may well sort what it is given.
        ordered = value.pure and value.ordered and not value.name.endswith("[]")
        for dep in (dep for dep in value.deps if dep not in value.hidden):
            for found in self.carried(
                dep, value.site, ordered, ordered and value.type != "sorted json"
            ):
                if found.origin.kind is not CauseKind.JSON or value.name != "json":
                    yield found._replace(daily=True) if value.daily else found

    def lifetime(self, value: Value, depth: int = 0) -> Lifetime:
        """How often a value changes, apart from the origins in it."""
        value = settled(value)
        if value not in self._lifetimes:
            self._lifetimes[value] = Lifetime.UNKNOWN
            if type(value) is Unknown and (not value.pure or value.lifetime is Lifetime.DEPLOY):
                found = (
                    Lifetime.FIXED
                    if value.external
                    and value.call is None
                    and "(" not in value.name
                    and value.lifetime is Lifetime.UNKNOWN
                    and "argv" not in value.name
                    and depth
                    else value.lifetime
                )
            elif depth > limits.CALL_DEPTH or (type(value) is Obj and value.stands_for):
                found = Lifetime.UNKNOWN
            else:
                parts = (
                    self.lifetime(self.run.force(part), depth + 1)
                    for part in inputs(self.run, value)
                )
                found = max(parts, key=lambda lifetime: lifetime.rank, default=Lifetime.FIXED)
            self._lifetimes[value] = found
        return self._lifetimes[value]
