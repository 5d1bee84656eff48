"""Reduce the statements of one file to the facts of its scopes."""

from __future__ import annotations

from collections.abc import Iterable

from prefixlint.conventions import suggests
from prefixlint.flow.index import facts, shapes
from prefixlint.flow.index.effects import Effects
from prefixlint.flow.index.facts import (
    Call,
    Chosen,
    Defined,
    Facts,
    Given,
    Imported,
    Member,
    Names,
    Piece,
    Shaped,
    Term,
    last_names,
    union,
)
from prefixlint.flow.index.seeds import SHAPE, role_of_name
from prefixlint.flow.index.terms import extent
from prefixlint.flow.index.versions import Test, Variables, Versions
from prefixlint.source.module import TOP
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

_LEAVING = (ir.Return, ir.Raise, ir.Continue, ir.Break)


def extract(body: list[Node], source: str) -> tuple[list[Facts], Names]:
    """The scopes of a module, with the module itself first, and the names that they use."""
    scopes, names = list[Facts](), Names()
    _Extractor(Facts(TOP, TOP, "module", "", None), scopes, names, source).whole(body)
    return scopes, names


class _Extractor(Effects):
    """Fills in one scope."""

    def __init__(self, scope: Facts, scopes: list[Facts], names: Names, source: str) -> None:
        super().__init__(Versions(scope, scopes, names), source)
        self._scopes = scopes
        self._jumps: list[list[Variables]] = []  # out of the present pass of each loop
        self._passed: list[Test] = []  # the tests under which a value was returned already

    def whole(self, body: list[Node]) -> None:
        self.block(body)
        self.facts.final = self.scope.current

    def block(self, body: Iterable[Node]) -> bool:
        """Whether its end is reached."""
        depth, speaker, node = len(self.scope.tests), self.scope.speaker, None
        for node in body:
            self.term(node)
        del self.scope.tests[depth:]
        self.scope.speaker = speaker
        return not isinstance(node, _LEAVING)

    def onEffect(self, node: ir.Effect) -> Term:
        value = node.value.value if type(node.value) is ir.Await else node.value
        if type(value) is ir.Call:
            self.onCall(value, is_statement=True)
        elif type(value) is not ir.Constant:
            self.term(value)
        return None

    def onReturn(self, node: ir.Return | ir.Yield) -> Term:
        value, scope, name = self.term(node.value), self.scope, self.facts.name
        if type(node) is ir.Yield:
            self.seeds.place(value, suggests("prompt", name))
            value = scope.placed(value)
        elif type(node.value) is not ir.Constant or node.value.value:
            for test, at in (*self._passed[-1:], *scope.tests[-2:]):
                value = Chosen(*extent(at), value, test) if test else value
        if value is not None:
            returned = scope.shared(value, node.value)
            self.facts.returns.append(returned)
            is_system = any(suggests("system-decorator", one) for one in self.facts.decorators)
            self.seeds.add(("system", SHAPE) if is_system else role_of_name(name), returned.value)
        return None

    onYield = onReturn

    def onContinue(self, node: ir.Continue | ir.Break) -> Term:
        if self._jumps:
            self._jumps[-1].append(dict(self.scope.current))
        return None

    onBreak = onContinue

    def onIf(self, node: ir.If) -> Term:
        scope, ways, tests = self.scope, list[Variables](), list[Test]()
        depth, speaker = len(scope.tests), scope.speaker
        for branch in node.branches:
            tests.append(self.test(branch.test))
            scope.tests.append(tests[-1])
            before, scope.current = scope.current, dict(scope.current)
            scope.speaker = shapes.tested_speaker(branch.test) or speaker
            if self.block(branch.body):
                ways.append(scope.current)
            scope.current, scope.speaker = before, speaker
        if self.block(node.otherwise):
            ways.append(scope.current)
        del scope.tests[depth:]
        scope.merge(ways[::-1] or [scope.current], tests)
        for test, branch in zip(tests, node.branches, strict=True):
            match branch.body[-1:]:
                case [ir.Continue()]:  # the rest of the pass depends on the test too
                    scope.tests.append(test)
                    scope.speaker = shapes.tested_speaker(branch.test, holds=False) or scope.speaker
                case [ir.Return(value=value)] if getattr(value, "value", True):
                    self._passed.append(test)
        return None

    def onTry(self, node: ir.Try) -> Term:
        scope, before = self.scope, dict(self.scope.current)
        is_passed = self.block([*node.body, *node.otherwise])
        after = scope.current
        ways = [after] if is_passed else []
        for handler in node.handlers:
            scope.current = after | before
            if handler.name:
                scope.assign(handler.name, None, None)
            if self.block(handler.body):
                ways.append(scope.current)
        scope.merge(ways or [after])
        self.block(node.final)
        return None

    def onFor(self, node: ir.For | ir.While) -> Term:
        scope = self.scope
        if isinstance(node, ir.For):
            self.enter_loop(node)
        heads = scope.open_loop(dict.fromkeys(bindings.touched_names(node.body)))
        entry = dict(scope.current)
        if isinstance(node, ir.While):
            self.term(node.header)
            scope.loops.append(Test(None, node.header))
        self._jumps.append([])
        self.block(node.body)
        scope.merge([scope.current, *self._jumps.pop()])
        scope.loops.pop()
        scope.close_loop(heads, entry)
        self.block(node.otherwise)
        return None

    onWhile = onFor

    def onAssign(self, node: ir.Assign) -> Term:
        value = self.term(node.value)
        for target in node.targets:
            if node.annotation and (name := ir.dotted(target)):
                self.facts.annotations[name] = _type(node.annotation)
                value = _as_declared(value, node.annotation, target)
            if node.value or type(target) is ir.Name:
                self.store(target, value, node.value or node)
        return None

    def onAugment(self, node: ir.Augment) -> Term:
        value, target, at = self.term(node.value), node.target, node.value
        if type(at) is ir.Constant and at.value == 1 and node.operator == "+":
            counts_steps = suggests("counter", ir.last_name(target))
            value = Shaped(*extent(node), None, "count") if counts_steps else None
        elif value and isinstance(at, ir.Display | ir.Comprehension):
            self.seeds.place(value, self._has_no_turns(target))
        elif value and type(at) in (ir.Call, ir.Attribute, ir.Subscript):
            value = Piece(*extent(at), value)
        if type(target) is ir.Name and target.id not in self.scope.outer:
            self.facts.bindings.setdefault(target.id, [])
            self.put_into(target, self.scope.placed(value, target.id), at, "+=")
        else:
            self.store(target, value, at, "+=")
        return None

    def onDelete(self, node: ir.Delete) -> Term:
        for target in node.targets:
            if type(target) is ir.Subscript:
                self.note_removal(key := target.key)
                if type(key) is ir.Slice:
                    slides = key.upper is not None and not self.frees_room(key.upper)
                else:
                    slides = getattr(key, "value", 2) in (0, 1) and self.is_too_long(target.owner)
                value = Shaped(*extent(target), None, "window") if slides else None
                holder = ir.dotted(ir.base(target))
                self.put_into(
                    target.owner, value and self.scope.placed(value, holder), target, "pop"
                )
        return None

    def onWith(self, node: ir.With) -> Term:
        for manager, target in node.items:
            value = self.term(manager)
            if target:
                self.store(target, value, manager)
        self.block(node.body)
        return None

    def onOuter(self, node: ir.Outer) -> Term:
        self.scope.outer.update(node.names if self.facts.kind == "function" else ())
        return None

    def onImport(self, node: ir.Import) -> Term:
        for alias in node.names:
            imported = Imported(alias.module, alias.member, node.level)
            self.scope.assign(alias.local, imported, None)
            self._note_alias(alias.local, imported)
            if not node.level:
                self.scope.names.imports.add(alias.module.partition(".")[0])
        return None

    def _define(self, node: ir.Function | ir.Class, inner: Facts) -> _Extractor:
        scope = self.scope
        for decorator in filter(None, map(self.term, node.decorators)):
            self.facts.calls.append(Call(0, 0, decorator, [(None, Defined(len(self._scopes)))]))
        inner.decorators = [ir.dotted(one).rpartition(".")[2] for one in node.decorators]
        scope.assign(node.name, Defined(len(self._scopes)), None)
        extractor = _Extractor(inner, self._scopes, scope.names, self.source)
        scope.mention(scope.names.called, inner.decorators)
        extractor.scope.mention(scope.names.called, inner.decorators)
        if self.facts.kind == "class":
            scope.mention(scope.names.defined, [node.name])
        return extractor

    def onFunction(self, node: ir.Function) -> Term:
        function = Facts(*extent(node), "function", node.name, self.scope.position)
        inner = self._define(node, function)
        if self.facts.kind == "class":
            inner.bases = last_names(union(*self.facts.bases))
            inner.scope.mention(self.scope.names.defined, [node.name])
        for given in node.parameters:
            name, at = given.name, Node(given.start, given.start + len(given.name))
            function.parameters.append(facts.Parameter(name, given.passing, not given.default))
            value: Term = Given(name, inner.term(given.default))
            if given.annotation:
                function.annotations[name] = _type(given.annotation)
                value = _as_declared(value, given.annotation, at)
            inner.bind(name, value, at)
        if node.returns:
            function.annotations["return"] = _type(node.returns)
        inner.whole(node.body)
        return None

    def onClass(self, node: ir.Class) -> Term:
        bases = [_type(b.owner if type(b) is ir.Subscript else b) for b in node.bases]
        cls = Facts(*extent(node), "class", node.name, self.scope.position, bases=bases)
        inner = self._define(node, cls)
        inner.scope.mention(self.scope.names.bases, last_names(union(*bases)))
        inner.whole(node.body)
        return None


def _as_declared(value: Term, annotation: Node, at: Node) -> Term:
    match annotation:
        case ir.Subscript(owner=owner, key=ir.Name(id="str")):
            if ir.last_name(owner).lower() in ("set", "frozenset"):
                return Shaped(*extent(at), value, "set")
        case ir.Binary(operands=[kind, ir.Constant(value=None)]):
            return _as_declared(value, kind, at)
    return value


def _type(annotation: Node) -> Term:
    """Every name in an annotation, so `list[Tool] | None` stands for `Tool`."""
    match annotation:
        case ir.Name(id=name):
            return name
        case ir.Attribute(owner=owner, name=name):
            return Member(*extent(annotation), _type(owner), name)
        case ir.Constant(value=str(name)) if name.isidentifier():
            return name
        case ir.Subscript() | ir.Binary() | ir.Display():
            return union(*map(_type, filter(None, annotation.children())))
    return None
