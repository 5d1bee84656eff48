"""`--output-format markdown`: a comment or a job summary for a pull request."""

import re
from collections.abc import Iterator

from prefixlint.findings import Severity, Span
from prefixlint.report.model import Item, Report, rule_name
from prefixlint.report.text import plural, printable

# GitHub takes 65,536 characters in a comment.
_MOST_FINDINGS = 25
_MOST_ROWS = 15
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$]|:(?=\S)|(?<=www)\.")
# No escape keeps GitHub and GitLab from making a mention or a reference of these.
_REFERENCE = re.compile(r"[@#!](?=\w)")
_QUOTED = re.compile(r"`([^`]+)`")


def render(report: Report) -> str:
    items = sorted(report.items, key=lambda item: -item.finding.severity.rank)
    sections = ["## prefixlint", " ".join(map(_prose, report.summary))]
    sections += ["\n".join(_finding(report, item)) for item in items[:_MOST_FINDINGS]]
    sections += _more(len(items) - _MOST_FINDINGS, "more finding")
    if rows := list(dict.fromkeys(_rows(report))):
        head = ["| Request | Before | After |", "|---|---|---|"]
        sections += ["### Requests that changed", "\n".join(head + rows[:_MOST_ROWS])]
        sections += _more(len(rows) - _MOST_ROWS, "more request")
    return "\n\n".join(sections) + "\n"


def _finding(report: Report, item: Item) -> Iterator[str]:
    finding = item.finding
    title = f"**{finding.severity} {finding.code}** {rule_name(finding)}"
    yield f"{title} at {_place(report, finding.span)}: {_prose(finding.message)}"
    if finding.severity is Severity.NOTE:
        return
    yield ""
    yield from (f"- {name}: {_prose(text)}" for name, text in item.remarks())
    if finding.trace:
        yield "- trace:"
        for step in finding.trace:
            yield f"  - {_place(report, step.span)}: {_prose(step.message)}"


def _rows(report: Report) -> Iterator[str]:
    """The largest changes first, either way."""
    for shift in sorted(report.shifts, key=lambda shift: (-abs(shift.gain), shift.span)):
        places = (_place(report, span) for span in (shift.span, shift.caller) if span)
        # A table's cell ends at a bar, even inside code.
        request = " from ".join(places).replace("|", "\\|")
        after = shift.after + (", with other text" if shift.after == shift.before else "")
        yield f"| {request} | {_prose(shift.before)} | {_prose(after)} |"


def _more(count: int, noun: str) -> list[str]:
    return [f"And {plural(count, noun)}."] if count > 0 else []


def _place(report: Report, span: Span) -> str:
    return _code(printable(str(report.place(span))))


def _prose(text: str) -> str:
    """What a message has in backticks stays code, and the rest is plain text."""
    pieces = _QUOTED.split(printable(text))
    pieces[::2] = (_REFERENCE.sub(r"\g<0>&#8203;", _MARKUP.sub(r"\\\g<0>", p)) for p in pieces[::2])
    pieces[1::2] = map(_code, pieces[1::2])
    # Two spans that touch would read as one longer fence.
    return "".join(piece or " " for piece in pieces).strip()


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"
