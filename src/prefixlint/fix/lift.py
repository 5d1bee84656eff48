"""Take the varying sentences out of a string expression, and of the variables behind it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import libcst as cst

from prefixlint.findings import Span
from prefixlint.fix.edits import Declined, Edit
from prefixlint.fix.pieces import Piece, pieces, spelled
from prefixlint.fix.removal import remove
from prefixlint.fix.sentences import sentence
from prefixlint.fix.tree import Tree, callee_name
from prefixlint.fix.variables import Statement, Variable, suite, variable

# Calls whose result is their argument in print, and not a prompt built around it.
_CONVERSIONS = {"dumps", "int", "join", "len", "repr", "round", "str", "strftime"}
_TRIMMING_METHODS = {"lstrip", "rstrip", "strip"}
_TRIMMING_FUNCTIONS = {"cleandoc", "dedent"}


@dataclass(frozen=True)
class Lifted:
    code: str  # an expression for the text taken out
    edits: Sequence[Edit] = ()
    is_everything: bool = False  # nothing stable is left, and there are no edits


class Lifter:
    def __init__(self, tree: Tree, volatile: Sequence[Span]) -> None:
        self._tree = tree
        self._places = [Edit(*tree.offsets(span)) for span in volatile]
        self._nodes = [node for span in volatile if (node := tree.find(span))]
        self._followed: dict[Statement, Lifted | None] = {}

    def lift(self, text: cst.BaseExpression) -> Lifted | None:
        """None if nothing in the text varies."""
        text = _untrimmed(text)
        row = list(pieces(self._tree, text))
        varying = {piece for piece in row if self._varies(piece)}
        inner: dict[Piece, Lifted] = {}
        for piece in row:
            name = _untrimmed(piece.value) if piece.value and piece not in varying else None
            if isinstance(name, cst.Name) and (lifted := self._lift_from_variable(name)):
                if lifted.is_everything:
                    varying.add(piece)
                else:
                    inner[piece] = lifted
        moved = {
            part
            for index, piece in enumerate(row)
            if piece in varying
            for part in sentence(row, index, varying)
        }
        if not moved and not inner:
            return None
        if not any(piece.value or piece.character.strip() for piece in row if piece not in moved):
            return Lifted(self._tree.code(text), is_everything=True)
        taken = (piece for piece in row if piece in moved or piece in inner)
        terms = [
            inner[key].code if isinstance(key, Piece) else spelled(self._tree, list(run))
            for key, run in groupby(taken, lambda piece: piece if piece in inner else piece.operand)
        ]
        edits = [edit for lifted in inner.values() for edit in lifted.edits]
        return Lifted(" + ".join(terms), [*edits, *remove(self._tree, text, row, moved)])

    def _varies(self, piece: Piece) -> bool:
        if piece.value is None:
            return False
        here = Edit(piece.start, piece.end)
        for node in self._nodes:
            if piece.value in self._tree.ancestors(node):
                self._require_printed(node, piece.value)
        return any(map(here.overlaps, self._places)) or any(
            self._repeats(piece.value, node) for node in self._nodes
        )

    def _require_printed(self, node: cst.CSTNode, whole: cst.BaseExpression) -> None:
        while node is not whole:
            child, node = node, self._tree.parent(node)
            is_argument = isinstance(node, cst.Call) and isinstance(child, cst.Arg)
            is_converted = isinstance(node, cst.Call) and callee_name(node) in _CONVERSIONS
            is_part = isinstance(node, cst.BinaryOperation | cst.BaseString | cst.List | cst.IfExp)
            if is_part or (is_argument and not is_converted):
                raise Declined("the value enters the text through more than `+` and f-strings")

    def _repeats(self, value: cst.BaseExpression, volatile: cst.BaseExpression) -> bool:
        """A finding names one place, but `{now:%H}:{now:%M}` has to move whole."""
        wanted = [volatile]
        root = _root(volatile)
        if root and (built := variable(self._tree, root)) and built.is_local:
            wanted.append(root)
        node: cst.BaseExpression | None = value
        while node is not None and not any(map(node.deep_equals, wanted)):
            node = _receiver(node)
        return node is not None

    def _lift_from_variable(self, name: cst.Name) -> Lifted | None:
        built = variable(self._tree, name)
        if built is None:
            return None
        found = [(s, lifted) for s in built.statements if (lifted := self._lift_from_value(s))]
        if not found:
            return None
        if len(built.statements) == 1 and found[0][1].is_everything:
            return found[0][1]
        if built.uses > 1:
            raise Declined(f"`{name.value}` is used in other places too")
        if len(found) > 1:
            raise Declined(f"`{name.value}` gets varying text in several statements")
        return self._assign_apart(name, built, *found[0])

    def _lift_from_value(self, statement: Statement) -> Lifted | None:
        if statement not in self._followed:
            self._followed[statement] = None  # ends `text += text`
            self._followed[statement] = self.lift(statement.value) if statement.value else None
        return self._followed[statement]

    def _assign_apart(
        self, name: cst.Name, built: Variable, statement: Statement, lifted: Lifted
    ) -> Lifted:
        """A second variable, so that the value is still computed where it was."""
        tree = self._tree
        is_addition = isinstance(statement, cst.AugAssign)
        runs_later = tree.bounds(statement) > tree.bounds(name)
        if suite(tree, statement) is not suite(tree, built.statements[0]) or (
            is_addition and runs_later
        ):
            raise Declined(f"the varying text is not always added to `{name.value}`")
        tail = name.value + ("_TAIL" if name.value.isupper() else "_tail")
        if re.search(rf"\b{tail}\b", tree.code(suite(tree, statement))) or tail in tree.scope(name):
            raise Declined(f"the name `{tail}` is taken")
        if not lifted.is_everything:
            assignment = tree.add_statement(statement, f"{tail} = {lifted.code}")
            return Lifted(tail, [*lifted.edits, assignment])
        assert statement.value is not None
        start, value_start = tree.bounds(statement)[0], tree.outer_bounds(statement.value)[0]
        head = f"{tail} = "
        if is_addition:
            return Lifted(tail, [Edit(start, value_start, head)])
        empty = tree.add_statement(statement, f'{name.value} = ""')
        return Lifted(tail, [Edit(start, value_start, head), empty])


def _untrimmed(text: cst.BaseExpression) -> cst.BaseExpression:
    match text:
        case cst.Call(func=cst.Attribute(value=inner), args=[]) if (
            callee_name(text) in _TRIMMING_METHODS
        ):
            return _untrimmed(inner)
        case cst.Call(args=[argument]) if callee_name(text) in _TRIMMING_FUNCTIONS:
            return _untrimmed(argument.value)
    return text


def _receiver(node: cst.BaseExpression) -> cst.BaseExpression | None:
    if isinstance(node, cst.Call):
        return node.func
    return node.value if isinstance(node, cst.Attribute | cst.Subscript) else None


def _root(node: cst.BaseExpression) -> cst.Name | None:
    while receiver := _receiver(node):
        node = receiver
    return node if isinstance(node, cst.Name) else None
