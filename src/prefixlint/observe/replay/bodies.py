"""From the JSON body of any provider to a `Request` whose every part is known."""

import json
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, cast, get_args

from msgspec.structs import replace

from prefixlint.findings import Span
from prefixlint.observe.replay.capture import BadInput, Capture
from prefixlint.observe.replay.endpoints import MESSAGE_KEYS, SYSTEM_KEYS, Body
from prefixlint.prompt.call_facts import BEDROCK_RUNTIME, CHAT_API, GEMINI_CACHE_MODE
from prefixlint.prompt.keyed_settings import keyed_value
from prefixlint.prompt.marker_keys import MARKER_KEYS, marker_form
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.request import Block, Dialect, Marker, Part, Request, Section, Setting

_TYPES = {
    "tool_use": ("toolUse", "functionCall", "function_call", "function"),
    "tool_result": (
        "toolResult",
        "functionResponse",
        "function_response",
        "function_call_output",
        "function_result",
    ),
    "thinking": ("reasoning", "reasoningContent", "thought"),
}
# As a block's type or as its key: what takes other tokens than its JSON shows.
_MEDIA = {
    *("image", "image_url", "input_image", "input_audio", "audio", "video", "video_url"),
    *("document", "file", "input_file", "fileData", "file_data", "inlineData", "inline_data"),
    *("encrypted_content", "signature", "thoughtSignature", "thought_signature", "item_reference"),
    *("redacted_thinking", "compaction"),
}
_NOT_SHOWN = ("authorization", "headers")  # of an MCP tool: they go to its server, not to the model
# Gemini's interactions give a turn a type in place of a role.
_STEP_ROLES = {"user_input": "user", "model_output": "assistant", "system_input": "system"}
_LONGEST_MEDIA = 2_000
_LONGEST_SETTING = 100_000


def request_of(capture: Capture, models: ModelTable, default_model: str | None) -> Request:
    body = capture.body
    named = (body.get("model"), body.get("modelId"), capture.endpoint.model, default_model)
    model = next((name for name in named if name and isinstance(name, str)), "")
    provider = models.provider_of(model)
    dialect = _dialect(capture, provider)
    span = Span(capture.filename, capture.row, 0, capture.row, 0)
    blocks: list[Block] = []
    for section, role, message, entry in _entries(body):
        place = replace(span, column=len(blocks) + 1)
        markers = tuple(_markers(entry, place))
        content = _unmarked(entry)
        if not content and "cachePoint" in entry:
            blocks.append(Block(section, (), role, "marker", markers, message=message, span=place))
        elif content or not blocks:
            blocks.append(_block(section, role, message, content, markers, place))
        elif markers:  # beside a message's content
            markers = tuple(replace(m, on_message=section == "messages") for m in markers)
            blocks[-1] = replace(blocks[-1], markers=blocks[-1].markers + markers)
    top = {"cache_control": body.get("cache_control")} if dialect != "gemini" else {}
    platform = capture.endpoint.platform or ("bedrock" if dialect == "converse" else None)
    known = models.resolve(model)
    settings = dict(_settings(body, model, (known.like or known.id) if known else model))
    if dialect == "gemini" and (switch := body.get("cacheControl") or body.get("cache_control")):
        mode = switch.get("mode") if isinstance(switch, dict) else switch
        settings[GEMINI_CACHE_MODE] = str(mode).upper()
    if dialect == "openai" and "messages" in body:
        settings[CHAT_API] = ""
    if dialect == "anthropic" and str(body.get("anthropic_version")).startswith("bedrock"):
        settings[BEDROCK_RUNTIME], platform = "", "bedrock"
    return Request(
        span,
        "http",
        dialect,
        tuple(blocks),
        platform=platform,
        settings={name: Setting(span, (value,), True) for name, value in settings.items()},
        markers=tuple(replace(marker, placed_by="top-level") for marker in _markers(top, span)),
        open=bool(body.get("prompt")),  # a template that the provider holds
        # A gateway, such as OpenRouter or LiteLLM's, takes OpenAI's form for every model.
        translates=dialect == "openai" and (provider != "openai" or "/" in model),
    )


def _dialect(capture: Capture, provider: str | None) -> Dialect:
    body = capture.body
    if capture.endpoint.dialect in get_args(Dialect):
        return cast(Dialect, capture.endpoint.dialect)
    if "contents" in body:
        return "gemini"
    if "messages" not in body:
        is_interaction = body.keys() & {"system_instruction", "previous_interaction_id"}
        return "gemini" if is_interaction else "openai"
    entries = [(section, role, entry) for section, role, _, entry in _entries(body)]
    untyped = any("text" in entry and "type" not in entry for _, _, entry in entries)
    if untyped or body.keys() & {"modelId", "toolConfig", "inferenceConfig"}:
        return "converse"
    if body.keys() & {"system", "anthropic_version"}:
        return "anthropic"
    openai_only = any(
        section == "system" or role == "tool" or "function" in entry
        for section, role, entry in entries
    )
    return "anthropic" if provider == "anthropic" and not openai_only else "openai"


def _entries(body: Body) -> Iterator[tuple[Section, str | None, int, Body]]:
    """Each block as it is written, with its section, its role and the number of its message."""
    config = body.get("toolConfig")
    converse_tools = config.get("tools") if isinstance(config, dict) else None
    for tool in _objects(body.get("tools") or body.get("functions") or converse_tools, "tools"):
        declared = tool.get("functionDeclarations") or tool.get("function_declarations")
        for each in _objects(declared or tool, "tools"):
            yield "tools", None, -1, {k: v for k, v in each.items() if k not in _NOT_SHOWN}
    for key in SYSTEM_KEYS:
        for entry in _objects(body.get(key), key):
            yield from (
                ("system", "system", -1, e) for e in _objects(entry.get("parts", entry), key)
            )
    key = next(key for key in MESSAGE_KEYS if isinstance(body.get(key), list | dict | str))
    section: Section = "system"
    for number, message in enumerate(_objects(body[key], key)):
        role = _role(message)
        section = section if role in ("system", "developer") else "messages"
        if "role" in message or "parts" in message or str(message.get("type")) in _STEP_ROLES:
            parts = _objects(message.get("content") or message.get("parts"), f"{key}.content")
            parts += _objects(message.get("tool_calls"), "tool_calls")
            parts.append({name: value for name, value in message.items() if marker_form(name)})
        else:
            parts = [message]
        yield from ((section, role, number, part) for part in parts if part)


def _objects(value: Any, key: str) -> list[Body]:
    items = value if isinstance(value, list) else [value] if value else []
    if not all(isinstance(item, str | dict) for item in items):
        raise BadInput(f"`{key}` holds something that is neither text nor an object")
    return [{"type": "text", "text": item} if isinstance(item, str) else item for item in items]


def _role(message: Body) -> str:
    if role := message.get("role"):
        return "assistant" if role == "model" else str(role)
    kind = str(message.get("type", "text"))  # an item or a step, or bare content
    if kind in _STEP_ROLES:
        return _STEP_ROLES[kind]
    if kind in ("text", "image", "audio", "video", "document"):
        return "user"
    return "tool" if kind.endswith(("_output", "_result")) else "assistant"


def _inner(entry: Body) -> tuple[str, list[Any]]:
    """The blocks inside a tool result, and their key."""
    keys = (key for key in ("content", "output") if isinstance(entry.get(key), list))
    return next(((key, entry[key]) for key in keys), ("", []))


def _markers(entry: Body, span: Span, nested: bool = False) -> Iterator[Marker]:
    for item in _inner(entry)[1]:
        yield from _markers(item, span, True) if isinstance(item, dict) else ()
    for key, value in entry.items():
        if value and marker_form(key):
            fields = value if isinstance(value, dict) else {}
            kind = fields.get("mode" if key == MARKER_KEYS[2] else "type")
            ttl = str(fields.get("ttl") or "")
            yield Marker(span, key=key, type=str(kind or ""), ttl=ttl, nested=nested)


def _unmarked(entry: Body) -> Body:
    """Moving a marker changes nothing of what is cached."""
    content = {key: value for key, value in entry.items() if not marker_form(key)}
    key, items = _inner(entry)
    if items:
        content[key] = [_unmarked(item) if isinstance(item, dict) else item for item in items]
    return content


def _block(
    section: Section,
    role: str | None,
    message: int,
    content: Body,
    markers: tuple[Marker, ...],
    span: Span,
) -> Block:
    text = content.get("text")
    written = str(content.get("type") or next(iter(content), ""))
    kind = next((name for name, forms in _TYPES.items() if written in forms), written)
    if section != "tools" and isinstance(text, str):
        kind, hidden = "text", False
    else:
        text = json.dumps(content, ensure_ascii=False)
        hidden = _is_server_tool(content) if section == "tools" else _holds_media(content)
        hidden |= kind == "thinking"  # providers drop that of earlier turns, or restore all of it
        kind = "tool" if section == "tools" else kind
    if hidden and len(text) > _LONGEST_MEDIA:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
        text = f"<{kind} {digest}>"
    # A hole stands for the tokens that the JSON does not show.
    parts = (*([Part(text)] if text else ()), *([Part(None)] if hidden else ()))
    deferred = section == "tools" and bool(content.get("defer_loading"))
    return Block(section, parts, role, kind, markers, message=message, deferred=deferred, span=span)


def _is_server_tool(tool: Body) -> bool:
    """Such as web search, whose definition the provider writes."""
    kind = tool.get("type")
    return kind not in ("function", "custom") if kind else not tool.keys() & {"name", "toolSpec"}


def _holds_media(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(_MEDIA & {str(value.get("type")), *value}) or _holds_media([*value.values()])
    return isinstance(value, list) and any(map(_holds_media, value))


def _settings(body: Body, model: str, vendor_id: str) -> Iterator[tuple[str, str]]:
    """By the names that the SDKs give them."""

    def fields(key: str) -> Body:
        return value if isinstance(value := body.get(key), dict) else {}

    found = {"tool_choice": fields("toolConfig").get("toolChoice")}
    found |= fields("additionalModelRequestFields") | body | {"model": model or None}
    found |= {f"prompt_cache_options.{k}": v for k, v in fields("prompt_cache_options").items()}
    for name in ("modelId", "tools", "functions", "toolConfig", *SYSTEM_KEYS, *MESSAGE_KEYS):
        found.pop(name, None)
    for name, sent in found.items():
        value = keyed_value(name, sent, vendor_id)
        if value is not None and " " not in name:  # names with a space are call facts
            text = value if isinstance(value, str) else json.dumps(value, sort_keys=True)
            yield name, text[:_LONGEST_SETTING]
