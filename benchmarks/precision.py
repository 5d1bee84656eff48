"""How many errors and warnings are true, by the stored verdicts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from linters import Outcome, Place
from msgspec import Meta, Struct
from releases import BenchmarkError, Package, read_file
from tables import listing, table

Key = tuple[str, str, Place]


class Verdict(Struct, forbid_unknown_fields=True):
    package: str
    code: str
    file: str
    line: int
    correct: bool
    reason: Annotated[str, Meta(min_length=1)]


class _Verdicts(Struct, forbid_unknown_fields=True):
    verdict: list[Verdict] = []


def read_verdicts(path: Path) -> dict[Key, bool]:
    verdicts: dict[Key, bool] = {}
    for verdict in read_file(path, _Verdicts).verdict:
        key = (verdict.package, verdict.code, Place(verdict.file, verdict.line))
        if key in verdicts:
            raise BenchmarkError(f"{path} has two verdicts on {_named(key)}")
        verdicts[key] = verdict.correct
    return verdicts


def precision(
    packages: Sequence[Package], outcomes: Mapping[str, Outcome], verdicts: Mapping[Key, bool]
) -> list[str]:
    checked = [package.requirement for package in packages]
    findings = [
        ((release, finding.code, finding.place), finding)
        for release in checked
        for finding in outcomes[release].findings
        if finding.blocks
    ]
    by_rule: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for key, finding in findings:
        by_rule[finding.code][verdicts.get(key)] += 1
    counts = [*sorted(by_rule.items()), ("all", Counter(verdicts.get(key) for key, _ in findings))]
    rows = [[code, count[True], count[False], count[None], _share(count)] for code, count in counts]
    unread = (f"{key[0]} {finding}" for key, finding in findings if key not in verdicts)
    unused = sorted(verdicts.keys() - dict(findings).keys())
    lost = (_named(key) for key in unused if key[0] in checked and verdicts[key])
    return [
        table(["Rule", "True", "False", "No verdict", "Precision"], rows),
        *listing("Errors and warnings without a verdict", unread),
        *listing("True findings that are no longer errors or warnings", lost),
    ]


def _share(count: Counter[bool | None]) -> str:
    judged = count[True] + count[False]
    return f"{count[True] / judged:.1%}" if judged else ""


def _named(key: Key) -> str:
    package, code, place = key
    return f"{package} {place} {code}"
