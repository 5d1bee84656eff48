"""System prompts and cache keys that stand alone, to be judged where no flow to a call is seen."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.flow.graph import CallSite
from prefixlint.rebuild.plan.naming import (
    GENERAL_KEYWORDS,
    REQUEST_KEYWORDS,
    SYSTEM_KEYWORDS,
    suggests,
)
from prefixlint.rebuild.plan.routes import Kind, Sink
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_TELLING = frozenset({ir.Call, ir.Dict, ir.Display, ir.Assign, ir.Return})
_ADDERS = ("append", "extend", "insert", "appendleft")


def lone_prompts(scope: Scope) -> list[Sink]:
    """Those of a scope and of the functions in it."""
    own = [] if scope.is_class else list(_Search(scope).sinks())
    return own + [sink for child in scope.children for sink in lone_prompts(child)]


class _Search:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._nodes = [node for node in scope.nodes if type(node) in _TELLING]

    def _sink(
        self, kind: Kind, node: Node, anchor: Node | None = None, named: bool = False
    ) -> Sink:
        site, at = (CallSite(one.start, one.end) for one in (node, anchor or node))
        return Sink(kind, self.scope.place, (site,), (at,), named=named)

    def _parent(self, node: Node) -> Node | None:
        return self.scope.parent_of(node)

    def sinks(self) -> Iterator[Sink]:
        seen: set[CallSite] = set()
        for node in self._nodes:
            if isinstance(node, ir.Call | ir.Dict | ir.Display) and (sink := self._system(node)):
                if sink.sites[0] not in seen:
                    seen.add(sink.sites[0])
                    yield sink
        yield from (self._sink(Kind.KEY, key) for key in map(_cache_key, self._nodes) if key)
        for value in self._named_values(with_variables=not seen or not self.scope.is_function):
            holds_sink = any(value.start <= site.start < value.end for site in seen)
            if type(value) is not ir.Constant and not holds_sink and not self._is_parameter(value):
                yield self._sink(Kind.NAMED, value)

    def _named_values(self, with_variables: bool) -> Iterator[Node]:
        """What is returned, stored or added under the name of a system prompt."""
        for node in self._nodes:
            if type(node) is ir.Return and suggests("system-text", self.scope.name):
                yield node.value
            elif type(node) is ir.Assign and node.value:
                target = node.targets[0]
                if suggests("system-text", ir.last_name(target)):
                    if type(target) is ir.Attribute or (with_variables and self._is_final(node)):
                        yield node.value
            elif type(node) is ir.Call and (content := _added_as_system(node)):
                yield content

    def _is_final(self, assignment: ir.Assign) -> bool:
        """A variable that is assigned again holds only a draft."""
        name = ir.last_name(assignment.targets[0])
        later = (n for n in self.scope.nodes if type(n) is ir.Assign and n.start >= assignment.end)
        in_class = type(self._parent(assignment)) is ir.Class
        return in_class or not any(ir.dotted(node.targets[0]) == name for node in later)

    def _system(self, node: ir.Call | ir.Dict | ir.Display) -> Sink | None:
        if type(node) is ir.Call and not node.arguments:
            return None
        if _is_system_message(node):
            return self._holder(node)
        if type(node) is ir.Call and (message := self._built_after(node)):
            return self._holder(message)
        if isinstance(node, ir.Call):
            return self._sink(Kind.KEYWORD, node) if self._takes_prompt(node) else None
        marked = (type(n) is ir.Dict and n.get("cache_control") for n in node.children())
        if isinstance(node, ir.Display) and any(marked):
            if suggests("system-blocks", self._name_around(node) or self.scope.name):
                return self._sink(Kind.BLOCKS, node)
        return None

    def _built_after(self, call: ir.Call) -> Node | None:
        """The `build()` that ends `Builder().role(SYSTEM).text(…)`, at once or through a name."""
        match call:
            case ir.Call(callee=ir.Attribute(owner=ir.Call()), arguments=[role]):
                if not _names_system(role.value):
                    return None
            case _:
                return None
        end: Node = call
        while type(method := self._parent(end)) is ir.Attribute:
            end = self._parent(method) or method
        name = self._name_around(end)
        for node in (end, *(later for later in self._nodes if name and later.start >= end.end)):
            match node:
                case ir.Call(callee=ir.Attribute(owner=owner), arguments=[]):
                    if node is end or ir.dotted(owner) == name:
                        return node
        return None

    def _takes_prompt(self, call: ir.Call) -> bool:
        name = ir.last_name(call.callee)
        for position, given in enumerate(call.arguments):
            if type(given.value) is ir.Constant:
                continue
            if given.keyword in SYSTEM_KEYWORDS:
                if given.keyword in GENERAL_KEYWORDS and not self._is_for_model(
                    call, given.keyword
                ):
                    continue
                # A parameter that is merely handed on is found where it is given.
                if suggests("builder", name) or not self._is_parameter(given.value):
                    return True
            elif not position and given.keyword is None and suggests("setter", name):
                return not self._is_parameter(given.value)
        return False

    def _is_for_model(self, call: ir.Call, keyword: str) -> bool:
        if keyword == "system":
            keywords = [given.keyword for given in call.arguments]
            return keywords[0] is None or not REQUEST_KEYWORDS.isdisjoint(keywords)
        names, owner = [ir.last_name(call.callee)], self.scope.parent
        if names == ["__init__"] and owner and isinstance(owner.node, ir.Class):
            names = [owner.name, *map(ir.dotted, owner.node.bases)]
        return any(suggests("agent", name) for name in names)

    def _is_parameter(self, value: Node) -> bool:
        names = [parameter.name for parameter in self.scope.parameters[self.scope.is_method :]]
        while type(value) is ir.Attribute:
            value = value.owner
        return (
            type(value) is ir.Name and value.id in names and value.id not in self.scope.local_names
        )

    def _name_around(self, node: Node) -> str:
        parent = self._parent(node)
        return ir.last_name(parent.targets[0]) if type(parent) is ir.Assign else ""

    def _holder(self, message: Node) -> Sink | None:
        """The list that a system message goes into, which tells whether it leads."""
        name, node = self._name_around(message), message
        if name:
            later = (n for n in self.scope.nodes if type(n) is ir.Name and n.start >= message.end)
            uses = (n for n in later if n.id == name)
            node = next((n for n in uses if self._widest(n) is not n or self._added_to(n)), message)
        node = self._widest(node)
        parent = self._parent(node)
        is_named = suggests("prompt", name) or suggests("prompt", self.scope.name)
        if self._is_shown(node):
            return self._sink(Kind.MESSAGE, message)
        if parent and self._added_to(node):
            return self._sink(Kind.ADDITION, parent, message, is_named)
        if type(parent) is ir.Augment:
            return None
        if type(node) is ir.Display and len(node.elements) == 1 and type(parent) is ir.Call:
            if not _asks_model(parent):  # one notice, handed to a conversation that has begun
                return self._sink(Kind.MESSAGE, message)
        if isinstance(node, ir.Display | ir.Binary) and node is not message:
            return self._sink(Kind.LIST, node, message)
        logged = type(parent) is ir.Call and not suggests("prompt", ir.last_name(parent.callee))
        return self._sink(Kind.MESSAGE, message, named=is_named and not logged)

    def _is_shown(self, node: Node) -> bool:
        """Whether the list is named as one for a person to read, as in a chat window."""
        lists = [self._added_to(node), *(node.operands if type(node) is ir.Binary else ())]
        names = (self._name_around(node), *map(ir.last_name, lists))
        return any(suggests("shown-to-user", name) for name in names)

    def _added_to(self, node: Node) -> Node | None:
        match self._parent(node):
            case ir.Call(callee=ir.Attribute(owner=owner, name=method)) if method in _ADDERS:
                return owner
        return None

    def _widest(self, node: Node) -> Node:
        widest = node
        while isinstance(
            outer := self._parent(node), ir.Display | ir.Binary | ir.Ternary | ir.Starred
        ):
            if type(outer) is ir.Display and outer.kind != "list":
                break
            node = outer
            if isinstance(node, ir.Display | ir.Binary) or self._added_to(node):
                widest = node
        return widest


def _cache_key(node: Node) -> Node | None:
    """In a table of options that has no conversation, a key may be made once for many requests."""
    match node:
        case ir.Dict() if node.get("input") or node.get("messages"):
            return node.get("prompt_cache_key")
        case ir.Assign(targets=[ir.Subscript(key=ir.Constant(value="prompt_cache_key"))]):
            return node.value
    return None


def _added_as_system(call: ir.Call) -> Node | None:
    """The text of `add_system_message(text)` or `add_message("system", text)`."""
    name, values = ir.last_name(call.callee), [given.value for given in call.arguments]
    if len(values) == 1 and suggests("adds-system-message", name):
        return values[0]
    adds = len(values) == 2 and suggests("adds-message", name)
    return values[1] if adds and _names_system(values[0]) else None


def _asks_model(call: ir.Call) -> bool:
    keywords = {given.keyword for given in call.arguments}
    return suggests("asks-model", ir.dotted(call.callee)) or not keywords.isdisjoint(
        ("messages", "model", "system")
    )


def _names_system(node: Node | None) -> bool:
    if isinstance(node, ir.Attribute | ir.Name):
        return suggests("system-role", ir.dotted(node))
    return ir.string(node) in ("system", "developer")


def _is_system_message(node: ir.Call | ir.Dict | ir.Display) -> bool:
    """A system message whose content is not a mere literal."""
    if isinstance(node, ir.Dict):
        content = node.get("content") if _names_system(node.get("role")) else None
        return content is not None and type(content) is not ir.Constant
    if isinstance(node, ir.Display):
        is_pair = node.kind == "tuple" and len(node.elements) == 2
        return (
            is_pair
            and ir.string(node.elements[0]) == "system"
            and isinstance(node.elements[1], ir.FString | ir.Binary | ir.Call)
        )
    name = ir.last_name(node.callee)
    if not (name[:1].isupper() or name in ("dict", "from_system")):
        return False
    if all(type(given.value) is ir.Constant for given in node.arguments):
        return False
    role, first = node.keyword("role"), node.arguments[0]
    if role is None and first.keyword is None and suggests("message-class", name):
        role = first.value
    return suggests("system-class", name) or _names_system(role)
