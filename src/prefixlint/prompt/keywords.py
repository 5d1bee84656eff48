"""What is known of a call's keywords, from `rules/keywords.toml`."""

from msgspec import Struct

from prefixlint.facts import load_table

UNKNOWN_KEYWORDS = "**"


class Keywords(Struct, frozen=True):
    understood: frozenset[str]
    hooks: frozenset[str]
    hosts: frozenset[str]
    adders: frozenset[str]


KEYWORDS = Keywords(
    **{name: frozenset(row["names"].split()) for name, row in load_table("keywords").items()}
)
