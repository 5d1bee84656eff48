"""Choose the routes to evaluate, and tell what their runs make of each candidate.

Each call that may send a request is run in its own function, and from the callers that the path of
a candidate climbs to. What no such run decides is run from the shape or name that gave it its role.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from prefixlint.failures import Failures
from prefixlint.findings import Span
from prefixlint.flow.calls import Edge
from prefixlint.flow.candidates import Climb, Lead
from prefixlint.flow.graph import Caller, CallSite, Graph, grouped
from prefixlint.flow.index.files import Unit
from prefixlint.prompt.candidate import DOUBTFUL, FOLLOWED, Candidate, Verdict
from prefixlint.prompt.request import CauseKind, Lifetime, Request, plainly_placed
from prefixlint.rebuild.plan import verdicts
from prefixlint.rebuild.plan.routes import Kind, Outcome, Route, Sink
from prefixlint.rebuild.values import limits
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.source.module import Place

Evaluate = Callable[[list[Route]], list[Outcome]]
_PREFIX = {Purpose.TOOLS, Purpose.TEXT}  # once these run out, no caller can make the size known


@dataclass(eq=False)
class _Task:
    route: Route
    leads: dict[Lead, bool] = field(default_factory=dict)  # each with whether it is its own route
    outcome: Outcome = field(default_factory=Outcome)
    depth: int = 0  # callers that were added only to see how it sends
    above: list[_Task] | None = None  # the same route from each caller, if all were run


class Planner:
    def __init__(self, graph: Graph, evaluate: Evaluate, failures: Failures) -> None:
        self.graph, self._evaluate, self._failures = graph, evaluate, failures
        self._tasks: dict[tuple[Sink, tuple[Caller, ...]], _Task] = {}
        self._waiting: list[_Task] = []
        self._climbed: Counter[tuple[Caller, Kind]] = Counter()

    def requests(self, senders: list[Sink], leads: list[Lead]) -> list[Request]:
        """Each lead's candidate gets its verdict."""
        for sink in senders:
            self._task(sink, ())
        sent = {
            lead: self._route(senders[lead.sent.rank], lead.sent)
            for lead in leads
            if lead.sent and lead.candidate.is_likely
        }
        self._follow(sent, leads)
        lone = {
            lead: self._route(part, lead.lone)
            for lead in leads
            if lead.lone and (part := _lone_sink(lead.candidate, lead.lone))
        }
        self._follow(lone, leads)
        return _distinct(r for task in self._tasks.values() for r in _standing(task))

    def _unit(self, place: Place) -> Unit:
        unit = self.graph.index.unit(*place)
        assert unit
        return unit

    def _task(self, sink: Sink, callers: tuple[Caller, ...]) -> _Task:
        route = self._with_enclosing(Route(sink, callers))
        if (sink, route.callers) not in self._tasks:
            self._waiting.append(_Task(route))
            self._tasks[sink, route.callers] = self._waiting[-1]
        return self._tasks[sink, route.callers]

    def _with_enclosing(self, route: Route) -> Route:
        """What a nested function takes from around it can be judged only from there."""
        unit = self._unit(route.head)
        around = unit.parent
        while around and around.is_class:
            around = around.parent
        if not around or not around.is_function:
            return route
        callers = grouped(self.graph.calls.callers(unit))
        inner = (c for c in callers if self._is_inside(c, around) and c.place not in route.places)
        # It is reached from there directly, or through another nested function, such as a worker.
        caller = min(inner, key=lambda c: c.place != around.place, default=Caller(around.place, ()))
        return self._with_enclosing(replace(route, callers=(*route.callers, caller)))

    def _is_inside(self, caller: Caller, head: Unit) -> bool:
        unit: Unit | None = self._unit(caller.place)
        while unit and unit is not head:
            unit = unit.parent
        return unit is head

    def _route(self, sink: Sink, climb: Climb) -> Route:
        route = Route(sink)
        for edge in climb.callers:
            if edge.caller.place not in route.places and (longer := self._through(route, edge)):
                route = longer
        return replace(self._with_enclosing(route), path=tuple(climb.functions))

    def _follow(self, routes: dict[Lead, Route], every: list[Lead]) -> None:
        """Run the longest routes first, since those show most of what their beginnings would."""
        longest: dict[tuple[Sink, tuple[Caller, ...]], Route] = {}
        for route in sorted(routes.values(), key=lambda route: -len(route.callers)):
            for size in range(len(route.callers) + 1):
                longest.setdefault((route.sink, route.callers[:size]), route)
        for lead, route in routes.items():
            is_planned = (route.sink, route.callers) in self._tasks
            self._add(lead, route, route if is_planned else longest[route.sink, route.callers])
        self._run(every)
        for lead, route in routes.items():
            is_open = lead.candidate.verdict is Verdict.OPEN and lead.candidate.is_sure
            if is_open and (route.sink, route.callers) not in self._tasks:
                self._add(lead, route, route)
        self._run(every)

    def _add(self, lead: Lead, own: Route, route: Route) -> None:
        task, candidate = self._task(route.sink, route.callers), lead.candidate
        task.leads[lead] = own.callers == route.callers
        data = (candidate.cause,) if lead.is_data and candidate.is_sure else ()
        path = tuple(sorted({*task.route.path, *own.path}))
        task.route = replace(task.route, path=path, data=task.route.data + data)

    def _through(self, route: Route, edge: Edge) -> Route | None:
        """The route with one more call, which is of its head or of a function around that."""
        for start in (route, self._with_enclosing(route)):
            for caller, edges in grouped(self.graph.calls.callers(self._unit(start.head))).items():
                if edge in edges:
                    return replace(start, callers=(*start.callers, caller))
        return None

    def _run(self, leads: list[Lead]) -> None:
        while tasks := self._waiting:
            self._waiting = []
            outcomes = self._evaluate([task.route for task in tasks])
            for task, outcome in zip(tasks, outcomes, strict=True):
                task.outcome = outcome
                for lead, is_own in task.leads.items():
                    with self._failures.contained(task.route.sink.place.path):
                        verdicts.judge(lead.candidate, outcome, is_own)
            for task in tasks:
                with self._failures.contained(task.route.sink.place.path):
                    self._climb(task)
        outcomes = [task.outcome for task in self._tasks.values()]
        verdicts.note_seen([lead.candidate for lead in leads], outcomes)

    def _climb(self, task: _Task) -> None:
        """Callers also show what the rules on size and timing need: the text, a model, a loop."""
        route, outcome = task.route, task.outcome
        head, depends = self._unit(route.head), bool(outcome.open_parameters)
        if not outcome.entered or not (_lacks_text(task) or _lacks_context(task, head)):
            return
        is_whole, task.above = True, []
        is_marked = any(request.is_marked for request in outcome.requests)
        for caller in grouped(self.graph.calls.callers(head)):
            if caller.place in route.places or self._is_inside(caller, head):
                continue
            self._climbed[caller, route.sink.kind] += 1
            facts = self._unit(caller.place).facts
            is_long = facts.kind == "function" and facts.end - facts.start > limits.LONG_CALLER
            is_crowded = self._climbed[caller, route.sink.kind] > limits.ROUTES_PER_CALL
            if is_crowded or (is_long and not is_marked):
                is_whole = False
                continue
            above = self._task(route.sink, (*route.callers, caller))
            if above in self._waiting:
                if _is_small(outcome):
                    above.route = replace(above.route, path=route.path, data=route.data)
                above.depth = 0 if depends else task.depth + 1
            task.above.append(above)
        task.above = task.above if is_whole else None

    def marking(self, requests: list[Request], rows: Callable[[str, int], int]) -> list[Outcome]:
        """Functions with a marker that no whole request shows, and their nearest callers."""
        spans = plainly_placed(requests)
        shown = {(span.path, row) for span in spans for row in (span.row, span.end_row)}
        functions = [
            unit
            for unit in self.graph.units_with_markers()
            if any((unit.path, rows(unit.path, at)) not in shown for at in unit.facts.markers)
        ]
        counted = dict.fromkeys((*functions, *self._callers_of(functions)))
        found = self._evaluate([Route(Sink(Kind.TALLY, unit.place)) for unit in counted])
        seen = set(functions)
        for _ in range(limits.CONTEXT_DEPTH + 1):
            functions = [unit for unit in functions if unit.is_function and unit.parameters]
            outcomes = self._evaluate([Route(Sink(Kind.MARKING, unit.place)) for unit in functions])
            found += outcomes
            # One that takes long has chosen its blocks, and its callers would take longer.
            small = [unit for unit, one in zip(functions, outcomes, strict=True) if _is_small(one)]
            functions = [unit for unit in self._callers_of(small) if unit not in seen]
            seen.update(functions)
        return found

    def _callers_of(self, functions: list[Unit]) -> Iterable[Unit]:
        calls = self.graph.calls
        edges = (edge for unit in functions for edge in calls.callers(unit))
        return dict.fromkeys(edge.caller for edge in edges if calls.doubt(edge) is not None)


def _lone_sink(candidate: Candidate, climb: Climb) -> Sink | None:
    """None if the candidate is decided, or if a run of one part could add nothing to it."""
    is_choice = candidate.role == "history" or candidate.cause.decides
    most = DOUBTFUL if candidate.role == "turn" else FOLLOWED  # only a run tells a turn's size
    if candidate.verdict is not Verdict.OPEN or is_choice or candidate.total_doubt > most:
        return None
    kind = Kind.MESSAGE if candidate.may_be_notice else Kind(candidate.role)
    return Sink(kind, climb.unit.place, CallSite(climb.at.start, climb.at.end))


def _is_small(outcome: Outcome) -> bool:
    return outcome.steps <= limits.CHEAP


def _lacks_text(task: _Task) -> bool:
    outcome, sink = task.outcome, task.route.sink
    if not outcome.requests:  # a posted body may be a request only with what a caller puts in
        is_near = len(task.route.callers) < limits.CONTEXT_DEPTH
        return sink.kind is Kind.CALL and is_near and _is_small(outcome)
    if not outcome.open_parameters or _is_small(outcome):
        return bool(outcome.open_parameters)
    return len(task.route.callers) < limits.CONTEXT_DEPTH and any(
        (request.is_marked and _PREFIX.isdisjoint(request.limits))
        or any(cause.kind is CauseKind.SELECTOR for cause in request.causes)
        for request in outcome.requests
    )


def _lacks_context(task: _Task, head: Unit) -> bool:
    """Whether a caller may show the loop that sends, or an object that is built for each call."""
    requests = task.outcome.requests
    varies = any(
        cause.kind in (CauseKind.CLOCK, CauseKind.RANDOM)
        and cause.lifetime is Lifetime.CONVERSATION
        for request in requests
        for cause in request.causes
    )
    if not requests or not _is_small(task.outcome):
        return False
    if head.name == "__init__" and varies:
        return True
    if requests[0].sending.loop or task.depth >= limits.CONTEXT_DEPTH:
        return False
    return task.route.sink.sends and (varies or any(request.is_marked for request in requests))


def _standing(task: _Task) -> list[Request]:
    """Its own requests, unless the runs from its callers say all that they do."""
    own = task.outcome.requests
    outer = [request for above in task.above or () for request in above.outcome.requests]
    is_exact = not any(request.limits for request in outer)
    return [] if outer and (is_exact or not task.leads) else own


def _distinct(requests: Iterator[Request]) -> list[Request]:
    found: dict[Span, list[Request]] = {}
    for request in requests:
        others = found.setdefault(request.span, [])
        if not any(replace(other, calls=request.calls) == request for other in others):
            others.append(request)
    return [request for group in found.values() for request in group]
