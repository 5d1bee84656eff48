"""The cacheable prefix of a prompt file, or of a request body in any provider's JSON."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from prefixlint.findings import TokenRange
from prefixlint.prompt.models import Model
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.prompt.tools import is_providers_tool

_TOOL_KEYS = ("tools", "functions")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_MESSAGE_KEYS = ("messages", "input", "contents")
_MARKER_KEYS = ("cache_control", "prompt_cache_breakpoint", "cachePoint")
# As a block's type or as its key: what takes tokens that its JSON does not show.
_MEDIA = {
    *("image", "image_url", "input_image", "input_audio", "video"),
    *("document", "file", "input_file", "fileData", "file_data", "inlineData", "inline_data"),
    *("thinking", "redacted_thinking", "reasoning", "reasoningContent"),
}
# An allowance for the tokens that frame a request and each of its blocks.
_REQUEST_FRAME, _BLOCK_FRAME = 12, 5


class Block(Struct, frozen=True):
    section: str
    role: str | None
    content: dict[str, Any]
    marked: bool


class Prefix(Struct, frozen=True):
    blocks: list[Block]
    extent: str  # "text", "request", or "to last marker"
    model: str | None = None  # as the body names it

    @property
    def has_media(self) -> bool:
        return any(_holds_media(block.content) for block in self.blocks)

    @property
    def has_providers_tools(self) -> bool:
        tools = (block.content for block in self.blocks if block.section == "tools")
        return any(is_providers_tool(tool, tool.get("type")) for tool in tools)

    def anthropic_body(self) -> dict[str, Any] | None:
        """None if the request is written for another API."""
        body: dict[str, list[Any]] = {}
        for block in self.blocks:
            entry = block.content
            if block.section == "tools":
                fits = "name" in entry and "parameters" not in entry
            else:
                fits = "type" in entry and entry["type"] not in ("input_text", "image_url")
            if block.section == "messages":
                fits = fits and block.role in ("user", "assistant")
                entry = {"role": block.role, "content": [entry]}
            if not fits:
                return None
            body.setdefault(block.section, []).append(entry)
        return body

    def estimate(self, counter: TokenCounter, model: Model) -> TokenRange:
        """Without media and the provider's own tools, whose size only the provider knows."""
        total = TokenRange(0, 0)
        if self.extent != "text":
            total = TokenRange(0, _REQUEST_FRAME + _BLOCK_FRAME * len(self.blocks))
        if any(block.section == "tools" for block in self.blocks):
            total += model.tool_overhead
        for block in self.blocks:
            if isinstance(text := block.content.get("text"), str):
                total += counter.count(text, model.tokenizer)
            elif not _holds_media(block.content):
                # How JSON is rendered is not published: from its strings alone to all of it.
                least = counter.count(" ".join(_strings(block.content)), model.tokenizer)
                most = counter.count(json.dumps(block.content, ensure_ascii=False), model.tokenizer)
                total += TokenRange(least.low, most.high)
        return total


def text_prefix(text: str) -> Prefix:
    return Prefix([Block("system", None, {"type": "text", "text": text}, False)], "text")


def is_request(document: Any) -> bool:
    keys = (*_TOOL_KEYS, *_SYSTEM_KEYS, *_MESSAGE_KEYS)
    return isinstance(document, dict) and any(document.get(key) for key in keys)


def request_prefix(body: dict[str, Any]) -> Prefix:
    """Raises ValueError, naming the part that has no shape we know."""
    blocks = list(_blocks(body))
    marked = [position for position, block in enumerate(blocks) if block.marked]
    extent = "request"
    if marked and not body.get("cache_control"):
        blocks, extent = blocks[: marked[-1] + 1], "to last marker"
    counted = [b for b in blocks if b.content and not b.content.get("defer_loading")]
    model = body.get("model") or body.get("modelId")
    return Prefix(counted, extent, model if isinstance(model, str) else None)


def _blocks(body: dict[str, Any]) -> Iterator[Block]:
    config = body.get("toolConfig")
    for tools in (*map(body.get, _TOOL_KEYS), isinstance(config, dict) and config.get("tools")):
        yield from (_block("tools", None, tool) for tool in _entries(tools, "tools"))
    for key in _SYSTEM_KEYS:
        for entry in _entries(body.get(key), key):
            yield from _message("system", entry, key)
    for key in _MESSAGE_KEYS:
        for entry in _entries(body.get(key), key):
            yield from _message("messages", entry, key)


def _entries(value: Any, key: str) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else [value] if value else []
    if not all(isinstance(item, str | dict) for item in items):
        raise ValueError(f"`{key}` holds something that is neither text nor an object")
    return [{"type": "text", "text": item} if isinstance(item, str) else item for item in items]


def _message(section: str, entry: dict[str, Any], key: str) -> Iterator[Block]:
    role = entry.get("role")
    if role is None and "parts" not in entry:
        yield _block(section, None, entry)
        return
    for part in _entries(entry.get("content") or entry.get("parts"), f"{key}.content"):
        yield _block(section, role, part)
    # What stands beside the content: OpenAI's tool calls, and LiteLLM's marker on a message.
    yield _block(
        section, role, {k: entry[k] for k in ("tool_calls", *_MARKER_KEYS) if entry.get(k)}
    )


def _block(section: str, role: str | None, entry: dict[str, Any]) -> Block:
    marked = any(each.get(key) for each in (entry, *_nested(entry)) for key in _MARKER_KEYS)
    return Block(section, role, {k: v for k, v in entry.items() if k not in _MARKER_KEYS}, marked)


def _nested(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """The blocks inside a tool result."""
    inner = entry.get("content") or entry.get("output")
    return [item for item in inner if isinstance(item, dict)] if isinstance(inner, list) else []


def _holds_media(entry: dict[str, Any]) -> bool:
    return any(_MEDIA & {str(each.get("type")), *each} for each in (entry, *_nested(entry)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
