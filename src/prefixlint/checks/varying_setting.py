"""PFX202 and PFX203: a setting or a cache key that changes between requests."""

from collections.abc import Iterator

from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import CauseKind, Lifetime

_KEY_CAUSES = (CauseKind.CLOCK, CauseKind.RANDOM, CauseKind.GROWTH)


def check_settings(view: View) -> Iterator[Report]:
    implicit = not view.marks and view.provider in ("openai", "gemini")
    if not any(block.earlier for block in view.blocks) or not (view.marks or implicit):
        return
    rules = provider_facts(view.provider) if implicit and view.provider else view.rules
    mark = next((mark for mark in view.marks if mark.position >= view.first_message), None)
    for name in (
        rules.invalidating_settings if mark or implicit else rules.system_invalidating_settings
    ):
        setting = view.request.settings.get(name)
        causes = [c for c in setting.causes if c.lifetime is Lifetime.REQUEST] if setting else []
        cause = next((c for c in causes if c.decides or c.kind is not CauseKind.DATA), None)
        if setting and cause:
            message = (
                f"`{name}` changes between the turns of one conversation, which loses "
                "what was cached"
            )
            trace = view.trace(*cause.steps, mark=mark or next(iter(view.marks), None))
            advice = f"keep `{name}` the same for the whole conversation"
            yield Report(
                Finding("PFX202", Severity.WARNING, message, advice, setting.span, trace), view
            )


def check_key(view: View) -> Iterator[Report]:
    setting = view.request.settings.get("prompt_cache_key")
    causes = (
        [c for c in setting.causes if c.kind in _KEY_CAUSES and c.lifetime is Lifetime.REQUEST]
        if setting
        else []
    )
    if setting and causes:
        message = f"`prompt_cache_key` is made from {causes[0].what}, so no two requests share it"
        advice = "use one key for each tenant, conversation or version of the prompt"
        finding = Finding(
            "PFX203", Severity.WARNING, message, advice, setting.span, view.trace(*causes[0].steps)
        )
        yield Report(finding, view, at_stake=view.parts(view.blocks[: view.first_message]))
