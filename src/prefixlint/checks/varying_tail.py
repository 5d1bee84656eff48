"""PFX304: the only marker is on a turn that no later request repeats."""

from collections.abc import Iterator
from functools import partial

from prefixlint.checks import advice, invalid_options
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.call_facts import CHAT_API, PREWARM
from prefixlint.prompt.request import Lifetime


def check(view: View, others: list[View]) -> Iterator[Report]:
    request, marks = view.request, view.marks
    turns = view.blocks[view.first_message :]
    if request.partial or view.has_history or not turns or view.regime == "longest-match":
        return
    if not all(map(view.is_on_last_block, marks)):
        return
    if not marks and (request.open or not view.adds_own_entry):
        return
    if view.setting(PREWARM) == "true" or any(invalid_options.faults(view)):
        return
    final = [block for block in turns if block.message == turns[-1].message]
    stable = view.blocks[: len(view.blocks) - len(final)]
    varies = any(
        part.lifetime in (Lifetime.UNKNOWN, Lifetime.REQUEST)
        for block in final
        for part in block.parts
    )
    if not varies or view.varies_per_request(stable) or _is_continued(view, others):
        return
    if not view.is_cacheable(view.parts(stable)):
        return
    mark = marks[0] if marks else None
    which = "the only marker is" if mark else "with no marker, this model writes its cache entry"
    message = (
        f"{which} at the end of a user turn that no later request repeats, so "
        "every call pays for a write and none reads"
    )
    ttl = (mark and mark.marker.ttl) or view.default_ttl
    finding = Finding(
        "PFX304",
        Severity.WARNING,
        message,
        advice.mark_ahead_of_question(view),
        mark.marker.span if mark else request.span,
        view.trace(mark=mark),
        write_ttl=ttl,
    )
    yield Report(finding, view, at_stake=partial(view.parts, stable))


def _is_continued(view: View, others: list[View]) -> bool:
    """Whether another call sends this very turn again, with more behind it."""
    if any(_may_follow(other, view, others) for other in others):
        return True
    last = view.blocks[-1]
    nearby = (
        o for o in others if o.request.span.path == view.request.span.path and not o.request.partial
    )
    return any(
        block.span == last.span
        for other in nearby
        if other.request.span != view.request.span
        for block in other.blocks[:-1]
    )


def _may_follow(later: View, first: View, others: list[View]) -> bool:
    """Whether it takes the id of a reply from out of sight, which may be that of `first`."""
    sources, request = later.request.continued, first.request
    if sources is None or CHAT_API in request.settings or later.model_ids != first.model_ids:
        return False
    return not any(other.request.span in sources for other in others)
