"""The agent on GPT-5.6, as it is often first written."""

import json
from datetime import UTC, datetime

import openai
from shop import HANDBOOK, ORDER, load, run_tool, save, search

client = openai.OpenAI()
TRACK = {"type": "function", "name": "track", "description": "Find a parcel.", "parameters": ORDER}
REFUND = {"type": "function", "name": "refund", "description": "Pay back.", "parameters": ORDER}


def answer(customer: str, question: str) -> str:
    now = datetime.now(UTC).strftime("%A %H:%M")
    tools = [TRACK, REFUND] if "refund" in question else [TRACK]
    system = f"It is {now}. You are helping {customer}.\n{HANDBOOK}\n{search(question)}"
    messages = [*load(customer), {"role": "user", "content": question}]
    while True:
        reply = client.responses.create(
            model="gpt-5.6",
            tools=tools,
            instructions=system,
            input=messages,
        )
        messages += reply.to_dict()["output"]
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            save(customer, messages)
            return reply.output_text
        for c in calls:
            out = run_tool(c.name, json.loads(c.arguments))
            messages.append({"type": "function_call_output", "call_id": c.call_id, "output": out})
