"""The work that is done in a worker process: indexing a file, and evaluating a route."""

from __future__ import annotations

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from prefixlint.facts import load_table
from prefixlint.failures import Failures
from prefixlint.flow.graph import Graph
from prefixlint.flow.index.files import FileIndex, Index, index_file
from prefixlint.hints import Hints, SourceRow
from prefixlint.rebuild.evaluate import interpreter
from prefixlint.rebuild.libraries import library
from prefixlint.rebuild.plan.routes import Outcome, Route
from prefixlint.rebuild.plan.runs import outcome_of
from prefixlint.rebuild.sdks.registry import adapters
from prefixlint.rebuild.values.run import Setup
from prefixlint.source.outline import outline
from prefixlint.source.project import Project
from prefixlint.source.questions import Asked
from prefixlint.source.syntax.bodies import Body, long_bodies
from prefixlint.source.syntax.parse import TOO_DEEP, Fault


class IndexedFile(Struct, array_like=True):
    index: FileIndex | None = None
    fault: Fault | None = None
    outline: bytes = msgspec.msgpack.encode([])  # its pieces, decoded only after an edit
    bodies: list[Body] = []


class Evaluated(Struct, array_like=True):
    """The outcome of a route, and every answer that it rests on."""

    outcome: Raw
    asked: list[Asked]
    read: dict[str, bytes]  # `Module.read`, of each file


def index_task(project: Project, path: str, is_stored: bool) -> bytes:
    module = project.parsed(path)
    result = IndexedFile(fault=project.faults.get(path))
    try:
        if module:
            result = IndexedFile(index_file(module))
            result.outline = msgspec.msgpack.encode(outline(module) if is_stored else [])
            result.bodies = long_bodies(module.source, module.statements)
        return msgspec.msgpack.encode(result)
    except RecursionError:
        return msgspec.msgpack.encode(IndexedFile(fault=TOO_DEEP))


class RouteTask:
    def __init__(self, project: Project, files: dict[str, FileIndex], hints: Hints) -> None:
        self._arguments = project, files, hints
        self.sources, self.adapters = _sources(hints), adapters(hints)
        self.graph = Graph(project, Index(files))

    def __reduce__(self) -> tuple[object, ...]:
        """A spawned worker builds a graph of its own."""
        return RouteTask, self._arguments

    def __call__(self, project: Project, route: Route) -> bytes:
        project.questions.log = {}
        setup = Setup(project, self.graph, self.sources, interpreter, library)
        encode, failures = msgspec.msgpack.encode, Failures()
        with failures.contained(*place_of(project, route)):
            outcome = outcome_of(setup, self.adapters, route)
            parts = (part for r in outcome.requests for block in r.blocks for part in block.parts)
            if any(part.text and project.root in part.text for part in parts):
                project.location()
            data = encode(outcome)
        if failures.messages:
            data = encode(Outcome(failure=failures.messages[0]))
        asked = list(project.questions.log.items())
        read = {path: encode(own) for path, own in project.take_reads().items()}
        return encode(Evaluated(Raw(data), asked, read))


def _sources(hints: Hints) -> dict[str, SourceRow]:
    rows = msgspec.convert(load_table("sources")["sources"], list[SourceRow])
    own = [replace(row, source="") for row in hints.sources]
    return {name: row for row in (*rows, *own) for name in row.names}


def place_of(project: Project, route: Route) -> tuple[str, int]:
    (path, start), site = route.sink.place, route.sink.site
    return path, project.row_at(path, site.start if site else start)
