"""Reduce calls and assignments to terms, with what they change."""

from __future__ import annotations

from prefixlint.conventions import suggests
from prefixlint.flow.index import shapes
from prefixlint.flow.index.facts import (
    Call,
    Changed,
    Entry,
    Local,
    Member,
    Ordered,
    Piece,
    Record,
    Result,
    Shaped,
    Term,
    Unlikely,
    Words,
    Write,
    last_names,
    union,
    variable,
)
from prefixlint.flow.index.seeds import (
    LOOSE_NAME,
    NAME,
    SHAPE,
    role_of_keyword,
    role_of_name,
)
from prefixlint.flow.index.terms import Terms, extent
from prefixlint.frameworks import FLOWS, FRAMEWORKS
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.bindings import ADDERS
from prefixlint.source.syntax.ir import Node

Arguments = list[tuple[str | None, Term]]

_REMOVERS = frozenset({"pop", "popleft", "remove", "discard"})
# Keywords whose value counts.
_READ_BY_NAME = frozenset({"sort_keys", "option", "maxlen", "hour", "strategy"})
_SHELLS = frozenset({"check_output", "getoutput", "popen", "Popen"})


def _command(line: Node) -> Term:
    """The program that a command line runs."""
    first = line.elements[0] if type(line) is ir.Display and line.elements else line
    return Words(*extent(line), (ir.string(first) or "").partition(" ")[0][:40], 0)


def _fills_slot(target: Node) -> bool:
    """Whether it is an item of a list, which a loop may assign in any order."""
    if type(target) is not ir.Subscript:
        return False
    return type(target.key) is ir.Subscript or suggests("history", ir.last_name(target.owner))


def _takes_whole_list(function: str, keyword: str | None) -> bool:
    """As against turns that it adds to a conversation."""
    adds = function in ADDERS or suggests("message-maker", function)
    return not adds and any(suggests("asks-model", name) for name in (function, keyword or ""))


class Effects(Terms):
    def onCall(self, node: ir.Call, is_statement: bool = False) -> Term:
        callee, name = self.term(node.callee), ir.last_name(node.callee)
        arguments = self._arguments(node, name)
        if is_statement and type(callee) is Member and name not in ADDERS and arguments:
            arguments[0] = arguments[0][0], self._in_loops(arguments[0][1], suggests("adds", name))
        called = last_names(callee)
        called += filter(None, (ir.last_name(given.value) for given in node.arguments))
        self.scope.mention(self.scope.names.called, called)
        self.facts.calls.append(Call(*extent(node), callee, arguments))
        result: Term = Result(len(self.facts.calls) - 1)
        if type(node.callee) is ir.Attribute and type(callee) is Member:
            if name in ADDERS or name in _REMOVERS or name in ("sort", "write"):
                self._change_by(node, node.callee.owner, name, arguments)
            if name in ("get", "pop", "setdefault") and node.arguments:
                if ir.string(key := node.arguments[0].value):
                    default = arguments[1][1] if len(arguments) > 1 else None
                    return union(self.entry(node, callee.owner, key), default and Unlikely(default))
        if (
            name == "getattr"
            and len(arguments) > 1
            and (field := ir.string(node.arguments[1].value))
        ):
            return union(
                Member(*extent(node), arguments[0][1], field), *dict(arguments[2:]).values()
            )
        if is_statement and name not in FRAMEWORKS.log_levels and name not in ADDERS:
            self._may_change(node, arguments)
        if arguments and (speaker := shapes.speaker_of_call(node)):
            texts = (term for key, term in arguments if not key or suggests("message-text", key))
            result = self.turn(node, result, speaker, union(*texts))
            if suggests("instructions", name) or (is_statement and self._begins_conversation()):
                self.seeds.place(result, True)
        return result

    def _in_loops(self, argument: Term, is_added: bool) -> Term:
        """What a method is given in a loop may be kept in that order."""
        for items, at in self.scope.loops if argument else ():
            argument = Ordered(*extent(at), argument, items, not is_added) if items else argument
        return argument

    def _begins_conversation(self) -> bool:
        return self.facts.name == "__init__" or suggests("prompt", self.facts.name)

    def _arguments(self, node: ir.Call, name: str) -> Arguments:
        keywords = [given.keyword or "" for given in node.arguments]
        is_for_model = any(keywords) and (
            any(suggests("agent", one) for one in (self.bases if name == "__init__" else [name]))
            or name in FLOWS.overrides
            or sum(suggests("request-keyword", keyword) for keyword in keywords) > 1
            or any(suggests("system-text", keyword) for keyword in keywords)
        )
        is_report = name[:1].isupper() and suggests("report", name)
        fills = suggests("fills-template", name) or name == "replace"
        is_system = any(shapes.names_system_template(given.value) for given in node.arguments[:1])
        arguments: Arguments = []
        for position, given in enumerate(node.arguments):
            keyword, at = given.keyword, given.value
            term = None if self.marks(keyword, at) else self.term(at)
            if not position and (name in _SHELLS or ir.dotted(node.callee) == "subprocess.run"):
                term = _command(at)
            elif type(at) is ir.Constant and (keyword in _READ_BY_NAME or name == "format"):
                term = Words(*extent(at), str(at.value)[:40], 0)
            elif term and is_system and keyword:
                term = self.seeds.of(("system", LOOSE_NAME), Piece(*extent(at), term, True), at)
            elif term and keyword == "description" and suggests("tool-class", name):
                term = self.seeds.of(("tools", NAME), term, at)
            elif term and fills and keyword != "**":
                term = Piece(*extent(at), term, prose=True)
            elif term and keyword not in (None, "*", "**"):
                if name in FLOWS.overrides and type(node.callee) is ir.Attribute:
                    term = self.scope.placed(term, ir.dotted(node.callee.owner))
                elif suggests("fills-later", name):
                    term = self.keyed(keyword or "", term, at)
                role = None if is_report else role_of_keyword(keyword or "", is_for_model)
                term = self.seeds.of(role, term, at)
            elif term and self._is_for_builder(node.callee):
                term = self.scope.shared(term, at)
                message = self.turn(at, None, "system", term)
                if suggests("instructions", ir.dotted(node.callee)):
                    self.seeds.place(message, True)
            elif term and not position:
                term = self._first_argument(node.callee, term, at)
            if type(at) is ir.Display and at.kind == "list" and _takes_whole_list(name, keyword):
                self.seeds.place(term, True)
            arguments.append((keyword, term))
        return arguments

    def _is_for_builder(self, callee: Node) -> bool:
        owner = callee.owner if type(callee) is ir.Attribute else None
        if suggests("adds", ir.last_name(callee)) and suggests("system-text", ir.last_name(owner)):
            return True
        return shapes.builds_system_message(owner) or ir.last_name(owner) in self.seeds.builders

    def _first_argument(self, callee: Node, term: Term, at: Node) -> Term:
        name = ir.last_name(callee)
        if suggests("tool-adder", name):
            return self.seeds.of(("tools", LOOSE_NAME), self._in_loops(term, True), at)
        if suggests("tool-binder", name):
            return self.seeds.of(("tools", SHAPE), term, at)
        if suggests("system-setter", name) and not shapes.speaker_of_class(name):
            return self.seeds.of(("system", NAME), term, at)
        is_run = type(callee) is ir.Attribute and name in FRAMEWORKS.agent_runners
        if is_run and not suggests("history", shapes.known_as(at)):
            return self.seeds.of(("turn", LOOSE_NAME), term, at)
        if suggests("shown-to-user", name):
            self.seeds.place(term, False)
        return term

    def _may_change(self, node: ir.Call, arguments: Arguments) -> None:
        """A call that is made for its effect may fill what it is given."""
        position, callee = len(self.facts.calls) - 1, node.callee
        for name in dict.fromkeys(term.name for _, term in arguments if type(term) is Local):
            if name:
                self._grow(name, self.scope.placed(Changed(position, name), name), node, False)
        for _, term in arguments:
            if type(term) is Member and variable(term.owner) == "self":
                self.facts.lent.setdefault(term.name, []).append(Changed(position, term.name))
        if type(callee) is ir.Attribute and type(callee.owner) is ir.Name:
            if suggests("adds", callee.name) and callee.owner.id in self.scope.current:
                self._grow(callee.owner.id, Changed(position, ""), node, is_seed=False)

    def _change_by(self, node: ir.Call, owner: Node, method: str, arguments: Arguments) -> None:
        first = node.arguments[0].value if node.arguments else None
        key = ir.string(first)
        values = [term for keyword, term in arguments if keyword in (None, "*", "**")]
        value = union(*values)
        if method == "sort":
            if type(owner) is ir.Name and owner.id in self.scope.current:
                self.scope.change(owner.id, Result(len(self.facts.calls) - 1), node, replaces=True)
            return self._write(node, self.term(owner), method, None)
        if method in _REMOVERS:
            self.note_removal(*node.children())
            is_oldest = type(first) is ir.Constant and first.value in (0, 1)
            slides = method == "popleft" or (method == "pop" and is_oldest)
            slides = slides and self.is_too_long(owner)
            value = Shaped(*extent(node), None, "window") if slides else None
        elif method == "setdefault" and key:
            value = None if self.marks(key, node) else Record(*extent(node), [(key, value)])
        elif method == "update":
            named = [pair for pair in arguments if pair[0] not in (None, "**")]
            value = union(value, Record(*extent(node), named) if named else None)
        elif method == "insert":
            value = union(*values[1:])
            self.seeds.place(value, type(first) is ir.Constant and first.value in (0, 1))
        elif value:
            self.seeds.place(value, self._has_no_turns(owner))
            self.seeds.emptied.discard(ir.dotted(owner))
        self.put_into(owner, self.scope.placed(value, ir.dotted(ir.base(owner))), node, method)
        return None

    def _has_no_turns(self, owner: Node) -> bool:
        if suggests("shown-to-user", ir.last_name(owner)):
            return False
        if type(owner) is ir.Name:
            return self.seeds.has_no_turns(self.term(owner))
        return ir.dotted(owner) in self.seeds.emptied or self._begins_conversation()

    def _write(self, at: Node, target: Term, method: str, value: Term) -> None:
        self.facts.writes.append(Write(*extent(at), target, method, value))
        self.scope.mention(self.scope.names.written, last_names(target))

    def _grow(self, name: str, value: Term, at: Node, is_seed: bool = True) -> None:
        if value is not None:
            value = self.scope.shared(value, at)
            version = self.scope.change(name, value, at)
            self.seeds.add(role_of_name(name) if is_seed else None, version)
            if any(parameter.name == name for parameter in self.facts.parameters):
                self.facts.changes.setdefault(name, []).append(value)

    def put_into(self, holder: Node, value: Term, at: Node, method: str) -> None:
        """Add to what an expression holds, or with "=" replace that."""
        target, is_written = self.term(holder), False
        while True:
            match holder:
                case ir.Name(id=name):
                    if name in self.scope.current:
                        self._grow(name, value, at)
                    if not is_written and (name not in self.scope.current or not self.facts.parent):
                        self._write(at, target, method, value)
                    return
                case ir.Attribute(owner=owner, name=name) if not is_written:
                    value = self.seeds.of(role_of_name(name), value, at)
                    value = value and self.scope.shared(value, at)
                    self._write(at, target, method, value)
                    if ir.dotted(owner) in ("self", "cls"):
                        return
                    key, is_written = name, True
                case ir.Attribute(owner=owner, name=name):
                    key = name
                case ir.Subscript(owner=owner, key=index):
                    key = ir.string(index) or ""
                case ir.Call(callee=ir.Attribute(owner=owner), arguments=[first, *_]):
                    key = ir.string(first.value) or ""
                case _:
                    return
            value = Record(*extent(at), [(key, value)]) if key and value else value
            holder = owner

    def store(self, target: Node, value: Term, at: Node, method: str = "=") -> None:
        scope = self.scope
        if type(target) is ir.Name and target.id not in scope.outer:
            self.bind(target.id, value, at)
        elif isinstance(target, ir.Display | ir.Starred):
            value = value and scope.shared(value, at)
            for position, element in enumerate(filter(None, target.children())):
                self.store(
                    element, value and Entry(*extent(element), value, str(position)), element
                )
        elif type(target) is ir.Subscript and self.marks(ir.string(target.key), at):
            self._write(at, self.term(target), method, None)
        else:
            self._note_alias(ir.last_name(target), value)
            if getattr(at, "value", None) is True and suggests("marker-flag", ir.last_name(target)):
                self.note_marker(at)
            if (doubt := self._doubt_of_system_text(target)) is not None:
                value = self.seeds.of(("system", doubt), value, at)
            elif self.seeds.has_no_turns(value):
                self.seeds.emptied.add(ir.dotted(target))
            value = scope.placed(value, ir.dotted(ir.base(target)), not _fills_slot(target))
            if type(target) is ir.Subscript and (key := ir.string(target.key)):
                value = self.keyed(key, self.seeds.of(role_of_keyword(key, True), value, at), at)
            elif type(target) is ir.Subscript:
                value = union(value, self.as_key(target.key))
                if value and not _fills_slot(target):
                    value = Record(*extent(at), [(None, value)])
            self.put_into(target, value, at, method)

    def _doubt_of_system_text(self, target: Node) -> int | None:
        """If it is the first message of a history, or the text of one that is the system's."""
        is_text = suggests("message-text", shapes.known_as(target))
        holder = (
            target.owner if is_text and isinstance(target, ir.Attribute | ir.Subscript) else target
        )
        if type(holder) is ir.Subscript and type(holder.key) is ir.Constant:
            if holder.key.value == 0 and suggests("history", shapes.known_as(holder.owner)):
                return None if self.scope.speaker == "user" else SHAPE
        is_system = self.scope.speaker == "system" or suggests(
            "system-text", shapes.known_as(holder)
        )
        return NAME if holder is not target and is_system else None

    def bind(self, name: str, value: Term, at: Node | None) -> None:
        scope = self.scope
        if at and value and scope.speaker == "user" and scope.loops:
            value = Shaped(*extent(at), value, "latest")
        version = scope.assign(name, value, at)
        if shapes.builds_system_message(at):
            self.seeds.builders.add(name)
        if value is not None:
            self._note_alias(name, value)
            self.seeds.add(role_of_name(name), version)
            if type(at) is ir.Display and len(at.elements) == 1 and suggests("history", name):
                self.seeds.place(value, True)
        if self.facts.kind == "class":
            scope.mention(scope.names.defined, [name])

    def _note_alias(self, name: str, value: Term) -> None:
        if type(value) is Result and "partial" in last_names(self.facts.calls[value.call].callee):
            value = union(*(term for _, term in self.facts.calls[value.call].arguments[:1]))
        entries = [one for _, one in value.entries] if type(value) is Record else []
        for original in last_names(union(value, *map(self.scope.unshared, entries))):
            if original != name and name:
                self.scope.names.aliases.setdefault(original, set()).add(name)
