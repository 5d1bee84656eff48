"""A string expression as a row of literal characters and inserted values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from prefixlint.fix.tree import Tree

Literal = cst.SimpleString | cst.FormattedString
# One character of a value, as the source spells it. The rest of a `\x41` escape passes for
# more characters, which is harmless: cuts are made at white space and at values only.
_SPELLING = re.compile(r"\\N\{[^}]*\}|\\[^{}]|.", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": " ", "\\r": " ", "\\\n": ""}


@dataclass(frozen=True, eq=False)
class Piece:
    operand: cst.BaseExpression  # the string literal, or the other term of a sum, that holds it
    start: int
    end: int
    character: str = ""
    value: cst.BaseExpression | None = None


def sides(node: cst.BaseExpression) -> tuple[cst.BaseExpression, cst.BaseExpression] | None:
    """The two halves of `a + b`, or of two literals side by side."""
    match node:
        case cst.ConcatenatedString() | cst.BinaryOperation(operator=cst.Add()):
            return node.left, node.right
    return None


def pieces(tree: Tree, node: cst.BaseExpression) -> Iterator[Piece]:
    if halves := sides(node):
        for half in halves:
            yield from pieces(tree, half)
    elif isinstance(node, cst.SimpleString):
        yield from _characters(tree, node, *inside_quotes(tree, node))
    elif isinstance(node, cst.FormattedString):
        for part in node.parts:
            if isinstance(part, cst.FormattedStringExpression):
                yield Piece(node, *tree.bounds(part), value=part.expression)
            else:
                yield from _characters(tree, node, *tree.bounds(part))
    else:
        yield Piece(node, *tree.outer_bounds(node), value=node)


def inside_quotes(tree: Tree, literal: Literal) -> tuple[int, int]:
    start, end = tree.bounds(literal)
    return start + len(literal.prefix + literal.quote), end - len(literal.quote)


def _characters(tree: Tree, literal: Literal, start: int, end: int) -> Iterator[Piece]:
    escapes = {} if "r" in literal.prefix else _ESCAPES
    for match in _SPELLING.finditer(tree.text, start, end):
        yield Piece(literal, *match.span(), escapes.get(match[0], match[0][-1]))


def spelled(tree: Tree, row: list[Piece]) -> str:
    """The code for some of one operand's pieces."""
    literal = row[0].operand
    body = "".join(tree.text[piece.start : piece.end] for piece in row)
    if not isinstance(literal, Literal):
        return body
    prefix, quote = tree.code(literal)[: len(literal.prefix)], str(literal.quote)
    if "f" in literal.prefix and not any(piece.value for piece in row):
        prefix = prefix.replace("f", "").replace("F", "")
        body = body.replace("{{", "{").replace("}}", "}")
    return f"{prefix}{quote}{body}{quote}"
