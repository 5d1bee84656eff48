"""The agent SDKs of OpenAI and Anthropic, whose runtimes send the requests."""

from __future__ import annotations

from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    each_turn,
    makers,
    run_context,
    spread,
    take_cache_options,
)
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import Call, Map, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run


def _read_openai(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith("agents."):
        return None
    return [_openai_draft(run, _with_inherited(callee, call), call.site)]


def _read_runner(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    """A run that gives the agent's instructions a context."""
    agent = logic.single(run, call.get(0, "starting_agent"))
    if type(agent) is not Unknown or not agent.name.startswith("agents.") or not agent.call:
        return None
    context = run_context(run, call, "context")
    return [_openai_draft(run, _with_inherited(agent, agent.call), call.site, context)]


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
    draft.tools = argument(call, None, "tools")
    for value, site in argument(call, None, "instructions"):
        draft.system = [(each_turn(run, value, site, context), site)]
    draft.take("model", argument(call, None, "model"))
    settings = spread(run, call.get(None, "model_settings"), call.site)
    extras = [spread(run, settings.get(None, k), call.site) for k in ("extra_args", "extra_body")]
    for source in (settings, *extras):
        for name in ("prompt_cache_key", "prompt_cache_options"):
            draft.take(name, argument(source, None, name))
    take_cache_options(run, draft)
    return draft


def _read_claude(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    draft = Draft("claude-agent-sdk", "anthropic", call.site, continues=True, open=True)
    for value, site in argument(call, None, "system_prompt", "append_system_prompt"):
        is_table = any(type(option) is Map for _, option in logic.options(run, value))
        draft.system = (
            argument(spread(run, value, site), None, "append", "prompt")
            if is_table
            else [(value, site)]
        )
    draft.take("model", argument(call, None, "model"))
    return [draft]


_LIBRARY = ("agents",)
OPENAI_ADAPTER = Adapter(("Agent", "clone"), _read_openai, _LIBRARY, sends=False)
RUNNER_ADAPTER = Adapter(
    ("Runner.run", "Runner.run_sync", "Runner.run_streamed"),
    _read_runner,
    _LIBRARY,
    keywords=("context",),
)
CLAUDE_ADAPTER = Adapter(("ClaudeAgentOptions", "ClaudeCodeOptions"), _read_claude, sends=False)
