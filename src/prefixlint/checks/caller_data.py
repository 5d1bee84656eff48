"""PFX107: what differs by caller, ahead of text that all callers share."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        place = placement(view, spot) if spot.cause.kind is CauseKind.CALLER else None
        if place and view.is_cacheable(place.at_stake()):
            message = (
                f"{spot.cause.what} in {place.where} differs by caller, so no two share a cache"
            )
            yield place.report("PFX107", Severity.NOTE, message, advice.share_text(view))
