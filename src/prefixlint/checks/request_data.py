"""PFX105: request data in the prefix."""

from collections.abc import Iterator

from prefixlint.checks.placement import Placement, ahead_of_history, ahead_of_text, placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Severity
from prefixlint.prompt.request import CauseKind, Lifetime

_EARLIER_RULES = (CauseKind.CLOCK, CauseKind.RANDOM)
_WORTH_A_NOTE = 256  # fixed tokens behind the data


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind is not CauseKind.DATA or spot.block.section == "tools":
            continue
        if not cause.decides and any(
            c.kind in _EARLIER_RULES and c.lifetime is Lifetime.REQUEST for c in spot.part.causes
        ):
            continue
        if place := placement(view, spot) or _in_turn(view, spot):
            severity, where = _grade(place), "a message, ahead of fixed text"
        else:
            place = _in_leading_turn(view, spot)
            severity, where = Severity.WARNING, "a message ahead of the history"
        if place and severity:
            is_guess = place.may_follow_marker or (cause.weak and cause.from_history)
            severity = Severity.NOTE if is_guess else severity
            where = place.where if spot.block.section == "system" else where
            verb = "decides part of" if cause.decides else "goes into"
            message = f"{cause.what} differs from one request to the next, and {verb} {where}"
            yield place.report("PFX105", severity, message, place.how_to_move)


def _in_turn(view: View, spot: Spot) -> Placement | None:
    place = ahead_of_text(view, spot)
    return place if place and view.reaches(place.behind(), _WORTH_A_NOTE) else None


def _in_leading_turn(view: View, spot: Spot) -> Placement | None:
    """The input that opens a turn stays the same while the rounds add to it."""
    cause, block = spot.cause, spot.block
    if cause.per_turn or cause.decides or block.optional or view.caches_nothing:
        return None
    return None if view.request.partial else ahead_of_history(view, spot)


def _may_continue(view: View) -> bool:
    """As against a request that is seen to hold one question."""
    turns = view.blocks[view.first_message :]
    return view.has_history or not turns or any(b.repeated or b.role != "user" for b in turns)


def _grade(place: Placement) -> Severity | None:
    view, decides, behind = place.view, place.spot.cause.decides, place.behind()
    # A prompt that stands alone, or an agent that is built for one input, is only taken to have a
    # conversation behind it.
    is_assumed = view.request.partial or place.spot.cause.per_turn
    is_seen = not is_assumed or any(b.span for b in view.blocks[view.first_message :])
    is_read = place.spot.cause.from_history and (view.request.partial or _may_continue(view))
    history = is_read or (place.has_history and is_seen)
    if place.spot.block.section == "messages" and not (place.covering and place.is_sure):
        # A wrapper that may mark any turn says little about how this one is meant to be cached.
        history = False
        if view.caches_nothing:  # the order alone would bring no reuse
            return Severity.NOTE
    elif place.covering:
        # A marked block of nothing but data is the document that a later request may ask about.
        covers_history = history and place.covering.position >= view.first_message
        opens_turn = place.spot.block.section == "messages" and place.spot.cause.per_turn
        lost = behind if opens_turn else place.at_stake()
        if not covers_history and sum(len(text) for text, _ in lost) < 200:
            return Severity.NOTE if place.spot.cause.in_template else None
        if decides and not history:  # each of the few prompts has an entry of its own
            return Severity.NOTE
        return Severity.ERROR if place.is_total and not decides else Severity.WARNING
    if history or view.is_cacheable(behind):
        return Severity.NOTE if decides else Severity.WARNING
    return Severity.NOTE if view.reaches(behind, _WORTH_A_NOTE) and not decides else None
