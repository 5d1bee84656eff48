"""Parse a file without its long function bodies, and each of those when it is needed.

A run enters few of a file's functions. Blanks take the place of the rest, so every offset is kept.
"""

from collections.abc import Iterator
from typing import cast

from msgspec import Struct

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.parse import Fault, parse

_LONG = 200  # characters
_HEADER = "def _():"


class Body(Struct, array_like=True, gc=False):
    start: int
    end: int
    is_generator: bool


def outermost_functions(statements: list[Node]) -> Iterator[ir.Function]:
    """Methods among them."""
    for node in ir.statements(statements):
        if type(node) is ir.Class:
            yield from outermost_functions(node.body)
        elif type(node) is ir.Function and node.body:
            yield node


def long_bodies(source: str, statements: list[Node]) -> list[Body]:
    return [
        Body(function.body[0].start, function.end, function.is_generator)
        for function in outermost_functions(statements)
        if function.end - function.body[0].start >= _LONG and _begins_line(source, function.body[0])
    ]


def _begins_line(source: str, statement: Node) -> bool:
    line = source.rfind("\n", 0, statement.start) + 1
    is_decorated = isinstance(statement, ir.Function | ir.Class) and statement.decorators
    is_continued = source[line - 2 : line - 1] == "\\"
    return source[line : statement.start].isspace() and not (is_decorated or is_continued)


def blanked(source: str, bodies: list[Body]) -> str:
    parts, position = list[str](), 0
    for body in bodies:
        opening = "(yield" if body.is_generator else "("
        parts += source[position : body.start], opening.ljust(body.end - body.start - 1), ")"
        position = body.end
    return "".join([*parts, source[position:]])


def parsed(source: str, body: Body) -> list[Node]:
    line = source.rfind("\n", 0, body.start)
    found = parse(_HEADER.ljust(line) + source[line : body.end])
    if isinstance(found, Fault):  # it was parsed with the whole file, on a shallower stack
        raise RecursionError(found.cause)
    return cast(ir.Function, found[0]).body
