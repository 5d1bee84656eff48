"""Google's `google-genai` SDK."""

from __future__ import annotations

from prefixlint.prompt.call_facts import GEMINI_CACHE_MODE
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    as_turns,
    makers,
    note_unmodelled,
    spread,
    take_held,
)
from prefixlint.rebuild.values.model import Call, Unknown
from prefixlint.rebuild.values.run import Run

_SYSTEM = ("system_instruction", "systemInstruction")


def from_config(run: Run, call: Call, config: Call, sdk: str = "google-genai") -> Draft:
    draft = Draft(sdk, "gemini", call.site, open=bool(call.open or config.open))
    note_unmodelled(draft, config)
    draft.tools, draft.system = argument(config, None, "tools"), argument(config, None, *_SYSTEM)
    turns = argument(call, 0, "contents", "input", "history")
    draft.messages = [(as_turns(run, value, site), site) for value, site in turns]
    draft.take("model", argument(call, None, "model"))
    control = spread(run, config.get(None, "cache_control", "cacheControl"), call.site)
    draft.take(GEMINI_CACHE_MODE, argument(control, None, "mode"))
    take_held(run, draft, config)
    return draft


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if "generate_content" not in callee.name and "model" not in call.keywords:
        return None
    config = spread(run, call.keywords["config"], call.site) if "config" in call.keywords else call
    # The older SDK takes the system text and the model in a constructor.
    older = next((m.call for m in makers(callee) if m.name.endswith("GenerativeModel()")), None)
    draft = from_config(run, call, older or config)
    if older:
        draft.take("model", argument(older, 0, "model_name"))
    draft.continues = callee.name.endswith("chats.create")
    return [draft]


ADAPTER = Adapter(
    (
        "generate_content",
        "generate_content_stream",
        "generate_content_async",
        "chats.create",
        "interactions.create",
    ),
    _read,
)
