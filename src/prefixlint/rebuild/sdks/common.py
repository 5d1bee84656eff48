"""What the adapters share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from prefixlint.prompt.call_facts import CACHE_MODE, CACHE_TTL, MAY_START, PREWARM
from prefixlint.prompt.keywords import KEYWORDS, UNKNOWN_KEYWORDS
from prefixlint.prompt.models import family
from prefixlint.prompt.providers import held_fields
from prefixlint.prompt.request import Guard, Lifetime, Marker
from prefixlint.rebuild.evaluate import calls
from prefixlint.rebuild.reading.draft import Draft, Placed
from prefixlint.rebuild.sdks.replies import note_unread_reply
from prefixlint.rebuild.values import externals, logic, mappings, text, unpacking
from prefixlint.rebuild.values.model import (
    ABSENT,
    NONE,
    Call,
    Const,
    Entry,
    Func,
    Map,
    Site,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir

SETTINGS = """tool_choice thinking output_config output_format speed max_tokens prompt_cache_key
    prompt_cache_options response_format reasoning reasoning_effort verbosity text text_format
    service_tier parallel_tool_calls""".split()
_PROMPT_FIELDS = ("model", "tools", "system", "instructions", "messages", "input")
_PLATFORMS = {
    "Bedrock": "bedrock",
    "Vertex": "vertex",
    "GoogleCloud": "vertex",
    "Azure": "azure",
    "Foundry": "azure",
}
PAYLOADS = ("json", "data", "content", "body")  # keywords that take a whole request
_PASS_THROUGH = (
    ".with_raw_response",
    ".with_streaming_response",
    ".with_options()",
    ".beta",
    ".aio",
)


@dataclass(frozen=True)
class Adapter:
    """One SDK. `methods` and `libraries` find its calls in the index; `read` confirms them."""

    methods: tuple[str, ...]  # how the callee's dotted name ends
    read: Callable[[Run, Unknown, Call], list[Draft] | None]
    libraries: tuple[str, ...] = ()  # how its packages' names begin, where `methods` say little
    sends: bool = True  # false for a constructor, whose object sends later
    keywords: tuple[str, ...] = ()  # one of them must be in the call
    own_functions: bool = False  # it may describe a function of the project
    by_payload: bool = False  # only the body tells that a call is a request to a model
    messages_at: int | None = None  # where a call takes them by position


def path_of(callee: Unknown) -> str:
    return without_options(callee.name)


def without_options(name: str) -> str:
    for step in _PASS_THROUGH:
        name = name.replace(f"{step}.", ".")
    return name


def platform_of(callee: Unknown) -> str | None:
    return next((platform for word, platform in _PLATFORMS.items() if word in callee.name), None)


def makers(value: Unknown | None) -> Iterator[Unknown]:
    """The calls along the path to a value, nearest first, such as its client's constructor."""
    while value is not None:
        if value.call is not None:
            yield value
        value = value.owner


def argument(call: Call, position: int | None, *names: str) -> list[tuple[Value, Site]]:
    value = call.get(position, *names)
    positions = [position] if position is not None and position < len(call.args) else []
    return [] if value is None else [(value, call.site_of(*positions, *names))]


def required(run: Run, call: Call, position: int | None, *names: str) -> list[tuple[Value, Site]]:
    """An argument, or what an unknown `**` may hold for it."""
    if (found := argument(call, position, *names)) or call.open is None:
        return found
    return [(run.unknown(call.site, call.open.reason, call.open, name=names[0]), call.site)]


def as_turns(run: Run, value: Value, site: Site) -> Value:
    """An argument that is a list of messages or one user text.

    An unknown that may be either is one text, unless it has been kept from earlier requests.
    """
    known = logic.single(run, value)
    if type(known) is not Unknown or known.shape is not None or known.type is Type.LIST:
        return value
    if known.type is not Type.STR and (known.kept or known.view or isinstance(known.via, Entry)):
        return value
    return run.seq(site, [run.seq(site, [Const("user"), value], "tuple")])


def spread(run: Run, value: Value | None, site: Site) -> Call:
    """A dict or a library's options object, as if its entries were keywords."""
    if type(known := logic.single(run, value)) is Unknown:
        run.touch(known)
    if given := _options_call(known):
        return given
    cases = logic.options(run, value) if value else []
    if any(_options_call(option) for _, option in cases):
        value = logic.choose([(guard, _as_table(run, option)) for guard, option in cases])
    return unpacking.unpacked(run, Call(site, spread=[value] if value else []))


def _options_call(value: Value | None) -> Call | None:
    """The call that made a library's object, with the attributes that were set on it since."""
    if type(value) is not Unknown or value.call is None or not value.external:
        return None
    given = value.call.shifted(0)
    for name, member in value.members.items():
        if not getattr(member, "owner", None):
            given.keywords[name] = member
    return given


def _as_table(run: Run, value: Value) -> Value:
    given = _options_call(value)
    return unpacking.as_dict(run, given.shifted(len(given.args))) if given else value


def take_settings(run: Run, draft: Draft, call: Call, *model: tuple[Value, Site]) -> None:
    extra = spread(run, call.get(None, "extra_body"), call.site)
    for source in (call, extra):
        note_unmodelled(draft, source)
        for name in SETTINGS:
            draft.take(name, argument(source, None, name))
        draft.top_marker = next(iter(argument(source, None, "cache_control")), draft.top_marker)
        take_held(run, draft, source)
    if not extra.keywords.keys().isdisjoint(_PROMPT_FIELDS):  # which replace the call's own
        draft.unmodelled.add("extra_body")
    draft.take("max_tokens", argument(call, None, "max_completion_tokens"))
    take_cache_options(run, draft)
    note_unread_reply(run, draft)
    draft.take("model", model)
    draft.open = draft.open or call.open is not None or extra.open is not None


def take_held(run: Run, draft: Draft, call: Call) -> None:
    """Note a conversation that the provider holds, which may have markers of its own."""

    def id_in(key: str, site: Site, value: Value) -> Value:
        if type(value) is Map:
            return mappings.or_else(mappings.get(run, value, Const(key), site), NONE)
        return NONE if externals.is_left_out(value) else value

    for name, key in held_fields().items():
        for value, site in argument(call, None, name):
            link = logic.each(run, value, partial(id_in, key, site))
            if logic.truth(run, link, site, now=True) is not False:
                draft.held, draft.open = (link, site), True
                if any(_may_be_none(option) for _, option in logic.options(run, link)):
                    draft.note(MAY_START)
            elif any(type(option) is Map for _, option in logic.options(run, value)):
                draft.continues = True  # it starts a thread


def note_unmodelled(draft: Draft, call: Call) -> None:
    draft.unmodelled |= call.keywords.keys() - KEYWORDS.understood - {*SETTINGS, *held_fields()}
    if call.open:
        draft.unmodelled.add(UNKNOWN_KEYWORDS)


def note_hooks(draft: Draft, callee: Unknown, call: Call) -> None:
    """Those of the call and of what made its client, and a library that stands in for the SDK."""
    package = callee.name.partition(".")[0]
    if callee.external and draft.sdk in ("anthropic", "openai") and package != draft.sdk:
        draft.unmodelled.add(f"{callee.name.partition('(')[0]}()")
    for each in (call, *(maker.call for maker in makers(callee) if maker.call)):
        draft.unmodelled |= each.keywords.keys() & (KEYWORDS.hooks | KEYWORDS.hosts)


def _may_be_none(value: Value) -> bool:
    if type(value) is Unknown and (given := value.parameter):
        defaults = (one.default for one in given.scope.parameters if one.name == given.name)
        return any(type(default) is ir.Constant and not default.value for default in defaults)
    return value is NONE


def take_cache_options(run: Run, draft: Draft) -> None:
    """Make a setting of each field of OpenAI's `prompt_cache_options`."""
    if given := draft.settings.get("prompt_cache_options"):
        options = spread(run, *given)
        for name in (CACHE_MODE, CACHE_TTL, PREWARM):
            draft.take(name, required(run, options, None, name.rpartition(".")[2]))
        draft.default_ttl = draft.settings.get(CACHE_TTL, [None])[0]


def providers_of(run: Run, draft: Draft) -> set[str | None]:
    """Those of the draft's models, by their names alone. None stands for one that is not known."""
    model = draft.settings.get("model")
    names = [name for _, name in text.strings(run, model[0], hole="")] if model else []
    return {family(name).get("provider") for name in names} or {None}


def may_take_markers(run: Run, draft: Draft) -> bool:
    """Whether the model may be one for which libraries write `cache_control` or `cachePoint`."""
    return not providers_of(run, draft).isdisjoint(("anthropic", "bedrock", None))


def made(run: Run, value: Value | None) -> Unknown | None:
    """The value, if it is the result of one call of a library."""
    known = logic.single(run, value)
    return known if type(known) is Unknown and known.call and known.external else None


def switched_on(run: Run, value: Value | None, site: Site) -> list[tuple[Guard, str | None]]:
    """Where a framework's cache setting is on, and with which TTL."""
    found: list[tuple[Guard, str | None]] = []
    for guard, option in logic.options(run, value) if value else ():
        verdict = logic.truth(run, option, site, now=True)
        if verdict is not False:
            ttl = text.string(run, option) or ("" if type(option) is Const else None)
            found.append(
                (run.context.guard | guard | (frozenset() if verdict is True else {verdict}), ttl)
            )
    return found


def place(
    draft: Draft,
    where: str | int | slice,
    site: Site,
    guard: Guard,
    ttl: str | None = "",
    **how: bool,
) -> None:
    draft.placed.append(Placed(Marker(site.span, "framework", ttl=ttl), where, guard, **how))


def ttl_in(run: Run, value: Value | None) -> str | None:
    """A lifetime as `Marker.ttl` has it."""
    return "" if logic.single(run, value or NONE) in (NONE, ABSENT) else text.string(run, value)


def run_context(run: Run, call: Call, keyword: str) -> Value | None:
    """What a framework hands to instructions, if the call that runs the agent fills it."""
    if keyword not in call.keywords:
        return None
    members = {keyword: call.keywords[keyword]}
    return run.unknown(call.site, "the context of the run", name="context", members=members)


def each_turn(
    run: Run,
    value: Value,
    site: Site,
    context: Value | None = None,
    lifetime: Lifetime = Lifetime.REQUEST,
) -> Value:
    """The text of instructions that may be a function, which the framework calls for each turn."""

    def text_of(option: Value) -> Value:
        if type(option) is not Func:
            return option
        rest = run.unknown(site, "the context of the run", name="context")
        with run.within(lifetime=lifetime):
            return calls.call(run, option, Call(site, [context] if context else [], open=rest))

    return logic.each(run, value, text_of) or ABSENT


def called(run: Run, value: Value, site: Site) -> Value:
    """A template's variable that may be a function, be it a library's, such as `datetime.now`."""
    known = run.force(value)
    if type(known) is Unknown and known.name in run.sources:
        with run.within(lifetime=Lifetime.REQUEST):
            return calls.call(run, known, Call(known.site))
    return each_turn(run, value, site)
