"""PFX201: tools that differ from one request to the next."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind, Lifetime


def check(view: View) -> Iterator[Report]:
    spots = [spot for spot in view.spots() if spot.block.section == "tools"]
    if view.request.partial:  # a loop that builds agents or records is no loop of requests
        spots = [spot for spot in spots if spot.cause.from_history]
    data = [spot for spot in spots if spot.cause.kind is CauseKind.DATA]
    tools = [block for block in view.blocks if block.section == "tools"]
    selectors = [
        spot
        for spot in spots
        if spot.cause.kind is CauseKind.SELECTOR and spot.cause.lifetime is Lifetime.REQUEST
    ]
    model = view.request.settings.get("model")
    routers = {c.place for c in model.causes if c.kind is CauseKind.DATA} if model else set()
    in_system = (spot.cause for spot in view.spots() if spot.block.section == "system")
    forks = {cause.place for cause in in_system if cause.decides}
    for spot in data + selectors * all(spot.cause.weak for spot in data):
        cause, place = spot.cause, placement(view, spot)
        if place is None:
            continue
        remedy = advice.for_rule("PFX201", view)
        if cause.kind is CauseKind.SELECTOR:
            severity = Severity.WARNING
            message = (
                f"the tools depend on the parameter {cause.what}, and each set of tools "
                "has a cache of its own"
            )
        elif cause.weak and len({other.position for other in data}) == len(tools):
            severity = Severity.NOTE
            message = "the tools are dropped for one step, which then reads nothing from the cache"
            remedy = advice.keep_tools(view)
        elif cause.place in routers or (cause.decides and cause.place in forks):
            severity = Severity.NOTE
            message = (
                f"{cause.what} chooses the tools along with the model or system prompt, and each "
                "choice has a cache of its own"
            )
            remedy = advice.completed("choose once for the whole conversation", view)
        else:
            severity = Severity.ERROR if place.covering and place.is_sure else Severity.WARNING
            message = (
                f"the tools depend on {cause.what}, which differs from one request to the next"
            )
        yield place.report("PFX201", severity, message, remedy)
