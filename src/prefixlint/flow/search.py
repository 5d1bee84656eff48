"""Search the value-flow graph backwards, with the least doubt first.

A function that is entered by its result is left only through the call that entered it. Its inside
is searched once, as a summary that serves every call. Keys that are read are matched with keys that
are written. There is no budget: a search ends where its paths become too doubtful.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

from msgspec import Struct, field

from prefixlint.conventions import suggests
from prefixlint.flow import vertices as bits
from prefixlint.flow.calls import Edge
from prefixlint.flow.index.facts import Given, Role, Turn
from prefixlint.flow.values import ValueGraph
from prefixlint.flow.vertices import Flow, Vertex, Way
from prefixlint.prompt.candidate import SURE

Keys = tuple[str, ...]

# Reading a member of an enumeration is slow, and the search does little else.
_COPY, _MIX, _ENCODE, _LOAD = Way.COPY, Way.MIX, Way.ENCODE, Way.LOAD
_RETURN, _TEST = Way.RETURN, Way.TEST
_MOST_KEYS = 2  # behind one another
_CROWD = 8  # callers. Among more, any one says little about a function
_STAMPS = bits.CLOCK | bits.TIME_OF_DAY | bits.RANDOM
SOUGHT_IN: dict[Role, int] = {
    "system": bits.TEXT & ~bits.OFFERED,
    "tools": _STAMPS | bits.ORDER | bits.LIST,
    "history": bits.LIST,
    "turn": bits.DATA,
    "key": _STAMPS,
}


class Summary(Struct, eq=False, gc=False):
    """The search of one function from its result."""

    doubt: int  # with which it was first entered
    calls: list[tuple[Visit, Flow]] = field(default_factory=list)
    exits: list[Visit] = field(default_factory=list)  # at its parameters


class Visit(Struct, eq=False, gc=False):
    vertex: Vertex
    role: Role
    sought: int
    keys: Keys  # under which the value has what is sought
    doubt: int
    rank: int  # of its seed
    summary: Summary | None = None
    previous: Visit | None = None
    flow: Flow | None = None  # by which it was reached
    entered_at: Visit | None = None  # the call, where this is an argument that a summary led to


class Search:
    def __init__(self, graph: ValueGraph, most_doubt: int, follows_tests: bool = False) -> None:
        self._graph, self._most_doubt, self._follows_tests = graph, most_doubt, follows_tests
        self._queue: list[tuple[int, int, int, Visit]] = []
        self._seen: dict[object, int] = {}
        self._summaries: dict[object, Summary] = {}
        self._ticks = count()

    def visits(self, seeds: Iterable[Visit]) -> Iterator[Visit]:
        for seed in seeds:
            self._add(seed)
        while self._queue:
            visit = heapq.heappop(self._queue)[3]
            state = visit.vertex, visit.keys, visit.summary, visit.role
            known = self._seen.get(state, 0)
            if visit.sought & ~known:
                self._seen[state] = known | visit.sought
                flows = self._graph.flows(visit.vertex)
                yield visit
                try:
                    if visit.role == "history" or not _is_history(visit):
                        self._go_on(visit, flows)
                except Exception as error:
                    self._graph.failures.note(error, visit.vertex.unit.path)

    def _add(self, visit: Visit) -> None:
        if visit.doubt > SURE:
            if visit.keys:  # most states are these, and few of them ever meet their key
                return
            # The evidence for request data has a doubt of its own.
            visit.sought &= ~bits.DATA
        if visit.doubt <= self._most_doubt and visit.sought & ~bits.MODIFIERS:
            if visit.vertex.is_shared:
                visit.summary = None
            heapq.heappush(self._queue, (visit.doubt, visit.rank, next(self._ticks), visit))

    def _go_on(self, visit: Visit, flows: list[Flow]) -> None:
        vertex, term = visit.vertex, visit.vertex.term
        for flow in flows:
            if flow.way is _RETURN:
                self._enter(visit, flow)
            elif flow.way is not _TEST or self._follows_tests:
                self._step(visit, flow, visit.summary, visit.doubt)
        if type(term) is Given and visit.summary:
            visit.summary.exits.append(visit)
            for caller, entry in visit.summary.calls:
                self._leave(visit, caller, entry)
        elif type(term) is Given and visit.doubt + _toll(visit.sought) <= self._most_doubt:
            passed = self._graph.passed(vertex.unit, term.name)
            toll = _toll(visit.sought) or len(passed) > _CROWD
            for flow, doubt in passed:
                self._step(visit, flow, None, visit.doubt + doubt + toll)
        elif type(term) is Turn and visit.role == "history" and not visit.keys:
            self._open(visit, term)

    def _open(self, visit: Visit, turn: Turn) -> None:
        """Go on into the text of a message. That of a user matters only ahead of a marker."""
        role: Role
        if turn.speaker == "system":
            role, sought, doubt = "system", SOUGHT_IN["system"], doubt_of(turn)
        elif turn.speaker == "user" and self._graph.has_markers:
            role, sought, doubt = "turn", bits.ORDER, SURE + 1
        else:
            return
        if body := self._graph.vertex(visit.vertex.unit, turn.body):
            doubt += visit.doubt
            self._add(Visit(body, role, sought, (), doubt, visit.rank, visit.summary, visit))

    def _step(
        self,
        visit: Visit,
        flow: Flow,
        summary: Summary | None,
        doubt: int,
        entered_at: Visit | None = None,
    ) -> None:
        sought, keys, way = visit.sought & flow.keeps, visit.keys, flow.way
        if not sought or flow.needs & ~visit.sought:
            return
        doubt += flow.doubt + (flow.origin.is_shared and _toll(sought))
        if doubt > self._most_doubt:
            return
        if way is _COPY:
            pass
        elif way is _MIX or way is _TEST:
            if keys:
                return
            doubt += way is _TEST
        elif way is _ENCODE:
            if not keys:
                return
        elif way is _LOAD:
            if len(keys) >= _MOST_KEYS:
                return
            if suggests("setting", flow.key):
                sought &= ~bits.DATA
            keys, doubt = (flow.key, *keys), doubt + len(keys) + 2 * suggests("stamp", flow.key)
        elif keys:
            is_guess = flow.key == bits.ANY_KEY and not _is_fixed_key(keys[0])
            if flow.key != keys[0] and not is_guess:
                return
            keys = keys[1:]
        else:
            if (guess := _doubt_of_printing(visit, flow)) is None or (
                guess and self._follows_tests
            ):
                return
            doubt, sought = doubt + guess, sought & ~bits.OFFERED
            sought &= bits.ALL if suggests("tools-keyword", flow.key) else ~bits.LIST
        sought |= flow.adds
        origin, role, rank = flow.origin, visit.role, visit.rank
        if sought & ~self._seen.get((origin, keys, summary, role), 0):
            self._add(
                Visit(origin, role, sought, keys, doubt, rank, summary, visit, flow, entered_at)
            )

    def _enter(self, visit: Visit, flow: Flow) -> None:
        doubt = visit.doubt + flow.doubt + (visit.summary is not None and _toll(visit.sought))
        if flow.needs & ~visit.sought or doubt > self._most_doubt:
            return
        key = flow.origin, visit.role, visit.sought, visit.keys
        if (summary := self._summaries.get(key)) is None:
            summary = self._summaries[key] = Summary(doubt)
            role, sought, keys = visit.role, visit.sought, visit.keys
            self._add(
                Visit(flow.origin, role, sought, keys, doubt, visit.rank, summary, visit, flow)
            )
        summary.calls.append((visit, flow))
        for leaving in summary.exits:
            self._leave(leaving, visit, flow)

    def _leave(self, leaving: Visit, caller: Visit, entry: Flow) -> None:
        assert leaving.summary
        doubt = caller.doubt + entry.doubt + max(leaving.doubt - leaving.summary.doubt, 0)
        vertex = leaving.vertex
        for flow in self._graph.given(entry.call, vertex.unit, vertex.name) if entry.call else ():
            self._step(leaving, flow, caller.summary, doubt, caller)


def _is_fixed_key(key: str) -> bool:
    """A position in a tuple, or a part of a request, is not one of a table's computed keys."""
    return key.isdecimal() or suggests("request-keyword", key) or suggests("tools-keyword", key)


def _toll(sought: int) -> bool:
    """Nearly everything depends on the user's message somehow, so only near evidence is any."""
    return sought & ~bits.MODIFIERS == bits.DATA


def doubt_of(system_message: Turn) -> int:
    """One that does not open its list may be a notice within a conversation."""
    return {True: 0, None: 1, False: 4}[system_message.leads]


def _is_history(visit: Visit) -> bool:
    """The turns of a conversation are no system text, and stay as they were stored."""
    name = visit.vertex.name
    return bool(name) and suggests("turns", name) and not suggests("system-text", name)


def _doubt_of_printing(visit: Visit, flow: Flow) -> int | None:
    """That an entry or a field is sent when its whole record is. None if it is not."""
    if type(visit.vertex.term) is Turn or flow.key == bits.ANY_KEY:
        return None
    if suggests("sent", flow.key) or flow.key.isdecimal():
        return 0
    if visit.sought & bits.OFFERED:
        return 1
    return None if flow.way is Way.FIELD else 2 + 2 * suggests("stamp", flow.key)


def path_of(visit: Visit, via: Iterable[Visit] = ()) -> list[Visit]:
    """From a visit back to its seed. `via` gives the calls by which to leave its summaries."""
    path, calls = list[Visit](), list(via)[::-1]
    current: Visit | None = visit
    while current:
        path.append(current)
        if current.entered_at:
            calls.append(current.entered_at)
        is_entry = current.flow is not None and current.flow.way is _RETURN
        current = calls.pop() if is_entry and calls else current.previous
    return path


def callers_on(path: list[Visit]) -> list[Edge]:
    """The calls by which a path climbs from its seed, until it meets a value that is stored."""
    edges = []
    for visit in reversed(path):
        if visit.vertex.is_shared and not visit.vertex.unit.is_function:
            break
        if visit.flow and visit.flow.call and visit.flow.way is not _RETURN:
            if visit.entered_at is None:
                edges.append(visit.flow.call)
    return edges
