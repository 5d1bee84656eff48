"""How each provider's markers behave, from `rules/providers.toml`."""

import re
from functools import cache

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table
from prefixlint.prompt.model_ids import bare_id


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
    chat_ttls: tuple[str, ...] = ()
    marker_field: str = "type"  # the one that holds `marker_type`
    advice: dict[str, str] = {}


class Limit(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    models: str
    platform: str
    source: str
    ttls: tuple[str, ...] = ()
    no_marked_tools: bool = False
    no_top_level_marker: bool = False
    most_cached: int | None = None  # tokens


@cache
def provider_facts(name: str) -> ProviderFacts:
    return msgspec.convert(load_table("providers")[name], ProviderFacts)


def held_fields() -> dict[str, str]:
    """The fields that name text which the provider holds, each with the key of the id in it."""
    return dict(load_table("providers")["held"]["fields"])


@cache
def limits_of(model_id: str, platform: str | None) -> tuple[Limit, ...]:
    rows = msgspec.convert(load_table("providers")["limits"], list[Limit])
    return tuple(
        r for r in rows if r.platform == platform and re.match(r.models, bare_id(model_id))
    )
