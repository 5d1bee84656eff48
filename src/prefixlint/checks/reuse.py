"""Whether a request is cached: how much of it a later one reads, and what ends that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from prefixlint.checks.report import Report
from prefixlint.checks.runner import PROJECT_RULES, RULES
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Span, TokenRange
from prefixlint.prompt.request import Block, Lifetime, Part

# What these rules find leaves nothing to read. The others cost what follows their cause, or else
# the history.
_TOTAL_LOSS = ("PFX203", "PFX303", "PFX304", "PFX401", "PFX403", "PFX404")
_REJECTIONS = ("PFX301", "PFX302")
# Notes that are sure of a loss, though it is not worth blocking a commit for.
_CERTAIN_NOTES = ("PFX106", "PFX107")
# What must hold for each other note to cost nothing.
_RISKS = {
    "PFX104": "a listing keeps its order",
    "PFX306": "no empty or thinking block is marked",
}
_NEXT_TO_NOTHING = 32  # tokens
# A provider adds text of its own around blocks and tools, which may count towards the minimum.
_FRAMING = 8
_TOOL_OVERHEAD = 900


class State(StrEnum):
    CACHED = "cached"
    PARTLY = "partly cached"
    NOT = "not cached"
    UNKNOWN = "cannot tell"


class Point(NamedTuple):
    position: int  # of a block
    offset: int = 0  # of a part within it


@dataclass(frozen=True)
class Reason:
    text: str
    span: Span | None = None
    code: str | None = None  # of the finding that `check` reports


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: Reason
    end: Point  # of what a later request can read, were it long enough
    tokens: TokenRange  # the known text up to there
    at_least: bool  # text of unknown size stands there too
    unknown: list[tuple[Block, Part]]  # what is taken not to vary
    findings: list[Finding]
    assumes: tuple[str, ...] = ()  # what the state rests on, beside the unknown values

    def because(self, state: State, text: str) -> "Verdict":
        return replace(self, state=state, reason=Reason(text))

    def reworded(self, template: str) -> "Verdict":
        return replace(self, reason=replace(self.reason, text=template.format(self.reason.text)))


def judge(view: View, others: list[View], findings: Sequence[Finding]) -> Verdict:
    """`findings` are those of the whole project, so no verdict rests on one that `check` drops."""
    reports = list(_reports(view, others, findings))
    faults = sorted(
        ((_place(view, r), r) for r in reports if _is_fault(r.finding)),
        key=lambda fault: (fault[0], not fault[1].rejected, -fault[1].finding.severity.rank),
    )
    change, reason = _first_change(view)
    fault = next((r for place, r in faults if place <= change and _on_every_call(r)), None)
    if fault:
        change = _place(view, fault)
    end = _end_of_entry(view, change, through_history=fault is None)
    ahead = _ahead(view, end)
    fault = fault or next((report for _, report in faults), None)
    if fault:
        reason = Reason(fault.finding.message, fault.finding.span, fault.finding.code)
    verdict = Verdict(
        State.UNKNOWN,
        reason,
        end,
        view.tokens([(p.text, not (p.optional or b.optional)) for b, p in ahead if p.text]),
        any(part.text is None or block.repeated for block, part in ahead),
        list(_unknown(view, _first_change(view)[0])),
        list(dict.fromkeys(report.finding for report in reports)),
    )
    if fault and fault.rejected:
        return replace(verdict, state=State.NOT)
    return _without_a_cache(view, verdict) or _with_a_cache(view, verdict, change)


def _is_fault(finding: Finding) -> bool:
    return finding.severity is not Severity.NOTE or finding.code in _CERTAIN_NOTES


def _reports(view: View, others: list[View], findings: Sequence[Finding]) -> Iterator[Report]:
    """`check` gives one finding for a cause, however many requests it reaches."""
    own = [report for rule in RULES for report in rule(view)]
    own += [report for rule in PROJECT_RULES for report in rule(view, others)]
    for report in own:
        mine, birth = report.finding, report.cause.birth if report.cause else None
        same = [
            f
            for f in findings
            if f.code == mine.code
            and (f.span == mine.span or any(s.span == birth for s in f.trace))
        ]
        if same:
            shown = max(same, key=lambda f: (f.span == mine.span, f.severity.rank))
            # Another request may have made the finding graver than it is here.
            is_graver = mine.severity is Severity.NOTE
            yield report if is_graver else replace(report, finding=shown)


def _place(view: View, report: Report) -> Point:
    if report.rejected or report.finding.code in _TOTAL_LOSS:
        return Point(0)
    settings = view.request.settings
    for name in view.rules.system_invalidating_settings:
        if name in settings and settings[name].span == report.finding.span:
            return Point(0)
    spots = (Point(s.position, s.offset) for s in view.spots() if s.cause == report.cause)
    return next(spots, Point(view.first_message))


def _on_every_call(report: Report) -> bool:
    """Else some calls still share an entry: those of one process, conversation or tool loop."""
    cause = report.cause
    if cause is None:
        return report.rejected or report.finding.code not in ("PFX301", "PFX307", "PFX405")
    return cause in report.view.request.history or cause.lifetime is Lifetime.REQUEST


def _first_change(view: View) -> tuple[Point, Reason]:
    """The first text that the next request does not send again."""
    for position, block in enumerate(view.blocks):
        if block.stored or block.earlier or block.deferred:
            continue
        is_new_turn = block.role == "user" and not block.repeated and view.ends_request(position)
        for offset, part in enumerate(block.parts):
            if part.lifetime is Lifetime.REQUEST:
                cause = next((c for c in part.causes if c.lifetime is Lifetime.REQUEST), None)
                text = f"reuse ends at {cause.what if cause else part.reason}, new on every call"
                return Point(position, offset), Reason(text, cause.place if cause else block.span)
            if is_new_turn and part.lifetime is Lifetime.UNKNOWN:
                return Point(position, offset), Reason("reuse ends at the new turn", block.span)
    text = "the history only grows" if view.has_history else "nothing in it is seen to vary"
    return Point(len(view.blocks)), Reason(text)


def _end_of_entry(view: View, change: Point, through_history: bool) -> Point:
    """An entry serves only if nothing ahead of its marker has changed."""
    if view.regime != "markers" and not view.marks:
        return change
    ends = [mark.position + 1 for mark in view.marks]
    ends += [len(view.blocks)] if view.adds_own_entry else []
    # The entry that one turn writes at its end is read by the next.
    if through_history and view.has_history and change.position >= view.first_message:
        moving = (
            m.marker.placed_by != "block" or any(b.repeated for b in view.blocks[: m.position + 1])
            for m in view.marks
            if m.position >= view.first_message
        )
        if any(moving) or any(end > change.position for end in ends):
            ends.append(change.position)
    return Point(max((end for end in ends if end <= change.position), default=0))


def _ahead(view: View, end: Point) -> list[tuple[Block, Part]]:
    return [
        (block, part)
        for position, block in enumerate(view.blocks)
        for offset, part in enumerate(block.parts)
        if (position, offset) < end and not block.deferred
    ]


def _unknown(view: View, change: Point) -> Iterator[tuple[Block, Part]]:
    """Up to the last marker, or else the first message. A turn is expected to hold anything."""
    end = max((mark.position + 1 for mark in view.marks), default=view.first_message)
    end = max(end, view.first_message) if view.adds_own_entry else end
    for position, block in enumerate(view.blocks[:end]):
        is_turn = block.section == "messages" and (
            block.stored
            or block.earlier
            or position >= change.position
            or (view.ends_request(position) and not block.repeated)
        )
        if not (is_turn or block.deferred):
            yield from ((block, part) for part in block.parts if part.lifetime is Lifetime.UNKNOWN)


def _without_a_cache(view: View, verdict: Verdict) -> Verdict | None:
    """The verdict on a request that asks for no cache, or is not seen to get one."""
    request = view.request
    if view.is_switched_off:
        return verdict.because(State.NOT, "caching is switched off, or this model has none")
    if request.partial or not view.blocks:
        text = "no call is seen to send this prompt" if view.blocks else "its prompt is not known"
        return verdict if verdict.reason.code else verdict.because(State.UNKNOWN, text)
    if request.continued is not None and not view.first_message and not verdict.reason.code:
        text = "it continues a conversation that the provider holds, whose start is not in sight"
        return verdict.because(State.UNKNOWN, text)
    if view.marks or view.adds_own_entry or view.regime != "markers":
        return None
    if view.provider in ("openai", "bedrock") or request.platform == "bedrock":
        text = "it has no cache marker, and what its provider then caches is not known"
        return verdict.because(State.UNKNOWN, text)
    if request.open:
        text = "no cache marker is seen, but a wrapper or `**` arguments may add one"
        return verdict.because(State.UNKNOWN, text)
    if not request.lost or not verdict.reason.code:
        text = "it has no cache marker, and Claude caches nothing without one"
        verdict = verdict.because(State.NOT, text)
    is_whole = not (view.has_unseen_blocks or request.open)
    return replace(verdict, state=State.NOT, assumes=() if is_whole else ("no marker is hidden",))


def _with_a_cache(view: View, verdict: Verdict, change: Point) -> Verdict:
    end, has_fault = verdict.end, bool(verdict.reason.code)
    unmarked = view.blocks[end.position : change.position]
    leaves_history = view.has_history and any(block.section == "messages" for block in unmarked)
    marks = [mark for mark in view.marks if mark.position < end.position]
    if not has_fault and marks and unmarked and len(marks) == len(view.marks):
        text = "reuse ends at the last marker" + ", ahead of the history" * leaves_history
        span = max(marks, key=lambda mark: mark.position).marker.span
        verdict = replace(verdict, reason=Reason(text, span))
    elif (
        not has_fault and not marks and view.regime != "longest-match" and end == Point(0) < change
    ):
        verdict = verdict.reworded("{}, and no marker is ahead of it")

    tokens, minimum = verdict.tokens, view.minimum
    grows = any(
        block.section == "messages" and (block.repeated or block.stored)
        for block in view.blocks[: end.position]
    )
    if _is_too_short(view, verdict):
        if tokens.high and not has_fault:
            is_all = change.position == len(view.blocks) == end.position
            verdict = verdict.reworded("it is too short" if is_all else "too short, as {}")
        if not has_fault and _is_optional(view, change):
            return verdict.reworded("not cached on some branches; {}")
        return replace(verdict, state=State.NOT)
    if not grows and tokens.low < minimum.low and tokens.high < 2 * minimum.low:
        return verdict if has_fault else verdict.reworded("cached only if it is long enough; {}")
    if not view.marks and tokens.high < _NEXT_TO_NOTHING and verdict.at_least:
        text = "its prompt is made by code that cannot be followed"
        return verdict if has_fault else verdict.because(State.UNKNOWN, text)

    conditions = {
        "the model needs no marker": view.regime is None and not view.marks,
        "an option turns its markers on": not view.adds_own_entry
        and {mark.marker.conditional for mark in view.marks} == {True},
        "it is long enough": tokens.low < minimum.high,
        "skipped code changes nothing": bool(view.request.limits) and not verdict.unknown,
        **{_RISKS[f.code]: True for f in verdict.findings if f.code in _RISKS and not _is_fault(f)},
    }
    if verdict.reason.code in _REJECTIONS:
        verdict = verdict.reworded("some calls fail: {}")
    loses = has_fault or leaves_history or view.is_cacheable(view.parts(unmarked))
    if (most := view.most_cached) and tokens.high > most:
        verdict = replace(verdict, tokens=TokenRange(min(tokens.low, most), most), at_least=False)
        if tokens.low > most and not has_fault:
            loses = True
            verdict = replace(verdict, reason=Reason(f"this model caches at most {most:,} tokens"))
    assumes = tuple(text for text, is_assumed in conditions.items() if is_assumed)
    return replace(verdict, state=State.PARTLY if loses else State.CACHED, assumes=assumes)


def _is_optional(view: View, point: Point) -> bool:
    """Whether it is text ahead of the messages that only some branches send."""
    if point.position >= view.first_message:
        return False
    block = view.blocks[point.position]
    return block.optional or any(part.optional for part in block.parts[point.offset :][:1])


def _is_too_short(view: View, verdict: Verdict) -> bool:
    ahead = _ahead(view, verdict.end)
    most = verdict.tokens.high + _FRAMING * verdict.end.position
    for block, part in ahead:
        if block.repeated or (part.text is None and part.most_tokens is None):
            return False
        most += part.most_tokens or 0
    has_tools = any(block.section == "tools" for block, _ in ahead)
    return most + _TOOL_OVERHEAD * has_tools < view.minimum.low
