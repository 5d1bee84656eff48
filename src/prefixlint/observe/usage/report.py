"""What `prefixlint usage` prints."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from prefixlint.observe.usage.falls import Fall, falls
from prefixlint.observe.usage.log import MOST_ROWS, NO_MODEL, OTHERS, Group, UsageLog
from prefixlint.observe.usage.tally import Summary, Tally, total
from prefixlint.prompt.money.amounts import dollars
from prefixlint.report.table import table
from prefixlint.report.text import plural

_COUNTS = ("Calls", "Input", "Written", "Read")
_FIGURES = (*_COUNTS, "Hit rate", "Read share", "Saved")
_BAR = 10


class Row(Struct):
    model: str
    group: dict[str, str | None]
    summary: Summary
    reports_writes: bool
    periods: dict[str, Tally]

    def __str__(self) -> str:
        labels = (f"{path}={_label(value)}" for path, value in self.group.items())
        return " ".join([self.model, *labels])

    @property
    def name(self) -> dict[str, Any]:
        return {"model": self.model} | ({"group": self.group} if self.group else {})


def rows(log: UsageLog) -> tuple[list[Row], list[Row]]:
    """Those of the models, and those of the groups."""

    def row(model: str, values: Group, tally: Tally) -> Row:
        group = dict(zip(log.group_by, values, strict=False))
        periods = dict(sorted(log.periods.get((model, values), {}).items()))
        return Row(model, group, tally.summary(), tally.reports_writes, periods)

    return (
        [row(model, (), tally) for model, tally in sorted(log.models.items())],
        sorted((row(*key, tally) for key, tally in log.groups.items()), key=str),
    )


def document(log: UsageLog, models: list[Row], groups: list[Row]) -> dict[str, Any]:
    def record(row: Row) -> dict[str, Any]:
        return row.name | structs.asdict(row.summary) | {"reports_writes": row.reports_writes}

    finest = groups or models
    return {
        "models": list(map(record, models)),
        "groups": list(map(record, groups)),
        "periods": [
            row.name | {"period": period} | structs.asdict(tally.summary())
            for row in finest
            for period, tally in row.periods.items()
        ],
        "falls": [row.name | structs.asdict(fall) for row in finest for fall in falls(row.periods)],
        "total": total([row.summary for row in models]),
        "duplicates": log.duplicates,
        "not_understood": log.not_understood,
        "assumed": log.assumed,
        "skipped": list(log.skipped.values()),
    }


def text(log: UsageLog, models: list[Row], groups: list[Row]) -> Iterator[str]:
    cells = [[row.model, *_figures(row.summary, row.reports_writes)] for row in models]
    if len(models) > 1:
        cells.append(["total", *_figures(total([row.summary for row in models]), True)])
    yield from table(["Model", *_FIGURES], cells, "<" + ">" * len(_FIGURES))
    if groups:
        cells = [
            [r.model, *map(_label, r.group.values()), *_figures(r.summary, r.reports_writes)]
            for r in groups
        ]
        labels = ["Model", *groups[0].group]
        yield ""
        yield from table([*labels, *_FIGURES], cells, "<" * len(labels) + ">" * len(_FIGURES))
    for row in groups or models:
        if log.by and row.periods:
            yield from ("", f"{row}, by {log.by}", *_periods(row, log.by))
    yield ""
    for row in groups or models:
        yield from (f"{row}: {_fall(fall, log.by)}." for fall in falls(row.periods))
        if symptom := row.summary.symptom:
            yield f"{row}: {symptom.text}."
            yield f"    `prefixlint check` looks for the cause: {', '.join(symptom.rules)}"
    yield from _caveats(log, models, groups)
    repeats = f", {plural(log.duplicates, 'duplicate')} left out" if log.duplicates else ""
    count = sum(each.lines for each in log.skipped.values())
    yield f"{plural(log.used, 'record')} used{repeats}, {count:,} skipped{':' if count else '.'}"
    yield from skipped(log)


def skipped(log: UsageLog) -> Iterator[str]:
    for each in log.skipped.values():
        places = ", ".join([*each.first, *(["..."] if each.lines > len(each.first) else [])])
        yield f"    {plural(each.lines, 'record')}: {each.reason} ({places})"


def _periods(row: Row, by: str) -> Iterator[str]:
    cells = []
    for period, tally in row.periods.items():
        summary = tally.summary()
        *counts, hits, share, saved = _figures(summary, tally.reports_writes)
        bars = _bar(summary.hit_rate), _bar(summary.read_share)
        cells.append([period, *counts, f"{hits} {bars[0]}", f"{share} {bars[1]}", saved])
    return table([by.title(), *_FIGURES], cells, "<" + ">" * len(_FIGURES))


def _bar(rate: float | None) -> str:
    return ("#" * round((rate or 0) * _BAR)).ljust(_BAR, ".")


def _fall(fall: Fall, by: str | None) -> str:
    when = f"{'on' if by == 'day' else 'at'} {fall.first}"
    change = f"fell from {_percent(fall.before)} to {_percent(fall.during)}"
    end = f"was back by {fall.recovered}" if fall.recovered else "has not recovered"
    return f"the {fall.rate.replace('_', ' ')} {change} {when}, and {end}"


def _caveats(log: UsageLog, models: list[Row], groups: list[Row]) -> Iterator[str]:
    if log.not_understood:
        count = plural(log.not_understood, "record")
        yield f"The figures may be wrong: they leave out {count} whose cache counts are unclear."
    if log.assumed:
        yield (
            f"For {plural(log.assumed, 'record')}, only the model tells whether the input count "
            "includes cached tokens. It is taken as the provider's own: without them for Claude "
            "and Bedrock, with them for others."
        )
    if not log.has_cache_fields:
        yield "No record has a cache field: either nothing was cached, or the log leaves them out."
    if log.has_more:
        yield "The export says `has_more`, so its later pages are missing."
    if not all(row.reports_writes for row in (*models, *groups)):
        yield "* No writes are reported, so all input that was not read counts as missed."
    if log.untimed:
        yield f"The table by {log.by} leaves out {plural(log.untimed, 'record')} with no time."
    if NO_MODEL in log.models:
        yield "Some records name no model; give --model to price them."
    unpriced = [r.model for r in models if r.summary.dollars_saved is None and r.model != NO_MODEL]
    if unpriced:
        yield f"The table has no prices for {', '.join(unpriced)}; the configuration can add them."
    if any(OTHERS in (row.model, *row.group.values()) for row in (*models, *groups)):
        yield f"Values after the first {MOST_ROWS:,} are summed as {OTHERS}."


def _figures(summary: Summary, reports_writes: bool) -> list[str]:
    counts = (summary.calls, summary.input_tokens, summary.written_tokens, summary.read_tokens)
    return [
        *("?" if count is None else f"{count:,}" for count in counts),
        ("" if reports_writes else "*") + _percent(summary.hit_rate),
        _percent(summary.read_share),
        "?" if summary.dollars_saved is None else dollars(summary.dollars_saved),
    ]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _label(value: str | None) -> str:
    return "(none)" if value is None else value
