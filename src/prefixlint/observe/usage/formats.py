"""The rows of `rules/usage.toml`."""

from functools import cache

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table


class Format(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    name: str
    input: str
    inclusive: bool
    read: tuple[str, ...]
    source: str
    signs: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    by_ttl: dict[str, str] = {}
    ttl_list: str = ""
    other: tuple[str, ...] = ()
    totals: bool = False
    calls: str = ""

    @property
    def cache_fields(self) -> tuple[str, ...]:
        return (*self.read, *self.written, *self.by_ttl.values(), *self.other)


class Names(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    usage: tuple[str, ...]
    embedded: tuple[str, ...]
    by_model: tuple[str, ...]
    session: tuple[str, ...]
    model: tuple[str, ...]
    id: tuple[str, ...]
    time: tuple[str, ...]
    cache_count: str
    no_count: str


class Ignored(Struct, frozen=True, forbid_unknown_fields=True):
    field: str
    value: str
    reason: str


class UsageTable(Struct, frozen=True):
    fields: Names
    ignored: list[Ignored]
    formats: list[Format]


@cache
def usage_table() -> UsageTable:
    return msgspec.convert(load_table("usage"), UsageTable)
