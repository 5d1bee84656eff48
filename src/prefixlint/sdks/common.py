"""What the adapters share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prefixlint.evaluate import calls, logic, text
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import ABSENT, Call, Const, Func, Site, Unknown, Value
from prefixlint.prompt.request import Guard, Lifetime, Marker
from prefixlint.reading.draft import Draft, Placed

SETTINGS = """tool_choice thinking output_config output_format speed max_tokens prompt_cache_key
    prompt_cache_options response_format reasoning reasoning_effort verbosity text text_format
    service_tier parallel_tool_calls""".split()
_PLATFORMS = {
    "Bedrock": "bedrock",
    "Vertex": "vertex",
    "GoogleCloud": "vertex",
    "Azure": "azure",
    "Foundry": "azure",
}
_LIST_WORDS = ("messages", "msgs", "input", "history", "items", "conversation", "contents", "turns")
_PASS_THROUGH = (
    ".with_raw_response",
    ".with_streaming_response",
    ".with_options()",
    ".beta",
    ".aio",
)


@dataclass(frozen=True)
class Adapter:
    """One SDK. `methods` and `words` find its calls in the text; `read` confirms and reads them."""

    methods: tuple[str, ...]  # how the callee's dotted name ends
    read: Callable[[Run, Unknown, Call], list[Draft] | None]
    words: tuple[str, ...] = ()  # one of them must be in the file
    sends: bool = True  # false for a constructor, whose object sends later
    keywords: tuple[str, ...] = ()  # one of them must be in the call
    own_functions: bool = False  # it may describe a function of the project


def path_of(callee: Unknown) -> str:
    name = callee.name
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
    """An argument that is a list of messages or one user text. Its name tells, if nothing else."""
    known = logic.single(run, value)
    if type(known) is not Unknown or known.shape is not None or known.type.startswith("list"):
        return value
    if known.type != "str" and any(word in known.name.lower() for word in _LIST_WORDS):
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
    return calls.unpacked(run, Call(site, spread=[value] if value else []))


def _options_call(value: Value | None) -> Call | None:
    """The call that made a library's object, with the attributes that were set on it since."""
    if type(value) is not Unknown or value.call is None or not value.external:
        return None
    given = value.call.shifted(0)
    for name, member in value.members.items():
        if type(name) is str and name[0] != "%" and not getattr(member, "owner", None):
            given.keywords[name] = member
    return given


def _as_table(run: Run, value: Value) -> Value:
    given = _options_call(value)
    return calls.as_dict(run, given.shifted(len(given.args))) if given else value


def take_settings(run: Run, draft: Draft, call: Call, *model: tuple[Value, Site]) -> None:
    extra = spread(run, call.get(None, "extra_body"), call.site)
    for source in (call, extra):
        for name in SETTINGS:
            draft.take(name, argument(source, None, name))
        draft.top_marker = next(iter(argument(source, None, "cache_control")), draft.top_marker)
    draft.take("model", model)
    draft.open = draft.open or call.open is not None or extra.open is not None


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


def place(draft: Draft, where: str, site: Site, guard: Guard, ttl: str | None = "") -> None:
    draft.placed.append(Placed(Marker(site.span, "framework", ttl=ttl), where, guard))


def run_context(run: Run, call: Call, keyword: str) -> Value | None:
    """What a framework hands to instructions, if the call that runs the agent fills it."""
    if keyword not in call.keywords:
        return None
    members = {keyword: call.keywords[keyword]}
    return run.unknown(call.site, "the context of the run", name="context", members=members)


def each_turn(run: Run, value: Value, site: Site, context: Value | None = None) -> Value:
    """The text of instructions that may be a function, which the framework calls for each turn."""

    def text_of(option: Value) -> Value:
        if type(option) is not Func:
            return option
        rest = run.unknown(site, "the context of the run", name="context")
        with run.within(lifetime=Lifetime.REQUEST):
            return calls.call(run, option, Call(site, [context] if context else [], open=rest))

    return logic.each(run, value, text_of) or ABSENT
