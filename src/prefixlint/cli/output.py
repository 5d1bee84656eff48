"""Where the report and the closing lines go."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

import click

from prefixlint.cli.check_options import CheckFlags
from prefixlint.errors import UserError
from prefixlint.report.model import Report
from prefixlint.report.summary import statistics
from prefixlint.report.text import printable

# These services want paths from the top of the checkout, wherever the job runs.
_CHECKOUT_VARIABLES = {
    "github": "GITHUB_WORKSPACE",
    "sarif": "GITHUB_WORKSPACE",
    "gitlab": "CI_PROJECT_DIR",
}


def paths_start(output_format: str) -> str:
    return os.path.realpath(os.environ.get(_CHECKOUT_VARIABLES.get(output_format, "")) or os.curdir)


def write_report(report: Report, flags: CheckFlags) -> None:
    if flags.statistics:
        text = statistics(report, as_json=flags.output_format == "json")
    else:
        text = import_module(f"prefixlint.report.{flags.output_format}").render(report)
    if flags.output_file:
        write_file(flags.output_file, click.unstyle(text))
    else:
        click.echo(text, nl=False, color=_use_colour(flags.color))


def _use_colour(choice: str) -> bool | None:
    """None leaves it to click, which colours a terminal only."""
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return True if os.environ.get("FORCE_COLOR") else None


def say(lines: Iterable[str], flags: CheckFlags) -> None:
    """Lines for people. They stay out of any output that a program may read."""
    for_people = flags.output_format in ("full", "concise") and not flags.diff
    if not flags.quiet:
        for line in lines:
            click.echo(
                printable(line), err=not for_people or bool(flags.fix and flags.stdin_filename)
            )


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # An atomic write replaces the path, which must not happen to a pipe or to /dev/stdout.
        with click.open_file(path, "wb", atomic=False) as file:
            file.write(text.encode())
    except OSError as error:
        raise UserError(f"cannot write {path}: {str(error.strerror).lower()}") from error
