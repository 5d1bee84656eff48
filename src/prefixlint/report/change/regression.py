"""PFX501: a request that reused more at the base."""

from enum import Enum, auto

from prefixlint.catalogue import REUSE_REGRESSED
from prefixlint.checks import advice
from prefixlint.checks.reuse.verdict import State
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Span, Step, TokenRange
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.request import Cause, Lifetime
from prefixlint.report.change.edits import Edits
from prefixlint.report.change.reuse import Reuse


class _Why(Enum):
    MARKERS = auto()
    MODEL = auto()
    LENGTH = auto()
    ORDER = auto()


_HELP = {
    _Why.MARKERS: "put a cache marker on the last block that the next request sends again",
    _Why.MODEL: "keep the earlier model, or give this one a prefix that it caches",
    _Why.LENGTH: "move more fixed text ahead of what varies, or use a model with a lower minimum",
    _Why.ORDER: "move what varies back behind the stable text",
}


def regression(old: Reuse, new: Reuse, edits: Edits) -> Finding | None:
    can_be_told = new.is_cached or new.state is not State.UNKNOWN
    if not (old.is_cached and can_be_told) and not _lost_every_marker(old, new, edits):
        return None
    view, why = new.view, _why(old, new)
    lost = _lost(old, new)
    loses_history = old.covers_history and view.has_history and not new.covers_history
    if why is _Why.MODEL and old.is_long_enough and new.needs_history:
        lost = new.size
    elif new.is_cached and lost.low < view.minimum.low and not loses_history:
        return None
    if not _is_shown(why, old, new):
        return None
    span = _changed_line(why, old, new, edits)
    cause = _cause(new) if why is _Why.ORDER else None
    # A price assumes that every call misses.
    is_priced = not cause or cause.lifetime is Lifetime.REQUEST
    is_direct = view.regime == "markers" and not view.request.translates
    remedy = advice.add_markers(view) if why is _Why.MARKERS and is_direct else _HELP[why]
    steps = list(cause.steps) if cause else []
    if all(step.span != span for step in steps) and span != view.request.span:
        steps.append(Step(span, "the change is here"))
    return Finding(
        REUSE_REGRESSED,
        Severity.NOTE if view.is_switched_off else Severity.WARNING,
        f"this request was {old} and is now {new}: {_reason(why, old, new)}",
        f"{remedy}; if the loss is meant, add `# prefixlint: ignore[{REUSE_REGRESSED}]`",
        span,
        view.trace(*steps),
        lost if lost.high or old.has_unknown_text else None,
        model=view.model.id if view.model and is_priced else None,
        write_ttl=view.marks[-1].marker.ttl if cause and view.marks else None,
        at_least=loses_history or (old.has_unknown_text and not new.is_cached),
    )


def _lost_every_marker(old: Reuse, new: Reuse, edits: Edits) -> bool:
    """That loses whatever was read, so it needs no size, and no verdict on either side.

    What may add a marker out of sight, such as `**` arguments, could do so at the base too.
    """
    was, view = old.view, new.view
    had_cache = was.marks and old.state is not State.NOT
    needs_one = view.regime == "markers" or (
        view.regime is None and view.model_ids == was.model_ids
    )
    if not had_cache or view.written or view.adds_own_entry or not needs_one:
        return False
    return not any(edits.adding(key) for key in MARKER_KEYS)


def _why(old: Reuse, new: Reuse) -> _Why:
    was, view = old.view, new.view
    if len(view.written) < len(was.written) and view.regime != "longest-match":
        return _Why.MARKERS
    if was.model_ids != view.model_ids and (was.minimum, was.regime) != (view.minimum, view.regime):
        return _Why.MODEL
    # What still stands ahead of the end is short, and more text was deleted than was displaced.
    displaced = _uncovered(new) - _uncovered(old)
    deleted = old.size.low - new.size.low - displaced
    if not new.is_cached and new.size.high and deleted > max(displaced, 0):
        return _Why.LENGTH
    return _Why.ORDER if _cause(new) or new.verdict.reason.code else _Why.MARKERS


def _uncovered(reuse: Reuse) -> int:
    view = reuse.view
    return view.tokens(view.parts(view.blocks)).low - reuse.size.low


def _lost(old: Reuse, new: Reuse) -> TokenRange:
    """The text that has left the cached prefix and is still sent. Deleted text costs nothing."""
    count = new.view.tokens  # one tokenizer for both sides
    before, after = count(old.prefix), count(new.prefix)
    behind, now_behind = count(old.rest), count(new.rest)
    low = max(0, min(before.low - after.low, now_behind.low - behind.low))
    return TokenRange(low, max(low, min(before.high - after.high, now_behind.high - behind.high)))


def _is_shown(why: _Why, old: Reuse, new: Reuse) -> bool:
    """Whether the source shows the loss well enough to block a commit."""
    if why is _Why.MARKERS:
        return _unseen(new.view) <= _unseen(old.view)
    if why is _Why.ORDER:
        # Some losses are notes on purpose, such as a window on a history that has no marker.
        named = [f for f in new.verdict.findings if f.code == new.verdict.reason.code]
        return not named or any(finding.severity is not Severity.NOTE for finding in named)
    # A prefix that only may have been long enough has nothing to lose by being too short.
    return old.covers_history or old.is_long_enough


def _unseen(view: View) -> int:
    """The places where a marker could hide."""
    request = view.request
    return sum(b.type == "unknown" for b in view.blocks) + len(request.limits) + request.open


def _cause(new: Reuse) -> Cause | None:
    return new.obstacle.cause if new.obstacle else None


def _reason(why: _Why, old: Reuse, new: Reuse) -> str:
    view = new.view
    minimum = f"the minimum of {view.minimum.low:,} tokens"
    if view.is_switched_off or (view.regime == "markers" and not old.view.marks + view.marks):
        return new.verdict.reason.text
    if why is _Why.MARKERS:
        gone = len(view.written) < len(old.view.written)
        if gone and not view.written:
            return "its cache markers are gone"
        return "a cache marker is gone" if gone else new.verdict.reason.text
    if why is _Why.MODEL and (new.needs_history or not new.is_cached):
        return f"its fixed prefix is under {minimum} for {' and '.join(view.model_ids)}"
    if why is _Why.LENGTH:
        return f"its prefix is now under {minimum}"
    cause = _cause(new) if why is _Why.ORDER else None
    if cause is None:
        return new.verdict.reason.text
    each = (
        "" if cause.lifetime is Lifetime.REQUEST else f", so each {cause.lifetime} writes it anew"
    )
    return f"{cause.what} now stands ahead of stable text{each}"


def _changed_line(why: _Why, old: Reuse, new: Reuse, edits: Edits) -> Span:
    request, view = new.view.request, new.view
    suspects: list[Span | None] = []
    if why is _Why.MARKERS:
        suspects += [edits.replacing(mark.marker.span) for mark in reversed(old.view.written)]
    elif why is _Why.MODEL:
        setting = request.settings.get("model")
        suspects += [edits.within(setting.span)] if setting else []
        suspects += [edits.adding(name) for name in view.model_ids]
    elif why is _Why.ORDER and (cause := _cause(new)):
        suspects += [edits.within(s) for s in (cause.place, *(t.span for t in cause.steps))]
    return (
        next(filter(None, suspects), None)
        or edits.of_text("\n".join(text for text, _ in old.prefix))
        or edits.near([*request.spans, *request.cause_spans])
        or request.span
    )
