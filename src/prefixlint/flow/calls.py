"""The call graph. Where a receiver's class is not known, a method's name and signature decide."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from prefixlint.flow.index.facts import (
    Arguments,
    Call,
    Joined,
    Local,
    Member,
    Piece,
    Term,
    last_names,
    variable,
)
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import External, Instance, Meaning, Symbols
from prefixlint.source.syntax.ir import Passing

# On an object of unknown class, these are taken to be the methods of the built-in types.
_BUILTIN_METHODS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind))
_UNIONS = (External("typing.Optional"), External("typing.Union"))
_MANY_METHODS = 10  # that one call may reach
_STRUCTURAL = (".Protocol", ".TypedDict")  # bases whose classes any object may pass for


class Edge(NamedTuple):
    caller: Unit
    call: Call
    handed: int | None  # the callee is this argument, as of an executor or a retry helper

    @property
    def arguments(self) -> Arguments:
        return self.call.arguments[0 if self.handed is None else self.handed + 1 :]

    @property
    def callee(self) -> Term:
        return self.call.callee if self.handed is None else self.call.arguments[self.handed][1]

    @property
    def receiver(self) -> Term:
        return self.callee.owner if isinstance(self.callee, Member) else None


def fits(function: Unit, arguments: Arguments) -> bool:
    """Whether a function's signature takes these arguments."""
    parameters, keywords = function.parameters, [keyword for keyword, _ in arguments]
    kinds, count = [parameter.passing for parameter in parameters], keywords.count(None)
    if Passing.VARARGS not in kinds and count > kinds.count(Passing.PLAIN):
        return False
    named = set(keywords) - {None, "*", "**"}
    if Passing.KEYWORDS not in kinds and not named <= {p.name for p in parameters}:
        return False
    return bool({"*", "**"} & set(keywords)) or all(
        parameter.name in named
        for position, parameter in enumerate(parameters)
        if parameter.required and parameter.passing in (Passing.PLAIN, Passing.KEYWORD_ONLY)
        if position >= count or parameter.passing is Passing.KEYWORD_ONLY
    )


class CallGraph:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.index = symbols, symbols.index
        self.callees, self.callers = cache(self._callees), cache(self._callers)
        self.method, self._position = cache(self._method), cache(self._position_now)
        self._handed_targets, self._fitting = cache(self._handed_now), cache(self._fitting_now)
        self.methods_named, self._uses = cache(self._methods_named), cache(_uses)
        self._by_target, self._own_typed = cache(self._by_target_now), cache(self._own_typed_now)

    def _callees(self, unit: Unit, call: Call) -> list[Unit]:
        """The functions and classes that a call may reach."""
        return self._targets(unit, call.callee, call.arguments)

    def _targets(self, unit: Unit, callee: Term, arguments: Arguments) -> list[Unit]:
        meanings = self.symbols.meanings(unit, callee)
        found = [target for meaning in meanings for target in self._callable(meaning)]
        if isinstance(callee, Member) and (not meanings or any(map(self._is_protocol, found))):
            if not meanings and self._is_a_librarys(unit, callee):
                return []
            by_name = self._fitting(callee.name, tuple((key, None) for key, _ in arguments))
            found += [m for m in by_name if m not in found and self._takes(m, unit, arguments)]
        return found

    def doubt(self, edge: Edge) -> int | None:
        """How much of a guess its targets are. None if the name says next to nothing."""
        unit, callee = edge.caller, edge.callee
        count = len(self.targets(edge))
        if self.symbols.meanings(unit, callee):
            return int(count > _MANY_METHODS)
        is_compound = "_" in named(unit, callee).strip("_")
        return 1 if count <= 2 else 2 if is_compound and count <= _MANY_METHODS else None

    def targets(self, edge: Edge) -> list[Unit]:
        is_direct = edge.handed is None
        return self.callees(edge.caller, edge.call) if is_direct else self._handed_targets(edge)

    def _takes(self, method: Unit, unit: Unit, arguments: Arguments) -> bool:
        """Not if it asks for an object of the project, and is given text or a library's."""
        return not any(
            how == "" and self._is_foreign(unit, term)
            for name in self._own_typed(method)
            for how, term in self.given_for(method, name, arguments)
        )

    def _own_typed_now(self, method: Unit) -> list[str]:
        """The parameters that are declared to be of the project's classes, and nothing else."""
        found = []
        for parameter in method.parameters:
            declared = method.facts.annotations.get(parameter.name)
            kinds = self.symbols.meanings(method.parent or method, declared)
            kinds = [kind for kind in kinds if kind not in _UNIONS]
            if kinds and all(isinstance(k, Unit) and self._is_nominal(k) for k in kinds):
                found.append(parameter.name)
        return found

    def _is_nominal(self, cls: Unit) -> bool:
        bases = (base for c in self.symbols.lineage(cls) for base in self.symbols.bases(c))
        return cls.is_class and not any(
            isinstance(base, External) and base.name.endswith(_STRUCTURAL) for base in bases
        )

    def _is_foreign(self, unit: Unit, term: Term) -> bool:
        """The standard library does not count, since it copies and holds any object."""
        meanings = self.symbols.meanings(unit, term)
        outside = [m.name.partition(".")[0] for m in meanings if isinstance(m, External)]
        is_text = type(term) is Joined and any(type(part) is Piece for part in term.terms)
        return is_text or (
            len(outside) == len(meanings) > 0 and sys.stdlib_module_names.isdisjoint(outside)
        )

    def _is_a_librarys(self, unit: Unit, callee: Member) -> bool:
        """`self.name`, where only a base class from outside the project can supply that."""
        symbols, cls = self.symbols, unit.owner
        if cls is None or variable(callee.owner) != unit.receiver or symbols.descendants(cls):
            return False
        lineage, names = symbols.lineage(cls), {callee.name, "__getattr__"}
        return any(isinstance(b, External) for c in lineage for b in symbols.bases(c)) and all(
            names.isdisjoint([*c.facts.bindings, *c.facts.annotations, *symbols.assignments(c)])
            for c in lineage
        )

    def _handed_now(self, edge: Edge) -> list[Unit]:
        return self._targets(edge.caller, edge.callee, edge.arguments)

    def _fitting_now(self, name: str, arguments: Arguments) -> list[Unit]:
        return [method for method in self.methods_named(name) if fits(method, arguments)]

    def _callable(self, meaning: Meaning) -> list[Unit]:
        if isinstance(meaning, Instance):
            # One that cannot be called is the class itself, declared as `type[Class]`.
            return [self.method(meaning.cls, "__call__") or meaning.cls]
        return [meaning] if isinstance(meaning, Unit) and meaning.parent else []

    def _is_protocol(self, method: Unit) -> bool:
        bases = self.symbols.bases(method.owner) if method.owner else ()
        return any(isinstance(b, External) and b.name.endswith(".Protocol") for b in bases)

    def _method(self, cls: Unit, name: str) -> Unit | None:
        """As the class or its nearest ancestor defines it."""
        holder = next((c for c in self.symbols.lineage(cls) if name in c.facts.bindings), None)
        found = self.symbols.meanings(holder, name) if holder else ()
        return next((m for m in reversed(found) if isinstance(m, Unit) and m.is_function), None)

    def _methods_named(self, name: str) -> list[Unit]:
        if name in _BUILTIN_METHODS:
            return []
        units = self.index.search("defined", (name,))
        return [unit for unit in units if unit.name == name and unit.owner and not unit.is_property]

    def uses(self, names: set[str]) -> Iterator[Edge]:
        """The calls that are made to, or are handed, something of one of these names."""
        for unit in self.index.search("called", names):
            table = self._uses(unit)
            yield from dict.fromkeys(
                e for name in sorted(names & table.keys()) for e in table[name]
            )

    def _callers(self, target: Unit) -> list[Edge]:
        """Those of `__init__` include the calls of each class that has it."""
        symbols, wanted = self.symbols, {target}
        if target.name == "__init__" and target.owner:
            family = (target.owner, *symbols.descendants(target.owner))
            wanted.update(cls for cls in family if self.method(cls, "__init__") is target)
        elif target.is_class:
            wanted.update(symbols.descendants(target))
        names = set().union(*(self.index.with_aliases(unit.name) for unit in wanted))
        if makes_objects := any(unit.is_class for unit in wanted):
            names.add("cls")
        numbered = {
            (edge.caller.place, name, number): edge
            for name in names
            for unit in wanted
            for number, edge in self._by_target(name, makes_objects).get(unit, ())
        }
        found = dict.fromkeys(numbered[key] for key in sorted(numbered))
        # An object that is passed on is not called, though it could be.
        return [edge for edge in found if edge.handed is None or target.name != "__call__"]

    def _by_target_now(self, name: str, makes_objects: bool) -> dict[Unit, list[tuple[int, Edge]]]:
        """Many methods share a name, and with it these calls. Each is numbered, for their order."""
        table: dict[Unit, list[tuple[int, Edge]]] = {}
        for number, edge in enumerate(self.uses({name})):
            unit, call, handed = edge
            if handed is None:
                targets = self.callees(unit, call)
            elif makes_objects and "partial" not in last_names(call.callee):
                continue
            elif edge.arguments or self.symbols.meanings(unit, edge.callee):
                targets = self._handed_targets(edge)
            else:
                continue
            for target in targets:
                table.setdefault(target, []).append((number, edge))
        return table

    def given_for(
        self, target: Unit, name: str, arguments: Arguments
    ) -> Iterator[tuple[str, Term]]:
        """The arguments that may fill a parameter, or a field of a class, each with how.

        That is "" for the value itself, "**" for a dict that may hold it, and a keyword for one
        entry of a `**` parameter.
        """
        order, passing, own = self._position(target, name)
        for position, (keyword, term) in enumerate(arguments):
            if keyword == "**":
                yield "" if passing is Passing.KEYWORDS else keyword, term
            elif passing is Passing.KEYWORDS:
                if keyword not in (None, "*") and keyword not in order:
                    yield keyword or "", term
            elif keyword == name or (keyword == "*" and position <= own):
                yield "", term
            elif keyword is None and passing is not Passing.KEYWORD_ONLY:
                if position == own or (passing is Passing.VARARGS and position > own):
                    yield "", term

    def _position_now(self, target: Unit, name: str) -> tuple[list[str], Passing, int]:
        """The names that a call may fill, how this one is passed, and its place among them."""
        if target.is_class and (initialiser := self.method(target, "__init__")):
            target = initialiser
        if target.is_class:
            lineage = reversed(self.symbols.lineage(target))
            order = list(dict.fromkeys(n for cls in lineage for n in cls.facts.annotations))
            passing = Passing.PLAIN
        else:
            order = [parameter.name for parameter in target.parameters]
            passing = next((p.passing for p in target.parameters if p.name == name), Passing.PLAIN)
        return order, passing, order.index(name) if name in order else -1


def named(unit: Unit, term: Term) -> str:
    """The name of an argument that is a variable or an attribute."""
    while type(term) is Local and not term.name:
        term = unit.facts.values[term.value].term
    return term.name if type(term) is Member else variable(term)


def _uses(unit: Unit) -> dict[str, list[Edge]]:
    table: dict[str, list[Edge]] = {}
    for call in unit.facts.calls:
        for name in last_names(call.callee):
            table.setdefault(name, []).append(Edge(unit, call, None))
        for position, (keyword, term) in enumerate(call.arguments):
            if (name := named(unit, term)) and keyword not in ("*", "**"):
                table.setdefault(name, []).append(Edge(unit, call, position))
    return table
