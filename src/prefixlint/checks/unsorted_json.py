"""PFX103: JSON without sorted keys in the prefix."""

from collections.abc import Iterator

from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind, Lifetime


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.JSON or (
            spot.block.section == "messages" and not spot.block.markers
        ):
            continue
        # Where the content itself varies, another rule reports it, and sorting would not help.
        others = [other for other in spot.part.causes if other.kind is not CauseKind.JSON]
        place = placement(view, spot)
        if place is None or any(other.lifetime.rank > Lifetime.UNKNOWN.rank for other in others):
            continue
        option = (
            "option=orjson.OPT_SORT_KEYS"
            if cause.repair and cause.repair.argument == "orjson"
            else "sort_keys=True"
        )
        # A gateway that relays what it is given has no text of its own.
        is_relayed = view.request.partial and not view.parts(view.blocks)
        causes = (other for part in spot.block.parts for other in part.causes)
        is_lost = any(other.kind is CauseKind.DATA and not other.decides for other in causes)
        if cause.weak:
            message = f"JSON in {place.where} is stable only as long as its keys keep their order"
        else:
            message = f"JSON in {place.where} has its keys in whatever order they were added"
        yield place.report(
            "PFX103",
            Severity.NOTE if cause.weak or is_relayed or is_lost else Severity.WARNING,
            message,
            f"pass `{option}`",
        )
