"""Lower a Jinja template to the same IR as Python. Jinja parses it, and nothing renders it.

What has no Python form becomes a call to a helper whose name starts with `%`.
"""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, TemplateError, nodes

from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

# A line of the template, or the tag on it that prints a variable, as offsets to report.
Locate = Callable[[int, str], tuple[int, int]]
_COMPARISONS = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "lteq": "<=",
    "gt": ">",
    "gteq": ">=",
    "notin": "not in",
}
_EXTENSIONS = ("jinja2.ext.do", "jinja2.ext.loopcontrols")


def lower(
    source: str, options: dict[str, Any], locate: Locate
) -> tuple[list[Node], dict[str, list[Node]]] | None:
    """The template's body and its named blocks. None if it does not parse."""
    lowering = _Lowering(locate)
    try:
        tree = Environment(extensions=_EXTENSIONS, **options).parse(source)
        return lowering.block(tree.body), lowering.blocks
    except (TemplateError, RecursionError, AssertionError, ValueError):
        return None


class _Lowering:
    def __init__(self, locate: Locate) -> None:
        self.locate = locate
        self.blocks: dict[str, list[Node]] = {}
        self.printing = ""  # the first variable of the tag that is being lowered

    def node(self, at: nodes.Node, kind: int, *fields: Any) -> Node:
        return [kind, *self.locate(at.lineno or 1, self.printing), *fields]

    def helper(self, at: nodes.Node, name: str, *values: Node) -> Node:
        arguments = [[None, value, value[1]] for value in values]
        return self.node(at, ir.CALL, self.node(at, ir.NAME, f"%{name}"), arguments)

    def emit(self, at: nodes.Node, value: Node) -> Node:
        return self.node(at, ir.COLLECT, value, None)

    def block(self, body: list[nodes.Node]) -> list[Node]:
        lowered = [statement for node in body for statement in self.statement(node)]
        # A child template sets its variables, and then only its parent prints anything.
        parents = [s for s in lowered if s[0] == ir.COLLECT and ir.dotted(s[3]) == "%extends"]
        return (
            [s for s in lowered if s[0] in (ir.ASSIGN, ir.DEFINE)] + parents if parents else lowered
        )

    def statement(self, node: Any) -> list[Node]:
        if isinstance(node, nodes.Output):
            return [self.printed(part) for part in node.nodes]
        if isinstance(node, nodes.If):
            branches = [[self.expression(b.test), self.block(b.body)] for b in (node, *node.elif_)]
            return [self.node(node, ir.IF, branches, self.block(node.else_))]
        if isinstance(node, nodes.For):
            body = self.block(node.body)
            if node.test:
                body = [self.node(node, ir.IF, [[self.expression(node.test), body]], [])]
            counters = self.node(
                node,
                ir.ASSIGN,
                [self.node(node, ir.NAME, "loop")],
                self.node(node, ir.OPAQUE, []),
                None,
            )
            return [
                counters,
                self.node(
                    node, ir.FOR, self.expression(node.target), self.expression(node.iter), body, []
                ),
            ]
        if isinstance(node, nodes.Assign):
            return [
                self.node(
                    node,
                    ir.ASSIGN,
                    [self.expression(node.target)],
                    self.expression(node.node),
                    None,
                )
            ]
        if isinstance(node, nodes.AssignBlock):
            value = self.helper(
                node, "print", self.node(node, ir.COMPREHENSION, "generator", self.once(node))
            )
            return [self.node(node, ir.ASSIGN, [self.expression(node.target)], value, None)]
        if isinstance(node, nodes.With):
            pairs = zip(node.targets, node.values, strict=True)
            assigns = [
                self.node(node, ir.ASSIGN, [self.expression(t)], self.expression(v), None)
                for t, v in pairs
            ]
            return [*assigns, *self.block(node.body)]
        if isinstance(node, nodes.Block):
            self.blocks[node.name] = self.block(node.body)
            return [
                self.emit(node, self.helper(node, "block", self.node(node, ir.CONST, node.name)))
            ]
        if isinstance(node, nodes.Include | nodes.Extends):
            name = "include" if isinstance(node, nodes.Include) else "extends"
            return [self.emit(node, self.helper(node, name, self.expression(node.template)))]
        if isinstance(node, nodes.Import | nodes.FromImport):
            return self.imports(node)
        if isinstance(node, nodes.Macro):
            defaults = [None] * (len(node.args) - len(node.defaults)) + [
                self.expression(d) for d in node.defaults
            ]
            start = self.locate(node.lineno, "")[0]
            parameters = [
                [a.name, ir.PLAIN, d, None, start] for a, d in zip(node.args, defaults, strict=True)
            ]
            fields: tuple[Any, ...] = (
                node.name,
                parameters,
                [],
                ir.pack(self.block(node.body)),
                None,
                ir.GENERATOR,
                start,
            )
            return [self.node(node, ir.DEFINE, self.node(node, ir.FUNCTION, *fields))]
        if isinstance(node, nodes.ExprStmt):
            return [self.node(node, ir.EXPRESSION, self.expression(node.node))]
        return self.block(getattr(node, "body", []))

    def once(self, node: Any) -> Node:
        single = self.node(node, ir.ITEMS, "tuple", [self.node(node, ir.CONST, None)])
        return self.node(
            node, ir.FOR, self.node(node, ir.NAME, "%once"), single, self.block(node.body), []
        )

    def imports(self, node: Any) -> list[Node]:
        module = self.helper(node, "import", self.expression(node.template))
        if isinstance(node, nodes.Import):
            return [
                self.node(node, ir.ASSIGN, [self.node(node, ir.NAME, node.target)], module, None)
            ]
        pairs = [name if isinstance(name, tuple) else (name, name) for name in node.names]
        return [
            self.node(
                node,
                ir.ASSIGN,
                [self.node(node, ir.NAME, alias)],
                self.node(node, ir.ATTR, module, name),
                None,
            )
            for name, alias in pairs
        ]

    def printed(self, node: Any) -> Node:
        if isinstance(node, nodes.TemplateData):
            return self.emit(node, self.node(node, ir.CONST, node.data))
        self.printing = getattr(node.find(nodes.Name) or node, "name", "")
        lowered = self.emit(node, self.helper(node, "print", self.expression(node)))
        self.printing = ""
        return lowered

    def arguments(self, node: Any) -> list[list[Any]]:
        given = [(None, value) for value in node.args] + [(k.key, k.value) for k in node.kwargs]
        return [
            [key, self.expression(value), self.locate(node.lineno, "")[0]] for key, value in given
        ]

    def expression(self, node: Any) -> Node:
        lower = self.expression
        if isinstance(node, nodes.Const):
            return self.node(
                node,
                ir.CONST,
                node.value if len(str(node.value)) < 18 or isinstance(node.value, str) else 0,
            )
        if isinstance(node, nodes.Name):
            return self.node(node, ir.NAME, node.name)
        if isinstance(node, nodes.Getattr):
            return self.node(node, ir.ATTR, lower(node.node), node.attr)
        if isinstance(node, nodes.Getitem):
            return self.node(node, ir.INDEX, lower(node.node), lower(node.arg))
        if isinstance(node, nodes.Slice):
            return self.node(
                node, ir.SLICE, *(b and lower(b) for b in (node.start, node.stop, node.step))
            )
        if isinstance(node, nodes.Call):
            return self.node(node, ir.CALL, lower(node.node), self.arguments(node))
        if isinstance(node, nodes.Filter) and node.node:
            call = self.helper(
                node, "filter", self.node(node, ir.CONST, node.name), lower(node.node)
            )
            call[4] += self.arguments(node)
            return call
        if isinstance(node, nodes.Test) and node.name in ("defined", "undefined", "none"):
            symbol = "is not" if node.name == "defined" else "is"
            return self.node(
                node, ir.COMPARE, lower(node.node), [[symbol, self.node(node, ir.CONST, None)]]
            )
        if isinstance(node, nodes.And | nodes.Or):
            return self.node(node, ir.BOOLEAN, node.operator, [lower(node.left), lower(node.right)])
        if isinstance(node, nodes.BinExpr):
            return self.node(node, ir.BINARY, node.operator, [lower(node.left), lower(node.right)])
        if isinstance(node, nodes.UnaryExpr):
            return self.node(node, ir.UNARY, node.operator, lower(node.node))
        if isinstance(node, nodes.Concat):
            return self.node(
                node, ir.TEXT, [self.node(node, ir.FORMAT, lower(n), None) for n in node.nodes]
            )
        if isinstance(node, nodes.Compare):
            rest = [[_COMPARISONS.get(o.op, o.op), lower(o.expr)] for o in node.ops]
            return self.node(node, ir.COMPARE, lower(node.expr), rest)
        if isinstance(node, nodes.CondExpr):
            otherwise = lower(node.expr2) if node.expr2 else self.node(node, ir.CONST, "")
            return self.node(node, ir.TERNARY, lower(node.test), lower(node.expr1), otherwise)
        if isinstance(node, nodes.List | nodes.Tuple):
            return self.node(node, ir.ITEMS, "list", [lower(item) for item in node.items])
        if isinstance(node, nodes.Dict):
            return self.node(
                node, ir.DICT, [[lower(pair.key), lower(pair.value)] for pair in node.items]
            )
        return self.node(
            node,
            ir.OPAQUE,
            [lower(n) for n in node.iter_child_nodes() if isinstance(n, nodes.Expr)],
        )
