"""The table `rules/names.toml`: what the field's conventional names say about a value."""

import re
from functools import cache

from prefixlint.facts import load_table

_PATTERNS = {row["name"]: re.compile(row["pattern"]) for row in load_table("names")["conventions"]}
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@cache
def suggests(convention: str, identifier: str) -> bool:
    """The identifier is compared in snake case, without underscores at its ends."""
    words = _WORD_BREAK.sub("_", identifier).lower().strip("_")
    return _PATTERNS[convention].search(words) is not None
