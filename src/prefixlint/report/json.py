"""`--output-format json`."""

import json
from typing import Any

import msgspec

from prefixlint.report.model import Item, Place, Report, rule_name


def render(report: Report) -> str:
    return dumps([_finding(report, item) for item in report.items])


def dumps(document: object) -> str:
    """Plain ASCII, with nothing in it that a terminal or a CI log acts on."""
    text = json.dumps(document, indent=2).replace("\x7f", "\\u007f")
    return text.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[") + "\n"


def _finding(report: Report, item: Item) -> dict[str, Any]:
    finding = item.finding
    tokens = msgspec.to_builtins(finding.tokens_at_stake)
    return {
        "code": finding.code,
        "name": rule_name(finding),
        "severity": finding.severity,
        "message": finding.message,
        "help": finding.help,
        **_place(report.place(finding.span)),
        "trace": [
            {**_place(report.place(step.span)), "message": step.message} for step in finding.trace
        ],
        "tokens_at_stake": tokens | {"at_least": True} if tokens and finding.at_least else tokens,
        "extra_cost": msgspec.to_builtins(item.cost),
        "fix": item.fix,
    }


def _place(place: Place) -> dict[str, Any]:
    return {
        "filename": place.filename,
        "cell": place.cell,
        "location": {"row": place.row, "column": place.column},
        "end_location": {"row": place.end_row, "column": place.end_column},
    }
