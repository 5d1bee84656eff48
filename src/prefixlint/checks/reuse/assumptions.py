"""What a verdict takes for granted, and what would settle one that cannot be given."""

from collections.abc import Iterator

from prefixlint.checks.reuse.evidence import Evidence
from prefixlint.checks.reuse.size import Prefix
from prefixlint.checks.reuse.verdict import Point, UnknownValue
from prefixlint.checks.view import View
from prefixlint.findings import TokenRange
from prefixlint.prompt.keywords import KEYWORDS, UNKNOWN_KEYWORDS
from prefixlint.prompt.request import Lifetime

FIXTURE = "assert reuse in a test, with the `prompt_cache` fixture"
WRAPPER = f"describe the function that sends it under `wrappers`, or {FIXTURE}"
# What must hold for a note to cost nothing.
_RISKS = {
    "PFX104": "a listing keeps its order",
    "PFX306": "no empty or thinking block is marked",
}
_HARMLESS_NOTES = ("PFX103", "PFX401", "PFX402")
# For a model that is not known: vLLM caches blocks of 16 tokens, and some Claude models need 4,096.
_LOWEST_MINIMUM, _HIGHEST_MINIMUM = 16, 4096


def unmodelled(view: View) -> list[str]:
    """The keywords, hooks and libraries that may add to a request."""
    request = view.request
    names = [_spelled(name) for name in request.unmodelled if name not in KEYWORDS.hosts]
    if request.continued is not None:
        names.append("the conversation that the provider holds")
    is_library = request.open and UNKNOWN_KEYWORDS not in request.unmodelled
    if is_library and (request.translates or not names):
        names.append(f"`{request.sdk}`")
    return names


def _spelled(name: str) -> str:
    if name == UNKNOWN_KEYWORDS:
        return "`**` arguments"
    return f"`{name}`" if name.endswith("()") else f"`{name}=`"


def adders(view: View) -> list[str]:
    """The keywords that bring text of unknown size, which may stand ahead of the prompt."""
    request = view.request
    schemas = (
        name
        for name, setting in request.settings.items()
        if not setting.complete or any("properties" in value for value in setting.values)
    )
    return [_spelled(name) for name in (*request.unmodelled, *schemas) if name in KEYWORDS.adders]


def possible_minimum(view: View) -> TokenRange:
    """Where it may really lie, if the table's is a guess."""
    minimum, table = view.minimum, view.facts.models
    if view.models and all(model.confirmed for model in view.models):
        return minimum
    if is_other_host(view):
        return TokenRange(_LOWEST_MINIMUM, max(minimum.high, _HIGHEST_MINIMUM))
    if not view.models:
        return minimum
    own = table.minimum_span(view.models[0].provider)
    is_documented = any(m.confirmed and m.provider == view.models[0].provider for m in table.rows())
    return TokenRange(
        own.low if is_documented else _LOWEST_MINIMUM, max(own.high, 2 * minimum.high)
    )


def of_minimum(needed: int) -> str:
    return f"the model's minimum is {needed:,} tokens"


def is_other_host(view: View) -> bool:
    """Whether a model that is not known may be another vendor's, behind a copy of the API."""
    request = view.request
    has_host = not KEYWORDS.hosts.isdisjoint(request.unmodelled)
    return not view.models and (has_host or request.dialect not in ("anthropic", "converse"))


def of_reuse(view: View, prefix: Prefix, evidence: Evidence) -> Iterator[str]:
    """What must hold, beside the unknown values, for a prefix that is long enough to be read."""
    request = view.request
    if names := unmodelled(view):
        yield f"nothing that varies comes from {' or '.join(names)}"
    if view.regime is None and not view.marks:
        yield "the model needs no marker"
    if not prefix.reaches(possible_minimum(view).high):
        yield of_minimum(view.minimum.high)
    # Any marker from the end of the prefix on would do.
    needed = [mark.marker for mark in view.marks if mark.position + 1 >= prefix.end.position]
    if needed and not view.adds_own_entry and all(marker.conditional for marker in needed):
        yield "an option turns its markers on"
    for name in (*view.rules.invalidating_settings, "prompt_cache_key"):
        setting = request.settings.get(name)
        if setting and (setting.causes or not (setting.complete or name == "model")):
            yield f"`{name}` stays the same"
    if request.limits:
        yield "the code that was not read changes nothing"
    if any(block.type == "unknown" and block.section == "messages" for block, _ in prefix.parts):
        yield "earlier turns are sent again unchanged"
    for claim in evidence.claims:
        code = claim.finding.code
        is_minor = code in _HARMLESS_NOTES or (claim.cause and claim.cause.lifetime is Lifetime.DAY)
        if not (claim.is_fault or is_minor):
            yield _RISKS.get(code, f"the {code} note costs nothing here")
    if evidence.doubts:
        yield "no doubtful flow is real"


def unknown_values(view: View, end: Point, change: Point) -> Iterator[UnknownValue]:
    """Up to the last marker, or else to where reuse ends. A history may hold anything."""
    last = max((mark.position + 1 for mark in view.marks), default=view.first_message)
    last = max(last, view.first_message) if view.adds_own_entry else last
    for position, block in enumerate(view.blocks[: max(last, end.position + 1)]):
        is_turn = block.section == "messages"
        if block.deferred or (is_turn and (block.stored or block.earlier)):
            continue
        for offset, part in enumerate(block.parts):
            is_read = (position, offset) < end and not (is_turn and block.type == "unknown")
            is_ahead = position < last and not (is_turn and position >= change.position)
            if part.lifetime is Lifetime.UNKNOWN and (is_read or is_ahead):
                yield UnknownValue(part.reason, block.section, block.span)


def to_settle_model(view: View) -> str:
    table, platform = view.facts.models, view.request.platform
    if name := next((n for n in view.model_ids if n and not table.resolve(n, platform)), None):
        return f"add a row for `{name}` under `models` in the configuration"
    return "set `default-model` in the configuration"


def to_settle_size(view: View, prefix: Prefix) -> str:
    minimum = view.minimum
    if not view.models and minimum.low < minimum.high and prefix.reaches(minimum.low):
        return to_settle_model(view)
    if prefix.has_unknown_text:
        return FIXTURE
    if not view.models:
        return to_settle_model(view)
    if prefix.countable:
        return "run `prefixlint tokens --exact`, and commit its counts"
    return FIXTURE
