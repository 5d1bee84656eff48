"""Lower libcst's expressions, to just what `python.py` makes of those of `ast`.

Each method lowers the parts in source order, and only then reads `self.end`.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import libcst as cst

from prefixlint.source.syntax import build, ir
from prefixlint.source.syntax.cst_strings import string_value, text_value
from prefixlint.source.syntax.cursor import Cursor
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.python import unquoted

T = TypeVar("T")
_CONSTANTS = {"None": None, "True": True, "False": False}


class ExpressionLowering(Cursor):
    """The method for a class of libcst is named `on` and the class's name."""

    yields = False  # whether the function that is being lowered does

    def handler(self, node: cst.CSTNode) -> Callable[[Any, int], Node]:
        return getattr(self, f"on{type(node).__name__}", self._unknown)

    def _unknown(self, node: cst.CSTNode, start: int) -> Node:
        raise SyntaxError(f"{type(node).__name__} at offset {start} is not supported")

    def expression(self, node: Any) -> Node:
        """Its extent leaves out the parentheses around it."""
        for _ in node.lpar:
            self.take("(")
        lowered = self.handler(node)(node, self.position)
        for _ in node.rpar:
            self.take(")")
        return lowered

    def optional(self, node: cst.CSTNode | None) -> Node | None:
        return None if node is None else self.expression(node)

    def after(self, token: str, node: cst.CSTNode) -> Node:
        self.take(token)
        return self.expression(node)

    def separated(self, nodes: Iterable[Any], lower: Callable[[Any], T]) -> list[T]:
        """Items with commas between them, and perhaps behind the last."""
        lowered = []
        for node in nodes:
            lowered.append(lower(node))
            self.accept(",")
        return lowered

    def identifier(self, node: Any) -> str:
        name: str = node.value
        self.take(name)
        return name if name.isascii() else unicodedata.normalize("NFKC", name)

    def onName(self, node: cst.Name, start: int) -> Node:
        name = self.identifier(node)
        if node.value in _CONSTANTS:
            return ir.Constant(start, self.end, _CONSTANTS[name])
        return ir.Name(start, self.end, name)

    def onInteger(self, node: cst.Integer, start: int) -> Node:
        self.take(node.value)
        return build.constant(start, self.end, int(node.value, 0))

    def onFloat(self, node: cst.Float | cst.Imaginary, start: int) -> Node:
        self.take(node.value)
        return build.constant(start, self.end, node.evaluated_value)

    onImaginary = onFloat

    def onEllipsis(self, node: cst.Ellipsis, start: int) -> Node:
        self.take("...")
        return build.constant(start, self.end, ...)

    def onSimpleString(self, node: cst.SimpleString, start: int) -> Node:
        self.take(node.value)
        return build.constant(start, self.end, string_value(node))

    def onConcatenatedString(self, node: Any, start: int) -> Node:
        pieces = []
        while type(node) is cst.ConcatenatedString:
            pieces.append(node.left)
            node = node.right
        pieces.append(node)
        parts = [part for piece in pieces for part in self._string_parts(piece)]
        if any(type(piece) is not cst.SimpleString for piece in pieces):
            return ir.FString(start, self.end, build.joined(parts))
        value = b"".join(parts) if isinstance(parts[0], bytes) else "".join(parts)
        return build.constant(start, self.end, value)

    onFormattedString = onTemplatedString = onConcatenatedString

    def _string_parts(self, node: Any) -> list[Any]:
        if type(node) is cst.SimpleString:
            self.take(node.value)
            return [string_value(node)]
        self.take(node.start)
        parts = self._texts_and_fields(node.parts, node.start)
        self.take_text(node.end)
        return parts

    def _texts_and_fields(self, nodes: Sequence[Any], opening: str) -> build.Parts:
        parts: build.Parts = []
        for node in nodes:
            if isinstance(node, cst.FormattedStringText | cst.TemplatedStringText):
                self.take_text(node.value)
                parts.append(text_value(node.value, opening))
            else:
                parts += self._field(node, opening)
        return parts

    def _field(self, node: Any, opening: str) -> build.Parts:
        """With the label that `{value=}` prints."""
        self.take_text("{")
        start, label, conversion = self.end, "", node.conversion
        value = self.expression(node.expression)
        if self.accept("="):
            label = self.source[start : self.position]
        if conversion:
            self.take("!")
            self.take(conversion)
        spec: build.Parts = []
        if self.accept(":"):
            spec = build.joined(self._texts_and_fields(node.format_spec or (), opening))
            self.take_text("}")
        else:
            conversion = conversion or ("r" if label else None)
            self.take("}")
        return [label, build.field(value, conversion, spec)]

    def onAttribute(self, node: cst.Attribute, start: int) -> Node:
        owner = self.expression(node.value)
        self.take(".")
        name = self.identifier(node.attr)
        return ir.Attribute(start, self.end, owner, name)

    def onSubscript(self, node: cst.Subscript, start: int) -> Node:
        owner = self.expression(node.value)
        self.take("[")
        first = self.position
        keys = self.separated(node.slice, self._key)
        is_tuple = type(node.slice[0].comma) is cst.Comma or type(keys[0]) is ir.Starred
        key = ir.Display(first, self.end, "tuple", keys) if is_tuple else keys[0]
        self.take("]")
        return ir.Subscript(start, self.end, owner, key)

    def _key(self, element: Any) -> Node:
        node, start = element.slice, self.position
        if type(node) is cst.Index:
            return self.onStarredElement(node, start) if node.star else self.expression(node.value)
        lower = self.optional(node.lower)
        self.take(":")
        upper = self.optional(node.upper)
        self.accept(":")
        step = self.optional(node.step)
        return ir.Slice(start, self.end, lower, upper, step)

    def onCall(self, node: cst.Call, start: int) -> Node:
        callee = self.expression(node.func)
        self.take("(")
        positional, keywords = self.arguments(node.args)
        self.take(")")
        return build.call(start, self.end, callee, positional, keywords)

    def arguments(self, nodes: Sequence[cst.Arg]) -> tuple[list[Node], list[ir.Argument]]:
        positional, keywords = [], []
        for node in nodes:
            start = self.position
            if node.keyword:
                name = self.identifier(node.keyword)
                keywords.append(ir.Argument(name, self.after("=", node.value), start))
            elif node.star == "**":
                keywords.append(ir.Argument("**", self.after("**", node.value), start))
            elif node.star:
                positional.append(self.onStarredElement(node, start))
            else:
                positional.append(self.expression(node.value))
            self.accept(",")
        return positional, keywords

    def onBinaryOperation(self, node: cst.BinaryOperation, start: int) -> Node:
        left, operator = self.expression(node.left), self.take_operator()
        operands = (
            left.operands if type(left) is ir.Binary and left.operator == operator else [left]
        )
        operands.append(self.expression(node.right))
        return ir.Binary(start, self.end, operator, operands)

    def onBooleanOperation(self, node: cst.BooleanOperation, start: int) -> Node:
        left, operator = self.expression(node.left), self.take_operator()
        operands = [left]
        if type(left) is ir.Boolean and left.operator == operator and not node.left.lpar:
            operands = left.operands
        operands.append(self.expression(node.right))
        return ir.Boolean(start, self.end, operator, operands)

    def onUnaryOperation(self, node: cst.UnaryOperation, start: int) -> Node:
        operator, operand = self.take_operator(), self.expression(node.expression)
        return build.unary(start, self.end, operator, operand)

    def onComparison(self, node: cst.Comparison, start: int) -> Node:
        left, rest = self.expression(node.left), []
        for comparison in node.comparisons:
            operator = self.take_operator()
            if isinstance(comparison.operator, cst.NotIn | cst.IsNot):
                operator += f" {self.take_operator()}"
            rest.append((operator, self.expression(comparison.comparator)))
        return ir.Compare(start, self.end, left, rest)

    def onIfExp(self, node: cst.IfExp, start: int) -> Node:
        then = self.expression(node.body)
        test, otherwise = self.after("if", node.test), self.after("else", node.orelse)
        return ir.Ternary(start, self.end, test, then, otherwise)

    def onStarredElement(self, node: Any, start: int) -> Node:
        value = self.after("*", node.value)
        return ir.Starred(start, self.end, value)

    def element(self, node: Any) -> Node:
        return self.expression(node if type(node) is cst.StarredElement else node.value)

    def onTuple(self, node: cst.Tuple, start: int) -> Node:
        return self.tuple_of(node.elements, self.element, bool(node.lpar))

    def tuple_of(
        self, nodes: Sequence[Any], lower: Callable[[Any], Node], is_enclosed: bool
    ) -> Node:
        """A tuple's extent takes in the innermost parentheses, which `expression` steps over."""
        start = self.end - 1 if is_enclosed else self.position
        elements = self.separated(nodes, lower)
        return ir.Display(start, self.position + 1 if is_enclosed else self.end, "tuple", elements)

    def enclosed(self, brackets: str, nodes: Iterable[Any], lower: Callable[[Any], T]) -> list[T]:
        self.take(brackets[0])
        lowered = self.separated(nodes, lower)
        self.take(brackets[1])
        return lowered

    def onList(self, node: cst.List, start: int) -> Node:
        elements = self.enclosed("[]", node.elements, self.element)
        return ir.Display(start, self.end, "list", elements)

    def onSet(self, node: cst.Set, start: int) -> Node:
        elements = self.enclosed("{}", node.elements, self.element)
        return ir.Display(start, self.end, "set", elements)

    def onDict(self, node: cst.Dict, start: int) -> Node:
        entries = self.enclosed("{}", node.elements, self._entry)
        return ir.Dict(start, self.end, entries)

    def _entry(self, node: Any) -> tuple[Node | None, Node]:
        if type(node) is cst.StarredDictElement:
            return None, self.after("**", node.value)
        return self.expression(node.key), self.after(":", node.value)

    def onGeneratorExp(self, node: cst.GeneratorExp, start: int) -> Node:
        """Its extent is all that lies between the parentheses, which may be those of a call."""
        start = self.end
        value, clauses = self.expression(node.elt), self._clauses(node.for_in)
        return build.comprehension(start, self.position, "list", None, value, clauses)

    def onListComp(self, node: cst.ListComp, start: int) -> Node:
        value, clauses = self.after("[", node.elt), self._clauses(node.for_in)
        self.take("]")
        return build.comprehension(start, self.end, "list", None, value, clauses)

    def onSetComp(self, node: cst.SetComp, start: int) -> Node:
        value, clauses = self.after("{", node.elt), self._clauses(node.for_in)
        self.take("}")
        return build.comprehension(start, self.end, "set", None, value, clauses)

    def onDictComp(self, node: cst.DictComp, start: int) -> Node:
        key, value = self.after("{", node.key), self.after(":", node.value)
        clauses = self._clauses(node.for_in)
        self.take("}")
        return build.comprehension(start, self.end, "dict", key, value, clauses)

    def _clauses(self, node: cst.CompFor | None) -> list[build.Clause]:
        clauses = []
        while node:
            self.accept("async")
            target, iterable = self.after("for", node.target), self.after("in", node.iter)
            tests = [self.after("if", condition.test) for condition in node.ifs]
            clauses.append(build.Clause(target, iterable, tests))
            node = node.inner_for_in
        return clauses

    def onAwait(self, node: cst.Await, start: int) -> Node:
        value = self.after("await", node.expression)
        return ir.Await(start, self.end, value)

    def onYield(self, node: cst.Yield, start: int) -> Node:
        self.yields = True
        self.take("yield")
        if isinstance(node.value, cst.From):
            value = self.after("from", node.value.item)
        else:
            value = self.optional(node.value) or ir.Constant(self.end, self.end, None)
        return ir.Yield(start, self.end, value, isinstance(node.value, cst.From))

    def onNamedExpr(self, node: cst.NamedExpr, start: int) -> Node:
        name, value = self.identifier(node.target), self.after(":=", node.value)
        return ir.Walrus(start, self.end, value, name)

    def onLambda(self, node: cst.Lambda, start: int) -> Node:
        self.take("lambda")
        parameters, value = self.parameters(node.params), self.after(":", node.body)
        return build.lambda_of(start, self.end, parameters, value)

    def parameters(self, node: cst.Parameters) -> list[ir.Parameter]:
        groups: list[tuple[ir.Passing, Sequence[object]]] = [
            (ir.Passing.PLAIN, [*node.posonly_params, node.posonly_ind, *node.params]),
            (ir.Passing.VARARGS, [node.star_arg]),
            (ir.Passing.KEYWORD_ONLY, node.kwonly_params),
            (ir.Passing.KEYWORDS, [node.star_kwarg]),
        ]
        lowered = []
        for passing, group in groups:
            for given in group:
                if type(given) is cst.Param:
                    lowered.append(self._parameter(given, passing))
                elif type(given) in (cst.ParamSlash, cst.ParamStar):
                    self.take_operator()
                self.accept(",")
        return lowered

    def _parameter(self, node: cst.Param, passing: ir.Passing) -> ir.Parameter:
        if passing in (ir.Passing.VARARGS, ir.Passing.KEYWORDS):
            self.take_operator()
        start, name = self.position, self.identifier(node.name)
        annotation = self.annotation(":", node.annotation)
        default = self.after("=", node.default) if node.default else None
        return ir.Parameter(name, passing, default, annotation, start)

    def annotation(self, token: str, node: cst.Annotation | None) -> Node | None:
        return unquoted(self.after(token, node.annotation)) if node else None
