"""PFX301: more markers than the provider takes."""

from collections.abc import Iterator
from itertools import combinations

from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, View
from prefixlint.findings import Finding, Severity, Step
from prefixlint.prompt.request import Guard, compatible

_MOST_COMPARED = 16
_GROWING = {
    "unbounded": (
        "a marker is added for each item of a list whose length has no bound",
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
    outcome = "the API rejects the request" if rejected else "the surplus is dropped"
    if growing := [mark for mark in view.marks if mark.marker.count in _GROWING]:
        first, (growth, advice) = growing[0].marker, _GROWING[growing[0].marker.count]
        severity = Severity.WARNING if rejected else Severity.NOTE
        steps = [Step(first.loop, "each pass of this loop adds a marker")] if first.loop else []
        others = dict.fromkeys(m.marker.span for m in growing if m.marker.span != first.span)
        steps += [Step(span, "more are added here") for span in others]
        message, trace = f"{growth}; past {limit}, {outcome}", view.trace(*steps, mark=growing[0])
        yield Report(Finding("PFX301", severity, message, advice, first.span, trace), view)
        return
    chosen = _most_together(_distinct(view.marks)[:_MOST_COMPARED], frozenset())
    together = [mark for mark in chosen for _ in range(min(mark.marker.bound, limit + 1))]
    if len(together) <= limit:
        return
    # Markers under options of their own may never be on together.
    options = combinations({mark.marker.options for mark in chosen}, 2)
    if not rejected or any(not (first <= second or second <= first) for first, second in options):
        severity = Severity.NOTE
    elif len(together) > len(chosen) or any(mark.marker.conditional for mark in chosen):
        severity = Severity.WARNING
    else:
        severity = Severity.ERROR
    steps = [Step(mark.marker.span, f"marker {number}") for number, mark in enumerate(together, 1)]
    message = f"{len(together)} cache markers in one request, where the limit is {limit}: {outcome}"
    advice = (
        "a marker covers all that comes before it, so keep one at the end of each stable stretch"
    )
    finding = Finding(
        "PFX301", severity, message, advice, together[limit].marker.span, view.trace(*steps)
    )
    yield Report(finding, view, rejected=severity is Severity.ERROR)


def _distinct(marks: list[Mark]) -> list[Mark]:
    """A line or loop that marks the items that pass a test is taken to mark one, or its bound."""
    found: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: -mark.marker.bound):
        own = mark.marker
        if not any(
            other.position == mark.position
            or (own.count == "some" and (other.marker.guard != own.guard or other.marker.bound > 1))
            for other in found
            if other.marker.span == own.span
            or (own.count == "some" and own.loop and other.marker.loop == own.loop)
        ):
            found.append(mark)
    return [mark for mark in marks if any(mark is kept for kept in found)]


def _most_together(marks: list[Mark], guard: Guard) -> list[Mark]:
    if not marks:
        return []
    first, rest = marks[0], marks[1:]
    if not compatible(first.marker.guard, guard):
        return _most_together(rest, guard)
    taken = [first, *_most_together(rest, guard | first.marker.guard)]
    if all(compatible(first.marker.guard, other.marker.guard) for other in rest):
        return taken
    return max(taken, _most_together(rest, guard), key=_total)


def _total(marks: list[Mark]) -> int:
    return sum(mark.marker.bound for mark in marks)
