"""Lower a `match` statement to an assignment and an `if`."""

import ast
from collections.abc import Callable

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

Lower = Callable[[ast.AST], Node]


def lower_match(node: ast.Match, start: int, end: int, lower: Lower) -> Node:
    value = lower(node.subject)
    subject = ir.Name(value.start, value.end, f"%subject{start}")
    branches = []
    for case in node.cases:
        at = lower(case.pattern)
        bindings: list[Node] = []
        test = _test(case.pattern, subject, bindings, lower)
        if case.guard:
            bound = ir.Display(at.start, at.end, "tuple", [subject, *bindings])
            test = ir.Boolean(at.start, at.end, "and", [test, bound, lower(case.guard)])
        effects = [ir.Effect(at.start, at.end, binding) for binding in bindings]
        body = [lowered for lowered in map(lower, case.body) if type(lowered) is not Node]
        branches.append(ir.Branch(test, [*effects, *body]))
    assign = ir.Assign(start, value.end, [subject], value)
    return ir.With(start, end, [], [assign, ir.If(start, end, branches, [])])


def _test(node: ast.pattern, subject: Node, bindings: list[Node], lower: Lower) -> Node:
    """The test that stands for a pattern. The names that it captures go to `bindings`."""
    place = lower(node)
    at = place.start, place.end
    unknown = ir.Opaque(*at, [subject])

    def inner(pattern: ast.pattern, part: Node) -> Node:
        return _test(pattern, part, bindings, lower)

    match node:
        case ast.MatchValue():
            return ir.Compare(*at, subject, [("==", lower(node.value))])
        case ast.MatchSingleton():
            return ir.Compare(*at, subject, [("==", ir.Constant(*at, node.value))])
        case ast.MatchOr():
            return ir.Boolean(*at, "or", [inner(option, subject) for option in node.patterns])
        case ast.MatchAs() | ast.MatchStar():
            bindings += [ir.Walrus(*at, subject, node.name)] if node.name else []
            pattern = getattr(node, "pattern", None)
            return inner(pattern, subject) if pattern else ir.Constant(*at, True)
        case ast.MatchClass():
            arguments = [ir.Argument(None, part, at[0]) for part in (subject, lower(node.cls))]
            tests: list[Node] = [ir.Call(*at, ir.Name(*at, "isinstance"), arguments)]
            for pattern in node.patterns:
                inner(pattern, unknown)
            for name, pattern in zip(node.kwd_attrs, node.kwd_patterns, strict=True):
                tests.append(inner(pattern, ir.Attribute(*at, subject, name)))
            return ir.Boolean(*at, "and", tests)
        case ast.MatchMapping():
            pairs = zip(node.keys, node.patterns, strict=True)
            tests = [inner(value, ir.Subscript(*at, subject, lower(key))) for key, value in pairs]
            return ir.Boolean(*at, "and", [unknown, *tests])
        case ast.MatchSequence():
            for position, pattern in enumerate(node.patterns):
                item = ir.Subscript(*at, subject, ir.Constant(*at, position))
                inner(pattern, unknown if isinstance(pattern, ast.MatchStar) else item)
    return unknown
