"""Offsets for libcst nodes, found by stepping through the source as they are lowered.

libcst's own position provider costs twice as much as parsing.
"""


class Cursor:
    """Valid as long as every name, literal and bracket is passed in source order."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.position = 0

    def seek(self, token: str) -> int:
        """Step past the next `token` outside a comment, and return where it starts."""
        source, position = self.source, self.position
        while (start := source.find(token, position)) > position:
            comment = source.find("#", position, start)
            if comment < 0:
                break
            position = source.find("\n", comment) + 1 or len(source)
        if start < 0:
            return self.position
        self.position = start + len(token)
        return start

    def word(self, name: str) -> int:
        """As `seek`, but not inside one of the keywords that the cursor is never told about."""
        source = self.source
        while True:
            before = self.position
            start = self.seek(name)
            end = self.position
            if end == before:
                return start
            joined_left = start > before and source[start - 1].isalpha()
            if not joined_left and not source[end : end + 1].isalpha():
                return start

    def literal(self, text: str) -> int:
        """Step past text inside an f-string, where `#` starts no comment."""
        start = self.source.find(text, self.position)
        if start < 0:
            return self.position
        self.position = start + len(text)
        return start
