"""Reduce the IR of one file to its facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from prefixlint.flow.index import facts
from prefixlint.flow.index.facts import (
    Computed,
    Defined,
    Entry,
    Facts,
    Imported,
    Member,
    Mentions,
    Names,
    Record,
    Result,
    Source,
    Term,
    Union,
    Write,
    last_names,
)
from prefixlint.prompt.marker_keys import marker_form
from prefixlint.source.module import TOP
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.bindings import ADDERS
from prefixlint.source.syntax.ir import Node


def extract(body: list[Node]) -> tuple[list[Facts], Names]:
    """The scopes of a module, with the module itself first, and the names that they use."""
    scopes, names = list[Facts](), Names()
    _Extractor(Facts("module", "", TOP, TOP, None), scopes, names).block(body)
    return scopes, names


def _union(terms: Iterable[Term]) -> Term:
    kept: list[Term] = [term for term in terms if term is not None]
    return Union(kept) if len(kept) > 1 else kept[0] if kept else None


def _computed(terms: Iterable[Term]) -> Term:
    kept: list[Term] = [term for term in terms if term is not None]
    return Computed(kept) if kept else None


def _counts_from_end(node: Node | None) -> bool:
    if type(node) is ir.Constant:
        return isinstance(node.value, int) and node.value < 0
    return isinstance(node, ir.Unary | ir.Binary) and node.operator == "-"


class _Extractor:
    """Fills in one scope. The method for a class of node is named `on` and the class's name."""

    def __init__(self, scope: Facts, scopes: list[Facts], names: Names) -> None:
        self.scope, self.scopes, self.names = scope, scopes, names
        self.position = len(scopes)
        self.outer_names: set[str] = set()
        self.loops: list[Term] = []  # what the enclosing loops run over
        scopes.append(scope)

    def term(self, node: Node | None) -> Term:
        if type(node) is ir.Name:
            return node.id
        if node is None or type(node) is ir.Constant:
            return None
        return _HANDLERS.get(type(node), _Extractor._other)(self, node)

    def block(self, body: Iterable[Node]) -> None:
        for node in body:
            self.term(node)

    def _mention(self, table: Mentions, names: Iterable[str]) -> None:
        for name in names:
            if name not in table:
                table[name] = [self.position]
            elif table[name][-1] != self.position:
                table[name].append(self.position)

    def _other(self, node: Node) -> Term:
        return _computed([self.term(child) for child in node.children()])

    def _marks(self, key: str | None, value: Node) -> bool:
        is_header = key and key[0].isupper()  # HTTP's `Cache-Control`
        if is_header or not marker_form(key) or (type(value) is ir.Constant and not value.value):
            return False
        self.scope.markers.append(value.start)
        self._mention(self.names.marking, [""])
        return True

    def _note_removal(self, *keys: Node) -> None:
        if any(marker_form(ir.string(key)) for key in keys):
            self.scope.removes_marker = True
            self._mention(self.names.marking, [""])

    def _note_keys(self, entries: list[tuple[str | None, Term]]) -> None:
        for key, value in entries:
            if key:
                self.scope.keys.append((key, value))
                self._mention(self.names.keys, [key])

    def onAttribute(self, node: ir.Attribute) -> Term:
        return Member(self.term(node.owner), node.name)

    def onSubscript(self, node: ir.Subscript) -> Term:
        owner, key = self.term(node.owner), node.key
        item = owner if type(key) is ir.Slice else Entry(owner, ir.string(key))
        self.term(key)
        return (
            Source(item) if _counts_from_end(key.lower if type(key) is ir.Slice else key) else item
        )

    def onCall(self, node: ir.Call) -> Term:
        callee = self.term(node.callee)
        arguments = [
            (keyword, Source(self.term(value)) if self._marks(keyword, value) else self.term(value))
            for keyword, value in ((given.keyword, given.value) for given in node.arguments)
        ]
        method = callee.name if type(callee) is Member else ""
        first = node.arguments[0].value if node.arguments else None
        if type(callee) is Member and (method in ADDERS or method in ("sort", "pop", "popleft")):
            self._change(node, callee, arguments)
        called = last_names(callee)
        for _, value in arguments:
            if type(value) is str or type(value) is Member:
                called += last_names(value)
        self._mention(self.names.called, called)
        self.scope.calls.append(
            facts.Call(node.start, node.end, callee, arguments, any(self.loops))
        )
        if type(callee) is Member and method in ("get", "pop") and (key := ir.string(first)):
            return _union([Entry(callee.owner, key), *(value for _, value in arguments)])
        return Result(len(self.scope.calls) - 1)

    def _change(self, node: ir.Call, method: Member, given: list[tuple[str | None, Term]]) -> None:
        first = node.arguments[0].value if node.arguments else None
        target, value = method.owner, _union([*(value for _, value in given), *self.loops])
        if method.name.startswith("pop"):
            self._note_removal(*node.children())
            value = None if ir.string(first) else Source()
        elif method.name == "setdefault" and (key := ir.string(first)):
            target = Entry(target, key)
            value = Source(value) if self._marks(key, node) else value
        elif method.name == "update" and any(keyword for keyword, _ in given):
            value = Record(given)
        self._write(node, target, method.name, value)

    def _write(self, at: Node, target: Term, method: str, value: Term) -> None:
        self.scope.writes.append(Write(at.start, at.end, target, method, value))
        self._mention(self.names.written, last_names(target))

    def onBinary(self, node: ir.Binary | ir.Boolean) -> Term:
        terms = [self.term(operand) for operand in node.operands]
        return _union(terms) if node.operator in ("+", "|", "or", "and") else _computed(terms)

    onBoolean = onBinary

    def onCompare(self, node: ir.Compare) -> Term:
        for symbol, right in node.rest:  # as a filter that leaves markers out has it
            if symbol in ("!=", "not in"):
                self._note_removal(right, *(right.elements if type(right) is ir.Display else ()))
                self._note_removal(*[node.left] * (ir.string(node.left) == "cachePoint"))
        return self._other(node)

    def onTernary(self, node: ir.Ternary) -> Term:
        self.term(node.test)
        return _union([self.term(node.then), self.term(node.otherwise)])

    def onDisplay(self, node: ir.Display) -> Term:
        terms = [self.term(element) for element in node.elements]
        if node.kind == "tuple" and any(terms):
            return Record([(str(position), term) for position, term in enumerate(terms)])
        return Source(_union(terms)) if node.kind == "set" else _union(terms)

    def onDict(self, node: ir.Dict) -> Term:
        entries: list[tuple[str | None, Term]] = []
        for key, value in node.entries:
            name, term = ir.string(key) if key else "**", _union([self.term(value), self.term(key)])
            if self._marks(name, value):
                term = Source(term)
            entries.append((name, term))
        # Of dicts that hold only constants, a message and a row of Celery's table are searched for.
        if all(term is None and name not in ("role", "schedule") for name, term in entries):
            return None
        self._note_keys(entries)
        return Record(entries)

    def onComprehension(self, node: ir.Comprehension) -> Term:
        terms, depth = list[Term](), len(self.loops)
        clause: Node = node.loop
        while isinstance(clause, ir.For | ir.If):
            if isinstance(clause, ir.For):
                terms.append(self._enter(clause))
                clause = clause.body[0]
            else:
                terms.append(_computed([self.term(clause.branches[0].test)]))
                clause = clause.branches[0].body[0]
        terms += [self.term(child) for child in clause.children()]
        del self.loops[depth:]
        return Source(_union(terms)) if node.kind == "set" else _union(terms)

    def onAwait(self, node: ir.Await | ir.Starred) -> Term:
        return self.term(node.value)

    onStarred = onAwait

    def onWalrus(self, node: ir.Walrus) -> Term:
        self._bind(node.name, self.term(node.value))
        return node.name

    def onLambda(self, node: ir.Lambda) -> Term:
        """It is merged into the function around it, and stands for its result."""
        return Union([self.term(child) for line in node.body for child in line.children()])

    def onReturn(self, node: ir.Return | ir.Yield) -> Term:
        loops = self.loops if type(node) is ir.Yield else []
        if (value := _union([self.term(node.value), *loops])) is not None:
            self.scope.returns.append(value)
        return None

    onYield = onReturn

    def _bind(self, name: str, value: Term) -> None:
        bound = self.scope.bindings.setdefault(name, [])
        if value is not None:
            bound.append(value)
            self._note_alias(name, value)
        if self.scope.kind == "class":
            self._mention(self.names.defined, [name])

    def _note_alias(self, name: str, value: Term) -> None:
        if type(value) is Result and "partial" in last_names(self.scope.calls[value.call].callee):
            value = _union(term for _, term in self.scope.calls[value.call].arguments[:1])
        for original in last_names(value):
            if original != name:
                self.names.aliases.setdefault(original, set()).add(name)

    def _store(self, target: Node, value: Term, at: Node, method: str = "=") -> None:
        if type(target) is ir.Name and target.id not in self.outer_names:
            self._bind(target.id, value)
        elif isinstance(target, ir.Display | ir.Starred):
            for position, element in enumerate(target.children()):
                self._store(element, Entry(value, str(position)), target)
        elif type(target) is ir.Subscript:
            key = ir.string(target.key)
            if self._marks(key, at):
                value = Source(value)
            elif key is None:
                value = _union([value, _computed([self.term(target.key)]), *self.loops])
            self._note_keys([(key, value)])
            self._write(at, Entry(self.term(target.owner), key), method, value)
        else:
            self._note_alias(ir.last_name(target), value)
            self._write(at, self.term(target), method, value)

    def onAssign(self, node: ir.Assign) -> Term:
        value = self.term(node.value)
        for target in node.targets:
            if node.annotation and (name := ir.dotted(target)):
                self.scope.annotations[name] = _type(node.annotation)
            if node.value or type(target) is ir.Name:
                self._store(target, value, node.value or node)
        return None

    def onAugment(self, node: ir.Augment) -> Term:
        self._store(node.target, _union([self.term(node.value), *self.loops]), node.value, "+=")
        return None

    def onDelete(self, node: ir.Delete) -> Term:
        for target in node.targets:
            if type(target) is ir.Subscript:
                self._note_removal(target.key)
                edit = None if ir.string(target.key) else Source()
                self._write(target, self.term(target.owner), "pop", edit)
        return None

    def _enter(self, node: ir.For) -> Term:
        iterable = self.term(node.header)
        self._store(node.target, Entry(iterable, None), node.target)
        self.loops.append(iterable or Computed([]))
        return iterable

    def onFor(self, node: ir.For | ir.While) -> Term:
        if isinstance(node, ir.For):
            self._enter(node)
        else:
            self.loops.append(Computed([]))
            self.term(node.header)
        self.block(node.body)
        self.loops.pop()
        self.block(node.otherwise)
        return None

    onWhile = onFor

    def onWith(self, node: ir.With) -> Term:
        for manager, target in node.items:
            value = self.term(manager)
            if target:
                self._store(target, value, target)
        self.block(node.body)
        return None

    def onOuter(self, node: ir.Outer) -> Term:
        self.outer_names.update(node.names if self.scope.kind == "function" else ())
        return None

    def onImport(self, node: ir.Import) -> Term:
        for alias in node.names:
            self._bind(alias.local, Imported(alias.module, alias.member, node.level))
            if not node.level:
                self.names.imports.add(alias.module.partition(".")[0])
        return None

    def _define(self, node: ir.Function | ir.Class, scope: Facts) -> _Extractor:
        self.block(node.decorators)
        scope.decorators = [ir.dotted(d).rpartition(".")[2] for d in node.decorators]
        self._bind(node.name, Defined(len(self.scopes)))
        inner = _Extractor(scope, self.scopes, self.names)
        inner._mention(self.names.called, scope.decorators)
        return inner

    def onFunction(self, node: ir.Function) -> Term:
        scope = Facts("function", node.name, node.start, node.end, self.position)
        inner = self._define(node, scope)
        if self.scope.kind == "class":
            inner._mention(self.names.defined, [node.name])
        for given in node.parameters:
            scope.parameters.append(facts.Parameter(given.name, given.passing, not given.default))
            inner._bind(given.name, inner.term(given.default))
            if given.annotation:
                scope.annotations[given.name] = _type(given.annotation)
        if node.returns:
            scope.annotations["return"] = _type(node.returns)
        inner.block(node.body)
        return None

    def onClass(self, node: ir.Class) -> Term:
        bases = [self.term(base) for base in node.bases]
        scope = Facts("class", node.name, node.start, node.end, self.position, bases=bases)
        inner = self._define(node, scope)
        inner._mention(self.names.bases, last_names(Union(bases)))
        inner.block(node.body)
        return None


def _type(annotation: Node) -> Term:
    """Every name in an annotation, so `list[Tool] | None` stands for `Tool`."""
    match annotation:
        case ir.Name(id=name):
            return name
        case ir.Attribute(owner=owner, name=name):
            return Member(_type(owner), name)
        case ir.Constant(value=str(name)) if name.isidentifier():
            return name
        case ir.Subscript() | ir.Binary() | ir.Display():
            return _union(map(_type, annotation.children()))
    return None


_HANDLERS: dict[type, Callable[[_Extractor, Any], Term]] = {
    getattr(ir, name[2:]): method for name, method in vars(_Extractor).items() if name[:2] == "on"
}
