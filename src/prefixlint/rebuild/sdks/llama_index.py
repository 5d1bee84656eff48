"""LlamaIndex's chat models."""

from __future__ import annotations

from prefixlint.facts import load_table
from prefixlint.prompt.call_facts import Fault
from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.reading.draft import Draft, Dropping
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    made,
    makers,
    place,
    platform_of,
    spread,
    ttl_in,
)
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import NONE, Call, Const, Unknown, Value, constant
from prefixlint.rebuild.values.run import Run

_CHATS = ("chat", "achat", "stream_chat", "astream_chat")
_CACHE_IDX = load_table("agents")["llama-index-cache-idx"]
_SYSTEM_IS_TEXT = Dropping(
    "LlamaIndex sends the system message as plain text, without this marker",
    "mark the end of the fixed text in the first user message",
    section="system",
)


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    client = next(makers(callee), None)
    if not (client and client.call and callee.name.startswith("llama_index.llms.")):
        return None
    draft = Draft("llama-index", "any", call.site, translates=True, platform=platform_of(client))
    draft.messages, draft.tools = argument(call, 0, "messages"), argument(call, None, "tools")
    draft.take("model", argument(client.call, 0, "model"))
    draft.open = client.last_name != "Anthropic" or bool(call.open or client.call.open)
    if client.last_name == "Anthropic":
        draft.dropping = _SYSTEM_IS_TEXT
        for value, site in argument(client.call, None, "cache_idx"):
            last = constant(logic.single(run, value), int)
            if last is None or last < -1:
                continue
            if name := _skipped_model(run, draft):
                release = f"llama-index-llms-anthropic {_CACHE_IDX['version']}"
                message = f"{release} ignores `cache_idx` for `{name}`"
                advice = "end the fixed text with a `CachePoint` block, which every model gets"
                draft.faults.append(Fault(site.span, message, advice, is_sure=False))
            else:
                place(draft, slice(last + 1 or None), site, run.context.guard)
    return [draft] if draft.messages else None


def _skipped_model(run: Run, draft: Draft) -> str | None:
    name = constant(logic.single(run, draft.settings.get("model", [None])[0]), str)
    return name if name in _CACHE_IDX["ignored-for"] else None


@model("llms.ChatMessage base.llms.types.ChatMessage", "llama_index.core.")
def _message(run: Run, call: Call) -> Value:
    content = call.get(0, "content", "blocks") or NONE
    message = run.map(
        call.site, {"role": call.get(None, "role") or Const("user"), "content": content}
    )
    extra = spread(run, call.get(None, "additional_kwargs"), call.site)
    if marker := extra.get(None, "cache_control"):
        message.entries["cache_control"] = marker
    return message


@model("llms.CachePoint base.llms.types.CachePoint", "llama_index.core.")
def _cache_point(run: Run, call: Call) -> Value:
    control = made(run, call.get(None, "cache_control"))
    ttl = ttl_in(run, control.call.get(None, "ttl")) if control and control.call else None
    lifetime = run.unknown(call.site, "a lifetime") if ttl is None else Const(ttl or None)
    point = run.map(call.site, {"type": Const("default"), "ttl": lifetime})
    return run.map(call.site, {"cachePoint": point})


ADAPTER = Adapter(_CHATS, _read, ("llama_index",), messages_at=0)
