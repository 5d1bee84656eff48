"""The agent SDKs of OpenAI and Anthropic, whose runtimes send the requests."""

from __future__ import annotations

from prefixlint.evaluate import logic
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Map, Unknown
from prefixlint.reading.draft import Draft
from prefixlint.sdks.common import Adapter, argument, each_turn, spread


def _read_openai(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith("agents."):
        return None
    draft = Draft("openai-agents", "openai", call.site, translates=True, continues=True, open=True)
    draft.tools = argument(call, None, "tools")
    draft.system = [
        (each_turn(run, value, site), site) for value, site in argument(call, None, "instructions")
    ]
    draft.take("model", argument(call, None, "model"))
    settings = spread(run, call.get(None, "model_settings"), call.site)
    extra = spread(run, settings.get(None, "extra_args"), call.site)
    draft.take("prompt_cache_key", argument(extra, None, "prompt_cache_key"))
    return [draft]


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


OPENAI_ADAPTER = Adapter(
    ("Agent",), _read_openai, words=("from agents", "import agents"), sends=False
)
CLAUDE_ADAPTER = Adapter(("ClaudeAgentOptions", "ClaudeCodeOptions"), _read_claude, sends=False)
