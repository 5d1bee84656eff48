"""`prefixlint usage`."""

from collections.abc import Iterator

import click

from prefixlint.cli.project import ProjectOptions, config_options, load_settings_here
from prefixlint.cli.tabular import echo_json, echo_lines, format_option
from prefixlint.errors import UserError
from prefixlint.observe.usage import report
from prefixlint.observe.usage.files import decoded
from prefixlint.observe.usage.log import UsageLog
from prefixlint.observe.usage.times import PERIODS
from prefixlint.report.text import plural


def _rate(_: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise UserError(f"{option.opts[0]} goes from 0 to 1: write 90% as 0.9")
    return value


@click.command()
@click.argument(
    "logs",
    metavar="LOG...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--model", "model_id", metavar="ID", help="The model of records that name none.")
@click.option(
    "--group-by",
    metavar="FIELD",
    multiple=True,
    help="Also split by this field of each record, such as `job` or `metadata.route`. Repeatable.",
)
@click.option(
    "--by", type=click.Choice(list(PERIODS)), help="Show the rates over time, and when they fell."
)
@click.option(
    "--time-format",
    metavar="FORMAT",
    help="With --by: how times are written, for `strptime`, where that is ambiguous.",
)
@click.option(
    "--min-hit-rate",
    type=float,
    metavar="RATE",
    callback=_rate,
    help="Exit 1 if the hit rate of a model or group is below this, from 0 to 1.",
)
@click.option(
    "--min-read-share",
    type=float,
    metavar="RATE",
    callback=_rate,
    help="Exit 1 if a model or group reads less of its input from the cache, from 0 to 1.",
)
@format_option
@config_options
def usage(
    logs: tuple[str, ...],
    model_id: str | None,
    group_by: tuple[str, ...],
    by: str | None,
    time_format: str | None,
    min_hit_rate: float | None,
    min_read_share: float | None,
    output_format: str,
    options: ProjectOptions,
) -> None:
    """Measure the cache's hit rate in JSON or CSV logs. `-` reads standard input."""
    settings = load_settings_here(options)
    known = settings.model_table()
    default_model = known.require(model_id).id if model_id else settings.config.default_model
    log = UsageLog(known, default_model, group_by, by, time_format)
    _read(log, logs)
    models, groups = report.rows(log)
    if output_format == "json":
        echo_json(report.document(log, models, groups))
    else:
        echo_lines(report.text(log, models, groups))
    gates = {"hit rate": min_hit_rate, "read share": min_read_share}
    complaints = [
        complaint
        for name, least in gates.items()
        if least
        for complaint in _complaints(log, [*models, *groups], name, least)
    ]
    echo_lines(complaints, err=True)
    if complaints:
        raise click.exceptions.Exit(1)


def _read(log: UsageLog, paths: tuple[str, ...]) -> None:
    for path in paths:
        with click.open_file(path, "rb") as file:
            log.read(path, decoded(file))
    log.finish()
    if not log.models:
        causes = list(report.skipped(log)) or ["    there are no records at all"]
        raise UserError("\n".join([f"no usage found in {', '.join(paths)}", *causes]))
    for path in log.group_by:
        if path not in log.fields_seen:
            raise UserError(f"--group-by: no usable record has the field `{path}`")
    if log.by and not log.periods:
        raise UserError("--by: no usable record has a time; log one as `timestamp`")


def _complaints(log: UsageLog, rows: list[report.Row], name: str, least: float) -> Iterator[str]:
    gate = f"--min-{name.replace(' ', '-')} {least:g}"
    for row in rows:
        rate = getattr(row.summary, name.replace(" ", "_"))
        if (rate or 0) < least:
            found = "nothing was cached, which" if rate is None else f"the {name} of {rate:.2%}"
            yield f"{row}: {found} is below {gate}"
    if log.not_understood:
        count = plural(log.not_understood, "record")
        yield f"{gate} cannot be confirmed: the cache fields of {count} are not understood"
