"""Name a finding in a way that survives moved lines and reformatting."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from prefixlint.findings import Finding, Span
from prefixlint.report.text import relative_path
from prefixlint.report.triage.outline import Outline, Statement, read_outline
from prefixlint.source.sources import Sources
from prefixlint.source.text import NOTEBOOK_SUFFIX, PYTHON_SUFFIXES

_MOST_WORDS = 8
# Formatters change quotes, brackets, commas, spaces and string prefixes, but leave the words.
_STRING_PREFIX = re.compile(r"""\b[rbuft]{1,2}(?=["'])""", re.IGNORECASE)

Words = tuple[str, ...]


@dataclass(frozen=True)
class Fingerprint:
    """A finding's location, or a step of its trace."""

    path: str  # relative to the project
    code: str
    scope: str
    statement: Words
    words: Words

    @property
    def source(self) -> str:
        return " ".join(self.words[:_MOST_WORDS])

    def context(self, birth: Sequence[str]) -> str:
        """A digest of the statement and the cause. Baselines hold it, so it must not change."""
        text = " ".join([*self.statement, "from", *birth])
        return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:8]


class Fingerprints:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._outline = cache(partial(_outline, sources))

    def of(self, finding: Finding, root: str) -> Fingerprint:
        return self._at(finding.span, finding.code, root)

    def of_steps(self, finding: Finding, root: str) -> list[Fingerprint]:
        return [self._at(step.span, finding.code, root) for step in finding.trace]

    def statement(self, span: Span) -> Statement:
        found = self._outline(span.path).statement_from(span.row)
        return found or Statement(span.row, span.row, "", "")

    def scopes(self, path: str) -> set[str]:
        return {statement.scope for statement in self._outline(path).statements}

    def _at(self, span: Span, code: str, root: str) -> Fingerprint:
        statement = self.statement(span)
        path = relative_path(span.path, root)
        return Fingerprint(path, code, statement.scope, _words(statement.text), self._words(span))

    def resized(self, span: Span) -> set[Words]:
        """The words of the spans that are a little wider or narrower than this one."""
        lines, own = self._sources.lines(span.path), self._words(span)
        before = _words("".join(lines[span.row - 1 : span.row])[: span.column - 1])
        after = _words("".join(lines[span.end_row - 1 : span.end_row])[span.end_column - 1 :])
        sizes = [(left, right) for left in range(_MOST_WORDS) for right in range(_MOST_WORDS)]
        wider = {
            before[max(len(before) - left, 0) :] + own + after[:right] for left, right in sizes
        }
        narrower = {
            own[left : len(own) - right] for left, right in sizes if left + right < len(own)
        }
        return wider | narrower

    def _words(self, span: Span) -> Words:
        lines = self._sources.lines(span.path)[span.row - 1 : span.end_row]
        if len(lines) > span.end_row - span.row:
            lines[-1] = lines[-1][: span.end_column - 1]
        for comment in self._outline(span.path).comments:
            if span.row <= comment.row < span.end_row:
                lines[comment.row - span.row] = lines[comment.row - span.row][: comment.column - 1]
        return _words("\n".join(lines)[span.column - 1 :])


def _outline(sources: Sources, path: str) -> Outline:
    is_python = path.endswith((*PYTHON_SUFFIXES, NOTEBOOK_SUFFIX))
    return read_outline(sources.lines(path)) if is_python else Outline()


def _words(text: str) -> Words:
    return tuple(re.findall(r"\w+", _STRING_PREFIX.sub("", text)))
