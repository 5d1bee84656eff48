"""Build the causes of a request: why a part varies, and the path from there."""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from prefixlint.findings import Repair, Span, Step
from prefixlint.prompt.request import BIRTHS, Cause, CauseKind, Guard, Lifetime, compatible
from prefixlint.rebuild.reading import latest_turn
from prefixlint.rebuild.reading.dependence import Analysis, Carried, Hop, ancestry
from prefixlint.rebuild.values import limits, logic, sequences
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    REQUEST_TIME,
    Context,
    Dump,
    Input,
    Lazy,
    Loop,
    Origin,
    Parameter,
    Piece,
    Seq,
    Site,
    Text,
    Type,
    TypeTest,
    Unknown,
    Value,
    Write,
    settled,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_PATH = re.compile(r"\w+(?:\.\w+|\['\w+'\])*")


class _Ancestors(NamedTuple):
    """What matters of the unknowns behind a value."""

    data: Unknown | None
    parameters: list[Parameter]
    contents: list[Unknown]  # of messages
    role_tests: list[Unknown]


class Causes:
    """The facts about one request that decide what counts as varying."""

    def __init__(self, run: Run, loop: Loop | None) -> None:
        self.run, self.analysis = run, Analysis(run)
        self.base = run.context.guard
        lasting = [other for other in run.context.loops if other.sends or other.outlives]
        self._loops = [*lasting, loop] if loop else lasting
        self.loop = self._loops[-1] if self._loops else None  # each pass is a turn
        self.rounds: Loop | None = None  # the tool loop within that
        self.has_older_turns = False  # than any loop on the route has added
        self.histories: set[Value] = set()  # the lists, of any length, that the turns come from
        self.in_prefix = False  # the tools or the system text are being read
        # The request data, each with the branches on which it is seen to be that.
        self.data = {value: [self.base] for value in (self.loop.data if self.loop else ())}
        self.inputs: set[Value] = set()  # the part of it that an agent is run with
        self._closed: dict[Guard, Guard] = {}
        self._guarding: tuple[Guard | None, Callable[[Unknown], list[Value]]] = None, lambda _: []
        self.opened: set[int] = set()  # the conditions whose inputs have been worked out
        self._behind: dict[Value, _Ancestors] = {}
        self.parameters: set[Parameter] = set()  # that the prefix depends on
        self.acts: dict[int, tuple[int, Write]] = {}  # the writes of markers, numbered
        self.visits = self.characters = 0  # of the text that has been read

    def look_past_rounds(self) -> None:
        """The sending loop has turned out to be a tool loop, so a turn begins ahead of it."""
        self.rounds = self._loops.pop()
        self.loop = self._loops[-1] if self._loops else None
        for value in self.loop.data if self.loop else ():
            self.add_data(value, self.base)

    def _is_per_turn(self, born: Context) -> bool:
        return bool(self.rounds and all(loop.site != self.rounds.site for loop in born.loops))

    def closed(self, guard: Guard) -> Guard:
        """A guard with all that follows from it, so that a clash shows as `n` against `-n`."""
        if guard not in self._closed:
            self._closed[guard] = self._close(guard)
        return self._closed[guard]

    def _close(self, guard: Guard) -> Guard:
        run = self.run
        own = logic.reduce(run, guard, self.base) or frozenset()
        found = set(own).union(*(logic.expand(run, literal) for literal in own))
        for literal in list(found):
            if literal > 0 and (equality := logic.equality_of(run, literal)):
                found.update(-rival for rival in run.rivals[equality[0]] if rival != literal)
        queue, conditions = sorted(found, key=abs), run.conditions
        while queue:
            for number in conditions[abs(queue.pop(0)) - 1].completes:
                if number not in found and conditions[number - 1].literals <= found:
                    found.add(number)
                    insort(queue, number, key=abs)
        return frozenset(found)

    def is_conditional(self, guard: Guard) -> bool:
        """Whether a guard holds an option of unknown value. A check of type or presence is none."""
        own = logic.reduce(self.run, guard, self.base) or frozenset()
        numbers = islice(logic.tests(self.run, own), limits.ANCESTORS)
        values = [self.run.condition_of(number).value for number in numbers]
        for value in values[:8]:
            if value:
                self.data_behind(value)  # a caller may settle the option
        return any(
            not isinstance(via_of(value), TypeTest) and type(value) is not Text
            for value in values
            if settled(value or ABSENT) not in self.data
        )

    def grows(self, value: Value) -> bool:
        """Whether it is the history that is sent, or a lasting list that each request adds to."""
        items = value.items if type(value) is Seq and value.aged else []
        return value in self.histories or any(i.stored and i.guard <= self.base for i in items)

    def is_born_in_request(self, value: Unknown) -> bool:
        if (value.kept and not value.fresh) or (
            value.born.time[0] != REQUEST_TIME and value.born.lifetime is not Lifetime.REQUEST
        ):
            return False
        return self.loop is None or self.loop in value.born.loops

    def lifetime_of(self, carried: Carried) -> Lifetime:
        origin = carried.origin
        if carried.daily and origin.kind is CauseKind.CLOCK:
            return Lifetime.DAY
        once = self.loop and not any(loop.site == self.loop.site for loop in origin.born.loops)
        return (
            Lifetime.CONVERSATION
            if origin.lifetime is Lifetime.REQUEST and once
            else origin.lifetime
        )

    def of_origin(self, carried: Carried, guard: Guard, outer: tuple[Hop, ...]) -> Cause | None:
        """`outer` holds the hops between the block and the value that carries the origin."""
        origin, guard = carried.origin, guard | carried.guard
        if not logic.may_hold(self.run, guard, self.base):
            return None
        hops = (*carried.hops, *outer)
        own = origin.consumed if origin.kind is CauseKind.ORDER and not origin.weak else None
        if origin.kind not in (CauseKind.CLOCK, CauseKind.RANDOM):
            own = own or origin.site
        place = own or _place(hops) or origin.site
        steps = [Step(origin.site.span, BIRTHS[origin.kind].format(what=origin.what))]
        if origin.consumed and origin.consumed != origin.site:
            steps.append(Step(origin.consumed.span, "its items are taken in that order here"))
        return Cause(
            origin.kind,
            origin.what,
            self.lifetime_of(carried),
            origin.site.span,
            place.span,
            _steps(steps, hops),
            self.closed(guard),
            conditional=self.is_conditional(guard),
            weak=origin.weak,
            probed=origin.born.is_aside,
            unconfirmed=not carried.is_sure,
            per_turn=self.lifetime_of(carried) is Lifetime.REQUEST
            and self._is_per_turn(origin.born),
            same_scope=_together(origin, place),
            repair=_repair(origin),
            entry=_entry(hops),
        )

    def _ancestors(self, value: Value) -> _Ancestors:
        if value not in self._behind:
            found = _Ancestors(None, [], [], [])
            for unknown in ancestry(self.run, value):
                if type(via := unknown.via) is Parameter:
                    found.parameters.append(via)
                if type(via) is Input and (via.is_stored or self.is_born_in_request(unknown)):
                    self.data.setdefault(unknown, [self.base])
                    self.inputs.update([unknown] * via.is_stored)
                if unknown in self.data:
                    found = found._replace(data=unknown)
                    break
                if type(via) not in latest_turn.WAYS:
                    continue
                if latest_turn.turn_of(unknown):
                    found.contents.append(unknown)
                elif latest_turn.role_test(unknown):
                    found.role_tests.append(unknown)
            self._behind[value] = found
        return self._behind[value]

    def data_behind(
        self, value: Value, guard: Guard = ALWAYS, noted: bool = True
    ) -> Unknown | None:
        """The request data that a value, as it is used under a guard, was computed from."""
        data, parameters, contents, tests = self._ancestors(value)
        self.parameters.update(parameters if noted else ())
        if data or not (self.in_prefix and contents):
            return data
        if self._guarding[0] is not guard:  # each test of a long guard is asked about under it
            search = partial(latest_turn.role_tests_in, self.run, guard - self.base)
            self._guarding = guard, cache(search)
        guarding = self._guarding[1]
        return next(
            (c for c in contents if latest_turn.is_latest(self.run, c, tests, guarding)), None
        )

    def add_data(self, value: Value, guard: Guard) -> None:
        self.data.setdefault(value, []).append(guard)
        self._behind.clear()

    def is_data_under(self, data: Unknown, guard: Guard) -> bool:
        """A message that is either the system text or the user's turn is never both."""
        own = self.closed(guard)
        return any(
            compatible(own, self.closed(other)) for other in self.data.get(data, [self.base])
        )

    def of_data(
        self,
        data: Unknown,
        guard: Guard,
        hops: tuple[Hop, ...],
        place: Site,
        kind: CauseKind = CauseKind.DATA,
        decides: bool = False,
    ) -> Cause:
        name = _spelled(data)
        from_history = kind is CauseKind.DATA and data not in self.data
        name = "the latest turn" if from_history else name
        steps = [Step(data.site.span, BIRTHS[kind].format(what=name))]
        if decides:
            steps.append(Step(place.span, "it decides this branch"))
        place = place if decides else _place(hops) or place
        return Cause(
            kind,
            name,
            Lifetime.UNKNOWN if kind is CauseKind.CALLER else Lifetime.REQUEST,
            data.site.span,
            place.span,
            _steps(steps, hops),
            self.closed(guard),
            conditional=not decides and self.is_conditional(guard),
            decides=decides,
            per_turn=data in self.inputs or (self._is_per_turn(data.born) and not from_history),
            from_history=from_history,
            # Text that is printed for each turn is a transcript, which only grows.
            unconfirmed=from_history and not decides and self._is_printed_for_each(data, guard),
            weak=decides and data.type is Type.INT,
            in_prose=any(isinstance(hop, Piece) and hop.prose for hop in hops),
            entry=_entry(hops),
        )

    def _is_printed_for_each(self, content: Unknown, guard: Guard) -> bool:
        turn, ends = latest_turn.turn_of(content), self.run.ends
        is_picked = turn in ends.recent or turn in ends.scanned_back
        in_text = self.run.purpose is not Purpose.TOOLS
        return in_text and not is_picked and bool(sequences.repeats(self.run, guard - self.base))

    def labelled(self, site: Site | None, guard: Guard) -> list[Cause]:
        """The request data that the flow graph shows to be printed or tested here."""
        own = self.run.data.get(site.span, []) if site and self.run.data else []
        if site and own:
            guards = self.run.reached.setdefault(site, [])
            if not logic.may_hold(self.run, guard, self.base):
                return []
            guards.append(ALWAYS)
        return [
            replace(cause, guard=self.closed(guard), per_turn=bool(self.rounds)) for cause in own
        ]


def _spelled(data: Unknown) -> str:
    if _PATH.fullmatch(data.name) and not isinstance(data.via, Dump):
        return f"`{data.name}`"
    is_loop_variable = data.name == f"{data.site.text}[]"
    return f"{'the current item of ' * is_loop_variable}`{data.site.text}`"


def _place(hops: tuple[Hop, ...]) -> Site | None:
    pieces = [hop for hop in hops if isinstance(hop, Piece) and hop.site]
    return next((hop.site for hop in pieces if hop.prose), pieces[-1].site if pieces else None)


def _entry(hops: tuple[Hop, ...]) -> Span | None:
    outermost = next(
        (hop.site for hop in reversed(hops) if isinstance(hop, Piece) and hop.site), None
    )
    return outermost.span if outermost else None


def _steps(steps: list[Step], hops: tuple[Hop, ...]) -> tuple[Step, ...]:
    for hop in hops:
        if hop.site is None:
            continue
        span = hop.site.span
        if not any(step.span.path == span.path and step.span.row == span.row for step in steps):
            steps.append(
                Step(
                    span,
                    "it comes out of this call" if type(hop) is Lazy else "it joins the text here",
                )
            )
    return tuple(steps)


def _together(origin: Origin, place: Site) -> bool:
    module = origin.site.module
    if origin.born.lifetime is Lifetime.PROCESS and not origin.born.functions:
        return True
    return place.module is module and module.scope_at(place.start) is module.scope_at(
        origin.site.start
    )


def _repair(origin: Origin) -> Repair | None:
    if origin.repair is None:
        return None
    kind, safe, argument = origin.repair
    return Repair(kind, (origin.consumed or origin.site).span, safe, argument)
