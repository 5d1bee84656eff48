"""PFX103: JSON without sorted keys in the prefix."""

from collections.abc import Iterator

from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity, Span
from prefixlint.prompt.request import Cause, CauseKind, Lifetime


def moot(views: list[View]) -> Iterator[Span]:
    """The dumps in a block that any request shows to hold request data. Sorting mends nothing."""
    dumps, joins = list[Cause](), set[Span]()
    for block in (block for view in views for block in view.blocks):
        causes = [cause for part in block.parts for cause in part.causes]
        own = [cause for cause in causes if cause.kind is CauseKind.JSON]
        data = [cause for cause in causes if cause.kind is CauseKind.DATA and not cause.decides]
        yield from (dump.birth for dump in own if data)
        dumps += own
        joins.update(step.span for cause in data for step in cause.steps[1:])
    # A caller that is read against a summary has only the places where its own data is joined.
    yield from (dump.birth for dump in dumps if any(step.span in joins for step in dump.steps[1:2]))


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
        if cause.weak:
            message = f"JSON in {place.where} is stable only as long as its keys keep their order"
        else:
            message = f"JSON in {place.where} has its keys in whatever order they were added"
        yield place.report(
            "PFX103",
            Severity.NOTE if cause.weak or view.only_relays else Severity.WARNING,
            message,
            f"pass `{option}`",
        )
