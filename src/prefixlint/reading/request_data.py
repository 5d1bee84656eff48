"""Find the values that are shown to differ per request."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.prompt.request import Guard, Lifetime
from prefixlint.reading.causes import Causes
from prefixlint.reading.layout import Slot
from prefixlint.values import logic, sequences
from prefixlint.values.model import Choice, Element, Entry, Member, Piece, Seq, Text, Unknown, Value

_MOST = 200


def final_turn(causes: Causes, slots: list[Slot]) -> list[Slot]:
    """The last block of the final user turn, in each of its alternatives."""
    run, found = causes.run, list[Slot]()
    for slot in reversed(slots):
        guard = slot.guard - causes.base
        if slot.section != "messages" or (found and any(not f.guard - causes.base for f in found)):
            break
        if (
            slot.type == "marker"
            or slot.role == "system"
            or (slot.role == "assistant" and not found and not slot.stored)
        ):
            continue
        if slot.role not in ("user", None) or sequences.repeats(
            run, guard - _within_block(causes, slot, slots)
        ):
            break
        found.append(slot)
    return found


def _within_block(causes: Causes, slot: Slot, slots: list[Slot]) -> Guard:
    """The part of a block's guard that its message does not share."""
    siblings = [other.guard for other in slots if other.message == slot.message]
    return slot.guard - frozenset.intersection(*siblings)


def collect(causes: Causes, slots: list[Slot]) -> None:
    system = next((slot.value for slot in slots if slot.section == "system"), None)
    for slot in final_turn(causes, slots):
        found = list(_data_in(causes, slot.value))
        # For a model with no system role, wrappers copy the system text to the head of the turn.
        opening = _opening(causes, slot.value)
        is_copy = len(found) > 1 and system is not None and _opening(causes, system) is opening
        for value in found:
            if not (is_copy and value is opening):
                causes.add_data(value, slot.guard)


def _opening(causes: Causes, value: Value) -> Value:
    value = causes.run.force(value)
    first = value.parts[0] if type(value) is Text else None
    return _opening(causes, first.value) if type(first) is Piece else value


def _data_in(causes: Causes, turn: Value) -> Iterator[Unknown]:
    run, stack, seen = causes.run, [turn], set[Value]()
    while stack and len(seen) < _MOST:
        value = run.force(stack.pop())
        if value in seen:
            continue
        seen.add(value)
        if type(value) is Text:
            stack += [part.value for part in value.parts if type(part) is Piece]
        elif type(value) is Choice:
            stack += [option for _, option in logic.options(run, value, trace=False)]
        elif type(value) is Unknown:
            # Look through what only reshapes a value, but not from a field to its object.
            is_field = isinstance(value.via, Member | Entry)
            if value.pure and not is_field and (value.carries or isinstance(value.via, Element)):
                stack += value.deps
            elif (
                causes.is_born_in_request(value)
                and causes.analysis.lifetime(value) is Lifetime.UNKNOWN
                and not _is_of_any_item(value)
            ):
                yield value


def _is_of_any_item(value: Unknown) -> bool:
    """Whether it is a field of every item of a list, so that two uses may mean two items."""
    while (owner := value.owner) is not None:
        if isinstance(value.via, Element) and value.deps == (owner,) and type(owner.shape) is Seq:
            return True
        value = owner
    return False
