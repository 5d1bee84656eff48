"""Amazon Bedrock through boto3: Converse and InvokeModel."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.prompt.call_facts import BEDROCK_RUNTIME, Fault
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import anthropic, bodies, openai
from prefixlint.rebuild.sdks.common import Adapter, argument, required, spread
from prefixlint.rebuild.sdks.replies import note_unread_reply
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import Call, Map, Seq, Unknown, Value, settled
from prefixlint.rebuild.values.run import Run


def from_converse(run: Run, call: Call, sdk: str = "bedrock") -> Draft:
    draft = Draft(sdk, "converse", call.site, platform="bedrock", open=call.open is not None)
    configuration = spread(run, call.get(None, "toolConfig"), call.site)
    draft.tools, draft.system = (
        argument(configuration, None, "tools"),
        argument(call, None, "system"),
    )
    draft.messages = required(run, call, None, "messages")
    draft.take("model", argument(call, None, "modelId"))
    draft.take("tool_choice", argument(configuration, None, "toolChoice"))
    draft.take("outputConfig", argument(call, None, "outputConfig"))
    inference = spread(run, call.get(None, "inferenceConfig"), call.site)
    draft.take("max_tokens", argument(inference, None, "maxTokens"))
    note_unread_reply(run, draft)
    native = spread(run, call.get(None, "additionalModelRequestFields"), call.site)
    draft.take(
        "thinking", argument(native, None, "thinking", "reasoning_config", "reasoningConfig")
    )
    draft.take("output_config", argument(native, None, "output_config"))
    draft.faults += (fault for tools, _ in draft.tools for fault in _shared_dicts(run, tools))
    return draft


def _shared_dicts(run: Run, tools: Value) -> Iterator[Fault]:
    """Tools that hold a marker themselves. The rule sees that of a block, but not of a tool."""
    known = logic.single(run, tools)
    for item in known.items if type(known) is Seq else ():
        tool = settled(item.value)
        if type(tool) is Map and {"toolSpec", "cachePoint"} <= tool.entries.keys():
            message = "`cachePoint` cannot share a dict with a tool"
            yield Fault(
                tool.site.span, message, "make it a list element of its own", not item.guard
            )


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if "converse" in callee.name.rpartition(".")[2]:
        return [from_converse(run, call)] if call.open or "modelId" in call.keywords else None
    body = bodies.fields(run, call.get(None, "body"), call.site)
    if "messages" not in body.keywords:
        return None
    if "anthropic_version" in body.keywords:
        draft = anthropic.from_body(run, body, "bedrock")
        draft.note(BEDROCK_RUNTIME)
    elif {"schemaVersion", "inferenceConfig"} & body.keywords.keys():
        draft = from_converse(run, body)
    else:
        draft = openai.from_chat(run, body, "bedrock")
        draft.system, draft.translates = argument(body, None, "system"), True
    draft.platform = "bedrock"
    draft.take("model", argument(call, None, "modelId"))
    return [draft]


ADAPTER = Adapter(
    ("converse", "converse_stream", "invoke_model", "invoke_model_with_response_stream"), _read
)
