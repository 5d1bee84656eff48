"""How each provider's markers behave, from `rules/providers.toml`."""

from functools import cache

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table


class ProviderFacts(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    marker_key: str
    marker_type: str
    max_markers: int
    surplus_markers_rejected: bool
    lookback: int
    ttls: dict[str, int]  # seconds, by name
    default_ttl: str
    caches_unmarked: bool
    invalidating_settings: tuple[str, ...]
    system_invalidating_settings: tuple[str, ...]
    source: str


@cache
def provider_facts(name: str) -> ProviderFacts:
    return msgspec.convert(load_table("providers")[name], ProviderFacts)
