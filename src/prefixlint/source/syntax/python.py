"""Lower Python's own syntax tree. `match` becomes `if`, and what has no effect on values goes."""

import ast
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from prefixlint.source.syntax import build, ir
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.patterns import WILDCARD, Case, lower_match

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitOr: "|", ast.BitAnd: "&", ast.BitXor: "^", ast.LShift: "<<",
    ast.RShift: ">>", ast.MatMult: "@", ast.And: "and", ast.Or: "or", ast.Not: "not",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<",
    ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in", ast.Is: "is",
    ast.IsNot: "is not",
}  # fmt: skip
_DEF = re.compile(r"def[\s\\]+")


def lower(source: str) -> list[Node]:
    """Raises what `ast.parse` does, and `SyntaxError` where the offsets would be wrong."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    return Lowering(source).block(tree.body)


def unquoted(annotation: Node | None) -> Node | None:
    """A type in quotes is read as if it had none. Each of its parts gets the string's extent."""
    text = ir.string(annotation)
    if annotation is None or text is None:
        return annotation
    # In a source of one row, columns are offsets.
    place = ast.Pass(
        lineno=1, end_lineno=1, col_offset=annotation.start, end_col_offset=annotation.end
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            inner = ast.parse(text.strip(), mode="eval").body
        for part in ast.walk(inner):
            ast.copy_location(part, place)
        return Lowering("").node(inner)
    except (SyntaxError, ValueError):
        return None


def _is_misplaced(value: ast.expr) -> bool:
    """Whether this field of an f-string has wrong columns, as some have in Python 3.11."""
    if sys.version_info >= (3, 12):
        return False
    if isinstance(value, ast.Tuple | ast.GeneratorExp):
        return True
    if value.lineno == value.end_lineno:
        return False
    strings = (part for part in ast.walk(value) if isinstance(part, ast.Constant | ast.JoinedStr))
    return any(string.lineno != string.end_lineno for string in strings)


class Lowering:
    """The method for a class of `ast` is named `on` and the class's name."""

    def __init__(self, source: str) -> None:
        self.source = source
        lines = source.split("\n")
        self._rows = [0, 0, *accumulate(len(line) + 1 for line in lines)]
        self._wide = {n: line.encode() for n, line in enumerate(lines, 1) if not line.isascii()}
        self._yields = False

    def offset(self, row: int, column: int) -> int:
        if row in self._wide:  # `ast` counts bytes
            column = len(self._wide[row][:column].decode(errors="ignore"))
        return self._rows[row] + column

    def node(self, node: Any) -> Node:
        row, end_row, wide = node.lineno, node.end_lineno, self._wide
        if wide and (row in wide or end_row in wide):
            start, end = (
                self.offset(row, node.col_offset),
                self.offset(end_row, node.end_col_offset),
            )
        else:
            rows = self._rows
            start, end = rows[row] + node.col_offset, rows[end_row] + node.end_col_offset
        if type(node) is ast.Name:
            return ir.Name(start, end, node.id)
        return _HANDLERS.get(type(node), Lowering._other)(self, node, start, end)

    def optional(self, node: ast.AST | None) -> Node | None:
        return None if node is None else self.node(node)

    def block(self, nodes: Sequence[ast.AST]) -> list[Node]:
        return [lowered for lowered in map(self.node, nodes) if type(lowered) is not Node]

    def _other(self, node: ast.AST, start: int, end: int) -> Node:
        return ir.Opaque(start, end, []) if isinstance(node, ast.expr) else Node(start, end)

    def onConstant(self, node: ast.Constant | ast.MatchSingleton, start: int, end: int) -> Node:
        return build.constant(start, end, node.value)

    def onJoinedStr(self, node: ast.JoinedStr, start: int, end: int) -> Node:
        return ir.FString(start, end, self._parts(node))

    onTemplateStr = onJoinedStr

    def _parts(self, node: Any) -> build.Parts:
        return build.joined(
            str(part.value) if type(part) is ast.Constant else self._field(part)
            for part in node.values
        )

    def _field(self, node: ast.FormattedValue) -> ir.Field:
        if _is_misplaced(node.value):
            raise SyntaxError("this f-string needs Python 3.12", (None, node.lineno, 1, None))
        conversion = chr(node.conversion) if node.conversion > 0 else None
        spec = self._parts(node.format_spec) if node.format_spec else []
        return build.field(self.node(node.value), conversion, spec)

    def onAttribute(self, node: ast.Attribute, start: int, end: int) -> Node:
        return ir.Attribute(start, end, self.node(node.value), node.attr)

    def onSubscript(self, node: ast.Subscript, start: int, end: int) -> Node:
        return ir.Subscript(start, end, self.node(node.value), self.node(node.slice))

    def onSlice(self, node: ast.Slice, start: int, end: int) -> Node:
        return ir.Slice(start, end, *map(self.optional, (node.lower, node.upper, node.step)))

    def onCall(self, node: ast.Call, start: int, end: int) -> Node:
        keywords = []
        for keyword in node.keywords:
            at = self.offset(keyword.lineno, keyword.col_offset)
            keywords.append(ir.Argument(keyword.arg or "**", self.node(keyword.value), at))
        return build.call(start, end, self.node(node.func), self.block(node.args), keywords)

    def onBinOp(self, node: ast.BinOp, start: int, end: int) -> Node:
        rights, left = [node.right], node.left
        while type(left) is ast.BinOp and type(left.op) is type(node.op):
            rights.append(left.right)
            left = left.left
        return ir.Binary(start, end, _OPERATORS[type(node.op)], self.block([left, *rights[::-1]]))

    def onBoolOp(self, node: ast.BoolOp, start: int, end: int) -> Node:
        return ir.Boolean(start, end, _OPERATORS[type(node.op)], self.block(node.values))

    def onUnaryOp(self, node: ast.UnaryOp, start: int, end: int) -> Node:
        return build.unary(start, end, _OPERATORS[type(node.op)], self.node(node.operand))

    def onCompare(self, node: ast.Compare, start: int, end: int) -> Node:
        pairs = zip(node.ops, node.comparators, strict=True)
        rest = [(_OPERATORS[type(operator)], self.node(right)) for operator, right in pairs]
        return ir.Compare(start, end, self.node(node.left), rest)

    def onIfExp(self, node: ast.IfExp, start: int, end: int) -> Node:
        return ir.Ternary(start, end, *map(self.node, (node.test, node.body, node.orelse)))

    def onStarred(self, node: ast.Starred, start: int, end: int) -> Node:
        return ir.Starred(start, end, self.node(node.value))

    def onTuple(self, node: ast.Tuple, start: int, end: int) -> Node:
        return ir.Display(start, end, "tuple", self.block(node.elts))

    def onList(self, node: ast.List, start: int, end: int) -> Node:
        return ir.Display(start, end, "list", self.block(node.elts))

    def onSet(self, node: ast.Set, start: int, end: int) -> Node:
        return ir.Display(start, end, "set", self.block(node.elts))

    def onDict(self, node: ast.Dict, start: int, end: int) -> Node:
        pairs = zip(node.keys, node.values, strict=True)
        return ir.Dict(start, end, [(self.optional(k), self.node(v)) for k, v in pairs])

    def _clauses(self, nodes: list[ast.comprehension]) -> list[build.Clause]:
        return [
            build.Clause(self.node(node.target), self.node(node.iter), self.block(node.ifs))
            for node in nodes
        ]

    def onListComp(self, node: Any, start: int, end: int) -> Node:
        kind: build.Collected = "set" if type(node) is ast.SetComp else "list"
        value, clauses = self.node(node.elt), self._clauses(node.generators)
        return build.comprehension(start, end, kind, None, value, clauses)

    onSetComp = onListComp

    def onGeneratorExp(self, node: ast.GeneratorExp, start: int, end: int) -> Node:
        return self.onListComp(node, start + 1, end - 1)  # its brackets may be those of a call

    def onDictComp(self, node: ast.DictComp, start: int, end: int) -> Node:
        key, value = self.node(node.key), self.node(node.value)
        return build.comprehension(start, end, "dict", key, value, self._clauses(node.generators))

    def onAwait(self, node: ast.Await, start: int, end: int) -> Node:
        return ir.Await(start, end, self.node(node.value))

    def onYield(self, node: ast.Yield | ast.YieldFrom, start: int, end: int) -> Node:
        self._yields = True
        value = self.optional(node.value) or ir.Constant(end, end, None)
        return ir.Yield(start, end, value, isinstance(node, ast.YieldFrom))

    onYieldFrom = onYield

    def onNamedExpr(self, node: ast.NamedExpr, start: int, end: int) -> Node:
        return ir.Walrus(start, end, self.node(node.value), node.target.id)

    def onLambda(self, node: ast.Lambda, start: int, end: int) -> Node:
        return build.lambda_of(start, end, self._parameters(node.args), self.node(node.body))

    def _parameters(self, node: ast.arguments) -> list[ir.Parameter]:
        plain = [*node.posonlyargs, *node.args]
        defaults = [*[None] * (len(plain) - len(node.defaults)), *node.defaults]
        groups: list[tuple[ir.Passing, Sequence[ast.arg | None], Sequence[ast.expr | None]]] = [
            (ir.Passing.PLAIN, plain, defaults),
            (ir.Passing.VARARGS, [node.vararg], [None]),
            (ir.Passing.KEYWORD_ONLY, node.kwonlyargs, node.kw_defaults),
            (ir.Passing.KEYWORDS, [node.kwarg], [None]),
        ]
        return [
            ir.Parameter(
                name.arg,
                passing,
                self.optional(default),
                self._annotation(name.annotation),
                self.offset(name.lineno, name.col_offset),
            )
            for passing, names, given in groups
            for name, default in zip(names, given, strict=True)
            if name
        ]

    def _annotation(self, node: ast.expr | None) -> Node | None:
        return unquoted(self.optional(node))

    def onExpr(self, node: ast.Expr, start: int, end: int) -> Node:
        return ir.Effect(start, end, self.node(node.value))

    def onAssign(self, node: ast.Assign, start: int, end: int) -> Node:
        return ir.Assign(start, end, self.block(node.targets), self.node(node.value))

    def onAnnAssign(self, node: ast.AnnAssign, start: int, end: int) -> Node:
        value, annotation = self.optional(node.value), self._annotation(node.annotation)
        return ir.Assign(start, end, [self.node(node.target)], value, annotation)

    def onAugAssign(self, node: ast.AugAssign, start: int, end: int) -> Node:
        operator = _OPERATORS[type(node.op)]
        return ir.Augment(start, end, operator, self.node(node.target), self.node(node.value))

    def onReturn(self, node: ast.Return, start: int, end: int) -> Node:
        return ir.Return(start, end, self.optional(node.value) or ir.Constant(end, end, None))

    def onRaise(self, node: ast.Raise, start: int, end: int) -> Node:
        return ir.Raise(start, end)

    def onBreak(self, node: ast.Break, start: int, end: int) -> Node:
        return ir.Break(start, end)

    def onContinue(self, node: ast.Continue, start: int, end: int) -> Node:
        return ir.Continue(start, end)

    def onDelete(self, node: ast.Delete, start: int, end: int) -> Node:
        return ir.Delete(start, end, self.block(node.targets))

    def onGlobal(self, node: ast.Global | ast.Nonlocal, start: int, end: int) -> Node:
        return ir.Outer(start, end, node.names, isinstance(node, ast.Global))

    onNonlocal = onGlobal

    def onImport(self, node: ast.Import, start: int, end: int) -> Node:
        return ir.Import(start, end, [build.module_alias(a.name, a.asname) for a in node.names], 0)

    def onImportFrom(self, node: ast.ImportFrom, start: int, end: int) -> Node:
        names = [ir.Alias(a.asname or a.name, node.module or "", a.name) for a in node.names]
        return ir.Import(start, end, names, node.level)

    def onIf(self, node: ast.If, start: int, end: int) -> Node:
        branches, rest = [], list[ast.stmt]([node])
        while len(rest) == 1 and isinstance(branch := rest[0], ast.If):
            branches.append(ir.Branch(self.node(branch.test), self.block(branch.body)))
            rest = branch.orelse
        return ir.If(start, end, branches, self.block(rest))

    def onFor(self, node: ast.For, start: int, end: int) -> Node:
        body, otherwise = self.block(node.body), self.block(node.orelse)
        return ir.For(start, end, self.node(node.iter), body, otherwise, self.node(node.target))

    onAsyncFor = onFor

    def onWhile(self, node: ast.While, start: int, end: int) -> Node:
        body, otherwise = self.block(node.body), self.block(node.orelse)
        return ir.While(start, end, self.node(node.test), body, otherwise)

    def onTry(self, node: ast.Try, start: int, end: int) -> Node:
        handlers = [ir.Handler(handler.name, self.block(handler.body)) for handler in node.handlers]
        otherwise, final = self.block(node.orelse), self.block(node.finalbody)
        return ir.Try(start, end, self.block(node.body), handlers, otherwise, final)

    onTryStar = onTry

    def onWith(self, node: ast.With, start: int, end: int) -> Node:
        items = [(self.node(i.context_expr), self.optional(i.optional_vars)) for i in node.items]
        return ir.With(start, end, items, self.block(node.body))

    onAsyncWith = onWith

    def onFunctionDef(self, node: Any, start: int, end: int) -> Node:
        decorators = self.block(node.decorator_list)
        outer, self._yields = self._yields, False
        body = self.block(node.body)
        is_generator, self._yields = self._yields, outer
        keyword = _DEF.search(self.source, start)
        assert keyword
        return ir.Function(
            decorators[0].start if decorators else start,
            end,
            node.name,
            keyword.end(),
            self._parameters(node.args),
            decorators,
            body,
            self._annotation(node.returns),
            is_generator,
            isinstance(node, ast.AsyncFunctionDef),
        )

    onAsyncFunctionDef = onFunctionDef

    def onClassDef(self, node: ast.ClassDef, start: int, end: int) -> Node:
        bases, decorators = self.block(node.bases), self.block(node.decorator_list)
        return ir.Class(start, end, node.name, bases, decorators, self.block(node.body))

    def onMatch(self, node: ast.Match, start: int, end: int) -> Node:
        cases = [
            Case(self.node(case.pattern), self.optional(case.guard), self.block(case.body))
            for case in node.cases
        ]
        return lower_match(start, end, self.node(node.subject), cases)

    onMatchSingleton = onConstant

    def onMatchValue(self, node: ast.MatchValue, start: int, end: int) -> Node:
        return self.node(node.value)

    def onMatchAs(self, node: ast.MatchAs, start: int, end: int) -> Node:
        name = node.name or WILDCARD
        if node.pattern:
            return ir.Walrus(start, end, self.node(node.pattern), name)
        return ir.Name(start, end, name)

    def onMatchStar(self, node: ast.MatchStar, start: int, end: int) -> Node:
        return ir.Starred(start, end, ir.Name(start, end, node.name or WILDCARD))

    def onMatchOr(self, node: ast.MatchOr, start: int, end: int) -> Node:
        return ir.Boolean(start, end, "or", self.block(node.patterns))

    def onMatchSequence(self, node: ast.MatchSequence, start: int, end: int) -> Node:
        return ir.Display(start, end, "list", self.block(node.patterns))

    def onMatchMapping(self, node: ast.MatchMapping, start: int, end: int) -> Node:
        pairs = zip(self.block(node.keys), self.block(node.patterns), strict=True)
        return ir.Dict(start, end, list(pairs))

    def onMatchClass(self, node: ast.MatchClass, start: int, end: int) -> Node:
        pairs = zip(node.kwd_attrs, self.block(node.kwd_patterns), strict=True)
        keywords = [ir.Argument(name, pattern, start) for name, pattern in pairs]
        return build.call(start, end, self.node(node.cls), self.block(node.patterns), keywords)


_HANDLERS: dict[object, Callable[[Lowering, Any, int, int], Node]] = {
    getattr(ast, name[2:], None): method  # `TemplateStr` is new in Python 3.14
    for name, method in vars(Lowering).items()
    if name[:2] == "on"
}
