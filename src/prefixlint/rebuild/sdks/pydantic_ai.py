"""pydantic-ai's agent: static instructions, then those given as functions, then the history."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.prompt.call_facts import UNSEEN_SETTINGS, Fault
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import definitions
from prefixlint.rebuild.evaluate.calls import call as call_function
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    each_turn,
    made,
    makers,
    place,
    providers_of,
    run_context,
    spread,
    switched_on,
    take_cache_options,
)
from prefixlint.rebuild.values import logic, sequences, text
from prefixlint.rebuild.values.model import (
    TRUE,
    Call,
    Const,
    Func,
    Input,
    Map,
    Piece,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir

_PLACES = {"instructions": "static system", "tool_definitions": "tools", "messages": "last"}
_KEYS = {
    f"{provider}_cache_{part}": where
    for provider in ("anthropic", "bedrock", "openrouter")
    for part, where in _PLACES.items()
} | {"anthropic_cache": "last", "openai_cache_instructions": "static system"}
_PROVIDERS = ("anthropic", "bedrock", "openrouter", "openai")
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
    draft.tools[:0] = _prepared(run, calls[0])
    settings, context = Call(draft.site), run_context(run, calls[-1], "deps")
    decorated = _decorated(run, calls[0].site)
    for keyword in ("system_prompt", "instructions"):
        for value, site in (found for call in calls for found in argument(call, None, keyword)):
            _add_text(run, draft, value, site, context)
        section = draft.system if keyword == "system_prompt" else draft.dynamic_system
        for function, lifetime in decorated[keyword]:
            site = Site.of_name(function.scope)
            returned = each_turn(run, function, site, context, lifetime)
            section.append((_through(run, returned, site), site))
    for call in calls:
        for source in _settings_of(run, draft, call):
            settings.keywords |= source.keywords
            if source.open:
                draft.note(UNSEEN_SETTINGS)
            settings.sites |= source.sites | source.key_sites
    _place_markers(run, draft, settings, _provider(run, calls))
    adds_tools = any(call.open or call.keywords.keys() - _PLAIN_KEYWORDS for call in calls)
    draft.open = adds_tools or not draft.placed or _adds_tools(calls[0].site)
    draft.take("prompt_cache_key", argument(settings, None, "openai_prompt_cache_key"))
    draft.take("prompt_cache_options", argument(settings, None, "openai_prompt_cache_options"))
    take_cache_options(run, draft)
    return draft


def _prepared(run: Run, agent: Call) -> Iterator[tuple[Value, Site]]:
    """What each hook that the agent calls ahead of a request makes of the tools' definitions."""
    hooks = argument(agent, None, "prepare_tools")
    for made_by in _capabilities(run, agent, "PrepareTools"):
        hooks += argument(made_by, 0, "prepare_func")
    for hook, site in hooks:
        if type(function := logic.single(run, hook)) is Func:
            with run.within(lifetime=Lifetime.REQUEST):
                prompt = run.unknown(site, "the prompt", name="ctx.prompt", via=Input())
                context = run.unknown(site, "the context of the run", members={"prompt": prompt})
                given = run.unknown(site, "the definitions of the tools", kept=True)
                prepared = call_function(run, function, Call(site, [context, given]))
            yield prepared, site


def _capabilities(run: Run, agent: Call, name: str) -> Iterator[Call]:
    """The calls that make those of this class."""
    for value, site in argument(agent, None, "capabilities"):
        for item in sequences.items_of(run, value, site)[0]:
            known = logic.single(run, item.value)
            if type(known) is Unknown and known.call and known.name.endswith(f".{name}()"):
                yield known.call


def _through(run: Run, returned: Value, function: Site) -> Value:
    """The same text, with the decorated function as a step of its trace."""

    def traced(option: Value) -> Value:
        if type(option) is not Text:
            return option
        step = run.defer(function, lambda: option)
        step.is_call = True
        return text.build(run, function, [Piece(step)])

    return logic.each(run, returned, traced)


def _settings_of(run: Run, draft: Draft, call: Call) -> list[Call]:
    """The settings that a call gives, the weakest first. Its model goes into the draft."""
    found = []
    for value, site in argument(call, 0, "model"):
        model = logic.single(run, value)
        if type(model) is Unknown and model.call and model.external:
            value = model.call.get(0, "model_name") or value
            found.append(spread(run, model.call.get(None, "settings"), site))
        draft.settings["model"] = value, site
    for caching in _capabilities(run, call, "Caching"):
        given = {"cache": caching.get(0, "retention") or TRUE, **caching.keywords}
        found.append(Call(caching.site, keywords=given, sites={"cache": caching.site}))
    return [*found, spread(run, call.get(None, "model_settings"), call.site_of("model_settings"))]


def _provider(run: Run, calls: list[Call]) -> str | None:
    """Whose settings the model reads, if the source proves it."""
    given = next(filter(None, (call.get(0, "model") for call in reversed(calls))), None)
    if model := made(run, given):
        name = model.last_name.lower()
    else:
        name = (constant(logic.single(run, given), str) or "").rpartition("/")[2]
        name = name.partition(":")[0] if ":" in name else ""
    return next((provider for provider in _PROVIDERS if name.startswith(provider)), None)


def _place_markers(run: Run, draft: Draft, settings: Call, provider: str | None) -> None:
    keys = [key for key in _KEYS if key in settings.keywords]
    own = [key for key in keys if key.startswith(provider or "")]
    for key in own:
        for guard, ttl in switched_on(run, settings.get(None, key), draft.site):
            place(draft, _KEYS[key], settings.site_of(key), guard, ttl)
    if own:
        return
    if "cache" in settings.keywords:
        _place_portable(run, draft, settings)
    elif providers_of(run, draft) == {"anthropic"}:
        for key in [k for k in keys if switched_on(run, settings.keywords[k], draft.site)][:1]:
            message = f"`{key}` does nothing on this `{provider}` model, so nothing is marked"
            advice = 'use `"cache": True`, which every provider reads'
            draft.faults.append(Fault(settings.site_of(key).span, message, advice))


def _place_portable(run: Run, draft: Draft, settings: Call) -> None:
    """The lifetime is left open, since the library picks the nearest that the provider has."""
    site, given = settings.site_of("cache"), settings.keywords["cache"]
    known = logic.single(run, given)
    if type(known) is Map or made(run, known):
        settings, given = spread(run, known, site), TRUE
    places = ["static system"]
    if providers_of(run, draft) != {"openai"}:  # which writes the last turn by itself
        with_messages = switched_on(run, settings.get(None, "messages") or TRUE, site)
        places += ["tools", "last"] if with_messages else ["tools"]
    for guard, _ in switched_on(run, given, site):
        for where in places:
            place(draft, where, site, guard, None)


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


def _decorated(run: Run, site: Site) -> dict[str, list[tuple[Func, Lifetime]]]:
    """The functions under `@agent.system_prompt` and `@agent.instructions` beside the agent."""
    scope = site.module.scope_at(site.start)
    assignment = scope.parent_of(scope.expression_at(site.start, site.end) or ir.Node(0, 0))
    name = ir.dotted(assignment.targets[0]) if type(assignment) is ir.Assign else ""
    found: dict[str, list[tuple[Func, Lifetime]]] = {"system_prompt": [], "instructions": []}
    is_running = scope.is_function and scope is run.frame.scope
    for child in scope.children:
        for node in child.decorators:
            owner, _, kind = ir.dotted(node.callee if type(node) is ir.Call else node).rpartition(
                "."
            )
            if owner == name and kind in found:
                function = (
                    Func(child, run.frame) if is_running else definitions.function_of(run, child)
                )
                found[kind] += [(function, _lifetime(node, kind))] if function else []
    return found


def _lifetime(decorator: ir.Node, kind: str) -> Lifetime:
    """How long a function's text stays in the prefix."""
    options = (
        {a.keyword: a.value for a in decorator.arguments} if type(decorator) is ir.Call else {}
    )
    if kind == "system_prompt":
        dynamic = options.get("dynamic")
        is_kept = dynamic is None or (type(dynamic) is ir.Constant and not dynamic.value)
    else:
        is_kept = ir.string(options.get("on_change")) == "append"
    return Lifetime.CONVERSATION if is_kept else Lifetime.REQUEST


ADAPTER = Adapter(("Agent",), _read, libraries=("pydantic_ai",), sends=False)
RUN_ADAPTER = Adapter(
    _RUNS,
    _read_run,
    libraries=("pydantic_ai",),
    keywords=("instructions", "model_settings", "deps"),
)
