"""Changes to a text, by offset."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_LINE_END = re.compile(r"\r\n?|\n")


class Declined(Exception):
    """The source does not have the shape that a fix needs. The text says why."""


class Edit(NamedTuple):
    """Offsets count in the text with `\\n` line ends, which is what was parsed."""

    start: int
    end: int
    text: str = ""

    def overlaps(self, other: "Edit") -> bool:
        return self.start < other.end and other.start < self.end


def insert(offset: int, text: str) -> Edit:
    return Edit(offset, offset, text)


def with_plain_line_ends(text: str) -> str:
    return _LINE_END.sub("\n", text)


def apply_edits(original: str, edits: Iterable[Edit]) -> str:
    """Every line keeps its own line end, and new lines end as the line they are put on."""
    plain = with_plain_line_ends(original)
    line_ends = _LINE_END.findall(original)

    def restored(start: int, end: int) -> str:
        ends = iter(line_ends[plain.count("\n", 0, start) :])
        return re.sub("\n", lambda _: next(ends), plain[start:end])

    parts, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        row = min(plain.count("\n", 0, edit.start), len(line_ends) - 1)
        line_end = line_ends[row] if line_ends else "\n"
        parts += [restored(position, edit.start), edit.text.replace("\n", line_end)]
        position = edit.end
    return "".join([*parts, restored(position, len(plain))])
