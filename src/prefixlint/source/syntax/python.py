"""Lower Python's own syntax tree. `match` becomes `if`, and what has no effect on values goes."""

import ast
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.patterns import lower_match

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.BitOr: "|", ast.BitAnd: "&", ast.BitXor: "^", ast.LShift: "<<",
    ast.RShift: ">>", ast.MatMult: "@", ast.And: "and", ast.Or: "or", ast.Not: "not",
    ast.USub: "-", ast.UAdd: "+", ast.Invert: "~", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<",
    ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in", ast.Is: "is",
    ast.IsNot: "is not",
}  # fmt: skip
_LARGEST_INTEGER = 2**63 - 1  # no prompt holds a larger one, and the cache could not store it


class Hole(NamedTuple):
    """A field of an f-string that `newer.py` took apart."""

    spec: str | None  # None where it is computed


Strings = Mapping[int, Sequence[str | Hole]]


def lower(source: str, strings: Strings | None = None) -> list[Node]:
    """Raises what `ast.parse` does."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    return Lowering(source, strings or {}).block(tree.body)


def _clean(text: str) -> str:
    """Without lone surrogates, which cannot be printed or stored."""
    return (
        text if text.isascii() else text.encode("utf-8", "surrogatepass").decode(errors="replace")
    )


class Lowering:
    """The method for a class of `ast` is named `on` and the class's name."""

    def __init__(self, source: str, strings: Strings) -> None:
        self.source, self.strings = source, strings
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

    def onConstant(self, node: ast.Constant, start: int, end: int) -> Node:
        value = node.value
        if isinstance(value, str):
            return ir.Constant(start, end, _clean(value))
        if isinstance(value, bytes):
            return ir.Constant(start, end, value.decode(errors="replace"))
        if value is None or (isinstance(value, int | float) and value <= _LARGEST_INTEGER):
            return ir.Constant(start, end, value)
        return ir.Opaque(start, end, [])

    def onJoinedStr(self, node: Any, start: int, end: int) -> ir.FString:
        parts: list[str | ir.Field] = []
        for part in node.values:
            if type(part) is ast.Constant:
                parts.append(_clean(str(part.value)))
                continue
            value = self.node(part.value)
            spec = self.onJoinedStr(part.format_spec, start, end).parts if part.format_spec else []
            if part.conversion in (ord("r"), ord("a")):
                spec.insert(0, f"!{chr(part.conversion)}")
            pattern = ir.FString(value.end, value.end, spec) if spec else None
            parts.append(ir.Field(value.start, value.end, value, pattern))
        return ir.FString(start, end, parts)

    onTemplateStr = onJoinedStr

    def _rewritten_string(self, node: ast.expr, start: int, end: int) -> Node:
        """`newer.py` left `_(first)(second)` in place of an f-string."""
        values: list[Node] = []
        while isinstance(node, ast.Call):
            values.append(self.node(node.args[0]))
            node = node.func
        parts: list[str | ir.Field] = []
        for part in self.strings[start]:
            if isinstance(part, str):
                parts.append(_clean(part))
                continue
            value = values.pop()
            spec = ir.Constant(start, start, part.spec) if part.spec else None
            computed = ir.Opaque(start, start, []) if part.spec is None else None
            parts.append(ir.Field(value.start, value.end, value, spec or computed))
        return ir.FString(start, end, parts)

    def onAttribute(self, node: ast.Attribute, start: int, end: int) -> Node:
        return ir.Attribute(start, end, self.node(node.value), node.attr)

    def onSubscript(self, node: ast.Subscript, start: int, end: int) -> Node:
        return ir.Subscript(start, end, self.node(node.value), self.node(node.slice))

    def onSlice(self, node: ast.Slice, start: int, end: int) -> Node:
        return ir.Slice(start, end, *map(self.optional, (node.lower, node.upper, node.step)))

    def onCall(self, node: ast.Call, start: int, end: int) -> Node:
        arguments = []
        for value in map(self.node, node.args):
            if type(value) is ir.Starred:
                arguments.append(ir.Argument("*", value.value, value.start))
            else:
                arguments.append(ir.Argument(None, value, value.start))
        for keyword in node.keywords:
            at = self.offset(keyword.lineno, keyword.col_offset)
            arguments.append(ir.Argument(keyword.arg or "**", self.node(keyword.value), at))
        return ir.Call(start, end, self.node(node.func), arguments)

    def onBinOp(self, node: ast.BinOp, start: int, end: int) -> Node:
        rights, left = [node.right], node.left
        while type(left) is ast.BinOp and type(left.op) is type(node.op):
            rights.append(left.right)
            left = left.left
        return ir.Binary(start, end, _OPERATORS[type(node.op)], self.block([left, *rights[::-1]]))

    def onBoolOp(self, node: ast.BoolOp, start: int, end: int) -> Node:
        return ir.Boolean(start, end, _OPERATORS[type(node.op)], self.block(node.values))

    def onUnaryOp(self, node: ast.UnaryOp, start: int, end: int) -> Node:
        operator, operand = _OPERATORS[type(node.op)], self.node(node.operand)
        if operator == "-" and type(operand) is ir.Constant:
            if isinstance(operand.value, int | float):
                return ir.Constant(start, end, -operand.value)
        return ir.Unary(start, end, operator, operand)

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
        if start in self.strings:
            return self._rewritten_string(node.elts[0], start, end)
        return ir.Display(start, end, "list", self.block(node.elts))

    def onSet(self, node: ast.Set, start: int, end: int) -> Node:
        return ir.Display(start, end, "set", self.block(node.elts))

    def onDict(self, node: ast.Dict, start: int, end: int) -> Node:
        pairs = zip(node.keys, node.values, strict=True)
        return ir.Dict(start, end, [(self.optional(k), self.node(v)) for k, v in pairs])

    def _clauses(self, node: Any, start: int, end: int, item: ast.expr, key: Any = None) -> ir.For:
        value = self.node(item)
        body: Node = ir.Collect(value.start, value.end, value, self.optional(key))
        for clause in reversed(node.generators):
            for test in reversed(self.block(clause.ifs)):
                body = ir.If(test.start, test.end, [ir.Branch(test, [body])], [])
            body = ir.For(start, end, self.node(clause.iter), [body], [], self.node(clause.target))
        assert type(body) is ir.For
        return body

    def onListComp(self, node: ast.ListComp, start: int, end: int) -> Node:
        return ir.Comprehension(start, end, "list", self._clauses(node, start, end, node.elt))

    def onGeneratorExp(self, node: ast.GeneratorExp, start: int, end: int) -> Node:
        start, end = start + 1, end - 1  # its brackets may be those of a call
        return ir.Comprehension(start, end, "list", self._clauses(node, start, end, node.elt))

    def onSetComp(self, node: ast.SetComp, start: int, end: int) -> Node:
        return ir.Comprehension(start, end, "set", self._clauses(node, start, end, node.elt))

    def onDictComp(self, node: ast.DictComp, start: int, end: int) -> Node:
        loop = self._clauses(node, start, end, node.value, node.key)
        return ir.Comprehension(start, end, "dict", loop)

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
        value = self.node(node.body)
        body: list[Node] = [ir.Return(value.start, value.end, value)]
        return ir.Lambda(start, end, "<lambda>", start, self._parameters(node.args), [], body)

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
        """A type in quotes is read as if it had none."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                with warnings.catch_warnings(action="ignore"):
                    inner = ast.parse(node.value.strip(), mode="eval").body
            except (SyntaxError, ValueError):
                return None
            for part in ast.walk(inner):
                ast.copy_location(part, node)
            node = inner
        return self.optional(node)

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
        modules = [(a.asname, a.name if a.asname else a.name.partition(".")[0]) for a in node.names]
        return ir.Import(start, end, [ir.Alias(local or m, m, None) for local, m in modules], 0)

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
        return ir.Function(
            decorators[0].start if decorators else start,
            end,
            node.name,
            self.source.find(node.name, self.source.find("def", start) + len("def")),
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
        return lower_match(node, start, end, self.node)


_HANDLERS: dict[object, Callable[[Lowering, Any, int, int], Node]] = {
    getattr(ast, name[2:], None): method  # `TemplateStr` is new in Python 3.14
    for name, method in vars(Lowering).items()
    if name[:2] == "on"
}
