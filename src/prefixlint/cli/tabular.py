"""What the commands that print a table or JSON share."""

import json
from collections.abc import Iterable

import click
import msgspec

from prefixlint.report.text import printable

format_option = click.option(
    "--output-format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="A table for people, or JSON.",
)
platform_option = click.option(
    "--platform",
    type=click.Choice(["bedrock", "vertex", "azure"]),
    help="Where the model runs, if its id does not tell.",
)


def echo_json(document: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(document), indent=2))


def echo_lines(lines: Iterable[str], err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)
