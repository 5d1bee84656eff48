"""Recall, noise and time, by package and in total."""

from collections import Counter
from collections.abc import Iterable, Sequence

from linters import OURS, Results
from releases import Package
from scoring import score
from tables import listing, table

from prefixlint.findings import Severity

_HEAD = [
    *("Package", "Linter", "Bugs found", "Fixes clean", "Lines quiet"),
    *("Errors", "Warnings", "Notes", "Requests", "Cannot tell", "Seconds"),
]


def overview(packages: Sequence[Package], results: Results) -> list[str]:
    groups = [*((package.requirement, [package]) for package in packages), ("all", packages)]
    rows = [
        [title, linter, *_figures(linter, group, results)]
        for title, group in groups
        for linter in results
    ]
    ours = [score(OURS, package, results[OURS]) for package in packages]
    failures = (
        f"{linter} on {release}: {outcome.failure}"
        for linter, outcomes in results.items()
        for release, outcome in outcomes.items()
        if outcome.failure
    )
    return [
        table(_HEAD, rows, left=2),
        *listing("Bugs missed", _failed(result.bugs for result in ours)),
        *listing("Fixes not clean", _failed(result.fixes for result in ours)),
        *listing("Lines not quiet", _failed(result.quiet for result in ours)),
        *listing("Runs that failed", failures),
    ]


def _figures(linter: str, packages: Sequence[Package], results: Results) -> list[object]:
    outcomes = [results[linter][package.requirement] for package in packages]
    scores = [score(linter, package, results[linter]) for package in packages]
    counts = Counter(finding.severity for outcome in outcomes for finding in outcome.findings)
    return [
        _held(result.bugs for result in scores),
        _held(result.fixes for result in scores),
        _held(result.quiet for result in scores),
        *(counts[severity] for severity in reversed(Severity)),
        _total(outcome.requests for outcome in outcomes),
        _total(outcome.undecided for outcome in outcomes),
        sum(outcome.seconds for outcome in outcomes),
    ]


def _held(groups: Iterable[dict[str, bool]]) -> str:
    checks = [held for group in groups for held in group.values()]
    return f"{sum(checks)}/{len(checks)}" if checks else ""


def _failed(groups: Iterable[dict[str, bool]]) -> list[str]:
    return [check for group in groups for check, held in group.items() if not held]


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
