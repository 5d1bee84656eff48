"""What LangChain's chat classes and caching middleware do to markers."""

from __future__ import annotations

from prefixlint.prompt.call_facts import Fault
from prefixlint.prompt.request import Guard
from prefixlint.rebuild.reading.draft import Draft, Dropping
from prefixlint.rebuild.sdks.common import place, providers_of, spread, switched_on, ttl_in
from prefixlint.rebuild.values import text
from prefixlint.rebuild.values.model import Site, Unknown
from prefixlint.rebuild.values.run import Run

_CONVERSE, _INVOKE = "ChatBedrockConverse", "ChatBedrock"
_ANTHROPIC, _BEDROCK = "AnthropicPromptCachingMiddleware", "BedrockPromptCachingMiddleware"
MIDDLEWARE = (_ANTHROPIC, _BEDROCK)
# The middleware that acts on each class. The others skip it.
_MIDDLEWARE_FOR = {
    "ChatAnthropic": _ANTHROPIC,
    "ChatAnthropicBedrock": _ANTHROPIC,
    "ChatAnthropicMantle": _ANTHROPIC,
    _INVOKE: _BEDROCK,
    _CONVERSE: _BEDROCK,
}
_CONVERSE_DROPS = Dropping(
    f"`{_CONVERSE}` drops `cache_control` from a block, so this marker is never sent",
    f"add `{_CONVERSE}.create_cache_point()` after it, or pass `cache_control=` to the call",
    key="cache_control",
)


def take_class(run: Run, draft: Draft, chat_class: str | None) -> None:
    """`chat_class` is None unless the model is of that class on every path."""
    if chat_class == _CONVERSE:
        draft.dropping = _CONVERSE_DROPS
    if draft.top_marker and draft.platform == "bedrock":
        # No Bedrock class passes the keyword on: each turns it into markers on blocks.
        (value, site), draft.top_marker = draft.top_marker, None
        ttl = ttl_in(run, spread(run, value, site).get(None, "ttl"))
        for guard, _ in switched_on(run, value, site):
            _mark_for_bedrock(run, draft, chat_class, site, guard, ttl)


def _mark_for_bedrock(
    run: Run, draft: Draft, chat_class: str | None, site: Site, guard: Guard, ttl: str | None
) -> None:
    if chat_class not in (_CONVERSE, None):
        place(draft, "last", site, guard, ttl, yields=True)
        return
    is_nova = providers_of(run, draft) == {"bedrock"}
    for where in ("system", "last") if is_nova else ("system", "last", "tools"):
        place(draft, where, site, guard, "" if is_nova else ttl, yields=True)
    if not is_nova:
        place(draft, -2, site, guard, ttl, yields=True, is_fallback=True)


def take_middleware(
    run: Run, draft: Draft, chat_class: str | None, given: list[tuple[Unknown, Guard]]
) -> None:
    if draft.dialect in ("openai", "gemini"):
        return
    right = _MIDDLEWARE_FOR.get(chat_class or "")
    acting = [(made, guard) for made, guard in given if right in (None, made.last_name)]
    for made, guard in acting[:1] if right is None else acting:
        assert made.call
        ttl = ttl_in(run, made.call.get(1, "ttl"))
        if made.last_name == _BEDROCK:
            _mark_for_bedrock(run, draft, chat_class, made.site, guard, ttl)
            continue
        for where in ("tools", "system", "last"):
            place(draft, where, made.site, guard, ttl, overwrites=True)
    for made, guard in () if acting else given:
        assert made.call
        if text.string(run, made.call.get(3, "unsupported_model_behavior")) != "ignore":
            message = f"`{made.last_name}` skips a `{chat_class}`, so it marks nothing"
            draft.faults.append(Fault(made.site.span, message, f"use `{right}`", not guard))
