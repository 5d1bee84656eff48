"""Compare the two sides of a change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from prefixlint.catalogue import UNUSED_SUPPRESSION
from prefixlint.failures import Failures
from prefixlint.findings import Finding, Severity, Span
from prefixlint.report.change.edits import Edits
from prefixlint.report.change.old_findings import pair_findings
from prefixlint.report.change.regression import regression
from prefixlint.report.change.requests import changed_requests
from prefixlint.report.change.reuse import Reuse
from prefixlint.report.change.sides import Change, Side
from prefixlint.report.model import Shift
from prefixlint.report.triage.selection import Selection
from prefixlint.report.triage.suppressions import apply_suppressions
from prefixlint.source.patterns import within


@dataclass(frozen=True)
class Comparison:
    old: Collection[tuple[str, Span, str]]
    fixed: int
    regressions: Sequence[Finding]
    shifts: Sequence[Shift]
    failures: Sequence[str]

    def is_old(self, finding: Finding) -> bool:
        return _key(finding) in self.old


def compare(change: Change, selection: Selection) -> Comparison:
    earlier, current = (_findings(side, selection) for side in (change.before, change.after))
    same, gone = pair_findings(change, earlier, current)
    blocking = {f for f in current if f not in same and f.severity is not Severity.NOTE}
    edits, failures = Edits(change), Failures()
    shifts, regressions = list[Shift](), list[Finding]()
    for was, view in changed_requests(change):
        request = view.request
        with failures.contained(request.span.path, request.span.row):
            old, new = Reuse(change.before, was), Reuse(change.after, view)
            if (str(old), old.prefix) != (str(new), new.prefix):
                caller = request.calls[0].span if request.calls else None
                gain = new.tokens - old.tokens
                shifts.append(Shift(request.span, caller, str(old), str(new), gain))
            if not _is_explained(new, blocking) and (found := regression(old, new, edits)):
                regressions.append(found)
    named = change.after.layout.targets
    fixed = [f for f in selection.apply(gone) if within([s.path for s in _spans(f)], named)]
    # One edit may reach many requests. The one with the most at stake speaks for them.
    worst = {finding.span: finding for finding in sorted(regressions, key=_weight)}
    return Comparison(
        set(map(_key, same)), len(fixed), list(worst.values()), shifts, failures.messages
    )


def _findings(side: Side, selection: Selection) -> list[Finding]:
    """Ignored and baselined ones too: accepting a finding does not fix it."""
    raw = side.result.findings
    kept, _ = apply_suppressions(raw, side.sources, side.layout.files, selection.codes)
    return [*raw, *(finding for finding in kept if finding.code == UNUSED_SUPPRESSION)]


def _is_explained(new: Reuse, blocking: set[Finding]) -> bool:
    """Whether a new error or warning says why. A verdict does not list a lost marker."""
    call = new.view.request.span
    return not blocking.isdisjoint(new.verdict.findings) or any(
        finding.code.startswith("PFX3") and call in _spans(finding) for finding in blocking
    )


def _spans(finding: Finding) -> list[Span]:
    return [finding.span, *(step.span for step in finding.trace)]


def _weight(finding: Finding) -> tuple[int, int]:
    return finding.severity.rank, finding.tokens_at_stake.low if finding.tokens_at_stake else 0


def _key(finding: Finding) -> tuple[str, Span, str]:
    """Without the severity, which the configuration may set."""
    return finding.code, finding.span, finding.message
