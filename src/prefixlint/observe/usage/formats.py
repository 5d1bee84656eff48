"""The rows of `rules/usage.toml`."""

from functools import cache

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table


class Format(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    name: str
    input: str
    read: tuple[str, ...]
    source: str
    inclusive: bool | None = None
    varies: bool = False
    sums: tuple[str, ...] = ()
    spans: bool = False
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
    provider: tuple[str, ...]
    exclusive: tuple[str, ...]
    event: tuple[str, ...]
    by_provider: str
    further_iterations: dict[str, int]
    span: tuple[str, ...]
    parent: tuple[str, ...]
    trace: tuple[str, ...]
    kind: tuple[str, ...]
    summary_kinds: tuple[str, ...]
    time: tuple[str, ...]
    cache_count: str
    no_count: str


class Ignored(Struct, frozen=True, forbid_unknown_fields=True):
    field: str
    value: str
    reason: str


class Discount(Struct, frozen=True, forbid_unknown_fields=True):
    field: str
    value: str
    share: float
    source: str


class UsageTable(Struct, frozen=True):
    fields: Names
    ignored: list[Ignored]
    discounts: list[Discount]
    formats: list[Format]


@cache
def usage_table() -> UsageTable:
    return msgspec.convert(load_table("usage"), UsageTable)
