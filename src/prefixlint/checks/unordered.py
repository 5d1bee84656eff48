"""PFX104: text or tools in an order that nothing fixes."""

from collections.abc import Iterator

from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is CauseKind.ORDER and (place := placement(view, spot)):
            how = (
                "which nothing promises to keep" if cause.weak else "which differs from run to run"
            )
            message = f"part of {place.where} follows {cause.what}, {how}"
            is_minor = cause.weak or view.caches_nothing or view.request.guessed
            severity = Severity.NOTE if is_minor else Severity.WARNING
            yield place.report(
                "PFX104", severity, message, "sort the items first, as with `sorted(...)`"
            )
