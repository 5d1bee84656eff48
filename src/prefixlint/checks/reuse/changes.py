"""The places where the next request may differ from this one."""

from collections.abc import Iterator
from dataclasses import dataclass

from prefixlint.checks.reuse.evidence import Claim, Evidence
from prefixlint.checks.reuse.verdict import Point, Reason
from prefixlint.checks.view import View
from prefixlint.prompt.request import Cause, CauseKind, Guard, Lifetime

# What these rules find leaves nothing to read. The others cost what follows their cause, or else
# the history.
_TOTAL_LOSS = ("PFX203", "PFX304", "PFX401", "PFX403", "PFX404")
_SOME_CALLS = ("PFX301", "PFX302", "PFX303", "PFX307", "PFX405")


@dataclass(frozen=True)
class Change:
    point: Point
    reason: Reason
    doubt: str = ""  # what must hold for it to be a change at all
    guard: Guard | None = None  # its branches, if it is not always sent
    per_turn: bool = False
    claim: Claim | None = None

    @property
    def is_certain(self) -> bool:
        return not self.doubt and self.guard is None


def changes(view: View, evidence: Evidence) -> list[Change]:
    """In order. The last is the end of the request, behind which nothing can be read."""
    found = [*_of_parts(view, evidence.doubted)]
    parts = {change.point: change for change in found}
    for claim in evidence.claims:
        if claim.is_fault and _on_every_call(view, claim):
            point, cause = place_of(view, claim), claim.cause
            part = parts.get(point) if cause else None
            doubt = part.doubt if part else _doubt_of(cause, set()) if cause else ""
            if not claim.is_seen:
                doubt = "the finding's path reaches this request"
            guard = part.guard if part else None
            per_turn = bool(cause and cause.per_turn)
            found.append(Change(point, reason_of(claim), doubt, guard, per_turn, claim))
    text = "the history only grows" if view.has_history else "nothing in it is seen to vary"
    found.append(Change(Point(len(view.blocks)), Reason(text)))
    return sorted(found, key=lambda change: (change.point, -_gravity(change.claim)))


def reason_of(claim: Claim) -> Reason:
    return Reason(claim.finding.message, claim.finding.span, claim.finding.code)


def place_of(view: View, claim: Claim) -> Point:
    if loses_all(view, claim):
        return Point(0)
    if claim.role in ("tools", "system"):  # it is in the first text of that section that is unknown
        own = [(n, block) for n, block in enumerate(view.blocks) if block.section == claim.role]
        holes = (
            Point(position, offset)
            for position, block in own
            for offset, part in enumerate(block.parts)
            if part.lifetime is Lifetime.UNKNOWN
        )
        return next(holes, Point(own[0][0] if own else 0))
    spots = (Point(s.position, s.offset) for s in view.spots() if s.cause == claim.cause)
    return next(spots, Point(view.first_message))


def loses_all(view: View, claim: Claim) -> bool:
    finding, settings = claim.finding, view.request.settings
    names = settings.keys() & view.rules.system_invalidating_settings
    # A marker that is dropped leaves the others to work.
    is_only_marker = finding.code == "PFX303" and claim.is_seen and len(view.marks) < 2
    return (
        claim.rejected
        or finding.code in _TOTAL_LOSS
        or is_only_marker
        or any(settings[name].span == finding.span for name in names)
    )


def _gravity(claim: Claim | None) -> int:
    return 1 + claim.finding.severity.rank + claim.rejected if claim else 0


def _on_every_call(view: View, claim: Claim) -> bool:
    """Else some calls still share an entry, such as those of one process or conversation."""
    cause = claim.cause
    if cause is None or cause.kind is CauseKind.MARKERS:
        return loses_all(view, claim) or claim.finding.code not in _SOME_CALLS
    return cause in view.request.history or cause.lifetime is Lifetime.REQUEST


def _of_parts(view: View, doubted: set[Cause]) -> Iterator[Change]:
    varying = [
        (Point(position, offset), block, part)
        for position, block in enumerate(view.blocks)
        if not (block.stored or block.earlier or block.deferred)
        for offset, part in enumerate(block.parts)
        if part.lifetime is Lifetime.REQUEST
        or (part.lifetime is Lifetime.UNKNOWN and _is_new_turn(view, position))
    ]
    matches_text = view.regime != "markers" and not view.marks
    guards = [block.guard | part.guard for _, block, part in varying]
    for number, (point, block, part) in enumerate(varying):
        causes = (cause for cause in part.causes if cause.lifetime is Lifetime.REQUEST)
        cause = min(causes, key=lambda cause: bool(_doubt_of(cause, doubted)), default=None)
        what = cause.what if cause else part.reason
        is_unknown = part.lifetime is Lifetime.UNKNOWN
        text = "reuse ends at " + ("the new turn" if is_unknown else f"{what}, new on every call")
        doubt = _doubt_of(cause, doubted) if cause else ""
        is_input = block.section == "messages" and (not cause or cause.kind is CauseKind.DATA)
        # Something in a new turn is new, but not all of it: one document takes many questions.
        if is_input and any(later <= guards[number] for later in guards[number + 1 :]):
            doubt = f"{what if cause else 'all of that turn'} is new on every call"
        elif is_input and part.text is None:
            doubt = ""
        # Text that is not known may be a whole prompt, with what varies at its end.
        if matches_text and not doubt and part.text is None and part.most_tokens is None:
            doubt = f"the unknown text with {what} has no long fixed start"
        yield Change(
            point,
            Reason(text, cause.place if cause else block.span),
            doubt,
            guards[number] if block.optional or part.optional else None,
            bool(cause and cause.per_turn),
        )


def _is_new_turn(view: View, position: int) -> bool:
    block = view.blocks[position]
    return block.role == "user" and not block.repeated and view.ends_request(position)


def _doubt_of(cause: Cause, doubted: set[Cause]) -> str:
    if cause.unconfirmed or cause in doubted:
        return f"{cause.what} does reach the prompt"
    if cause.decides or cause.kind is CauseKind.SELECTOR:
        return f"{cause.what} leads to another choice each time"
    return f"the branch with {cause.what} is taken" if cause.conditional else ""
