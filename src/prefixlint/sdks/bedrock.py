"""Amazon Bedrock through boto3: Converse and InvokeModel."""

from __future__ import annotations

from prefixlint.reading.draft import Draft
from prefixlint.sdks import anthropic, bodies, openai
from prefixlint.sdks.common import Adapter, argument, required, spread
from prefixlint.values.model import Call, Unknown
from prefixlint.values.run import Run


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
    return draft


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if "converse" in callee.name.rpartition(".")[2]:
        return [from_converse(run, call)] if call.open or "modelId" in call.keywords else None
    body = bodies.fields(run, call.get(None, "body"), call.site)
    if "messages" not in body.keywords:
        return None
    if "anthropic_version" in body.keywords:
        draft = anthropic.from_body(run, body, "bedrock")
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
