"""What a value that is not known was computed from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from prefixlint.prompt.request import CauseKind, Guard, Lifetime
from prefixlint.rebuild.evaluate import objects, unknowns
from prefixlint.rebuild.values import limits, logic, sequences
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ALWAYS,
    Choice,
    Const,
    Dump,
    Element,
    Entry,
    Gap,
    Lazy,
    Map,
    Member,
    Native,
    Obj,
    Origin,
    Parameter,
    Piece,
    Seq,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    settled,
)
from prefixlint.rebuild.values.run import Run

Hop = Piece | Lazy
_STAMPS = (CauseKind.CLOCK, CauseKind.RANDOM)
_MOST_OPENED = 24
_MOST_TESTS = 32  # of one choice, newest first


class Carried(NamedTuple):
    """An origin that shows in a value."""

    origin: Origin
    guard: Guard = frozenset()
    daily: bool = False
    hops: tuple[Hop, ...] = ()  # innermost first
    is_sure: bool = True


def _is_part_of_parameter(value: Value) -> bool:
    """As `request.text` is, which waits only because the parameter's class has to be looked up."""
    while type(value) is Lazy and value.owner is not None:
        value = value.owner
    return type(value) is Unknown and bool(value.supply or (value.parameter and not value.kept))


def inputs(run: Run, value: Value, seen_tests: set[int] | None = None) -> Sequence[Value]:
    """What a value is directly made of or decided by, without making any deferred call."""
    if type(value) is Unknown:
        return value.deps
    if type(value) is Lazy:
        if _is_part_of_parameter(value):
            return (run.force(value),)
        return (value.result,) if value.result else value.inputs
    if type(value) is Text:
        return [part.value for part in value.parts if type(part) is Piece]
    if type(value) is Choice:
        literals = ALWAYS.union(*[guard for guard, _ in value.options])
        numbers = islice(logic.tests(run, literals, seen_tests), _MOST_TESTS)
        tested = [test for number in numbers if (test := run.conditions[number - 1].value)]
        return [option for _, option in value.options] + tested
    if type(value) is Seq:
        return [item.value for item in value.items]
    if type(value) is Map:
        return [*value.entries.values(), *([value.rest] if value.rest else ())]
    if type(value) is Obj and value.stands_for:
        return (value.stands_for,)
    return (value.data,) if type(value) is Native and isinstance(value.data, Value) else ()


def ancestry(run: Run, value: Value) -> Iterator[Unknown]:
    """The unknowns behind a value, nearest first."""
    queue, seen, seen_tests = [value], {value}, set[int]()
    for current in queue:
        if type(current) is Unknown:
            yield current
        if len(queue) < limits.ANCESTORS:
            parents = current.deps if type(current) is Unknown else inputs(run, current, seen_tests)
            for parent in parents:
                if parent not in seen and type(parent) is not Const:
                    seen.add(parent)
                    queue.append(parent)


def open_up(run: Run, value: Value) -> None:
    """Do the deferred work near a value. `any(word in text for …)` hides its text until then."""
    queue, seen_tests = [value], set[int]()
    for current in islice(queue, _MOST_OPENED):
        if run.has_steps_for(Purpose.CAUSES):
            current = run.force(current)
            is_whole = type(current) is Unknown and not current.pure and current.call is None
            parts = [] if is_whole else inputs(run, current, seen_tests)
            queue += [p for p in parts if type(p) is not Const and p not in queue]


def is_from_skipped_split(run: Run, value: Unknown) -> bool:
    """Whether it is one part of what a call that was not evaluated makes of all its arguments."""
    for unknown in ancestry(run, value):
        whole = unknown.owner if isinstance(unknown.via, Entry | Element | Member) else None
        if whole and isinstance(whole.via, Gap):
            return True
    return False


class Access(NamedTuple):
    """A parameter, or a part of one."""

    parameter: Parameter
    path: tuple[str, ...]  # of attributes and keys, as far as the first list
    within_item: tuple[str, ...] | None  # the rest, if there is such a list


def _access(value: Unknown) -> Access | None:
    path, within = list[str](), None
    while type(via := value.via) is not Parameter:
        if type(via) is not Member and type(via) is not Entry and type(via) is not Element:
            return None
        if via.owner is None:
            return None
        key = via.name if type(via) is Member else via.key if type(via) is Entry else None
        path, within = ([key, *path], within) if isinstance(key, str) else ([], tuple(path))
        value = via.owner
    return Access(via, tuple(path), within)


def accesses(run: Run, value: Value) -> Iterator[Access]:
    """The parameters whose whole text shows in a value."""
    queue = [settled(value)]
    for current in queue:
        if type(current) is Unknown and (found := _access(current)):
            yield found
        elif len(queue) < limits.ANCESTORS:
            shows = (
                type(current) is Unknown and current.pure and current.carries and not current.daily
            )
            if shows or type(current) is Text:
                queue += map(settled, inputs(run, current))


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
            every = sorted(self._find(value, site, lists, keys), key=lambda c: c.is_sure)
            found = {(c.origin, c.daily): c for c in every}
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
                    for c in self._inside(item.value, site, lists, keys)
                )
        elif type(value) is Map:
            run.touch(value)
            yield from (
                Carried(o, o.guard) for o in value.origins if keys and o.kind is CauseKind.ORDER
            )
            for entry in (*value.entries.values(), *(item.value for _, item in value.extra)):
                yield from self._inside(entry, site, lists, keys)
        elif type(value) is Obj and lists:
            yield from self.carried(objects.as_text(run, value, site), site, lists, keys)
        elif type(value) is Native and isinstance(value.data, Value):
            yield from self.carried(value.data, site, lists, keys)

    def _inside(self, part: Value, site: Site, lists: bool, keys: bool) -> Iterator[Carried]:
        """Of a part of what stands at `site`. Sorting the whole would not put a part in order."""
        for found in self.carried(part, site, lists, keys):
            is_read_here = found.origin.consumed == site
            yield (
                found._replace(origin=replace(found.origin, repair=None)) if is_read_here else found
            )

    def _of_unknown(self, value: Unknown, site: Site, lists: bool, keys: bool) -> Iterator[Carried]:
        run = self.run
        if (source := logic.traced(run, value)) is not value:
            yield from self.carried(source, site, lists, keys)
            return
        yield from (Carried(origin, origin.guard) for origin in value.origins)
        if lists and value.type is Type.SET_OF_STR:
            yield Carried(
                replace(sequences.set_order(self.run, value.site, True), consumed=site), ALWAYS
            )
        if (value.default is not None and not value.pure) or (value.owner and value.default):
            yield from self.carried(value.default, site)
        # The templates that are known speak for their fellows, such as those of another language.
        for offered in value.offered if value.site not in run.known_templates else ():
            stamps = (c for c in self.carried(offered, site) if c.origin.kind in _STAMPS)
            yield from (stamp._replace(is_sure=False) for stamp in stamps)
        if not value.carries:
            return
        # A function that is not modelled may well sort what it is given.
        ordered = value.pure and value.ordered and not isinstance(value.via, Element)
        is_sorted = isinstance(value.via, Dump) and value.via.is_sorted
        # One report is enough for a dump inside another that is at fault too.
        is_unsorted = any(o.kind is CauseKind.JSON and not o.weak for o in value.origins)
        fills = unknowns.is_filled_template(value)
        for dep in (dep for dep in value.deps if dep not in value.hidden):
            joins = [Piece(dep, value.site, True)] if fills and dep is not value.owner else []
            for found in self._inside(dep, value.site, ordered, ordered and not is_sorted):
                is_minor = is_unsorted or (found.origin.weak and value.name == "json")
                if found.origin.kind is not CauseKind.JSON or not is_minor:
                    found = found._replace(hops=(*found.hops, *joins))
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
