"""A loaded source file, and the functions and classes that it defines."""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from prefixlint.findings import Span
from prefixlint.source.syntax import bindings, bodies, ir
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.slicing import Slicer

T = TypeVar("T")
_START, _END = attrgetter("start"), attrgetter("end")
TOP = -1  # in place of an offset, for the top level of a module


class Place(NamedTuple):
    """Names a scope across processes and in the cache."""

    path: str
    start: int


class Module:
    """Python source or a template, with its lowered statements.

    Of a skeleton, each function's body is parsed when it is first asked for.
    """

    def __init__(self, path: str, source: str, body: list[Node], is_skeleton: bool = False) -> None:
        self.path, self.source, self.statements = path, source, body
        self._unparsed = set(bodies.outermost_functions(body) if is_skeleton else ())
        self._scopes: dict[Node, Scope] = {}
        # What a cached result rests on: globals by name, pieces by an offset, or `TOP` for all.
        self.read: set[int | str] = set()

    @property
    def body(self) -> list[Node]:
        self.read.add(TOP)
        for function in list(self._unparsed):
            self.body_of(function)
        return self.statements

    def body_of(self, function: ir.Function) -> list[Node]:
        if function in self._unparsed:
            function.body = bodies.parsed(self.source, function)
            self._unparsed.remove(function)
        return function.body

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.source.split("\n"))]

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        row, end_row = bisect_right(starts, start), bisect_right(starts, max(start, end))
        end_column = max(start, end) - starts[end_row - 1] + 1
        return Span(self.path, row, start - starts[row - 1] + 1, end_row, end_column)

    @cached_property
    def top(self) -> Scope:
        return Scope(self, None, None)

    def scope_of(self, node: ir.Function | ir.Class, parent: Scope) -> Scope:
        if node not in self._scopes:
            self._scopes[node] = Scope(self, node, parent)
        return self._scopes[node]

    def scope_at(self, offset: int) -> Scope:
        """The innermost function, class or module whose definition holds the offset."""
        scope = self.top
        while ahead := bisect_right(scope.inner, offset, key=_START):
            if offset >= scope.inner[ahead - 1].end:
                break
            scope = scope.inner[ahead - 1]
        return scope

    def binders(self, name: str) -> Sequence[int]:
        """The positions of the top-level statements that bind a global or may change its value."""
        self.read.add(name)
        return self._binders.get(name, ())

    def appliers(self, name: str) -> Sequence[int]:
        """The positions of the top-level statements that call a function, or that it decorates."""
        return self.binders(f"{name}()")

    @cached_property
    def _binders(self) -> dict[str, list[int]]:
        table: dict[str, list[int]] = {}
        for position, statement in enumerate(self.statements):
            applied = bindings.applied_names(statement)
            for name in dict.fromkeys((*bindings.touched_names([statement]), *applied)):
                table.setdefault(name, []).append(position)
        return table


class SelfEffects(NamedTuple):
    """The attributes of `self` that a method assigns, changes in place, and calls."""

    assigned: set[str]
    changed: set[str]
    called: set[str]


class _Tree:
    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes

    @cached_property
    def parents(self) -> dict[Node, Node]:
        return {child: node for node in self._nodes for child in node.children() if child}

    @cached_property
    def by_extent(self) -> dict[tuple[int, int], Node]:
        return {(node.start, node.end): node for node in self._nodes}


class _of_body(Generic[T]):
    """A cached property that counts as a reading of the scope's body, each time."""

    def __init__(self, derive: Callable[[Scope], T]) -> None:
        self._derive = derive

    def __get__(self, scope: Scope, _: object) -> T:
        scope.module.read.add(scope._piece)
        if self not in scope._derived:
            scope._derived[self] = self._derive(scope)
        found: T = scope._derived[self]
        return found


class Scope:
    """A function, a class body or the top level of a module."""

    def __init__(
        self, module: Module, node: ir.Function | ir.Class | None, parent: Scope | None
    ) -> None:
        self.module, self.node, self.parent = module, node, parent
        self.function = node if isinstance(node, ir.Function) else None
        self.is_function, self.is_class = self.function is not None, isinstance(node, ir.Class)
        self.is_method = self.is_function and parent is not None and parent.is_class
        self.name = node.name if node else "<module>"
        self.start, self.end = (node.start, node.end) if node else (TOP, len(module.source))
        self._piece = self.end - 1 if self.function else self.start  # an offset into its body's
        self._derived: dict[object, Any] = {}
        self.decorators = node.decorators if node else []
        self.parameters = self.function.parameters if self.function else []

    @property
    def place(self) -> Place:
        return Place(self.module.path, self.start)

    @property
    def runnable(self) -> Scope:
        """The function or module that runs this code. A class body runs as part of one."""
        is_part = self.is_class or isinstance(self.node, ir.Lambda)
        return self.parent.runnable if is_part and self.parent else self

    @property
    def body(self) -> list[Node]:
        self.module.read.add(self._piece)
        return self._body

    @cached_property
    def _body(self) -> list[Node]:
        if self.function:
            return self.module.body_of(self.function)
        return self.node.body if self.node else self.module.statements

    @_of_body
    def children(self) -> list[Scope]:
        return self.inner

    @cached_property
    def inner(self) -> list[Scope]:
        """As `children`, for finding a place, which does not depend on the others."""
        found = (n for n in ir.statements(self._body) if isinstance(n, ir.Function | ir.Class))
        return [self.module.scope_of(node, self) for node in found]

    @_of_body
    def nodes(self) -> list[Node]:
        """Everything that runs in this scope, the bodies of its lambdas and classes included."""
        return ir.walk(self.body)

    def parent_of(self, node: Node) -> Node | None:
        return self._tree(node.start).parents.get(node)

    def loops_around(self, node: Node) -> Iterator[ir.Loop]:
        while outer := self.parent_of(node):
            if isinstance(outer, ir.Loop) and node is not outer.header:
                yield outer
            node = outer

    def expression_at(self, start: int, end: int) -> Node | None:
        """The innermost node with just this extent."""
        return self._tree(start).by_extent.get((start, end))

    def _tree(self, offset: int) -> _Tree:
        """Of a module only one statement, so that an edit to any other spares the result."""
        if self.node:
            return self._whole_tree
        statements = self.module.statements
        position = bisect_left(statements, offset, key=_END)
        self.module.read.add(offset)
        if position not in self._derived:
            self._derived[position] = _Tree(ir.walk(statements[position : position + 1]))
        found: _Tree = self._derived[position]
        return found

    @_of_body
    def _whole_tree(self) -> _Tree:
        return _Tree(self.nodes)

    @_of_body
    def slicer(self) -> Slicer:
        receiver = self.parameters[0].name if self.is_method and self.parameters else None
        return Slicer(self.body, self._whole_tree.parents, receiver)

    @_of_body
    def local_names(self) -> frozenset[str]:
        outer = {name for n in ir.statements(self.body) if type(n) is ir.Outer for name in n.names}
        return frozenset(bindings.bound_names(self.body)) - outer

    @_of_body
    def _changed(self) -> list[Node]:
        """What this scope assigns to, and what it calls a mutating method on."""
        called = (node.callee for node in self.nodes if type(node) is ir.Call)
        methods = [c for c in called if type(c) is ir.Attribute and c.name in bindings.MUTATORS]
        return [*(target for node in self.nodes for target in bindings.targets(node)), *methods]

    @_of_body
    def called_names(self) -> frozenset[str]:
        return frozenset(ir.last_name(n.callee) for n in self.nodes if type(n) is ir.Call)

    @_of_body
    def changed_outer_names(self) -> list[str]:
        """Names of enclosing scopes whose lists and dicts this function changes in place."""
        heads = (ir.base(node) for node in self._changed if type(node) is not ir.Name)
        own = self.local_names.union(parameter.name for parameter in self.parameters)
        return sorted({head.id for head in heads if type(head) is ir.Name} - own)

    @_of_body
    def assigned_attributes(self) -> frozenset[str]:
        """Those that it sets or adds to, of any object."""
        paths = (ir.dotted(node).split(".") for node in self._changed)
        return frozenset(name for path in paths for name in path[1:])

    @property
    def qualified_name(self) -> str:
        """Ends with the name by which the scope is imported, whatever the source root."""
        if self.parent:
            return f"{self.parent.qualified_name}.{self.name}"
        return os.path.splitext(self.module.path)[0].replace(os.sep, ".").removesuffix(".__init__")

    @cached_property
    def decorator_names(self) -> list[str]:
        return [ir.dotted(node).rpartition(".")[2] for node in self.decorators]

    @_of_body
    def is_stub(self) -> bool:
        return all(
            type(node) is ir.Raise
            or (type(node) is ir.Effect and isinstance(node.value, ir.Constant | ir.Opaque))
            for node in self.body
        )

    @_of_body
    def self_effects(self) -> SelfEffects:
        effects = SelfEffects(set(), set(), set())
        me = self.parameters[0].name if self.parameters else None
        for node in self.nodes:
            for target in bindings.targets(node):
                if name := bindings.field_of(target, me):
                    direct = type(target) is ir.Attribute and type(target.owner) is ir.Name
                    replaces = direct and type(node) is not ir.Augment
                    (effects.assigned if replaces else effects.changed).add(name)
            if type(node) is ir.Call and (name := bindings.field_of(node.callee, me)):
                if type(node.callee) is ir.Attribute and type(node.callee.owner) is ir.Name:
                    effects.called.add(name)
                elif ir.last_name(node.callee) in bindings.MUTATORS:
                    effects.changed.add(name)
        return effects
