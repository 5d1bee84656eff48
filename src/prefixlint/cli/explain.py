"""`prefixlint explain`: whether each request is cached, and how its provider will see it."""

import os
import re
from dataclasses import replace

import click
from msgspec import structs

from prefixlint.analysis import Result
from prefixlint.checks.view import Facts, View
from prefixlint.cli.project import (
    ProjectOptions,
    Scope,
    analyse_scope,
    find_scopes,
    project_options,
    warn,
)
from prefixlint.errors import UserError
from prefixlint.failures import Failures
from prefixlint.prompt.request import Request
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.report import drawing
from prefixlint.report.explain import describe
from prefixlint.report.json import dumps
from prefixlint.report.text import printable
from prefixlint.source.sources import Sources

# As `check` prints it, where the cell, the line and the column may each be left out.
_PLACE = re.compile(r"(.+?)(?::cell (\d{1,9}))?(?::(\d{1,9})(?::\d{1,9})?)?:?", re.S)
_WORD = re.compile(r"\w+")


@click.command()
@click.argument("place", default=".", metavar="[PATH[:LINE]]")
@click.option(
    "--output-format",
    type=click.Choice(["text", "concise", "json"]),
    default="text",
    show_default=True,
    help="`concise` gives only the verdicts, a line each.",
)
@click.option("--verbose", "-v", is_flag=True, help="Draw every block, for every chain of callers.")
@project_options
def explain(place: str, output_format: str, verbose: bool, options: ProjectOptions) -> None:
    """Tell whether each request is cached, and draw it as its provider will see it."""
    sources = Sources()
    path, rows = _parse(place, sources)
    described, failures = [], Failures()
    scopes = find_scopes([path], options)
    for scope in scopes:
        result, wanted = _requests(scope, os.path.realpath(path), rows, options, sources)
        settings = scope.settings
        counter = TokenCounter(exact_file=settings.exact_file)
        facts = Facts(settings.model_table(), settings.config.default_model, counter)
        views = [View(request, facts) for request in result.requests]
        failures.messages += result.failures
        for warning in result.warnings:
            warn(warning)
        for request in wanted:
            with failures.contained(request.span.path, request.span.row):
                described.append(describe(View(request, facts), views, result.findings, sources))
    if output_format == "json":
        click.echo(dumps(described), nl=False)
    elif not described:
        click.echo(printable("No request found" + f" at {place}" * (place != ".") + "."))
        if os.path.isdir(path) and not any(scope.named_files for scope in scopes):
            click.echo("No Python file was read: tests and ignored files are skipped unless named.")
    elif output_format == "concise":
        click.echo(drawing.as_concise(described))
    else:
        click.echo(drawing.as_text(described, verbose))
    if failures.messages:
        raise UserError("\n".join(failures.messages))


def _parse(place: str, sources: Sources) -> tuple[str, set[int] | None]:
    """The path, and the rows of its text that are meant."""
    parts = None if os.path.exists(place) else _PLACE.fullmatch(place)
    if parts is None or not (parts[2] or parts[3]):
        return place, None
    path, cell, row = parts[1], parts[2] and int(parts[2]), parts[3] and int(parts[3])
    notebook = sources.notebook(os.path.realpath(path))
    if not cell or not os.path.exists(path):
        return path, {int(row or 0)}
    if notebook is None:
        raise UserError(f"{path} has no cells: it is not a notebook that can be read")
    located = ((n, notebook.locate(n)) for n in range(1, notebook.source.count("\n") + 1))
    return path, {n for n, (c, r) in located if c == cell and row in (r, None)}


def _requests(
    scope: Scope, path: str, rows: set[int] | None, options: ProjectOptions, sources: Sources
) -> tuple[Result, list[Request]]:
    result = analyse_scope(scope, options)
    passing = [r for r in result.requests if rows is None or _passes(r, path, rows)]
    is_code = path in scope.layout.files
    if os.path.isdir(path) or (is_code and passing):
        return result, passing
    # A request keeps no record of where its fixed text came from. It uses a file if it is another
    # request without that file's content.
    whole = replace(scope, layout=structs.replace(scope.layout, targets=(scope.layout.root,)))
    result = analyse_scope(whole, options)
    found = result.requests
    if rows is not None:
        lines = [line for row in rows for line in sources.lines(path)[row - 1 : row]]
        found = [r for r in found if _passes(r, path, rows) or _sends_any(r, lines)]
    if found:
        emptied = structs.replace(whole.layout, overlay={path: b""})
        others = analyse_scope(replace(whole, layout=emptied), options).requests
        found = [request for request in found if request not in others]
    return result, found


def _passes(request: Request, path: str, rows: set[int]) -> bool:
    spans = (span for span in (*request.spans, *request.cause_spans) if span.path == path)
    return any(span.row <= row <= span.end_row for span in spans for row in rows)


def _sends_any(request: Request, lines: list[str]) -> bool:
    """Whether most words of a line are in its text: the rest may be a key or a placeholder."""
    texts = (part.text for block in request.blocks for part in block.parts if part.text)
    sent = {word for text in texts for word in _WORD.findall(text)}
    return any(
        2 * sum(word in sent for word in words) > len(words) for words in map(_WORD.findall, lines)
    )
