"""PFX101 and PFX102: a clock or a random value in the prefix, graded by lifetime and place."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.placement import Placement, ahead_of_text, placement
from prefixlint.checks.report import Report
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Repair, RepairKind, Severity
from prefixlint.prompt.request import CauseKind, Lifetime

_CODES = {CauseKind.CLOCK: "PFX101", CauseKind.RANDOM: "PFX102"}
_CHANGES = {
    Lifetime.REQUEST: "changes it on every request",
    Lifetime.CONVERSATION: "makes it differ for each conversation or object",
    Lifetime.PROCESS: "makes it differ for each process",
    Lifetime.DAY: "changes it every day",
}
_SEEDED = "draw from a new `random.Random(0)` each time"
# These need not vary at all, so they can stay where they are.
_STEADIER = {
    "a random sample": _SEEDED,
    "a random order": _SEEDED,
    "the address of an object": "print the object's name or fields in place of its address",
}


def check(view: View) -> Iterator[Report]:
    for spot in view.spots():
        cause = spot.cause
        if cause.kind not in _CODES or cause.lifetime not in _CHANGES:
            continue
        place = placement(view, spot) or _in_turn(view, spot)
        if place and (severity := _grade(place)):
            changes = "changes it for every message" if cause.per_turn else _CHANGES[cause.lifetime]
            message = f"{cause.what} in {place.where} {changes}"
            if place.covering and cause.lifetime is Lifetime.REQUEST and not cause.per_turn:
                message += ", so the cache is written and never read"
            if place.covering and not place.is_sure:
                message += " (where an option turns that on)"
            yield place.report(_CODES[cause.kind], severity, message, _advice(place), _split(place))


def _in_turn(view: View, spot: Spot) -> Placement | None:
    place = ahead_of_text(view, spot) if view.regime == "longest-match" else None
    return place if place and view.is_cacheable(place.behind()) else None


def _grade(place: Placement) -> Severity | None:
    view, cause = place.view, place.spot.cause
    lifetime = cause.lifetime
    if place.covering:
        if lifetime is Lifetime.REQUEST:
            return Severity.ERROR if place.is_total else Severity.WARNING
        is_turn = place.spot.block.section == "messages" and not place.spot.block.markers
        if is_turn or (place.earlier and not view.is_cacheable(place.behind())):
            return None
    elif (
        view.regime == "longest-match"
        and not view.has_history
        and view.is_cacheable(place.ahead())
        and not view.is_cacheable(place.behind())
    ):
        return None if lifetime is Lifetime.DAY else Severity.NOTE
    # An id that other code keeps in a field mostly names a record, which lasts.
    is_kept = cause.kind is CauseKind.RANDOM and cause.probed and lifetime is not Lifetime.REQUEST
    is_minor = (
        lifetime is Lifetime.DAY or (is_kept and view.request.partial) or place.may_follow_marker
    )
    return Severity.NOTE if is_minor else Severity.WARNING


def _advice(place: Placement) -> str:
    steadier = _STEADIER.get(place.spot.cause.what)
    return advice.completed(steadier, place.view) if steadier else place.how_to_move


def _split(place: Placement) -> Repair | None:
    """Splitting helps only where this block holds the request's last marker."""
    block, cause = place.spot.block, place.spot.cause
    last = place.view.marks[-1] if place.view.marks else None
    if last is None or last.position != place.spot.position or block.section != "system":
        return None
    if last.marker.placed_by != "block" or not block.span or not cause.entry:
        return None
    if not advice.may_follow_system_marker(place.view):
        return None
    inside = cause.place.path == block.span.path
    return Repair(
        RepairKind.SPLIT_BLOCK, block.span, False, volatile=cause.place if inside else cause.entry
    )
