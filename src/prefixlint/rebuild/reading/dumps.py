"""Request data in a dump that is not computed from it. Sorted keys would not steady that."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.values.model import Map, Seq, Unknown, Value, settled

_DEEPEST = 3


def parts_of(dumped: Value, depth: int = _DEEPEST) -> Iterator[Value]:
    """It, and what its lists and dicts hold."""
    value = settled(dumped)
    yield value
    if depth and type(value) is Seq:
        yield from (part for item in value.items for part in parts_of(item.value, depth - 1))
    elif depth and type(value) is Map:
        yield from (part for item in value.entries.values() for part in parts_of(item, depth - 1))


def holds_data(causes: Causes, parts: list[Value]) -> Unknown | None:
    """The user's turn, where the record that it is read from is dumped whole."""
    data = (value for value in causes.data if type(value) is Unknown and value.owner)
    return next((value for value in data if value.owner in parts), None)


def filters(parts: list[Value]) -> Iterator[Guard]:
    """What decides whether each item of a list is there."""
    lists = (part for part in parts if type(part) is Seq)
    yield from dict.fromkeys(item.guard for part in lists for item in part.items if item.guard)
