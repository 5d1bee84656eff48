"""Lower statements. `match` becomes `if`, and what has no effect on values is dropped."""

from collections.abc import Mapping, Sequence
from typing import Any

import libcst as cst

from prefixlint.syntax import ir
from prefixlint.syntax.expressions import ExpressionLowering, operator_of
from prefixlint.syntax.ir import Node


class ParseError(Exception):
    def __init__(self, cause: str, row: int, column: int) -> None:
        super().__init__(cause)
        self.cause, self.row, self.column = cause, row, column


def lower(source: str, later: Mapping[int, tuple[int, int]]) -> list[Node]:
    """`later` holds the function bodies that libcst is not shown, as most are never run."""
    shown, position = [], 0
    for start, end in later.values():
        head = source[start:end]
        shown += [source[position:start], head[: len(head) - len(head.lstrip())], "pass\n"]
        position = end
    module = _parse("".join(shown) + source[position:])
    return StatementLowering(source, later).block(module.body)


def lower_block(source: str, start: int, end: int) -> list[Node]:
    """The indented lines between two offsets."""
    lowering = StatementLowering(source, {})
    lowering.position = start
    return lowering.suite(_parse(f"if 1:\n{source[start:end]}").body[0])


def _parse(source: str) -> cst.Module:
    try:
        return cst.parse_module(source)
    except cst.ParserSyntaxError as error:
        cause = error.message.splitlines()[0][:120]
        raise ParseError(cause, error.editor_line, error.editor_column) from error
    except cst.CSTValidationError as error:
        raise ParseError(str(error), 1, 1) from error


class StatementLowering(ExpressionLowering):
    def __init__(self, source: str, later: Mapping[int, tuple[int, int]]) -> None:
        super().__init__(source)
        self.later = later

    def block(self, statements: Sequence[Any]) -> list[Node]:
        lowered: list[Node] = []
        for statement in statements:
            if type(statement) is cst.SimpleStatementLine:
                lowered += self.block(statement.body)
            elif node := self.handler(statement)(statement):
                lowered.append(node)
        return lowered

    def suite(self, clause: Any) -> list[Node]:
        return [] if clause is None else self.block(clause.body.body)

    def onPass(self, node: cst.Pass) -> None:
        self.word("pass")

    def onAssert(self, node: cst.Assert) -> None:
        self.optional(node.test)
        self.optional(node.msg)

    def onTypeAlias(self, node: cst.TypeAlias) -> None:
        self.word("type")
        self.expression(node.name)
        self._type_parameters(node.type_parameters)
        self.expression(node.value)

    def _type_parameters(self, node: cst.TypeParameters | None) -> None:
        if node:
            self.seek("[")
            for parameter in node.params:
                self.word(parameter.param.name.value)
                self.optional(getattr(parameter.param, "bound", None))
                self.optional(parameter.default)
            self.seek("]")

    def onExpr(self, node: cst.Expr) -> Node:
        value = self.expression(node.value)
        return [ir.EXPRESSION, self.outer_start, self.position, value]

    def onAssign(self, node: cst.Assign) -> Node:
        targets = [self.expression(target.target) for target in node.targets]
        value = self.expression(node.value)
        return [ir.ASSIGN, targets[0][1], self.position, targets, value, None]

    def onAnnAssign(self, node: cst.AnnAssign) -> Node:
        target, annotation = self.expression(node.target), self.annotation(node.annotation)
        value = self.optional(node.value)
        return [ir.ASSIGN, target[1], self.position, [target], value, annotation]

    def onAugAssign(self, node: cst.AugAssign) -> Node:
        target, value = self.expression(node.target), self.expression(node.value)
        return [ir.AUGMENT, target[1], self.position, operator_of(node.operator), target, value]

    def onReturn(self, node: cst.Return) -> Node:
        start, value = self.word("return"), self.optional(node.value)
        return [ir.RETURN, start, self.position, value]

    def onRaise(self, node: cst.Raise) -> Node:
        start = self.word("raise")
        self.optional(node.exc)
        self.optional(node.cause.item if node.cause else None)
        return [ir.RAISE, start, self.position]

    def onBreak(self, node: cst.Break) -> Node:
        return [ir.BREAK, self.word("break"), self.position]

    def onContinue(self, node: cst.Continue) -> Node:
        return [ir.CONTINUE, self.word("continue"), self.position]

    def onDel(self, node: cst.Del) -> Node:
        start, target = self.word("del"), self.expression(node.target)
        return [ir.DELETE, start, self.position, target]

    def onGlobal(self, node: cst.Global | cst.Nonlocal) -> Node:
        names = [self.expression(item.name) for item in node.names]
        is_global = isinstance(node, cst.Global)
        return [ir.OUTER, names[0][1], self.position, [name[3] for name in names], is_global]

    onNonlocal = onGlobal

    def _alias(self, alias: cst.ImportAlias) -> tuple[str, str]:
        name = ir.dotted(self.expression(alias.name))
        return name, ir.dotted(self.expression(alias.asname.name)) if alias.asname else ""

    def onImport(self, node: cst.Import) -> Node:
        start, names = self.word("import"), []
        for name, local in map(self._alias, node.names):
            top = name.partition(".")[0]
            names.append([local, name, None] if local else [top, top, None])
        return [ir.IMPORT, start, self.position, names, 0]

    def onImportFrom(self, node: cst.ImportFrom) -> Node:
        start = self.word("from")
        module = ir.dotted(self.expression(node.module)) if node.module else ""
        self.word("import")
        aliases = [("*", "")] if isinstance(node.names, cst.ImportStar) else None
        pairs = aliases or [self._alias(alias) for alias in node.names]  # type: ignore[union-attr]
        names = [[local or name, module, name] for name, local in pairs]
        if node.rpar:
            self.seek(")")
        return [ir.IMPORT, start, self.position, names, len(node.relative)]

    def onIf(self, node: Any) -> Node:
        start, branches = self.word("if"), []
        while isinstance(node, cst.If):
            branches.append([self.expression(node.test), self.suite(node)])
            node = node.orelse
        otherwise = self.suite(node)
        return [ir.IF, start, self.position, branches, otherwise]

    def onFor(self, node: cst.For) -> Node:
        start = self.word("for")
        target, iterable = self.expression(node.target), self.expression(node.iter)
        body, otherwise = self.suite(node), self.suite(node.orelse)
        return [ir.FOR, start, self.position, target, iterable, body, otherwise]

    def onWhile(self, node: cst.While) -> Node:
        start, test = self.word("while"), self.expression(node.test)
        body, otherwise = self.suite(node), self.suite(node.orelse)
        return [ir.WHILE, start, self.position, test, body, otherwise]

    def onTry(self, node: cst.Try | cst.TryStar) -> Node:
        start, body, handlers = self.word("try"), self.suite(node), []
        for handler in node.handlers:
            self.optional(handler.type)
            name = ir.dotted(self.expression(handler.name.name)) if handler.name else ""
            handlers.append([name, self.suite(handler)])
        otherwise, final = self.suite(node.orelse), self.suite(node.finalbody)
        return [ir.TRY, start, self.position, body, handlers, otherwise, final]

    onTryStar = onTry

    def onWith(self, node: cst.With) -> Node:
        start = self.word("with")
        if isinstance(node.lpar, cst.LeftParen):
            self.seek("(")
        items = [
            [self.expression(item.item), self.optional(item.asname.name if item.asname else None)]
            for item in node.items
        ]
        body = self.suite(node)
        return [ir.WITH, start, self.position, items, body]

    def onFunctionDef(self, node: cst.FunctionDef) -> Node:
        decorators = [self.expression(decorator.decorator) for decorator in node.decorators]
        keyword = self.word("def")
        start, name = decorators[0][1] if decorators else keyword, node.name.value
        name_start = self.word(name)
        self._type_parameters(node.type_parameters)
        self.seek("(")
        parameters = self.parameters(node.params)
        self.seek(")")
        returns = self.annotation(node.returns)
        outer_yields, self.yields = self.yields, False
        body: bytes | int
        if skipped := self.later.get(self.source.rfind("\n", 0, keyword) + 1):
            body, self.position = skipped
        else:
            body = ir.pack(self.suite(node))
        flags = (ir.GENERATOR if self.yields else 0) | (ir.ASYNC if node.asynchronous else 0)
        self.yields = outer_yields
        fields = [name, parameters, decorators, body, returns, flags, name_start]
        return [ir.DEFINE, start, self.position, [ir.FUNCTION, start, self.position, *fields]]

    def onClassDef(self, node: cst.ClassDef) -> Node:
        decorators = [self.expression(decorator.decorator) for decorator in node.decorators]
        start = self.word("class")
        self.word(node.name.value)
        self._type_parameters(node.type_parameters)
        if isinstance(node.lpar, cst.LeftParen):
            self.seek("(")
        bases = [argument[1] for argument in self.arguments(node.bases)]
        self.arguments(node.keywords)
        body = self.suite(node)
        return [ir.CLASS, start, self.position, node.name.value, bases, decorators, body]

    def onMatch(self, node: cst.Match) -> Node:
        start, value = self.word("match"), self.expression(node.subject)
        subject = [ir.NAME, value[1], value[2], f"%subject{start}"]
        branches = []
        for case in node.cases:
            begin = self.word("case")
            bindings: list[Node] = []
            test = self._pattern(case.pattern, subject, begin, bindings)
            if case.guard:
                bound = [ir.ITEMS, begin, begin, "tuple", [subject, *bindings]]
                test = _joined("and", [test, bound, self.expression(case.guard)])
            effects = [[ir.EXPRESSION, begin, begin, binding] for binding in bindings]
            branches.append([test, [*effects, *self.suite(case)]])
        assign = [ir.ASSIGN, start, value[2], [subject], value, None]
        body = [assign, [ir.IF, start, self.position, branches, []]]
        return [ir.WITH, start, self.position, [], body]

    def _pattern(self, node: Any, subject: Node, start: int, bindings: list[Node]) -> Node:
        """The test that stands for a pattern. The names that it captures go to `bindings`."""
        unknown: Node = [ir.OPAQUE, start, start + 4, [subject]]
        if isinstance(node, cst.MatchValue | cst.MatchSingleton):
            value = self.expression(node.value)
            return [ir.COMPARE, start, self.position, subject, [["==", value]]]
        if isinstance(node, cst.MatchOr):
            options = [self._pattern(e.pattern, subject, start, bindings) for e in node.patterns]
            return _joined("or", options)
        if isinstance(node, cst.MatchAs | cst.MatchStar):
            inner = getattr(node, "pattern", None)
            test = self._pattern(inner, subject, start, bindings) if inner else None
            if node.name:
                name = self.expression(node.name)
                bindings.append([ir.WALRUS, name[1], name[2], name[3], subject])
            return test or [ir.CONST, start, start, True]
        if isinstance(node, cst.MatchClass):
            arguments = [[None, subject, start], [None, self.expression(node.cls), start]]
            tests = [[ir.CALL, start, start, [ir.NAME, start, start, "isinstance"], arguments]]
            for element in node.patterns:
                self._pattern(element.value, unknown, start, bindings)
            for keyword in node.kwds:
                field = [ir.ATTR, start, start, subject, self.expression(keyword.key)[3]]
                tests.append(self._pattern(keyword.pattern, field, start, bindings))
            return _joined("and", tests)
        if isinstance(node, cst.MatchMapping):
            tests = [unknown]
            for entry in node.elements:
                item = [ir.INDEX, start, start, subject, self.expression(entry.key)]
                tests.append(self._pattern(entry.pattern, item, start, bindings))
            self.optional(node.rest)
            return _joined("and", tests)
        for position, element in enumerate(node.patterns):
            item = [ir.INDEX, start, start, subject, [ir.CONST, start, start, position]]
            if isinstance(element, cst.MatchStar):
                self._pattern(element, unknown, start, bindings)
            else:
                self._pattern(element.value, item, start, bindings)
        return unknown


def _joined(operator: str, tests: list[Node]) -> Node:
    return [ir.BOOLEAN, tests[0][1], tests[-1][2], operator, tests]
