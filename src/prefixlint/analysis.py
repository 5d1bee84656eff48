"""Analyse one project: rebuild its requests, on every core and through the cache, then check."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from prefixlint.checks.runner import check_requests
from prefixlint.checks.view import Facts
from prefixlint.findings import Coverage, Finding, Severity, Span
from prefixlint.hints import Hints
from prefixlint.prompt.held import joined
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.request import Request, ties
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.rebuild.plan.rebuild import rebuild
from prefixlint.source.layout import Layout
from prefixlint.source.project import Project
from prefixlint.source.store import Store
from prefixlint.source.syntax.parse import Fault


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
    warnings: list[str] = field(default_factory=list)


def analyse(layout: Layout, options: Options) -> Result:
    project = Project(layout, options.hints.source_roots)
    store = Store(options.cache_dir, layout.root) if options.cache_dir else None
    rebuilt = rebuild(project, options.hints, store, options.progress)
    counter = TokenCounter(options.cache_dir, options.exact_file)
    check = partial(
        check_requests,
        candidates=rebuilt.candidates,
        facts=Facts(options.models, options.default_model, counter),
    )
    requests, findings = rebuilt.failures.bearable(
        check, joined(rebuilt.requests), lambda request: (request.span.path, request.span.row)
    )
    counter.save()
    findings += [_unreadable(path, fault) for path, fault in rebuilt.faults.items()]
    targets = frozenset(layout.targets)
    findings = [f for f in findings if _touches(targets, f.span, *(step.span for step in f.trace))]
    requests = [r for r in _untied(requests) if _touches(targets, *r.spans, *r.cause_spans)]
    unresolved = {request.span for request in requests if not request.resolved}
    sites = {request.span for request in requests}
    return Result(
        sorted(findings, key=lambda finding: (finding.span, finding.code, finding.message)),
        sorted(requests, key=lambda request: request.span),
        Coverage(len(layout.files), len(sites), len(sites - unresolved)),
        sorted(set(rebuilt.failures.messages)),
        project.undecided_imports(rebuilt.imported),
    )


def _unreadable(path: str, fault: Fault) -> Finding:
    return Finding(
        "PFX901",
        Severity.ERROR,
        f"cannot read this file: {fault.cause}",
        "fix the file, or add it to `extend-exclude`; the requests in it were not checked",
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
    requests = [request for request in requests if not request.marks_only]
    is_tied = ties(requests)
    return [request for request in requests if not (request.partial and is_tied(request.span))]
