"""`prefixlint usage`."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec import Struct, structs

from prefixlint.cli.project import ProjectOptions, config_options, load_settings_here
from prefixlint.cli.tabular import echo_json, echo_lines, format_option
from prefixlint.errors import UserError
from prefixlint.money.amounts import dollars
from prefixlint.report.table import table
from prefixlint.report.text import plural
from prefixlint.usage.log import MOST_ROWS, NO_MODEL, OTHERS, UsageLog
from prefixlint.usage.tally import Summary, total

_FIGURES = ("Calls", "Input", "Written", "Read", "Hit rate", "Read share", "Saved")


class _Row(Struct):
    model: str
    group: dict[str, str | None]
    summary: Summary
    reports_writes: bool

    def __str__(self) -> str:
        labels = (f"{path}={_label(value)}" for path, value in self.group.items())
        return " ".join([self.model, *labels])


@click.command()
@click.argument(
    "logs",
    metavar="LOG.jsonl...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--model", "model_id", metavar="ID", help="The model of lines that name none.")
@click.option(
    "--group-by",
    metavar="FIELD",
    multiple=True,
    help="Also split by this field of each line, such as `job` or `metadata.route`. Repeatable.",
)
@click.option(
    "--min-hit-rate",
    type=float,
    metavar="RATE",
    help="Exit 1 if any row's hit rate is below this, from 0 to 1.",
)
@format_option
@config_options
def usage(
    logs: tuple[str, ...],
    model_id: str | None,
    group_by: tuple[str, ...],
    min_hit_rate: float | None,
    output_format: str,
    options: ProjectOptions,
) -> None:
    """Measure the cache's hit rate in logged responses. `-` reads standard input."""
    if min_hit_rate is not None and not 0 <= min_hit_rate <= 1:
        raise UserError("--min-hit-rate goes from 0 to 1: write 90% as 0.9")
    settings = load_settings_here(options)
    known = settings.model_table()
    default_model = known.require(model_id).id if model_id else settings.config.default_model
    log = UsageLog(known, default_model, group_by)
    _read(log, logs)
    models = [
        _Row(name, {}, tally.summary(), tally.reports_writes)
        for name, tally in sorted(log.models.items())
    ]
    groups = [
        _Row(name, dict(zip(group_by, values, strict=True)), tally.summary(), tally.reports_writes)
        for (name, values), tally in log.groups.items()
    ]
    groups.sort(key=str)
    below = [row for row in (*models, *groups) if (row.summary.hit_rate or 0) < (min_hit_rate or 0)]
    if output_format == "json":
        echo_json(
            {
                "models": [_record(row) for row in models],
                "groups": [_record(row) for row in groups],
                "total": total([row.summary for row in models]),
                "skipped": list(log.skipped.values()),
            }
        )
    else:
        echo_lines(_text(log, models, groups))
    echo_lines(_complaints(below, min_hit_rate or 0), err=True)
    if below:
        raise click.exceptions.Exit(1)


def _read(log: UsageLog, paths: tuple[str, ...]) -> None:
    for path in paths:
        # A bad byte in a response's text must not cost that line's counts.
        with click.open_file(path, encoding="utf-8-sig", errors="replace") as file:
            log.read(path, file)
    if not log.models:
        raise UserError("\n".join([f"no usage found in {', '.join(paths)}", *_skipped(log)]))
    for path in log.group_by:
        if path not in log.fields_seen:
            raise UserError(f"--group-by: no usable line has the field `{path}`")


def _record(row: _Row) -> dict[str, Any]:
    group = {"group": row.group} if row.group else {}
    figures = structs.asdict(row.summary)
    return {"model": row.model, **group, **figures, "reports_writes": row.reports_writes}


def _text(log: UsageLog, models: list[_Row], groups: list[_Row]) -> Iterator[str]:
    overall = total([row.summary for row in models])
    cells = [[row.model, *_figures(row.summary, row.reports_writes)] for row in models]
    cells += [["total", *_figures(overall, True)]] if len(models) > 1 else []
    yield from table(["Model", *_FIGURES], cells, "<" + ">" * len(_FIGURES))
    if groups:
        cells = [
            [
                row.model,
                *map(_label, row.group.values()),
                *_figures(row.summary, row.reports_writes),
            ]
            for row in groups
        ]
        labels = ["Model", *groups[0].group]
        yield ""
        yield from table([*labels, *_FIGURES], cells, "<" * len(labels) + ">" * len(_FIGURES))
    yield ""
    for row in groups or models:
        if symptom := row.summary.symptom:
            yield f"{row}: {symptom.text}."
            yield f"    `prefixlint check` looks for the cause: {', '.join(symptom.rules)}"
    yield from _caveats(log, models, groups)
    skipped = sum(each.lines for each in log.skipped.values())
    yield f"{plural(overall.calls, 'line')} used, {skipped:,} skipped{':' if skipped else '.'}"
    yield from _skipped(log)


def _caveats(log: UsageLog, models: list[_Row], groups: list[_Row]) -> Iterator[str]:
    if not all(row.reports_writes for row in (*models, *groups)):
        yield "* No writes are reported, so all input that was not read counts as missed."
    if NO_MODEL in log.models:
        yield "Some lines name no model; give --model to price them."
    unpriced = [r.model for r in models if r.summary.dollars_saved is None and r.model != NO_MODEL]
    if unpriced:
        yield f"The table has no prices for {', '.join(unpriced)}; the configuration can add them."
    if any(OTHERS in (row.model, *row.group.values()) for row in (*models, *groups)):
        yield f"Values after the first {MOST_ROWS:,} are summed as {OTHERS}."


def _figures(summary: Summary, reports_writes: bool) -> list[str]:
    counts = (summary.calls, summary.input_tokens, summary.written_tokens, summary.read_tokens)
    return [
        *(f"{count:,}" for count in counts),
        ("" if reports_writes else "*") + _percent(summary.hit_rate),
        _percent(summary.read_share),
        "?" if summary.dollars_saved is None else dollars(summary.dollars_saved),
    ]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _label(value: str | None) -> str:
    return "(none)" if value is None else value


def _skipped(log: UsageLog) -> Iterator[str]:
    for each in log.skipped.values():
        places = ", ".join([*each.first, *(["..."] if each.lines > len(each.first) else [])])
        yield f"    {plural(each.lines, 'line')}: {each.reason} ({places})"


def _complaints(rows: list[_Row], least: float) -> Iterator[str]:
    for row in rows:
        rate = row.summary.hit_rate
        found = "nothing was cached, which" if rate is None else f"the hit rate of {rate:.2%}"
        yield f"{row}: {found} is below --min-hit-rate {least:g}"
