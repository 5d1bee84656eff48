"""The keys under which the providers take a cache marker."""

import re
from difflib import get_close_matches
from functools import lru_cache

MARKER_KEYS = ("cache_control", "cachePoint", "prompt_cache_breakpoint")
_FORMS = {key.replace("_", "").lower(): key for key in MARKER_KEYS}


@lru_cache(maxsize=4096)
def marker_form(key: object) -> str | None:
    """The marker key that this is, or is a misspelling of."""
    if not isinstance(key, str) or not 8 < len(key) < 30 or "ca" not in key.lower():
        return None
    close = get_close_matches(re.sub("[^a-z]", "", key.lower()), _FORMS, 1, 0.9)
    return _FORMS[close[0]] if close else None
