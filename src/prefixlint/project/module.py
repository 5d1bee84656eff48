"""A loaded source file, and the functions and classes that it defines."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property

from prefixlint.findings import Span
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_NESTED = re.compile(r"\n[ \t]+(?:async +)?(?:def|class) ")
_ASSIGNED = re.compile(r"\.(\w+)(?: \+?= |\.(?:append|extend|insert)\()")
_BLOCKS = (ir.IF, ir.FOR, ir.WHILE, ir.TRY, ir.WITH)


class Module:
    """Python source or a template, with its lowered statements."""

    def __init__(
        self,
        path: str,
        source: str,
        body: list[Node],
        lower_function: Callable[[Scope], list[Node]] | None = None,
    ) -> None:
        self.path, self.source, self.body = path, source, body
        self.lower_function = lower_function
        self._scopes: dict[int, Scope] = {}

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.source))]

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        row, end_row = bisect_right(starts, start), bisect_right(starts, max(start, end))
        end_column = max(start, end) - starts[end_row - 1] + 1
        return Span(self.path, row, start - starts[row - 1] + 1, end_row, end_column)

    @cached_property
    def top(self) -> Scope:
        return Scope(self, [ir.WITH, 0, len(self.source), [], self.body], None)

    def scope_of(self, node: Node, parent: Scope) -> Scope:
        if node[1] not in self._scopes:
            self._scopes[node[1]] = Scope(self, node, parent)
        return self._scopes[node[1]]

    def scope_at(self, offset: int) -> Scope:
        """The innermost function, class or module whose body holds the offset."""
        scope = self.top
        while (ahead := bisect_right(scope.children, offset, key=_start)) and (
            inner := scope.children[ahead - 1]
        ).holds(offset):
            scope = inner
        return scope

    @cached_property
    def declared_globals(self) -> frozenset[str]:
        declarations = re.findall(r"global ([\w, ]+)", self.source)
        return frozenset(" ".join(declarations).replace(",", " ").split())

    @cached_property
    def statements_by_name(self) -> dict[str, list[int]]:
        """For each global, the top-level statements that bind it or may change its value."""
        table: dict[str, list[int]] = {}
        for position, statement in enumerate(self.body):
            for name in dict.fromkeys(touched_names([statement])):
                table.setdefault(name, []).append(position)
        return table


class Scope:
    """A function, a class body or the top level of a module."""

    def __init__(self, module: Module, node: Node, parent: Scope | None) -> None:
        self.module, self.node, self.parent = module, node, parent
        self.is_function = node[0] == ir.FUNCTION
        self.is_class = node[0] == ir.CLASS
        self.name: str = node[3] if parent else "<module>"
        self.is_method = self.is_function and parent is not None and parent.is_class

    @cached_property
    def body(self) -> list[Node]:
        if not self.is_function:
            return list(self.node[-1])
        if type(self.node[6]) is int and self.module.lower_function:
            return self.module.lower_function(self)
        return ir.unpack(self.node[6])

    @property
    def source(self) -> str:
        return self.module.source[self.node[1] : self.node[2]]

    @cached_property
    def children(self) -> list[Scope]:
        if self.is_function and not _NESTED.search(self.module.source, self.node[9], self.node[2]):
            return []
        found = [n for n in nested_statements(self.body) if n[0] in (ir.DEFINE, ir.CLASS)]
        return [self.module.scope_of(n[3] if n[0] == ir.DEFINE else n, self) for n in found]

    def holds(self, offset: int) -> bool:
        start: int = self.node[9] + len(self.name) if self.is_function else self.node[1]
        return bool(start <= offset < self.node[2])

    @cached_property
    def nodes(self) -> list[Node]:
        """Everything that runs in this scope, the bodies of its lambdas included."""
        found = ir.walk(self.body)
        for node in found:
            if node[0] == ir.FUNCTION and node[3] == "<lambda>":
                found += ir.walk(ir.unpack(node[6]))
        return found

    @cached_property
    def calls(self) -> list[Node]:
        return [node for node in self.nodes if node[0] == ir.CALL]

    @cached_property
    def local_names(self) -> frozenset[str]:
        outer = {name for n in nested_statements(self.body) if n[0] == ir.OUTER for name in n[3]}
        return frozenset(bound_names(self.body)) - outer

    @cached_property
    def changed_outer_names(self) -> list[str]:
        """Names of enclosing scopes whose lists and dicts this function changes in place."""
        heads = [ir.base(t) for node in self.nodes for t in _targets(node) if t[0] != ir.NAME]
        calls = [node[3] for node in self.nodes if node[0] == ir.CALL and node[3][0] == ir.ATTR]
        heads += [ir.base(callee) for callee in calls if callee[4] in MUTATORS]
        own = self.local_names.union(parameter[0] for parameter in self.node[4])
        return sorted({head[3] for head in heads if head[0] == ir.NAME} - own)

    @property
    def qualified_name(self) -> str:
        """Ends with the name by which the scope is imported, whatever the source root."""
        if self.parent:
            return f"{self.parent.qualified_name}.{self.name}"
        return os.path.splitext(self.module.path)[0].replace(os.sep, ".").removesuffix(".__init__")

    @cached_property
    def decorator_names(self) -> list[str]:
        return [ir.dotted(node).rpartition(".")[2] for node in self.node[5]] if self.parent else []

    @cached_property
    def assigned_attributes(self) -> frozenset[str]:
        """Of any object. The text tells, so the function need not be parsed."""
        return frozenset(_ASSIGNED.findall(self.source))

    @cached_property
    def self_effects(self) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
        """The attributes of `self` that a method assigns, changes in place, and calls."""
        assigned, changed, called = set[str](), set[str](), set[str]()
        me = self.node[4][0][0] if self.is_function and self.node[4] else None
        for node in self.nodes:
            for target in _targets(node):
                if name := _field_of(target, me):
                    direct = target[0] == ir.ATTR and target[3][0] == ir.NAME
                    (assigned if direct and node[0] != ir.AUGMENT else changed).add(name)
            if node[0] == ir.CALL and (name := _field_of(node[3], me)):
                if node[3][0] == ir.ATTR and node[3][3][0] == ir.NAME:
                    called.add(name)
                elif ir.last_name(node[3]) in MUTATORS:
                    changed.add(name)
        return frozenset(assigned), frozenset(changed), frozenset(called)


def _start(scope: Scope) -> int:
    return int(scope.node[1])


MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "sort", "pop"}
)


def _field_of(node: Node, me: str | None) -> str:
    """`x` for any chain that begins `self.x`."""
    while node[0] in (ir.ATTR, ir.INDEX):
        if node[0] == ir.ATTR and node[3][0] == ir.NAME:
            return str(node[4]) if node[3][3] == me else ""
        node = node[3]
    return ""


def _targets(node: Node) -> Iterator[Node]:
    kind = node[0]
    if kind == ir.ASSIGN:
        roots = node[3] if node[4] else []
    elif kind == ir.WITH:
        roots = [target for _, target in node[3] if target]
    else:
        roots = (
            [node[4]] if kind == ir.AUGMENT else [node[3]] if kind in (ir.FOR, ir.DELETE) else []
        )
    stack = list(roots)
    while stack:
        target = stack.pop()
        if target[0] in (ir.ITEMS, ir.STAR):
            stack += target[4] if target[0] == ir.ITEMS else [target[3]]
        else:
            yield target


def nested_statements(body: list[Node]) -> Iterator[Node]:
    """The statements of one scope, however deep in its branches and loops."""
    for node in body:
        yield node
        if node[0] in _BLOCKS:
            for block in _blocks(node):
                yield from nested_statements(block)


def _blocks(node: Node) -> list[list[Node]]:
    if node[0] == ir.IF:
        return [*(body for _, body in node[3]), node[4]]
    if node[0] == ir.TRY:
        return [node[3], *(body for _, body in node[4]), node[5], node[6]]
    return [node[4]] if node[0] == ir.WITH else node[-2:]


def bound_names(body: list[Node]) -> Iterator[str]:
    for node in nested_statements(body):
        yield from (target[3] for target in _targets(node) if target[0] == ir.NAME)
        if node[0] == ir.IMPORT:
            yield from (local for local, _, _ in node[3])
        elif node[0] == ir.DEFINE:
            yield node[3][3]
        elif node[0] == ir.CLASS:
            yield node[3]


def touched_names(body: list[Node]) -> Iterator[str]:
    """Names that are bound, assigned into, or called on or with for the sake of an effect."""
    yield from bound_names(body)
    for node in nested_statements(body):
        heads = [ir.base(target) for target in _targets(node)]
        if node[0] == ir.EXPRESSION and node[3][0] == ir.CALL:
            callee, arguments = node[3][3], node[3][4]
            if callee[0] == ir.ATTR:
                heads.append(ir.base(callee))
            if ir.last_name(callee) == "shuffle":
                heads += [value for _, value, _ in arguments]
        elif node[0] in (ir.DEFINE, ir.CLASS):
            decorators = node[3][5] if node[0] == ir.DEFINE else node[5]
            heads += [ir.base(d) for d in decorators if "." in ir.dotted(d)]
        yield from (head[3] for head in heads if head[0] == ir.NAME)
