"""`prefixlint explain`: each request as its provider will see it."""

import os
import re

import click

from prefixlint.checks.view import Facts, View
from prefixlint.cli.project import ProjectOptions, analyse_scope, find_scopes, project_options
from prefixlint.errors import UserError
from prefixlint.prompt.request import Request
from prefixlint.report import explain as rendering
from prefixlint.report.text import printable
from prefixlint.tokens.counter import TokenCounter


@click.command()
@click.argument("place", default=".", metavar="[PATH[:LINE]]")
@click.option("--output-format", type=click.Choice(["text", "json"]), default="text")
@project_options
def explain(place: str, output_format: str, options: ProjectOptions) -> None:
    """Draw each request as its provider will see it."""
    numbered = None if os.path.exists(place) else re.fullmatch(r"(.+):(\d{1,9})", place)
    path, row = (numbered[1], int(numbered[2])) if numbered else (place, None)
    views, failures = [], []
    for scope in find_scopes([path], options):
        result, settings = analyse_scope(scope, options), scope.settings
        facts = Facts(settings.model_table(), settings.config.default_model, TokenCounter())
        wanted = (r for r in result.requests if row is None or _passes(r, path, row))
        views += [View(request, facts) for request in wanted]
        failures += result.failures
    descriptions = [rendering.describe(view) for view in views]
    if output_format == "json":
        click.echo(rendering.as_json(descriptions))
    else:
        click.echo(rendering.as_text(descriptions) or printable(f"No request found at {place}."))
    if failures:
        raise UserError("\n".join(failures))


def _passes(request: Request, path: str, row: int) -> bool:
    real, spans = os.path.realpath(path), (*request.spans, *request.cause_spans)
    return any(span.path == real and span.row <= row <= span.end_row for span in spans)
