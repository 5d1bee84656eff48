"""`--output-format github`: workflow commands that annotate a pull request."""

from prefixlint.findings import Severity
from prefixlint.report.model import Item, Report, rule_name
from prefixlint.report.text import printable

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    return "".join(_annotation(report, item) for item in report.items)


def _annotation(report: Report, item: Item) -> str:
    finding = item.finding
    place = report.place_in_file(finding.span)
    properties = {
        "title": f"{finding.code} {rule_name(finding)}",
        "file": place.filename,
        "line": place.row,
        "endLine": place.end_row,
    }
    if place.row == place.end_row:  # GitHub takes columns only within one line
        properties |= {"col": place.column, "endColumn": place.end_column}
    head = ",".join(
        f"{name}={printable(str(value).translate(_IN_PROPERTY))}"
        for name, value in properties.items()
    )
    # The log shows the message alone, so it names the place again.
    lines = [f"{report.place(finding.span)}: {finding.message}", *report.details(item)]
    message = "\n".join(map(printable, lines)).translate(_IN_MESSAGE)
    return f"::{_COMMANDS[finding.severity]} {head}::{message}\n"
