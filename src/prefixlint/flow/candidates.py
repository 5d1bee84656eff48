"""Turn the paths of a search into candidates, with what a run needs to follow each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from prefixlint.conventions import suggests
from prefixlint.failures import Failures
from prefixlint.findings import Span, Step
from prefixlint.flow import vertices as bits
from prefixlint.flow.calls import Edge
from prefixlint.flow.finder import Meeting
from prefixlint.flow.index import facts
from prefixlint.flow.index.facts import Located
from prefixlint.flow.index.files import Unit
from prefixlint.flow.request_data import LOOP
from prefixlint.flow.search import Visit, callers_on
from prefixlint.flow.vertices import Way
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.candidate import DOUBTFUL, SURE, Candidate
from prefixlint.prompt.request import BIRTHS, Cause, CauseKind, Lifetime
from prefixlint.source.module import Place
from prefixlint.source.project import Project

_STRETCH = 4  # functions on a path that are as doubtful as one guess
_EXPRESSIONS = (facts.Value, facts.Joined, facts.Call, facts.Member, facts.Record)
_ROLES = {
    "system": "it becomes system text here",
    "tools": "it is among the tools here",
    "history": "it is sent as the conversation here",
    "turn": "it is the user's turn here",
    "key": "it is the cache key here",
}


@dataclass
class Climb:
    """Where a path gets its role, and the calls by which it climbs from there."""

    unit: Unit
    at: Located
    rank: int
    callers: list[Edge]
    functions: set[Place]  # all that the path runs through


@dataclass(eq=False)
class Lead:
    candidate: Candidate
    sent: Climb | None = None  # from a call that sends a request
    lone: Climb | None = None  # from a shape or a name
    is_data: bool = False  # the graph has its own evidence of that, which a run may lack


def leads(project: Project, meetings: Iterable[Meeting], failures: Failures) -> list[Lead]:
    """One for each source and the place where it enters a request."""
    found: dict[object, Lead] = {}
    for meeting in meetings:
        lead = None
        with failures.contained(meeting.path[0].vertex.unit.path):
            lead = _lead(project, meeting)
        if not lead:
            continue
        new = lead.candidate
        birth = new.cause.birth if new.cause.kind is not CauseKind.DATA else None
        old = found.setdefault((new.cause.kind, birth, new.cause.place, new.role), lead)
        old.sent, old.lone = old.sent or lead.sent, old.lone or lead.lone
        if new.weight() < old.candidate.weight():
            old.candidate, old.lone = new, lead.lone or old.lone
            old.is_data = lead.is_data
    return list(found.values())


def _lead(project: Project, meeting: Meeting) -> Lead | None:
    path, source = meeting.path, meeting.source
    hops = [hop for hop in path if hop.vertex.at]
    role = (meeting.test or path[0]).role
    place = _place(meeting, hops)
    near = len({hop.vertex.unit for hop in path[: meeting.near] if hop.vertex.at})
    doubt = meeting.doubt + _doubt_of_path(meeting) + (near - 1) // _STRETCH
    if place is None or doubt + min(source.doubt, 2) > DOUBTFUL:
        return None

    def span(hop: Visit) -> Span:
        assert hop.vertex.at
        return project.span(hop.vertex.unit.path, hop.vertex.at.start, hop.vertex.at.end)

    steps = [Step(span(hops[0]), BIRTHS[source.kind].format(what=source.what))]
    for hop in path[1:]:
        if hop.vertex.at and (message := _message(hop, meeting, place)):
            _add(steps, Step(span(hop), message))
        if (
            hop.flow
            and (edge := hop.flow.call)
            and hop.flow.way is not Way.RETURN
            and edge.call.end
        ):
            at = project.span(edge.caller.path, edge.call.start, edge.call.end)
            _add(steps, Step(at, "it is passed on through this call"))
        if hop is meeting.test and (chosen := _chosen_by(hop)):
            at = project.span(hop.vertex.unit.path, chosen.start, chosen.end)
            _add(steps, Step(at, "and so whether this is sent"))
    _add(steps, Step(span(hops[-1]), _ROLES[role]))
    cause = Cause(
        source.kind,
        source.what,
        _lifetime(meeting),
        steps[0].span,
        span(place),
        tuple(steps),
        conditional=any(hop.vertex.is_shared for hop in path),  # on which writer ran last
        weak=source.weak,
        from_history=source.in_conversation,
        decides=meeting.test is not None,
        in_prose=any(_is_prose(hop.vertex.term) for hop in path[: meeting.near]),
    )
    functions = {hop.vertex.unit.place for hop in hops}
    onward = path[path.index(meeting.test) :] if meeting.test else path
    climb = _climb(onward, functions, meeting.is_sent)
    return Lead(
        Candidate(
            cause,
            role,
            doubt,
            int(source.doubt),
            near,
            len(functions) == 1,
            _may_be_notice(meeting),
        ),
        climb if meeting.is_sent else None,
        None if meeting.is_sent else climb,
        source.kind is CauseKind.DATA and source.what != LOOP,
    )


def _is_prose(term: object) -> bool:
    return type(term) is facts.Words or (type(term) is facts.Piece and term.prose)


def _climb(path: list[Visit], functions: set[Place], is_sent: bool) -> Climb | None:
    """A parameter is no expression to evaluate, so a lone path begins at what is passed for it."""
    for end in reversed(range(len(path))):
        vertex = path[end].vertex
        is_parameter = end > 0 and type(path[end - 1].vertex.term) is facts.Given
        if is_sent or (vertex.at and type(vertex.term) in _EXPRESSIONS and not is_parameter):
            at = vertex.at or Located(0, 0)
            callers = callers_on(path[: end + 1])
            return Climb(vertex.unit, at, path[-1].rank, callers, functions)
    return None


def _may_be_notice(meeting: Meeting) -> bool:
    """Whether only its length could show system text to be a prompt."""
    path = meeting.path
    terms = (getattr(hop.vertex.term, "term", hop.vertex.term) for hop in path)
    turns = [term for term in terms if type(term) is facts.Turn]
    if path[0].role != "system" or meeting.is_sent or any(turn.leads for turn in turns):
        return False
    if meeting.doubt > SURE:
        return True
    if not (turns or path[-1].doubt):
        return False  # its shape shows that it leads
    names = [name for hop in path for name in (hop.vertex.name, hop.vertex.unit.name)]
    is_message = bool(turns) or any(suggests("message", name) for name in names[-4:])
    return is_message and not any(suggests("instructions", name) for name in names)


def _chosen_by(test: Visit) -> Located | None:
    value = getattr(test.vertex.term, "value", None)
    found = test.vertex.unit.facts.values[value.value] if type(value) is facts.Local else None
    return found if found and found.end else None


def _add(steps: list[Step], step: Step) -> None:
    span = step.span
    if not any(other.span.path == span.path and other.span.row == span.row for other in steps):
        steps.append(step)


def _message(hop: Visit, meeting: Meeting, place: Visit) -> str:
    term = hop.vertex.term
    if type(term) is facts.Chosen:
        is_followed = hop is meeting.test or any(
            inner.previous is hop and inner.flow and inner.flow.way is Way.TEST
            for inner in meeting.path
        )
        return "it decides this branch" if is_followed else ""
    if type(term) is facts.Piece:
        return "it joins the text here"
    if hop is place and meeting.source.kind is CauseKind.ORDER:
        return "its items are taken in that order here"
    if type(term) is facts.Call:
        return "it comes out of this call"
    if type(term) is facts.Record:
        return "it is put under a key here"
    if type(hop.vertex.at) is facts.Write or (hop.previous and hop.previous.vertex.is_shared):
        return "it is stored here"
    is_variable = type(term) is facts.Value and term.name and type(term.term) is not facts.Given
    return f"it goes into `{hop.vertex.name}` here" if is_variable else ""


def _place(meeting: Meeting, hops: list[Visit]) -> Visit | None:
    """The expression that a person would edit. None for a set whose order nothing reads."""
    kind = meeting.source.kind
    if meeting.test:
        return meeting.test
    if kind is CauseKind.ORDER and not meeting.source.weak:
        return next((outer for inner, outer in pairwise(hops) if _reads_order(inner, outer)), None)
    if kind not in (CauseKind.CLOCK, CauseKind.RANDOM, CauseKind.DATA):
        return hops[0]
    pieces = [hop for hop in hops if type(hop.vertex.term) is facts.Piece]
    in_prose = (hop for hop in pieces if getattr(hop.vertex.term, "prose", False))
    return next(in_prose, pieces[-1] if pieces else hops[-1 if kind is CauseKind.DATA else 0])


def _reads_order(inner: Visit, outer: Visit) -> bool:
    term = outer.vertex.term
    if type(term) is facts.Call:
        return not {"list", "tuple", "join", "str"}.isdisjoint(facts.last_names(term.callee))
    return type(term) is facts.Ordered or type(term) is facts.Piece


def _doubt_of_path(meeting: Meeting) -> int:
    """What makes a whole path less likely than its edges do."""
    path, source = meeting.path[: meeting.near], meeting.source
    kind, terms = source.kind, [hop.vertex.term for hop in path]
    worded = next((n for n, term in enumerate(terms) if getattr(term, "prose", False)), None)
    is_printed = any(type(term) is facts.Piece for term in terms)
    stores = sum(type(hop.vertex.at) is facts.Write for hop in path)
    if kind is CauseKind.JSON:  # a helper that turns anything into text
        return 3 * (worded is None or path[worded].vertex.unit is not path[0].vertex.unit)
    if kind is CauseKind.DATA:  # it is only relayed, or has been stored again and again
        calls = (term for term in terms if type(term) is facts.Call)
        is_printed |= any("join" in facts.last_names(call.callee) for call in calls)
        # What a constructor keeps lasts as long as its object, which may be a whole conversation.
        writers = (hop.vertex.unit.name for hop in path if type(hop.vertex.at) is facts.Write)
        is_kept = "__init__" in writers and not meeting.test
        return 2 * (not is_printed and not meeting.test) + max(stores - 1, 0) + 4 * is_kept
    if kind is CauseKind.WINDOW:
        unit = path[0].vertex.unit
        is_seldom = any(suggests("runs-seldom", one) for one in (unit.name, Path(unit.path).stem))
        is_history = any(suggests("history", hop.vertex.name) for hop in _around(path))
        return 2 * is_seldom + 2 * (not is_history)
    if kind is CauseKind.ORDER:  # a listing under a name, that is not seen to go anywhere
        return 2 * (source.weak and not meeting.is_sent and _is_local(path))
    # One that is stored again and again, or handed around, is a record's stamp or part of a path.
    is_stamp = any(suggests("stamp", hop.vertex.name) for hop in path[:4] if hop.vertex.name)
    is_id = any(type(term) is facts.Piece for term in terms[:worded]) or kind is CauseKind.RANDOM
    handed = sum(type(term) is facts.Given for term in terms[:worded])
    is_bare = not is_printed and not meeting.is_sent and path[0].role == "tools"
    return (stores > 1) + (is_stamp or is_id) * min(handed + bool(handed), 4) + 3 * is_bare


def _around(path: list[Visit]) -> list[Visit]:
    return [hop for hop in path if hop.vertex.unit is path[0].vertex.unit]


def _is_local(path: list[Visit]) -> bool:
    return len(_around(path)) == len(path)


def _lifetime(meeting: Meeting) -> Lifetime:
    source, birth = meeting.source, meeting.path[0]
    unit = birth.vertex.unit
    if source.kind is CauseKind.ORDER:
        return Lifetime.PROCESS
    if source.kind is CauseKind.JSON:
        return Lifetime.UNKNOWN
    if source.kind not in (CauseKind.CLOCK, CauseKind.RANDOM):
        return Lifetime.REQUEST
    if source.daily or (source.kind is CauseKind.CLOCK and not birth.sought & bits.TIME_OF_DAY):
        return Lifetime.DAY
    units = [hop.vertex.unit for hop in meeting.path if hop.vertex.at]
    is_cached = any(not set(FRAMEWORKS.caches).isdisjoint(one.facts.decorators) for one in units)
    if is_cached or (not unit.is_function and type(birth.vertex.term) is facts.Call):
        return Lifetime.PROCESS
    is_set_up = any(one.name == "__init__" or one.name in FRAMEWORKS.after_init for one in units)
    return Lifetime.CONVERSATION if is_set_up else Lifetime.REQUEST
