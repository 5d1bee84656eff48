"""Lower a `match` statement to an assignment and an `if`.

A pattern comes as the expression that it looks like: `Point(x=0)` as a call, `a | b` as an `or`,
and `pattern as name` as a walrus.
"""

from typing import NamedTuple

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

WILDCARD = "_"


class Case(NamedTuple):
    pattern: Node
    guard: Node | None
    body: list[Node]


def lower_match(start: int, end: int, value: Node, cases: list[Case]) -> Node:
    subject = ir.Name(value.start, value.end, f"%subject{start}")
    branches = []
    for pattern, guard, body in cases:
        at = pattern.start, pattern.end
        bindings: list[Node] = []
        test = _test(pattern, subject, bindings)
        if guard:
            bound = ir.Display(*at, "tuple", [subject, *bindings])
            test = ir.Boolean(*at, "and", [test, bound, guard])
        effects = [ir.Effect(*at, binding) for binding in bindings]
        branches.append(ir.Branch(test, [*effects, *body]))
    assign = ir.Assign(start, value.end, [subject], value)
    return ir.With(start, end, [], [assign, ir.If(start, end, branches, [])])


def _test(pattern: Node, subject: Node, bindings: list[Node]) -> Node:
    """The test that stands for a pattern. The names that it captures go to `bindings`."""
    at = pattern.start, pattern.end
    unknown = ir.Opaque(*at, [subject])
    match pattern:
        case ir.Name(id=name) | ir.Starred(value=ir.Name(id=name)):
            if name != WILDCARD:
                bindings.append(ir.Walrus(*at, subject, name))
            return ir.Constant(*at, True)
        case ir.Walrus():
            bindings.append(ir.Walrus(*at, subject, pattern.name))
            return _test(pattern.value, subject, bindings)
        case ir.Boolean():
            options = [_test(option, subject, bindings) for option in pattern.operands]
            return ir.Boolean(*at, "or", options)
        case ir.Call():
            arguments = [ir.Argument(None, part, at[0]) for part in (subject, pattern.callee)]
            tests: list[Node] = [ir.Call(*at, ir.Name(*at, "isinstance"), arguments)]
            for given in pattern.arguments:
                if given.keyword:
                    attribute = ir.Attribute(*at, subject, given.keyword)
                    tests.append(_test(given.value, attribute, bindings))
                else:
                    _test(given.value, unknown, bindings)
            return ir.Boolean(*at, "and", tests)
        case ir.Dict():
            entries = [(ir.Subscript(*at, subject, k), v) for k, v in pattern.entries if k]
            tests = [_test(inner, item, bindings) for item, inner in entries]
            return ir.Boolean(*at, "and", [unknown, *tests])
        case ir.Display():
            for position, inner in enumerate(pattern.elements):
                item = ir.Subscript(*at, subject, ir.Constant(*at, position))
                _test(inner, unknown if type(inner) is ir.Starred else item, bindings)
            return unknown
    return ir.Compare(*at, subject, [("==", pattern)])
