"""A project before and after a change."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from prefixlint.analysis import Result
from prefixlint.checks.view import Facts, View
from prefixlint.findings import Span
from prefixlint.report.triage.fingerprints import Fingerprints
from prefixlint.source.layout import Layout
from prefixlint.source.sources import Sources

Function = tuple[str, str]  # a path, and a scope of its outline


class Side:
    def __init__(self, layout: Layout, result: Result, facts: Facts) -> None:
        self.layout, self.result = layout, result
        self.sources = Sources(layout.overlay)
        self.prints = Fingerprints(self.sources)
        self.views = [View(request, facts) for request in result.requests]
        self.verdicts = {
            view: one.verdict for view, one in zip(self.views, result.judged, strict=True)
        }
        self._scopes = cache(self.prints.scopes)

    def function(self, span: Span) -> Function:
        return span.path, self.prints.statement(span).scope

    def has(self, function: Function) -> bool:
        path, scope = function
        return path in self._files and scope in self._scopes(path)

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(self.layout.files)


@dataclass(frozen=True)
class Change:
    before: Side
    after: Side
    paths: frozenset[str]  # of the files that were added, edited or deleted

    def lasting(self, side: Side, spans: Iterable[Span]) -> frozenset[Function]:
        """The functions around these spans, without those that the change renamed or moved."""
        functions = map(side.function, spans)
        return frozenset(f for f in functions if self.before.has(f) and self.after.has(f))
