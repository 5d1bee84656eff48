"""Name a finding in a way that survives moved lines and reformatting."""

import hashlib
import re
from functools import cache, partial

from msgspec import Struct

from prefixlint.findings import Finding, Span
from prefixlint.project.sources import Sources
from prefixlint.project.text import NOTEBOOK_SUFFIX, PYTHON_SUFFIXES
from prefixlint.report.text import relative_path
from prefixlint.triage.outline import Outline, Statement, read_outline

_MOST_WORDS = 8
# Formatters change quotes, brackets, commas, spaces and string prefixes, but leave the words.
_STRING_PREFIX = re.compile(r"""\b[rbuft]{1,2}(?=["'])""", re.IGNORECASE)


class Fingerprint(Struct, frozen=True, order=True):
    path: str  # relative to the project
    code: str
    scope: str
    source: str  # the first words of the finding's span
    context: str  # a digest of the statement and the cause, to tell twins in one scope apart


class Fingerprints:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._outline = cache(partial(_outline, sources))

    def of(self, finding: Finding, root: str) -> Fingerprint:
        span = finding.span
        statement = self._outline(span.path).statement_from(span.row)
        statement = statement or Statement(span.row, span.row, "", "")
        cause = self._words(finding.trace[0].span) if finding.trace else []
        context = " ".join([*_words(statement.text), "from", *cause])
        return Fingerprint(
            relative_path(span.path, root),
            finding.code,
            statement.scope,
            " ".join(self._words(span)[:_MOST_WORDS]),
            hashlib.sha256(context.encode("utf-8", "replace")).hexdigest()[:8],
        )

    def _words(self, span: Span) -> list[str]:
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


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _STRING_PREFIX.sub("", text))
