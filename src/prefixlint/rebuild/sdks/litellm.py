"""LiteLLM's functions and router, with the markers that it injects."""

from __future__ import annotations

import re

from prefixlint.rebuild.evaluate import attributes, names
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import openai
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    may_take_markers,
    place,
    spread,
    switched_on,
    ttl_in,
)
from prefixlint.rebuild.values import externals, logic, sequences, text
from prefixlint.rebuild.values.model import Call, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run

_CHAT = ("completion", "acompletion", "completion_with_retries", "acompletion_with_retries")
_SWITCH = "enable_anthropic_prompt_caching"


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    is_litellm = callee.name.startswith("litellm.")
    if not is_litellm and (callee.external or "messages" not in call.keywords):
        return None
    if callee.name.endswith("responses"):
        draft = openai.from_responses(run, call, "litellm", positional=True)
    else:
        draft = openai.from_chat(run, call, "litellm", positional=True)

    draft.translates = True
    if "Router" in callee.name or not is_litellm:
        draft.settings.pop("model", None)  # the name of a group of deployments
    points = argument(call, None, "cache_control_injection_points")
    for value, site in points:
        _inject(run, draft, value, site)
    switches = argument(call, None, "enable_prompt_caching") or _global_switch(run, call.site)
    for value, site in switches if not points and may_take_markers(run, draft) else ():
        for guard, _ in switched_on(run, value, site):
            place(draft, "each system", site, guard, yields=True, is_fallback=True)
            place(draft, "last", site, guard, yields=True, is_fallback=True)
    return [draft]


def _inject(run: Run, draft: Draft, points: Value, site: Site) -> None:
    for item in sequences.items_of(run, points, site)[0]:
        point = spread(run, item.value, site)
        where, guard = _target(run, point), logic.reduce(run, item.guard, run.context.guard)
        if where is not None and guard is not None:
            ttl = ttl_in(run, spread(run, point.get(None, "control"), site).get(None, "ttl"))
            place(draft, where, site, guard, ttl, yields=True)


def _target(run: Run, point: Call) -> str | int | None:
    location, index, role = (
        text.string(run, point.get(None, key)) for key in ("location", "index", "role")
    )
    if location == "tool_config":
        return "tools"
    if index and re.fullmatch(r"-?\d{1,9}", index):
        return "last" if int(index) == -1 else int(index)
    return role and f"each {role.replace('developer', 'system')}"


def _global_switch(run: Run, site: Site) -> list[tuple[Value, Site]]:
    """What the sending module has assigned to the switch."""
    names.global_value(run, site.module, "litellm", names.END, site)
    module = externals.external(run, "litellm", site)
    run.touch(module)
    value = attributes.attribute_now(run, module, _SWITCH, site)
    return [] if getattr(value, "external", False) else [(value, site)]


ADAPTER = Adapter((*_CHAT, "responses", "aresponses"), _read, ("litellm",), messages_at=1)
