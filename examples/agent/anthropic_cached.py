"""The agent on Claude, with its handbook and its history cached."""

from datetime import UTC, datetime

import anthropic
from shop import HANDBOOK, ORDER, load, run_tool, save, search

client = anthropic.Anthropic()
TRACK = {"name": "track", "description": "Find an order's parcel.", "input_schema": ORDER}
REFUND = {"name": "refund", "description": "Pay an order back.", "input_schema": ORDER}
CACHED = {"type": "ephemeral"}


def answer(customer: str, question: str) -> str:
    now = datetime.now(UTC).strftime("%A %H:%M")
    turn = f"It is {now}.\n<articles>{search(question)}</articles>\n{question}"
    messages = [*load(customer), {"role": "user", "content": turn}]
    while True:
        reply = client.messages.create(
            model="claude-sonnet-5-5",
            max_tokens=500,
            tools=[TRACK, REFUND],
            system=[
                {"type": "text", "text": HANDBOOK, "cache_control": CACHED},
                {"type": "text", "text": f"You are helping {customer}."},
            ],
            messages=messages,
            cache_control=CACHED,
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
