"""The work for one file, and the cache of its result."""

from __future__ import annotations

import os
import traceback
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table
from prefixlint.hints import Hints, SourceRow
from prefixlint.project.lowering import Fault
from prefixlint.project.project import Project, Question
from prefixlint.prompt.request import Request

if TYPE_CHECKING:
    from prefixlint.starts.explore import Explorer
    from prefixlint.starts.find import Finder
    from prefixlint.starts.points import Start


class StartResult(Struct, array_like=True):
    """The requests of one starting point, and every answer that they rest on."""

    requests: list[Request]
    asked: list[tuple[Question, str]]
    faults: dict[str, Fault]
    failure: str = ""


class FileResult(Struct, array_like=True):
    fault: Fault | None = None
    starts: list[StartResult] = []


def is_current(project: Project, result: StartResult) -> bool:
    return not result.failure and all(project.answer(q)[1] == known for q, known in result.asked)


@dataclass
class FileWork:
    """Called in a worker, with a path and what the cache has for its present content."""

    hints: Hints

    @cached_property
    def finder(self) -> Finder:
        from prefixlint.sdks.registry import adapters
        from prefixlint.starts.find import Finder

        return Finder(adapters(self.hints))

    @cached_property
    def sources(self) -> dict[str, SourceRow]:
        rows = msgspec.convert(load_table("sources")["sources"], list[SourceRow])
        own = [msgspec.structs.replace(row, source="") for row in self.hints.sources]
        return {name: row for row in (*rows, *own) for name in row.names}

    def __call__(self, project: Project, task: tuple[str, list[bool]]) -> bytes:
        from prefixlint.starts.explore import Explorer

        path, current = task
        result = FileResult()
        if self.finder.may_hold_start(project.text(path)):
            module = project.module(path)
            explorer = Explorer(project, self.sources, self.finder.adapters)
            for position, start in enumerate(self.finder.starts(module) if module else ()):
                kept = position < len(current) and current[position]
                result.starts.append(
                    StartResult([], [], {}) if kept else _evaluate(project, explorer, start)
                )
        result.fault = project.fault_in(path)
        return msgspec.msgpack.encode(result)


def _evaluate(project: Project, explorer: Explorer, start: Start) -> StartResult:
    project.log = {}
    project.on_parse(None)  # a sign of life
    requests, failure = [], ""
    try:
        requests = explorer.requests_at(start)
    except Exception as error:
        if os.environ.get("PREFIXLINT_TRACEBACK"):
            traceback.print_exc()
        frame = traceback.extract_tb(error.__traceback__)[-1]
        span = start.scope.module.span(start.anchor[1], start.anchor[2])
        cause = f"{type(error).__name__} in {os.path.basename(frame.filename)}:{frame.lineno}"
        failure = (
            f"{os.path.relpath(span.path)}:{span.row}: this request could not be analysed ({cause})"
        )
    read = [q[1] for q in project.log if q[0] == "content" and q[1].endswith((".py", ".ipynb"))]
    faults = {path: project.faults[path] for path in read if path in project.faults}
    return StartResult(requests, sorted(project.log.items()), faults, failure)
