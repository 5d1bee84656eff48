"""Lower libcst's statements, to just what `python.py` makes of those of `ast`."""

import warnings
from collections.abc import Sequence
from typing import Any

import libcst as cst

from prefixlint.source.syntax import build, ir
from prefixlint.source.syntax.cst_patterns import PatternLowering
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.patterns import Case, lower_match


def lower(text: str, source: str, start: int = 0) -> list[Node] | None:
    """Parse `text`, whose tokens stand in `source` from `start` on. None if libcst refuses it."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that are not valid
            return StatementLowering(source, start).block(cst.parse_module(text).body)
    except (cst.ParserSyntaxError, cst.CSTLogicError, SyntaxError, ValueError):
        return None


class StatementLowering(PatternLowering):
    """A statement that has no effect on values gives a bare `Node`, which `block` drops."""

    def block(self, nodes: Sequence[Any]) -> list[Node]:
        lowered: list[Node] = []
        for line in nodes:
            for node in line.body if type(line) is cst.SimpleStatementLine else (line,):
                statement = self.handler(node)(node, self.position)
                self.accept(";")
                if type(statement) is not Node:
                    lowered.append(statement)
        return lowered

    def _suite(self, node: Any) -> list[Node]:
        self.take(":")
        return self.block(node.body.body)

    def _clause(self, keyword: str, node: cst.Else | cst.Finally | None) -> list[Node]:
        if node is None:
            return []
        self.take(keyword)
        return self._suite(node)

    def _skip(self, token: str, node: cst.CSTNode | None) -> None:
        """Step over an expression that the IR leaves out, with any `yield` in it."""
        yields = self.yields
        self.accept(token)
        self.optional(node)
        self.yields = yields

    def onPass(self, node: cst.Pass, start: int) -> Node:
        self.take("pass")
        return Node(start, self.end)

    def onAssert(self, node: cst.Assert, start: int) -> Node:
        self._skip("assert", node.test)
        self._skip(",", node.msg)
        return Node(start, self.end)

    def onTypeAlias(self, node: cst.TypeAlias, start: int) -> Node:
        self._skip("type", node.name)
        self._skip_type_parameters(node.type_parameters)
        self._skip("=", node.value)
        return Node(start, self.end)

    def _skip_type_parameters(self, node: cst.TypeParameters | None) -> None:
        if node:
            self.enclosed("[]", node.params, self._skip_type_parameter)

    def _skip_type_parameter(self, node: cst.TypeParam) -> None:
        if isinstance(node.param, cst.TypeVar):
            self.identifier(node.param.name)
            self._skip(":", node.param.bound)
        else:
            self.take_operator()
            self.identifier(node.param.name)
        if self.accept("="):
            self._skip("*", node.default)

    def onExpr(self, node: cst.Expr, start: int) -> Node:
        value = self.expression(node.value)
        return ir.Effect(start, self.end, value)

    def onAssign(self, node: cst.Assign, start: int) -> Node:
        targets = []
        for target in node.targets:
            targets.append(self.expression(target.target))
            self.take("=")
        value = self.expression(node.value)
        return ir.Assign(start, self.end, targets, value)

    def onAnnAssign(self, node: cst.AnnAssign, start: int) -> Node:
        target, annotation = self.expression(node.target), self.annotation(":", node.annotation)
        value = self.after("=", node.value) if node.value else None
        return ir.Assign(start, self.end, [target], value, annotation)

    def onAugAssign(self, node: cst.AugAssign, start: int) -> Node:
        target, operator = self.expression(node.target), self.take_operator()
        value = self.after("=", node.value)
        return ir.Augment(start, self.end, operator, target, value)

    def onReturn(self, node: cst.Return, start: int) -> Node:
        self.take("return")
        value = self.optional(node.value) or ir.Constant(self.end, self.end, None)
        return ir.Return(start, self.end, value)

    def onRaise(self, node: cst.Raise, start: int) -> Node:
        self._skip("raise", node.exc)
        if node.cause:
            self._skip("from", node.cause.item)
        return ir.Raise(start, self.end)

    def onBreak(self, node: cst.Break, start: int) -> Node:
        self.take("break")
        return ir.Break(start, self.end)

    def onContinue(self, node: cst.Continue, start: int) -> Node:
        self.take("continue")
        return ir.Continue(start, self.end)

    def onDel(self, node: cst.Del, start: int) -> Node:
        self.take("del")
        if type(node.target) is cst.Tuple and not node.target.lpar:
            targets = self.separated(node.target.elements, self.element)
        else:
            targets = [self.expression(node.target)]
        return ir.Delete(start, self.end, targets)

    def onGlobal(self, node: cst.Global | cst.Nonlocal, start: int) -> Node:
        is_global = isinstance(node, cst.Global)
        self.take("global" if is_global else "nonlocal")
        names = self.separated([item.name for item in node.names], self.identifier)
        return ir.Outer(start, self.end, names, is_global)

    onNonlocal = onGlobal

    def onImport(self, node: cst.Import, start: int) -> Node:
        self.accept("lazy")
        self.take("import")
        names = [build.module_alias(*alias) for alias in self.separated(node.names, self._alias)]
        return ir.Import(start, self.end, names, 0)

    def onImportFrom(self, node: cst.ImportFrom, start: int) -> Node:
        self.accept("lazy")
        self.take("from")
        for _ in node.relative:
            self.take(".")
        module = ir.dotted(self.expression(node.module)) if node.module else ""
        self.take("import")
        if isinstance(node.names, cst.ImportStar):
            self.take("*")
            aliases: list[tuple[str, str | None]] = [("*", None)]
        elif node.lpar:
            aliases = self.enclosed("()", node.names, self._alias)
        else:
            aliases = self.separated(node.names, self._alias)
        names = [ir.Alias(local or name, module, name) for name, local in aliases]
        return ir.Import(start, self.end, names, len(node.relative))

    onLazyImport, onLazyImportFrom = onImport, onImportFrom

    def _alias(self, node: cst.ImportAlias) -> tuple[str, str | None]:
        return ir.dotted(self.expression(node.name)), self._as_name(node.asname)

    def _as_name(self, node: cst.AsName | None) -> str | None:
        return ir.last_name(self.after("as", node.name)) if node else None

    def onIf(self, node: Any, start: int) -> Node:
        branches = []
        while type(node) is cst.If:
            if not self.accept("elif"):
                self.take("if")
            branches.append(ir.Branch(self.expression(node.test), self._suite(node)))
            node = node.orelse
            # `ast` cannot tell an `else` that holds only an `if` from an `elif`.
            if type(node) is cst.Else and [type(one) for one in node.body.body] == [cst.If]:
                self.take("else")
                self.take(":")
                node = node.body.body[0]
        otherwise = self._clause("else", node)
        return ir.If(start, self.end, branches, otherwise)

    def onFor(self, node: cst.For, start: int) -> Node:
        self.accept("async")
        target, iterable = self.after("for", node.target), self.after("in", node.iter)
        body, otherwise = self._suite(node), self._clause("else", node.orelse)
        return ir.For(start, self.end, iterable, body, otherwise, target)

    def onWhile(self, node: cst.While, start: int) -> Node:
        test = self.after("while", node.test)
        body, otherwise = self._suite(node), self._clause("else", node.orelse)
        return ir.While(start, self.end, test, body, otherwise)

    def onTry(self, node: cst.Try | cst.TryStar, start: int) -> Node:
        self.take("try")
        body, handlers = self._suite(node), []
        for handler in node.handlers:
            self.take("except")
            self._skip("*", handler.type)
            handlers.append(ir.Handler(self._as_name(handler.name), self._suite(handler)))
        otherwise = self._clause("else", node.orelse)
        final = self._clause("finally", node.finalbody)
        return ir.Try(start, self.end, body, handlers, otherwise, final)

    onTryStar = onTry

    def onWith(self, node: cst.With, start: int) -> Node:
        self.accept("async")
        self.take("with")
        if type(node.lpar) is cst.LeftParen:
            items = self.enclosed("()", node.items, self._with_item)
        else:
            items = self.separated(node.items, self._with_item)
        body = self._suite(node)
        return ir.With(start, self.end, items, body)

    def _with_item(self, node: cst.WithItem) -> tuple[Node, Node | None]:
        manager = self.expression(node.item)
        return manager, self.after("as", node.asname.name) if node.asname else None

    def onFunctionDef(self, node: cst.FunctionDef, start: int) -> Node:
        decorators = [self.after("@", one.decorator) for one in node.decorators]
        is_async = self.accept("async")
        self.take("def")
        name_start, name = self.position, self.identifier(node.name)
        self._skip_type_parameters(node.type_parameters)
        self.take("(")
        parameters = self.parameters(node.params)
        self.take(")")
        returns = self.annotation("->", node.returns)
        outer, self.yields = self.yields, False
        body = self._suite(node)
        is_generator, self.yields = self.yields, outer
        return ir.Function(
            decorators[0].start if decorators else start,
            self.end,
            name,
            name_start,
            parameters,
            decorators,
            body,
            returns,
            is_generator,
            is_async,
        )

    def onClassDef(self, node: cst.ClassDef, start: int) -> Node:
        decorators = [self.after("@", one.decorator) for one in node.decorators]
        start = self.position
        self.take("class")
        name, bases = self.identifier(node.name), list[Node]()
        self._skip_type_parameters(node.type_parameters)
        if self.accept("("):
            bases, _ = self.arguments([*node.bases, *node.keywords])
            self.take(")")
        body = self._suite(node)
        return ir.Class(start, self.end, name, bases, decorators, body)

    def onMatch(self, node: cst.Match, start: int) -> Node:
        value, cases = self.after("match", node.subject), []
        self.take(":")
        for case in node.cases:
            self.take("case")
            pattern = self.pattern(case.pattern)
            guard = self.after("if", case.guard) if case.guard else None
            cases.append(Case(pattern, guard, self._suite(case)))
        return lower_match(start, self.end, value, cases)
