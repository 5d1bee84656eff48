"""The typed form of Python and Jinja source that every later stage reads.

`start` and `end` are character offsets into the source. Nodes are compared by identity.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Literal, cast

from msgspec import Struct


class Node(Struct, eq=False, gc=False):
    start: int
    end: int

    def children(self) -> Iterable[Node | None]:
        """What runs as part of this node, in source order. The body of a `def` does not."""
        return ()


class Constant(Node):
    value: str | int | float | None


class Name(Node):
    id: str


class Attribute(Node):
    owner: Node
    name: str

    def children(self) -> Iterable[Node]:
        return (self.owner,)


class Subscript(Node):
    owner: Node
    key: Node

    def children(self) -> Iterable[Node]:
        return self.owner, self.key


class Slice(Node):
    lower: Node | None
    upper: Node | None
    step: Node | None

    def children(self) -> Iterable[Node | None]:
        return self.lower, self.upper, self.step


class Argument(Struct, gc=False):
    keyword: str | None  # or "*" or "**"
    value: Node
    start: int


class Call(Node):
    callee: Node
    arguments: list[Argument]

    def children(self) -> Iterable[Node]:
        return self.callee, *[argument.value for argument in self.arguments]

    def keyword(self, name: str) -> Node | None:
        return next((given.value for given in self.arguments if given.keyword == name), None)


class Field(Node):
    """A hole of an f-string. A conversion such as `!r` leads its `spec`."""

    value: Node
    spec: Node | None = None

    def children(self) -> Iterable[Node | None]:
        return self.value, self.spec


class FString(Node):
    parts: list[str | Field]

    def children(self) -> Iterable[Node]:
        return [part for part in self.parts if isinstance(part, Field)]


class _Operation(Node):
    """A long `a + b + …` is one node, so that nothing recurses along it."""

    operator: str
    operands: list[Node]

    def children(self) -> Iterable[Node]:
        return self.operands


class Binary(_Operation):
    pass


class Boolean(_Operation):
    pass


class Unary(Node):
    operator: str
    operand: Node

    def children(self) -> Iterable[Node]:
        return (self.operand,)


class Compare(Node):
    left: Node
    rest: list[tuple[str, Node]]

    def children(self) -> Iterable[Node]:
        return self.left, *[operand for _, operand in self.rest]


class Ternary(Node):
    test: Node
    then: Node
    otherwise: Node

    def children(self) -> Iterable[Node]:
        return self.then, self.test, self.otherwise


class Display(Node):
    kind: Literal["list", "tuple", "set"]
    elements: list[Node]

    def children(self) -> Iterable[Node]:
        return self.elements


class Dict(Node):
    entries: list[tuple[Node | None, Node]]  # no key for `**`

    def children(self) -> Iterable[Node | None]:
        return [part for entry in self.entries for part in entry]

    def get(self, name: str) -> Node | None:
        return next((value for key, value in self.entries if string(key) == name), None)


class Comprehension(Node):
    kind: Literal["list", "set", "dict", "generator"]
    loop: For  # with further `For` and `If` around one `Collect`

    def children(self) -> Iterable[Node]:
        return (self.loop,)


class _Wrapping(Node):
    value: Node

    def children(self) -> Iterable[Node]:
        return (self.value,)


class Starred(_Wrapping):
    pass


class Await(_Wrapping):
    pass


class Walrus(_Wrapping):
    name: str


class Yield(_Wrapping):
    delegates: bool


class Opaque(Node):
    """An expression of which only the inputs are kept."""

    operands: list[Node]

    def children(self) -> Iterable[Node]:
        return self.operands


class Passing(Enum):
    PLAIN = ""
    KEYWORD_ONLY = "="
    VARARGS = "*"
    KEYWORDS = "**"


class Parameter(Struct, gc=False):
    name: str
    passing: Passing
    default: Node | None
    annotation: Node | None
    start: int


class Function(Node):
    """A `def` statement, or as `Lambda` an expression."""

    name: str
    name_start: int
    parameters: list[Parameter]
    decorators: list[Node]
    body: list[Node]
    returns: Node | None = None
    is_generator: bool = False
    is_async: bool = False

    def children(self) -> Iterable[Node | None]:
        return *self.decorators, *[parameter.default for parameter in self.parameters]


class Lambda(Function):
    def children(self) -> Iterable[Node]:
        return self.body


class Class(Node):
    name: str
    bases: list[Node]
    decorators: list[Node]
    body: list[Node]

    def children(self) -> Iterable[Node]:
        return *self.decorators, *self.bases, *self.body


class Effect(_Wrapping):
    """An expression whose value is not used."""


class Return(_Wrapping):
    pass


class Assign(Node):
    targets: list[Node]
    value: Node | None
    annotation: Node | None = None

    def children(self) -> Iterable[Node | None]:
        return *self.targets, self.value


class Augment(Node):
    operator: str
    target: Node
    value: Node

    def children(self) -> Iterable[Node]:
        return self.target, self.value


class Delete(Node):
    targets: list[Node]

    def children(self) -> Iterable[Node]:
        return self.targets


class Collect(Node):
    """Adds to the enclosing comprehension or template."""

    value: Node
    key: Node | None = None

    def children(self) -> Iterable[Node | None]:
        return self.key, self.value


class Compound(Node):
    def blocks(self) -> Iterable[list[Node]]:
        raise NotImplementedError


class Branch(Struct, gc=False):
    test: Node
    body: list[Node]


class If(Compound):
    branches: list[Branch]
    otherwise: list[Node]

    def blocks(self) -> Iterable[list[Node]]:
        return *[branch.body for branch in self.branches], self.otherwise

    def children(self) -> Iterable[Node]:
        return *[node for b in self.branches for node in (b.test, *b.body)], *self.otherwise


class Loop(Compound):
    header: Node  # what is iterated over, or tested
    body: list[Node]
    otherwise: list[Node]

    def blocks(self) -> Iterable[list[Node]]:
        return self.body, self.otherwise

    def children(self) -> Iterable[Node]:
        return self.header, *self.body, *self.otherwise


class While(Loop):
    pass


class For(Loop):
    target: Node

    def children(self) -> Iterable[Node]:
        return self.target, self.header, *self.body, *self.otherwise


class Handler(Struct, gc=False):
    name: str | None
    body: list[Node]


class Try(Compound):
    body: list[Node]
    handlers: list[Handler]
    otherwise: list[Node]
    final: list[Node]

    def blocks(self) -> Iterable[list[Node]]:
        return self.body, *[handler.body for handler in self.handlers], self.otherwise, self.final

    def children(self) -> Iterable[Node]:
        return [node for block in self.blocks() for node in block]


class With(Compound):
    items: list[tuple[Node, Node | None]]  # each manager with its target
    body: list[Node]

    def blocks(self) -> Iterable[list[Node]]:
        return (self.body,)

    def children(self) -> Iterable[Node | None]:
        return *[part for item in self.items for part in item], *self.body


class Raise(Node):
    pass


class Break(Node):
    pass


class Continue(Node):
    pass


class Alias(Struct, gc=False):
    local: str
    module: str
    member: str | None


class Import(Node):
    names: list[Alias]
    level: int


class Outer(Node):
    """`global` or `nonlocal`."""

    names: list[str]
    is_global: bool


def walk(nodes: Iterable[Node | None]) -> list[Node]:
    """These nodes and all that run as part of them, in source order."""
    found, stack = [], list(nodes)[::-1]
    while stack:
        if (node := stack.pop()) is not None:
            found.append(node)
            if type(node) is not Name and type(node) is not Constant:
                stack += [*node.children()][::-1]
    return found


def statements(body: list[Node]) -> Iterator[Node]:
    """The statements of one scope, however deep in its branches and loops."""
    return iter(_statements(body, []))


def _statements(body: list[Node], found: list[Node]) -> list[Node]:
    for node in body:
        found.append(node)
        if type(node) in _COMPOUND:
            for block in cast(Compound, node).blocks():
                _statements(block, found)
    return found


_COMPOUND = frozenset({If, While, For, Try, With})


def string(node: Node | None) -> str | None:
    return node.value if type(node) is Constant and type(node.value) is str else None


def last_name(node: Node | None) -> str:
    """`c` for both `c` and `a.b.c`."""
    return node.id if type(node) is Name else node.name if type(node) is Attribute else ""


def _inner(node: Node) -> Node | None:
    if type(node) is Attribute or type(node) is Subscript:
        return node.owner
    return node.callee if type(node) is Call else None


def dotted(node: Node) -> str:
    """The attribute path as written, with calls and subscripts left out."""
    if type(node) is Attribute:
        return f"{dotted(node.owner)}.{node.name}"
    inner = node.value if type(node) is Await else _inner(node)
    return dotted(inner) if inner else last_name(node)


def base(node: Node) -> Node:
    """The expression at the head of a chain of attributes, subscripts and calls."""
    while inner := _inner(node):
        node = inner
    return node
