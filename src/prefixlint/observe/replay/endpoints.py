"""Which HTTP requests are prompts."""

import json
import re
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from prefixlint.prompt.model_ids import platform_in

Body = dict[str, Any]
MESSAGE_KEYS = ("messages", "contents", "input")
SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")

RECORDABLE = (
    "Only calls to a provider's API are recorded, where this process makes them through httpx, "
    "httpx2, requests, aiohttp, urllib or botocore. A mock of the SDK's methods is not seen, nor "
    "is gRPC, a WebSocket or a library with sockets of its own, such as DSPy. For such a library, "
    "have the server log each body, and give that file to `prefixlint replay`."
)

_PATHS = (
    ("anthropic", r"/messages(/batches)?"),
    ("anthropic", r"/model/(?P<model>.+)/invoke(-with-response-stream)?"),
    ("anthropic", r"/models/(?P<model>[^/]+):(streamR|r)awPredict"),
    ("openai", r"(/deployments/(?P<model>[^/]+))?/(chat/completions|responses)"),
    ("converse", r"/model/(?P<model>.+)/converse(-stream)?"),
    ("gemini", r"/(?P<model>[^/]+):(streamG|g)enerateContent"),
    ("gemini", r"/interactions"),
)
_SENDS_NO_PROMPT = re.compile(r"(count[_-]?tokens|input_tokens|embeddings|moderations)\b", re.I)


class Endpoint(NamedTuple):
    """All that is kept of a URL, which may hold a key."""

    dialect: str | None = None
    model: str | None = None
    platform: str | None = None


def endpoint_of(url: str) -> Endpoint | None:
    """None unless the URL is that of a call which may read the cache."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if sends_no_prompt(url):
        return None
    for dialect, pattern in _PATHS:
        if found := re.search(pattern + "/?$", unquote(parts.path)):
            platform = platform_in(f"{parts.hostname}{parts.path}")
            return Endpoint(dialect, found.groupdict().get("model"), platform)
    return None


def sends_no_prompt(url: str) -> bool:
    return bool(_SENDS_NO_PROMPT.search(url.partition("?")[0]))


def as_object(value: object) -> Body | None:
    """A JSON object, whether it is parsed yet or not."""
    if isinstance(value, str | bytes | bytearray):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return None
    return value if isinstance(value, dict) else None


def prompts_in(body: Body) -> list[Body]:
    """Itself, or the members of one of Anthropic's batches."""
    batch = body.get("requests")
    members = (
        [m.get("params") for m in batch if isinstance(m, dict)] if isinstance(batch, list) else []
    )
    return [each for each in (body, *members) if isinstance(each, dict) and is_prompt(each)]


def is_prompt(body: Body) -> bool:
    if "input" in body and "model" in body:
        is_embedding = "embed" in str(body["model"]) or "encoding_format" in body
        return isinstance(body["input"], str | list | dict) and not is_embedding
    return isinstance(body.get("messages"), list) or isinstance(body.get("contents"), list | dict)
