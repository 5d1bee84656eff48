"""Which parameters of a function become a given list, such as the tools that it sends.

Unlike `reach.py`, this follows only what keeps a list's items and their order: copies, filters,
conversions item by item, and the dicts and objects that hold it. It tracks the keys on the way.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from prefixlint.flow.calls import Arguments, CallGraph, Edge
from prefixlint.flow.index.facts import (
    Call,
    Defined,
    Entry,
    Member,
    Record,
    Result,
    Source,
    Term,
    Union,
    last_names,
    parts,
)
from prefixlint.flow.index.files import Unit

Path = tuple[str, ...]  # attributes and keys
_LONGEST_PATH = 3
_CALL_DEPTH = 8
_MOST_VISITS = 20_000  # terms for one question. Among very many files, a name leads everywhere
# Functions and methods whose result holds what their arguments, or their object, holds.
_KEEPING = frozenset(
    """list tuple dict set sorted reversed enumerate zip map filter chain cast copy deepcopy replace
    dumps asdict vars model_dump model_copy values items encode""".split()
)


class Carrier(NamedTuple):
    function: Unit | None  # None where the last key is seen to be written
    parameter: str = ""
    path: Path = ()
    sorts: bool = False


Summaries = dict[tuple[Unit, str | None, Path], list[Carrier]]


class Carriers:
    """Asks each question once."""

    def __init__(self, calls: CallGraph, depth: int = _CALL_DEPTH) -> None:
        self.calls, self.depth, self.whole = calls, depth, Summaries()
        self.of_edge, self.fillers = cache(self._of_edge), cache(self._fillers)
        self.is_field = cache(self._is_field)
        self.visits = 0  # terms, over all questions

    def of(self, unit: Unit, term: Term, path: Path) -> Iterator[Carrier]:
        return _Tracer(self).of(unit, term, path)

    def _of_edge(self, edge: Edge, callee: Unit, name: str, path: Path) -> list[Carrier]:
        return list(dict.fromkeys(_Tracer(self).of_edge(edge, callee, name, path)))

    def _fillers(self, unit: Unit, name: str) -> list[tuple[Call, Unit, str]]:
        """The helpers and own methods that write into a variable, each with its name there."""
        given = [
            (call, callee, parameter)
            for call in unit.calls_given.get(name, ())
            for callee in self.calls.callees(unit, call)
            for parameter in callee.writes_through
            if ("", name) in self.calls.given_for(callee, parameter, call.arguments)
        ]
        return given + [
            (call, method, method.receiver)
            for call in (unit.facts.calls if name == unit.receiver else ())
            if Edge(unit, call, None).receiver == name
            for method in self.calls.callees(unit, call)
            if method.receiver and method.receiver in method.writes_through
        ]

    def _is_field(self, name: str) -> bool:
        """Whether a class of the project keeps a callback under this name."""
        return any(self.calls.index.search(lambda file: file.defined, (name,)))


class _Tracer:
    """Answers one question. What a cycle or a limit has cut short is not shared."""

    def __init__(self, shared: Carriers) -> None:
        self.calls, self._whole, self._shared = shared.calls, shared.whole, shared
        self._summaries: Summaries = {}
        self._cuts, self._last_visit = 0, shared.visits + _MOST_VISITS
        self._seen: set[tuple[Unit, str, Path]] = set()
        self._depth = 0

    def of_edge(self, edge: Edge, callee: Unit, name: str, path: Path) -> Iterator[Carrier]:
        """Of what a caller gives for a parameter of `callee`, its receiver included."""
        if name == callee.receiver:
            return self.of(edge.caller, edge.receiver, path)
        return self._of_arguments(edge.caller, callee, name, path, edge.arguments)

    def _of_arguments(
        self, unit: Unit, callee: Unit, name: str, path: Path, arguments: Arguments
    ) -> Iterator[Carrier]:
        for how, term in self.calls.given_for(callee, name, arguments):
            if how in ("", "**"):
                yield from self.of(unit, term, (name, *path) if how else path)
            elif path[:1] == (how,):
                yield from self.of(unit, term, path[1:])

    def of(self, unit: Unit, term: Term, path: Path) -> Iterator[Carrier]:
        if term is None or len(path) > _LONGEST_PATH:
            return
        if self._is_spent():
            return
        if type(term) is str:
            yield from self._of_variable(unit.declarer(term), term, path)
        elif type(term) is Member:
            yield from self.of(unit, term.owner, (term.name, *path))
        elif type(term) is Entry:
            yield from self.of(unit, term.owner, path if term.key is None else (term.key, *path))
        elif type(term) is Result:
            yield from self._of_result(unit, unit.facts.calls[term.call], path)
        elif type(term) is Union or type(term) is Source:
            for inner in parts(term):
                yield from self.of(unit, inner, path)
        elif type(term) is Record:
            yield from self._of_entries(unit, term.entries, path)
        elif type(term) is Defined:  # a callback stands for what it returns
            callback = unit.siblings[term.scope]
            found = self._summary(callback, None, path)
            yield from (carrier for carrier in found if carrier.function is not callback)

    def _is_spent(self) -> bool:
        self._shared.visits += 1
        is_spent = self._shared.visits > self._last_visit
        self._cuts += is_spent
        return is_spent

    def _of_entries(self, unit: Unit, entries: Arguments, path: Path) -> Iterator[Carrier]:
        by_position = bool(path) and path[0].isdecimal()
        for key, value in entries:
            if path[:1] == (key,):
                yield from [Carrier(None)] * (len(path) == 1)
                yield from self.of(unit, value, path[1:])
            elif key in (None, "**") or (key.isdecimal() and not by_position):
                yield from self.of(unit, value, path)

    def _of_variable(self, unit: Unit, name: str, path: Path) -> Iterator[Carrier]:
        if (unit, name, path) in self._seen or not unit.is_function:
            return
        self._seen.add((unit, name, path))
        found = list(self.of(unit, Union(unit.facts.bindings[name]), path))
        if unit.has_parameter(name):
            found.insert(0, Carrier(unit, name, tuple(key for key in path if not key.isdecimal())))
        sorts = False
        for written, write in unit.writes_through.get(name, ()):
            if path[: len(written)] == written:
                found += [Carrier(None)] * (bool(written) and written == path)
                found += self.of(unit, write.value, path[len(written) :])
                sorts = sorts or write.method == "sort"
        for call, helper, parameter in self._shared.fillers(unit, name) if path else ():
            found += self._through(unit, call, helper, parameter, path)
        yield from dict.fromkeys([c._replace(sorts=True) for c in found] if sorts else found)

    def _of_result(self, unit: Unit, call: Call, path: Path) -> Iterator[Carrier]:
        callees, names = self.calls.callees(unit, call), last_names(call.callee)
        for callee in callees:
            if self._is_spent():
                return
            initialiser = self.calls.method(callee, "__init__") if callee.is_class else None
            if initialiser and path:
                yield from self._through(unit, call, initialiser, initialiser.receiver, path)
            elif callee.is_class and path:
                # A named tuple may be unpacked.
                fields = {str(n): name for n, name in enumerate(callee.facts.annotations)}
                name = fields.get(path[0], path[0])
                yield from self._of_arguments(unit, callee, name, path[1:], call.arguments)
            elif callee.is_function:
                yield from self._through(unit, call, callee, None, path)
        keeps = not _KEEPING.isdisjoint(names)
        if keeps or not callees:
            keywords = [(key, term) for key, term in call.arguments if key not in (None, "*")]
            yield from self._of_entries(unit, keywords, path) if path else ()
        if keeps:
            sources = [term for key, term in call.arguments if key in (None, "*", "update")]
            sources += [call.callee.owner] if isinstance(call.callee, Member) else []
            for carrier in self.of(unit, Union(sources), path):
                yield carrier._replace(sorts=True) if "sorted" in names else carrier
        elif not callees and isinstance(call.callee, str | Member):
            stored = isinstance(call.callee, str) or self._shared.is_field(call.callee.name)
            yield from self.of(unit, call.callee, path) if stored else ()

    def _through(
        self, unit: Unit, call: Call, callee: Unit, variable: str | None, path: Path
    ) -> Iterator[Carrier]:
        for inner in self._summary(callee, variable, path):
            if inner.function is not callee:
                yield inner
                continue
            found = self.of_edge(Edge(unit, call, None), callee, inner.parameter, inner.path)
            yield from (c._replace(sorts=c.sorts or inner.sorts) for c in found)

    def _summary(self, function: Unit, variable: str | None, path: Path) -> list[Carrier]:
        """The carriers of a function's result, or of one of its variables."""
        key = function, variable, path
        if key in self._whole:
            return self._whole[key]
        if key not in self._summaries and self._depth < self._shared.depth and not self._is_spent():
            self._summaries[key], outer, cuts = [], self._seen, self._cuts
            self._seen, self._depth = set(), self._depth + 1
            found = self.of(function, variable or Union(function.facts.returns), path)
            self._summaries[key] = list(dict.fromkeys(found))
            self._seen, self._depth = outer, self._depth - 1
            if self._cuts == cuts:
                self._whole[key] = self._summaries[key]
        else:
            self._cuts += 1
        return self._summaries.get(key, [])
