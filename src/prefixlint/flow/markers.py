"""Count the markers that a function writes, with those of its callees. It needs no request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

from prefixlint.conventions import suggests
from prefixlint.findings import Step
from prefixlint.flow.graph import Graph
from prefixlint.flow.index import shapes
from prefixlint.frameworks import FLOWS
from prefixlint.prompt.candidate import DOUBTFUL, Candidate
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import Cause, CauseKind, Lifetime
from prefixlint.source.module import Scope
from prefixlint.source.project import Project
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

_LIMITED_KEYS = MARKER_KEYS[:2]  # of the providers that refuse a surplus
_LEAVING = (ir.Return, ir.Raise, ir.Continue, ir.Break)


class Marks(NamedTuple):
    """The most markers that one statement writes."""

    most: float
    steps: tuple[Step, ...]
    names: frozenset[str]  # of the variables in that statement
    tests: tuple[tuple[Node, bool], ...] = ()  # around it, each with how it comes out
    is_looped: bool = False
    is_picked: bool = False  # a test further in lets only some items through


def total(marks: Iterable[Marks]) -> float:
    return sum(one.most for one in marks)


def surplus(project: Project, graph: Graph, scope: Scope) -> Candidate | None:
    """If one run of a function may write more markers than a request takes."""
    marks = _Tally(project, graph, scope).of_block(scope.body) if scope.is_function else []
    count, limit = total(marks), provider_facts("anthropic").max_markers
    if count <= limit:
        return None
    marks.sort(key=lambda one: -one.most)
    steps = tuple(dict.fromkeys(step for one in marks for step in one.steps))
    what = "a marker for each item of a list" if count == inf else f"up to {count:.0f} markers"
    cause = Cause(CauseKind.MARKERS, what, Lifetime.REQUEST, steps[0].span, steps[0].span, steps)
    # Single markers often stand under rival options, and a surplus may be removed.
    is_sure = any(one.is_looped for one in marks) and not graph.removes_markers(*scope.place)
    return Candidate(cause, "markers", 0 if is_sure else DOUBTFUL)


def unused(project: Project, graph: Graph) -> Iterator[Candidate]:
    """The private functions that write a marker, and that nothing calls or refers to."""
    for unit in graph.units_with_markers():
        is_private = unit.name.startswith("_") and not unit.name.endswith("__")
        if not (is_private and unit.facts.markers) or unit.facts.decorators or unit.is_class:
            continue
        is_inherited = unit.owner and unit.owner.facts.bases
        if not is_inherited and not graph.index.refers_to(unit.name):
            span = project.span(unit.path, unit.facts.markers[0], unit.facts.markers[0] + 1)
            steps = (Step(span, "a marker is written here"),)
            cause = Cause(CauseKind.MARKERS, f"`{unit.name}`", Lifetime.FIXED, span, span, steps)
            yield Candidate(cause, "unused", 0)


class _Tally:
    def __init__(self, project: Project, graph: Graph, scope: Scope, above: tuple[Scope, ...] = ()):
        self._project, self._graph, self._scope, self._above = project, graph, scope, above
        self._assigned: dict[str, Node] = {}

    def of_call(self) -> list[Marks]:
        function = self._scope.function
        given = {parameter.name for parameter in function.parameters} if function else set()
        marks = self.of_block(self._scope.body)
        given |= self._assigned.keys()  # what is read from them
        return [_picked(one, given - {"self", "cls"}) for one in marks]

    def of_block(self, body: list[Node]) -> list[Marks]:
        found: list[Marks] = []
        for position, node in enumerate(body):
            if type(node) is ir.If:
                if any(isinstance(line, _LEAVING) for b in node.blocks() for line in b[-1:]):
                    return found + self._of_branches(node, body[position + 1 :])
                found += self._of_branches(node, [])
            elif type(node) is ir.For:
                found += self._of_loop(node)
            elif isinstance(node, ir.While | ir.With | ir.Try):
                found += self.of_block(node.body)
            elif not isinstance(node, ir.Function | ir.Class):
                found += self._of_statement(node)
        return found

    def _of_branches(self, node: ir.If, rest: list[Node]) -> list[Marks]:
        ways, failed = list[list[Marks]](), list[tuple[Node, bool]]()
        inner = [self.of_block(block) for block in node.blocks()]
        after = self.of_block(rest)
        for position, (block, own) in enumerate(zip(node.blocks(), inner, strict=True)):
            passed = [(branch.test, True) for branch in node.branches[position : position + 1]]
            goes_on = not any(isinstance(line, _LEAVING) for line in block[-1:])
            marks = own + after if goes_on else own
            ways.append([one._replace(tests=(*one.tests, *failed, *passed)) for one in marks])
            failed += [(test, False) for test, _ in passed]
        return max(ways, key=total)

    def _of_statement(self, node: Node) -> list[Marks]:
        if type(node) is ir.Assign and node.value and type(node.targets[0]) is ir.Name:
            self._assigned[node.targets[0].id] = node.value
        names = frozenset(part.id for part in ir.walk([node]) if type(part) is ir.Name)
        return [one._replace(names=names | one.names) for one in self._of_expression(node)]

    def _of_expression(self, node: Node) -> list[Marks]:
        if type(node) is ir.Comprehension:
            return self._of_loop(node.loop)
        if type(node) is ir.Ternary:
            sides = (node.then, True), (node.otherwise, False)
            ways = (
                [one._replace(tests=((node.test, holds),)) for one in self._of_expression(side)]
                for side, holds in sides
            )
            return max(ways, key=total)
        if _writes_marker(node):
            return [Marks(1, (self._step(node, "a marker is written here"),), frozenset())]
        found = [one for child in node.children() if child for one in self._of_expression(child)]
        return found + self._of_callees(node) if type(node) is ir.Call else found

    def _of_callees(self, call: ir.Call) -> list[Marks]:
        project, graph, above = self._project, self._graph, (*self._above, self._scope)
        places = graph.callees(*self._scope.place, call.start, call.end)
        scopes = (project.scope(place) for place in places if graph.adds_markers(*place))
        ways = (
            _Tally(project, graph, callee, above).of_call()
            for callee in scopes
            if callee and callee.is_function and callee not in above
        )
        step = self._step(call, "this call adds markers")
        return [
            one._replace(steps=(*one.steps, step), names=frozenset(), tests=())
            for one in max(ways, key=total, default=[])
        ]

    def _of_loop(self, loop: ir.For) -> list[Marks]:
        inner = self.of_block(loop.body)
        lines = list(ir.statements(loop.body))
        item = {name.id for name in ir.walk([loop.target]) if type(name) is ir.Name}
        changing = item | set(bindings.touched_names(loop.body))
        stops = any(isinstance(line, ir.Break | ir.Return) for line in lines)
        size, step = self._size(loop.header), self._step(loop.header, "once for each of these")
        return [
            Marks(one.most * size, (*one.steps, step), one.names, (), True)
            if size and not stops and one.names & changing and not one.is_picked
            else one._replace(tests=())
            for one in (_picked(one, changing) for one in inner)
        ]

    def _size(self, items: Node) -> float | None:
        """How many items there are at most. None if something that is not known bounds them."""
        match items:
            case ir.Subscript(owner=owner, key=ir.Slice(lower=lower, upper=upper)):
                if shapes.counts_from_end(lower):
                    return self._number(lower)
                is_cut = upper and not shapes.counts_from_end(upper)
                return self._number(upper) if is_cut else self._size(owner)
            case ir.Display(elements=[_, *_] as elements):
                return len(elements)
            case ir.Call(callee=ir.Name(id="range"), arguments=[only]):
                return self._number(only.value)
            case ir.Call(callee=ir.Name(id=name), arguments=[first, *_]) if name in FLOWS.copies:
                return self._size(first.value)
            case ir.Comprehension(loop=ir.For(header=header, target=target, body=[inner])):
                item = {name.id for name in ir.walk([target]) if type(name) is ir.Name}
                is_open = type(inner) is not ir.If or _passes_many(
                    inner.branches[0].test, True, item
                )
                return self._size(header) if is_open else None
            case ir.Name(id=name) if name in self._assigned:
                value = self._assigned.pop(name)  # it may be made from itself
                size = self._size(value)
                self._assigned[name] = value
                return size
        name = shapes.known_as(items)
        return inf if suggests("turns", name) or suggests("tools-keyword", name) else None

    def _number(self, node: Node | None) -> int | None:
        node = self._assigned.get(node.id) if type(node) is ir.Name else node
        return abs(node.value) if type(node) is ir.Constant and type(node.value) is int else None

    def _step(self, node: Node, message: str) -> Step:
        return Step(self._scope.module.span(node.start, node.end), message)


def _picked(marks: Marks, changing: set[str]) -> Marks:
    is_picked = not all(_passes_many(*test, changing) for test in marks.tests)
    return marks._replace(is_picked=marks.is_picked or is_picked)


def _writes_marker(node: Node) -> bool:
    """One that is passed on, from a parameter or from another block, is not new."""
    value: Node | None = None
    match node:
        case ir.Call() if node.keyword("messages"):
            return False  # it is a request of its own, however often that is sent
        case ir.Dict() | ir.Call():
            read = node.get if isinstance(node, ir.Dict) else node.keyword
            value = next(filter(None, map(read, _LIMITED_KEYS)), None)
        case ir.Assign(targets=[ir.Attribute(name=name)], value=ir.Constant(value=True)):
            return suggests("marker-flag", name)
        case ir.Assign(targets=[ir.Subscript() | ir.Attribute() as target]):
            value = node.value if shapes.known_as(target) in _LIMITED_KEYS else None
    is_new = not isinstance(value, ir.Constant | ir.Ternary)
    return value is not None and is_new and shapes.known_as(value) not in _LIMITED_KEYS


def _passes_many(test: Node, holds: bool, changing: set[str]) -> bool:
    """Whether any number of a loop's items may get this answer, as to a test of role or type."""
    if changing.isdisjoint(part.id for part in ir.walk([test]) if type(part) is ir.Name):
        return True
    match test:
        case ir.Boolean(operator=operator, operands=operands):
            each = [_passes_many(operand, holds, changing) for operand in operands]
            return all(each) if (operator == "and") == holds else any(each)
        case ir.Unary(operand=inner):
            return _passes_many(inner, not holds, changing)
        case ir.Compare(left=left) if shapes.known_as(left) in ("role", "type"):
            return shapes.tested_speaker(test, holds) != "system"
        case ir.Call(callee=ir.Name(id="isinstance")):
            return shapes.tested_speaker(test, holds) != "system"
    return not isinstance(test, ir.Compare) and suggests("message-text", shapes.known_as(test))
