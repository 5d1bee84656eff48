"""Every value that can reach an expression, by the flow graph and the syntax.

Branches and the order of statements are disregarded, so the answer errs towards too many values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from prefixlint.findings import Span
from prefixlint.fix.aliases import Alias, Aliases
from prefixlint.fix.shapes import (
    EMPTY,
    NONE,
    TEXT,
    UNKNOWN,
    Kind,
    Shape,
    declared,
    items_of,
    trusting,
    with_more_items,
)
from prefixlint.flow.calls import CallGraph
from prefixlint.flow.heap import Heap, Writing
from prefixlint.flow.index.facts import Imported, Member, Result, Term, access_path
from prefixlint.flow.index.files import Unit
from prefixlint.flow.index.on_demand import OnDemandIndex, TooWide
from prefixlint.flow.symbols import External, Instance, Symbols
from prefixlint.source.module import Scope
from prefixlint.source.project import Project
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

_MOST_STEPS = 2000
_DEEPEST = 40
_COLLECTIONS = {
    **dict.fromkeys(("builtins.set", "builtins.frozenset"), Kind.SET),
    **dict.fromkeys(("builtins.list", "builtins.tuple", "builtins.sorted"), Kind.ORDERED),
}
_LISTINGS = {"os.listdir", "glob.glob", "glob.iglob"}
_LISTING_METHODS = {"iterdir", "glob", "rglob"}
_SET_OPERATORS = {"|", "&", "-", "^"}
_SET_METHODS = {"union", "intersection", "difference", "symmetric_difference", "copy"}
_TEXT_METHODS = {"casefold", "format", "join", "lower", "strip", "title", "upper"}
_PLAIN_DECORATORS = {"cache", "cached_property", "classmethod", "lru_cache", "property"}
_PLAIN_DECORATORS |= {"staticmethod", "dataclass"}

Trail = tuple[Node, ...]  # the expressions that wait for this one, which ends a cycle


class Spot(NamedTuple):
    scope: Scope
    node: Node

    @property
    def span(self) -> Span:
        return self.scope.module.span(self.node.start, self.node.end)

    @property
    def parent(self) -> Node | None:
        return self.scope.parent_of(self.node)


class Reaching:
    """Its questions raise TooWide where the answer is too dear."""

    def __init__(self, project: Project) -> None:
        self.index = OnDemandIndex(project)
        self._symbols = Symbols(self.index, project.imports)
        self._calls, self._heap = CallGraph(self._symbols), Heap(self._symbols)
        self._aliases = Aliases(self.index, self._calls, self._heap)
        self._steps = 0

    def spot(self, span: Span) -> Spot | None:
        module = self.index.module(span.path)
        if module is None:
            return None
        lines = module.source.split("\n")
        start, end = (
            sum(len(line) + 1 for line in lines[: row - 1]) + column - 1
            for row, column in ((span.row, span.column), (span.end_row, span.end_column))
        )
        scope = module.scope_at(start)
        node = scope.expression_at(start, end)
        return Spot(scope, node) if node else None

    def shapes(self, spot: Spot) -> list[Shape]:
        self._steps = 0
        return self._of(spot.scope, spot.node, ()) or [UNKNOWN]

    def arguments(self, scope: Scope, name: str, *, sure: bool = False) -> Iterator[Spot | None]:
        """What each caller gives for a parameter or a field, or None where that is not plain.

        With `sure`, a call that may reach another function as well is not plain.
        """
        unit = self._unit(scope)
        for caller, call, handed in self._calls.callers(unit):
            there = self._scope(caller)
            node = there.expression_at(call.start, call.end)
            is_shared = sure and self._calls.callees(caller, call) != [unit]
            if handed is not None or type(node) is not ir.Call or is_shared:
                yield None
                continue
            numbered = [(given.keyword, str(n)) for n, given in enumerate(node.arguments)]
            for _, number in self._calls.given_for(unit, name, numbered):
                given = node.arguments[int(str(number))]
                yield None if given.keyword in ("*", "**") else Spot(there, given.value)

    def _unit(self, scope: Scope) -> Unit:
        return self.index.units(scope.module.path)[scope.start]

    def _scope(self, unit: Unit) -> Scope:
        module = self.index.module(unit.path)
        assert module
        return module.scope_at(unit.facts.start)

    def _term(self, unit: Unit, node: Node) -> Term:
        if type(node) is ir.Attribute:
            return Member(self._term(unit, node.owner), node.name)
        if type(node) is ir.Call and (call := unit.call_at(node.start, node.end)):
            return Result(unit.facts.calls.index(call))
        return node.id if type(node) is ir.Name else None

    def _all(self, scope: Scope, nodes: Sequence[Node], trail: Trail) -> list[Shape]:
        return [shape for node in nodes for shape in self._of(scope, node, trail)]

    def _of(self, scope: Scope, node: Node, trail: Trail) -> list[Shape]:
        self._steps += 1
        if self._steps > _MOST_STEPS or len(trail) > _DEEPEST:
            raise TooWide
        if node in trail:
            return []
        trail += (node,)
        match node:
            case ir.Constant(value=value):
                return [
                    NONE if value is None else TEXT if type(value) is str else Shape(Kind.OTHER)
                ]
            case ir.FString():
                return [TEXT]
            case ir.Await(value=inner) | ir.Walrus(value=inner):
                return self._of(scope, inner, trail)
            case ir.Starred(value=inner):
                return items_of(self._of(scope, inner, trail))
            case ir.Ternary():
                return self._all(scope, [node.then, node.otherwise], trail)
            case ir.Boolean(operator="or", operands=[*first, last]):
                truthy = [shape for shape in self._all(scope, first, trail) if shape is not NONE]
                return truthy + self._of(scope, last, trail)
            case ir.Binary(operands=operands) if node.operator in _SET_OPERATORS:
                return self._combined(Spot(scope, node), operands, trail)
            case ir.Display(elements=[]):
                # A list that has a name may be filled where the graph does not see it.
                is_named = any(isinstance(n, ir.Name | ir.Attribute | ir.Call) for n in trail)
                return [Shape(Kind.ORDERED, list) if is_named and node.kind == "list" else EMPTY]
            case ir.Display() | ir.Dict() | ir.Comprehension():
                return [self._written_out(Spot(scope, node), trail)]
            case ir.Name(id=name) if not _is_lambda_parameter(Spot(scope, node)):
                return self._variable(self._unit(scope).declarer(name), name, trail)
            case ir.Attribute():
                return self._attribute(scope, node, trail)
            case ir.Call():
                return self._result(scope, node, trail)
        return [UNKNOWN]

    def _written_out(self, spot: Spot, trail: Trail) -> Shape:
        scope, node = spot
        if isinstance(node, ir.Display):
            parts = node.elements
        elif isinstance(node, ir.Dict):
            parts = [key or ir.Starred(node.start, node.end, value) for key, value in node.entries]
        else:
            last = [n for n in ir.walk([node]) if type(n) is ir.Collect]
            parts = [collect.key or collect.value for collect in last]
        kind = Kind.SET if getattr(node, "kind", "") == "set" else Kind.ORDERED
        return Shape(kind, lambda: self._all(scope, parts, trail), spot.span)

    def _combined(self, spot: Spot, operands: Sequence[Node], trail: Trail) -> list[Shape]:
        first = self._of(spot.scope, operands[0], trail)
        if any(shape.kind not in (Kind.SET, Kind.NONE) for shape in first):
            return [UNKNOWN]
        return [self._holding(Kind.SET, spot, operands, trail)]

    def _holding(self, kind: Kind, spot: Spot, sources: Sequence[Node], trail: Trail) -> Shape:
        return Shape(kind, lambda: items_of(self._all(spot.scope, sources, trail)), spot.span)

    def _variable(self, holder: Unit, name: str, trail: Trail) -> list[Shape]:
        found: list[Shape] = []
        for unit, own in self._heap.variables(holder, name):
            writings = [
                Writing(other, write)
                for other in unit.siblings
                if other.declarer(own) is unit
                for _, write in other.writes_through.get(own, ())
            ]
            if not unit.parent:
                writings += self._heap.global_writers(unit, own)
            promised, seen = self._bound(self._scope(unit), own, trail)
            seen += [shape for writing in writings for shape in self._written(writing, trail)]
            if not self._is_ours(unit, own) or _is_set_indirectly(unit, own):
                seen.append(UNKNOWN)
            seen = with_more_items(seen, partial(self._added, Alias(unit, own), trail))
            found += trusting(promised, seen) if promised else seen
        return found

    def _added(self, first: Alias, trail: Trail) -> list[Shape]:
        """What is put into a set under any of its names."""
        found: list[Shape] = []
        for alias in self._aliases.of(first):
            found += [s for w in self._aliases.additions(alias) for s in self._written(w, trail)]
            scope = self._scope(alias.scope) if alias.scope else None
            for node in scope.nodes if scope else ():
                if scope and type(node) is ir.Augment and ir.dotted(node.target) == alias.name:
                    found += self._stored(Spot(scope, node), None, trail)
        return items_of(found)

    def _is_ours(self, unit: Unit, name: str) -> bool:
        """Whether the project binds it, here or in every module that it is imported from."""
        imports = [t for t in unit.facts.bindings.get(name, ()) if isinstance(t, Imported)]
        return name in unit.facts.bindings and all(
            any(self._heap.variables(unit, term)) for term in imports
        )

    def _bound(self, scope: Scope, name: str, trail: Trail) -> tuple[list[Shape], list[Shape]]:
        """What a scope's annotations promise of a variable, and what its statements put there."""
        promised, seen = list[Shape](), list[Shape]()
        for parameter in (p for p in scope.parameters if p.name == name):
            if parameter.passing in (ir.Passing.VARARGS, ir.Passing.KEYWORDS):
                return [], [Shape(Kind.ORDERED)]
            birth = scope.module.span(parameter.start, parameter.start)
            promised += declared(parameter.annotation, birth) if parameter.annotation else []
            seen += self._given(scope, name, trail)
            if parameter.default and scope.parent:
                seen += self._of(scope.parent, parameter.default, trail)
        for node in scope.nodes:
            if type(node) is ir.Walrus and node.name == name:
                seen += self._of(scope, node.value, trail)
            for target in bindings.targets(node):
                if type(target) is ir.Name and target.id == name:
                    seen += self._stored(Spot(scope, node), target, trail)
            if type(node) is ir.Assign and node.annotation and ir.dotted(node.targets[0]) == name:
                promised += declared(node.annotation, Spot(scope, node).span)
        return promised, seen

    def _given(self, scope: Scope, name: str, trail: Trail) -> list[Shape]:
        found: list[Shape] = []
        for spot in self.arguments(scope, name):
            found += self._of(spot.scope, spot.node, trail) if spot else [UNKNOWN]
        is_called = bool(self._calls.callers(self._unit(scope)))
        is_open = not is_called or not _is_plain(scope) or self._escapes(scope)
        return found + [UNKNOWN] * is_open

    def _escapes(self, function: Scope) -> bool:
        """Whether it is used as a value, as in a table of handlers, and so has unseen callers."""
        if not function.is_function or function.name == "__init__":
            return False
        for unit in self.index.units_mentioning(function.name):
            scope = self._scope(unit)
            for node in (n for n in scope.nodes if ir.last_name(n) == function.name):
                parent = scope.parent_of(node)
                is_called = type(parent) is ir.Call and parent.callee is node
                meanings = self._symbols.meanings(unit, self._term(unit, node))
                if not is_called and self._unit(function) in meanings:
                    return True
        return function.name.endswith("__")  # Python calls it

    def _stored(self, statement: Spot, target: Node | None, trail: Trail) -> list[Shape]:
        scope, node = statement
        match node:
            case ir.Assign(value=ir.Node() as value) if target in node.targets:
                return self._of(scope, value, trail)
            case ir.Augment(value=value):
                kind = Kind.SET if node.operator in _SET_OPERATORS else Kind.ORDERED
                return [self._holding(kind, statement, [value], trail)]
            case ir.For() if node.target is target:
                return items_of(self._of(scope, node.header, trail))
        return [UNKNOWN]

    def _written(self, writing: Writing, trail: Trail) -> list[Shape]:
        scope, write = self._scope(writing.unit), writing.write
        node = scope.expression_at(write.start, write.end)
        if node is None or write.method == "pop":
            return [] if node else [UNKNOWN]
        if write.method not in ("=", "+=") and type(node) is ir.Call:
            given = [argument.value for argument in node.arguments[-1:]]
            kind = Kind.SET if write.method in ("add", "update") else Kind.ORDERED
            if write.method in ("update", "extend"):
                return [self._holding(kind, Spot(scope, node), given, trail)]
            return [Shape(kind, lambda: self._all(scope, given, trail))]
        parent = scope.parent_of(node)
        if write.method == "=" and not writing.replaces:
            return [Shape(Kind.ORDERED)]
        if type(parent) is ir.Assign and parent.value is node:
            seen, birth = self._of(scope, node, trail), Spot(scope, parent).span
            return trusting(declared(parent.annotation, birth), seen) if parent.annotation else seen
        return self._stored(Spot(scope, parent), None, trail) if parent else [UNKNOWN]

    def _attribute(self, scope: Scope, node: ir.Attribute, trail: Trail) -> list[Shape]:
        unit, found = self._unit(scope), list[Shape]()
        owners = self._symbols.meanings(unit, self._term(unit, node.owner))
        for owner in (m.cls if isinstance(m, Instance) else m for m in owners):
            if isinstance(owner, Unit) and owner.is_class:
                found += self._field(owner, node.name, trail)
            elif isinstance(owner, Unit) and not owner.parent:
                found += self._variable(owner, node.name, trail)
            else:
                found.append(UNKNOWN)
        return found if owners else [UNKNOWN]

    def _field(self, cls: Unit, name: str, trail: Trail) -> list[Shape]:
        promised, seen = list[Shape](), list[Shape]()
        family = [*self._symbols.lineage(cls), *self._symbols.descendants(cls)]
        for holder in (member for member in family if name in member.facts.bindings):
            if method := self._calls.method(holder, name):
                seen += self._returned(method, trail) if method.is_property else [UNKNOWN]
                continue
            own, bound = self._bound(self._scope(holder), name, trail)
            promised, seen = promised + own, seen + bound
            if name in holder.facts.annotations and not self._calls.method(holder, "__init__"):
                seen += self._given(self._scope(holder), name, trail)
        for writing in self._heap.field_writers(cls, name):
            seen += self._written(writing, trail)
        seen += [UNKNOWN] * self._aliases.is_set_on_unknown_object(cls, name)
        seen = with_more_items(seen, partial(self._added, Alias(None, name), trail))
        return trusting(promised, seen)

    def _result(self, scope: Scope, node: ir.Call, trail: Trail) -> list[Shape]:
        unit, spot, callee = self._unit(scope), Spot(scope, node), node.callee
        given = [argument.value for argument in node.arguments if not argument.keyword]
        meanings = self._symbols.meanings(unit, self._term(unit, callee))
        names = [meaning.name for meaning in meanings if isinstance(meaning, External)]
        name = names[0] if len(meanings) == len(names) == 1 else ""
        if name in _COLLECTIONS:
            return [self._holding(_COLLECTIONS[name], spot, given, trail)]
        if name == "builtins.str":
            return [TEXT]
        if any(isinstance(meaning, Unit) for meaning in meanings):
            return [
                shape
                for meaning in meanings
                for shape in (
                    self._returned(meaning, trail) if isinstance(meaning, Unit) else [UNKNOWN]
                )
            ]
        method = callee.name if type(callee) is ir.Attribute else ""
        if name in _LISTINGS or method in _LISTING_METHODS:
            return [
                Shape(Kind.LISTING, lambda: [TEXT if name in _LISTINGS else UNKNOWN], spot.span)
            ]
        if type(callee) is ir.Attribute and method in _SET_METHODS:
            return self._combined(spot, [callee.owner, *given], trail)
        if type(callee) is ir.Attribute and method == "keys":
            return [self._holding(Kind.ORDERED, spot, [callee.owner], trail)]
        if method in ("split", "splitlines"):
            return [Shape(Kind.ORDERED, lambda: [TEXT])]
        return [TEXT if method in _TEXT_METHODS else UNKNOWN]

    def _returned(self, unit: Unit, trail: Trail) -> list[Shape]:
        scope = self._scope(unit)
        function = scope.function
        if function is None or not _is_plain(scope):
            return [UNKNOWN]
        if function.is_generator:
            return [Shape(Kind.ORDERED)]
        values = [n.value for n in ir.statements(scope.body) if type(n) is ir.Return]
        seen = self._all(scope, values, trail)
        if not (
            scope.is_stub or function.returns or isinstance(scope.body[-1], ir.Return | ir.Raise)
        ):
            seen.append(NONE)
        birth = scope.module.span(function.name_start, function.name_start)
        return trusting(declared(function.returns, birth), seen)


def _is_set_indirectly(holder: Unit, name: str) -> bool:
    """As by `globals()[name]`, or through an import of the module by itself."""
    scopes = () if holder.parent else holder.siblings
    written = ((unit, *access_path(w.target)) for unit in scopes for w in unit.facts.writes)
    return any(path[-1:] == (name,) and root != unit.receiver for unit, root, path in written)


def _is_plain(scope: Scope) -> bool:
    return _PLAIN_DECORATORS.issuperset(scope.decorator_names)


def _is_lambda_parameter(spot: Spot) -> bool:
    node = spot.parent
    while node:
        if type(node) is ir.Lambda and ir.last_name(spot.node) in (p.name for p in node.parameters):
            return True
        node = spot.scope.parent_of(node)
    return False
