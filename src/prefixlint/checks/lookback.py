"""PFX305: a marker too far past the previous request's entry to find it."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity

_RUNS = ("tool_use", "tool_result")  # adjacent blocks of these types count once


def check(view: View) -> Iterator[Report]:
    earlier = [position for position, block in enumerate(view.blocks) if block.earlier]
    mark = next((mark for mark in view.marks if earlier and mark.position >= earlier[-1]), None)
    if mark is None or view.provider not in ("anthropic", "bedrock"):
        return
    if any(view.first_message <= other.position < mark.position for other in view.marks):
        return
    added = [
        b
        for b in view.blocks[earlier[-1] + 1 : mark.position + 1]
        if not b.optional and b.type != "marker"
    ]
    kinds = ["", *(block.type for block in added)]
    distance = sum(kind not in _RUNS or kind != kinds[n] for n, kind in enumerate(kinds[1:]))
    if distance >= view.rules.lookback:
        message = (
            f"each request adds {distance} blocks, and a marker looks back only "
            f"{view.rules.lookback}, so the previous cache entry is not found"
        )
        remedy = advice.for_rule("PFX305")
        yield Report(
            Finding(
                "PFX305", Severity.WARNING, message, remedy, mark.marker.span, view.trace(mark=mark)
            ),
            view,
        )
