"""What stands around a varying value, which decides what it costs."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, Spot, View
from prefixlint.findings import Finding, Repair, Severity, Step
from prefixlint.prompt.call_facts import MAY_START, UNSEEN_SETTINGS
from prefixlint.prompt.request import CauseKind, Guard, Lifetime, compatible

_IN_ANY_TURN = (CauseKind.CLOCK, CauseKind.RANDOM, CauseKind.ORDER)
_PLACES = {"tools": "the tools", "system": "the system prompt", "messages": "an early message"}


class _Stretch(NamedTuple):
    position: int
    length: int
    guard: Guard


def least_sent(texts: list[tuple[str, Guard]]) -> list[tuple[str, bool]]:
    """Each text, with whether it is in the shortest request that the branches allow."""
    least = _least([_Stretch(n, len(text), guard) for n, (text, guard) in enumerate(texts)])
    sure = {stretch.position for stretch in least}
    return [(text, position in sure) for position, (text, _) in enumerate(texts)]


def _least(stretches: list[_Stretch]) -> list[_Stretch]:
    """Those that are always sent, and the shorter side of each branch."""
    found, sides = [], defaultdict[int, list[_Stretch]](list)
    for stretch in stretches:
        if stretch.guard:
            first = min(stretch.guard, key=abs)
            sides[first].append(stretch._replace(guard=stretch.guard - {first}))
        else:
            found.append(stretch)
    for literal in sides:
        if literal > 0 and -literal in sides:
            both = _least(sides[literal]), _least(sides[-literal])
            found += min(both, key=lambda side: sum(stretch.length for stretch in side))
    return found


def _fixed_start_of_messages(view: View) -> list[tuple[str, bool]]:
    parts = ((block, part) for block in view.blocks[view.first_message :] for part in block.parts)
    fixed = takewhile(lambda pair: pair[1].text is not None, parts)
    return [(p.text, not (p.optional or b.optional)) for b, p in fixed if p.text]


@dataclass(frozen=True)
class Placement:
    view: View
    spot: Spot
    earlier: Mark | None  # the last marker ahead of it
    covering: Mark | None  # the first marker on or behind it

    @property
    def where(self) -> str:
        return _PLACES[self.spot.block.section]

    @property
    def is_sure(self) -> bool:
        """Whether the value and its marker are sent together, whatever the options."""
        marker = self.covering.marker if self.covering else None
        return not self.spot.cause.conditional and not (marker and marker.conditional)

    @property
    def is_total(self) -> bool:
        """Whether no call at all reads the entry. The later rounds of a turn do."""
        return self.is_sure and not self.spot.cause.per_turn

    @property
    def has_history(self) -> bool:
        """Whether turns stand behind it that were sent with another value."""
        cause = self.spot.cause
        return self.view.has_history_with(self.spot.block.guard | cause.guard, not cause.per_turn)

    @property
    def opens_tool_loop(self) -> bool:
        """Whether it is in the newest turn, with only the rounds that answer that behind it."""
        position, _, block, _, cause = self.spot
        later = (b for b in self.view.blocks[position + 1 :] if b.message != block.message)
        return block.section == "messages" and cause.per_turn and all(b.in_round for b in later)

    @property
    def spoils_own_marker(self) -> bool:
        """Whether its message has a marker, and fixed text that other requests could read."""
        view, covering = self.view, self.covering
        is_own = covering and view.blocks[covering.position].message == self.spot.block.message
        return bool(is_own) and view.is_cacheable(self.at_stake())

    @property
    def how_to_move(self) -> str:
        if self.opens_tool_loop:
            return advice.behind_fixed_text(self.view)
        return advice.move_value(self.view, self.spot.block.section)

    @property
    def is_doubtful(self) -> bool:
        """Whether the source leaves open that the value stands here. It is then a note at most."""
        return self.spot.cause.unconfirmed or self._may_be_unprinted

    @property
    def _may_be_unprinted(self) -> bool:
        """Whether it is handed over whole, or stored by other code, and its use is not seen."""
        cause = self.spot.cause
        if cause.probed and self.spot.block.section == "messages":
            return True  # what other code has stored is the same from then on
        is_handed_over = cause.entry is None and cause.kind is CauseKind.DATA and not cause.decides
        return is_handed_over and self.view.only_relays

    @property
    def may_follow_marker(self) -> bool:
        """Whether it is set apart from a system block that settings out of sight may mark."""
        view, position = self.view, self.spot.position
        is_apart = any(block.section == "system" for block in view.blocks[:position])
        return is_apart and UNSEEN_SETTINGS in view.request.settings and not view.marks

    def ahead(self) -> list[tuple[str, bool]]:
        position, offset, block, _, _ = self.spot
        own = [(p.text, not p.optional) for p in block.parts[:offset] if p.text]
        return self.view.parts(self.view.blocks[:position]) + own

    def behind(self) -> list[tuple[str, bool]]:
        """The known text between the value and the end of the reusable part."""
        position, offset, block, part, _ = self.spot
        end = (
            self.covering.position + 1
            if self.covering
            else max(self.view.first_message, position + 1)
        )
        if block.section == "messages" and not self.covering:
            end += sum(other.message == block.message for other in self.view.blocks[end:])
        later = [(block, block.parts[offset + 1 :])]
        later += [(b, b.parts) for b in self.view.blocks[position + 1 : end] if not b.deferred]
        texts = [(p.text, b.guard | p.guard) for b, parts in later for p in parts if p.text]
        known = block.guard | part.guard
        return least_sent([(t, guard - known) for t, guard in texts if compatible(guard, known)])

    def at_stake(self) -> list[tuple[str, bool]]:
        view = self.view
        if view.regime == "longest-match" or (view.regime is None and not self.covering):
            return self.behind()
        kept = view.parts(view.blocks[: self.earlier.position + 1]) if self.earlier else []
        return self.ahead()[len(kept) :] + self.behind()

    def lost(self) -> list[tuple[str, bool]]:
        """A change loses the later entries too, as one of tools does the system prompt's."""
        view, guard = self.view, self.spot.block.guard | self.spot.cause.guard
        if self.covering is None:
            is_matched_on = view.regime == "longest-match" and self.spot.block.section != "messages"
            return self.at_stake() + (_fixed_start_of_messages(view) if is_matched_on else [])
        ends = [
            view.first_message if view.is_on_last_block(mark) else mark.position + 1
            for mark in view.marks_with(guard)
        ]
        ends += [view.first_message] if view.adds_own_entry and view.has_history else []
        later = view.blocks[self.covering.position + 1 : max(ends)]
        return self.at_stake() + view.parts(b for b in later if compatible(b.guard, guard))

    def report(
        self, code: str, severity: Severity, message: str, remedy: str, repair: Repair | None = None
    ) -> Report:
        cause, block = self.spot.cause, self.spot.block
        steps = cause.steps
        if cause.decides and block.section == "tools" and block.span:
            steps += (Step(block.span, "and so whether this tool is sent"),)
        elif block.section == "messages" and block.type != "text" and block.span:
            steps += (Step(block.span, "it is sent in this block"),)
        trace = self.view.trace(*steps, mark=self.covering)
        ttl = (self.covering.marker.ttl or self.view.rules.default_ttl) if self.covering else None
        finding = Finding(
            code,
            Severity.NOTE if self.is_doubtful else severity,
            message,
            remedy,
            cause.place,
            trace,
            write_ttl=ttl,
            repair=repair or cause.repair,
        )
        return Report(finding, self.view, cause, self.lost)


def placement(view: View, spot: Spot) -> Placement | None:
    """None where a change costs nothing: behind the last marker, or in a turn of its own."""
    position, _, block, _, cause = spot
    marks = view.marks_with(cause.guard | block.guard)
    earlier = next((mark for mark in reversed(marks) if mark.position < position), None)
    covering = next((mark for mark in marks if mark.position >= position), None)
    if covering is None and earlier is not None:
        place = Placement(view, spot, earlier, None)
        is_lost = view.adds_own_entry and cause.lifetime is Lifetime.REQUEST and place.has_history
        return place if is_lost and block.section != "messages" else None
    if earlier and cause.per_turn and block.section == "system":
        place = Placement(view, spot, earlier, covering)
        # All that follows is this turn's own, and its rounds share the value.
        return place if place.has_history or view.is_cacheable(place.behind()) else None
    is_stamp = cause.kind in (CauseKind.CLOCK, CauseKind.RANDOM)
    if is_stamp and cause.lifetime is Lifetime.REQUEST and view.opens_history(position):
        return Placement(view, spot, earlier, covering)
    if block.section == "messages":
        if _may_open_held(view, spot):
            place = Placement(view, spot, earlier, covering)
            return place if view.is_cacheable(place.behind()) else None
        if covering is None or block.stored or block.role in ("system", None):
            return None
        follows_history = any(
            b.stored or b.repeated or b.role != "user"
            for b in view.blocks[view.first_message : position + 1]
        )
        if follows_history and (
            block.role != "user" or block.type != "text" or cause.kind not in _IN_ANY_TURN
        ):
            return None
        if view.in_final_turn(position) and view.is_on_last_block(covering):
            return None
        place = Placement(view, spot, earlier, covering)
        if is_stamp and place.opens_tool_loop and (follows_history or not place.spoils_own_marker):
            return None  # the rounds behind it share the value
    return Placement(view, spot, earlier, covering)


def _may_open_held(view: View, spot: Spot) -> bool:
    """Whether a system message leads, in the request that starts a held conversation."""
    request, turns = view.request, view.blocks[view.first_message + 1 : spot.position + 1]
    # A field that keeps the id is not seen to start empty, but a prompt for some requests shows it.
    may_start = MAY_START in request.settings or spot.block.optional or spot.part.optional
    return request.continued is not None and may_start and all(t.role == "system" for t in turns)


def ahead_of_text(view: View, spot: Spot) -> Placement | None:
    """A value in a turn that no later request repeats, where only fixed text behind it is lost."""
    block = spot.block
    if block.section != "messages" or block.stored or spot.cause.decides or view.has_history:
        return None
    marks = view.marks_with(block.guard)
    earlier = next((mark for mark in reversed(marks) if mark.position < spot.position), None)
    covering = next((mark for mark in marks if mark.position >= spot.position), None)
    return Placement(view, spot, earlier, covering) if covering or not earlier else None


def ahead_of_history(view: View, spot: Spot) -> Placement | None:
    """A value in a turn that is made for each request, and is put before the stored ones."""
    position, block = spot.position, spot.block
    turns = view.blocks[view.first_message : position + 1]
    if view.marks or block.role != "user" or any(turn.stored for turn in turns):
        return None
    leads = any(b.stored and b.span for b in view.blocks[position + 1 :])
    return Placement(view, spot, None, None) if leads else None
