"""PFX104: text or tools in an order that nothing fixes."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import ahead_of_history, placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.ORDER:
            continue
        proven = placement(view, spot)
        if place := proven or ahead_of_history(view, spot):
            how = (
                "which nothing promises to keep" if cause.weak else "which differs from run to run"
            )
            message = f"part of {place.where} follows {cause.what}, {how}"
            is_minor = not proven or cause.weak or view.caches_nothing
            severity = Severity.NOTE if is_minor else Severity.WARNING
            remedy = advice.for_rule("PFX104", view, spot.block.section)
            yield place.report("PFX104", severity, message, remedy)
