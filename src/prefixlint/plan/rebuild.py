"""Rebuild the requests of a project, on every core and through the cache."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from prefixlint.facts import load_table
from prefixlint.flow.graph import Graph
from prefixlint.hints import Hints, SourceRow
from prefixlint.index.files import Index
from prefixlint.plan.planner import Planner
from prefixlint.plan.routes import Outcome, Route
from prefixlint.plan.sinks import Sinks
from prefixlint.plan.tasks import Evaluated, IndexedFile, RouteTask, index_task, place_of
from prefixlint.project.project import Project
from prefixlint.project.store import Store, digest
from prefixlint.project.workers import Pool
from prefixlint.prompt.request import Request
from prefixlint.sdks.registry import adapters
from prefixlint.syntax.parse import Fault

Progress = Callable[[int, int], None]
# Calls that the graph takes for sources, besides the rows of `rules/sources.toml`.
_ORDERS_AND_DUMPS = (
    *("builtins.set", "builtins.frozenset", "collections.deque", "os.popen"),
    *(f"{library}.dumps" for library in ("json", "ujson", "orjson", "simplejson")),
    *(f"subprocess.{name}" for name in ("run", "check_output", "getoutput", "Popen")),
)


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
    sources = _sources(hints)
    varying = [name for name, row in sources.items() if row.kind not in ("deploy", "stable")]
    index = Index({path: file.index for path, file in files.items() if file.index})
    graph = Graph(project, index, {*varying, *_ORDERS_AND_DUMPS})
    task = RouteTask(graph, sources, adapters(hints))
    with closing(Pool(project, task)) as pool:
        runner = _Runner(project, pool, store, (hints, project.root), progress)
        prompts = [sink for file in files.values() for sink in file.prompts]
        requests = Planner(Sinks(project, graph, task.adapters), runner.outcomes).requests(prompts)
    runner.save()
    return Rebuilt(requests, faults, sorted({*failures, *runner.failures}))


def _sources(hints: Hints) -> dict[str, SourceRow]:
    rows = msgspec.convert(load_table("sources")["sources"], list[SourceRow])
    own = [replace(row, source="") for row in hints.sources]
    return {name: row for row in (*rows, *own) for name in row.names}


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
            if store:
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
            if self.store and current != self._stored[path]:
                self.store.put(("routes", path), self.key, current)


def _name(route: Route) -> str:
    return digest(msgspec.msgpack.encode(route, order="deterministic"))
