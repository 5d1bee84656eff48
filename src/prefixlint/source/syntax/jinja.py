"""Lower a Jinja template to the same IR as Python. Jinja parses it, and nothing renders it.

What has no Python form becomes a call to a helper whose name starts with `%`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from jinja2 import Environment, TemplateError, nodes

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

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


@lru_cache(128)
def _parsed(source: str, **options: Any) -> nodes.Template:
    return Environment(extensions=_EXTENSIONS, **options).parse(source)


def lower(
    source: str, options: dict[str, Any], locate: Locate
) -> tuple[list[Node], dict[str, list[Node]]] | None:
    """The template's body and its named blocks. None if it does not parse."""
    lowering = _Lowering(locate)
    try:
        tree = _parsed(source, **options)
        return lowering.block(tree.body), lowering.blocks
    except (TemplateError, RecursionError, AssertionError, ValueError):
        return None


class _Lowering:
    def __init__(self, locate: Locate) -> None:
        self.locate = locate
        self.blocks: dict[str, list[Node]] = {}
        self.printing = ""  # the first variable of the tag that is being lowered

    def at(self, node: nodes.Node) -> tuple[int, int]:
        return self.locate(node.lineno or 1, self.printing)

    def helper(self, node: nodes.Node, name: str, *values: Node) -> ir.Call:
        arguments = [ir.Argument(None, value, value.start) for value in values]
        return ir.Call(*self.at(node), ir.Name(*self.at(node), f"%{name}"), arguments)

    def assign(self, node: nodes.Node, target: str | nodes.Node, value: Node) -> Node:
        name = ir.Name(*self.at(node), target) if isinstance(target, str) else None
        return ir.Assign(*self.at(node), [name or self.expression(target)], value)

    def block(self, body: list[nodes.Node]) -> list[Node]:
        lowered = [statement for node in body for statement in self.statement(node)]
        parents = [s for s in lowered if type(s) is ir.Collect and ir.dotted(s.value) == "%extends"]
        if not parents:
            return lowered
        # A child template sets its variables, and then only its parent prints anything.
        return [*(s for s in lowered if isinstance(s, ir.Assign | ir.Function)), *parents]

    def statement(self, node: Any) -> list[Node]:
        at, lower = self.at(node), self.expression
        match node:
            case nodes.Output():
                return [self.printed(part) for part in node.nodes]
            case nodes.If():
                arms = [ir.Branch(lower(b.test), self.block(b.body)) for b in (node, *node.elif_)]
                return [ir.If(*at, arms, self.block(node.else_))]
            case nodes.For():
                body = self.block(node.body)
                if node.test:
                    body = [ir.If(*at, [ir.Branch(lower(node.test), body)], [])]
                counters = self.assign(node, "loop", ir.Opaque(*at, []))
                return [counters, ir.For(*at, lower(node.iter), body, [], lower(node.target))]
            case nodes.Assign():
                return [self.assign(node, node.target, lower(node.node))]
            case nodes.AssignBlock():
                single = ir.Display(*at, "tuple", [ir.Constant(*at, None)])
                once = ir.For(*at, single, self.block(node.body), [], ir.Name(*at, "%once"))
                value = self.helper(node, "print", ir.Comprehension(*at, "generator", once))
                return [self.assign(node, node.target, value)]
            case nodes.With():
                pairs = zip(node.targets, node.values, strict=True)
                return [*(self.assign(node, t, lower(v)) for t, v in pairs), *self.block(node.body)]
            case nodes.Block():
                self.blocks[node.name] = self.block(node.body)
                return [ir.Collect(*at, self.helper(node, "block", ir.Constant(*at, node.name)))]
            case nodes.Include() | nodes.Extends():
                name = "include" if isinstance(node, nodes.Include) else "extends"
                return [ir.Collect(*at, self.helper(node, name, lower(node.template)))]
            case nodes.Import() | nodes.FromImport():
                return self.imports(node)
            case nodes.Macro():
                return [self.macro(node)]
            case nodes.ExprStmt():
                return [ir.Effect(*at, lower(node.node))]
        return self.block(getattr(node, "body", []))

    def macro(self, node: nodes.Macro) -> Node:
        start, end = self.at(node)
        given = map(self.expression, node.defaults)
        defaults = [*[None] * (len(node.args) - len(node.defaults)), *given]
        parameters = [
            ir.Parameter(name.name, ir.Passing.PLAIN, default, None, start)
            for name, default in zip(node.args, defaults, strict=True)
        ]
        body = self.block(node.body)
        return ir.Function(start, end, node.name, start, parameters, [], body, is_generator=True)

    def imports(self, node: nodes.Import | nodes.FromImport) -> list[Node]:
        module = self.helper(node, "import", self.expression(node.template))
        if isinstance(node, nodes.Import):
            return [self.assign(node, node.target, module)]
        pairs = [name if isinstance(name, tuple) else (name, name) for name in node.names]
        return [
            self.assign(node, alias, ir.Attribute(*self.at(node), module, name))
            for name, alias in pairs
        ]

    def printed(self, node: Any) -> Node:
        if isinstance(node, nodes.TemplateData):
            return ir.Collect(*self.at(node), ir.Constant(*self.at(node), node.data))
        self.printing = getattr(node.find(nodes.Name) or node, "name", "")
        lowered = ir.Collect(*self.at(node), self.helper(node, "print", self.expression(node)))
        self.printing = ""
        return lowered

    def arguments(self, node: Any) -> list[ir.Argument]:
        given = [(None, value) for value in node.args] + [(k.key, k.value) for k in node.kwargs]
        start = self.locate(node.lineno, "")[0]
        return [ir.Argument(key, self.expression(value), start) for key, value in given]

    def expression(self, node: Any) -> Node:
        at, lower = self.at(node), self.expression
        match node:
            case nodes.Const():
                fits = isinstance(node.value, str) or len(str(node.value)) < 18
                return ir.Constant(*at, node.value if fits else 0)
            case nodes.Name():
                return ir.Name(*at, node.name)
            case nodes.Getattr():
                return ir.Attribute(*at, lower(node.node), node.attr)
            case nodes.Getitem():
                return ir.Subscript(*at, lower(node.node), lower(node.arg))
            case nodes.Slice():
                bounds = (node.start, node.stop, node.step)
                return ir.Slice(*at, *(lower(bound) if bound else None for bound in bounds))
            case nodes.Call():
                return ir.Call(*at, lower(node.node), self.arguments(node))
            case nodes.Filter() if node.node:
                call = self.helper(node, "filter", ir.Constant(*at, node.name), lower(node.node))
                call.arguments += self.arguments(node)
                return call
            case nodes.Test() if node.name in ("defined", "undefined", "none"):
                symbol = "is not" if node.name == "defined" else "is"
                return ir.Compare(*at, lower(node.node), [(symbol, ir.Constant(*at, None))])
            case nodes.And() | nodes.Or():
                return ir.Boolean(*at, node.operator, [lower(node.left), lower(node.right)])
            case nodes.BinExpr():
                return ir.Binary(*at, node.operator, [lower(node.left), lower(node.right)])
            case nodes.UnaryExpr():
                return ir.Unary(*at, node.operator, lower(node.node))
            case nodes.Concat():
                return ir.FString(*at, [ir.Field(*at, lower(part)) for part in node.nodes])
            case nodes.Compare():
                rest = [(_COMPARISONS.get(o.op, o.op), lower(o.expr)) for o in node.ops]
                return ir.Compare(*at, lower(node.expr), rest)
            case nodes.CondExpr():
                otherwise = lower(node.expr2) if node.expr2 else ir.Constant(*at, "")
                return ir.Ternary(*at, lower(node.test), lower(node.expr1), otherwise)
            case nodes.List() | nodes.Tuple():
                return ir.Display(*at, "list", [lower(item) for item in node.items])
            case nodes.Dict():
                return ir.Dict(*at, [(lower(pair.key), lower(pair.value)) for pair in node.items])
        inner = [lower(part) for part in node.iter_child_nodes() if isinstance(part, nodes.Expr)]
        return ir.Opaque(*at, inner)
