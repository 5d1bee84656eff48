"""What one request reuses on one side of a change, in a form that can be compared."""

from functools import cached_property

from prefixlint.checks.reuse.size import Prefix
from prefixlint.checks.reuse.verdict import Point, State
from prefixlint.checks.view import Spot, View
from prefixlint.findings import Severity
from prefixlint.prompt.request import Lifetime
from prefixlint.report.change.sides import Side
from prefixlint.report.text import amount

Stretches = list[tuple[str, bool]]  # known text, each with whether it is sure to be sent
_BY_INSTANCE = (Lifetime.PROCESS, Lifetime.CONVERSATION)


class Reuse:
    def __init__(self, side: Side, view: View) -> None:
        self.view = view
        self.verdict = verdict = side.verdicts[view]
        self.state = verdict.state
        prefix = Prefix(view, verdict.end)
        self.size, self.has_unknown_text = prefix.tokens(), prefix.has_unknown_text
        # A history that grows gets long enough, and so does text that is for some of the models.
        is_in_reach = verdict.needs_size and (prefix.grows or self.size.low >= view.minimum.low)
        self.is_cached = self.state in (State.CACHED, State.PARTLY) or is_in_reach
        self.covers_history = self.is_cached and prefix.grows
        self.tokens = self.size.low if self.is_cached else 0

    @cached_property
    def obstacle(self) -> Spot | None:
        """The first value that keeps requests from sharing what a marker, if any, asks for.

        A verdict is on the next call. A value that lasts for a process or a conversation leaves
        that alone, and counts where a rule blocks on it.
        """
        view = self.view
        faults = (f for f in self.verdict.findings if f.severity is not Severity.NOTE)
        blamed = {step.span for finding in faults for step in finding.trace}
        last = max((mark.position for mark in view.marks), default=len(view.blocks))
        for spot in view.spots():
            if spot.cause.lifetime is Lifetime.REQUEST:
                counts = (spot.position, spot.offset) >= self.verdict.end
            else:
                counts = spot.cause.lifetime in _BY_INSTANCE and spot.cause.birth in blamed
            if counts and spot.position <= last:
                return spot
        return None

    @cached_property
    def _end(self) -> Point:
        spot, marks = self.obstacle, self.view.marks
        if spot is None or (spot.position, spot.offset) >= self.verdict.end:
            return self.verdict.end
        ends = [mark.position + 1 for mark in marks if mark.position < spot.position]
        return Point(max(ends, default=0)) if marks else Point(spot.position, spot.offset)

    @cached_property
    def prefix(self) -> Stretches:
        """The text that any later request reads from the cache."""
        return self._stretches(reused=True)

    @cached_property
    def rest(self) -> Stretches:
        return self._stretches(reused=False)

    @property
    def is_long_enough(self) -> bool:
        return self.tokens >= self.view.minimum.high

    @property
    def needs_history(self) -> bool:
        """Whether the fixed text is known to be too short, so that conversations share nothing."""
        view = self.view
        shared = view.blocks[: view.first_message]
        if not self.covers_history or any(p.text is None for b in shared for p in b.parts):
            return False
        has_tools = any(block.section == "tools" for block in shared)
        hidden = max((m.tool_overhead.high for m in view.models), default=0) if has_tools else 0
        return self.size.high + hidden < view.minimum.low

    def __str__(self) -> str:
        """The verdict in the words of `explain`, to follow "was" or "is"."""
        label = self.verdict.label
        if self.state is State.UNKNOWN:
            if not self.verdict.needs_size:
                return "not known to be cached"
            label = (
                "cached only with a long history" if self.needs_history else "cached if long enough"
            )
        if self.needs_history or not (self.is_cached and self.size.high):
            return label
        more = " and the history" if self.covers_history else " plus unknown text"
        return f"{label} ({amount(self.size)} tokens{more if self.has_unknown_text else ''})"

    def _stretches(self, *, reused: bool) -> Stretches:
        return [
            (part.text, not (part.optional or block.optional))
            for position, block in enumerate(self.view.blocks)
            for offset, part in enumerate(block.parts)
            if part.text and not block.deferred
            if (self.is_cached and (position, offset) < self._end) == reused
        ]
