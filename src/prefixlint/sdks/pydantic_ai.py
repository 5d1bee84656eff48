"""pydantic-ai's agent: static instructions, then those given as functions, then the history."""

from __future__ import annotations

from prefixlint.evaluate import callers, logic, sequences, text
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Func, Seq, Site, Unknown, Value
from prefixlint.reading.draft import Draft
from prefixlint.sdks.common import Adapter, argument, each_turn, place, spread, switched_on
from prefixlint.syntax import ir

_PLACES = {"instructions": "static system", "tool_definitions": "tools", "messages": "last"}
_KEYS = {
    f"{provider}_cache_{part}": where
    for provider in ("anthropic", "bedrock", "openrouter")
    for part, where in _PLACES.items()
} | {"anthropic_cache": "last", "openai_cache_instructions": "static system"}


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith("pydantic_ai."):
        return None
    draft = Draft(
        "pydantic-ai",
        "any",
        call.site,
        translates=True,
        drops_surplus=True,
        continues=True,
        open=True,
    )
    draft.tools = argument(call, None, "tools")
    for value, site in (
        *argument(call, None, "system_prompt"),
        *argument(call, None, "instructions"),
    ):
        known = logic.single(run, value)
        for part in (
            [i.value for i in sequences.items_of(run, known, site)[0]]
            if type(known) is Seq
            else [value]
        ):
            _add(run, draft, part, site)
    for function, is_static in _decorated(run, call.site):
        site = Site(
            function.scope.module,
            function.scope.node[9],
            function.scope.node[9] + len(function.scope.name),
        )
        (draft.system if is_static else draft.dynamic_system).append(
            (each_turn(run, function, site), site)
        )
    settings = spread(run, call.get(None, "model_settings"), call.site_of("model_settings"))
    for value, site in argument(call, 0, "model"):
        model = logic.single(run, value)
        if type(model) is Unknown and model.call and model.external:
            value = model.call.get(0, "model_name") or value
            own = spread(run, model.call.get(None, "settings"), site)
            settings.keywords, settings.sites = (
                own.keywords | settings.keywords,
                own.sites | settings.sites,
            )
        draft.settings["model"] = value, site
    keys = {key: [where] for key, where in _KEYS.items() if key in settings.keywords}
    for key, places in (keys or {"cache": ["static system", "last"]}).items():
        for guard, ttl in switched_on(run, settings.get(None, key), call.site):
            for where in places:
                place(
                    draft,
                    where,
                    settings.key_sites.get(key, settings.site_of(key)),
                    guard,
                    ttl if key != "cache" else None,
                )
    draft.settings |= {
        "prompt_cache_key": k for k in argument(settings, None, "openai_prompt_cache_key")
    }
    return [draft]


def _add(run: Run, draft: Draft, value: Value, site: Site) -> None:
    is_function = type(logic.single(run, value)) is Func
    if is_function or text.strings(run, value) != [(frozenset(), "")]:
        (draft.dynamic_system if is_function else draft.system).append(
            (each_turn(run, value, site), site)
        )


def _decorated(run: Run, site: Site) -> list[tuple[Func, bool]]:
    """The functions under `@agent.instructions` and `@agent.system_prompt` beside the agent."""
    scope = run.frame.scope
    assigned = (
        n[3][0]
        for n in scope.nodes
        if n[0] == ir.ASSIGN and n[4] and n[4][1:3] == [site.start, site.end]
    )
    name = ir.dotted(next(assigned, [ir.CONST]))
    found = []
    for child in scope.children:
        for decorator in map(ir.dotted, child.node[5]):
            if decorator in (f"{name}.instructions", f"{name}.system_prompt"):
                function = (
                    callers.function_of(run, child)
                    if not scope.is_function
                    else Func(child, run.frame)
                )
                found += [(function, decorator.endswith("prompt"))] if function else []
    return found


ADAPTER = Adapter(("Agent",), _read, words=("pydantic_ai",), sends=False)
