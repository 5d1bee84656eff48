"""Rebuild the requests of a project, on every core and through the cache."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial

import msgspec

from prefixlint.failures import Failures
from prefixlint.hints import Hints
from prefixlint.prompt.request import Request
from prefixlint.rebuild.plan.memory import Memory
from prefixlint.rebuild.plan.planner import Planner
from prefixlint.rebuild.plan.routes import Outcome, Route
from prefixlint.rebuild.plan.sinks import Sinks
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
    requests = memory.requests() if memory else None
    if requests is None:
        with closing(Pool(project, task)) as pool:
            runner = _Runner(project, pool, memory, progress, failures)
            prompts = [sink for file in files.values() for sink in file.prompts]
            sinks = Sinks(project, task.graph, task.adapters, failures)
            calls = memory.calls(sinks.sdk_calls) if memory else list(sinks.sdk_calls())
            requests = Planner(sinks, runner.outcomes, runner.contained).requests(calls, prompts)
    if memory:
        memory.save(requests, task.graph.index.consulted, has_failed=bool(failures.messages))
    imported = {path: file.index.names.imports for path, file in files.items() if file.index}
    return Rebuilt(requests, faults, failures, imported)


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
        if self.memory:
            self.memory.consulted.update(result.consulted)
        if outcome.failure:
            self.failures.messages.append(outcome.failure)
        elif self.memory:
            self.memory.add(route, result)
        return outcome
