"""PFX306: a marker whose block may be of a kind that the provider refuses."""

from collections.abc import Iterator

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity


def check(view: View) -> Iterator[Report]:
    if not view.rules.surplus_markers_rejected:
        return
    for mark in view.marks:
        marker, block = mark.marker, view.blocks[mark.position]
        if marker.placed_by != "block" or marker.copied:
            continue
        if block.type in ("thinking", "redacted_thinking") and not marker.on_last:
            fault = (
                "a thinking block",
                "skip blocks of the types `thinking` and `redacted_thinking`",
            )
        elif marker.may_be_empty:
            fault = "an empty text", "mark the block only if it has text"
        else:
            continue
        message = f"this marker may fall on {fault[0]}, and the API then rejects the request"
        finding = Finding(
            "PFX306", Severity.NOTE, message, fault[1], marker.span, view.trace(mark=mark)
        )
        yield Report(finding, view)
