"""Roles spread backwards from seeds. A candidate is where one meets a source."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.flow import library
from prefixlint.flow import vertices as bits
from prefixlint.flow.calls import named
from prefixlint.flow.index.facts import Call, Joined, Local, Member, Piece, Role, Term, Turn, Value
from prefixlint.flow.index.files import Unit
from prefixlint.flow.request_data import LOOP, RequestData
from prefixlint.flow.search import SOUGHT_IN, Keys, Search, Visit, doubt_of, path_of
from prefixlint.flow.values import ValueGraph
from prefixlint.flow.vertices import Flow, Source, Vertex, Way
from prefixlint.prompt.candidate import FOLLOWED, SURE
from prefixlint.prompt.request import CauseKind

_LONG_TEXT = 1000  # characters of fixed text, which are worth keeping ahead of what varies


class Start(NamedTuple):
    """Where a call that may send a request takes one part of it."""

    unit: Unit
    call: Call
    term: Term
    keys: Keys
    role: Role
    rank: int  # tells the calls apart


class Meeting(NamedTuple):
    path: list[Visit]  # from the source to the seed
    source: Source
    doubt: int  # of the path. The source has its own
    is_sent: bool  # its seed is a `Start`
    test: Visit | None = None  # where the source decides, and is not itself sent
    near: int = 0  # the visits up to the first whose name or shape gives the value its role


def meetings(graph: ValueGraph, starts: list[Start]) -> Iterator[Meeting]:
    seeds = list(_seeds(graph))
    turns = list(Search(graph, SURE).visits(s for s in seeds if s.role == "turn"))
    data = RequestData(graph, turns)
    # A flow that is seen outranks a name.
    said = {visit.vertex for visit in turns if visit.doubt == 0 and not visit.keys}
    lone = [s for s in seeds if s.role != "turn" and not (s.doubt and s.vertex in said)]
    plain = {(seed.vertex, seed.role) for seed in lone if seed.doubt < SURE}
    searches = (
        (Search(graph, FOLLOWED).visits(_sent(graph, starts)), partial(_met, is_sent=True)),
        (Search(graph, FOLLOWED).visits(lone), partial(_met, is_sent=False)),
        (turns, _ahead_of_text),
    )
    for visits, meet in searches:
        for visit in visits:
            if not (visit.vertex.source or visit.sought & (bits.DATA | bits.LIST)):
                continue
            try:
                yield from (_measured(meeting, plain) for meeting in meet(graph, data, visit))
            except Exception as error:
                graph.failures.note(error, visit.vertex.unit.path)


def _sent(graph: ValueGraph, starts: list[Start]) -> Iterator[Visit]:
    for unit, call, term, keys, role, rank in starts:
        if vertex := graph.vertex(unit, term):
            sending = Visit(Vertex(unit, None, call), role, 0, (), 0, rank)
            yield Visit(vertex, role, SOUGHT_IN[role], keys, 0, rank, previous=sending)


def _measured(meeting: Meeting, plain: set[tuple[Vertex, Role]]) -> Meeting:
    path = meeting.path
    first = path.index(meeting.test) if meeting.test else 0
    ends = (n for n in range(first, len(path)) if (path[n].vertex, path[n].role) in plain)
    return meeting._replace(near=next(ends, len(path)) + 1)


def _seeds(graph: ValueGraph) -> Iterator[Visit]:
    """Of one function the last comes first, since it has the most of the text."""
    rank = 0
    for unit in graph.index.search("seeded", SOUGHT_IN):
        for seed in reversed(unit.facts.seeds):
            vertex = graph.vertex(unit, Local("", seed.value))
            assert vertex
            visit = Visit(vertex, seed.role, SOUGHT_IN[seed.role], (), seed.doubt, rank := rank + 1)
            if type(turn := unit.facts.values[seed.value].term) is not Turn:
                yield visit
            elif turn.speaker == "system" or seed.role == "turn":
                if not vertex.name and (body := graph.vertex(unit, turn.body)):
                    doubt = doubt_of(turn) if turn.speaker == "system" else 0
                    role: Role = "system" if turn.speaker == "system" else "turn"
                    yield Visit(body, role, SOUGHT_IN[role], (), doubt, rank, previous=visit)


def _met(graph: ValueGraph, data: RequestData, visit: Visit, is_sent: bool) -> Iterator[Meeting]:
    source = visit.vertex.source
    keys = visit.keys[1:] if visit.keys[:1] == ("tools",) else visit.keys  # as a server lists them
    if source and source.kind is not CauseKind.DATA and not (keys if source.weak else visit.keys):
        is_history = visit.role == "history"
        if visit.sought & bits.SOUGHT[source.kind] and is_history == (
            source.kind is CauseKind.WINDOW
        ):
            for path in _paths(visit, []):
                yield Meeting(path, source, visit.doubt, is_sent)
    if visit.role == "system" and visit.sought & bits.DATA and (source := data.at(visit)):
        if is_sent or source.what != LOOP:
            yield Meeting(path_of(visit), source, visit.doubt, is_sent)
    if (
        visit.role == "tools"
        and visit.sought & bits.LIST
        and not visit.keys
        and visit.doubt <= SURE
    ):
        for test in (flow for flow in graph.flows(visit.vertex) if flow.way is Way.TEST):
            if not _is_of_tools(graph, test) and (found := data.behind(test.origin, test.doubt)):
                path, source, doubt = found
                # Either half may be a guess, and the two do not make each other less likely.
                source = replace(source, doubt=max(doubt - 2, doubt > 1))
                yield Meeting([*path, *path_of(visit)], source, visit.doubt, is_sent, visit)


def _is_of_tools(graph: ValueGraph, test: Flow) -> bool:
    """`if tools:` passes on what was chosen elsewhere."""
    tested = graph.flows(test.origin) if type(test.origin.term) is Value else ()
    return any(suggests("tools", flow.origin.name) for flow in tested)


def _paths(visit: Visit, via: list[Visit]) -> Iterator[list[Visit]]:
    """A shared helper, such as `now()`, is a cause of its own for each text that prints it."""
    path = path_of(visit, via)
    summary = via[-1].summary if via else visit.summary
    inside = [hop for hop in path if hop.summary is summary]
    is_printed = any(type(hop.vertex.term) is Piece and hop.vertex.term.prose for hop in inside)
    if summary is None or is_printed or len(via) > 1:
        yield path
        return
    for caller, _ in summary.calls:
        yield from _paths(visit, [*via, caller])


def _ahead_of_text(graph: ValueGraph, data: RequestData, visit: Visit) -> Iterator[Meeting]:
    """What varies in a user's turn, where much fixed text follows it."""
    source = data.at(visit)
    if source is None:
        return
    path = path_of(visit)
    sizes = [_fixed_behind(graph, inner, outer) for inner, outer in pairwise(path)]
    if any(size is None or size >= _LONG_TEXT for size in sizes):
        is_known = any(size and size >= _LONG_TEXT for size in sizes)
        doubt = source.doubt if is_known else max(source.doubt, SURE + 1)
        yield Meeting(path, replace(source, doubt=doubt), visit.doubt, False)


def _fixed_behind(graph: ValueGraph, inner: Visit, outer: Visit) -> int | None:
    """None if a constant follows whose size only a run can tell."""
    piece, whole, unit = inner.vertex.term, outer.vertex.term, outer.vertex.unit
    if type(piece) is not Piece:
        return 0
    if type(whole) is Call and type(whole.callee) is Member:
        template = library.literal(graph, unit, whole.callee.owner)
        key = next((key for key, term in whole.arguments if term is piece), None)
        return template.blanks.get(key or "", 0) if template else 0
    later = whole.terms[whole.terms.index(piece) + 1 :] if type(whole) is Joined else []
    is_constant = any(type(one) is Piece and named(unit, one.value).isupper() for one in later)
    return None if is_constant and piece.behind < _LONG_TEXT else piece.behind
