"""The work that is done in a worker process: indexing a file, and evaluating a route."""

from __future__ import annotations

import os
import traceback
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from prefixlint.evaluate import interpreter
from prefixlint.flow.graph import Graph
from prefixlint.hints import SourceRow
from prefixlint.index.files import FileIndex, index_file
from prefixlint.libraries import library
from prefixlint.plan.prompts import lone_prompts
from prefixlint.plan.routes import Outcome, Route, Sink
from prefixlint.plan.runs import outcome_of
from prefixlint.project.project import Project
from prefixlint.project.questions import Asked
from prefixlint.sdks.common import Adapter
from prefixlint.syntax.parse import TOO_DEEP, Fault
from prefixlint.values.run import Setup


class IndexedFile(Struct, array_like=True):
    index: FileIndex | None = None
    prompts: list[Sink] = []
    fault: Fault | None = None


class Evaluated(Struct, array_like=True):
    """The outcome of a route, and every answer that it rests on."""

    outcome: Outcome
    asked: list[Asked]


def index_task(project: Project, path: str) -> bytes:
    module = project.parsed(path)
    result = IndexedFile(fault=project.faults.get(path))
    try:
        if module:
            result = IndexedFile(index_file(module), lone_prompts(module.top))
        return msgspec.msgpack.encode(result)
    except RecursionError:
        return msgspec.msgpack.encode(IndexedFile(fault=TOO_DEEP))


@dataclass
class RouteTask:
    graph: Graph
    sources: dict[str, SourceRow]
    adapters: list[Adapter]

    def __call__(self, project: Project, route: Route) -> bytes:
        project.questions.log = {}
        setup = Setup(project, self.graph, self.sources, interpreter, library)
        try:
            outcome = outcome_of(setup, self.adapters, route)
        except Exception as error:
            outcome = Outcome(failure=_failure(project, route, error))
        return msgspec.msgpack.encode(Evaluated(outcome, list(project.questions.log.items())))


def place_of(project: Project, route: Route) -> str:
    (path, start), sites = route.sink.place, route.sink.sites
    row = project.row_at(path, sites[0].start if sites else start)
    return f"{os.path.relpath(path)}:{row}"


def _failure(project: Project, route: Route, error: Exception) -> str:
    if os.environ.get("PREFIXLINT_TRACEBACK"):
        traceback.print_exc()
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__} in {os.path.basename(frame.filename)}:{frame.lineno}"
    return f"{place_of(project, route)}: this request could not be analysed ({cause})"
