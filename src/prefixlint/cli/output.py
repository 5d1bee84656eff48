"""Where the report and the closing lines go."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path

import click

from prefixlint.cli.check_options import CheckFlags
from prefixlint.errors import UserError
from prefixlint.fix.file_fix import FileFix, encoding_of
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
        write_file(flags.output_file, click.unstyle(text).encode())
    else:
        click.echo(text, nl=False, err=flags.prints_source, color=_use_colour(flags.color))


def _use_colour(choice: str) -> bool | None:
    """None leaves it to click, which colours a terminal only."""
    if choice != "auto":
        return choice == "always"
    if os.environ.get("NO_COLOR"):
        return False
    return True if os.environ.get("FORCE_COLOR") else None


def write_diff(fixes: Sequence[FileFix], flags: CheckFlags) -> None:
    if flags.output_file:
        write_file(flags.output_file, b"".join(fix.diff() for fix in fixes))
    elif sys.stdout.isatty():
        text = "".join(fix.diff().decode(encoding_of(fix.old), "replace") for fix in fixes)
        pieces = re.split("(\r?\n|\t)", text)
        pieces[::2] = map(printable, pieces[::2])
        click.echo("".join(pieces), nl=False)
    else:
        click.echo(b"".join(fix.diff() for fix in fixes), nl=False)


def say(lines: Iterable[str], flags: CheckFlags) -> None:
    """Lines for people. They stay out of any output that a program may read."""
    for_people = flags.output_format in ("full", "concise") and not flags.prints_source
    if not flags.quiet:
        for line in lines:
            click.echo(printable(line), err=not for_people)


def write_file(
    path: Path, content: bytes, write: Callable[[Path, bytes], object] = Path.write_bytes
) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, content)
    except OSError as error:
        raise UserError(f"cannot write {path}: {str(error.strerror).lower()}") from error
