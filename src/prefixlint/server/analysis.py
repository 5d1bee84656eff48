"""One analysis of the workspace, as `check` makes it. The findings are sent first."""

import contextlib
import gc
import os
from collections.abc import Iterator
from dataclasses import fields, replace

from msgspec import structs

from prefixlint.cli.check import check
from prefixlint.cli.check_options import CheckFlags
from prefixlint.cli.checked import Checked, check_scope
from prefixlint.cli.idle_settings import idle_settings
from prefixlint.cli.main import OBJECTS_PER_COLLECTION, describe_error
from prefixlint.cli.project import Scope, find_scopes
from prefixlint.failures import Failures
from prefixlint.prompt.money.findings import extra_cost
from prefixlint.report.model import Item
from prefixlint.server.fixes import fixes_of
from prefixlint.server.hints import hints_of
from prefixlint.server.messages import Findings, Fixes, Hints, Job, Message, Problems, Texts
from prefixlint.source.patterns import comparable, is_within
from prefixlint.source.syntax.parse import Fault, parse
from prefixlint.source.text import PYTHON_SUFFIXES, Unreadable, decode_source, read_bytes


def analyse(job: Job) -> Iterator[Message]:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    errors: list[str] = []
    with _noting(errors):
        os.chdir(job.folders[0] if job.folders else os.curdir)
    parsed = {path: text for path in job.buffers if (text := _last_parsed(path, job)) is not None}
    overlay, flags = job.buffers | parsed, _default_flags()
    scopes, runs = [], []
    for targets in _targets(job):
        with _noting(errors):
            scopes += find_scopes(targets, job.options, overlay)
    for scope in scopes:
        with _noting(errors):
            runs.append(check_scope(_with_own_buffers(scope), job.options, flags))
    yield _findings(runs, scopes, overlay, parsed)

    failures = Failures()
    warnings = [line for run in runs for line in (*run.warnings, *run.failures)]
    with _noting(errors):
        hints = [hint for run in runs for hint in hints_of(run, job.buffers, failures)]
        yield Hints(list(dict.fromkeys(hints)), overlay)
        yield Fixes(dict(fixes_of(runs, job, flags, failures)))
        warnings += idle_settings(scopes, job.options)
    yield Problems(errors, warnings + failures.messages)


@contextlib.contextmanager
def _noting(errors: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        errors.append(describe_error(error))


def _default_flags() -> CheckFlags:
    given = check.make_context("check", []).params
    return CheckFlags(**{flag.name: given[flag.name] for flag in fields(CheckFlags)})


def _last_parsed(path: str, job: Job) -> bytes | None:
    """A half-typed module counts as it last was, so that its findings and others' stay."""
    if not path.endswith(PYTHON_SUFFIXES):
        return None
    known = job.parsed.get(path)
    if job.buffers[path] == known:
        return known
    # With no earlier content known, the file on disk is the last.
    candidates: list[Texts] = [job.buffers, {}] if known is None else [job.buffers]
    for texts in candidates:
        with contextlib.suppress(Unreadable):
            text = read_bytes(path, texts)
            if not isinstance(parse(decode_source(path, text)), Fault):
                return text
    return known


def _targets(job: Job) -> list[list[str]]:
    """A list for each folder, so that a bad configuration stops only its own."""
    modules = [path for path in job.buffers if path.endswith(PYTHON_SUFFIXES)]
    if not job.folders:
        return [modules] if modules else []
    unsaved = [path for path in modules if not os.path.exists(path)]
    return [[top, *(path for path in unsaved if is_within(path, [top]))] for top in job.folders]


def _with_own_buffers(scope: Scope) -> Scope:
    """To open an ignored file, which may hold a secret, does not make it part of the project."""
    layout = scope.layout
    overlay = {
        path: text
        for path, text in layout.overlay.items()
        if is_within(path, [layout.root]) and not is_within(comparable(path), layout.ignored)
    }
    return replace(scope, layout=structs.replace(layout, overlay=overlay))


def _findings(runs: list[Checked], scopes: list[Scope], overlay: Texts, parsed: Texts) -> Findings:
    items, texts = {}, {}
    for run in runs:
        models = run.scope.settings.model_table()
        for finding in run.review.shown:
            items[finding] = Item(finding, extra_cost(finding, models))
    traced = {step.span.path for finding in items for step in finding.trace}
    for path in traced | {finding.span.path for finding in items}:
        with contextlib.suppress(Unreadable):
            texts[path] = read_bytes(path, overlay)
    caches = {comparable(os.path.realpath(scope.cache)) for scope in scopes if scope.cache}
    unread = frozenset(caches.union(*(scope.layout.ignored for scope in scopes)))
    return Findings(list(items.values()), texts, parsed, unread)
