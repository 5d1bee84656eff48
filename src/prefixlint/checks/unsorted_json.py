"""PFX103: JSON without sorted keys in the prefix."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind, Lifetime


def _holds_what_varies(spot: Spot) -> bool:
    """The steps of a cause skip the dump where both are on one line, so `Sorting` misses it."""
    dumped = (cause for cause in spot.part.causes if cause.entry == spot.cause.entry)
    rows = range(spot.cause.birth.row, spot.cause.birth.end_row + 1)
    varying = (
        c for c in dumped if c.lifetime in (Lifetime.REQUEST, Lifetime.PROCESS) and not c.weak
    )
    return any(step.span.row in rows for cause in varying for step in cause.steps)


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.JSON or (
            spot.block.section == "messages" and not spot.block.markers
        ):
            continue
        varies = _holds_what_varies(spot)
        if (place := placement(view, spot)) is None or (varies and not view.request.limits):
            continue
        option = (
            "option=orjson.OPT_SORT_KEYS"
            if cause.repair and cause.repair.argument == "orjson"
            else "sort_keys=True"
        )
        if cause.weak:
            message = f"JSON in {place.where} is stable only as long as its keys keep their order"
        else:
            message = f"JSON in {place.where} has its keys in whatever order they were added"
        yield place.report(
            "PFX103",
            Severity.NOTE if cause.weak or varies or view.only_relays else Severity.WARNING,
            message,
            advice.completed(f"pass `{option}`", view),
        )
