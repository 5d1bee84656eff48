"""`prefixlint check`."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from prefixlint.cli.check_options import CheckFlags, check_options
from prefixlint.cli.output import paths_start, say, write_file, write_report
from prefixlint.cli.project import (
    ProjectOptions,
    Scope,
    analyse_scope,
    find_scopes,
    project_options,
    total_coverage,
)
from prefixlint.errors import UserError
from prefixlint.findings import Coverage
from prefixlint.money.findings import extra_cost
from prefixlint.project.sources import Sources
from prefixlint.report.model import Item, Report
from prefixlint.report.summary import HeldBack, coverage_line, summary
from prefixlint.report.text import plural, printable, relative_path
from prefixlint.triage.baseline import baseline_text, read_baseline
from prefixlint.triage.review import Review
from prefixlint.triage.selection import Selection, SelectionFlags


@dataclass(frozen=True)
class Checked:
    scope: Scope
    review: Review
    baseline: Path
    coverage: Coverage
    failures: Sequence[str]


@click.command()
@click.argument("paths", nargs=-1)
@check_options
@project_options
def check(paths: tuple[str, ...], options: ProjectOptions, **given: Any) -> None:
    """Report what breaks prompt caching in PATHS (default: the working directory).

    Imports and callers are followed through the whole project around PATHS.
    """
    if "-" in paths:
        given["stdin_filename"] = given["stdin_filename"] or "stdin.py"
    flags = CheckFlags(**given)
    options = replace(
        options,
        exclude=flags.exclude,
        extend_exclude=flags.extend_exclude or (),
        force_exclude=flags.force_exclude,
        quiet=flags.quiet,
    )
    overlay = _read_stdin(paths, flags)
    scopes = find_scopes(list(overlay) or paths, options, overlay)
    if flags.show_files:
        for path in sorted(path for scope in scopes for path in scope.named_files):
            click.echo(printable(relative_path(path)))
        return
    if not any(scope.layout.files for scope in scopes):
        _warn("no Python files found")
    if flags.baseline and len(scopes) > 1:
        raise UserError(f"--baseline names one file, but the paths hold {len(scopes)} projects")
    runs = [_check_scope(scope, options, flags) for scope in scopes]
    fails = _write_baselines(runs, flags) if flags.write_baseline else _report(runs, overlay, flags)
    failures = [failure for run in runs for failure in run.failures]
    for failure in failures:
        click.echo(printable(f"error: internal error: {failure}"), err=True)
    say([coverage_line(total_coverage(run.coverage for run in runs))], flags)
    sys.exit(2 if failures else int(fails and not flags.exit_zero))


def _warn(message: str) -> None:
    click.echo(f"warning: {message}", err=True)


def _read_stdin(paths: Sequence[str], flags: CheckFlags) -> dict[str, bytes]:
    if not flags.stdin_filename:
        return {}
    if set(paths) - {"-", flags.stdin_filename}:
        _warn("standard input is checked, and the other paths are not")
    if os.path.isdir(flags.stdin_filename):
        raise UserError(f"--stdin-filename names a folder: {flags.stdin_filename}")
    return {os.path.realpath(flags.stdin_filename): sys.stdin.buffer.read()}


def _check_scope(scope: Scope, options: ProjectOptions, flags: CheckFlags) -> Checked:
    baseline = flags.baseline or scope.settings.baseline_file
    if flags.baseline and not (flags.write_baseline or baseline.exists()):
        raise UserError(f"no such baseline: {baseline}; `--write-baseline` writes one")
    accepted = [] if flags.no_baseline else read_baseline(baseline)
    chosen = SelectionFlags(
        flags.select,
        flags.extend_select or (),
        flags.ignore or (),
        flags.min_severity,
        flags.fail_on,
    )
    result = analyse_scope(scope, options)
    review = Review(
        root=str(scope.settings.root),
        layout=scope.layout,
        raw=result.findings,
        complete=not result.failures,
        selection=Selection(scope.settings, chosen),
        accepted=accepted,
        sources=Sources(scope.layout.overlay),
        ignore_comments=flags.ignore_noqa,
    )
    return Checked(scope, review, baseline, result.coverage, result.failures)


def _write_baselines(runs: Sequence[Checked], flags: CheckFlags) -> bool:
    for run in runs:
        entries = run.review.next_baseline()
        if entries or run.baseline.exists() or len(runs) == 1:
            write_file(run.baseline, baseline_text(entries))
            name = relative_path(str(run.baseline))
            say([f"Wrote {plural(len(entries), 'finding')} to {name}."], flags)
    return False


def _report(runs: Sequence[Checked], overlay: Mapping[str, bytes], flags: CheckFlags) -> bool:
    items = [item for run in runs for item in _items(run)]
    report = Report(items, Sources(overlay), paths_start(flags.output_format))
    write_report(report, flags)
    reviews = [run.review for run in runs]
    held = HeldBack(
        suppressed=sum(review.suppressed for review in reviews),
        baselined=sum(review.baselined for review in reviews),
        below_minimum=sum(review.below_minimum for review in reviews),
        stale=sum(review.stale for review in reviews),
    )
    say(summary(report, held), flags)
    return any(review.fails for review in reviews)


def _items(run: Checked) -> list[Item]:
    models = run.scope.settings.model_table()
    return [Item(finding, extra_cost(finding, models)) for finding in run.review.shown]
