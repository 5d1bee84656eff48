"""Where each provider stores entries for a request, and where it looks for earlier ones.

These are the documented rules, restated apart from `rules/` so that a mistake there shows.
"""

import json
from dataclasses import dataclass

from oracle.dialects import restated
from oracle.render import render

# Samples stay far from any minimum, so a rough count will do.
CHARACTERS_PER_TOKEN = 4
CLAUDE_MINIMUMS = {
    "claude-haiku-4-5": 4096,
    "claude-haiku-5-5": 512,
    "claude-opus-4-6": 4096,
    "claude-opus-5-5": 512,
    "claude-sonnet-4-5": 1024,
    "claude-sonnet-4-6": 1024,
    "claude-sonnet-5": 1024,
    "claude-sonnet-5-5": 512,
}
CLAUDE_LIFETIMES = {"5m": 300, "1h": 3600}
CLAUDE_MESSAGE_SETTINGS = ("tool_choice", "thinking", "output_config")
GPT_MINIMUM = 1024
GPT_INTERVAL = 128
GPT_LIFETIMES = {"30m": 1800, "12h": 43200}
GPT_RETENTION = 86400
GPT_SETTINGS = (
    "model",
    "prompt_cache_key",
    "service_tier",
    "parallel_tool_calls",
    "response_format",
    "text",
    "verbosity",
    "reasoning",
    "reasoning_effort",
)
GEMINI_MINIMUM = 4096
GEMINI_RETENTION = 300  # not published, so the shortest that any provider has
MOST_MARKERS = 4
LOOKBACK = 20


class Rejected(Exception):
    """The API would answer with status 400."""


@dataclass(frozen=True)
class Prefix:
    settings: str
    text: str

    @property
    def tokens(self):
        return len(self.text) // CHARACTERS_PER_TOKEN


@dataclass(frozen=True)
class Plan:
    stores: dict[Prefix, int]  # with the lifetime in seconds
    tries: list[Prefix]
    # What the source marks ahead of the last block, and so means every request to share.
    shared: int = 0


def plan(path, body):
    body = restated(path, body)
    blocks = render(body)
    if path.endswith(("/v1/messages", "/converse")):
        return _claude(body, blocks)
    if body["model"].startswith("gemini"):
        return _longest_match(body, blocks, GEMINI_MINIMUM, GEMINI_RETENTION)
    if body["model"].startswith(("gpt-5.6", "gpt-6")):
        return _gpt_with_markers(body, blocks)
    return _longest_match(body, blocks, GPT_MINIMUM, GPT_RETENTION)


def _claude(body, blocks):
    markers = _claude_markers(body, blocks)

    def prefix(end):
        in_messages = blocks[end].section == "messages"
        names = ("model", *CLAUDE_MESSAGE_SETTINGS) if in_messages else ("model",)
        return _prefix(body, names, blocks[: end + 1])

    minimum = CLAUDE_MINIMUMS[body["model"]]
    stored = [end for end in markers if prefix(end).tokens >= minimum]
    positions = [end for end in range(len(blocks)) if not _run_goes_on(blocks, end)]
    tried = {end for marker in markers for end in _looking_back(positions, marker)}
    return Plan(
        stores={prefix(end): markers[end] for end in stored},
        tries=[prefix(end) for end in tried],
        shared=max((prefix(end).tokens for end in stored if end < len(blocks) - 1), default=0),
    )


def _claude_markers(body, blocks):
    """The lifetime of each marker, by the index of its block."""
    written = [(n, block.fields.get("cache_control")) for n, block in enumerate(blocks)]
    written.append((len(blocks) - 1, body.get("cache_control")))
    written = [(n, marker) for n, marker in written if marker is not None]
    if len(written) > MOST_MARKERS:
        raise Rejected(f"{len(written)} markers")
    markers = {}
    for n, marker in written:
        block = blocks[n]
        lifetime = CLAUDE_LIFETIMES.get(marker.get("ttl", "5m"))
        if marker.get("type") != "ephemeral" or lifetime is None:
            raise Rejected(f"no such marker: {marker}")
        thinking = block.type in ("thinking", "redacted_thinking")
        if thinking or not block.text or block.fields.get("defer_loading"):
            raise Rejected("a marker on a block that cannot hold one")
        if any(lifetime > earlier for earlier in markers.values()):
            raise Rejected("a 1h marker after a 5m one")
        if markers.setdefault(n, lifetime) != lifetime:
            raise Rejected("two lifetimes on the last block")
    return markers


def _run_goes_on(blocks, n):
    """Adjacent tool calls are one position, and so are adjacent results."""
    kind = blocks[n].type
    return kind in ("tool_use", "tool_result") and [b.type for b in blocks[n + 1 : n + 2]] == [kind]


def _looking_back(positions, marker):
    return [*(end for end in positions if end < marker), marker][-LOOKBACK:]


def _gpt_with_markers(body, blocks):
    options = body.get("prompt_cache_options") or {}
    marked = [n for n, block in enumerate(blocks) if "prompt_cache_breakpoint" in block.fields]
    if options.get("mode") == "explicit":
        stored, tried = marked[-MOST_MARKERS:], marked
    else:
        opening = [n for n, block in enumerate(blocks) if block.section == "system"][-1:]
        turns = [n for n, b in enumerate(blocks) if b.ends_message and b.role in ("user", "tool")]
        stored = marked[1 - MOST_MARKERS :] + (opening + turns)[-1:]
        tried = marked + opening + turns[-LOOKBACK - 1 :]

    def prefix(end):
        return _prefix(body, GPT_SETTINGS, blocks[: end + 1])

    def lifetime(end):
        marker = blocks[end].fields.get("prompt_cache_breakpoint", {})
        return GPT_LIFETIMES[marker.get("ttl") or options.get("ttl", "30m")]

    stored = [end for end in stored if prefix(end).tokens >= GPT_MINIMUM]
    return Plan(
        stores={prefix(end): lifetime(end) for end in stored},
        tries=[prefix(end) for end in tried],
        shared=max((prefix(end).tokens for end in stored if end < len(blocks) - 1), default=0),
    )


def _longest_match(body, blocks, minimum, retention):
    if "prompt_cache_options" in body or any("prompt_cache_breakpoint" in b.fields for b in blocks):
        raise Rejected(f"{body['model']} takes no markers")
    whole = _prefix(body, GPT_SETTINGS, blocks)
    sizes = range(minimum, whole.tokens + 1, GPT_INTERVAL)
    prefixes = [Prefix(whole.settings, whole.text[: n * CHARACTERS_PER_TOKEN]) for n in sizes]
    return Plan(stores=dict.fromkeys(prefixes, retention), tries=prefixes)


def _prefix(body, setting_names, blocks):
    return Prefix(
        settings=json.dumps([body.get(name) for name in setting_names]),
        text="".join(block.identity for block in blocks if not block.fields.get("defer_loading")),
    )
