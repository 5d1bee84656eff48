"""The adapters, in the order in which they are asked."""

import msgspec
from msgspec.structs import replace

from prefixlint.facts import load_table
from prefixlint.hints import Hints, WrapperRow
from prefixlint.rebuild.sdks import (
    agents,
    anthropic,
    bedrock,
    described_agents,
    genai,
    home_assistant,
    http,
    instructor,
    langchain,
    litellm,
    llama_index,
    openai,
    pydantic_ai,
    wrappers,
)
from prefixlint.rebuild.sdks.agent_rows import agent_rows
from prefixlint.rebuild.sdks.common import Adapter


def adapters(hints: Hints) -> list[Adapter]:
    rows = msgspec.convert(load_table("wrappers")["wrappers"], list[WrapperRow])
    return [
        *(wrappers.adapter_for(replace(row, source="")) for row in hints.wrappers),
        instructor.ADAPTER,
        anthropic.ADAPTER,
        openai.ADAPTER,
        litellm.ADAPTER,
        bedrock.ADAPTER,
        genai.ADAPTER,
        langchain.ADAPTER,
        langchain.AGENT_ADAPTER,
        langchain.BINDING_ADAPTER,
        langchain.OVERRIDE_ADAPTER,
        agents.RUNNER_ADAPTER,  # ahead of the adapter that takes any `run`
        pydantic_ai.ADAPTER,
        pydantic_ai.RUN_ADAPTER,
        agents.OPENAI_ADAPTER,
        *map(described_agents.adapter_for, agent_rows()),
        llama_index.ADAPTER,
        home_assistant.ADAPTER,
        http.ADAPTER,
        *map(wrappers.adapter_for, rows),
    ]
