"""PFX103: JSON without sorted keys in the prefix."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity, Span
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import Cause, CauseKind, Lifetime


def moot(views: list[View], candidates: list[Candidate]) -> Iterator[tuple[CauseKind, Span]]:
    """The dumps of a value that varies anyway. Another rule reports that, and no sort mends it."""
    causes = [cause for view in views for cause in view.request.causes if not cause.unconfirmed]
    causes += [one.cause for one in candidates if one.is_sure and not one.cause.weak]
    data = (cause for cause in causes if cause.kind is CauseKind.DATA and not cause.decides)
    passed = {step.span for cause in data for step in cause.steps}
    for dump in {cause.birth for cause in causes if cause.kind is CauseKind.JSON}:
        if any(map(dump.holds, passed)):
            yield CauseKind.JSON, dump


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.JSON or (
            spot.block.section == "messages" and not spot.block.markers
        ):
            continue
        others = [other for other in spot.part.causes if _is_dumped(other, cause)]
        place = placement(view, spot)
        if place is None or any(other.lifetime.rank > Lifetime.UNKNOWN.rank for other in others):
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


def _is_dumped(other: Cause, dump: Cause) -> bool:
    return other.kind is not CauseKind.JSON and other.entry == dump.entry
