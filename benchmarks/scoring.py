"""A linter's findings against what is known of a package."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from linters import OURS, Outcome, Place, Reported
from releases import Bug, Package

NEAR = 3  # lines


@dataclass
class Score:
    """Each check by its description, and whether it held."""

    bugs: dict[str, bool] = field(default_factory=dict)
    fixes: dict[str, bool] = field(default_factory=dict)
    quiet: dict[str, bool] = field(default_factory=dict)


def score(linter: str, package: Package, outcomes: Mapping[str, Outcome]) -> Score:
    """A run that failed proves no silence, so it gets no clean fix and no quiet line."""
    result, outcome = Score(), outcomes[package.requirement]
    for bug in package.bugs:
        found = any(_finds(linter, finding, bug) for finding in outcome.findings)
        result.bugs[f"{package.requirement} {bug.origin} {bug.code}"] = found
        if bug.fixed_in:
            release = package.fixed_release(bug).requirement
            fixed = outcomes[release]
            alarm = any(_still_reports(linter, finding, bug) for finding in fixed.findings)
            result.fixes[f"{release} {bug.fixed_at} {bug.code}"] = not (alarm or fixed.failure)
    blocked = {str(finding.place) for finding in outcome.findings if finding.blocks}
    for line in package.quiet:
        result.quiet[f"{package.requirement} {line}"] = not (line in blocked or outcome.failure)
    return result


def _finds(linter: str, finding: Reported, bug: Bug) -> bool:
    if linter != OURS:  # a peer has its own codes and no trace, so any hit on the way counts
        return _passes(finding, [bug.origin, *bug.flow])
    is_right = finding.code == bug.code and finding.severity.rank >= bug.severity.rank
    return is_right and _passes(finding, [bug.origin])


def _still_reports(linter: str, finding: Reported, bug: Bug) -> bool:
    same_rule = linter != OURS or finding.code == bug.code
    return finding.blocks and same_rule and _passes(finding, [bug.fixed_at])


def _passes(finding: Reported, lines: Iterable[str]) -> bool:
    wanted = [Place(file, int(line)) for file, _, line in (text.rpartition(":") for text in lines)]
    return any(
        place.file == other.file and abs(place.line - other.line) <= NEAR
        for place in (finding.place, *finding.trace)
        for other in wanted
    )
