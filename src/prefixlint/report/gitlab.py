"""`--output-format gitlab`: a Code Quality report."""

from typing import Any

from prefixlint.findings import Finding, Severity
from prefixlint.report.json import dumps
from prefixlint.report.model import Report

_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "major", Severity.NOTE: "info"}


def render(report: Report) -> str:
    pairs = zip(report.findings, report.identifiers(), strict=True)
    return dumps([_issue(report, finding, identifier) for finding, identifier in pairs])


def _issue(report: Report, finding: Finding, identifier: str) -> dict[str, Any]:
    place = report.place_in_file(finding.span)
    cell = f"cell {place.cell}: " if place.cell else ""
    return {
        "check_name": finding.code,
        "description": f"{finding.code}: {cell}{finding.message}",
        "severity": _SEVERITIES[finding.severity],
        "fingerprint": identifier,
        "location": {"path": place.filename, "lines": {"begin": place.row, "end": place.end_row}},
    }
