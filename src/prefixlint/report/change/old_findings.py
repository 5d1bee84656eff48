"""Which of today's findings the base had too."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from prefixlint.findings import Finding, Severity
from prefixlint.report.change.sides import Change, Function, Side
from prefixlint.report.triage.matching import Sighting, match


@dataclass(frozen=True, eq=False)
class _Seen:
    sighting: Sighting
    lasting: frozenset[Function]


def pair_findings(
    change: Change, earlier: Sequence[Finding], current: Sequence[Finding]
) -> tuple[set[Finding], list[Finding]]:
    """The current findings that are no worse than at the base, and the base's that are gone."""
    same = set(earlier) & {f for f in current if _is_untouched(change, f)}
    before = [_seen(change, change.before, f) for f in earlier if f not in same]
    after = [_seen(change, change.after, f) for f in current if f not in same]
    pairs = _as_baseline(before, after, may_be_graver=False)
    # A finding that has become more severe is new, but its cause is not fixed.
    pairs |= _as_baseline(before, after, may_be_graver=True)
    for test in (_has_moved, _is_renamed):
        for new in list(after):
            alike = (old for old in before if old.sighting.entry.code == new.sighting.entry.code)
            fitting = [old for old in alike if test(old, new)]
            if fitting:
                pairs[new] = min(fitting, key=lambda old: (_rank(old) < _rank(new), _rank(old)))
                before.remove(pairs[new])
                after.remove(new)
    same.update(new.sighting.finding for new, old in pairs.items() if _rank(new) <= _rank(old))
    return same, [old.sighting.finding for old in before]


def _is_untouched(change: Change, finding: Finding) -> bool:
    """Then equality is proof enough, and its files need not be read."""
    return change.paths.isdisjoint([finding.span.path, *(s.span.path for s in finding.trace)])


def _seen(change: Change, side: Side, finding: Finding) -> _Seen:
    spans = [finding.span, *(step.span for step in finding.trace)]
    return _Seen(Sighting(finding, side.prints, side.layout.root), change.lasting(side, spans))


def _as_baseline(
    before: list[_Seen], after: list[_Seen], *, may_be_graver: bool
) -> dict[_Seen, _Seen]:
    """The pairs that a baseline would make. They are taken out of both lists."""
    entries = [old.sighting.entry for old in before]
    if may_be_graver:
        entries = [structs.replace(entry, severity=Severity.ERROR) for entry in entries]
    found = match([new.sighting for new in after], entries, ())
    pairs = {after[new]: before[old] for new, old in found.items()}
    for new, old in pairs.items():
        before.remove(old)
        after.remove(new)
    return pairs


def _has_moved(old: _Seen, new: _Seen) -> bool:
    """The same statement and birth, and in no function that was free of them."""
    return old.sighting.entry.context == new.sighting.entry.context and new.lasting <= old.lasting


def _is_renamed(old: _Seen, new: _Seen) -> bool:
    """The same cause, on a path that differs only in functions that one side lacks."""
    return old.sighting.cause == new.sighting.cause and new.lasting == old.lasting


def _rank(seen: _Seen) -> int:
    return seen.sighting.finding.severity.rank
