"""What replay prints: a line or an object for each request, then each cause once."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from prefixlint.findings import Finding
from prefixlint.observe.replay.difference import Difference
from prefixlint.observe.replay.session import Outcome, Reuse, describe
from prefixlint.observe.replay.sizes import Size
from prefixlint.report.text import plural, printable, relative_path, width

_BEFORE, _AFTER = 36, 44  # characters shown around a difference
_MOST_CAUSES = 100
_COLUMNS = "{:>5}  {:<7}  {:>15}  {:>15}  {:>17}  {}"
HEADER = _COLUMNS.format("#", "Reuse", "Can read", "Of tokens", "Recorded", "Request")


@dataclass
class _Cause:
    number: int
    lines: list[str]  # about its first request
    first: int
    count: int = 0


class Report:
    def __init__(self) -> None:
        self.counts: Counter[Reuse] = Counter()
        self.failed = False
        self._tokens: Counter[str] = Counter()
        self._causes: dict[object, _Cause] = {}
        self._has_more_causes = False

    def add(self, outcome: Outcome) -> str:
        """Returns the request's line."""
        self.counts[outcome.reuse] += 1
        self.failed |= outcome.fails
        self._tokens.update(read=outcome.read.likely, sent=outcome.size.likely)
        recorded = "failed" if outcome.capture.failed else ""
        if usage := outcome.capture.usage:
            self._tokens.update(recorded_read=usage.read, recorded=usage.input)
            recorded = f"{usage.read:,} of {usage.input:,}"
        numbers = []
        for key, lines in _causes(outcome):
            if key not in self._causes and len(self._causes) < _MOST_CAUSES:
                self._causes[key] = _Cause(len(self._causes) + 1, list(lines), outcome.number)
            if cause := self._causes.get(key):
                cause.count += 1
                numbers.append(f" [{cause.number}]")
            else:
                self._has_more_causes = True
        sizes = _range(outcome.read), _range(outcome.size)
        place = outcome.capture.place + "".join(numbers)
        return _COLUMNS.format(outcome.number, outcome.reuse, *sizes, recorded, place)

    def ending(self) -> Iterator[str]:
        for cause in self._causes.values():
            title, *rest = cause.lines
            more = f" and {cause.count - 1:,} more" if cause.count > 1 else ""
            yield from ("", f"[{cause.number}] {title} (request {cause.first}{more})", *rest)
        if self._has_more_causes:
            yield from ("", f"Only the first {_MOST_CAUSES} causes are shown; JSON has them all.")
        yield from ("", self.summary())

    def summary(self) -> str:
        counts = ", ".join(f"{self.counts[r]:,} {r}" for r in Reuse if self.counts[r])
        tokens = self._tokens
        text = f"{plural(self.counts.total(), 'request')}: {counts}. "
        text += f"About {tokens['read'] / (tokens['sent'] or 1):.0%} of the tokens can be reused"
        if tokens["recorded"]:
            text += f"; the recorded usage says {tokens['recorded_read'] / tokens['recorded']:.0%}"
        return text + "."


def _causes(outcome: Outcome) -> Iterator[tuple[object, Iterator[str]]]:
    """Each with what its repeats have in common."""
    difference, loss = outcome.difference, outcome.loss
    is_cause = bool(difference and loss and loss.code == difference.code)
    key: object
    if difference:
        start = difference.change.start
        before = difference.new[max(start - _BEFORE, 0) : start] if difference.is_written else ""
        key = (difference.code, difference.where, outcome.place or before, is_cause)
        yield key, _difference_lines(outcome, difference, is_cause)
    if loss and not is_cause and all(finding.code != loss.code for finding in outcome.findings):
        yield loss.code, iter([f"{loss.code} {loss.message}", *_help_lines(loss.help)])
    for finding in outcome.findings:
        title = f"{finding.code} {finding.severity}: {finding.message}"
        key = (finding.code, finding.severity, re.sub(r"[\d,]+", "", finding.message))
        yield key, iter([title, *_help_lines(finding.help)])
    for note in outcome.notes:
        yield note, iter([note])


def _difference_lines(outcome: Outcome, difference: Difference, is_cause: bool) -> Iterator[str]:
    what = describe(difference)
    yield f"{difference.code} {what}" if is_cause else f"no loss: {what}"
    digits = len(str(outcome.number))
    for number, text in ((outcome.nearest, difference.old), (outcome.number, difference.new)):
        yield f"    request {number:>{digits}}: {_excerpt(text, difference)}"
    ahead = _excerpt(difference.new[: difference.change.start], difference)
    yield " " * width(printable(f"    request {outcome.number}: {ahead}")) + "^"
    if place := outcome.place:
        verb = "written at" if place.is_exact else "next to the text at"
        yield f"    {verb} {relative_path(place.path)}:{place.row}:{place.column}"
        shown = place.line[max(place.column - 100, 0) : place.column + 100]
        yield f"    {place.row} | {shown.strip()}"
    if is_cause and outcome.loss:
        yield from _help_lines(outcome.loss.help)


def _excerpt(text: str, difference: Difference) -> str:
    start, end = max(difference.change.start - _BEFORE, 0), difference.change.start + _AFTER
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text))


def _help_lines(text: str) -> list[str]:
    return wrap(text, 100, initial_indent="    help: ", subsequent_indent=" " * 10)


def _range(size: Size) -> str:
    if size.is_open or size.low == size.high:
        return f"{size.low:,}" + "+" * size.is_open
    return f"{size.low:,}-{size.high:,}"


def as_json(outcome: Outcome) -> dict[str, Any]:
    loss, usage = outcome.loss, outcome.capture.usage
    return {
        "request": outcome.number,
        "source": outcome.capture.place,
        "test": outcome.capture.test,
        "model": outcome.model,
        "reuse": outcome.reuse,
        "tokens": _size(outcome.size),
        "read_tokens": _size(outcome.read),
        "recorded": usage and {"input": usage.input, "read": usage.read, "written": usage.written},
        "nearest": outcome.nearest,
        "continues": outcome.continues,
        "difference": outcome.difference and _difference(outcome, outcome.difference),
        "loss": loss
        and {
            "code": loss.code,
            "message": loss.message,
            "help": loss.help,
            "asked_for": loss.is_asked,
        },
        "findings": [_finding(finding) for finding in outcome.findings],
        "notes": outcome.notes,
    }


def _size(size: Size) -> dict[str, int | None]:
    return {"low": size.low, "high": None if size.is_open else size.high}


def _difference(outcome: Outcome, difference: Difference) -> dict[str, Any]:
    place = outcome.place
    return {
        "kind": difference.kind,
        "code": difference.code,
        "where": difference.where,
        "earlier": _excerpt(difference.old, difference),
        "later": _excerpt(difference.new, difference),
        "filename": place and relative_path(place.path),
        "location": place and {"row": place.row, "column": place.column},
        "exact": place and place.is_exact,
    }


def _finding(finding: Finding) -> dict[str, str]:
    return {name: getattr(finding, name) for name in ("code", "severity", "message", "help")}
