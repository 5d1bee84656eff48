"""PFX402: a long stable prefix or a growing history with no marker, where one is needed."""

from collections.abc import Iterator
from itertools import takewhile

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.request import Lifetime


def check(view: View) -> Iterator[Report]:
    if view.request.lost:
        return
    if not view.caches_nothing or not (found := _of_prefix(view)):
        found = _of_history(view)
    if found:
        yield found


def _of_history(view: View) -> Report | None:
    request = view.request
    if not view.needs_markers or view.may_be_marked_later:
        return None
    if not request.sending.loop or not any(block.earlier for block in view.blocks):
        return None
    if view.has_unseen_blocks or any(mark.position >= view.first_message for mark in view.written):
        return None
    message = (
        "the history grows with every call, and has no marker, so it is paid for in full each time"
    )
    remedy = advice.add_markers(view)
    return Report(
        Finding("PFX402", Severity.NOTE, message, remedy, request.span, view.trace()), view
    )


def _of_prefix(view: View) -> Report | None:
    request = view.request
    prefix = view.blocks[: view.first_message]
    stable = view.parts(
        takewhile(lambda b: all(p.lifetime.rank <= Lifetime.UNKNOWN.rank for p in b.parts), prefix)
    )
    if view.is_cacheable(stable):
        message = "this prefix is long enough to cache, but Claude caches nothing without a marker"
        remedy = advice.add_markers(view)
        return Report(
            Finding("PFX402", Severity.NOTE, message, remedy, request.span, view.trace()),
            view,
            at_stake=stable.copy,
        )
    return None
