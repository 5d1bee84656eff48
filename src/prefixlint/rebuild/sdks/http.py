"""Requests posted with `requests`, `httpx` or `aiohttp`, told apart by their URL or their body."""

from __future__ import annotations

import re

from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import anthropic, bedrock, bodies, genai, openai
from prefixlint.rebuild.sdks.common import PAYLOADS, Adapter
from prefixlint.rebuild.values import text
from prefixlint.rebuild.values.model import Call, Const, Unknown
from prefixlint.rebuild.values.run import Run

_MODEL_IN_URL = re.compile(
    r"/models?/([\w.:@-]+?)(?::\w+Content|:\w*[rR]awPredict|/converse|/invoke)"
)


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    takes_method = callee.name.endswith((".stream", ".request"))
    payload = call.get(None, *PAYLOADS)
    if payload is None:
        return None
    urls = text.strings(run, call.get(1 if takes_method else 0, "url"), hole="")
    url = " ".join(found for _, found in urls)
    body = bodies.fields(run, payload, call.site)
    keys = body.keywords.keys()
    if "enerateContent" in url or {"contents", "systemInstruction"} <= keys:
        draft = genai.from_config(run, body, body, "http")
    elif "/converse" in url:
        draft = bedrock.from_converse(run, body, "http")
    elif "messages" in keys and (
        "v1/messages" in url
        or "awPredict" in url
        or "anthropic_version" in keys
        or ("system" in keys and "completions" not in url)
    ):
        draft = anthropic.from_body(run, body, "http")
        draft.translates = "anthropic.com" not in url
    elif "/responses" in url and "input" in keys:
        draft = openai.from_responses(run, body, "http")
    elif "messages" in keys and ("model" in keys or body.open or "chat/completions" in url):
        draft = openai.from_chat(run, body, "http")
        draft.translates = "api.openai.com" not in url
    else:
        return None
    if match := _MODEL_IN_URL.search(url):
        draft.settings.setdefault("model", (Const(match[1]), call.site))
    return [draft]


ADAPTER = Adapter(
    ("post", "stream", "request", "Request"),
    _read,
    keywords=PAYLOADS,
    by_payload=True,
)
