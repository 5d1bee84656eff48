"""One small application, written out for each provider's API from the same description."""

from dataclasses import dataclass, field

MODELS = {
    "claude": "claude-sonnet-5-5",
    "converse": "us.anthropic.claude-sonnet-4-6",
    "gpt-5.6 responses": "gpt-5.6",
    "gpt-5.6 chat": "gpt-5.6",
    "gpt-5.5": "gpt-5.5",
    "gemini": "gemini-3.5-flash",
}
OTHER_MODELS = {"claude": "claude-opus-5-5", "gpt-5.6 responses": "gpt-6-sol", "gpt-5.5": "gpt-5.4"}
MARKERS = {
    "claude": {"cache_control": {"type": "ephemeral"}},
    "converse": {"cachePoint": {"type": "default"}},
    "gpt-5.6 responses": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "gpt-5.6 chat": {"prompt_cache_breakpoint": {"mode": "explicit"}},
}
_HEAD = """import json, random, time, uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
import anthropic, asyncio, httpx2, openai
RULES = "Answer politely, cite the handbook, and never guess an order number. " * {repeats}
TOPICS = {{"parcels", "refunds", "opening hours", "sizes", "invoices", "stock"}}
EXAMPLES = ["a kettle", "a lamp", "a ladder", "a jacket", "a rake", "a tent", "a drill"]
class Shop:
    name = "Acme"
def route(handler):
    return handler
"""


@dataclass
class Text:
    """A block, as the expressions that are joined into its text."""

    pieces: list[str]
    marker: dict | None = None


@dataclass
class Application:
    api: str
    value: str | None = None  # the piece that is at fault
    system: list[Text] = field(default_factory=lambda: [Text(["RULES"])])
    turn: list[Text] = field(default_factory=lambda: [Text(["question"])])
    tools: dict[str, str] = field(default_factory=dict)  # the condition for each, by name
    described: str = "'A tool.'"
    options: dict[str, str] = field(default_factory=dict)
    repeats: int = 450
    parameters: str = "question"
    decorator: str = ""
    is_chat: bool = False
    sent: str = "history"
    trimming: str = "pass"
    stores_question_only: bool = False
    newest_marker: dict | None = None  # on a copy of the newest message
    readings: str | None = None  # "apart" or "joined"
    rebuilds_system: bool = False  # from its text alone
    period: int | None = None
    first_alone: bool | None = None  # None where the calls do not start together
    warm_up: list[Text] | None = None

    @property
    def blocks(self):
        return [*self.system, *self.turn]

    def source(self):
        head = _HEAD.format(repeats=self.repeats)
        if self.is_chat:
            return head + self._chat()
        call = self._call(self.system, f"[{self._message('user', self.turn)}]")
        if self.first_alone is not None:
            first = "await ask(questions.pop())" if self.first_alone else "pass"
            return (
                f"{head}async def ask(question):\n    return await {call}\n"
                f"async def ask_all(questions):\n    {first}\n"
                "    await asyncio.gather(*(ask(question) for question in questions))\n"
            )
        body = f"{head}{self.decorator}\ndef ask({self.parameters}):\n    return {call}\n"
        if self.period:
            body += f"while True:\n    ask('Report.')\n    time.sleep({self.period})\n"
        if self.warm_up:
            turns = f"[{self._message('user', [Text([repr('Hello')])])}]"
            body += (
                f"def main(questions):\n    {self._call(self.warm_up, turns, is_warm_up=True)}\n"
                "    for question in questions:\n        ask(question)\n"
            )
        return body

    def _chat(self):
        turn = self._message("user", self.turn)
        lines = [self.trimming]
        if self.readings:
            texts = [repr(f"Reading {hour}.") for hour in range(24)]
            groups = [texts] if self.readings == "joined" else [[text] for text in texts]
            lines += [f"history.append({self._message('user', [Text(g)])})" for g in groups]
        if self.stores_question_only:
            sent = f"[*{self.sent}, {turn}]"
            stored = [f"history.append({self._message('user', [Text(['question'])])})"]
        else:
            sent, stored = self.sent, []
            lines.append(f"history.append({turn})")
        if self.newest_marker:
            content = "[*sent[-1]['content'], MARKER]"
            if "cachePoint" not in self.newest_marker:
                content = "[*sent[-1]['content'][:-1], {**sent[-1]['content'][-1], **MARKER}]"
            content = content.replace("MARKER", repr(self.newest_marker))
            lines.append(f"sent = {sent}")
            sent = f"[*sent[:-1], {{'role': 'user', 'content': {content}}}]"
        lines += [f"reply = {self._call(self.system, sent)}", *stored]
        lines.append(f"history.append({self._message('assistant', [Text(['str(reply)'])])})")
        body = "".join(f"        {line}\n" for line in lines)
        return f"def chat(questions):\n    history = []\n    for question in questions:\n{body}"

    def _content(self, blocks):
        kind = {"converse": None, "gemini": None, "gpt-5.6 responses": "input_text"}
        items = []
        for block in blocks:
            entries = [f"'text': {' + '.join(block.pieces)}"]
            entries += [f"'type': {name!r}"] if (name := kind.get(self.api, "text")) else []
            is_apart = block.marker and "cachePoint" in block.marker
            entries += [repr(block.marker)[1:-1]] if block.marker and not is_apart else []
            items += [f"{{{', '.join(entries)}}}", *([repr(block.marker)] if is_apart else [])]
        return f"[{', '.join(items)}]"

    def _message(self, role, blocks):
        if self.api == "gemini":
            role = role.replace("assistant", "model")
            return f"{{'role': {role!r}, 'parts': {self._content(blocks)}}}"
        return f"{{'role': {role!r}, 'content': {self._content(blocks)}}}"

    def _tools(self):
        form = {
            "claude": "{{{}, 'input_schema': {{'type': 'object'}}}}",
            "converse": "{{'toolSpec': {{{}, 'inputSchema': {{'json': {{'type': 'object'}}}}}}}}",
            "gemini": "{{{}}}",
            "gpt-5.6 responses": "{{'type': 'function', {}}}",
        }.get(self.api, "{{'type': 'function', 'function': {{{}}}}}")
        lists = []
        for name, condition in self.tools.items():
            tool = form.format(f"'name': {name!r}, 'description': {self.described}")
            lists.append(f"([{tool}] if {condition} else [])" if condition else f"[{tool}]")
        return " + ".join(lists)

    def _call(self, system, messages, is_warm_up=False):
        model, content, tools = MODELS[self.api], self._content(system), self._tools()
        if self.rebuilds_system:
            content = f"[{{'type': 'text', 'text': block['text']}} for block in {content}]"
        is_async = self.first_alone is not None
        if self.api in ("converse", "gemini"):
            if self.api == "converse":
                path = f"model/{model}/converse"
                body = {"system": content, "messages": messages}
                body |= {"toolConfig": f"{{'tools': {tools}}}"} if tools else {}
                if choice := self.options.get("tool_choice"):
                    body["toolConfig"] = f"{{'tools': {tools}, 'toolChoice': {choice}}}"
            else:
                path = f"v1beta/models/{model}:generateContent"
                body = {"systemInstruction": f"{{'parts': {content}}}", "contents": messages}
                body |= {"tools": f"[{{'functionDeclarations': {tools}}}]"} if tools else {}
            entries = ", ".join(f"{key!r}: {value}" for key, value in body.items())
            client = "httpx2.AsyncClient()" if is_async else "httpx2"
            return f"{client}.post('http://provider.invalid/{path}', json={{{entries}}})"
        keywords = {"model": repr(model)} | ({"tools": tools} if tools else {}) | self.options
        prefix = "Async" if is_async else ""
        if self.api == "claude":
            callee = f"anthropic.{prefix}Anthropic().messages"
            keywords |= {"system": content, "messages": messages}
            keywords["max_tokens"] = "0" if is_warm_up else "500"
        else:
            is_responses = self.api == "gpt-5.6 responses"
            callee = (
                f"openai.{prefix}OpenAI().{'responses' if is_responses else 'chat.completions'}"
            )
            turns = f"[{self._message('developer', system)}, *{messages}]"
            keywords["input" if is_responses else "messages"] = turns
            keywords |= {"prompt_cache_options": "{'prewarm': True}"} if is_warm_up else {}
        return f"{callee}.create({', '.join(f'{k}={v}' for k, v in keywords.items())})"
