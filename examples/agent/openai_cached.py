"""The agent on GPT-5.6, with its handbook and its history cached."""

import json
from datetime import UTC, datetime

import openai
from shop import HANDBOOK, ORDER, load, run_tool, save, search

client = openai.OpenAI()
TRACK = {"type": "function", "name": "track", "description": "Find a parcel.", "parameters": ORDER}
REFUND = {"type": "function", "name": "refund", "description": "Pay back.", "parameters": ORDER}
CACHED = {"mode": "explicit"}


def answer(customer: str, question: str) -> str:
    now = datetime.now(UTC).strftime("%A %H:%M")
    turn = f"It is {now}.\n<articles>{search(question)}</articles>\n{question}"
    messages = [*load(customer), {"role": "user", "content": turn}]
    system = [
        {"type": "input_text", "text": HANDBOOK, "prompt_cache_breakpoint": CACHED},
        {"type": "input_text", "text": f"You are helping {customer}."},
    ]
    while True:
        reply = client.responses.create(
            model="gpt-5.6",
            tools=[TRACK, REFUND],
            input=[{"role": "developer", "content": system}, *messages],
        )
        messages += reply.to_dict()["output"]
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            save(customer, messages)
            return reply.output_text
        for c in calls:
            out = run_tool(c.name, json.loads(c.arguments))
            messages.append({"type": "function_call_output", "call_id": c.call_id, "output": out})
