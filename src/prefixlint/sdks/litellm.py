"""LiteLLM's functions and router, with its injection points."""

from __future__ import annotations

from prefixlint.reading.draft import Draft
from prefixlint.sdks import openai
from prefixlint.sdks.common import Adapter, place, spread
from prefixlint.values import logic, sequences, text
from prefixlint.values.model import Call, Unknown
from prefixlint.values.run import Run

_CHAT = ("completion", "acompletion", "completion_with_retries", "acompletion_with_retries")
_POINTS = "cache_control_injection_points"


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
    site = call.site_of(_POINTS)
    for item in (
        sequences.items_of(run, call.keywords[_POINTS], site)[0] if _POINTS in call.keywords else ()
    ):
        point = spread(run, item.value, site)
        role, index = (
            text.string(run, point.get(None, "role")),
            text.string(run, point.get(None, "index")),
        )
        where = "tools" if text.string(run, point.get(None, "location")) == "tool_config" else None
        where = where or {"-1": "last", "0": "system"}.get(index or "") or role
        control = spread(run, point.get(None, "control"), site).get(None, "ttl")
        if where and (guard := logic.reduce(run, item.guard, run.context.guard)) is not None:
            place(draft, where, site, guard, text.string(run, control) if control else "")
    return [draft]


ADAPTER = Adapter((*_CHAT, "responses", "aresponses"), _read, ("litellm",), messages_at=1)
