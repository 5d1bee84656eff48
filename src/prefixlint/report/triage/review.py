"""From the engine's findings on one project to those that the run reports."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from prefixlint.catalogue import REUSE_REGRESSED, UNREADABLE_FILE, UNUSED_SUPPRESSION
from prefixlint.findings import Finding
from prefixlint.report.triage.baseline import Entry
from prefixlint.report.triage.fingerprints import Fingerprints
from prefixlint.report.triage.matching import Sighting, match
from prefixlint.report.triage.selection import Selection
from prefixlint.report.triage.suppressions import apply_suppressions
from prefixlint.source.layout import Layout
from prefixlint.source.patterns import is_within, within
from prefixlint.source.sources import Sources


@dataclass
class Review:
    root: str  # what the baseline's paths are relative to
    layout: Layout
    raw: Sequence[Finding]
    complete: bool  # False after an internal error, when a missing finding proves nothing
    selection: Selection
    accepted: Sequence[Entry]
    sources: Sources
    ignore_comments: bool = False
    is_old: Callable[[Finding], bool] | None = None  # whether the base has it, under `--base`

    def __post_init__(self) -> None:
        findings, self.suppressed = self.selection.apply(self.raw), 0
        if not self.ignore_comments:
            findings, self.suppressed = self._without_suppressed()
        self._active = sorted(findings, key=lambda finding: (finding.span, finding.code))
        self._matches: dict[int, int] = {}
        if self.accepted:
            self._matches = match(self._sightings, self.accepted, self.selection.severities)
        self.baselined = len(self._matches)
        left = [f for index, f in enumerate(self._active) if index not in self._matches]
        new = [f for f in left if not (self.is_old and self.is_old(f))]
        self.old = len(left) - len(new)
        self.shown = [f for f in new if f.severity.rank >= self.selection.min_severity.rank]
        self.below_minimum = len(new) - len(self.shown)
        self.fails = any(f.severity.rank >= self.selection.fail_on.rank for f in self.shown)

    def _without_suppressed(self) -> tuple[list[Finding], int]:
        codes = self.selection.codes
        can_judge = self.complete and UNUSED_SUPPRESSION in codes
        judged = within(self.layout.files, self.layout.targets) if can_judge else []
        relevant = [f for f in self.raw if f.code in codes or f.code == UNREADABLE_FILE]
        kept, hidden = apply_suppressions(relevant, self.sources, judged, codes)
        return self.selection.apply(kept), hidden

    @cached_property
    def _sightings(self) -> list[Sighting]:
        prints = Fingerprints(self.sources)
        return [Sighting(finding, prints, self.root) for finding in self._active]

    @cached_property
    def _unmatched(self) -> list[Entry]:
        matched = set(self._matches.values())
        return [entry for index, entry in enumerate(self.accepted) if index not in matched]

    @cached_property
    def _passed_over(self) -> set[str]:
        """Files with entries, whose findings this run could not have seen."""
        read = set(self.layout.files) - {f.span.path for f in self.raw if f.code == UNREADABLE_FILE}
        paths = {self._absolute(entry) for entry in self._unmatched}
        whole_project = is_within(self.root, self.layout.targets)
        return {
            path
            for path in paths
            if not (is_within(path, self.layout.targets) or whole_project)
            or (path.endswith((".py", ".ipynb")) and path not in read and os.path.exists(path))
        }

    def _absolute(self, entry: Entry) -> str:
        return os.path.normpath(os.path.join(self.root, entry.path))

    def _is_stale(self, entry: Entry) -> bool:
        if entry.code == REUSE_REGRESSED and not self.is_old:
            return False
        looked_for = self.complete and entry.code in self.selection.codes
        return looked_for and self._absolute(entry) not in self._passed_over

    @property
    def stale(self) -> int:
        return sum(map(self._is_stale, self._unmatched))

    def next_baseline(self) -> list[Entry]:
        kept = [entry for entry in self._unmatched if not self._is_stale(entry)]
        return [*(sighting.entry for sighting in self._sightings), *kept]
