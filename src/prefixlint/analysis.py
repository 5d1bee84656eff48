"""Analyse one project: rebuild its requests, on every core and through the cache, then check."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import msgspec

from prefixlint.checks.runner import check_requests
from prefixlint.checks.view import Facts
from prefixlint.findings import Coverage, Finding, Severity, Span
from prefixlint.hints import Hints
from prefixlint.project.layout import Layout
from prefixlint.project.lowering import Fault
from prefixlint.project.project import Project
from prefixlint.project.store import Store
from prefixlint.project.workers import run_tasks
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.request import Request, ties
from prefixlint.starts.tasks import FileResult, FileWork, is_current
from prefixlint.tokens.counter import TokenCounter

_MANY_FILES = 50  # from here on, it pays to set up before the workers are started


@dataclass(frozen=True, kw_only=True)
class Options:
    hints: Hints = field(default_factory=Hints)
    models: ModelTable = field(default_factory=ModelTable.load)
    default_model: str | None = None
    cache_dir: Path | None = None
    exact_file: Path | None = None
    progress: Callable[[int, int], None] | None = None


@dataclass(frozen=True)
class Result:
    findings: list[Finding]
    requests: list[Request]
    coverage: Coverage
    failures: list[str]  # internal errors, each naming its place


def analyse(layout: Layout, options: Options) -> Result:
    with ExitStack() as stack:
        # Even without a cache, the workers share what they parse through a folder.
        folder = options.cache_dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        project = Project(layout, options.hints.source_roots, Store(folder))
        results, failures = _file_results(project, options)
    starts = [start for result in results.values() for start in result.starts]
    faults = {path: fault for start in starts for path, fault in start.faults.items()}
    faults |= {path: result.fault for path, result in results.items() if result.fault}
    requests = [request for start in starts for request in start.requests]
    counter = TokenCounter(options.cache_dir, options.exact_file)
    findings = check_requests(requests, Facts(options.models, options.default_model, counter))
    counter.save()
    findings += [_unreadable(path, fault) for path, fault in faults.items() if path in results]
    targets = frozenset(layout.targets)
    findings = [f for f in findings if _touches(targets, f.span, *(step.span for step in f.trace))]
    requests = [r for r in _untied(requests) if _touches(targets, *r.spans, *r.cause_spans)]
    unresolved = {request.span for request in requests if not request.resolved}
    sites = {request.span for request in requests}
    return Result(
        sorted(findings, key=lambda finding: (finding.span, finding.code, finding.message)),
        sorted(requests, key=lambda request: request.span),
        Coverage(len(results), len(sites), len(sites - unresolved)),
        failures + [start.failure for start in starts if start.failure],
    )


def _file_results(project: Project, options: Options) -> tuple[dict[str, FileResult], list[str]]:
    store, paths = project.store, project.layout.files
    keys = {path: (project.content_digest(path), options.hints, project.root) for path in paths}
    results: dict[str, FileResult] = {}
    tasks: dict[str, list[bool]] = {}
    for path in paths:
        cached = store.get(("result", path), keys[path], FileResult)
        results[path] = cached or FileResult()
        current = [is_current(project, start) for start in results[path].starts]
        if cached is None or not all(current):
            tasks[path] = current
    work, failures = FileWork(options.hints), []
    if tasks:
        for name in ("prefixlint.starts.explore", "prefixlint.syntax.statements"):
            import_module(name)  # once here, not once in each worker
        _ = work.finder, work.sources
    if len(tasks) > _MANY_FILES:
        project.search.prepare()
    largest_first = sorted(tasks.items(), key=lambda task: -len(project.text(task[0])))
    for done, ((path, current), data) in enumerate(run_tasks(project, work, largest_first), 1):
        if data is None:
            failures.append(f"{os.path.relpath(path)}: its analysis crashed or stalled")
            results[path] = FileResult()
            continue
        fresh = msgspec.msgpack.decode(data, type=FileResult)
        for position, kept in enumerate(current[: len(fresh.starts)]):
            if kept:
                fresh.starts[position] = results[path].starts[position]
        results[path] = fresh
        store.put(("result", path), keys[path], fresh)
        if options.progress:
            options.progress(done, len(tasks))
    return results, sorted(failures)


def _unreadable(path: str, fault: Fault) -> Finding:
    return Finding(
        "PFX901",
        Severity.ERROR,
        f"cannot read this file: {fault.cause}",
        "mend the file, or add it to `extend-exclude`; the requests in it were not checked",
        Span(path, fault.row, fault.column, fault.row, fault.column + 1),
    )


def _touches(targets: frozenset[str], *spans: Span) -> bool:
    for path in {span.path for span in spans}:
        while path not in targets and (parent := os.path.dirname(path)) != path:
            path = parent
        if path in targets:
            return True
    return False


def _untied(requests: list[Request]) -> list[Request]:
    """Leave out the partial requests that are part of a whole one."""
    is_tied = ties(requests)
    traced = {birth for request in requests if not request.guessed for birth in request.births}
    telling = (request for request in requests if not request.guessed or request.births - traced)
    return [request for request in telling if not (request.partial and is_tied(request.span))]
