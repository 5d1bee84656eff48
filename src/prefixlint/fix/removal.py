"""Delete pieces from a string expression, and leave the rest as it was written."""

from collections.abc import Collection, Sequence

import libcst as cst

from prefixlint.fix.edits import Edit
from prefixlint.fix.pieces import Piece, sides, spelled
from prefixlint.fix.tree import Tree


def remove(
    tree: Tree, text: cst.BaseExpression, row: Sequence[Piece], moved: Collection[Piece]
) -> list[Edit]:
    """At least one piece of the row must stay."""
    kept: dict[cst.BaseExpression, list[Piece]] = {piece.operand: [] for piece in row}
    for piece in row:
        if piece not in moved:
            kept[piece.operand].append(piece)
    touched = {piece.operand for piece in moved}

    def is_gone(node: cst.BaseExpression) -> bool:
        halves = sides(node)
        return all(map(is_gone, halves)) if halves else node in touched and not kept[node]

    def edits(node: cst.BaseExpression) -> list[Edit]:
        if halves := sides(node):
            left, right = halves
            if is_gone(left):
                return [*_drop(tree, node, left, right), *edits(right)]
            if is_gone(right):
                return [*edits(left), *_drop(tree, node, right, left)]
            return [*edits(left), *edits(right)]
        return [tree.replace(node, spelled(tree, kept[node]))] if node in touched else []

    return edits(text)


def _drop(
    tree: Tree, whole: cst.BaseExpression, gone: cst.BaseExpression, stays: cst.BaseExpression
) -> list[Edit]:
    (start, end), (other_start, other_end) = tree.outer_bounds(gone), tree.outer_bounds(stays)
    with_gap = Edit(start, other_start) if start < other_start else Edit(other_end, end)
    if not tree.touches_comment(with_gap):
        return [with_gap]
    parts = [(start, end)]
    if isinstance(whole, cst.BinaryOperation):
        plus = tree.bounds(whole.operator)
        if tree.text[plus[1] : start].isspace() or tree.text[end : plus[0]].isspace():
            parts = [(min(start, plus[0]), max(end, plus[1]))]
        else:
            parts.append(plus)
    return [_with_its_space(tree, *part) for part in parts]


def _with_its_space(tree: Tree, start: int, end: int) -> Edit:
    rest = tree.text[end : tree.line_end(end)]
    if tree.indent_at(start) is not None and not rest.strip():
        return Edit(tree.line_start(start), tree.line_end(end) + 1)
    return Edit(start, end + len(rest) - len(rest.lstrip()))
