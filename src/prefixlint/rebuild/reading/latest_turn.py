"""Tell that a value was read from the latest turn of a history, whether or not that is sent."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import (
    Comparison,
    Const,
    Element,
    Entry,
    Member,
    TypeTest,
    Unknown,
    Value,
    via_of,
)
from prefixlint.rebuild.values.run import Run

WAYS = {Member, Entry, Comparison, TypeTest}  # by which a content or a test of a role comes about
_MOST_TESTS = 32  # of a guard, newest first
_USER = ("user", "human", "HumanMessage", "UserMessage")


def _field_of(value: Value, *names: str) -> Unknown | None:
    """The item of a list, if the value is one of these fields of it."""
    match via_of(value):
        case Member(owner=owner, name=key) | Entry(owner=owner, key=str(key)) if key in names:
            return owner if isinstance(owner.via, Element) else None
    return None


def turn_of(value: Value) -> Unknown | None:
    """The message whose content this is."""
    return _field_of(value, "content", "parts", "text")


def is_copied_text(value: Value) -> bool:
    """Whether this is the content of some message, or the text of some block."""
    return _field_of(value, "content", "text") is not None


def role_test(value: Value | None) -> tuple[Value, str] | None:
    """The message that a test is about, and the role that it asks for."""
    match via_of(value):
        case Comparison(symbol="==", left=left, right=Const(value=str(role))):
            turn = _field_of(left, "role", "type")
            return (turn, role) if turn else None
        case TypeTest(class_name=name) if isinstance(value, Unknown) and name.endswith("Message"):
            return value.deps[0], name
    return None


def role_tests_in(run: Run, guard: Guard, turn: Unknown) -> list[Value]:
    numbers = logic.tests(run, guard | run.ends.recent.get(turn, frozenset()))
    values = (run.condition_of(number).value for number in islice(numbers, _MOST_TESTS))
    return [value for value in values if value and role_test(value)]


def is_latest(
    run: Run, content: Unknown, tested: Iterable[Value], guarding: Callable[[Unknown], list[Value]]
) -> bool:
    """`tested` and the tests `guarding` a turn decided that this content, and no other, is used."""
    turn, ends = turn_of(content), run.ends
    if turn is None:
        return False
    roles = {
        value: test[1]
        for value in (*tested, *guarding(turn))
        if isinstance(value, Unknown) and (test := role_test(value)) and test[0] is turn
    }
    if any(role not in _USER for role in roles.values()):
        return False
    if not roles and _field_of(content, "text"):  # any kind of item may have a text
        return False
    if turn in ends.recent or (roles and turn in ends.scanned_back):
        return True
    # A scan from the front that takes every user turn ends with the latest.
    return any(
        run.literals.get(test) not in ends.first_tests
        and test.born.loops
        and not test.born.loops[-1].exits
        for test in roles
    )
