"""Lower libcst expressions, by direct dispatch on the node's type."""

from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from prefixlint.syntax import ir
from prefixlint.syntax.cursor import Cursor
from prefixlint.syntax.ir import Node
from prefixlint.syntax.literals import number, unescape

_OPERATORS = {
    "Add": "+",
    "Subtract": "-",
    "Multiply": "*",
    "Divide": "/",
    "FloorDivide": "//",
    "Modulo": "%",
    "Power": "**",
    "BitOr": "|",
    "BitAnd": "&",
    "BitXor": "^",
    "Equal": "==",
    "NotEqual": "!=",
    "LessThan": "<",
    "LessThanEqual": "<=",
    "GreaterThan": ">",
    "GreaterThanEqual": ">=",
    "In": "in",
    "NotIn": "not in",
    "Is": "is",
    "IsNot": "is not",
    "And": "and",
    "Or": "or",
    "Not": "not",
    "Minus": "-",
    "Plus": "+",
    "BitInvert": "~",
}
_CONSTANTS = {"None": None, "True": True, "False": False}
_BRACKETS = {"list": "[]", "set": "{}", "dict": "{}"}


def operator_of(node: cst.CSTNode) -> str:
    return _OPERATORS.get(type(node).__name__.removesuffix("Assign"), "?")


class ExpressionLowering(Cursor):
    """The method for a libcst class is named `on` and the class's name."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.outer_start = 0  # of the expression lowered last, with its parentheses
        self.yields = False
        self._handlers: dict[type, Callable[[Any], Any]] = {}

    def handler(self, node: cst.CSTNode) -> Callable[[Any], Any]:
        kind = type(node)
        if kind not in self._handlers:
            self._handlers[kind] = getattr(self, f"on{kind.__name__}", self.opaque)
        return self._handlers[kind]

    def expression(self, node: Any) -> Node:
        handler = self._handlers.get(type(node)) or self.handler(node)
        if node.lpar:
            start = min([self.seek("(") for _ in node.lpar])
            lowered: Node = handler(node)
            for _ in node.rpar:
                self.seek(")")
            self.outer_start = start
        else:
            lowered = handler(node)
            self.outer_start = lowered[1]
        return lowered

    def optional(self, node: cst.CSTNode | None) -> Node | None:
        return None if node is None else self.expression(node)

    def opaque(self, node: cst.CSTNode) -> Node:
        start = self.seek(cst.Module([]).code_for_node(node).strip("() \n"))
        return [ir.OPAQUE, start, self.position, []]

    def onName(self, node: cst.Name) -> Node:
        name = node.value
        start = self.word(name)
        if name in _CONSTANTS:
            return [ir.CONST, start, self.position, _CONSTANTS[name]]
        return [ir.NAME, start, self.position, name]

    def onInteger(self, node: cst.Integer | cst.Float | cst.Imaginary) -> Node:
        start, value = self.seek(node.value), number(node.value)
        if value is None:
            return [ir.OPAQUE, start, self.position, []]
        return [ir.CONST, start, self.position, value]

    onFloat = onImaginary = onInteger

    def onEllipsis(self, node: cst.Ellipsis) -> Node:
        return [ir.OPAQUE, self.seek("..."), self.position, []]

    def onSimpleString(self, node: cst.SimpleString) -> Node:
        start = self.seek(node.value)
        return [ir.CONST, start, self.position, unescape(node.raw_value, node.prefix)]

    def onFormattedString(self, node: Any) -> Node:
        start = self.seek(node.start)
        parts = self._text_parts(node.parts, node.start)
        self.literal(node.end)
        return [ir.TEXT, start, self.position, parts]

    onTemplatedString = onFormattedString

    def _text_parts(self, parts: Sequence[Any], prefix: str) -> list[Node]:
        lowered: list[Node] = []
        for part in parts:
            if not hasattr(part, "expression"):
                text = unescape(part.value, prefix).replace("{{", "{").replace("}}", "}")
                lowered.append([ir.CONST, self.literal(part.value), self.position, text])
                continue
            start = self.literal("{")
            value = self.expression(part.expression)
            if part.equal:
                label = self.source[start + 1 : self.seek("=") + 1]
                lowered.append([ir.CONST, start, self.position, label])
            pieces = self._text_parts(part.format_spec or (), prefix)
            conversion = part.conversion or ("r" if part.equal and not pieces else "s")
            if conversion != "s":
                pieces.insert(0, [ir.CONST, start, start, f"!{conversion}"])
            spec: Node | None = [ir.TEXT, start, start, pieces] if pieces else None
            self.seek("}")
            lowered.append([ir.FORMAT, start, self.position, value, spec])
        return lowered

    def onConcatenatedString(self, node: Any) -> Node:
        pieces = []
        while isinstance(node, cst.ConcatenatedString):
            pieces.append(self.expression(node.left))
            node = node.right
        pieces.append(self.expression(node))
        if all(piece[0] == ir.CONST for piece in pieces):
            return [ir.CONST, pieces[0][1], self.position, "".join(p[3] for p in pieces)]
        parts = [part for p in pieces for part in (p[3] if p[0] == ir.TEXT else [p])]
        return [ir.TEXT, pieces[0][1], self.position, parts]

    def onAttribute(self, node: cst.Attribute) -> Node:
        owner = self.expression(node.value)
        self.word(node.attr.value)
        return [ir.ATTR, self.outer_start, self.position, owner, node.attr.value]

    def onSubscript(self, node: cst.Subscript) -> Node:
        owner = self.expression(node.value)
        start, bracket = self.outer_start, self.seek("[")
        keys = [self._subscript(element.slice) for element in node.slice]
        self.seek("]")
        key = keys[0] if len(keys) == 1 else [ir.ITEMS, bracket, self.position, "tuple", keys]
        return [ir.INDEX, start, self.position, owner, key]

    def _subscript(self, node: Any) -> Node:
        if isinstance(node, cst.Index):
            return self.expression(node.value)
        start = self.position
        bounds = [self.optional(bound) for bound in (node.lower, node.upper, node.step)]
        return [ir.SLICE, start, self.position, *bounds]

    def onCall(self, node: cst.Call) -> Node:
        callee = self.expression(node.func)
        start = self.outer_start
        self.seek("(")
        arguments = self.arguments(node.args)
        self.seek(")")
        return [ir.CALL, start, self.position, callee, arguments]

    def arguments(self, arguments: Sequence[cst.Arg]) -> list[list[Any]]:
        lowered: list[list[Any]] = []
        for argument in arguments:
            if argument.keyword:
                start = self.word(argument.keyword.value)
                lowered.append([argument.keyword.value, self.expression(argument.value), start])
            else:
                value = self.expression(argument.value)
                lowered.append([argument.star or None, value, value[1]])
        return lowered

    def onBinaryOperation(self, node: Any) -> Node:
        """A long `a + b + …` becomes one node, so that nothing recurses along it."""
        kind, operator, rights = type(node), type(node.operator), [node.right]
        left = node.left
        while type(left) is kind and type(left.operator) is operator and not left.lpar:
            rights.append(left.right)
            left = left.left
        operands = [self.expression(left)]
        start = self.outer_start
        operands += [self.expression(right) for right in reversed(rights)]
        tag = ir.BINARY if kind is cst.BinaryOperation else ir.BOOLEAN
        return [tag, start, self.position, operator_of(node.operator), operands]

    onBooleanOperation = onBinaryOperation

    def onUnaryOperation(self, node: cst.UnaryOperation) -> Node:
        operator = operator_of(node.operator)
        start, operand = self.seek(operator), self.expression(node.expression)
        if operator == "-" and operand[0] == ir.CONST and type(operand[3]) in (int, float):
            return [ir.CONST, start, self.position, -operand[3]]
        return [ir.UNARY, start, self.position, operator, operand]

    def onComparison(self, node: cst.Comparison) -> Node:
        left = self.expression(node.left)
        start = self.outer_start
        rest = [[operator_of(c.operator), self.expression(c.comparator)] for c in node.comparisons]
        return [ir.COMPARE, start, self.position, left, rest]

    def onIfExp(self, node: cst.IfExp) -> Node:
        body = self.expression(node.body)
        start = self.outer_start
        test, otherwise = self.expression(node.test), self.expression(node.orelse)
        return [ir.TERNARY, start, self.position, test, body, otherwise]

    def _element(self, node: Any) -> Node:
        if isinstance(node, cst.StarredElement):
            return self.expression(node)
        return self.expression(node.value)

    def onStarredElement(self, node: cst.StarredElement) -> Node:
        start, value = self.seek("*"), self.expression(node.value)
        return [ir.STAR, start, self.position, value]

    def onTuple(self, node: cst.Tuple) -> Node:
        start = self.position
        elements = [self._element(element) for element in node.elements]
        return [ir.ITEMS, elements[0][1] if elements else start, self.position, "tuple", elements]

    def onList(self, node: cst.List | cst.Set) -> Node:
        kind = "list" if isinstance(node, cst.List) else "set"
        start = self.seek(_BRACKETS[kind][0])
        elements = [self._element(element) for element in node.elements]
        self.seek(_BRACKETS[kind][1])
        return [ir.ITEMS, start, self.position, kind, elements]

    onSet = onList

    def onDict(self, node: cst.Dict) -> Node:
        start = self.seek("{")
        entries = [
            [self.optional(getattr(element, "key", None)), self.expression(element.value)]
            for element in node.elements
        ]
        self.seek("}")
        return [ir.DICT, start, self.position, entries]

    def onListComp(self, node: Any) -> Node:
        kind = {"SetComp": "set", "DictComp": "dict"}.get(type(node).__name__, "list")
        bracketed = not isinstance(node, cst.GeneratorExp)
        start = self.seek(_BRACKETS[kind][0]) if bracketed else -1
        key = self.optional(getattr(node, "key", None))
        value = self.expression(node.value if kind == "dict" else node.elt)
        start = start if bracketed else self.outer_start
        body = self._clauses(node.for_in, start, [ir.COLLECT, value[1], value[2], value, key])
        if bracketed:
            self.seek(_BRACKETS[kind][1])
        return [ir.COMPREHENSION, start, self.position, kind, body]

    onSetComp = onDictComp = onGeneratorExp = onListComp

    def _clauses(self, clause: cst.CompFor | None, start: int, collect: Node) -> Node:
        if clause is None:
            return collect
        target, iterable = self.expression(clause.target), self.expression(clause.iter)
        tests = [self.expression(condition.test) for condition in clause.ifs]
        body = self._clauses(clause.inner_for_in, start, collect)
        for test in reversed(tests):
            body = [ir.IF, test[1], test[2], [[test, [body]]], []]
        return [ir.FOR, start, self.position, target, iterable, [body], []]

    def onAwait(self, node: cst.Await) -> Node:
        start, value = self.word("await"), self.expression(node.expression)
        return [ir.AWAIT, start, self.position, value]

    def onYield(self, node: cst.Yield) -> Node:
        self.yields = True
        start, source = self.word("yield"), node.value
        value = self.optional(source.item if isinstance(source, cst.From) else source)
        return [ir.YIELD, start, self.position, value, isinstance(source, cst.From)]

    def onNamedExpr(self, node: cst.NamedExpr) -> Node:
        target, value = self.expression(node.target), self.expression(node.value)
        return [ir.WALRUS, target[1], self.position, ir.last_name(target), value]

    def onLambda(self, node: cst.Lambda) -> Node:
        start = self.word("lambda")
        parameters, value = self.parameters(node.params), self.expression(node.body)
        body = ir.pack([[ir.RETURN, value[1], value[2], value]])
        return [ir.FUNCTION, start, self.position, "<lambda>", parameters, [], body, None, 0, start]

    def parameters(self, node: cst.Parameters) -> list[list[Any]]:
        groups: list[tuple[str, Sequence[Any]]] = [
            (ir.PLAIN, [*node.posonly_params, *node.params]),
            (ir.VARARGS, [node.star_arg]),
            (ir.KEYWORD_ONLY, node.kwonly_params),
            (ir.KEYWORDS, [node.star_kwarg]),
        ]
        lowered = []
        for kind, group in groups:
            for parameter in group:
                if isinstance(parameter, cst.Param):
                    start = self.word(parameter.name.value)
                    annotation = self.annotation(parameter.annotation)
                    default = self.optional(parameter.default)
                    lowered.append([parameter.name.value, kind, default, annotation, start])
        return lowered

    def annotation(self, node: cst.Annotation | None) -> Node | None:
        return None if node is None else self.expression(node.annotation)
