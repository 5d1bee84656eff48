"""Find the changed line behind a change in a request. Each answer is a place in today's text."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import NamedTuple

from prefixlint.findings import Span
from prefixlint.report.change.sides import Change

_LEAST_WORDS = 4  # of a line that shows by itself that it is of a prompt


class _Hunk(NamedTuple):
    old: range  # of rows
    new: range


class Edits:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._hunks = cache(self._compare)

    def within(self, span: Span) -> Span | None:
        """The first line of a span that is new."""
        rows = (row for hunk in self._hunks(span.path) for row in hunk.new)
        row = next((row for row in rows if span.row <= row <= span.end_row), None)
        if row is None:
            return None
        return span if span.row == span.end_row else self._line(span.path, row)

    def replacing(self, old: Span) -> Span | None:
        """What stands where a span of the base was edited or deleted."""
        path = next((new for new, was in self._renamed.items() if was == old.path), old.path)
        for hunk in self._hunks(path):
            if hunk.old and hunk.old.start <= old.end_row and old.row < hunk.old.stop:
                return self._at(path, hunk, max(old.row - hunk.old.start, 0))
        return None

    def adding(self, text: str) -> Span | None:
        """A new line that holds this text."""
        for path in self._candidates():
            lines = self._new_lines(path)
            if any(text in line for line in lines):
                for row in (row for hunk in self._hunks(path) for row in hunk.new):
                    if text in lines[row - 1]:
                        return self._line(path, row)
        return None

    def of_text(self, prompt: str) -> Span | None:
        """Where a line of the earlier prompt was edited or deleted."""
        for path in self._candidates():
            gone = set(self._old_lines(path)).difference(self._new_lines(path))
            texts = {line: line.strip(" \t\"'") for line in gone}
            for row, line in enumerate(self._old_lines(path), 1):
                text = texts.get(line, "")
                if len(text.split()) >= _LEAST_WORDS and text in prompt:
                    return self.replacing(Span(path, row, 1, row, 1))
        return None

    def near(self, spans: Iterable[Span]) -> Span | None:
        """The nearest edit to one of these spans, in their own function if there is one."""
        function = self._change.after.function
        found = [
            (function(edit) != function(span), abs(edit.row - span.row), edit)
            for span in set(spans)
            for edit in (self._at(span.path, hunk) for hunk in self._hunks(span.path))
        ]
        return min(found)[-1] if found else None

    def _candidates(self) -> Iterator[str]:
        """Code first. No other file is worth a look unless the base had it too."""
        code = self._change.paths.intersection(self._change.after.layout.files)
        yield from sorted(code)
        yield from sorted(self._change.before.layout.overlay.keys() - code)

    def _compare(self, path: str) -> list[_Hunk]:
        if path not in self._change.paths or not any(self._new_lines(path)):
            return []
        steps = SequenceMatcher(None, self._old_lines(path), self._new_lines(path)).get_opcodes()
        return [
            _Hunk(range(start + 1, end + 1), range(new_start + 1, new_end + 1))
            for tag, start, end, new_start, new_end in steps
            if tag != "equal"
        ]

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """For each new module, the deleted one that has most of its lines."""
        before, after = self._change.before, self._change.after
        old, new = set(before.layout.files), set(after.layout.files)
        gone = {path: set(before.sources.lines(path)) for path in sorted(old - new)}
        found = {}
        for path in sorted(new - old) if gone else ():
            lines = set(self._new_lines(path))
            shared, was = max((len(lines & its), was) for was, its in gone.items())
            if 2 * shared > len(lines):
                found[path] = was
        return found

    def _old_lines(self, path: str) -> list[str]:
        before, path = self._change.before, self._renamed.get(path, path)
        existed = path in before.layout.overlay or path in before.layout.files
        return before.sources.lines(path) if existed else []

    def _new_lines(self, path: str) -> list[str]:
        return self._change.after.sources.lines(path)

    def _at(self, path: str, hunk: _Hunk, offset: int = 0) -> Span:
        """Of a deletion, the line above it."""
        return self._line(path, max(min(hunk.new.start + offset, hunk.new.stop - 1), 1))

    def _line(self, path: str, row: int) -> Span:
        line = self._new_lines(path)[row - 1].rstrip()
        return Span(path, row, len(line) - len(line.lstrip()) + 1, row, len(line) + 1)
