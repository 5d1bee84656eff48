"""Rebuild the requests of a project, on every core and through the cache."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import msgspec

from prefixlint.hints import Hints
from prefixlint.plan.planner import Planner
from prefixlint.plan.routes import Outcome, Route
from prefixlint.plan.sinks import Sinks
from prefixlint.plan.tasks import Evaluated, IndexedFile, RouteTask, index_task, place_of
from prefixlint.project.project import Project
from prefixlint.project.store import Store, digest
from prefixlint.project.workers import Pool
from prefixlint.prompt.request import Request
from prefixlint.syntax.parse import Fault

Progress = Callable[[int, int], None]


@dataclass
class Rebuilt:
    requests: list[Request]
    faults: dict[str, Fault]  # of the files that cannot be read
    failures: list[str]  # internal errors, each naming its place


def rebuild(
    project: Project, hints: Hints, store: Store | None, progress: Progress | None
) -> Rebuilt:
    files, failures = _indexed(project, store, progress)
    faults = {path: file.fault for path, file in files.items() if file.fault}
    project.faults |= faults
    task = RouteTask(project, {p: file.index for p, file in files.items() if file.index}, hints)
    with closing(Pool(project, task)) as pool:
        runner = _Runner(project, pool, store, (hints, project.root), progress)
        prompts = [sink for file in files.values() for sink in file.prompts]
        sinks = Sinks(project, task.graph, task.adapters)
        requests = Planner(sinks, runner.outcomes).requests(prompts)
    runner.save()
    return Rebuilt(requests, faults, sorted({*failures, *runner.failures}))


def _indexed(
    project: Project, store: Store | None, progress: Progress | None
) -> tuple[dict[str, IndexedFile], list[str]]:
    keys = {path: project.content_digest(path) for path in project.layout.files}
    cached = {
        path: store and store.get(("index", path), key, IndexedFile) for path, key in keys.items()
    }
    files = {path: file or IndexedFile() for path, file in cached.items()}
    largest_first = sorted((p for p in keys if not cached[p]), key=lambda p: -len(project.text(p)))
    failures = []
    with closing(Pool(project, index_task)) as pool:
        for done, (path, data) in enumerate(pool.run(largest_first), 1):
            if data is None:
                failures.append(f"{os.path.relpath(path)}: its analysis crashed or stalled")
                continue
            files[path] = msgspec.msgpack.decode(data, type=IndexedFile)
            if store and path not in project.lost:
                store.put(("index", path), keys[path], files[path])
            if progress:
                progress(done, len(largest_first))
    return files, failures


class _Runner:
    """Evaluates routes. The cache has one entry for those that begin in each file."""

    def __init__(
        self,
        project: Project,
        pool: Pool,
        store: Store | None,
        key: object,
        progress: Progress | None,
    ) -> None:
        self.project, self.pool, self.store, self.key = project, pool, store, key
        self.progress, self.failures = progress, list[str]()
        self._stored: dict[str, dict[str, bytes]] = {}
        self._current: dict[str, dict[str, bytes]] = {}

    def _cached(self, route: Route) -> Outcome | None:
        path = route.head.path
        if path not in self._stored:
            found = self.store and self.store.get(("routes", path), self.key, dict[str, bytes])
            self._stored[path], self._current[path] = found or {}, {}
        data = self._stored[path].get(_name(route))
        result = msgspec.msgpack.decode(data, type=Evaluated) if data else None
        if not data or not result or not self.project.questions.still_hold(result.asked):
            return None
        self._current[path][_name(route)] = data
        return result.outcome

    def outcomes(self, routes: list[Route]) -> list[Outcome]:
        found = {route: self._cached(route) for route in routes}
        missing = [route for route, outcome in found.items() if outcome is None]
        for done, (route, data) in enumerate(self.pool.run(missing), 1):
            if data is None:
                outcome = Outcome(
                    failure=f"{place_of(self.project, route)}: its analysis crashed or stalled"
                )
            else:
                outcome = msgspec.msgpack.decode(data, type=Evaluated).outcome
            found[route] = outcome
            if outcome.failure:
                self.failures.append(outcome.failure)
            else:
                self._current[route.head.path][_name(route)] = data
            if self.progress:
                self.progress(done, len(missing))
        return [found[route] or Outcome() for route in routes]

    def save(self) -> None:
        for path, current in self._current.items():
            if self.store and not self.project.lost and current != self._stored[path]:
                self.store.put(("routes", path), self.key, current)


def _name(route: Route) -> str:
    return digest(msgspec.msgpack.encode(route, order="deterministic"))
