"""The calls in a logged value, with their token counts brought from any format to one."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from prefixlint.observe.usage import inclusion
from prefixlint.observe.usage.fields import (
    DEEPEST,
    Fields,
    NotUnderstood,
    Unusable,
    as_count,
    flatten,
)
from prefixlint.observe.usage.formats import usage_table
from prefixlint.observe.usage.shapes import Shape, counts_cache, shape_of, span_shape_of

SESSION_TOTAL = "(session total)"  # a field that is added to such a record
_PART = "(calls of a part)"  # likewise, to an iteration that is counted apart
NO_USAGE = "no usage with a count of input tokens"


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
    price_share: float  # less than 1 in a batch
    event: str | None  # of a stream
    is_part: bool  # of a response, whose own counts leave it out
    is_span: bool
    is_assumed: bool  # only the model tells whether the input count had the cached tokens


def records(value: Any, outer: Fields, depth: int = 0) -> Iterator[Fields]:
    """Those that hold usage or a part of it, with the fields around them; and other spans."""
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
        elif shape := shape_of(tuple(fields := flatten(value))):
            yield from (outer | part for part in _parts(fields, shape))
        else:
            lists = [value for value in fields.values() if type(value) is list]
            lacks_input = not lists and any(map(counts_cache, fields))
            if lacks_input or span_shape_of(tuple(fields)).parent:
                yield fields
            around = outer | {k: v for k, v in fields.items() if not isinstance(v, list)}
            yield from records(lists, around, depth + 1)


def _parts(fields: Fields, shape: Shape) -> Iterator[Fields]:
    """The record, and the usage that it lists apart. Or its usage by provider, if it has that."""

    def listed(paths: list[str]) -> list[Fields]:
        lists = (fields[path] for path in paths if isinstance(fields[path], list))
        return [flatten(entry) for each in lists for entry in each if isinstance(entry, dict)]

    def part(entry: Fields) -> Fields:
        around = {k: v for k, v in fields.items() if "token" not in k and not isinstance(v, list)}
        prefix = shape.input[: -len(shape.form.input)]
        return around | {prefix + k: v for k, v in entry.items() if k not in ("id", "type")}

    further = usage_table().fields.further_iterations
    for entry in listed(shape.iterations):
        if (kind := str(entry.get("type"))) in further:
            yield part(entry) | {_PART: further[kind]}
    entries = (entry for entry in listed(shape.by_provider) if shape.form.input in entry)
    by_provider = [part({"model": entry.get("id")} | entry) for entry in entries]
    yield from by_provider or [fields]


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


def read_call(fields: Fields, default_model: str | None = None) -> Call:
    for row in usage_table().ignored:
        if str(fields.get(row.field)).lower() == row.value:
            raise Unusable(row.reason)
    shape = shape_of(tuple(fields))
    if not shape:
        raise Unusable(NO_USAGE)
    total = _count(fields, shape.input)
    read = _first_count(fields, shape.read)
    by_ttl = _written_by_ttl(fields, shape)
    written = max(_first_count(fields, shape.written), sum(by_ttl.values()))
    model = _text(fields, shape.model)
    told = inclusion.by_record(fields, shape, total, read + written)
    is_inclusive = inclusion.by_model(model or default_model, shape) if told is None else told
    if not is_inclusive:
        total += read + written
    elif read + written > total:
        if read > total or not any("cache_creation_input_tokens" in p for p in shape.written):
            raise Unusable(f"more cached tokens than `{shape.input}`, which should include them")
        total += written  # older LiteLLM leaves writes out of the total
    _refuse_strange(fields, shape, (0, read, written, total - read, total - read - written))
    event = next(
        (fields[p] for p in shape.event if fields[p] in ("message_start", "message_delta")), None
    )
    if not total:
        raise Unusable("no input tokens, as of a call that failed")
    is_total = shape.form.totals or SESSION_TOTAL in fields
    calls = _first_count(fields, shape.calls) if shape.calls else None if is_total else 1
    discounts = (row for path, row in shape.discounts if re.fullmatch(row.value, str(fields[path])))
    return Call(
        model,
        total,
        read,
        written,
        by_ttl,
        reports_writes=bool(shape.written or shape.by_ttl),
        always_reports_writes=not is_inclusive,
        has_cache_fields=shape.has_cache_fields,
        is_total=is_total,
        calls=fields.get(_PART, calls),
        id=_text(fields, shape.id),
        time=fields[shape.time[0]] if shape.time else None,
        price_share=next((row.share for row in discounts), 1),
        event=event,
        is_part=_PART in fields,
        is_span=shape.form.spans,
        is_assumed=told is None,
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
