"""Rebuild the requests of a project, on every core and through the cache."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial

import msgspec

from prefixlint.failures import Failures
from prefixlint.flow.candidates import leads
from prefixlint.flow.finder import meetings
from prefixlint.flow.markers import unused
from prefixlint.flow.values import ValueGraph
from prefixlint.hints import Hints
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import Request
from prefixlint.rebuild.plan.memory import Memory
from prefixlint.rebuild.plan.planner import Planner
from prefixlint.rebuild.plan.routes import Found, Outcome, Route
from prefixlint.rebuild.plan.sinks import Senders
from prefixlint.rebuild.plan.tasks import Evaluated, IndexedFile, RouteTask, index_task, place_of
from prefixlint.source.project import Project
from prefixlint.source.store import Store
from prefixlint.source.syntax.parse import Fault
from prefixlint.source.workers import Pool

Progress = Callable[[int, int], None]
_LOST = "its worker crashed or stalled"


@dataclass
class Rebuilt:
    requests: list[Request]
    candidates: list[Candidate]
    faults: dict[str, Fault]  # of the files that cannot be read
    failures: Failures
    imported: dict[str, set[str]]  # the top-level packages that each file imports


def rebuild(
    project: Project, hints: Hints, store: Store | None, progress: Progress | None
) -> Rebuilt:
    memory = Memory(project, hints, store) if store else None
    failures = Failures()
    files = _indexed(project, memory, progress, failures)
    faults = {path: file.fault for path, file in files.items() if file.fault}
    project.faults |= faults
    project.bodies = {path: file.bodies for path, file in files.items() if file.index}
    task = RouteTask(project, {p: file.index for p, file in files.items() if file.index}, hints)
    found = memory.rebuilt() if memory else None
    if found is None:
        with closing(Pool(project, task)) as pool:
            found = _find(project, task, _Runner(project, pool, memory, progress, failures))
    if memory:
        memory.save(found, has_failed=bool(failures.messages))
    imported = {path: file.index.names.imports for path, file in files.items() if file.index}
    return Rebuilt(found.requests, found.candidates, faults, failures, imported)


def _find(project: Project, task: RouteTask, runner: _Runner) -> Found:
    graph = ValueGraph(task.graph, task.sources, runner.failures)
    senders = Senders(graph, task.adapters)
    for edge in senders.possible():
        with runner.failures.contained(
            edge.caller.path, project.row_at(edge.caller.path, edge.call.start)
        ):
            senders.add(edge)
    found = leads(project, meetings(graph, senders.starts), runner.failures)
    planner = Planner(task.graph, runner.outcomes, runner.failures)
    requests = planner.requests(senders.sinks, found)
    marked = planner.marking(requests, project.row_at)
    requests += [request for outcome in marked for request in outcome.requests]
    surplus = [outcome.surplus for outcome in marked if outcome.surplus]
    return Found(
        requests, [*(lead.candidate for lead in found), *surplus, *unused(project, task.graph)]
    )


def _indexed(
    project: Project, memory: Memory | None, progress: Progress | None, failures: Failures
) -> dict[str, IndexedFile]:
    known = memory.indexed() if memory else {}
    missing = (path for path in project.layout.files if path not in known)
    largest_first = sorted(missing, key=lambda path: -len(project.text(path)))
    with closing(Pool(project, partial(index_task, is_stored=bool(memory)))) as pool:
        for done, (path, data) in enumerate(pool.run(largest_first), 1):
            if data is None:
                failures.add(path, None, _LOST)
            else:
                with failures.contained(path):
                    known[path] = msgspec.msgpack.decode(data, type=IndexedFile)
            if path not in known:
                project.lost.add(path)
            if progress:
                progress(done, len(largest_first))
    files = {path: known.get(path) or IndexedFile() for path in project.layout.files}
    if memory:
        memory.compare(files)
    return files


class _Runner:
    """Evaluates the routes that the cache has no outcome for."""

    def __init__(
        self,
        project: Project,
        pool: Pool,
        memory: Memory | None,
        progress: Progress | None,
        failures: Failures,
    ) -> None:
        self.project, self.pool, self.memory = project, pool, memory
        self.progress, self.failures = progress, failures

    def contained(self, route: Route) -> AbstractContextManager[None]:
        return self.failures.contained(*place_of(self.project, route))

    def outcomes(self, routes: list[Route]) -> list[Outcome]:
        found = {route: self.memory.outcome(route) if self.memory else None for route in routes}
        missing = [route for route, outcome in found.items() if outcome is None]
        missing.sort(key=lambda route: -len(route.path))  # so that no long one is left for last
        for done, (route, data) in enumerate(self.pool.run(missing), 1):
            with self.contained(route):
                found[route] = self._received(route, data)
            if self.progress:
                self.progress(done, len(missing))
        return [found[route] or Outcome() for route in routes]

    def _received(self, route: Route, data: bytes | None) -> Outcome:
        if data is None:
            self.failures.add(*place_of(self.project, route), _LOST)
            return Outcome()
        result = msgspec.msgpack.decode(data, type=Evaluated)
        outcome = msgspec.msgpack.decode(result.outcome, type=Outcome)
        if outcome.failure:
            self.failures.messages.append(outcome.failure)
        elif self.memory:
            self.memory.add(route, result)
        return outcome
