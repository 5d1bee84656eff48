"""Give a request its verdict. It is about the next one that the same code sends, on new input."""

from msgspec.structs import replace

from prefixlint.checks.reuse import assumptions
from prefixlint.checks.reuse.assumptions import FIXTURE, WRAPPER
from prefixlint.checks.reuse.changes import Change, changes, loses_all, place_of, reason_of
from prefixlint.checks.reuse.evidence import Evidence
from prefixlint.checks.reuse.size import Prefix, end_of_entry
from prefixlint.checks.reuse.verdict import Point, Reason, State, Verdict
from prefixlint.checks.view import View

_REJECTIONS = ("PFX301", "PFX302")


def judge(view: View, evidence: Evidence) -> Verdict:
    found = changes(view, evidence)
    first, end = found[0], end_of_entry(view, found[0])
    faults = (claim for claim in evidence.claims if claim.is_fault)
    fault = first.claim or min(faults, key=lambda claim: place_of(view, claim), default=None)
    verdict = Verdict(
        State.UNKNOWN,
        reason_of(fault) if fault else _where_reuse_ends(view, first, end),
        end,
        tuple(dict.fromkeys(claim.finding for claim in evidence.claims)),
        evidence.paths,
        tuple(dict.fromkeys(evidence.doubts)),
        tuple(dict.fromkeys(assumptions.unknown_values(view, end, first.point))),
    )
    if fault and fault.rejected:
        return replace(verdict, state=State.NOT, reason=reason_of(fault))
    if uncached := _without_a_cache(view, verdict):
        return uncached
    prefix = Prefix(view, end)
    if prefix.reaches(view.minimum.high):
        return _long_enough(view, verdict, first, prefix, evidence)
    if prefix.is_under(view.minimum.low):
        return _too_short(view, verdict, found)
    why = f"cached only if {'the history' if prefix.grows else 'it'} is long enough"
    if prefix.has_unknown_text and not any(part.text for _, part in prefix.parts):
        why = "the source does not show its text"
    verdict = _cannot_tell(verdict, why, assumptions.to_settle_size(view, prefix))
    return replace(verdict, needs_size=True)


def _worded(verdict: Verdict, text: str) -> Verdict:
    return replace(verdict, reason=replace(verdict.reason, text=text))


def _cannot_tell(verdict: Verdict, why: str, settled_by: str) -> Verdict:
    """A finding of `check` holds whatever else is not known, so it stays the reason."""
    code = verdict.reason.code
    lead = "some calls fail" if code in _REJECTIONS else "at most partly cached" if code else why
    return replace(_worded(verdict, f"{lead}; {verdict.reason.text}"), settled_by=settled_by)


def _where_reuse_ends(view: View, change: Change, end: Point) -> Reason:
    marks = [mark for mark in view.marks if mark.position < end.position]
    if marks and len(marks) == len(view.marks) and end.position < change.point.position:
        text = "reuse ends at the last marker"
        if view.has_history and change.point.position > max(end.position, view.first_message):
            text += ", ahead of the history"
        return Reason(text, max(marks, key=lambda mark: mark.position).marker.span)
    if end == Point(0) < change.point:
        return replace(change.reason, text=f"{change.reason.text}, and no marker is ahead of it")
    return change.reason


def _without_a_cache(view: View, verdict: Verdict) -> Verdict | None:
    """The verdict on a request that asks for no cache, or is not seen to get one."""

    def unseen(why: str, settled_by: str) -> Verdict:
        if verdict.reason.code:
            return _cannot_tell(verdict, why, settled_by)
        return replace(verdict, reason=Reason(why), settled_by=settled_by)

    request, names = view.request, " or ".join(assumptions.unmodelled(view))
    if view.is_switched_off:
        reason = Reason("caching is switched off, or this model has none")
        return replace(verdict, state=State.NOT, reason=reason)
    if request.partial:
        return unseen("no call is seen to send this prompt", WRAPPER)
    if not view.blocks:
        return unseen("its prompt is not known", FIXTURE)
    if request.continued is not None and not view.first_message:
        why = "it continues a conversation that the provider holds, whose start is not in sight"
        return unseen(why, FIXTURE)
    if view.marks or view.adds_own_entry or view.regime != "markers":
        return None
    if view.provider in ("openai", "bedrock") or request.platform == "bedrock":
        why = "it has no cache marker, and what its provider then caches is not known"
        return unseen(why, "add a marker, or read the hit rate with `prefixlint usage`")
    if request.open:
        return unseen(f"no cache marker is seen, but {names} may add one", FIXTURE)
    conditions = {
        f"no marker comes from {names}": names,
        "the code that was not read adds no marker": view.has_unseen_blocks,
        "no gateway or library adds a marker": request.translates or not view.needs_markers,
        "the model is Claude": assumptions.is_other_host(view),
    }
    if not (request.lost and verdict.reason.code):
        reason = Reason("it has no cache marker, and Claude caches nothing without one")
        verdict = replace(verdict, reason=reason)
    return replace(verdict, state=State.NOT, assumes=tuple(t for t, on in conditions.items() if on))


def _too_short(view: View, verdict: Verdict, found: list[Change]) -> Verdict:
    """The first change leaves too little. It is `not cached` if a certain one does so too."""
    first, has_fault = found[0], bool(verdict.reason.code)
    if any(change.claim and not change.doubt and loses_all(view, change.claim) for change in found):
        return replace(verdict, state=State.NOT)
    certain = next(change for change in found if change.is_certain)
    longest = Prefix(view, end_of_entry(view, certain), found)
    is_whole = first.point.position == len(view.blocks) == verdict.end.position
    text = verdict.reason.text
    if verdict.end > Point(0) and not has_fault:
        verdict = _worded(verdict, "it is too short" if is_whole else f"too short, as {text}")
    elif certain.per_turn:
        verdict = _worded(verdict, f"{text}; only the rounds of one tool loop share it")

    assumes = []
    if not longest.is_under(view.minimum.low):
        if not (first.doubt or has_fault):
            return _cannot_tell(verdict, "not cached on some branches", FIXTURE)
        assumes.append(first.doubt or "that branch is taken")
    # An output schema is lost with the first block, where only markers write an entry.
    adders = assumptions.adders(view) if longest.parts or view.regime != "markers" else []
    names = " or ".join(dict.fromkeys([*adders, *assumptions.unmodelled(view)]))
    if names and not (certain.point == Point(0) and view.blocks[0].section == "tools"):
        if not has_fault and (adders or view.request.open):
            return _cannot_tell(verdict, f"not cached, unless more comes from {names}", FIXTURE)
        assumes.append(f"nothing cacheable comes from {names}")
    if verdict.end > Point(0) and assumptions.possible_minimum(view).low < view.minimum.low:
        assumes.append(assumptions.of_minimum(view.minimum.low))
    return replace(verdict, state=State.NOT, assumes=tuple(assumes))


def _long_enough(
    view: View, verdict: Verdict, change: Change, prefix: Prefix, evidence: Evidence
) -> Verdict:
    end, has_fault = verdict.end, bool(verdict.reason.code)
    if verdict.reason.code in _REJECTIONS:
        verdict = _worded(verdict, f"some calls fail: {verdict.reason.text}")
    unmarked = view.blocks[end.position : change.point.position]
    leaves_history = view.has_history and (
        change.point.position < view.first_message
        or any(block.section == "messages" for block in unmarked)
    )
    loses = has_fault or leaves_history or view.is_cacheable(view.parts(unmarked))
    if not has_fault and (most := view.most_cached) and prefix.reaches(most + 1):
        loses = True
        verdict = replace(verdict, reason=Reason(f"this model caches at most {most:,} tokens"))
    if evidence.suspects and not loses:
        found = evidence.suspects[0]
        text = f"`check` reports {found.code} in code that may feed this request"
        return replace(verdict, reason=Reason(text, found.span), settled_by=FIXTURE)
    assumes = tuple(dict.fromkeys(assumptions.of_reuse(view, prefix, evidence)))
    return replace(verdict, state=State.PARTLY if loses else State.CACHED, assumes=assumes)
