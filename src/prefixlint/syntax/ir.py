"""The lowered form of Python and Jinja source.

A node is a plain list, `[kind, start, end, *fields]`, so that it loads from bytes at full speed.
`start` and `end` are character offsets into the source. Each kind's fields are listed beside it.
"""

from typing import Any, Final

import msgspec

Node = list[Any]

CONST: Final = 0  # value
NAME: Final = 1  # name
ATTR: Final = 2  # owner, name
INDEX: Final = 3  # owner, index
SLICE: Final = 4  # lower, upper, step
CALL: Final = 5  # callee, [[None | "*" | "**" | keyword, value, start of the argument]]
TEXT: Final = 6  # [CONST | FORMAT]
FORMAT: Final = 7  # value, format spec as TEXT or None
BINARY: Final = 8  # operator, [operands]
BOOLEAN: Final = 9  # "and" | "or", [operands]
UNARY: Final = 10  # operator, operand
COMPARE: Final = 11  # left, [[operator, right]]
TERNARY: Final = 12  # test, value if true, value if false
ITEMS: Final = 13  # "list" | "tuple" | "set", [elements]
STAR: Final = 14  # value
DICT: Final = 15  # [[key or None for `**`, value]]
COMPREHENSION: Final = 16  # "list" | "set" | "dict", body as nested FOR and IF around a COLLECT
AWAIT: Final = 17  # value
YIELD: Final = 18  # value, whether it is `yield from`
WALRUS: Final = 19  # name, value
OPAQUE: Final = 20  # [the values that it depends on]
FUNCTION: Final = (
    21  # name, [[name, kind, default, annotation, start]], [decorators], body (packed,
)
# or its offset if it is not lowered yet), return annotation, flags, offset of the name

EXPRESSION: Final = 30  # value
ASSIGN: Final = 31  # [targets], value or None, annotation
AUGMENT: Final = 32  # operator, target, value
RETURN: Final = 33  # value
IF: Final = 34  # [[test, body]], else body
FOR: Final = 35  # target, iterable, body, else body
WHILE: Final = 36  # test, body, else body
TRY: Final = 37  # body, [[name, body]], else body, finally body
WITH: Final = 38  # [[value, target]], body
RAISE: Final = 39
BREAK: Final = 40
CONTINUE: Final = 41
DELETE: Final = 42  # target
IMPORT: Final = 43  # [[local name, module, member or None]], level
DEFINE: Final = 44  # FUNCTION
CLASS: Final = 45  # name, [bases], [decorators], body
OUTER: Final = 46  # [names], whether it is `global`
COLLECT: Final = 47  # value, key or None: adds to the enclosing comprehension or template

# Kinds of parameter.
PLAIN: Final = ""
KEYWORD_ONLY: Final = "="
VARARGS: Final = "*"
KEYWORDS: Final = "**"

# Flags of a function.
GENERATOR: Final = 1
ASYNC: Final = 2


def pack(body: list[Node]) -> bytes:
    """Function bodies stay packed until they are run, as most never are."""
    return msgspec.msgpack.encode(body)


def unpack(data: bytes) -> list[Node]:
    body: list[Node] = msgspec.msgpack.decode(data)
    return body


def walk(tree: list[Any]) -> list[Node]:
    """Every node under a node or a list of them, in source order, short of function bodies."""
    found, stack = [], [tree]
    while stack:
        current = stack.pop()
        if current and type(current[0]) is int:
            found.append(current)
            if current[0] <= NAME:
                continue
        for child in reversed(current):
            if type(child) is list:
                stack.append(child)
    return found


def last_name(node: Node) -> str:
    """`c` for both `c` and `a.b.c`."""
    return str(node[-1]) if node[0] in (NAME, ATTR) else ""


def dotted(node: Node) -> str:
    """The attribute path as written, with calls and subscripts left out."""
    if node[0] == NAME:
        return str(node[3])
    if node[0] == ATTR:
        return f"{dotted(node[3])}.{node[4]}"
    return dotted(node[3]) if node[0] in (CALL, INDEX, AWAIT) else ""


def base(node: Node) -> Node:
    """The expression at the head of a chain of attributes, subscripts and calls."""
    while node[0] in (ATTR, INDEX, CALL):
        node = node[3]
    return node
