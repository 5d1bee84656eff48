"""PFX303 for OpenAI's `prompt_cache_options`."""

from collections.abc import Iterator

from prefixlint.checks.view import View
from prefixlint.prompt.call_facts import CACHE_MODE, CACHE_TTL, CHAT_API, PREWARM, Fault
from prefixlint.prompt.providers import provider_facts

_MODES = ("implicit", "explicit")


def one_of(words: tuple[str, ...] | dict[str, int]) -> str:
    return "use " + " or ".join(f"`{word}`" for word in words)


def faults(view: View) -> Iterator[Fault]:
    settings, is_direct = view.request.settings, not view.request.translates
    options = settings.get("prompt_cache_options")
    if options is None or (view.provider != "openai" and not is_direct):
        return
    if view.regime == "longest-match":
        if is_direct and options.complete:
            yield Fault(
                options.span,
                "models before GPT-5.6 refuse `prompt_cache_options`",
                "remove it: the model caches the longest matching prefix by itself",
            )
        return
    rules = provider_facts("openai")
    is_chat = is_direct and CHAT_API in settings
    ttls = rules.chat_ttls if is_chat else rules.ttls
    if (mode := view.setting(CACHE_MODE)) and mode not in _MODES:
        yield Fault(settings[CACHE_MODE].span, f"`{mode}` is not a caching mode", one_of(_MODES))
    if (ttl := view.setting(CACHE_TTL)) and ttl not in ttls:
        message = (
            f"only the Responses API keeps a cache entry for `{ttl}`"
            if ttl in rules.ttls
            else f"`{ttl}` is not a lifetime that this model's cache entries can have"
        )
        yield Fault(settings[CACHE_TTL].span, message, one_of(ttls))
    if is_chat and view.setting(PREWARM) == "true":
        advice = "send the warm-up and the real requests with `responses.create`"
        yield Fault(settings[PREWARM].span, "only the Responses API has `prewarm`", advice)
