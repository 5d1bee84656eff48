"""The OpenAI Agents SDK, whose runner sends the requests."""

from __future__ import annotations

from prefixlint.prompt.models import family
from prefixlint.prompt.request import CauseKind, Lifetime
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import switched_tools
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    each_turn,
    makers,
    required,
    run_context,
    spread,
    take_cache_options,
)
from prefixlint.rebuild.values import logic, text
from prefixlint.rebuild.values.model import Call, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run

# Keywords of a run, or of its `RunConfig`, that give it a lasting key or may do so.
_SETTLES_KEY = """session conversation_id group_id model model_provider model_settings""".split()


def _read_openai(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith("agents."):
        return None
    return [_openai_draft(run, _with_inherited(callee, call), call.site)]


def _read_runner(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    """A run that adds something to its agent: a context for the instructions, or a key."""
    agent = logic.single(run, call.get(0, "starting_agent"))
    if type(agent) is not Unknown or not agent.name.startswith("agents.") or not agent.call:
        return None
    context = run_context(run, call, "context")
    draft = _openai_draft(run, _with_inherited(agent, agent.call), call.site, context)
    draft.take("prompt_cache_key", key := _own_key(run, draft, call))
    return [draft] if context or key else None


def _with_inherited(agent: Unknown, last: Call) -> Call:
    """A clone has the arguments of its original, except those that it is given."""
    merged = last.shifted(0)
    for maker in makers(agent):
        assert maker.call
        merged.keywords = maker.call.keywords | merged.keywords
        merged.sites = maker.call.sites | merged.sites
    return merged


def _openai_draft(run: Run, call: Call, at: Site, context: Value | None = None) -> Draft:
    draft = Draft("openai-agents", "openai", at, translates=True, continues=True, open=True)
    for tools, site in argument(call, None, "tools"):
        draft.tools = [(switched_tools.as_sent(run, tools, site), site)]
    for value, site in argument(call, None, "instructions"):
        draft.system = [(each_turn(run, value, site, context), site)]
    draft.take("model", argument(call, None, "model"))
    settings = spread(run, call.get(None, "model_settings"), call.site)
    extras = [spread(run, settings.get(None, k), call.site) for k in ("extra_args", "extra_body")]
    for source in (settings, *extras):
        for name in ("prompt_cache_key", "prompt_cache_options"):
            draft.take(name, argument(source, None, name))
        if source.open and "prompt_cache_key" not in draft.settings:
            draft.take("prompt_cache_key", required(run, source, None, "prompt_cache_key"))
    take_cache_options(run, draft)
    return draft


def _own_key(run: Run, draft: Draft, call: Call) -> list[tuple[Value, Site]]:
    """The key that the runner makes for a run of no conversation, where keys part the cache."""
    config = spread(run, call.get(None, "run_config"), call.site)
    given = {*call.keywords, *config.keywords}
    names = text.strings(run, next(iter(draft.model), None))
    kinds = {(row.get("provider"), row.get("regime")) for row in (family(n) for _, n in names)}
    is_open = call.open or config.open
    if is_open or "prompt_cache_key" in draft.settings or not given.isdisjoint(_SETTLES_KEY):
        return []
    origin = run.origin(CauseKind.RANDOM, "the id of the run", call.site, weak=True)
    key = run.unknown(call.site, origin.what, lifetime=Lifetime.FIXED, origins=(origin,))
    return [(key, call.site)] if kinds == {("openai", "markers")} else []


_LIBRARY = ("agents",)
OPENAI_ADAPTER = Adapter(("Agent", "clone"), _read_openai, _LIBRARY, sends=False)
RUNNER_ADAPTER = Adapter(
    ("Runner.run", "Runner.run_sync", "Runner.run_streamed"),
    _read_runner,
    _LIBRARY,
)
