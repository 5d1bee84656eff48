"""`--output-format concise`: a line for each finding."""

import click

from prefixlint.findings import Finding, Severity
from prefixlint.report.model import Report
from prefixlint.report.text import printable

COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def render(report: Report) -> str:
    return "".join(line(report, finding) + "\n" for finding in report.findings)


def line(report: Report, finding: Finding) -> str:
    place = click.style(printable(f"{report.place(finding.span)}:"), bold=True)
    return f"{place} {label(finding)} {printable(finding.message)}"


def label(finding: Finding) -> str:
    text = f"{finding.severity}[{finding.code}]"
    return click.style(text, fg=COLOURS[finding.severity], bold=True)
