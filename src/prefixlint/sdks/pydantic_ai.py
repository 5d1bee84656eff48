"""pydantic-ai's agent: static instructions, then those given as functions, then the history."""

from __future__ import annotations

from prefixlint.evaluate import definitions
from prefixlint.reading.draft import Draft
from prefixlint.sdks.common import (
    Adapter,
    argument,
    each_turn,
    makers,
    place,
    run_context,
    spread,
    switched_on,
)
from prefixlint.syntax import ir
from prefixlint.values import logic, sequences, text
from prefixlint.values.model import TRUE, Call, Const, Func, Seq, Site, Unknown, Value
from prefixlint.values.run import Run

_PLACES = {"instructions": "static system", "tool_definitions": "tools", "messages": "last"}
_KEYS = {
    f"{provider}_cache_{part}": where
    for provider in ("anthropic", "bedrock", "openrouter")
    for part, where in _PLACES.items()
} | {"anthropic_cache": "last", "openai_cache_instructions": "static system"}
_PLAIN_KEYWORDS = set("model instructions system_prompt model_settings name retries".split())
_RUNS = ("run", "run_sync", "run_stream", "run_stream_sync", "run_stream_events", "iter")


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    return [_draft(run, [call])] if callee.name.startswith("pydantic_ai.") else None


def _read_run(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    """A run that adds instructions, settings or dependencies to those of its agent."""
    agent = next((m.call for m in makers(callee) if m.name.endswith("Agent()")), None)
    if agent and not callee.name.startswith("pydantic_ai."):
        return None
    return [_draft(run, [agent or Call(call.site), call.shifted(len(call.args))])]


def _draft(run: Run, calls: list[Call]) -> Draft:
    """`calls` holds the agent's constructor, and then the call that runs it, if any."""
    draft = Draft("pydantic-ai", "any", calls[-1].site, translates=True, continues=True, open=True)
    draft.drops_surplus, draft.tools = True, argument(calls[0], None, "tools")
    settings, context = Call(draft.site), run_context(run, calls[-1], "deps")
    for call in calls:
        for keyword in ("system_prompt", "instructions"):
            for value, site in argument(call, None, keyword):
                _add_text(run, draft, value, site, context)
        for source in _settings_of(run, draft, call):
            settings.keywords |= source.keywords
            settings.sites |= source.sites | source.key_sites
    for function, is_static in _decorated(run, calls[0].site):
        site = Site.of_name(function.scope)
        section = draft.system if is_static else draft.dynamic_system
        section.append((each_turn(run, function, site, context), site))
    _place_markers(run, draft, settings)
    adds_tools = any(call.open or call.keywords.keys() - _PLAIN_KEYWORDS for call in calls)
    draft.open = adds_tools or not draft.placed or _adds_tools(calls[0].site)
    draft.take("prompt_cache_key", argument(settings, None, "openai_prompt_cache_key"))
    return draft


def _settings_of(run: Run, draft: Draft, call: Call) -> list[Call]:
    """The settings that a call gives, the weakest first. Its model goes into the draft."""
    found = []
    for value, site in argument(call, 0, "model"):
        model = logic.single(run, value)
        if type(model) is Unknown and model.call and model.external:
            value = model.call.get(0, "model_name") or value
            found.append(spread(run, model.call.get(None, "settings"), site))
        draft.settings["model"] = value, site
    for value, site in argument(call, None, "capabilities"):
        for item in sequences.items_of(run, value, site)[0]:
            known = logic.single(run, item.value)
            if type(known) is Unknown and known.call and known.name.endswith(".Caching()"):
                given = {"cache": known.call.get(0, "retention") or TRUE, **known.call.keywords}
                found.append(Call(known.site, keywords=given, sites={"cache": known.site}))
    return [*found, spread(run, call.get(None, "model_settings"), call.site_of("model_settings"))]


def _place_markers(run: Run, draft: Draft, settings: Call) -> None:
    places = [(key, where) for key, where in _KEYS.items() if key in settings.keywords]
    portable = [("cache", "static system")]
    if switched_on(run, settings.get(None, "messages") or TRUE, draft.site):
        portable.append(("cache", "last"))
    for key, where in places or portable:
        for guard, ttl in switched_on(run, settings.get(None, key), draft.site):
            place(draft, where, settings.site_of(key), guard, ttl if places else None)


def _add_text(run: Run, draft: Draft, value: Value, site: Site, context: Value | None) -> None:
    """One part or a list of them. A function's text stands behind all the others."""
    cases = logic.options(run, value)
    if not any(isinstance(option, Seq | Func) for _, option in cases):
        if text.strings(run, value) != [(frozenset(), "")]:
            draft.system.append((value, site))
        return
    for guard, option in cases:
        items = sequences.items_of(run, option, site)[0] if type(option) is Seq else None
        for own, part in (
            [(i.guard, i.value) for i in items] if items is not None else [(guard, option)]
        ):
            is_function = type(logic.single(run, part)) is Func
            shown = logic.when(run, guard | own, each_turn(run, part, site, context), Const(None))
            (draft.dynamic_system if is_function else draft.system).append((shown, site))


def _adds_tools(site: Site) -> bool:
    scope = site.module.scope_at(site.start)
    return any(type(node) is ir.Attribute and node.name.startswith("tool") for node in scope.nodes)


def _decorated(run: Run, site: Site) -> list[tuple[Func, bool]]:
    """The functions under `@agent.instructions` and `@agent.system_prompt` beside the agent."""
    scope = site.module.scope_at(site.start)
    assignment = scope.parents.get(scope.expression_at(site.start, site.end) or ir.Node(0, 0))
    name = ir.dotted(assignment.targets[0]) if type(assignment) is ir.Assign else ""
    found = []
    for child in scope.children:
        for decorator in map(ir.dotted, child.decorators):
            if decorator in (f"{name}.instructions", f"{name}.system_prompt"):
                is_running = scope.is_function and scope is run.frame.scope
                function = (
                    Func(child, run.frame) if is_running else definitions.function_of(run, child)
                )
                found += [(function, decorator.endswith("prompt"))] if function else []
    return found


ADAPTER = Adapter(("Agent",), _read, libraries=("pydantic_ai",), sends=False)
RUN_ADAPTER = Adapter(
    _RUNS,
    _read_run,
    libraries=("pydantic_ai",),
    keywords=("instructions", "model_settings", "deps"),
)
