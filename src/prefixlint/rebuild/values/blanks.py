"""Tell a write that only fills in an empty text from one that changes a text."""

from __future__ import annotations

from functools import cache

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import (
    ALWAYS,
    Comparison,
    Const,
    Reformatting,
    Value,
    leaves,
    via_of,
)
from prefixlint.rebuild.values.run import Run


def only_if_blank(run: Run, guard: Guard, text: Value) -> bool:
    """Whether a guard cannot hold where the text is there and has more than white space."""
    left, versions = logic.reduce(run, guard, ALWAYS) or guard, leaves(text)

    @cache
    def holds(literal: int) -> bool | None:
        condition = run.condition_of(literal)
        if literal < 0:
            return None if (opposite := holds(-literal)) is None else not opposite
        if type(outcome := condition.outcome) is bool:
            return outcome
        if outcome is not None and outcome != literal:
            return holds(outcome)
        if condition.kind == "all":
            parts = set(map(holds, condition.literals))
            return False if False in parts else None if None in parts else True
        match via_of(condition.value):
            case Comparison(left=tested, right=Const(value=None)) if tested in versions:
                return False
            case Reformatting(owner=tested) if tested in versions:
                return True
        return True if condition.value in versions else None

    return False in map(holds, left)
