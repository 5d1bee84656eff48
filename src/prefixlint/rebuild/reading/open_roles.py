"""Tell that a message passed for the system text only because the test of its role is open."""

from __future__ import annotations

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import ALWAYS, Lazy, Seq, constant
from prefixlint.rebuild.values.run import Run

_HOLDS = {"==": True, "in": True, "!=": False, "not in": False}


def is_picked_blindly(run: Run, guard: Guard) -> bool:
    if Purpose.CONDITIONS not in run.limits:
        return False  # the source itself leaves the role open
    asked = frozenset(literal for literal in guard if _asks_for_system(run, literal))
    return logic.reduce(run, asked, guard - asked) != ALWAYS


def _asks_for_system(run: Run, literal: int) -> bool:
    test = run.condition_of(literal).value
    if type(test) is not Lazy or _HOLDS.get(test.symbol) is not (literal > 0):
        return False
    wanted = test.inputs[1]
    roles = [item.value for item in wanted.items] if type(wanted) is Seq else [wanted]
    return bool(roles) and all(constant(role, str) in ("system", "developer") for role in roles)
