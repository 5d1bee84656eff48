"""`prefixlint check`."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from prefixlint.cli.check_options import CheckFlags, check_options
from prefixlint.cli.checked import Checked, check_scope
from prefixlint.cli.fixing import Fixes
from prefixlint.cli.idle_settings import idle_settings
from prefixlint.cli.output import paths_start, say, write_diff, write_file, write_report
from prefixlint.cli.project import (
    ProjectOptions,
    find_scopes,
    project_options,
    total_coverage,
    warn,
)
from prefixlint.errors import UserError
from prefixlint.prompt.money.findings import extra_cost
from prefixlint.report.model import Item, Report
from prefixlint.report.summary import HeldBack, coverage_line, fixable_lines, summary
from prefixlint.report.text import plural, printable, relative_path
from prefixlint.report.triage.baseline import baseline_text
from prefixlint.source.atomic import replace_file
from prefixlint.source.sources import Sources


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
    for warning in idle_settings(scopes, options):
        warn(warning)
    if flags.unsafe_fixes and not (flags.fix or flags.diff):
        warn("--unsafe-fixes does nothing without --fix or --diff")
    if flags.baseline and len(scopes) > 1:
        raise UserError(f"--baseline names one file, but the paths hold {len(scopes)} projects")
    runs = [check_scope(scope, options, flags) for scope in scopes]
    for run in runs:
        for warning in run.warnings:
            warn(warning)
    if not any(map(_reads_something, runs)):
        warn(
            f"no Python files found in {', '.join(paths) or 'this folder'}, so nothing was checked;"
            " tests, nested repositories and ignored or excluded files are skipped unless named"
        )
    fixes = Fixes(options, flags)
    if flags.fix or not flags.write_baseline:
        runs = [fixes.settle(run) for run in runs]
    if flags.fix or flags.diff:
        _deliver(fixes, runs, overlay, flags)
    if flags.diff:
        fails = bool(fixes.files)
    elif flags.write_baseline:
        fails = False
        _write_baselines(runs, flags)
    else:
        fails = any(run.review.fails for run in runs)
        _report(runs, fixes, flags)
    failures = [failure for run in runs for failure in run.failures]
    failures += dict.fromkeys(fixes.failures.messages)
    for failure in failures:
        click.echo(printable(f"error: internal error: {failure}"), err=True)
    say([coverage_line(total_coverage(run.coverage for run in runs))], flags)
    sys.exit(2 if failures else int(fails and not flags.exit_zero))


def _reads_something(run: Checked) -> bool:
    """A named template counts, if a request is made of it."""
    return bool(run.scope.named_files or run.coverage.verdicts or run.review.raw)


def _read_stdin(paths: Sequence[str], flags: CheckFlags) -> dict[str, bytes]:
    if not flags.stdin_filename:
        return {}
    if set(paths) - {"-", flags.stdin_filename}:
        warn("standard input is checked, and the other paths are not")
    if os.path.isdir(flags.stdin_filename):
        raise UserError(f"--stdin-filename names a folder: {flags.stdin_filename}")
    return {os.path.realpath(flags.stdin_filename): sys.stdin.buffer.read()}


def _deliver(
    fixes: Fixes, runs: Sequence[Checked], stdin: Mapping[str, bytes], flags: CheckFlags
) -> None:
    if flags.diff:
        write_diff(list(fixes.files.values()), flags)
    elif stdin:
        [(path, content)] = stdin.items()
        click.echo(fixes.files[path].new if fixes.files else content, nl=False)
    else:
        for fix in fixes.files.values():
            fix.write()
    report = _as_report(runs, fixes, flags)
    lines = [
        f"Not fixed: {finding.code} at {report.place(finding.span)}: {fixes.declined[finding]}."
        for finding in report.findings
        if finding in fixes.declined
    ]
    if fixes.files or flags.diff:
        amount = f"{plural(fixes.count, 'finding')} in {plural(len(fixes.files), 'file')}"
        lines.append(f"{'Would fix' if flags.diff else 'Fixed'} {amount}.")
    say(lines + (fixable_lines(report) if flags.diff else []), flags)


def _write_baselines(runs: Sequence[Checked], flags: CheckFlags) -> None:
    for run in runs:
        entries = run.review.next_baseline()
        if entries or run.baseline.exists() or len(runs) == 1:
            write_file(run.baseline, baseline_text(entries).encode(), replace_file)
            name = relative_path(str(run.baseline))
            say([f"Wrote {plural(len(entries), 'finding')} to {name}."], flags)


def _report(runs: Sequence[Checked], fixes: Fixes, flags: CheckFlags) -> None:
    report = _as_report(runs, fixes, flags)
    comparisons = [run.comparison for run in runs if run.comparison]
    reviews = [run.review for run in runs]
    held = HeldBack(
        suppressed=sum(review.suppressed for review in reviews),
        baselined=sum(review.baselined for review in reviews),
        below_minimum=sum(review.below_minimum for review in reviews),
        stale=sum(review.stale for review in reviews),
        old=sum(review.old for review in reviews),
        fixed=sum(comparison.fixed for comparison in comparisons) if comparisons else None,
    )
    lines = summary(report, held) if any(map(_reads_something, runs)) or held.stale else []
    covered = coverage_line(total_coverage(run.coverage for run in runs))
    shifts = [shift for comparison in comparisons for shift in comparison.shifts]
    write_report(replace(report, shifts=shifts, summary=[*lines, covered]), flags)
    say(lines, flags)


def _as_report(runs: Sequence[Checked], fixes: Fixes, flags: CheckFlags) -> Report:
    items = []
    overlay: dict[str, bytes] = {}
    for run in runs:
        overlay |= run.scope.layout.overlay
        models = run.scope.settings.model_table()
        for finding in run.review.shown:
            items.append(Item(finding, extra_cost(finding, models), fixes.offered.get(finding)))
    return Report(items, Sources(overlay), paths_start(flags.output_format))
