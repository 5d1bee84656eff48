"""One logged call's token counts, from any provider's form to one form."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table

_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata", "token_usage")
_MODEL_KEYS = ("model", "modelId", "model_id", "modelVersion", "model_version", "model_name")
_DEEPEST = 5
_LARGEST_COUNT = 10**15
Record = dict[str, Any]


class Unusable(Exception):
    """Its text says why a line was skipped, and quotes nothing from the line."""


class Call(Struct):
    model: str | None
    input: int  # all of it, cached or not
    read: int
    written: int
    written_by_ttl: dict[str, int]  # as far as the log tells
    reports_writes: bool
    always_reports_writes: bool  # in this format, so no count means none


class _Format(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    name: str
    input: str
    inclusive: bool
    read: tuple[str, ...]
    source: str
    signs: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    by_ttl: dict[str, str] = {}
    ttl_list: str = ""


@cache
def _formats() -> list[_Format]:
    return msgspec.convert(load_table("usage")["formats"], list[_Format])


def field(record: Record, path: str) -> Any:
    """The value under a key, or under a dotted path of keys. None if there is none."""
    if path in record:
        return record[path]
    key, _, rest = path.partition(".")
    inner = record.get(key)
    return field(inner, rest) if rest and isinstance(inner, dict) else None


def read_call(record: Record) -> Call:
    if record.get("type") == "message_delta":
        raise Unusable("a `message_delta` event, which repeats the usage of `message_start`")
    for usage, holder in _usage_objects(record):
        for form in _formats():
            if usage.get(form.input) is not None and (
                not form.signs or any(usage.get(sign) is not None for sign in form.signs)
            ):
                return _call(usage, form, _model(usage, holder, record))
    raise Unusable("no usage with a count of input tokens")


def _objects(record: Record) -> Iterator[Record]:
    """The record and the objects inside it, the outermost first."""
    level = [record]
    for _ in range(_DEEPEST):
        yield from level
        level = [value for each in level for value in each.values() if isinstance(value, dict)]


def _usage_objects(record: Record) -> Iterator[tuple[Record, Record]]:
    """Those named as usage come first: a total copied beside them may lack the cache counts."""
    for holder in _objects(record):
        for key in _USAGE_KEYS:
            if isinstance(usage := holder.get(key), dict):
                yield usage, holder
    for each in _objects(record):
        yield each, each


def _model(usage: Record, holder: Record, record: Record) -> str | None:
    for places in ((holder, usage), _objects(record)):
        for place in places:
            for key in _MODEL_KEYS:
                if isinstance(name := place.get(key), str) and name.strip():
                    return name.strip()
    return None


def _count(usage: Record, path: str) -> int | None:
    value = field(usage, path)
    if value is None:
        return None
    # Exporters write whole numbers as 12.0 or "12".
    try:
        count = msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        count = -1
    if not 0 <= count <= _LARGEST_COUNT:
        raise Unusable(f"`{path}` is not a count of tokens")
    return count


def _first_count(usage: Record, paths: tuple[str, ...]) -> int | None:
    counts = [count for path in paths if (count := _count(usage, path)) is not None]
    return next(filter(None, counts), 0) if counts else None


def _written_by_ttl(usage: Record, form: _Format) -> dict[str, int]:
    split = {ttl: count for ttl, path in form.by_ttl.items() if (count := _count(usage, path))}
    if form.ttl_list and isinstance(entries := usage.get(form.ttl_list), list):
        for entry in entries:
            if isinstance(entry, dict) and isinstance(ttl := entry.get("ttl"), str):
                split[ttl] = split.get(ttl, 0) + (_count(entry, form.input) or 0)
    return split


def _call(usage: Record, form: _Format, model: str | None) -> Call:
    total = _count(usage, form.input) or 0
    read = _first_count(usage, form.read) or 0
    reported = _first_count(usage, form.written)
    by_ttl = _written_by_ttl(usage, form)
    written = max(reported or 0, sum(by_ttl.values()))
    if not form.inclusive:
        total += read + written
    elif read + written > total:
        if read > total or "cache_creation_input_tokens" not in usage:
            raise Unusable(f"more cached tokens than `{form.input}`, which should include them")
        total += written  # older LiteLLM leaves writes out of the total
    return Call(model, total, read, written, by_ttl, reported is not None, not form.inclusive)
