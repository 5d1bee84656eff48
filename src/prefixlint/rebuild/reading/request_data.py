"""Find the values that are shown to differ per request."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import dropwhile

from prefixlint.conventions import suggests
from prefixlint.prompt.request import Guard, Lifetime
from prefixlint.rebuild.evaluate import unknowns
from prefixlint.rebuild.reading import latest_turn
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import accesses, ancestry
from prefixlint.rebuild.reading.layout import Layout, Slot
from prefixlint.rebuild.values import logic, sequences
from prefixlint.rebuild.values.model import (
    SELF,
    Choice,
    Counter,
    Element,
    Entry,
    Loop,
    Member,
    Piece,
    Reply,
    Seq,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    settled,
    type_of,
    via_of,
)
from prefixlint.source.syntax import ir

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


def _rounds(causes: Causes, slots: list[Slot]) -> list[Slot]:
    """What the sending loop adds to the messages, if it only answers the model's tool calls."""
    run, loop = causes.run, causes.loop
    if loop is None or any(type_of(value) is not Type.INT for value in loop.data):
        return []

    def is_added(slot: Slot) -> bool:
        conditions = map(run.condition_of, sequences.repeats(run, slot.guard - causes.base))
        return any(c.kind == "earlier" and c.site == loop.site for c in conditions)

    def brings_input(slot: Slot) -> bool:
        is_text = slot.role == "user" and slot.type == "text"
        return is_text and any(
            any(other.site == loop.site for other in value.born.loops)
            and not any(isinstance(u.via, Reply | Counter) for u in ancestry(run, value))
            for value in _unknowns_in(causes, slot.value)
        )

    added = list(dropwhile(lambda s: s.section != "messages" or not is_added(s), slots))
    calls_tools = any(slot.role == "tool" or slot.type == "tool_result" for slot in added)
    return (
        [] if any(map(brings_input, final_turn(causes, added) if calls_tools else added)) else added
    )


def _runs_tools(loop: Loop) -> bool:
    """By its words: it names the model's tool calls, and takes in nothing new."""
    statement = next((n for n in loop.frame.scope.nodes if _is_statement_of(n, loop)), None)
    names = {ir.string(part) or ir.last_name(part) for part in ir.walk([statement])}
    return (
        all(type_of(value) is Type.INT for value in loop.data)
        and any(suggests("tool-calls", name) for name in names if name.isidentifier())
        and not any(suggests("takes-input", name) for name in names if name.isidentifier())
    )


def _is_statement_of(node: ir.Node, loop: Loop) -> bool:
    return isinstance(node, ir.For | ir.While) and node.header.end == loop.site.end


def collect(causes: Causes, slots: list[Slot]) -> None:
    system = next((slot.value for slot in slots if slot.section == "system"), None)
    causes.histories.update(_histories(causes, slots))
    end = len(slots)
    while rounds := _rounds(causes, slots[:end]):  # a wrapper may have a loop of its own
        causes.look_past_rounds()
        end -= len(rounds)
    while causes.run.limits and causes.loop and _runs_tools(causes.loop):
        causes.look_past_rounds()  # the turns that it adds were not all read
    for slot in slots[end:]:
        slot.in_round = True
    last = final_turn(causes, slots[:end])
    if not any(slot.role == "user" and slot.guard <= causes.base for slot in last):
        _collect_stored(causes, slots)
    for slot in last:
        found = [v for v in _unknowns_in(causes, slot.value) if causes.is_born_in_request(v)]
        # For a model with no system role, wrappers copy the system text to the head of the turn.
        opening = _opening(causes, slot.value)
        is_copy = len(found) > 1 and system is not None and _opening(causes, system) is opening
        if len(last) > 1 or type(causes.run.force(slot.value)) is Choice:
            found = [value for value in found if not _is_of_first_item(causes, value)]
        for value in found:
            if not (is_copy and value is opening):
                causes.add_data(value, slot.guard)


def _histories(causes: Causes, slots: list[Slot]) -> Iterator[Value]:
    for slot in (slot for slot in slots if slot.section == "messages"):
        value = settled(slot.value)
        turn = value.owner if type(value) is Unknown and latest_turn.turn_of(value) else value
        if isinstance(via := via_of(turn), Element) and via.owner:
            yield via.owner


def _collect_stored(causes: Causes, slots: list[Slot]) -> None:
    """Trimming can hide which turn is last. An argument that is stored as a user turn is input."""
    run = causes.run
    for slot in (slot for slot in slots if slot.role == "user" and slot.type == "text"):
        if slot.stored or sequences.is_earlier(run, slot.guard - causes.base):
            for value in filter(causes.is_born_in_request, _unknowns_in(causes, slot.value)):
                own = (a for a in accesses(run, value) if a.within_item is None)
                if any(access.parameter.name != SELF for access in own):
                    causes.add_data(value, causes.base)


def collect_input(causes: Causes, messages: list[tuple[Value, Site]]) -> None:
    """The last turn of what an agent is run with. All the rounds that answer it share that."""
    for value, site in messages:
        layout = Layout(causes)
        layout.messages(value, site)
        for slot in final_turn(causes, layout.slots):
            for data in filter(causes.is_born_in_request, _unknowns_in(causes, slot.value)):
                causes.add_data(data, slot.guard)
                causes.inputs.add(data)


def _opening(causes: Causes, value: Value) -> Value:
    value = causes.run.force(value)
    first = value.parts[0] if type(value) is Text else None
    return _opening(causes, first.value) if type(first) is Piece else value


def _unknowns_in(causes: Causes, turn: Value) -> Iterator[Unknown]:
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
                # A template is no input.
                stack += value.deps[1:] if unknowns.is_filled_template(value) else value.deps
            elif causes.analysis.lifetime(value) is Lifetime.UNKNOWN and not _is_of_any_item(value):
                yield value


def _is_of_first_item(causes: Causes, value: Unknown) -> bool:
    """Whether it is a field of a list's first item, which may stand in for a missing question."""
    item = value.owner
    if item is None or not isinstance(item.via, Element) or item in causes.run.ends.recent:
        return False
    return item.via.owner is not None and item.deps != (item.via.owner,)


def _is_of_any_item(value: Unknown) -> bool:
    """Whether it is a field of every item of a list, so that two uses may mean two items."""
    while (owner := value.owner) is not None:
        if isinstance(value.via, Element) and value.deps == (owner,) and type(owner.shape) is Seq:
            return True
        value = owner
    return False
