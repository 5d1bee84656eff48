"""PFX302: a long-lived marker behind a short-lived one."""

from collections.abc import Iterator
from itertools import combinations

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Step
from prefixlint.prompt.request import compatible


def check(view: View) -> Iterator[Report]:
    rules = view.rules
    if not rules.surplus_markers_rejected:
        return
    timed = [
        (m.marker, m.marker.ttl or rules.default_ttl)
        for m in view.marks[:32]
        if m.marker.ttl is not None
    ]
    for (first, short), (second, long) in combinations([t for t in timed if t[1] in rules.ttls], 2):
        if rules.ttls[short] < rules.ttls[long] and compatible(first.guard, second.guard):
            message = f"a `{long}` marker follows a `{short}` one, which the API rejects"
            advice = "tools come first, then system, then messages: " + (
                f'set `"ttl": "{long}"` in every earlier marker too'
                if long in view.ttls
                else "remove the `ttl` of the later marker"
            )
            steps = (
                Step(first.span, f"this marker lasts {short}"),
                Step(second.span, f"this one lasts {long}"),
            )
            sure = not first.conditional and not second.conditional
            severity = Severity.ERROR if sure else Severity.WARNING
            if first.conditional and second.conditional and view.request.is_blurred:
                severity = Severity.NOTE  # one option may choose both lifetimes
            yield Report(
                Finding("PFX302", severity, message, advice, second.span, view.trace(*steps)),
                view,
                rejected=sure,
            )
            return
