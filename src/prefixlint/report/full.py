"""`--output-format full`: each finding told in source excerpts, from its cause to the marker."""

import textwrap
from collections.abc import Iterator

import click

from prefixlint.findings import Finding, Severity, Span, Step
from prefixlint.report import concise
from prefixlint.report.model import Item, Report
from prefixlint.report.text import printable, width

_COLUMNS = 100
_LEAD = 30  # characters kept ahead of a span when its line is too long to show


def render(report: Report) -> str:
    is_note = {item.finding: item.finding.severity is Severity.NOTE for item in report.items}
    blocks = [
        "".join(line + "\n" for line in _block(report, item))
        for item in report.items
        if not is_note[item.finding]
    ]
    notes = "".join(concise.line(report, f) + "\n" for f in report.findings if is_note[f])
    return "".join(block + "\n" for block in [*blocks, notes] if block)


def _block(report: Report, item: Item) -> Iterator[str]:
    finding = item.finding
    steps = list(finding.trace)
    if all(step.span != finding.span for step in steps):
        steps.insert(0, Step(finding.span, ""))
    margin = " " * max(len(str(report.place(step.span).row)) for step in steps)
    yield f"{concise.label(finding)}: {click.style(printable(finding.message), bold=True)}"
    yield f"{margin}{_frame('-->')} {printable(str(report.place(finding.span)))}"
    yield from _excerpts(report, finding, steps, margin)
    yield f"{margin} {_frame('|')}"
    for title, text in _remarks(item):
        indent = " " * (len(margin) + len(title) + 5)
        lines = textwrap.wrap(
            text, _COLUMNS - len(indent), break_long_words=False, break_on_hyphens=False
        )
        body = f"\n{indent}".join(map(printable, lines))
        yield f"{margin} {_frame('=')} {click.style(title, bold=True)}: {body}"


def _remarks(item: Item) -> Iterator[tuple[str, str]]:
    yield from item.remarks()
    if item.fix:
        yield "fix", f"try `{item.fix_flags}`. {item.fix['message']}"


def _excerpts(report: Report, finding: Finding, steps: list[Step], margin: str) -> Iterator[str]:
    bar = f"{margin} {_frame('|')}"
    above, above_text, above_row = report.place(finding.span), None, None
    for step in steps:
        place = report.place(step.span)
        if (place.filename, place.cell) != (above.filename, above.cell):
            yield bar
            yield f"{margin}{_frame(':::')} {printable(str(place))}"
            above_row = None
        text, offset, length = _window(report, step.span)
        if above_row is None:
            yield bar
        elif not above_row <= place.row <= above_row + 1:
            yield _frame("...")
        if (place.row, text) != (above_row, above_text):
            yield f"{_frame(f'{place.row:>{len(margin)}} |')} {text}".rstrip()
        is_primary = step.span == finding.span
        mark = f"{('^' if is_primary else '-') * length} {printable(step.message)}".rstrip()
        colour = concise.COLOURS[finding.severity] if is_primary else "blue"
        yield f"{bar} {' ' * offset}{click.style(mark, fg=colour, bold=True)}"
        above, above_text, above_row = place, text, place.row


def _window(report: Report, span: Span) -> tuple[str, int, int]:
    """The span's first line as it is shown, and the span's offset and length on the terminal."""
    line = "".join(report.sources.lines(span.path)[span.row - 1 : span.row]).rstrip()
    start = span.column - 1
    end = span.end_column - 1 if span.end_row == span.row else len(line)
    left = max(0, start - _LEAD) if len(line) > _COLUMNS and end > _COLUMNS else 0
    right = left + _COLUMNS

    def shown(stop: int) -> str:
        return ("..." if left else "") + printable(line[left:stop].replace("\t", "    "))

    offset = width(shown(start))
    text = shown(right) + ("..." if len(line) > right else "")
    return text, offset, max(1, width(shown(min(end, right))) - offset)


def _frame(text: str) -> str:
    return click.style(text, fg="blue", bold=True)
