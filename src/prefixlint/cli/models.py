"""`prefixlint models`."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec import structs

from prefixlint.cli.project import ProjectOptions, config_options, load_settings_here
from prefixlint.cli.tabular import echo_json, echo_lines, format_option, platform_option
from prefixlint.prompt.models import Model
from prefixlint.prompt.money.amounts import dollars
from prefixlint.report.table import table


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@platform_option
@format_option
@config_options
def models(
    ids: tuple[str, ...], platform: str | None, output_format: str, options: ProjectOptions
) -> None:
    """List the models, with their minimums and prices. An ID shows the row that it matches."""
    known = load_settings_here(options).model_table()
    rows = [known.require(name, platform) for name in ids or [row.id for row in known.rows()]]
    if output_format == "json":
        echo_json([_record(model) for model in rows])
    else:
        echo_lines(_text(rows))


def _record(model: Model) -> dict[str, Any]:
    return {**structs.asdict(model), "tool_overhead": model.tool_overhead.high}


def _text(rows: list[Model]) -> Iterator[str]:
    references: dict[str, int] = {}

    def refer(texts: list[str]) -> str:
        return " ".join(f"[{references.setdefault(t, len(references) + 1)}]" for t in texts if t)

    header = ["Model", "Minimum", "Per MTok", "Read", "Write", "Date", "Sources and notes"]
    cells = [
        [
            model.id,
            f"{model.minimum:,}{' ' if model.confirmed else '?'}",
            "?" if model.price is None else dollars(model.price),
            "?" if model.read is None else f"{model.read:g}x",
            ", ".join(f"{ttl} {rate:g}x" for ttl, rate in model.writes.items()) or "-",
            str(model.date or "-"),
            refer([*model.source.split("; "), *_notes(model)]),
        ]
        for model in rows
    ]
    yield from table(header, cells, "<>>><<<")
    yield ""
    yield "Minimums are in tokens; `?` marks what is unconfirmed or not known."
    yield "Reads and writes are multiples of the input price."
    yield from (f"[{number}] {text}" for text, number in references.items())


def _notes(model: Model) -> Iterator[str]:
    for platform, minimum in model.minimums.items():
        yield f"The minimum is {minimum:,} on {platform}."
    if long := model.long_price:
        yield f"The price is {dollars(long.price)} for a request above {long.above:,} tokens."
    yield model.note
