"""A record as values under dotted paths, which is how JSON, CSV and span attributes all read."""

import contextlib
import json
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import msgspec

from prefixlint.observe.usage.formats import usage_table

Fields = dict[str, Any]
DEEPEST = 8
_LARGEST_COUNT = 10**15
# As a spreadsheet shows a whole number: 1,140,000 or 1.140.000,00.
_FORMATTED = re.compile(r"([1-9]\d{0,2}(?:([,.'\u2019\s])\d{3})(?:\2\d{3})*|\d+)(?:[.,]0{1,2})?")


class Unusable(Exception):
    """Its text says why a record was skipped, and quotes no value from it."""


class NotUnderstood(Unusable):
    """The record may be a hit, so it must not pass for a miss."""


@lru_cache(4096)
def plain(name: str) -> str:
    """A field's name, whatever a spreadsheet's user made of its case and spaces."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


@cache
def json_holders() -> frozenset[str]:
    names = usage_table().fields
    return frozenset(map(plain, (*names.usage, *names.embedded, *names.by_model)))


def flatten(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Fields:
    """Lists stay whole. Null and empty values are left out."""
    fields: Fields = {}
    for key, value in record.items():
        if isinstance(value, str) and value[:1] == "{" and plain(key) in json_holders():
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(value)
        elif key == "attributes" and isinstance(value, list):
            value = _span_attributes(value)
        if isinstance(value, dict):
            if depth < DEEPEST:
                fields |= flatten(value, f"{prefix}{key}.", depth + 1)
        elif value is not None and value != "":
            fields[prefix + key] = value
    return fields


def _span_attributes(pairs: list[Any]) -> dict[str, Any]:
    """OTLP writes each as `{"key": "a", "value": {"intValue": "1"}}`."""
    return {
        str(pair.get("key")): next(iter(pair["value"].values()), None)
        for pair in pairs
        if isinstance(pair, dict) and isinstance(pair.get("value"), dict)
    }


def as_count(value: Any) -> int | None:
    if type(value) is not int:
        if isinstance(value, str):
            value = unicodedata.normalize("NFKC", value).strip()
            if formatted := _FORMATTED.fullmatch(value):
                value = re.sub(r"\D", "", formatted[1]).lstrip("0") or "0"
        try:
            value = msgspec.convert(value, int, strict=False)
        except msgspec.ValidationError:
            return None
    return value if 0 <= value <= _LARGEST_COUNT else None
