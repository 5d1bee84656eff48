"""The evidence that a value differs from one request to the next."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from prefixlint.conventions import suggests
from prefixlint.flow import vertices as bits
from prefixlint.flow.calls import named
from prefixlint.flow.index.facts import (
    Call,
    Computed,
    Each,
    Given,
    Located,
    Member,
    Piece,
    Result,
    Term,
    Value,
    known_as,
)
from prefixlint.flow.index.files import Unit
from prefixlint.flow.search import Keys, Search, Visit, path_of
from prefixlint.flow.values import ValueGraph
from prefixlint.flow.vertices import Source, Vertex, Way
from prefixlint.frameworks import FLOWS
from prefixlint.prompt.candidate import SURE
from prefixlint.prompt.request import CauseKind

LOOP = "the variable of the loop"


class RequestData:
    def __init__(self, graph: ValueGraph, turns: Iterable[Visit]) -> None:
        """`turns` is the search from the user's turns."""
        self._graph, self.behind = graph, cache(self._behind)
        self._inputs: dict[tuple[Vertex, Keys], int] = {}
        for visit in turns:
            if type(visit.vertex.term) is Given and visit.summary is None:
                if (doubt := _doubt_of_input(visit)) is not None:
                    self._inputs.setdefault((visit.vertex, visit.keys), doubt)

    def at(self, visit: Visit) -> Source | None:
        """What shows the value of a visit to be request data."""
        vertex, term = visit.vertex, visit.vertex.term
        if not visit.sought & bits.DATA:
            return None
        if vertex.source and vertex.source.kind is CauseKind.DATA:
            return vertex.source
        if type(term) is Given:
            return None if visit.summary else self._of_parameter(visit)
        if type(term) is Each:
            return _of_loop(visit, term)
        name = vertex.name
        if type(term) is Member and suggests("tool-arguments", name):
            is_stored = any(hop.vertex.is_shared for hop in path_of(visit))
            if is_stored and suggests("tool-call", named(vertex.unit, term.owner)):
                return _data("what the model passes to a tool", 1)
        is_named = name and vertex.at and suggests("input", name)
        if is_named and not (type(term) is Value and type(term.term) is Given):
            return _data(f"`{name}`", 2)
        if type(term) is Call and any(key == "query" and value for key, value in term.arguments):
            return Source(CauseKind.DATA, "what is found for the query", 2, in_conversation=True)
        name = named(vertex.unit, term.callee) if type(term) is Call else name
        if name and vertex.at and visit.role == "system" and suggests("changing-state", name):
            return Source(CauseKind.DATA, f"`{name}`", 2, weak=True, in_conversation=True)
        return None

    def _of_parameter(self, visit: Visit) -> Source | None:
        vertex, keys, name = visit.vertex, visit.keys, visit.vertex.name
        has_callers = self._graph.calls.callers(vertex.unit)
        if has_callers and not self._graph.passed(vertex.unit, name):
            return None  # they all pass a constant
        doubts = [self._inputs.get((vertex, keys[:size])) for size in range(len(keys) + 1)]
        last = keys[-1] if keys else name
        if any(suggests(row, one) for row in ("tools", "not-input") for one in (name, last)):
            return None
        if suggests("input", name) or suggests("input", last):
            doubts.append(1)
        elif suggests("perhaps-input", last):
            is_loose = visit.role == "system" or bool(keys)
            doubts.append(2 if keys and suggests("event", name) else 3 + is_loose)
        doubt = min((doubt for doubt in doubts if doubt is not None), default=None)
        return None if doubt is None else _data(f"`{'.'.join((name, *keys))}`", doubt)

    def _behind(self, test: Vertex, guess: int) -> tuple[list[Visit], Source, int] | None:
        """The surest path from request data to a test, its evidence and its doubt."""
        seed = Visit(test, "tools", bits.DATA, (), guess, 0)
        best: tuple[list[Visit], Source, int] | None = None
        for visit in Search(self._graph, SURE - 1, follows_tests=True).visits([seed]):
            if best and visit.doubt >= best[2]:
                break
            source = self.at(visit) or self._of_search(visit)
            if source and source.what != LOOP and source.doubt <= SURE:
                path = path_of(visit)
                is_of_id = any(suggests("stamp", hop.vertex.name) for hop in path)
                doubt = visit.doubt + source.doubt
                is_look_up = guess > 0
                is_presence = not is_look_up and _asks_only_presence(path, source)
                doubt += SURE * (is_of_id or is_presence)
                if not best or doubt < best[2]:
                    best = path, source, doubt
        return best

    def _of_search(self, visit: Visit) -> Source | None:
        """`"word" in text.lower()` searches free text, which is seldom a setting."""
        term, unit = visit.vertex.term, visit.vertex.unit
        text = self._graph.vertex(unit, term.searches) if type(term) is Computed else None
        while text and type(text.term) is Value:
            text = self._graph.vertex(unit, text.term.term)
        if text and type(call := text.term) is Call and type(call.callee) is Member:
            is_setting = any(suggests("setting", name) for name in _names(unit, call.callee.owner))
            if call.callee.name in ("lower", "casefold") and not is_setting:
                return _data("a text that is searched for words", 3)
        return None


def _names(unit: Unit, term: Term) -> list[str]:
    """Of a call, those of its function and its arguments, as in `str(error)`."""
    if type(term) is not Result:
        return known_as(term)
    call = unit.facts.calls[term.call]
    return [name for one in (call.callee, *dict(call.arguments).values()) for name in known_as(one)]


def _data(what: str, doubt: int) -> Source:
    return Source(CauseKind.DATA, what, doubt)


def _doubt_of_input(visit: Visit) -> int | None:
    """That a parameter which goes into the user's turn is what the user said."""
    name = visit.keys[-1] if visit.keys else visit.vertex.name
    if any(suggests(row, name) for row in ("setting", "system-text", "history", "system-keyword")):
        return None
    if suggests("input", name) or suggests("perhaps-input", name):
        return visit.doubt
    path = path_of(visit)
    is_in_words = any(type(hop.vertex.term) is Piece for hop in path)
    is_far = path[-1].vertex.unit is not visit.vertex.unit
    return visit.doubt + 1 + 2 * is_in_words + is_far


def _of_loop(visit: Visit, loop: Each) -> Source | None:
    """The variable of a loop that holds the call, or the call that leads to it."""
    unit = visit.vertex.unit
    if visit.summary:
        return None
    path = path_of(visit)
    way_on: Located | None = path[-1].vertex.at if path[-1].vertex.unit is unit else None
    for hop in path:
        if hop.vertex.is_shared:
            return None
        if hop.flow and hop.flow.call and hop.flow.way is not Way.RETURN and not hop.entered_at:
            way_on = hop.flow.call.call
            break
    if way_on is None or not loop.start <= way_on.start < loop.end:
        return None
    name = visit.previous.vertex.name if visit.previous else ""
    if suggests("counter", name):
        return Source(CauseKind.DATA, f"the counter `{name}`", 1, weak=True)
    is_plain = way_on is path[-1].vertex.at and not suggests("setting", name)
    return _data(LOOP, 2 if is_plain and not suggests("attempt", name) else 4)


def _asks_only_presence(path: list[Visit], source: Source) -> bool:
    """Most requests answer alike whether they have a value at all. A flag of a state is no such."""
    is_flag = any(hop.vertex.is_shared for hop in path) and source.in_conversation
    calls = (named(v.unit, v.term.callee) for hop in path if type((v := hop.vertex).term) is Call)
    is_asked = any(name not in FLOWS.prints and name not in FLOWS.copies for name in calls)
    return not (is_flag or is_asked or any(type(hop.vertex.term) is Computed for hop in path))
