"""What of a body may be stored and printed: the fields that `rules/bodies.toml` lists."""

import json
import re
from functools import cache
from hashlib import blake2b
from typing import Any

from prefixlint.facts import load_table
from prefixlint.observe.replay.endpoints import MESSAGE_KEYS, SYSTEM_KEYS, Body
from prefixlint.prompt.marker_keys import marker_form

# Letters only, so that a digest is never taken for an id or a clock.
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
DIGEST = re.compile(r"<digest [a-p]{12}>")
# From the end of the scheme. A tool's arguments are JSON inside a string, so escapes may occur.
_URL = re.compile(r""":\\?/\\?/(?:(?!["'<>\\])[!-~]|\\[u/])+""")
_URL_SECRETS = re.compile(r"(?<=/)[^/?#]+(?=@[^/]*(?:/|$))|(?<=\?).+|(?<=#).*=.*")


def redacted(body: Body) -> Body:
    """A change to what is left out still shows. Doing this twice changes nothing more."""
    return {key: _field(key, value, "settings") for key, value in body.items()}


def digest(value: Any) -> str:
    if isinstance(value, str) and DIGEST.fullmatch(value):
        return value
    letters = blake2b(json.dumps(value).encode(), digest_size=6).hexdigest().translate(_LETTERS)
    return f"<digest {letters}>"


def _field(key: str, value: Any, part: str) -> Any:
    if key in ("tools", "functions"):  # a turn may add some too
        return _value(value, "tools")
    if part == "settings" and key in (*MESSAGE_KEYS, *SYSTEM_KEYS):
        return _value(value, "turns")
    if _plain(key) in _names(part, "whole"):
        return _value(value, None)
    if _plain(key) in _names(part, "fields"):
        return _value(value, part)
    if marker_form(key):
        return _value(value, "marker")
    return digest(value) if value and value is not True else value


def _value(value: Any, part: str | None) -> Any:
    """Without a part, every field is kept."""
    if isinstance(value, dict):
        return {k: _field(k, v, part) if part else _value(v, None) for k, v in value.items()}
    if isinstance(value, list):
        return [_value(item, part) for item in value]
    return _URL.sub(_url, value) if isinstance(value, str) else value


def _url(url: re.Match[str]) -> str:
    return _URL_SECRETS.sub(lambda secret: digest(secret[0]), url[0])


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


@cache
def _names(part: str, kind: str) -> frozenset[str]:
    return frozenset(_plain(load_table("bodies")["clear"][part][kind]).split())
