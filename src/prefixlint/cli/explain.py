"""`prefixlint explain`: whether each request is cached, and how its provider will see it."""

import os
import re
from dataclasses import replace
from typing import NamedTuple

import click
from msgspec import structs

from prefixlint.analysis import Result
from prefixlint.checks.reuse.folding import folded
from prefixlint.checks.reuse.verdict import Judged
from prefixlint.cli.project import (
    ProjectOptions,
    Scope,
    analyse_scope,
    facts_of,
    find_scopes,
    project_options,
    warn,
)
from prefixlint.errors import UserError
from prefixlint.failures import Failures
from prefixlint.findings import Severity
from prefixlint.prompt.request import Request
from prefixlint.report import drawing
from prefixlint.report.explain import describe_alike, describe_finding, describe_reason
from prefixlint.report.json import dumps
from prefixlint.report.text import printable
from prefixlint.source.patterns import is_within
from prefixlint.source.sources import Sources

# As `check` prints it, where the cell, the line and the column may each be left out.
_PLACE = re.compile(r"(.+?)(?::cell (\d{1,9}))?(?::(\d{1,9})(?::\d{1,9})?)?:?", re.S)
_WORD = re.compile(r"\w+")


class _Place(NamedTuple):
    path: str  # as it was typed
    rows: set[int] | None = None  # of its text, where not all are meant


@click.command()
@click.argument("places", nargs=-1, metavar="[PATH[:LINE]]...")
@click.option(
    "--output-format",
    type=click.Choice(["text", "concise", "json"]),
    default="text",
    show_default=True,
    help="`concise` gives only the verdicts, a line each.",
)
@click.option("--verbose", "-v", is_flag=True, help="Draw every block, for every chain of callers.")
@project_options
def explain(
    places: tuple[str, ...], output_format: str, verbose: bool, options: ProjectOptions
) -> None:
    """Tell whether each request is cached, and draw it as its provider will see it."""
    sources, failures = Sources(), Failures()
    asked = [_parse(place, sources) for place in places or (os.curdir,)]
    scopes = find_scopes([place.path for place in asked], options)
    asked = [_Place(os.path.realpath(path), rows) for path, rows in asked]
    whole = [path for path, rows in asked if rows is None]
    groups, findings, doubts = [], [], []
    for scope in scopes:
        result, facts = analyse_scope(scope, options), facts_of(scope)
        failures.messages += result.failures
        for warning in result.warnings:
            warn(warning)
        wanted = _wanted(scope, result, asked, options, sources)
        is_unfolded = output_format == "json" or (verbose and output_format == "text")
        for alike in [[one] for one in wanted] if is_unfolded else folded(wanted):
            with failures.contained(alike[0].request.span.path, alike[0].request.span.row):
                groups.append(describe_alike(alike, facts, sources))
        facts.counter.save()
        told = {(f.code, f.span) for one in wanted for f in one.verdict.findings}
        findings += [
            describe_finding(f, sources)
            for f in result.findings
            if f.severity is not Severity.NOTE and (f.code, f.span) not in told and whole
        ]
        doubts += [describe_reason(doubt, sources) for doubt in result.doubts if whole]
    if output_format == "json":
        click.echo(dumps([first for first, *_ in groups]), nl=False)
    elif not groups:
        click.echo(printable(f"No request found{' at ' * bool(places)}{', '.join(places)}."))
        if any(map(os.path.isdir, whole)) and not any(scope.named_files for scope in scopes):
            click.echo("No Python file was read: tests and ignored files are skipped unless named.")
    elif output_format == "concise":
        click.echo(drawing.as_concise(groups))
    else:
        click.echo(drawing.as_text(groups, verbose))
    if output_format == "text" and (findings or doubts):
        click.echo("\n" + drawing.astray(findings, doubts, verbose))
    if failures.messages:
        raise UserError("\n".join(failures.messages))


def _parse(place: str, sources: Sources) -> _Place:
    parts = None if os.path.exists(place) else _PLACE.fullmatch(place)
    if parts is None or not (parts[2] or parts[3]):
        return _Place(place)
    path, cell, row = parts[1], parts[2] and int(parts[2]), parts[3] and int(parts[3])
    notebook = sources.notebook(os.path.realpath(path))
    if not cell or not os.path.exists(path):
        return _Place(path, {int(row or 0)})
    if notebook is None:
        raise UserError(f"{path} has no cells: it is not a notebook that can be read")
    located = ((n, notebook.locate(n)) for n in range(1, notebook.source.count("\n") + 1))
    return _Place(path, {n for n, (c, r) in located if c == cell and row in (r, None)})


def _wanted(
    scope: Scope, result: Result, asked: list[_Place], options: ProjectOptions, sources: Sources
) -> list[Judged]:
    """The project's requests that any of the places picks, each once."""
    wanted: list[Judged] = []
    for place in asked:
        found = [one for one in result.judged if _passes(one, place)]
        is_file = place.path in scope.layout.targets and not os.path.isdir(place.path)
        if is_file and not (found and place.path in scope.layout.files):
            found = _users(scope, place, options, sources)
        wanted += [one for one in found if one not in wanted]
    return sorted(wanted, key=lambda one: one.request.span)


def _users(scope: Scope, place: _Place, options: ProjectOptions, sources: Sources) -> list[Judged]:
    """The requests that are other ones without a file's content.

    A request keeps no record of where its fixed text came from.
    """
    whole = structs.replace(scope.layout, targets=(scope.layout.root,))
    found = analyse_scope(replace(scope, layout=whole), options).judged
    if place.rows is not None:
        lines = [line for row in place.rows for line in sources.lines(place.path)[row - 1 : row]]
        found = [one for one in found if _passes(one, place) or _sends_any(one.request, lines)]
    if found:
        emptied = structs.replace(whole, overlay={place.path: b""})
        others = analyse_scope(replace(scope, layout=emptied), options).requests
        found = [one for one in found if one.request not in others]
    return found


def _passes(one: Judged, place: _Place) -> bool:
    """Whether its call, a caller, a block or a step from a cause is there."""
    return any(
        place.rows is None or any(span.row <= row <= span.end_row for row in place.rows)
        for span in one.spans
        if is_within(span.path, [place.path])
    )


def _sends_any(request: Request, lines: list[str]) -> bool:
    """Whether most words of a line are in its text: the rest may be a key or a placeholder."""
    texts = (part.text for block in request.blocks for part in block.parts if part.text)
    sent = {word for text in texts for word in _WORD.findall(text)}
    return any(
        2 * sum(word in sent for word in words) > len(words) for words in map(_WORD.findall, lines)
    )
