"""PFX405: a warm-up call that writes an entry which no real request reads."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity, Step
from prefixlint.prompt.call_facts import PREWARM, UNREAD_REPLY


def _is_warm_up(view: View) -> bool:
    limit = view.request.settings.get("max_tokens")
    # A reply of one token may be a classifier's answer.
    useless = {"0", "1"} if UNREAD_REPLY in view.request.settings else {"0"}
    is_short = limit and limit.values and limit.complete and set(limit.values) <= useless
    return bool(is_short) or view.setting(PREWARM) == "true"


def _end(view: View) -> int:
    """The block at which its first entry ends."""
    return view.marks[0].position if view.marks else len(view.blocks) - 1


def check(view: View, others: list[View]) -> Iterator[Report]:
    if not (view.marks or view.adds_own_entry) or not _is_warm_up(view):
        return
    real = [other for other in others if not other.request.partial and not _is_warm_up(other)]
    differences = [_difference(view, other) for other in real]
    if not real or not all(differences):
        return
    nearest, what = max(
        zip(real, differences, strict=True),
        key=lambda pair: (pair[1] == "model", pair[0].request.span.path == view.request.span.path),
    )
    message = (
        f"this warm-up differs from every real request in its {what}, so nothing "
        "reads what it writes"
    )
    advice = "send the model, tools and system prompt of the real requests, from one function"
    trace = (
        *view.trace(mark=next(iter(view.marks), None)),
        Step(nearest.request.span, "a real request"),
    )
    finding = Finding("PFX405", Severity.WARNING, message, advice, view.request.span, trace)
    yield Report(finding, view, at_stake=partial(view.parts, view.blocks[: _end(view) + 1]))


def _known_start(view: View, end: int) -> tuple[str, bool]:
    """The text up to the first thing that is not certain, and whether that is all of it."""
    blocks = view.blocks[: end + 1]
    texts = [None if p.optional or b.optional else p.text for b in blocks for p in b.parts]
    known = list(takewhile(lambda text: text is not None, texts))
    return "".join(map(str, known)), len(known) == len(texts)


def _difference(warm: View, real: View) -> str | None:
    ours, theirs = ({m.id for m in view.models} or set(view.model_ids) for view in (warm, real))
    if ours and theirs and not ours & theirs:
        return "model"
    if real.request.open or warm.request.open:
        return None
    tools = [[b for b in view.blocks if b.section == "tools"] for view in (warm, real)]
    if any(not one and any(not b.optional for b in other) for one, other in (tools, tools[::-1])):
        return "tools"
    first, second = (
        _known_start(warm, _end(warm))[0],
        _known_start(real, len(real.blocks))[0],
    )
    return None if first.startswith(second) or second.startswith(first) else "prefix"
