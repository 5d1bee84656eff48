"""The calls in a logged value, with their token counts brought from any format to one."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from prefixlint.observe.usage.fields import DEEPEST, Fields, Unusable, as_count, flatten
from prefixlint.observe.usage.formats import usage_table
from prefixlint.observe.usage.shapes import Shape, shape_of

SESSION_TOTAL = "(session total)"  # a field that is added to such a record


class NotUnderstood(Unusable):
    """The record may be a hit, so it must not pass for a miss."""


class Call(Struct):
    model: str | None
    input: int  # all of it, cached or not
    read: int
    written: int
    written_by_ttl: dict[str, int]  # as far as the log tells
    reports_writes: bool
    always_reports_writes: bool  # in this format, so no count means none
    has_cache_fields: bool
    is_total: bool  # of many calls
    calls: int | None
    id: str | None
    time: Any  # as it is written


def records(value: Any, outer: Fields, depth: int = 0) -> Iterator[Fields]:
    """Those that hold usage. Each has the fields of the objects around it too."""
    if depth > 2 * DEEPEST:
        return
    if isinstance(value, list):
        for item in value:
            yield from records(item, outer, depth + 1)
    elif isinstance(value, dict):
        if by_model := _by_model(value):
            around = outer | {k: v for k, v in value.items() if isinstance(v, str)}
            for model, usage in by_model.items():
                yield from records(usage, around | {"model": model, SESSION_TOTAL: True}, depth + 1)
        elif _is_index(value):
            yield from records(list(value.values()), outer, depth + 1)
        elif shape_of(tuple(fields := flatten(value))):
            yield outer | fields
        else:
            around = outer | {k: v for k, v in fields.items() if not isinstance(v, list)}
            yield from records([v for v in fields.values() if type(v) is list], around, depth + 1)


def _by_model(record: dict[str, Any]) -> dict[str, Any] | None:
    found = (record.get(name) for name in usage_table().fields.by_model)
    return next((each for each in found if isinstance(each, dict)), None)


def _is_index(record: dict[str, Any]) -> bool:
    """Whether it holds nothing but records, each under a key of its own."""
    return (
        len(record) > 1
        and all(isinstance(v, dict) and shape_of(tuple(flatten(v))) for v in record.values())
        and record.keys().isdisjoint(usage_table().fields.usage)
    )


def read_call(fields: Fields) -> Call:
    for row in usage_table().ignored:
        if str(fields.get(row.field)).lower() == row.value:
            raise Unusable(row.reason)
    shape = shape_of(tuple(fields))
    assert shape, "`records` gives only those with usage"
    total = _count(fields, shape.input)
    read = _first_count(fields, shape.read)
    by_ttl = _written_by_ttl(fields, shape)
    written = max(_first_count(fields, shape.written), sum(by_ttl.values()))
    if not shape.form.inclusive:
        total += read + written
    elif read + written > total:
        if read > total or not any("cache_creation_input_tokens" in p for p in shape.written):
            raise Unusable(f"more cached tokens than `{shape.input}`, which should include them")
        total += written  # older LiteLLM leaves writes out of the total
    _refuse_strange(fields, shape, (0, read, written, total - read, total - read - written))
    if not total:
        raise Unusable("no input tokens, as of a call that failed")
    is_total = shape.form.totals or SESSION_TOTAL in fields
    return Call(
        _text(fields, shape.model),
        total,
        read,
        written,
        by_ttl,
        reports_writes=bool(shape.written or shape.by_ttl),
        always_reports_writes=not shape.form.inclusive,
        has_cache_fields=shape.has_cache_fields,
        is_total=is_total,
        calls=_first_count(fields, shape.calls) if shape.calls else None if is_total else 1,
        id=_text(fields, shape.id),
        time=fields[shape.time[0]] if shape.time else None,
    )


def _refuse_strange(fields: Fields, shape: Shape, known: tuple[int, ...]) -> None:
    """Beside cache counts that are understood, one that only repeats a figure does no harm."""
    for path in shape.strange:
        count = as_count(fields[path])
        if count is not None and not (shape.has_cache_fields and count in known):
            raise NotUnderstood(f"the cache field `{path[-80:]}` is not understood")


def _text(fields: Fields, paths: list[str]) -> str | None:
    """A bare number is a row's, and names no model or response."""
    texts = (value.strip() for path in paths if isinstance(value := fields[path], str))
    return next((text for text in texts if text and not text.isdigit()), None)


def _count(fields: Fields, path: str) -> int:
    count = as_count(fields.get(path, 0))
    if count is None:
        raise Unusable(f"`{path[-80:]}` is not a count of tokens")
    return count


def _first_count(fields: Fields, paths: list[str]) -> int:
    return next(filter(None, [_count(fields, path) for path in paths]), 0)


def _written_by_ttl(fields: Fields, shape: Shape) -> dict[str, int]:
    split = {ttl: count for ttl, path in shape.by_ttl.items() if (count := _count(fields, path))}
    for entries in (fields[path] for path in shape.ttl_list):
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and isinstance(ttl := entry.get("ttl"), str):
                split[ttl] = split.get(ttl, 0) + _count(flatten(entry), shape.form.input)
    return split
