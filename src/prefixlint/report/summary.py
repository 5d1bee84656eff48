"""The lines that end a run, and `--statistics`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from prefixlint.findings import Coverage, Severity
from prefixlint.report.json import dumps
from prefixlint.report.model import Report, rule_name
from prefixlint.report.text import plural

# In the order in which they are counted, each with whether a count of 0 is shown too.
_VERDICTS = {
    "cached": True,
    "probably cached": False,
    "partly cached": False,
    "not cached": True,
    "probably not cached": False,
    "cannot tell": True,
}


@dataclass(frozen=True)
class HeldBack:
    suppressed: int = 0
    baselined: int = 0
    below_minimum: int = 0
    stale: int = 0
    old: int = 0
    fixed: int | None = None  # since the base, if there is one


def summary(report: Report, held: HeldBack) -> list[str]:
    counts = Counter(finding.severity for finding in report.findings)
    new = "" if held.fixed is None else "new "
    levels = (level for level in reversed(Severity) if counts[level])
    found = ", ".join(plural(counts[level], new + level) for level in levels)
    reasons = {
        "ignored by comments": held.suppressed,
        "in the baseline": held.baselined,
        "below the minimum severity": held.below_minimum,
        "already at the base": held.old,
        "fixed": held.fixed,
    }
    hidden = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    outcome = f"Found {found}" if found else f"No {new}findings"
    lines = [outcome + (f" ({hidden})." if hidden else ".")]
    lines += fixable_lines(report)
    if held.stale:
        entries = plural(held.stale, "baseline entry is", "baseline entries are")
        lines.append(f"{entries} no longer needed; `--write-baseline` updates the file.")
    return lines


def fixable_lines(report: Report) -> list[str]:
    counts = Counter(item.fix_flags for item in report.items if item.fix)
    # Only parsing shows if the source allows a fix, and a warm run does not parse.
    return [
        f"{plural(count, 'finding')} may be fixable with `{flags}`."
        for flags, count in sorted(counts.items())
    ]


def coverage_line(coverage: Coverage) -> str:
    found = f"{plural(len(coverage.verdicts), 'request')} found"
    counts = f", {tally(coverage.verdicts)}" if coverage.verdicts else ""
    return f"Checked {plural(coverage.files, 'file')}: {found}{counts}."


def tally(verdicts: Iterable[str]) -> str:
    counts = Counter(verdicts)
    shown = (name for name, is_always in _VERDICTS.items() if is_always or counts[name])
    return ", ".join(f"{counts[name]:,} {name}" for name in shown)


def statistics(report: Report, *, as_json: bool) -> str:
    counts = Counter((finding.code, rule_name(finding)) for finding in report.findings)
    rows = sorted(counts.items(), key=lambda row: (-row[1], row[0]))
    if as_json:
        return dumps([{"code": code, "name": name, "count": n} for (code, name), n in rows])
    digits = len(str(max(counts.values(), default=0)))
    return "".join(f"{count:>{digits}}  {code}  {name}\n" for (code, name), count in rows)
