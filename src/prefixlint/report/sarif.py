"""`--output-format sarif`: SARIF 2.1.0, as GitHub code scanning reads it."""

import os
import re
from typing import Any
from urllib.parse import quote

from prefixlint import __version__
from prefixlint.catalogue import Rule, rules
from prefixlint.findings import Span
from prefixlint.report.json import dumps
from prefixlint.report.model import Item, Report

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_DESCRIPTION = 1024  # GitHub's limit
# Brackets make a link even in a plain message, and GitHub renders tags in it.
_MARKUP = re.compile(r"[\\\[\]<]")


def render(report: Report) -> str:
    pairs = zip(report.items, report.identifiers(), strict=True)
    driver = {
        "name": "prefixlint",
        "version": __version__,
        "rules": [_rule(rule) for rule in rules().values()],
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_result(report, item, identifier) for item, identifier in pairs],
    }
    return dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": rule.name},
        "fullDescription": {"text": rule.summary[:_LONGEST_DESCRIPTION]},
        "help": {"text": rule.summary, "markdown": rule.page},
    }


def _result(report: Report, item: Item, identifier: str) -> dict[str, Any]:
    finding = item.finding
    cell = report.place(finding.span).cell
    result: dict[str, Any] = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message("\n".join([finding.message, *map(": ".join, item.remarks())]), cell),
        "locations": [_location(report, finding.span)],
        "partialFingerprints": {"prefixlint/v1": identifier},
    }
    steps = [
        {
            "location": _location(report, step.span)
            | {"message": _message(step.message, report.place(step.span).cell)},
            "importance": "essential" if step.span == finding.span else "important",
        }
        for step in finding.trace
    ]
    return result | ({"codeFlows": [{"threadFlows": [{"locations": steps}]}]} if steps else {})


def _message(text: str, cell: int | None) -> dict[str, str]:
    # Single braces would be placeholders for arguments.
    plain = _MARKUP.sub(r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")
    return {"text": f"cell {cell}: {plain}" if cell else plain}


def _location(report: Report, span: Span) -> dict[str, Any]:
    place = report.place_in_file(span)
    region = {
        "startLine": place.row,
        "startColumn": place.column,
        "endLine": place.end_row,
        "endColumn": place.end_column,
    }
    artifact = {"uri": quote(os.fsencode(place.filename))}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
