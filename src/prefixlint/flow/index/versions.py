"""The variables of one scope while its statements are read, and the tests and loops around them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from prefixlint.flow.index.facts import (
    Chosen,
    Facts,
    Local,
    Mentions,
    Names,
    Ordered,
    Speaker,
    Term,
    Union,
    Value,
    union,
)
from prefixlint.source.syntax.ir import Node

Variables = dict[str, int]  # the position of each one's present version


class Test(NamedTuple):
    term: Term
    node: Node


class Versions:
    def __init__(self, facts: Facts, scopes: list[Facts], names: Names) -> None:
        self.facts, self.names, self.position = facts, names, len(scopes)
        self.current: Variables = {}
        self.outer: set[str] = set()  # `global` and `nonlocal` names
        self.tests: list[Test] = []
        self.loops: list[Test] = []  # each with what it runs over
        self.speaker: Speaker | None = None  # what the tests say of the message at hand
        self._assigned: set[int] = set()  # versions that replace the one before
        self._born: dict[str, tuple[int, int]] = {}  # under how many tests and loops
        scopes.append(facts)

    def mention(self, table: Mentions, names: Iterable[str]) -> None:
        for name in names:
            if name not in table:
                table[name] = [self.position]
            elif table[name][-1] != self.position:
                table[name].append(self.position)

    def read(self, name: str) -> Local | str:
        return Local(name, self.current[name]) if name in self.current else name

    def resolved(self, term: Term) -> Term:
        while type(term) is Local:
            term = self.facts.values[term.value].term
        return term

    def unshared(self, term: Term) -> Term:
        while type(term) is Local and not term.name:
            term = self.facts.values[term.value].term
        return term

    def shared(self, term: Term, at: Node) -> Local:
        """A term that may be used in several others."""
        return Local("", self._add("", term, at))

    def _add(self, name: str, term: Term, at: Node | None) -> int:
        start, end = (at.start, at.end) if at else (0, 0)
        self.facts.values.append(Value(start, end, name, term))
        return len(self.facts.values) - 1

    def assign(self, name: str, term: Term, at: Node | None) -> int:
        version = self.current[name] = self._add(name, term, at)
        self.facts.bindings.setdefault(name, []).append(version)
        self._assigned.add(version)
        self._born[name] = len(self.tests), len(self.loops)
        return version

    def change(self, name: str, added: Term, at: Node | None, replaces: bool = False) -> int:
        """The same object, with something more in it."""
        term = added if replaces else union(self.read(name), added)
        self.current[name] = self._add(name, term, at)
        return self.current[name]

    def placed(self, value: Term, holder: str = "", is_in_order: bool = True) -> Term:
        """A value that goes into a variable, under the tests and loops that began after that."""
        tests, loops = self._born.get(holder, (0, 0))
        for test, node in self.tests[tests:]:
            value = Chosen(node.start, node.end, value, test) if test else value
        for items, node in self.loops[loops:] if is_in_order else ():
            value = Ordered(node.start, node.end, value, items) if items else value
        return value

    def merge(self, ways: list[Variables], tests: Iterable[Test] = ()) -> None:
        """Go on with the variables of whichever way was taken."""
        first, *others = ways
        differing: dict[str, list[int]] = {}
        for way in others:
            for name, version in way.items() - first.items():
                differing.setdefault(name, [first[name]] if name in first else []).append(version)
        self.current = first
        for name in sorted(differing):
            versions = list(dict.fromkeys(differing[name]))
            term = union(*(Local(name, version) for version in versions))
            is_assigned = max(versions) in self._assigned
            for test, node in tests if is_assigned and len(versions) > 1 else ():
                term = Chosen(node.start, node.end, term, test) if test else term
            first[name] = self._add(name, term, None) if len(versions) > 1 else versions[0]
            if is_assigned:
                self._assigned.add(first[name])

    def open_loop(self, changed: Iterable[str]) -> dict[str, Union]:
        """A pass may see what the one before has left. `close_loop` says what that is."""
        heads = {name: Union([self.read(name)]) for name in changed if name in self.current}
        for name, head in heads.items():
            self.current[name] = self._add(name, head, None)
        return heads

    def close_loop(self, heads: dict[str, Union], entry: Variables) -> None:
        for name, head in heads.items():
            if self.current.get(name, entry[name]) != entry[name]:
                head.terms.append(self.read(name))
        self.current |= {name: entry[name] for name in heads}
