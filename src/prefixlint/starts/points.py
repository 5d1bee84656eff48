"""The starting points of one scope: calls that may send a request, and lone system prompts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from prefixlint.project.module import Scope
from prefixlint.sdks.common import Adapter
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

SYSTEM_KEYWORDS = (
    "system_prompt", "system_message", "system_instruction", "system_instructions", "system",
    "sys_prompt", "sys_msg", "system_msg", "system_prompts", "instructions", "instruction",
    "preamble", "backstory",
)  # fmt: skip
_SYSTEM_CLASS = re.compile(
    r"(?:System|Developer)(?:Chat|Prompt)?(?:Message|Part|Content)(?:Param)?$|^from_system$"
)
_SYSTEM_NAME = re.compile(
    r"(?i)(?!\w*(?:dynamic|volatile|uncached))"
    r"\w*sys(?:tem)?_(?:prompt|message|instructions?)(?:_template)?"
)
_ADDS_MESSAGE = re.compile(r"_?(?:add|append|create|make)_(system_)?(?:message|msg|prompt)")
SETTER = re.compile(r"(?:set|with|update)_system_(?:prompt|message|instructions?)")
PROMPT_NAME = re.compile(r"system|prompt|instruction|preamble|persona|^sys_", re.IGNORECASE)
_SHOWN = re.compile(r"(?i)display|banner|toast|^ui_")
_AGENT_NAME = re.compile(r"[Aa]gent|[Aa]ssistant|Model|Chat|LLM|Config|Crew|Team|Options|Bot")
_ASKS = re.compile(r"(?i)llm|model|chat|complet|generat|invoke|predict|prompt|from_messages|stream")
_REQUEST_KEYWORDS = ("messages", "model", "prompt", "user", "max_tokens", "temperature")
HTTP_METHODS = ("post", "request", "Request", "stream")
_RESOURCE = r"\.(?:messages|completions|responses)$"
_BODIES = {"json", "data", "content", "body"}
# Many classes have a method of this name. LiteLLM's is on the module, a router or a client.
OWN_COMPLETION = re.compile(
    r"(?i)\.(?![\w.]*(?:litellm|router))[\w.]+(?<!llm)(?<!client)(?<!api)"
    r"\.a?(?:completion|responses)"
)
_RAW_RESPONSE = re.compile(r"\.with_(?:raw|streaming)_response")
_ADDERS = ("append", "extend", "insert", "appendleft")
Kind = Literal["call", "list", "addition", "message", "keyword", "blocks", "named"]


@dataclass(frozen=True)
class Start:
    kind: Kind
    scope: Scope
    node: Node  # what is evaluated
    anchor: Node  # what the request is reported at
    sends: bool = False
    named: bool = False  # the names around it say that it is a prompt

    def without_history(self) -> Start | None:
        """The head of a list, if the system message is written there."""
        ahead = self.scope.module.source[self.node[1] : self.anchor[1]]
        if self.kind != "list" or not ahead or ahead.strip("[( \t\n"):
            return None
        if self.node[0] == ir.BINARY:
            return Start("list", self.scope, self.node[4][0], self.anchor)
        return Start("message", self.scope, self.anchor, self.anchor, named=True)


class ScopeSearch:
    def __init__(self, scope: Scope, adapters: list[Adapter], aliases: dict[str, Adapter]) -> None:
        self.scope, self.adapters, self.aliases = scope, adapters, aliases
        nested = [child.node for child in scope.children if child.is_class]
        self.nodes = scope.nodes
        for inner in nested:
            self.nodes = [node for node in self.nodes if not inner[1] <= node[1] < inner[2]]
        self.endings = [(tuple(f".{m}" for m in a.methods), a) for a in adapters]
        self.names = {method.rpartition(".")[2] for a in adapters for method in a.methods}

    @cached_property
    def parents(self) -> dict[int, Node]:
        return {id(child): node for node in self.nodes for child in _children(node)}

    def starts(self) -> Iterator[Start]:
        seen = set()
        for node in self.nodes:
            if node[0] not in (ir.CALL, ir.DICT, ir.ITEMS):
                continue
            call = self._call(node)
            is_sdk = call and ir.dotted(node[3]).endswith(("messages.create", "messages.stream"))
            for start in (call, None if is_sdk else self._system(node)):
                if start and (key := (start.kind == "call", *start.node[:3])) not in seen:
                    seen.add(key)
                    yield start
        for value in self._named_values(with_variables=not seen or not self.scope.is_function):
            holds_start = any(value[1] <= start < value[2] for _, _, start, _ in seen)
            if value[0] != ir.CONST and not holds_start and not self._is_parameter(value):
                yield Start("named", self.scope, value, value)

    def _named_values(self, with_variables: bool) -> Iterator[Node]:
        """What is returned, stored or added under the name of a system prompt."""
        for node in self.nodes:
            if node[0] == ir.RETURN and node[3] and _SYSTEM_NAME.fullmatch(self.scope.name):
                yield node[3]
            elif (
                node[0] == ir.ASSIGN
                and node[4]
                and _SYSTEM_NAME.fullmatch(ir.last_name(node[3][0]))
            ):
                if node[3][0][0] == ir.ATTR or (with_variables and self._is_final(node)):
                    yield node[4]
            elif node[0] == ir.CALL and (content := _added_as_system(node)):
                yield content

    def _is_final(self, assignment: Node) -> bool:
        """A variable that is assigned again holds only a draft."""
        name = ir.last_name(assignment[3][0])
        later = (node for node in self.nodes if node[0] == ir.ASSIGN and node[1] >= assignment[2])
        return not any(ir.dotted(node[3][0]) == name for node in later)

    def _call(self, node: Node) -> Start | None:
        if node[0] != ir.CALL:
            return None
        name, keywords = ir.last_name(node[3]), {key for key, _, _ in node[4]}
        is_variable = ir.dotted(node[3]) in (name, f"self.{name}")
        adapter = self._adapter_for(node[3]) or (self.aliases.get(name) if is_variable else None)
        if adapter and adapter.keywords and keywords.isdisjoint(adapter.keywords):
            return None
        if adapter and (
            name not in HTTP_METHODS
            or keywords & _BODIES
            or "." in adapter.methods[0]
            or "langchain" in adapter.words
        ):
            return Start("call", self.scope, node, node, adapter.sends)
        # The method may be handed to a thread or a retry wrapper, or reached through an alias.
        if not keywords & {"messages", "input", "contents", "body", "**"}:
            return None
        passed = (
            self._adapter_for(value)
            for key, value, _ in node[4]
            if key is None and ir.last_name(value) not in HTTP_METHODS
        )
        aliased = name in ("create", "stream", "parse") and (
            keywords >= {"messages", "model"} or self._is_on_resource(node[3])
        )
        if aliased or any(other and other.sends for other in passed):
            return Start("call", self.scope, node, node, sends=True)
        return None

    def _is_on_resource(self, callee: Node) -> bool:
        """As `api.create` is, after `api = client.messages`."""
        owner = ir.dotted(callee).rpartition(".")[0]
        assigned = rf"{re.escape(owner)} = .*{_RESOURCE}"
        return bool(owner and re.search(assigned, self.scope.module.source, re.MULTILINE))

    def _adapter_for(self, callee: Node) -> Adapter | None:
        if ir.last_name(callee[3] if callee[0] == ir.INDEX else callee) not in self.names:
            return None
        path = "." + _RAW_RESPONSE.sub("", ir.dotted(callee))
        if OWN_COMPLETION.fullmatch(path):
            return None
        return next((adapter for ends, adapter in self.endings if path.endswith(ends)), None)

    def _system(self, node: Node) -> Start | None:
        if _is_system_message(node):
            return self._holder(node)
        if node[0] == ir.CALL:
            name = ir.last_name(node[3])
            if SETTER.fullmatch(name) and node[4] and node[4][0][0] is None:
                value = node[4][0][1]
                if value[0] != ir.CONST and not self._is_parameter(value):
                    return Start("keyword", self.scope, node, node)
            for key, value, _ in node[4]:
                general = key in ("instructions", "instruction", "system", "backstory")
                if (
                    key not in SYSTEM_KEYWORDS
                    or value[0] == ir.CONST
                    or (general and not self._is_for_model(node, key))
                ):
                    continue
                # A parameter that is merely handed on is found where it is given.
                builds = name[:1].isupper() or name.startswith("create_")
                if builds or not self._is_parameter(value):
                    return Start("keyword", self.scope, node, node)
        elif node[0] == ir.ITEMS and any(_is_marked(item) for item in node[4]):
            if "system" in (self._name_around(node) or self.scope.name).lower():
                return Start("blocks", self.scope, node, node)
        return None

    def _is_for_model(self, call: Node, key: str) -> bool:
        """`system=` and `instructions=` have other uses too."""
        if key == "system":
            return (
                any(other in _REQUEST_KEYWORDS for other, _, _ in call[4]) or call[4][0][0] is None
            )
        name, owner = ir.last_name(call[3]), self.scope.parent
        if name == "__init__" and owner and owner.is_class:
            name = owner.source.partition(":")[0]  # with its bases
        return bool(_AGENT_NAME.search(name))

    def _is_parameter(self, value: Node) -> bool:
        names = [parameter[0] for parameter in self.scope.node[4]] if self.scope.is_function else []
        while value[0] == ir.ATTR and not ir.dotted(value).startswith("self."):
            value = value[3]
        return value[0] == ir.NAME and value[3] in names and value[3] not in self.scope.local_names

    def _name_around(self, node: Node) -> str:
        parent = self.parents.get(id(node))
        return ir.last_name(parent[3][0]) if parent and parent[0] == ir.ASSIGN else ""

    def _holder(self, message: Node) -> Start | None:
        """The list that a system message goes into, which tells whether it leads."""
        name, node = self._name_around(message), message
        if name:
            uses = (
                n for n in self.nodes if n[0] == ir.NAME and n[3] == name and n[1] >= message[2]
            )
            node = next((n for n in uses if self._widest(n) is not n or self._is_added(n)), message)
        node = self._widest(node)
        parent = self.parents.get(id(node))
        if self._is_shown(node):
            return Start("message", self.scope, message, message)
        if parent and self._is_added(node):
            return Start("addition", self.scope, parent, message, named=self._is_named(name))
        if parent and parent[0] == ir.AUGMENT:
            return None
        if node[0] == ir.ITEMS and len(node[4]) == 1 and parent and parent[0] == ir.CALL:
            if not _asks_model(parent):  # one notice, handed to a conversation that has begun
                return Start("message", self.scope, message, message)
        if node[0] in (ir.ITEMS, ir.BINARY) and node is not message:
            return Start("list", self.scope, node, message)
        logged = parent and parent[0] == ir.CALL and not PROMPT_NAME.search(ir.last_name(parent[3]))
        return Start(
            "message", self.scope, message, message, named=self._is_named(name) and not logged
        )

    def _is_shown(self, node: Node) -> bool:
        """Whether the list is named as one for a person to read, as in a chat window."""
        lists = node[4] if node[0] == ir.BINARY else []
        if self._is_added(node):
            lists = [self.parents[id(node)][3][3]]
        return any(map(_SHOWN.search, (self._name_around(node), *map(ir.last_name, lists))))

    def _is_named(self, name: str) -> bool:
        return bool(PROMPT_NAME.search(name) or PROMPT_NAME.search(self.scope.name))

    def _is_added(self, node: Node) -> bool:
        parent = self.parents.get(id(node))
        return bool(
            parent and parent[0] == ir.CALL and parent[3][0] == ir.ATTR and parent[3][4] in _ADDERS
        )

    def _widest(self, node: Node) -> Node:
        widest = node
        while (parent := self.parents.get(id(node))) and parent[0] in (
            ir.ITEMS,
            ir.BINARY,
            ir.TERNARY,
            ir.STAR,
        ):
            if parent[0] == ir.ITEMS and parent[3] != "list":
                break
            node = parent
            widest = node if node[0] in (ir.ITEMS, ir.BINARY) or self._is_added(node) else widest
        return widest


def _added_as_system(call: Node) -> Node | None:
    """The text of `add_system_message(text)` or `add_message("system", text)`."""
    match = _ADDS_MESSAGE.fullmatch(ir.last_name(call[3]))
    values: list[Node] = [value for _, value, _ in call[4]]
    if match and match[1] and len(values) == 1:
        return values[0]
    return values[1] if match and len(values) == 2 and _names_system(values[0]) else None


def _asks_model(call: Node) -> bool:
    keywords = {key for key, _, _ in call[4]}
    return bool(_ASKS.search(ir.dotted(call[3])) or keywords & {"messages", "model", "system"})


def _children(tree: list[object]) -> Iterator[Node]:
    for child in tree:
        if type(child) is list:
            yield from [child] if child and type(child[0]) is int else _children(child)


def _names_system(node: Node) -> bool:
    if node[0] == ir.CONST:
        return node[3] in ("system", "developer")
    name = ir.dotted(node).lower().removesuffix(".value")
    return node[0] in (ir.ATTR, ir.NAME) and (
        name.endswith(".system") or ("system" in name and "role" in name)
    )


def _is_system_message(node: Node) -> bool:
    """A system message whose content is not a mere literal."""
    if node[0] == ir.DICT:
        entries = {key[3]: value for key, value in node[3] if key and key[0] == ir.CONST}
        return (
            "role" in entries
            and _names_system(entries["role"])
            and entries.get("content", [ir.CONST])[0] != ir.CONST
        )
    if node[0] == ir.ITEMS:
        return (
            node[3] == "tuple"
            and len(node[4]) == 2
            and node[4][0][0] == ir.CONST
            and node[4][0][3] == "system"
            and node[4][1][0] in (ir.TEXT, ir.BINARY, ir.CALL)
        )
    if node[0] != ir.CALL or all(value[0] == ir.CONST for _, value, _ in node[4]):
        return False
    name = ir.last_name(node[3])
    role = next((value for key, value, _ in node[4] if key == "role"), None)
    if (
        role is None
        and re.search("Message|Msg|Turn", name)
        and name[:1].isupper()
        and node[4][0][0] is None
    ):
        role = node[4][0][1]
    return bool(
        _SYSTEM_CLASS.search(name)
        or (role and _names_system(role) and (name[:1].isupper() or name == "dict"))
    )


def _is_marked(node: Node) -> bool:
    return node[0] == ir.DICT and any(
        key and key[0] == ir.CONST and key[3] == "cache_control" for key, _ in node[3]
    )
