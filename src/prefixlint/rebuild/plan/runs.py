"""Evaluate one route."""

from __future__ import annotations

import gc

from msgspec.structs import replace

from prefixlint.flow import markers
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime, Request
from prefixlint.rebuild.evaluate import chain
from prefixlint.rebuild.plan import agent_input
from prefixlint.rebuild.plan.capture import Capture
from prefixlint.rebuild.plan.routes import Kind, Outcome, Route
from prefixlint.rebuild.sdks.common import Adapter
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import ALWAYS, SELF, Context, Frame, Loop, Site
from prefixlint.rebuild.values.run import Run, Setup
from prefixlint.rebuild.values.teardown import dismantle
from prefixlint.source.module import Scope

_MOST_GARBAGE = 1_000_000  # objects in cycles that outlast `dismantle`, about 100 MB


def outcome_of(setup: Setup, adapters: list[Adapter], route: Route) -> Outcome:
    places = route.places
    scopes = [scope.runnable for scope in map(setup.project.scope, places) if scope]
    if len(scopes) < len(places):
        return Outcome()
    if route.sink.kind is Kind.TALLY:
        return Outcome(surplus=markers.surplus(setup.project, setup.graph, scopes[0]))
    capture = _run(setup, adapters, route, scopes)
    run, head, readings = capture.run, scopes[-1], capture.readings
    requests = [reading.request for reading in readings]
    outcome = Outcome(requests, steps=run.steps, entered=capture.link.entered > 0)
    outcome.is_notice = capture.is_notice and not requests
    outcome.dead = [
        site.span
        for site, guards in list(run.reached.items())  # deciding a guard may run more code
        if all(logic.reduce(run, guard, ALWAYS) is None for guard in guards)
    ]
    used = (parameter for reading in readings for parameter in reading.causes.parameters)
    outcome.open_parameters = sorted({p.name for p in used if p.scope is head} - {SELF})
    is_complete = not run.limits.keys() & set(Purpose)
    readings.clear()
    dismantle(run)
    if is_complete and any(map(_keeps_history, requests)):
        # What a method does to its history after the call shows in the call that follows.
        again = _run(setup, adapters, route, scopes, twice=True)
        rewrites = tuple(cause for reading in again.readings for cause in reading.request.history)
        dismantle(again.run)
        outcome.requests = [replace(r, history=r.history or rewrites) for r in requests]
    return outcome


def _run(
    setup: Setup, adapters: list[Adapter], route: Route, scopes: list[Scope], twice: bool = False
) -> Capture:
    gc.disable()
    if gc.get_count()[0] > _MOST_GARBAGE:
        gc.collect(0)  # it never visits what an earlier collection has seen to stay loaded
    sink, scope = route.sink, scopes[0]
    run = Run(setup, Frame(scope.module, scope.module.top, {}), route.path, route.data)
    run.sends, run.context = sink.sends, Context(lifetime=_lifetime_at(route, scopes))
    run.script = scope.module if sink.sends and not scope.is_function else None
    capture = Capture(run, sink, scope, adapters)
    link = capture.link
    for caller, above in zip(route.callers, scopes[1:], strict=True):
        link = chain.link_above(run, above, caller.sites, link)
        capture.watch(link)
    try:
        if twice:
            with run.within(loops=(Loop(Site.of_name(scope), run.frame, rehearsal=True),)):
                chain.start(run, link)
        result = chain.start(run, link)
        if sink.kind is Kind.MARKING:
            capture.read_marked(result)
    except RecursionError:
        for reading in capture.readings:
            reading.request = replace(reading.request, limits=(*reading.request.limits, "nesting"))
    return capture


def _lifetime_at(route: Route, scopes: list[Scope]) -> Lifetime:
    """How long what the sink's function makes will last. An agent may be built for each turn."""
    sink = route.sink
    is_set_up = scopes[0].name == "__init__"
    if sink.sends or sink.kind is not Kind.CALL:
        return Lifetime.CONVERSATION if is_set_up and not sink.sends else Lifetime.REQUEST
    above = zip(scopes, [filter(None, [sink.site]), *(c.sites for c in route.callers)], strict=True)
    is_run = not scopes[0].called_names.isdisjoint(FRAMEWORKS.agent_runners) or any(
        any(agent_input.runs_of(scope, scope.expression_at(site.start, site.end)))
        for scope, sites in above
        for site in sites
    )
    return Lifetime.REQUEST if is_run else Lifetime.CONVERSATION


def _keeps_history(request: Request) -> bool:
    cached = request.is_marked or request.dialect != "anthropic"
    unseen = not request.partial and not request.history and not request.sending.loop
    return cached and unseen and any(block.earlier for block in request.blocks)
