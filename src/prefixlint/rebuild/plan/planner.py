"""Choose the routes to evaluate, from the sinks upwards, in rounds.

A function is run with symbolic arguments first. If its request depends on them, every caller is
run too: through the function itself while that is cheap, and against its summary otherwise.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from msgspec.structs import replace

from prefixlint.findings import Span
from prefixlint.flow.calls import Edge
from prefixlint.flow.carriers import Carrier
from prefixlint.flow.graph import Caller, grouped
from prefixlint.flow.index.files import Unit
from prefixlint.prompt.request import CauseKind, Lifetime, Request
from prefixlint.rebuild.plan import inheritance, receivers
from prefixlint.rebuild.plan.routes import Input, Kind, Outcome, Role, Route, SdkCall, Sink, Summary
from prefixlint.rebuild.plan.sinks import Sinks
from prefixlint.rebuild.plan.summaries import summarise, traits
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import SELF
from prefixlint.source.module import Place

Evaluate = Callable[[list[Route]], list[Outcome]]
Contained = Callable[[Route], AbstractContextManager[None]]  # an error costs that route only
Carriers = list[tuple[Role, Carrier]]

_CHEAP = 2_500  # steps of a run that is repeated for each caller, in place of a summary
_ROUTES_PER_CALL = 4  # more ways than this through one call are summarised
_COSTLY = 5_000  # steps that a caller adds, past which it is not run for each way through its call
_PLENTY = 2_000_000  # steps of all the rounds so far, past which the further ones are frugal
_MARKING_DEPTH = 2  # a helper marks one block, and its callers choose the blocks
_VITAL = {Purpose.WAY, Purpose.MESSAGES, Purpose.TOOLS}
_CONTEXT_DEPTH = 2  # callers that are run merely to see how a request is sent


@dataclass(eq=False)
class _Task:
    route: Route
    carriers: Carriers  # what the graph says of the head's parameters
    parent: _Task | None = None  # the same route, less its last caller
    edges: list[Edge] = field(default_factory=list)  # of that caller
    caller: Caller | None = None
    outcome: Outcome = field(default_factory=Outcome)
    summary: Summary | None = None
    children: list[_Task] = field(default_factory=list)
    is_covered: bool = True  # each caller that matters is among the children
    context_depth: int = 0
    passed_on: tuple[Input, ...] = ()  # of the receiver, which the head leaves as it finds it


@dataclass
class _Step:
    """A caller to go on to."""

    task: _Task
    caller: Caller
    edges: list[Edge]
    inline: bool


class Planner:
    def __init__(self, sinks: Sinks, evaluate: Evaluate, contained: Contained) -> None:
        self._contained = contained
        self.graph, self.sinks, self.evaluate = sinks.graph, sinks, evaluate
        self._inlined: Counter[tuple[Caller, bool]] = Counter()
        self._summarised: dict[Caller, set[tuple[bool, object]]] = defaultdict(set)
        self._whole: dict[Place, list[Request]] = defaultdict(list)  # by the function that sends
        self._is_costly: dict[Caller, bool] = {}
        self._waiting: list[_Step] = []  # until the first run of their caller shows its cost
        self._followed: dict[Place, set[str]] = defaultdict(set)  # parameters, by whole requests

    def requests(self, calls: list[SdkCall], prompts: Iterable[Sink]) -> list[Request]:
        sent = {(call.sink.place, call.sink.sites[0].start) for call in calls if call.sink.sends}
        alone = [
            s
            for s in prompts
            if s.kind is not Kind.KEYWORD or (s.place, s.sites[0].start) not in sent
        ]
        found = self._explore([(call.sink, self._carriers(call)) for call in calls])
        found += self._explore([(sink, []) for sink in alone])
        return _distinct(found + self._marking(self.sinks.marking_functions(found)))

    def _carriers(self, call: SdkCall) -> Carriers:
        return [
            (one.role, Carrier(self._unit(place), one.parameter, one.path, one.sorts))
            for place, one in call.inputs
        ]

    def _marking(self, functions: list[Unit]) -> list[Request]:
        """A function that takes long has chosen its blocks, and its callers would take longer."""
        found, seen = list[Request](), set(functions)
        for _ in range(_MARKING_DEPTH + 1):
            functions = [unit for unit in functions if unit.is_function and unit.parameters]
            outcomes = self.evaluate([Route(Sink(Kind.MARKING, unit.place)) for unit in functions])
            found += [request for outcome in outcomes for request in outcome.requests]
            small = (u for u, o in zip(functions, outcomes, strict=True) if o.steps <= _CHEAP)
            callers = (edge.caller for unit in small for edge in self.graph.calls.callers(unit))
            functions = [unit for unit in dict.fromkeys(callers) if unit not in seen]
            seen.update(functions)
        return found

    def _explore(self, sinks: list[tuple[Sink, Carriers]]) -> list[Request]:
        tasks = [self._with_enclosing(_Task(Route(sink), carriers)) for sink, carriers in sinks]
        done: list[_Task] = []
        partial: list[_Task] = []
        while tasks or partial or self._waiting:
            # Whole requests go first, since they make many a partial one needless.
            partial += filter(_is_partial, tasks)
            tasks = [task for task in tasks if not _is_partial(task)]
            if not tasks:
                tasks, partial = _joined(filter(self._may_tell, partial)), []
            is_frugal = sum(task.outcome.steps for task in done) > _PLENTY
            routes = [replace(task.route, is_frugal=is_frugal) for task in tasks]
            for task, outcome in zip(tasks, self.evaluate(routes), strict=True):
                with self._contained(task.route):
                    self._take(task, outcome)
            done += tasks
            steps: list[_Step] = []
            for task in tasks:
                with self._contained(task.route):
                    steps += self._steps(task)
            tasks = self._next(steps)
        return [request for task in done for request in _standing(task)]

    def _take(self, task: _Task, outcome: Outcome) -> None:
        if task.parent:
            inner = task.parent.outcome.requests
            requests = [inheritance.with_choice_of_tools(r, inner) for r in outcome.requests]
            outcome = replace(outcome, requests=requests)
        task.outcome = outcome
        summary = task.summary = summarise(task.route, outcome, self._inputs(task), task.passed_on)
        task.carriers = self._without_turns_as_system(task)
        self._whole[task.route.sink.place] += (r for r in outcome.requests if not r.partial)
        if summary and not summary.partial:
            prompts = (one for one in summary.inputs if one.role not in ("turn", "model", "tools"))
            self._followed[task.route.head].update(one.parameter for one in prompts)
        if (parent := task.parent) and task.caller:
            is_costly = self._is_costly[task.caller] = (
                outcome.steps - parent.outcome.steps > _COSTLY
            )
            if is_costly and parent.summary and not _fell_short(task):
                self._summarised[task.caller] |= traits(parent.summary)

    def _may_tell(self, task: _Task) -> bool:
        """Whether a partial request can have system text that no whole one has read there."""
        sink = task.route.sink
        if task.parent or task.passed_on or sink.kind is Kind.KEY:
            return True
        if sink.summary:
            roles = {*(one.role for one in sink.summary.inputs), *dict(task.carriers)}
            as_whole = {(False, trait) for _, trait in traits(sink.summary)}
            known = as_whole <= self._summarised[Caller(sink.place, sink.sites)]
            return not known and not roles <= {"tools", "turn", "model"}
        return not any(self.sinks.holds(sink, request) for request in self._whole[sink.place])

    def _unit(self, place: Place) -> Unit:
        unit = self.graph.index.unit(*place)
        assert unit
        return unit

    def _with_enclosing(self, task: _Task) -> _Task:
        """What a nested function takes from around it can be judged only from there."""
        unit = self._unit(task.route.head)
        around = unit.parent
        while around and around.is_class:
            around = around.parent
        if not around or not around.is_function:
            return task
        callers, passed = grouped(self.graph.calls.callers(unit)), task.route.places
        inner = (c for c in callers if self._is_inside(c, around) and c.place not in passed)
        # It is reached from there directly, or through another nested function, such as a worker.
        caller = min(inner, key=lambda c: c.place != around.place, default=Caller(around.place, ()))
        edges = callers.get(caller, [])
        task.route = replace(task.route, callers=(*task.route.callers, caller))
        task.carriers = self._carried(task.carriers, unit, edges)
        return self._with_enclosing(task)

    def _inputs(self, task: _Task) -> list[Input]:
        head = self._unit(task.route.head)
        return [
            Input(role, SELF if c.parameter == head.receiver else c.parameter, c.path, c.sorts)
            for role, c in task.carriers
            if c.function is head and (c.path or c.parameter != head.receiver)
        ]

    def _without_turns_as_system(self, task: _Task) -> Carriers:
        """The graph cannot tell which of a list of messages is taken out as the system text."""
        head, inputs = self._unit(task.route.head), task.summary.inputs if task.summary else ()
        lists = [one for one in inputs if one.role == "messages"]

        def is_turn(carrier: Carrier) -> bool:
            return carrier.function is head and any(
                carrier.parameter == one.parameter and carrier.path[: len(one.path)] == one.path
                for one in lists
            )

        return [(role, c) for role, c in task.carriers if role != "system" or not is_turn(c)]

    def _carried(self, carriers: Carriers, callee: Unit, edges: list[Edge]) -> Carriers:
        """The carriers of a callee, as seen from a caller."""
        found = [(role, carrier) for role, carrier in carriers if carrier.function is not callee]
        for role, (function, parameter, path, sorts) in carriers:
            for edge in edges if function is callee else ():
                outer = self.sinks.carriers.of_edge(edge, callee, parameter, path)
                found += [(role, c._replace(sorts=c.sorts or sorts)) for c in outer if c.function]
        return list(dict.fromkeys(found))

    def _steps(self, task: _Task) -> Iterator[_Step]:
        route, outcome = task.route, task.outcome
        if route.sink.kind in (Kind.NAMED, Kind.KEY) or not outcome.entered:
            return
        if task.parent and task.caller and _fell_short(task):
            task.parent.is_covered = False
            yield _Step(task.parent, task.caller, task.edges, inline=False)
            return
        head = self._unit(route.head)
        inputs = {one.parameter for one in task.summary.inputs} if task.summary else set()
        if not outcome.requests and (not inputs or _has_request(task.parent) or _is_barren(task)):
            return
        depends = {*outcome.open_parameters, *inputs} - {SELF}
        if depends and _is_partial(task) and depends <= self._followed[route.head]:
            return
        # A posted body may turn out to be a request only with what a caller puts in.
        is_unread = not outcome.requests and route.sink.kind is Kind.CALL
        is_cheap = outcome.steps <= _CHEAP or is_unread or _has_selector(outcome)
        is_cheap = is_cheap and not task.passed_on
        for caller, edges in grouped(self.graph.calls.callers(head)).items():
            on_self = SELF in inputs and self._knows_receiver(edges)
            if caller.place in route.places or self._is_inside(caller, head):
                continue
            if is_cheap and (depends or on_self or _wants_context(task, head)):
                yield _Step(task, caller, edges, inline=True)
            elif on_self or (inputs - {SELF} and any(edge.arguments for edge in edges)):
                yield _Step(task, caller, edges, inline=False)

    def _knows_receiver(self, edges: list[Edge]) -> bool:
        return any(receivers.is_known(self.graph.calls, edge) for edge in edges)

    def _is_inside(self, caller: Caller, head: Unit) -> bool:
        unit: Unit | None = self._unit(caller.place)
        while unit and unit is not head:
            unit = unit.parent
        return unit is head

    def _next(self, steps: list[_Step]) -> list[_Task]:
        self._inlined.update((s.caller, _is_partial(s.task)) for s in steps if s.inline)
        steps, self._waiting = self._waiting + steps, []
        steps.sort(key=lambda step: -len(traits(step.task.summary)) if step.task.summary else 0)
        tasks, tried = [], set[Caller]()
        for step in steps:
            task, caller = step.task, step.caller
            fits = step.inline and self._inlined[caller, _is_partial(task)] <= _ROUTES_PER_CALL
            if fits and caller in tried and caller not in self._is_costly:
                self._waiting.append(step)
                continue
            fits = fits and not (task.summary and self._is_costly.get(caller))
            task.is_covered &= fits
            tried.update([caller] * fits)
            with self._contained(task.route):
                if new := self._through(step) if fits else self._against_summary(step):
                    head, carriers = self._unit(task.route.head), task.carriers
                    if not self._knows_receiver(step.edges):
                        carriers = [
                            pair for pair in carriers if pair[1][:2] != (head, head.receiver)
                        ]
                    new.carriers = self._carried(carriers, head, step.edges)
                    tasks.append(self._with_enclosing(new))
        return tasks

    def _through(self, step: _Step) -> _Task:
        task = step.task
        route = replace(task.route, callers=(*task.route.callers, step.caller))
        new = _Task(route, [], task, step.edges, step.caller)
        new.context_depth = (
            0 if {*task.outcome.open_parameters} - {SELF} else task.context_depth + 1
        )
        task.children.append(new)
        return new

    def _against_summary(self, step: _Step) -> _Task | None:
        """None if the caller has been run against one that says as much."""
        caller, summary = step.caller, step.task.summary
        if summary is None:
            return None
        given = tuple(one for one in summary.inputs if one.parameter != SELF)
        held = tuple(one for one in summary.inputs if one.parameter == SELF)
        if not self._knows_receiver(step.edges):
            summary, held = replace(summary, inputs=given), ()
        if traits(summary) <= self._summarised[caller]:
            return None
        self._summarised[caller] |= traits(summary)
        head, fields = self._unit(summary.function), {key for one in held for key in one.path[:1]}
        if all(receivers.is_left_alone(self.graph.calls, e, head, fields) for e in step.edges):
            summary = replace(summary, inputs=given)
        else:
            held = ()
        sink = Sink(Kind.WRAPPER, caller.place, caller.sites, sends=summary.sends, summary=summary)
        return _Task(Route(sink), [], passed_on=held)


def _is_partial(task: _Task) -> bool:
    sink = task.route.sink
    return sink.summary.partial if sink.summary else sink.kind is not Kind.CALL


def _joined(tasks: Iterable[_Task]) -> list[_Task]:
    """The lone prompts of one function mostly read the same values, so they share a run."""
    found: dict[object, _Task] = {}
    for task in tasks:
        route, sink = task.route, task.route.sink
        key = (sink.place, sink.kind, sink.named, route.callers)
        first = found.setdefault(key if sink.anchors and not task.parent else task, task)
        if first is not task:
            both = first.route.sink
            both = replace(both, sites=both.sites + sink.sites, anchors=both.anchors + sink.anchors)
            first.route = replace(route, sink=both)
    return list(found.values())


def _has_request(task: _Task | None) -> bool:
    return task is not None and bool(task.outcome.requests)


def _is_barren(task: _Task) -> bool:
    """Whether callers have given a body its keys and it is still no request, as for embeddings."""
    inputs = task.summary.inputs if task.summary else ()
    return len(task.route.callers) >= _CONTEXT_DEPTH and not any(one.path for one in inputs)


def _has_selector(outcome: Outcome) -> bool:
    """Only the callers' own values can show that the tools are chosen once."""
    return any(c.kind is CauseKind.SELECTOR for request in outcome.requests for c in request.causes)


def _fell_short(task: _Task) -> bool:
    """Whether the run from a caller was cut short, so that it may know less than its parent."""
    requests = task.outcome.requests
    return task.outcome.steps > _CHEAP and (
        not requests or any(not _VITAL.isdisjoint(r.limits) for r in requests)
    )


def _wants_context(task: _Task, head: Unit) -> bool:
    """Whether a caller may show the loop that sends, or an object that is built for each call."""
    requests, outcome = task.outcome.requests, task.outcome
    varies = any(
        cause.kind in (CauseKind.CLOCK, CauseKind.RANDOM)
        and cause.lifetime is Lifetime.CONVERSATION
        for request in requests
        for cause in request.causes
    )
    if head.name == "__init__" and varies:
        return True
    if not requests or requests[0].sending.loop or task.context_depth >= _CONTEXT_DEPTH:
        return False
    matters = varies or any(request.is_marked for request in requests)
    return bool(outcome.open_parameters) or (matters and task.route.sink.sends)


def _standing(task: _Task) -> Iterable[Request]:
    """Its own requests, less what those of its callers say."""
    summary, own = task.route.sink.summary, task.outcome.requests
    if summary and not summary.inputs:
        return []  # it was run only for its place in the trace
    outer = [request for child in task.children for request in child.outcome.requests]
    return inheritance.uncounted(own, outer) if task.is_covered and outer else own


def _distinct(requests: list[Request]) -> list[Request]:
    found: dict[Span, list[Request]] = defaultdict(list)
    for request in requests:
        if not any(replace(other, calls=request.calls) == request for other in found[request.span]):
            found[request.span].append(request)
    return [request for group in found.values() for request in group]
