"""Analyse one project: rebuild its requests, on every core and through the cache, then judge."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from prefixlint.checks.reuse.evidence import gather
from prefixlint.checks.reuse.folding import folded
from prefixlint.checks.reuse.judge import judge
from prefixlint.checks.reuse.verdict import Judged, Reason
from prefixlint.checks.runner import check_requests
from prefixlint.checks.view import Facts, View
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
    judged: list[Judged]
    coverage: Coverage
    failures: list[str]  # internal errors, each naming its place
    warnings: list[str] = field(default_factory=list)
    doubts: list[Reason] = field(default_factory=list)  # doubtful flows that reach no request

    @property
    def requests(self) -> list[Request]:
        return [one.request for one in self.judged]


def analyse(layout: Layout, options: Options) -> Result:
    project = Project(layout, options.hints.source_roots)
    store = Store(options.cache_dir, layout.root) if options.cache_dir else None
    rebuilt = rebuild(project, options.hints, store, options.progress)
    counter = TokenCounter(options.cache_dir, options.exact_file)
    facts = Facts(options.models, options.default_model, counter)
    requests, checked = rebuilt.failures.bearable(
        partial(check_requests, candidates=rebuilt.candidates, facts=facts),
        joined(rebuilt.requests),
        lambda request: (request.span.path, request.span.row),
    )
    findings, reports = checked
    # A verdict rests on the findings of the whole project, whichever paths were asked for.
    requests = sorted(_untied(requests), key=lambda request: request.span)
    evidence, doubts = gather(requests, reports, findings, rebuilt.candidates)
    targets, judged = frozenset(layout.targets), []
    for request, own in zip(requests, evidence, strict=True):
        if _touches(targets, *request.spans, *request.cause_spans, *own.paths):
            with rebuilt.failures.contained(request.span.path, request.span.row):
                judged.append(Judged(request, judge(View(request, facts), own)))
    counter.save()
    findings += [_unreadable(path, fault) for path, fault in rebuilt.faults.items()]
    findings = [f for f in findings if _touches(targets, f.span, *(step.span for step in f.trace))]
    return Result(
        sorted(findings, key=lambda finding: (finding.span, finding.code, finding.message)),
        judged,
        Coverage(len(layout.files), tuple(alike[0].verdict.label for alike in folded(judged))),
        sorted(set(rebuilt.failures.messages)),
        project.undecided_imports(rebuilt.imported),
        [doubt for doubt in doubts if doubt.span and _touches(targets, doubt.span)],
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
