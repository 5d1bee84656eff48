"""`prefixlint replay`."""

from collections.abc import Iterator
from textwrap import indent

import click

from prefixlint.cli.project import ProjectOptions, config_options, load_settings_here
from prefixlint.cli.tabular import echo_lines, format_option
from prefixlint.errors import UserError
from prefixlint.observe.replay.capture import BadInput
from prefixlint.observe.replay.endpoints import RECORDABLE
from prefixlint.observe.replay.files import Reader
from prefixlint.observe.replay.report import HEADER, Report, as_json
from prefixlint.observe.replay.session import Outcome, Session
from prefixlint.observe.usage.files import decoded
from prefixlint.report.json import dumps
from prefixlint.report.text import plural


@click.command()
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--model", "model_id", metavar="ID", help="The model of requests that name none.")
@format_option
@config_options
def replay(
    files: tuple[str, ...], model_id: str | None, output_format: str, options: ProjectOptions
) -> None:
    """Show what captured requests reuse, and why they miss.

    A FILE holds JSON lines, JSON or a VCR cassette. `-` reads standard input.
    """
    settings = load_settings_here(options)
    if model_id:
        settings.model_table().require(model_id)
    reader, report, is_json = Reader(), Report(), output_format == "json"
    test = None
    for outcome in _outcomes(files, reader, Session(settings, model_id)):
        line, is_first = report.add(outcome), outcome.number == 1
        if is_json:
            text = indent(dumps(as_json(outcome)).rstrip(), "  ")
            click.echo(("[\n" if is_first else ",\n") + text, nl=False)
        else:
            echo_lines([HEADER] if is_first else [])
            echo_lines(
                [line] if outcome.capture.test == test else [outcome.capture.test or "", line]
            )
            test = outcome.capture.test
    if report.counts:
        echo_lines(["", "]"] if is_json else report.ending())
    if report.counts and reader.other_records:
        passed = plural(reader.other_records, "record")
        echo_lines([f"note: skipped {passed} with no LLM request"], err=True)
    if reader.faults:
        more = reader.fault_count - len(reader.faults)
        raise UserError("\n".join(reader.faults) + (f"\nand {more:,} more" if more else ""))
    if not report.counts and not reader.other_records:
        raise UserError(
            "found no request body: the input is empty. If it is from `--prompt-cache-log`, no "
            f"request was recorded. {RECORDABLE}"
        )
    if not report.counts:
        raise UserError(
            "found no request body: an object with `messages`, `contents`, or `input` and `model`. "
            "For a log of token counts, use `prefixlint usage`"
        )
    if report.failed:
        raise SystemExit(1)


def _outcomes(files: tuple[str, ...], reader: Reader, session: Session) -> Iterator[Outcome]:
    for name in files:
        with click.open_file(name, "rb") as file:
            for capture in reader.read("stdin" if name == "-" else name, decoded(file)):
                try:
                    yield session.judge(capture)
                except BadInput as error:
                    reader.fault(capture.place, error)
                except RecursionError:
                    reader.fault(capture.place, "nested too deeply")
