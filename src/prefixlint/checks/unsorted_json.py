"""PFX103: JSON without sorted keys in the prefix."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Severity, Span
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import CauseKind, Lifetime


def moot(views: list[View], candidates: list[Candidate]) -> Iterator[tuple[CauseKind, Span]]:
    """The dumps of a value that varies anyway. Another rule reports that, and no sort mends it."""
    causes = [cause for view in views for cause in view.request.causes if not cause.unconfirmed]
    causes += [one.cause for one in candidates if one.is_sure]
    varying = (c for c in causes if c.lifetime is Lifetime.REQUEST and not (c.decides or c.weak))
    passed = {step.span for cause in varying for step in cause.steps}
    for dump in {cause.birth for cause in causes if cause.kind is CauseKind.JSON}:
        if any(map(dump.holds, passed)):
            yield CauseKind.JSON, dump


def _holds_what_varies(spot: Spot) -> bool:
    """The steps of a cause skip the dump where both are on one line, so `moot` misses it."""
    dumped = (cause for cause in spot.part.causes if cause.entry == spot.cause.entry)
    return any(
        cause.kind is not CauseKind.JSON and cause.lifetime.rank > Lifetime.UNKNOWN.rank
        for cause in dumped
    )


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.JSON or (
            spot.block.section == "messages" and not spot.block.markers
        ):
            continue
        if (place := placement(view, spot)) is None or _holds_what_varies(spot):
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
            Severity.NOTE if cause.weak or view.only_relays else Severity.WARNING,
            message,
            advice.completed(f"pass `{option}`", view),
        )
