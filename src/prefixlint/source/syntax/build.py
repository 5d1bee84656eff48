"""The IR nodes that take more than a constructor call, built alike for `ast` and for libcst."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_LARGEST_INTEGER = 2**63 - 1  # no prompt holds a larger one, and the cache could not store it
Parts = list[str | ir.Field]
Collected = Literal["list", "set", "dict"]


class Clause(NamedTuple):
    """One `for` of a comprehension, with its `if`s."""

    target: Node
    iterable: Node
    tests: list[Node]


def constant(start: int, end: int, value: object) -> Node:
    if isinstance(value, str):
        return ir.Constant(start, end, _clean(value))
    if isinstance(value, bytes):
        return ir.Constant(start, end, value.decode(errors="replace"))
    if value is None or (isinstance(value, int | float) and value <= _LARGEST_INTEGER):
        return ir.Constant(start, end, value)
    return ir.Opaque(start, end, [])


def _clean(text: str) -> str:
    """Without lone surrogates, which cannot be printed or stored."""
    if text.isascii():
        return text
    return text.encode("utf-8", "surrogatepass").decode(errors="replace")


def joined(parts: Iterable[str | ir.Field]) -> Parts:
    """The parts of an f-string, with adjacent texts as one and no empty text."""
    found: Parts = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if not is_text:
            found += run
        elif text := "".join(map(str, run)):
            found.append(_clean(text))
    return found


def field(value: Node, conversion: str | None, spec: Parts) -> ir.Field:
    if conversion in ("r", "a"):
        spec = [f"!{conversion}", *spec]
    pattern = ir.FString(value.end, value.end, spec) if spec else None
    return ir.Field(value.start, value.end, value, pattern)


def unary(start: int, end: int, operator: str, operand: Node) -> Node:
    if operator == "-" and type(operand) is ir.Constant and isinstance(operand.value, int | float):
        return ir.Constant(start, end, -operand.value)
    return ir.Unary(start, end, operator, operand)


def call(
    start: int, end: int, callee: Node, positional: list[Node], keywords: list[ir.Argument]
) -> Node:
    arguments = [
        ir.Argument("*", given.value, given.start)
        if type(given) is ir.Starred
        else ir.Argument(None, given, given.start)
        for given in positional
    ]
    return ir.Call(start, end, callee, arguments + keywords)


def comprehension(
    start: int, end: int, kind: Collected, key: Node | None, value: Node, clauses: Sequence[Clause]
) -> Node:
    body: Node = ir.Collect(value.start, value.end, value, key)
    for clause in reversed(clauses):
        for test in reversed(clause.tests):
            body = ir.If(test.start, test.end, [ir.Branch(test, [body])], [])
        body = ir.For(start, end, clause.iterable, [body], [], clause.target)
    assert type(body) is ir.For
    return ir.Comprehension(start, end, kind, body)


def lambda_of(start: int, end: int, parameters: list[ir.Parameter], value: Node) -> Node:
    body: list[Node] = [ir.Return(value.start, value.end, value)]
    return ir.Lambda(start, end, "<lambda>", start, parameters, [], body)


def module_alias(module: str, local: str | None) -> ir.Alias:
    """A plain `import a.b` binds `a`."""
    if local:
        return ir.Alias(local, module, None)
    package = module.partition(".")[0]
    return ir.Alias(package, package, None)
