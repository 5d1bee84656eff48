"""Restate a body for Bedrock's Converse API or for Gemini in the form that `render` reads."""

import re


def restated(path, body):
    if path.endswith("/converse"):
        return _converse(re.search(r"claude-[\w-]+", path)[0], body)
    if path.endswith(":generateContent"):
        return _gemini(re.search(r"gemini-[\w.-]+", path)[0], body)
    return body


def _converse(model, body):
    config = body.get("toolConfig", {})
    return {
        "model": model,
        "tool_choice": config.get("toolChoice"),
        "tools": _with_markers(config.get("tools", ())),
        "system": _with_markers(body.get("system", ())),
        "messages": [
            {**turn, "content": _with_markers(turn["content"])} for turn in body["messages"]
        ],
    }


def _with_markers(items):
    """A cache point marks the item before it. Any other form of marker is made an invalid one."""
    blocks = []
    for item in items:
        if list(item) == ["cachePoint"] and item["cachePoint"].get("type") == "default":
            blocks[-1]["cache_control"] = {**item["cachePoint"], "type": "ephemeral"}
        else:
            blocks.append({**item, "cache_control": {}} if len(item) > 1 else {**item})
    return blocks


def _gemini(model, body):
    roles = {"user": "user", "model": "assistant"}
    return {
        "model": model,
        "tools": [one for tool in body.get("tools", ()) for one in tool["functionDeclarations"]],
        "system": body.get("systemInstruction", {}).get("parts"),
        "messages": [{"role": roles[t["role"]], "content": t["parts"]} for t in body["contents"]],
    }
