"""Make users' text safe to print."""

import os
import unicodedata

from prefixlint.findings import TokenRange

_INVISIBLE = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp", "Cn"})


def printable(text: str) -> str:
    """One line that no terminal or CI log acts on: control characters are spelled out."""
    if not text.isprintable():
        text = "".join(
            ascii(char)[1:-1] if unicodedata.category(char) in _INVISIBLE else char for char in text
        )
    # CI runners obey `##[…]` and `##vso[…]` anywhere in a line, and `::` at its start.
    text = text.replace("##[", "#\\x23[").replace("##vso[", "#\\x23vso[")
    return text.replace("::", "\\x3a:", 1) if text.lstrip().startswith("::") else text


def width(text: str) -> int:
    """The columns that printable text takes on a terminal."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.category(char) in ("Mn", "Me") for char in text)


def relative_path(path: str, start: str = os.curdir) -> str:
    """With forward slashes on every system."""
    same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(os.path.abspath(start))[0]
    return (os.path.relpath(path, start) if same_drive else path).replace(os.sep, "/")


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def amount(tokens: TokenRange) -> str:
    if tokens.low == tokens.high:
        return f"{tokens.low:,}"
    return f"{tokens.low:,} to {tokens.high:,}" if tokens.low else f"up to {tokens.high:,}"
