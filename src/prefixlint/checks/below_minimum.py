"""PFX401: a marked prefix that is too short to be cached."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, View
from prefixlint.findings import Finding, Severity, TokenRange
from prefixlint.prompt.request import Block, compatible
from prefixlint.prompt.wire import known_prefix

_FRAMING = 8  # tokens allowed for what the provider puts around each block
_TOOL_RENDERING = 1.5  # providers do not say how they print a schema
_UNKNOWN_OVERHEAD = 900  # above every published hidden tool prompt


def check(view: View, others: list[View]) -> Iterator[Report]:
    if view.request.partial or view.request.open:
        return
    reports = []
    for mark in view.marks[:16]:
        is_last = not any(
            other.position > mark.position for other in view.marks_with(mark.marker.guard)
        )
        if not is_last and _is_one_of_several(view, mark):
            continue
        blocks = [
            b
            for b in view.blocks[: mark.position + 1]
            if compatible(b.guard, mark.marker.guard) and not b.deferred
        ]
        one_turn = mark.marker.placed_by == "top-level" and not view.has_history
        if one_turn and (len(view.marks) > 1 or view.first_message == 0):
            continue
        known = [block for block in blocks if block.section != "messages"] if one_turn else blocks
        exact = (
            view.facts.counter.exact(known_prefix(view.request), view.model.id)
            if is_last and view.model
            else None
        )
        size = _size(view, known) if exact is None else TokenRange(exact, exact)
        # A far wider range than an estimate's comes from branches, and says nothing.
        if size and size.low < view.minimum.high and size.high - size.low < 2 * view.minimum.high:
            reports.append(_report(view, mark, size, is_last, one_turn))
    sure = [report for report in reports if report.finding.severity is Severity.WARNING]
    # A range that starts at nothing comes from branches, of which one may be long.
    unsure = [
        r for r in reports[-1:] if r.finding.tokens_at_stake and r.finding.tokens_at_stake.low
    ]
    for report in sure or unsure:
        if sure and _serves_others(report, others):
            report = replace(
                report, finding=structs.replace(report.finding, severity=Severity.NOTE)
            )
        yield report


def _is_one_of_several(view: View, mark: Mark) -> bool:
    """One setting of a library may place many markers, and none can be removed alone."""
    own = (other for other in view.marks if other.marker.span == mark.marker.span)
    return mark.marker.placed_by == "framework" and len(list(own)) > 1


def _serves_others(report: Report, others: list[View]) -> bool:
    """A marker in a shared helper does no harm to one short prompt, if others may be long."""
    return any(
        mark.marker.span == report.finding.span
        and not _size(other, list(other.blocks[: mark.position + 1]))
        for other in others
        if other.request.calls != report.view.request.calls and not other.request.partial
        for mark in other.marks
    )


def _size(view: View, blocks: list[Block]) -> TokenRange | None:
    """None if it is not known, or if it is plainly enough."""
    parts = [part for block in blocks for part in block.parts]
    if any(block.repeated or block.type not in ("text", "tool", "marker") for block in blocks):
        return None
    if any(part.text is None and part.most_tokens is None for part in parts):
        return None
    stretches = view.parts(blocks)
    if view.tokens(stretches, rough=True).low >= view.minimum.high:
        return None
    tools = view.parts(block for block in blocks if block.section == "tools")
    extra = _FRAMING * len(blocks) + sum(p.most_tokens or 0 for p in parts)
    if tools:
        overhead = (
            max((model.tool_overhead.high for model in view.models), default=0) or _UNKNOWN_OVERHEAD
        )
        extra += overhead + int(view.tokens(tools).high * (_TOOL_RENDERING - 1))
    return view.tokens(stretches) + TokenRange(0, extra)


def _report(view: View, mark: Mark, size: TokenRange, is_last: bool, one_turn: bool) -> Report:
    minimum = view.minimum
    short = size.high < minimum.low
    confirmed = all(model.confirmed for model in view.models)
    amount = f"{size.low:,}" if size.low == size.high else f"{size.low:,} to {size.high:,}"
    subject = (
        "the text ahead of the user turn"
        if one_turn
        else "the marked prefix"
        if is_last
        else "the prefix up to this marker"
    )
    needed = (
        f"{minimum.low:,}"
        if minimum.low == minimum.high
        else f"{minimum.low:,} to {minimum.high:,}"
    )
    message = (
        f"{subject} is {amount} tokens, {'under' if short else 'and may be under'} "
        f"the minimum of {needed} {_whose(view)}"
    )
    has_other_entry = view.adds_own_entry and view.has_history
    sure = short and is_last and confirmed and not one_turn and not has_other_entry
    if sure:
        message += (
            ", so the marker does nothing" if view.adds_own_entry else ", so nothing is cached"
        )
    remedy = advice.reach_minimum(view) if is_last else "remove it: a later marker covers its text"
    finding = Finding(
        "PFX401",
        Severity.WARNING if sure else Severity.NOTE,
        message,
        remedy,
        mark.marker.span,
        view.trace(mark=mark),
        size,
    )
    return Report(finding, view)


def _whose(view: View) -> str:
    setting = view.request.settings.get("model")
    if not view.models:
        lacking = (
            f"`prefixlint models` does not list `{view.model_ids[0]}`"
            if view.model_ids
            else "the model is not known"
        )
        return f"for this provider's models ({lacking})"
    remarks = [f"the default of {setting.assumed}"] if setting and setting.assumed else []
    remarks += [] if setting and setting.complete else ["the configured `default-model`"]
    remarks += (
        [] if all(model.confirmed for model in view.models) else ["its minimum is not confirmed"]
    )
    names = " and ".join(dict.fromkeys(model.id for model in view.models))
    return f"for {names}" + (f" ({'; '.join(remarks)})" if remarks else "")
