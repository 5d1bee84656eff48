"""The part of a request that is known to the byte, in the form of Anthropic's API."""

import json
from typing import Any

from prefixlint.prompt.request import Block, Request


def known_text(block: Block) -> str | None:
    if block.optional or block.repeated:
        return None
    if any(part.text is None or part.optional for part in block.parts):
        return None
    return "".join(part.text or "" for part in block.parts)


def known_prefix(request: Request) -> dict[str, Any] | None:
    """`tools`, `system` and `messages` up to the last marker, if all of that is known."""
    marked = [position for position, block in enumerate(request.blocks) if block.markers]
    if request.partial or not (marked or request.markers):
        return None
    body: dict[str, list[Any]] = {}
    for block in request.blocks if request.markers else request.blocks[: marked[-1] + 1]:
        text = known_text(block)
        if text is None or block.type not in ("text", "tool"):
            return None
        entries = body.setdefault(block.section, [])
        if block.section == "tools":
            try:
                tool = json.loads(text)
            except ValueError:
                return None
            if not isinstance(tool, dict) or "input_schema" not in tool:
                return None
            entries.append(tool)
        elif block.section == "system":
            entries.append({"type": "text", "text": text})
        elif block.role in ("user", "assistant"):
            entries.append({"role": block.role, "content": [{"type": "text", "text": text}]})
        else:
            return None
    return body
