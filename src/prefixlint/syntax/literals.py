"""The values of string and number literals."""

import codecs
import re

_ESCAPE = re.compile(
    r"""\\(?:[\n\\'"abfnrtv]|[0-7]{1,3}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}"""
    r"""|N\{[\w -]+\})"""
)
_LARGEST_INTEGER = 2**63 - 1


def unescape(text: str, prefix: str) -> str:
    if "\\" not in text or "r" in prefix.lower():
        return text
    return _ESCAPE.sub(_decode, text)


def _decode(match: re.Match[str]) -> str:
    try:
        character = codecs.decode(match[0], "unicode_escape")
    except UnicodeError:
        return match[0]
    return "\ufffd" if "\ud800" <= character <= "\udfff" else character


def number(text: str) -> int | float | None:
    """None for a number that no prompt would hold and the cache could not store."""
    try:
        value = int(text, 0)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return None
    return value if value <= _LARGEST_INTEGER else None
