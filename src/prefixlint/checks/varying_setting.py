"""PFX202 and PFX203: a setting or a cache key that changes between requests."""

import json
from collections.abc import Iterator

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.keyed_settings import keyed_value
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import Cause, CauseKind, Lifetime, Setting

_KEY_CAUSES = (CauseKind.CLOCK, CauseKind.RANDOM, CauseKind.GROWTH)


def check_settings(view: View) -> Iterator[Report]:
    implicit = not view.marks and view.provider in ("openai", "gemini")
    if not any(block.earlier for block in view.blocks) or not (view.marks or implicit):
        return
    rules = provider_facts(view.provider) if implicit and view.provider else view.rules
    mark = next((mark for mark in view.marks if mark.position >= view.first_message), None)
    keyed = rules.invalidating_settings if mark or implicit else rules.system_invalidating_settings
    varying = {name: cause for name in keyed if (cause := _per_turn(view, name))}
    if not varying:
        return
    # One finding, since keeping only some of them the same restores nothing.
    names = " and ".join(f"`{name}`" for name in varying)
    message = (
        f"{names} change{'s' if len(varying) == 1 else ''} between the turns of one "
        "conversation, which loses what was cached"
    )
    steps = (step for cause in varying.values() for step in cause.steps)
    trace = view.trace(*dict.fromkeys(steps), mark=mark or next(iter(view.marks), None))
    remedy = advice.completed(f"keep {names} the same for the whole conversation", view)
    span = view.request.settings[next(iter(varying))].span
    yield Report(Finding("PFX202", Severity.WARNING, message, remedy, span, trace), view)


def _per_turn(view: View, name: str) -> Cause | None:
    setting = view.request.settings.get(name)
    if setting is None or all(_is_one_key(name, setting, one) for one in view.model_ids or ("",)):
        return None
    causes = [c for c in setting.causes if c.lifetime is Lifetime.REQUEST]
    return next((c for c in causes if c.decides or c.kind is not CauseKind.DATA), None)


def _is_one_key(name: str, setting: Setting, model_id: str) -> bool:
    """Whether its forms differ only in spelling out the model's defaults."""
    keys = [keyed_value(name, json.loads(form), model_id) for form in setting.forms]
    return bool(keys) and keys.count(keys[0]) == len(keys)


def check_key(view: View) -> Iterator[Report]:
    setting = view.request.settings.get("prompt_cache_key")
    causes = (
        [c for c in setting.causes if c.kind in _KEY_CAUSES and c.lifetime is Lifetime.REQUEST]
        if setting
        else []
    )
    if not setting or not causes:
        return
    prefix = view.parts(view.blocks[: view.first_message])
    severity = Severity.WARNING
    message = f"`prompt_cache_key` is made from {causes[0].what}, so no two requests share it"
    remedy = advice.for_rule("PFX203", view)
    if causes[0].weak:  # the framework's own key, which the rounds of one run do share
        if not view.is_cacheable(prefix):
            return
        severity = Severity.NOTE
        message = "the runner makes a new `prompt_cache_key` for each run, so runs share no entry"
        remedy = 'give the agent `ModelSettings(extra_args={"prompt_cache_key": "<a fixed name>"})`'
    trace = view.trace(*causes[0].steps)
    finding = Finding("PFX203", severity, message, remedy, setting.span, trace)
    yield Report(finding, view, at_stake=prefix.copy)
