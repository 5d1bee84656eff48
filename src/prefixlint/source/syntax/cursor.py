"""Offsets for libcst's nodes, found by stepping over the source's tokens as they are lowered.

libcst's own position provider costs more than parsing does.
"""

import re
from typing import Any

# Typed loosely, since this pattern matches everywhere and so never gives None.
_match_gap: Any = re.compile(r"[\s\\]*(?:#.*[\s\\]*)*").match
_OPERATOR = re.compile(r"\*\*|//|<<|>>|[<>=!]=|and|or|not|in|is|.")


class Cursor:
    """Must be shown every token in source order, and raises `SyntaxError` if one is not there."""

    def __init__(self, source: str, start: int) -> None:
        self.source = source
        self.end = start  # of the last token
        self.position: int = _match_gap(source, start).end()  # of the next token

    def take(self, token: str) -> None:
        if not self.source.startswith(token, self.position):
            raise SyntaxError(f"expected {token!r} at offset {self.position}")
        self.end = end = self.position + len(token)
        self.position = _match_gap(self.source, end).end()

    def accept(self, token: str) -> bool:
        """Take a token that may be left out."""
        is_next = self.source.startswith(token, self.position)
        if is_next:
            self.take(token)
        return is_next

    def take_text(self, text: str) -> None:
        """Inside an f-string, where blanks and `#` are no gap."""
        self.position = self.end
        self.take(text)

    def take_operator(self) -> str:
        found = _OPERATOR.match(self.source, self.position)
        assert found
        self.take(found[0])
        return found[0]
