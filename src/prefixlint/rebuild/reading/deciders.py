"""The tests of request data that decide whether something is sent, and in which order."""

from __future__ import annotations

from itertools import islice

from prefixlint.prompt.request import Cause, Guard
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import Hop, open_up
from prefixlint.rebuild.values import limits, logic
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    Comparison,
    Const,
    Lazy,
    Map,
    Parameter,
    Seq,
    TypeTest,
    Unknown,
)
from prefixlint.rebuild.values.run import Run


def of_guard(causes: Causes, guard: Guard, hops: tuple[Hop, ...], seen: set[int]) -> list[Cause]:
    """The tests in `seen` are left out, and the others join them."""
    run, found = causes.run, []
    if run.purpose is Purpose.TOOLS:
        rankings = _rankings(run, guard)
        _work_out(causes, guard, rankings)
        for ranking in map(run.condition_of, rankings):
            if data := causes.data_behind(ranking.value or ABSENT, guard, False):
                found.append(causes.of_data(data, ALWAYS, hops, ranking.site, decides=True))
    for number in logic.tests(run, guard, seen) if causes.data or causes.in_prefix else ():
        condition = run.conditions[number - 1]
        value = condition.value
        if type(value) is not Unknown or type(value.via) is TypeTest or _is_presence(value):
            continue
        data = causes.data_behind(value, guard, False)
        # A test of the conversation as a whole counts its tokens, turns or markers.
        if data and (type(data.shape) is not Seq or data not in causes.data):
            found.append(causes.of_data(data, ALWAYS, hops, condition.site, decides=True))
        elif not data:
            found += causes.labelled(condition.site, ALWAYS)
    return found


def _rankings(run: Run, guard: Guard) -> list[int]:
    """The sortings by a key that the items of this guard went through."""
    conditions = ((n, run.condition_of(n)) for n in sorted(guard) if n > 0)
    return [n for n, condition in conditions if condition.kind == "unplaced" and condition.value]


def _work_out(causes: Causes, guard: Guard, rankings: list[int]) -> None:
    """The tests that the budget for conditions left open, and what they are made from."""
    run = causes.run
    for number in list(islice(logic.tests(run, guard), limits.ANCESTORS)):
        condition = run.condition_of(number)
        if type(condition.value) is Lazy and not condition.worked_out:
            condition.outcome = None
            logic.decide(run, number, Purpose.CAUSES)
    numbers = (*islice(logic.tests(run, guard), limits.ANCESTORS), *rankings)
    with run.working_on(Purpose.CAUSES):
        for number in numbers:
            if number not in causes.opened:
                causes.opened.add(number)
                open_up(run, run.condition_of(number).value or ABSENT)


def _is_presence(value: Unknown) -> bool:
    """A test of whether something was given at all, which most requests answer alike."""
    match value.via:
        case Comparison(symbol="in", right=Map(kept=True)):
            return True  # a look-up, as of a session
        case Comparison(right=right):
            return type(right) is Const and right.value is None
        case Parameter():
            return True
    return value.pure and value.carries
