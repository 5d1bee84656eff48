"""How long the part of a request is that a later one can read.

Counting loads a vocabulary, so each question is first put to bounds that need none.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from prefixlint.checks.placement import least_sent
from prefixlint.checks.reuse.changes import Change
from prefixlint.checks.reuse.verdict import Point
from prefixlint.checks.view import View
from prefixlint.findings import TokenRange
from prefixlint.prompt.request import Block, Part
from prefixlint.prompt.wire import known_prefix

# A provider adds text of its own around blocks and tools, which may count towards the minimum.
_FRAMING = 8
_TOOL_OVERHEAD = 900


def end_of_entry(view: View, change: Change) -> Point:
    """An entry serves only if nothing ahead of its marker has changed."""
    point = change.point
    if view.regime != "markers" and not view.marks:
        return point
    ends = [mark.position + 1 for mark in view.marks]
    ends += [len(view.blocks)] if view.adds_own_entry else []
    # The entry that one turn writes at its end is read by the next.
    if not change.claim and view.has_history and point.position >= view.first_message:
        moving = (
            m.marker.placed_by != "block" or any(b.repeated for b in view.blocks[: m.position + 1])
            for m in view.marks
            if m.position >= view.first_message
        )
        if any(moving) or any(end > point.position for end in ends):
            ends.append(point.position)
    return Point(max((end for end in ends if end <= point.position), default=0))


class Prefix:
    """The text ahead of a point, less what `changes` cut off on their own branches."""

    def __init__(self, view: View, end: Point, changes: Sequence[Change] = ()) -> None:
        self.view, self.end = view, end
        cuts = [change for change in changes if not change.doubt]
        self.parts: list[tuple[Block, Part]] = [
            (block, part)
            for position, block in enumerate(view.blocks[: end.position + 1])
            for offset, part in enumerate(block.parts)
            if (position, offset) < end and not block.deferred
            if not any(_cuts(cut, Point(position, offset), block, part) for cut in cuts)
        ]
        self.has_unknown_text = any(p.text is None or b.repeated for b, p in self.parts)
        self.grows = any(
            b.section == "messages" and (b.repeated or b.stored) for b, _ in self.parts
        )

    def tokens(self) -> TokenRange:
        """Of the known text."""
        exact = self._exact()
        return self.view.tokens(self._text()) if exact is None else TokenRange(exact, exact)

    def reaches(self, needed: int) -> bool:
        exact = self._exact()
        return self.view.reaches(self._text(), needed) if exact is None else exact >= needed

    def is_under(self, needed: int) -> bool:
        if (exact := self._exact()) is not None:
            return exact < needed
        if any(b.repeated or (p.text is None and p.most_tokens is None) for b, p in self.parts):
            return False
        has_tools = any(block.section == "tools" for block, _ in self.parts)
        room = needed - _FRAMING * self.end.position - _TOOL_OVERHEAD * has_tools
        room -= sum(part.most_tokens or 0 for _, part in self.parts)
        every = [(text, True) for text, _ in self._text()]
        rough = self.view.tokens(every, rough=True)
        return rough.high < room or (rough.low < room and self.view.tokens(every).high < room)

    def _text(self) -> list[tuple[str, bool]]:
        known = [(block, part) for block, part in self.parts if part.text]
        least = least_sent([(part.text or "", block.guard | part.guard) for block, part in known])
        return [
            (text, is_sure and bool(b.guard or p.guard or not (b.optional or p.optional)))
            for (text, is_sure), (b, p) in zip(least, known, strict=True)
        ]

    @cached_property
    def countable(self) -> dict[str, Any] | None:
        """Its body, if `tokens --exact` can count it: that goes up to Claude's last marker."""
        view = self.view
        last = max((mark.position + 1 for mark in view.marks), default=None)
        fits = view.model and view.model.provider == "anthropic" and self.end.position == last
        return known_prefix(view.request) if fits else None

    def _exact(self) -> int | None:
        model = self.view.model
        return self.view.facts.counter.exact(self.countable, model.id) if model else None


def _cuts(change: Change, point: Point, block: Block, part: Part) -> bool:
    is_on_branch = bool(change.guard and change.guard <= block.guard | part.guard)
    return point == change.point or (point > change.point and is_on_branch)
