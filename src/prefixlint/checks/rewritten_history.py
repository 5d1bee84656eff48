"""PFX106: a history whose beginning changes from turn to turn."""

from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.request import CauseKind


def check(view: View) -> Iterator[Report]:
    request = view.request
    turns = view.blocks[view.first_message :]
    if request.partial or not any(block.repeated or block.stored for block in turns):
        return
    mark = next((mark for mark in view.marks if mark.position >= view.first_message), None)
    is_cached = mark is not None or (view.adds_own_entry and bool(view.marks))
    if not is_cached and (view.marks or view.provider == "anthropic"):
        return
    for cause in request.history:
        if cause.kind is CauseKind.WINDOW:
            message = (
                f"{cause.what} drops the oldest turns on every call, so the history is "
                "never read from the cache"
            )
        elif cause.kind is CauseKind.UNSTORED:
            if mark is None or not view.in_final_turn(mark.position):
                continue
            message = "the marked turn is not stored as it is sent, so no later request matches it"
        elif cause.kind is CauseKind.PREPENDED:
            message = f"each turn puts another copy of {cause.what} in front of the history"
        else:
            message = (
                "earlier messages are edited as the conversation goes on, which loses "
                "the cache from there"
            )
        sure = is_cached and (cause.kind is CauseKind.WINDOW or not cause.conditional)
        # The tests that were left open may keep an edit to what has not been sent yet.
        sure = sure and not (cause.kind is CauseKind.EDIT and view.request.is_blurred)
        severity = Severity.WARNING if sure and not cause.weak else Severity.NOTE
        yield Report(
            Finding(
                "PFX106",
                severity,
                message,
                advice.completed(advice.REWRITES[cause.kind], view),
                cause.place,
                view.trace(*cause.steps, mark=mark),
            ),
            view,
            cause,
        )
