"""The `openai` SDK, Chat Completions and Responses, and the clients that copy its shape."""

from __future__ import annotations

from prefixlint.prompt.call_facts import CHAT_API
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    as_turns,
    makers,
    path_of,
    platform_of,
    required,
    take_settings,
)
from prefixlint.rebuild.values.model import Call, Unknown
from prefixlint.rebuild.values.run import Run

_VERBS = ("create", "parse", "stream")
_CHAT = (
    *(f"completions.{verb}" for verb in _VERBS),
    "ChatCompletion.create",
    "ChatCompletion.acreate",
)
_RESPONSES = tuple(f"responses.{verb}" for verb in _VERBS)
_SOCKET = "response.create"  # of what `responses.connect` gives


def from_chat(run: Run, call: Call, sdk: str = "openai", positional: bool = False) -> Draft:
    draft = Draft(sdk, "openai", call.site)
    draft.note(CHAT_API)
    draft.tools = argument(call, None, "tools", "functions")
    draft.messages = required(run, call, 1 if positional else None, "messages")
    take_settings(run, draft, call, *argument(call, 0 if positional else None, "model", "engine"))
    return draft


def from_responses(run: Run, call: Call, sdk: str = "openai", positional: bool = False) -> Draft:
    draft = Draft(sdk, "openai", call.site)
    draft.tools, draft.system = argument(call, None, "tools"), argument(call, None, "instructions")
    draft.messages = required(run, call, 0 if positional else None, "input")
    draft.messages = [(as_turns(run, value, site), site) for value, site in draft.messages]
    take_settings(run, draft, call, *argument(call, 1 if positional else None, "model"))
    return draft


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    path = path_of(callee)
    if path.endswith(_RESPONSES) or "responses.connect()" in path:
        if not call.open and not {"input", "instructions"} & call.keywords.keys():
            return None
        draft = from_responses(run, call)
    elif "messages" in call.keywords or (call.open and "chat." in path.lower()):
        draft = from_chat(run, call)
    else:
        return None
    draft.platform = platform_of(callee)
    # Another host behind the same client may accept and translate any form of marker.
    client = next((maker.call for maker in makers(callee) if maker.name.endswith("OpenAI()")), None)
    draft.translates = client is None or "base_url" in client.keywords or bool(client.open)
    return [draft]


ADAPTER = Adapter((*_CHAT, *_RESPONSES, _SOCKET), _read)
