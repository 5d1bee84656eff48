"""The flags of `prefixlint check`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from prefixlint.catalogue import expand
from prefixlint.cli.project import Command
from prefixlint.errors import UserError
from prefixlint.findings import Severity

OUTPUT_FORMATS = ("full", "concise", "json", "github", "gitlab", "sarif", "junit", "markdown")


@dataclass(frozen=True)
class CheckFlags:
    select: tuple[str, ...] | None
    extend_select: tuple[str, ...] | None
    ignore: tuple[str, ...] | None
    min_severity: Severity | None
    fail_on: Severity | None
    ignore_noqa: bool
    exclude: tuple[str, ...] | None
    extend_exclude: tuple[str, ...] | None
    force_exclude: bool
    stdin_filename: str | None
    show_files: bool
    base: str | None
    baseline: Path | None
    no_baseline: bool
    write_baseline: bool
    fix: bool
    unsafe_fixes: bool
    diff: bool
    output_format: str
    output_file: Path | None
    statistics: bool
    color: str
    quiet: bool
    exit_zero: bool

    @property
    def prints_source(self) -> bool:
        """Standard output carries a patch or a fixed file."""
        return self.diff or bool(self.fix and self.stdin_filename)

    def __post_init__(self) -> None:
        clashes = [
            ("baseline", "no_baseline"),
            *(("write_baseline", other) for other in ("no_baseline", "diff", "stdin_filename")),
        ]
        for pair in clashes:
            if all(getattr(self, name) for name in pair):
                first, second = (name.replace("_", "-") for name in pair)
                raise UserError(f"--{first} and --{second} exclude each other")
        if self.statistics and self.output_format not in ("full", "concise", "json"):
            raise UserError(f"--statistics has no {self.output_format} form; use full or json")


def _patterns(_: click.Context, __: object, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return tuple(word for value in values for word in value.split(",") if word) if values else None


def _selectors(_: click.Context, __: object, values: tuple[str, ...]) -> tuple[str, ...] | None:
    words = tuple(re.findall(r"[^,\s]+", ",".join(values)))
    expand(words)
    return words if values else None


def _list(name: str, metavar: str, text: str) -> Command:
    split = _selectors if metavar == "RULES" else _patterns
    return click.option(name, multiple=True, metavar=metavar, callback=split, help=text)


def _flag(*names: str, text: str) -> Command:
    return click.option(*names, is_flag=True, help=text)


_SEVERITY: Any = click.Choice(Severity, case_sensitive=False)
_FILE = click.Path(dir_okay=False, path_type=Path)
_OPTIONS = (
    _list("--select", "RULES", "Only these rules: codes, prefixes, names or ALL, with commas."),
    _list("--extend-select", "RULES", "These rules as well."),
    _list("--ignore", "RULES", "Not these rules."),
    click.option(
        "--min-severity", type=_SEVERITY, help="The lowest severity to show.  [default: note]"
    ),
    click.option(
        "--fail-on", type=_SEVERITY, help="The lowest severity that exits 1.  [default: warning]"
    ),
    _flag("--ignore-noqa", text="Disregard ignore comments."),
    _list("--exclude", "PATTERNS", "Skip these paths, instead of the default ones."),
    _list("--extend-exclude", "PATTERNS", "Skip these paths as well."),
    _flag("--force-exclude", text="Skip excluded paths even when they are named."),
    click.option("--stdin-filename", metavar="PATH", help="Read standard input as this file."),
    _flag("--show-files", text="List the files to check, and stop."),
    click.option(
        "--base", metavar="REV", help="Report only what is worse than at this git revision."
    ),
    click.option("--baseline", type=_FILE, help="Use this baseline file."),
    _flag("--no-baseline", text="Report what the baseline accepts, too."),
    _flag("--write-baseline", text="Accept the current findings, so that only new ones fail."),
    _flag("--fix", text="Apply the fixes that are provably safe."),
    _flag("--unsafe-fixes", text="With --fix or --diff: also the fixes that you should review."),
    _flag("--diff", text="Print the fixes as a diff, and change nothing."),
    click.option(
        "--output-format",
        type=click.Choice(OUTPUT_FORMATS),
        default="full",
        show_default=True,
        help="The form of the report.",
    ),
    click.option("--output-file", "-o", type=_FILE, help="Write the report to this file."),
    _flag("--statistics", text="Count the findings of each rule."),
    click.option(
        "--color",
        type=click.Choice(["auto", "always", "never"]),
        default="auto",
        help="auto: on a terminal only.",
    ),
    _flag("--quiet", "-q", text="Print the findings and nothing else."),
    _flag("--exit-zero", "-e", text="Exit 0 even with findings."),
)


def check_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
