"""The agent on Claude, as it is often first written."""

from datetime import UTC, datetime

import anthropic
from shop import HANDBOOK, ORDER, load, run_tool, save, search

client = anthropic.Anthropic()
TRACK = {"name": "track", "description": "Find an order's parcel.", "input_schema": ORDER}
REFUND = {"name": "refund", "description": "Pay an order back.", "input_schema": ORDER}
CACHED = {"type": "ephemeral"}


def answer(customer: str, question: str) -> str:
    now = datetime.now(UTC).strftime("%A %H:%M")
    tools = [TRACK, REFUND] if "refund" in question else [TRACK]
    system = f"It is {now}. You are helping {customer}.\n{HANDBOOK}\n{search(question)}"
    messages = [*load(customer), {"role": "user", "content": question}]
    while True:
        reply = client.messages.create(
            model="claude-sonnet-5-5",
            max_tokens=500,
            tools=tools,
            system=[{"type": "text", "text": system, "cache_control": CACHED}],
            messages=messages,
        )
        messages.append({"role": "assistant", "content": reply.to_dict()["content"]})
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": run_tool(b.name, b.input)}
            for b in reply.content
            if b.type == "tool_use"
        ]
        if not results:
            save(customer, messages)
            return reply.content[-1].text
        messages.append({"role": "user", "content": results})
