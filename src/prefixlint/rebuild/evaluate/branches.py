"""Run both sides of a branch, and join what they leave behind."""

from __future__ import annotations

from collections.abc import Callable

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.evaluate import names
from prefixlint.rebuild.values import logic, text
from prefixlint.rebuild.values.model import FALLS, LEAVES, RAISES, Site, Value
from prefixlint.rebuild.values.run import Run

State = tuple[Guard, dict[str, Value]]


def fork(
    run: Run, verdict: logic.Verdict, then: Callable[[], int], otherwise: Callable[[], int]
) -> int:
    entry = run.context.guard
    if type(verdict) is not bool:
        verdict = logic.given(run, verdict, entry)
    if type(verdict) is bool:
        return then() if verdict else otherwise()
    frame = run.frame
    before = frame.locals
    states: list[State] = []
    outcomes = []
    whole = True
    for literal, block in ((verdict, then), (-verdict, otherwise)):
        guard = entry | logic.expand(run, literal)
        frame.locals = dict(before)
        run.assume(guard)
        outcomes.append(block())
        if outcomes[-1] == FALLS:
            states.append((run.context.guard, frame.locals))
            whole = whole and run.context.guard == guard
            taken = guard - entry
    frame.locals = before
    if not states:
        run.assume(entry)
        return min(outcomes)
    merge(run, entry, states)
    if whole and LEAVES not in outcomes:
        run.assume(entry)
    elif RAISES in outcomes:
        # A check that raises is taken to pass: what follows is not conditional on it.
        run.assume(run.context.guard - taken)
    return FALLS


def merge(run: Run, entry: Guard, states: list[State]) -> None:
    """Continue with the variables of whichever state was reached."""
    frame = run.frame
    merged = dict(states[-1][1])
    for guard, variables in reversed(states[:-1]):
        own = guard - entry
        changed = dict(variables.items() ^ merged.items())
        for name in filter(changed.__contains__, {**merged, **variables}) if changed else ():
            value, other = variables.get(name), merged.get(name)
            if frame.scope.parent is None and not frame.template and not (value and other):
                previous = _previous_global(run, name)
                value, other = value or previous, other or previous
            merged[name] = text.join(run, own, value, other) if value and other else value or other  # type: ignore[assignment]
    frame.locals.clear()
    frame.locals.update(merged)
    run.steps += len(merged) >> 4
    if len(states) == 1:
        run.assume(states[0][0])
        return
    reached = logic.either(run, (logic.all_of(run, guard - entry) for guard, _ in states))
    run.assume(entry if type(reached) is bool else entry | {reached})


def _previous_global(run: Run, name: str) -> Value | None:
    frame = run.frame
    return names.global_value(run, frame.module, name, frame.position, Site(frame.module, 0, 0))
