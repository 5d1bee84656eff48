"""PFX301: more markers than the provider takes."""

from collections.abc import Iterator
from itertools import combinations

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Step
from prefixlint.prompt.counting import most_together

_GROWING = {
    "unbounded": (
        "a marker is added for each item of a list of any length",
        "mark only the last item",
    ),
    "piles up": (
        "each turn's marker stays in the stored history, so they pile up",
        "mark a deep copy of the history, or remove the old markers first",
    ),
}


def check(view: View) -> Iterator[Report]:
    limit = view.rules.max_markers
    rejected = view.rules.surplus_markers_rejected and not view.request.drops_surplus
    outcome = "the API rejects the request" if rejected else "the extra markers are ignored"
    if growing := [mark for mark in view.marks if mark.marker.count in _GROWING]:
        first, (growth, remedy) = growing[0].marker, _GROWING[growing[0].marker.count]
        severity = Severity.WARNING if rejected else Severity.NOTE
        steps = [Step(first.loop, "each pass of this loop adds a marker")] if first.loop else []
        several = (mark.marker for mark in view.marks if mark.marker.count != "one")
        others = dict.fromkeys(marker.span for marker in several if marker.span != first.span)
        steps += [Step(span, "more are added here") for span in others]
        message, trace = f"{growth}; past {limit}, {outcome}", view.trace(*steps, mark=growing[0])
        yield Report(Finding("PFX301", severity, message, remedy, first.span, trace), view)
    elif left := next((mark for mark in view.marks if mark.marker.stays_on_tool), None):
        message = (
            "the marker stays on the stored tool, so each tool that is added later brings "
            f"one more; past {limit}, {outcome}"
        )
        remedy, trace = "mark a copy of the last tool", view.trace(mark=left)
        yield Report(
            Finding("PFX301", Severity.NOTE, message, remedy, left.marker.span, trace), view
        )
    chosen = most_together([mark for mark in view.marks if mark.marker.count != "unbounded"])
    places = [at for m in chosen for at in m.picks or [m.span] * min(m.bound, limit + 1)]
    if len(places) <= limit:
        return
    # Markers under options of their own may never be on together.
    options = combinations({marker.options for marker in chosen}, 2)
    if not rejected or any(not (first <= second or second <= first) for first, second in options):
        severity = Severity.NOTE
        outcome += " if all their options are on" if rejected else ""
    elif len(places) > len(chosen) or any(marker.conditional for marker in chosen):
        severity = Severity.WARNING
    else:
        severity = Severity.ERROR
    steps = [Step(span, f"marker {number}") for number, span in enumerate(places, 1)]
    message = f"{len(places)} cache markers in one request, where the limit is {limit}: {outcome}"
    remedy = advice.for_rule("PFX301")
    finding = Finding("PFX301", severity, message, remedy, places[limit], view.trace(*steps))
    yield Report(finding, view, rejected=severity is Severity.ERROR)
