"""PFX402: a long stable prefix, sent with no marker to a provider that needs one."""

from collections.abc import Iterator
from itertools import takewhile

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.request import Lifetime


def check(view: View) -> Iterator[Report]:
    request = view.request
    # A framework, or a block that cannot be seen, may bring a marker of its own.
    if view.written or request.open or request.translates or request.platform == "bedrock":
        return
    if request.dialect != "anthropic" or any(
        b.type == "unknown" and not b.earlier for b in view.blocks
    ):
        return
    prefix = view.blocks[: view.first_message]
    stable = view.parts(
        takewhile(lambda b: all(p.lifetime.rank <= Lifetime.UNKNOWN.rank for p in b.parts), prefix)
    )
    if view.is_cacheable(stable):
        message = (
            "this prefix is long enough to cache, but Anthropic caches nothing without a marker"
        )
        advice = (
            'add `"cache_control": {"type": "ephemeral"}` to the last block of the system prompt'
        )
        yield Report(
            Finding("PFX402", Severity.NOTE, message, advice, request.span, view.trace()),
            view,
            at_stake=stable,
        )
