"""Lay a captured request body out as the provider reads it: tools, system, messages."""

import json
from dataclasses import dataclass

MARKER_KEYS = ("cache_control", "prompt_cache_breakpoint")


@dataclass(frozen=True)
class Block:
    section: str
    role: str | None
    text: str  # compact JSON for all but text blocks
    fields: dict  # as sent
    ends_message: bool = False

    @property
    def type(self):
        return self.fields.get("type")

    @property
    def identity(self):
        """What must match. Markers are left out, since moving one loses nothing."""
        return f"<{self.section} {self.role}>{self.text}"


def render(body):
    blocks = [_block("tools", None, tool) for tool in body.get("tools") or ()]
    blocks += _content("system", "system", body.get("system") or body.get("instructions") or ())
    messages = body.get("messages") or body.get("input") or ()
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    section = "system"
    for message in messages:
        role = message.get("role")
        if role not in ("system", "developer"):
            section = "messages"
        content = message.get("content")
        blocks += _content(section, role, [message] if content is None else content)
    return blocks


def _content(section, role, content):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [_block(section, role, part, n == len(parts)) for n, part in enumerate(parts, start=1)]


def _block(section, role, fields, ends_message=False):
    text = fields.get("text")
    if text is None:
        unmarked = {key: value for key, value in fields.items() if key not in MARKER_KEYS}
        text = json.dumps(unmarked, separators=(",", ":"), ensure_ascii=False)
    return Block(section, role, text, fields, ends_message)
