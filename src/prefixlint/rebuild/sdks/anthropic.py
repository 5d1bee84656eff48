"""The `anthropic` SDK: messages, the tool runner and batches."""

from __future__ import annotations

from prefixlint.prompt.call_facts import BEDROCK_RUNTIME
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    makers,
    path_of,
    platform_of,
    required,
    spread,
    take_settings,
)
from prefixlint.rebuild.values import logic, sequences, subscripts
from prefixlint.rebuild.values.model import ALWAYS, Call, Const, Unknown
from prefixlint.rebuild.values.run import Run

_MESSAGES = tuple(
    f"messages.{name}" for name in ("create", "stream", "parse", "tool_runner", "thread", "acreate")
)


def from_body(run: Run, call: Call, sdk: str = "anthropic", platform: str | None = None) -> Draft:
    draft = Draft(sdk, "anthropic", call.site, platform=platform)
    draft.tools, draft.system = argument(call, None, "tools"), argument(call, None, "system")
    draft.messages = required(run, call, None, "messages")
    take_settings(run, draft, call, *argument(call, None, "model"))
    return draft


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    path = path_of(callee)
    if path.endswith("batches.create"):
        return _batch(run, callee, call) if "requests" in call.keywords else None
    # Twilio, Webex and the Assistants API have a `messages.create` too, with other keywords.
    known = callee.external and callee.name.startswith(("anthropic.", "litellm.", "instructor."))
    foreign = (
        "threads.messages" in path or {"to", "body", "role", "src", "roomId"} & call.keywords.keys()
    )
    has_turns = "messages" in call.keywords or (known and path.endswith("thread"))
    if foreign or not (has_turns or (call.open and (known or not callee.external))):
        return None
    draft = from_body(run, call, platform=platform_of(callee))
    draft.continues |= path.endswith(("tool_runner", "thread"))
    draft.open = draft.open or not call.keywords.keys().isdisjoint(
        ("response_model", "mcp_servers")
    )
    for client in makers(callee):
        if client.last_name.endswith("AnthropicBedrock") and _may_mark(run, draft, client):
            draft.note(BEDROCK_RUNTIME, is_sure=not logic.reduce(run, client.born.guard, ALWAYS))
    return [draft]


def _may_mark(run: Run, draft: Draft, client: Unknown) -> bool:
    """Whether the top-level marker can be sent where this client is the one in use."""
    cases = logic.options(run, draft.top_marker[0]) if draft.top_marker else []
    own = client.born.guard
    marked = [
        g for g, case in cases if type(case) is not Const and logic.may_hold(run, g | own, ALWAYS)
    ]
    # Where the client was made, the same test had a number of its own, and may have its opposite.
    choosing = {run.condition_of(n).site: n for n in logic.tests(run, own)}
    return any(
        all(choosing.get(run.condition_of(n).site, n) == n for n in logic.tests(run, guard))
        for guard in marked
    )


def _batch(run: Run, callee: Unknown, call: Call) -> list[Draft]:
    drafts = []
    for item in sequences.items_of(run, call.keywords["requests"], call.site)[0][:4]:
        entry = logic.single(run, item.value)
        params = (
            spread(run, entry, call.site).get(None, "params")
            if type(entry) is Unknown and entry.call
            else None
        )
        params = params or subscripts.index_now(run, item.value, Const("params"), call.site)
        draft = from_body(run, spread(run, params, call.site), platform=platform_of(callee))
        born = getattr(entry, "born", run.context)
        draft.site, draft.loop = call.site, next(reversed(born.loops), None)
        drafts.append(draft)
    return drafts


ADAPTER = Adapter((*_MESSAGES, "messages.batches.create"), _read)
