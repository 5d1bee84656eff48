"""The table `rules/names.toml`."""

import re
from functools import cache

from prefixlint.facts import load_table

_TABLE = load_table("names")
GENERAL_KEYWORDS: tuple[str, ...] = tuple(_TABLE["general-keywords"])
SYSTEM_KEYWORDS: tuple[str, ...] = (*_TABLE["system-keywords"], *GENERAL_KEYWORDS)
REQUEST_KEYWORDS: frozenset[str] = frozenset(_TABLE["request-keywords"])


@cache
def suggests(pattern: str, name: str) -> bool:
    return re.search(_TABLE["patterns"][pattern], name) is not None
