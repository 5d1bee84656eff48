"""PFX105: request data in the prefix."""

from collections.abc import Iterator

from prefixlint.checks.placement import Placement, placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind, Lifetime

_EARLIER_RULES = (CauseKind.CLOCK, CauseKind.RANDOM)


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.DATA or spot.block.section == "tools":
            continue
        if any(
            c.kind in _EARLIER_RULES and c.lifetime is Lifetime.REQUEST for c in spot.part.causes
        ):
            continue
        place = placement(view, spot) or _ahead_of_instructions(view, spot)
        if place and (severity := _grade(place)):
            where = (
                place.where
                if spot.block.section == "system"
                else "the text ahead of the instructions"
            )
            verb = "decides" if cause.decides else "goes into"
            message = f"{cause.what} differs from one request to the next, and {verb} {where}"
            advice = (
                "put the fixed text first, and move what varies to the end of the final user turn"
            )
            yield place.report("PFX105", severity, message, advice)


def _ahead_of_instructions(view: View, spot: Spot) -> Placement | None:
    """A user turn that opens with its data, and goes on with a cacheable amount of fixed text."""
    if (
        spot.block.section != "messages"
        or spot.block.stored
        or spot.cause.decides
        or view.has_history
    ):
        return None
    marks = view.marks_with(spot.block.guard)
    earlier = next((mark for mark in reversed(marks) if mark.position < spot.position), None)
    place = Placement(
        view, spot, earlier, next((m for m in marks if m.position >= spot.position), None)
    )
    return place if view.is_cacheable(place.behind()) and (place.covering or not earlier) else None


def _grade(place: Placement) -> Severity | None:
    view, decides = place.view, place.spot.cause.decides
    guard = place.spot.block.guard | place.spot.cause.guard
    history = view.has_history_with(guard) and not view.request.partial
    if place.spot.block.section == "messages" and not place.is_sure:
        # A wrapper that may mark any turn says little about how this one is meant to be cached.
        return Severity.WARNING if view.is_cacheable(place.behind()) else None
    if place.covering:
        # A marked block of nothing but data is the document that a later request may ask about.
        covers_history = history and place.covering.position >= view.first_message
        if not covers_history and sum(len(text) for text, _ in place.at_stake()) < 200:
            return None
        return Severity.ERROR if place.is_sure and not decides else Severity.WARNING
    if history or view.is_cacheable(place.behind()):
        return Severity.NOTE if decides else Severity.WARNING
    return None
