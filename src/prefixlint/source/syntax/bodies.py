"""Parse a file without its function bodies, and each of those by libcst when it is needed.

A run enters few of a file's functions. Blanks take the place of the rest, so every offset is kept.
"""

import contextlib
from collections.abc import Iterator
from typing import cast

from msgspec import Struct

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.parse import Fault, libcst_lowering, parse

_LONG = 40  # characters; a shorter body is as quick to parse as the blanks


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
    """Those that the skeleton can leave out."""
    return [
        Body(function.body[0].start, function.end, function.is_generator)
        for function in outermost_functions(statements)
        if function.end - function.body[0].start >= _LONG and not _is_decorated(function.body[0])
    ]


def _is_decorated(statement: Node) -> bool:
    """Then it starts behind its `@`, where blanks cannot begin."""
    return isinstance(statement, ir.Function | ir.Class) and bool(statement.decorators)


def skeleton(source: str, bodies: list[Body]) -> list[Node] | Fault:
    """The file, with a placeholder for each of these bodies."""
    padded, compact, position = list[str](), list[str](), 0
    for body in bodies:
        ahead, opening = source[position : body.start], "(yield" if body.is_generator else "("
        padded += ahead, opening.ljust(body.end - body.start - 1), ")"
        compact += ahead, opening, ")"
        position = body.end
    rest = source[position:]
    return parse("".join([*padded, rest]), "".join([*compact, rest]))


def parsed(source: str, function: ir.Function) -> list[Node]:
    """The body of an outermost function, given its node in the skeleton."""
    start = source.rindex("def", 0, function.name_start)
    # With `def` in the first column, the body is valid however far it is indented.
    with contextlib.suppress(RecursionError):
        if lowered := libcst_lowering()(source[start : function.end], source, start):
            return cast(ir.Function, lowered[0]).body
    # libcst refuses a little valid code, such as a target in parentheses before an annotation.
    whole = parse(source)
    if isinstance(whole, Fault):  # it was parsed before, on a shallower stack
        raise RecursionError(whole.cause)
    return next(same.body for same in outermost_functions(whole) if same.end == function.end)
