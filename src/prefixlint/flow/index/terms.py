"""Reduce expressions to terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from prefixlint.conventions import suggests
from prefixlint.flow.index import shapes
from prefixlint.flow.index.facts import (
    Chosen,
    Computed,
    Each,
    Entry,
    Joined,
    Member,
    Ordered,
    Piece,
    Record,
    Shaped,
    Speaker,
    Term,
    Turn,
    Unlikely,
    last_names,
    union,
)
from prefixlint.flow.index.seeds import SHAPE, Seeds, role_of_keyword
from prefixlint.flow.index.versions import Test, Versions
from prefixlint.prompt.marker_keys import marker_form
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

Handler = Callable[[Any, Any], Term]


class Terms:
    """The method for a class of node is named `on` and the class's name."""

    handlers: dict[type, Handler]

    def __init__(self, scope: Versions, source: str) -> None:
        self.scope, self.facts, self.source = scope, scope.facts, source
        self.seeds = Seeds(scope)
        self.bases: list[str] = []  # of the class whose method this is

    def __init_subclass__(cls) -> None:
        methods = (name for name in dir(cls) if name.startswith("on"))
        cls.handlers = {getattr(ir, name[2:]): getattr(cls, name) for name in methods}

    def term(self, node: Node | None) -> Term:
        if type(node) is ir.Name:
            return self.scope.read(node.id)
        if node is None:
            return None
        if handler := self.handlers.get(type(node)):
            return handler(self, node)
        return computed([self.term(child) for child in node.children()])

    def store(self, target: Node, value: Term, at: Node, method: str = "=") -> None:
        raise NotImplementedError

    def test(self, node: Node) -> Test:
        term = self.term(node)
        return Test(term and self.scope.shared(term, node), node)

    def as_key(self, node: Node | None) -> Term:
        term = self.term(node)
        return term and Unlikely(term)

    def marks(self, key: str | None, value: Node) -> bool:
        """Whether this is a marker. If so, it is noted."""
        is_header = key and key[0].isupper()  # HTTP's `Cache-Control`
        if is_header or not marker_form(key) or (type(value) is ir.Constant and not value.value):
            return False
        self.note_marker(value)
        return True

    def note_marker(self, value: Node) -> None:
        self.facts.markers.append(value.start)
        self.scope.mention(self.scope.names.marking, [""])

    def note_removal(self, *keys: Node) -> None:
        if any(marker_form(ir.string(key)) for key in keys):
            self.facts.removes_marker = True
            self.scope.mention(self.scope.names.marking, [""])

    def keyed(self, key: str, value: Term, at: Node) -> Term:
        """Note a value under its key, for the templates and states that are read by name."""
        value = self.scope.shared(value, at)
        self.facts.keys.append((key, value))
        self.scope.mention(self.scope.names.keys, [key])
        return value

    def turn(self, node: Node, value: Term, speaker: Speaker, body: Term) -> Term:
        scope = self.scope
        made = scope.shared(Turn(node.start, node.end, value, speaker, body), node)
        converts = scope.speaker or any(
            suggests("history", shapes.known_as(items)) for _, items in scope.loops
        )
        if body and speaker == "system":
            self.seeds.add(("system", SHAPE), made.value)
        elif body and speaker == "user" and not converts:
            self.seeds.add(("turn", SHAPE), made.value)
        return made

    def onConstant(self, node: ir.Constant) -> Term:
        text = node.value
        if type(text) is not str or not (len(text) > 200 or "{" in text or "%" in text):
            return None
        return shapes.words(node, self.source)

    def _is_system_text(self, key: str | None) -> bool:
        """The text of a system message that is taken out of a list is a seed where it is made."""
        return self.scope.speaker == "system" and suggests("message-text", key or "")

    def onAttribute(self, node: ir.Attribute) -> Term:
        owner = self.term(node.owner)
        return None if self._is_system_text(node.name) else Member(*extent(node), owner, node.name)

    def entry(self, node: Node, owner: Term, key: Node) -> Term:
        if (name := ir.string(key)) is None:
            is_first = type(key) is ir.Constant and key.value == 0
            opens = is_first and any(suggests("history", one) for one in last_names(owner))
            return Entry(*extent(node), owner, None, self.term(key), opens)
        return None if self._is_system_text(name) else Entry(*extent(node), owner, name)

    def onSubscript(self, node: ir.Subscript) -> Term:
        owner, key = self.term(node.owner), node.key
        if type(key) is ir.Slice:
            self.term(key)
            slides = key.upper is None and self._counts_from_end(key.lower)
            is_last_turn = getattr(key.lower, "value", None) == -1
            slides = slides and not is_last_turn and not self.frees_room(key.lower)
            return Shaped(*extent(node), owner, "window") if slides else owner
        item, whole = self.entry(node, owner, key), self.scope.resolved(owner)
        if shapes.counts_from_end(key) and (
            suggests("history", shapes.known_as(node.owner))
            or (type(whole) is Shaped and whole.form == "user turns")
        ):
            return Shaped(*extent(node), item, "latest")
        return item

    def _limits(self) -> Iterator[tuple[Node, Node]]:
        """Each list whose length the tests and loops around compare, with its limit."""
        for _, test in (*self.scope.tests, *self.scope.loops):
            for part in ir.walk([test]):
                match part:
                    case ir.Compare(
                        left=ir.Call(callee=ir.Name(id="len"), arguments=[measured]),
                        rest=[(">" | ">=", limit)],
                    ):
                        yield measured.value, limit

    def is_too_long(self, items: Node) -> bool:
        return any(ir.dotted(measured) == ir.dotted(items) for measured, _ in self._limits())

    def frees_room(self, index: Node | None) -> bool:
        """Whether a list is cut only once it is longer than another limit."""

        def spelled(node: Node | None) -> set[str]:
            return {self.source[part.start : part.end].lstrip("-") for part in ir.walk([node])}

        limits = self._limits() if type(index) is not ir.Name else ()
        return any(spelled(index).isdisjoint(spelled(limit)) for _, limit in limits)

    def _counts_from_end(self, index: Node | None) -> bool:
        known = self.scope.resolved(self.term(index)) if type(index) is ir.Name else None
        return shapes.counts_from_end(index) or (type(known) is Shaped and known.form == "window")

    def onFString(self, node: ir.FString) -> Term:
        prose = any(type(part) is str and shapes.has_words(part) for part in node.parts)
        pieces, behind = list[Term](), 0
        for part in reversed(node.parts):
            if isinstance(part, str):
                behind += len(part)
            elif (value := self.term(part.value)) is not None:
                spec = part.spec.parts if type(part.spec) is ir.FString else []
                daily = any(type(text) is str and shapes.shows_only_date(text) for text in spec)
                pieces.append(Piece(*extent(part.value), value, prose, behind, daily))
        return Joined(*extent(node), pieces[::-1]) if pieces else None

    def onBinary(self, node: ir.Binary) -> Term:
        operands, terms = node.operands, [self.term(operand) for operand in node.operands]
        if node.operator not in ("+", "|", "%"):
            result = computed(terms)
            is_index = shapes.counts_from_end(node) and ir.dotted(operands[0]) == "len"
            return Shaped(*extent(node), result, "window") if is_index else result
        texts = [ir.string(operand) for operand in operands]
        has_constant = node.operator == "+" and any(map(shapes.is_named_text, operands))
        if any(texts) or has_constant or node.operator == "%" or ir.FString in map(type, operands):
            prose = has_constant or any(map(shapes.has_words, texts))
            sizes = [len(text or "") for text in texts]
            terms = [
                term and Piece(*extent(operand), term, prose, sum(sizes[position + 1 :]))
                for position, (operand, term) in enumerate(zip(operands, terms, strict=True))
            ]
        elif ir.Display in map(type, operands):
            self._place_in_order(terms)
        return Joined(*extent(node), [term for term in terms if term]) if any(terms) else None

    def _place_in_order(self, items: list[Term]) -> None:
        leads = True
        for item in items:
            self.seeds.place(item, leads)
            leads = leads and self.seeds.has_no_turns(item)

    def onBoolean(self, node: ir.Boolean) -> Term:
        return union(*map(self.term, node.operands))

    def onUnary(self, node: ir.Unary) -> Term:
        return self.term(node.operand)

    def onCompare(self, node: ir.Compare) -> Term:
        terms = [self.term(operand) for operand in node.children()]
        symbol, right = node.rest[0]
        if symbol in ("!=", "not in"):  # as a filter that leaves markers out has it
            self.note_removal(right, *(right.elements if type(right) is ir.Display else ()))
            if ir.string(node.left) == "cachePoint":
                self.note_removal(node.left)
        if symbol.startswith("is") or not any(terms):
            return None
        if symbol.endswith("in"):
            return Computed(terms[:1], True, terms[1])
        return Computed(terms, True)

    def onTernary(self, node: ir.Ternary) -> Term:
        test, value = self.term(node.test), union(self.term(node.then), self.term(node.otherwise))
        return Chosen(*extent(node.test), value, test) if test else value

    def onDisplay(self, node: ir.Display) -> Term:
        terms = [self.term(element) for element in node.elements]
        if node.kind == "set":
            return Shaped(*extent(node), union(*terms), "set") if len(terms) > 1 else union(*terms)
        if not any(terms):
            return None
        if node.kind == "list":
            if len(terms) > 1:  # on its own, a system message may as well be a notice
                self._place_in_order(terms)
            return union(*terms)
        if len(terms) == 2 and ir.string(first := node.elements[0]) and shapes.speaker(first):
            return self.turn(node, None, shapes.speaker(first) or "other", terms[1])
        return Record(*extent(node), [(str(position), term) for position, term in enumerate(terms)])

    def onDict(self, node: ir.Dict) -> Term:
        keys = [ir.string(key) if key else "**" for key, _ in node.entries]
        is_request = sum(suggests("request-keyword", key or "") for key in keys) > 1
        speaker, entries = shapes.speaker(node.get("role")), list[tuple[str | None, Term]]()
        if "role" not in keys and "**" in keys and self.scope.speaker == "system":
            speaker = "system"
        for name, (key, value) in zip(keys, node.entries, strict=True):
            term = self.term(value)
            if name is None:
                term = union(term, self.as_key(key))
            elif self.marks(name, value):
                term = None
            elif name != "**" and (term or (type(value) is ir.Constant and _is_noted(name, value))):
                term = self.seeds.of(role_of_keyword(name, is_request), term, value)
                term = term if speaker else self.keyed(name, term, value)
            if term or name == "messages":
                entries.append((name, term))
        if speaker:
            texts = (term for name, term in entries if suggests("message-text", name or ""))
            return self.turn(node, None, speaker, union(*texts))
        return Record(*extent(node), entries) if entries else None

    def enter_loop(self, node: ir.For) -> None:
        items = self.test(node.header)
        item: Term = Each(*extent(node), items.term)
        if shapes.runs_backwards(node.header) and suggests("history", shapes.known_as(node.header)):
            item = Shaped(*extent(node.header), item, "latest")
        target = node.target
        is_pair = ir.dotted(node.header).rpartition(".")[2] in ("enumerate", "items", "zip")
        self.scope.loops.append(items)
        for one in target.elements if type(target) is ir.Display and is_pair else [target]:
            self.store(one, item, one)

    def onComprehension(self, node: ir.Comprehension) -> Term:
        scope, clause = self.scope, node.loop
        before, depth, speaker = dict(scope.current), len(scope.loops), scope.speaker
        tests, inner = list[Test](), list[Node]([clause])
        while isinstance(step := inner[0], ir.For | ir.If):
            if isinstance(step, ir.For):
                self.enter_loop(step)
                inner = step.body
            else:
                tests.append(self.test(step.branches[0].test))
                scope.speaker = shapes.tested_speaker(tests[-1].node) or scope.speaker
                inner = step.branches[0].body
        *keys, last = step.children()
        value = union(*map(self.as_key, keys), self.term(last))
        for items, at in scope.loops[depth:]:
            value = Ordered(*extent(at), value, items) if items else value
        for test, at in tests:
            value = Chosen(*extent(at), value, test) if test else value
        if scope.speaker == "user" != speaker:
            is_latest = shapes.runs_backwards(clause.header)
            value = Shaped(*extent(node), value, "latest" if is_latest else "user turns")
        scope.current, scope.speaker = before, speaker
        del scope.loops[depth:]
        return Shaped(*extent(node), value, "set") if node.kind == "set" else value

    def onAwait(self, node: ir.Await | ir.Starred) -> Term:
        return self.term(node.value)

    onStarred = onAwait

    def onWalrus(self, node: ir.Walrus) -> Term:
        self.store(ir.Name(*extent(node), node.name), self.term(node.value), node.value)
        return self.scope.read(node.name)

    def onLambda(self, node: ir.Lambda) -> Term:
        """It is merged into the function around it, and stands for its result."""
        before = dict(self.scope.current)
        for parameter in node.parameters:
            self.scope.change(parameter.name, None, None, replaces=True)
        result = union(*(self.term(child) for line in node.body for child in line.children()))
        self.scope.current = before
        return result


def _is_noted(key: str, value: ir.Constant) -> bool:
    """Of constants, a flag of a state and the task of a row of Celery's table are searched for."""
    return key == "task" or value.value is True


def extent(node: Node) -> tuple[int, int]:
    return node.start, node.end


def computed(terms: list[Term]) -> Term:
    return Computed(terms) if any(terms) else None
