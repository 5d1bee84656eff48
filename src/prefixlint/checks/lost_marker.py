"""PFX307: a marker in the source that no request carries."""

from collections.abc import Iterator

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Step


def check(view: View, others: list[View]) -> Iterator[Report]:
    request = view.request
    is_proven = (
        view.provider in ("anthropic", "bedrock") and not request.open and not request.limits
    )
    for lost in request.lost if request.marks_only or is_proven else ():
        carrying = (o for o in others if request.partial or not o.request.partial)
        if any(mark.marker.span == lost.span for other in carrying for mark in other.written):
            continue
        if request.marks_only:
            message = "this marker is removed again before any request is sent"
            advice = "remove the old markers first, and then set the new one"
        else:
            message = "this marker is left out when its block is rebuilt, so its text is not cached"
            advice = "copy the marker into the new block"
        steps = Step(lost.span, "the marker is set here"), lost.loss
        trace = steps if request.marks_only else view.trace(*steps)
        yield Report(Finding("PFX307", Severity.WARNING, message, advice, lost.span, trace), view)
