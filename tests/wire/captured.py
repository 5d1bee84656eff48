"""A captured body of any of the APIs, as one list of blocks. It uses nothing of prefixlint."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
_ROLES = {"developer": "system", "model": "assistant"}


@dataclass
class Sent:
    label: str  # "tool", "system" or a role
    text: str
    ttl: str = ""  # of its marker, if it has one


def blocks_of(body: Json) -> list[Sent]:
    blocks: list[Sent] = []
    inherited = body.get("prompt_cache_options", {}).get("ttl", "30m")
    for label, entry in _entries(body):
        if "cachePoint" not in entry:
            blocks.append(Sent(label, entry.get("text") or json.dumps(entry)))
        if marker := entry.get("cache_control") or entry.get("cachePoint"):
            blocks[-1].ttl = marker.get("ttl", "5m")
        if marker := entry.get("prompt_cache_breakpoint"):
            blocks[-1].ttl = marker.get("ttl", inherited)
    if marker := body.get("cache_control"):
        blocks[-1].ttl = marker.get("ttl", "5m")
    return blocks


def _entries(body: Json) -> Iterator[tuple[str, Json]]:
    for tool in body.get("toolConfig", body).get("tools") or ():
        yield from (("tool", one) for one in tool.get("functionDeclarations", [tool]))
    for key in ("system", "instructions", "systemInstruction"):
        yield from (("system", part) for part in _parts(body.get(key)))
    turns = body.get("messages") or body.get("contents") or body["input"]
    for turn in [{"role": "user", "content": turns}] if isinstance(turns, str) else turns:
        yield from ((_ROLES.get(turn["role"], turn["role"]), part) for part in _parts(turn))


def _parts(content: Any) -> list[Json]:
    if isinstance(content, dict):
        return _parts(content.get("content") or content.get("parts"))
    return [{"text": content}] if content and isinstance(content, str) else content or []
