"""What an SDK does to the markers of a request: it drops some, completes some and adds its own."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from prefixlint.prompt.call_facts import Fault
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import Guard, Marker, compatible
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.draft import Draft, Placed
from prefixlint.rebuild.reading.layout import Slot
from prefixlint.rebuild.values import logic, sequences, text
from prefixlint.rebuild.values.model import ABSENT, NONE

Message = list[Slot]


def drop(draft: Draft, slots: list[Slot]) -> Iterator[Fault]:
    rule = draft.dropping
    for slot in slots if rule else ():
        assert rule
        if rule.section in (None, slot.section):
            gone = [marker for marker in slot.markers if rule.key in (None, marker.key)]
            slot.markers = [marker for marker in slot.markers if marker not in gone]
            yield from (Fault(m.span, rule.message, rule.advice, not m.conditional) for m in gone)


def place(causes: Causes, draft: Draft, slots: list[Slot], top: list[Marker]) -> None:
    """Put in the SDK's own markers. Those for the end of the request are added to `top`."""
    is_marked = bool(top) or any(slot.markers for slot in slots)
    limit = provider_facts("anthropic").max_markers
    for placed in draft.placed:
        if placed.is_fallback and is_marked:
            continue
        conditional = placed.marker.conditional or causes.is_conditional(placed.guard)
        marker = replace(placed.marker, guard=causes.closed(placed.guard), conditional=conditional)
        for target in _targets(causes, placed, slots):
            count = len(top) + sum(bool(slot.markers) for slot in slots)
            if placed.yields and (count >= limit or any(slot.markers for slot in target)):
                continue
            if placed.where == "last":
                top.append(marker)
            elif placed.overwrites or not target[-1].markers:
                target[-1].markers = [_fitted(causes, placed, marker, target[-1])]


def inherit_ttl(causes: Causes, draft: Draft, slots: list[Slot]) -> None:
    given = draft.default_ttl
    if given is None or logic.single(causes.run, given) in (ABSENT, NONE):
        return
    ttl = text.string(causes.run, given)
    for slot in slots:
        slot.markers = [replace(m, ttl=ttl) if m.ttl == "" else m for m in slot.markers]


def _fitted(causes: Causes, placed: Placed, marker: Marker, slot: Slot) -> Marker:
    if not _is_for_each(placed):
        return marker
    marker = replace(marker, guard=marker.guard | causes.closed(slot.guard))
    if not _repeats(causes, slot):
        return marker
    is_bounded = placed.yields or (isinstance(placed.where, slice) and placed.where.stop)
    return replace(marker, count="some" if is_bounded else "unbounded")


def _is_for_each(placed: Placed) -> bool:
    where = placed.where
    return isinstance(where, slice) or (isinstance(where, str) and where.startswith("each "))


def _targets(causes: Causes, placed: Placed, slots: list[Slot]) -> list[list[Slot]]:
    """The runs of blocks whose last gets the marker."""
    where = placed.where
    messages = [list(own) for number, own in groupby(slots, lambda s: s.message) if number >= 0]
    if isinstance(where, slice):
        return [message for message in messages[where] if message[0].section == "messages"]
    if isinstance(where, int):
        return (
            _at(causes, messages[::-1], -where - 1) if where < 0 else _at(causes, messages, where)
        )
    if where == "last":
        is_known = messages and not _repeats(causes, messages[-1][-1])
        return [messages[-1] if is_known else []]
    if _is_for_each(placed):
        return [message for message in messages if f"each {message[0].role}" == where]
    section = where.removeprefix("static ")
    chosen = [s for s in slots if s.section == section and not (s.dynamic and section != where)]
    return [chosen] if chosen else []


def _repeats(causes: Causes, slot: Slot) -> bool:
    return bool(sequences.repeats(causes.run, slot.guard - causes.base))


def _at(causes: Causes, messages: list[Message], index: int) -> list[Message]:
    """The messages that are sure to have this index, or else the first that may have it."""
    guards = [Guard.intersection(*(slot.guard for slot in message)) for message in messages]
    sure, possible = [], []
    for position, (message, guard) in enumerate(zip(messages, guards, strict=True)):
        ahead = [n for n in range(position) if compatible(guards[n], guard)]
        least = sum(guards[n] <= guard for n in ahead)
        is_open = any(_repeats(causes, messages[n][0]) for n in (*ahead, position))
        if not is_open and least == len(ahead) == index:
            sure.append(message)
        elif least <= index and (is_open or index <= len(ahead)):
            possible.append(message)
    return sure or possible[:1]
