"""instructor, which wraps another SDK's client and adds a response model to the prefix."""

from __future__ import annotations

from prefixlint.reading.draft import Draft
from prefixlint.sdks import openai
from prefixlint.sdks.common import Adapter, argument, makers
from prefixlint.values.model import Call, Unknown
from prefixlint.values.run import Run


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if "response_model" not in call.keywords or not ("messages" in call.keywords or call.open):
        return None
    draft = openai.from_chat(run, call, "instructor")
    draft.dialect = "anthropic" if "from_anthropic" in callee.name else "any"
    draft.system, draft.translates = argument(call, None, "system"), True
    schema, site = argument(call, None, "response_model")[0]
    draft.tools = [(run.seq(site, [schema]), site), *draft.tools]
    for maker in makers(callee):
        if maker.name.endswith("from_provider()") and maker.call and "model" not in call.keywords:
            draft.take("model", argument(maker.call, 0, "model"))
    return [draft]


ADAPTER = Adapter(
    ("create", "create_with_completion", "create_partial", "create_iterable"),
    _read,
    keywords=("response_model",),
)
