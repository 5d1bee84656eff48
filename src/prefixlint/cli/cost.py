"""`prefixlint cost`."""

from collections.abc import Iterator
from fractions import Fraction

import click
from msgspec import structs

from prefixlint.cli.project import ProjectOptions, config_options, load_settings_here
from prefixlint.cli.tabular import echo_json, echo_lines, format_option, platform_option
from prefixlint.errors import UserError
from prefixlint.prompt.models import Model
from prefixlint.prompt.money.amounts import dollars
from prefixlint.prompt.money.durations import DAY, parse_duration, spell_duration
from prefixlint.prompt.money.schedule import (
    Schedule,
    Strategy,
    Ttl,
    cheapest,
    strategies,
    ttl_facts,
)
from prefixlint.report.table import table
from prefixlint.report.text import plural

_COUNT = click.IntRange(1, 10**9)


@click.command()
@click.option("--model", "model_id", metavar="ID", help="The model.  [default: `default-model`]")
@click.option("--tokens", type=_COUNT, metavar="N", required=True, help="The prefix's size.")
@click.option("--every", metavar="TIME", help="The time between runs, such as 15m or 6h.")
@click.option(
    "--calls-per-day",
    type=click.FloatRange(1e-3, 1e9),
    metavar="N",
    help="In place of --every: this many calls, evenly spread.",
)
@click.option("--calls-per-run", type=_COUNT, metavar="N", help="With --every.  [default: 1]")
@platform_option
@format_option
@config_options
def cost(
    model_id: str | None,
    tokens: int,
    every: str | None,
    calls_per_day: float | None,
    calls_per_run: int | None,
    platform: str | None,
    output_format: str,
    options: ProjectOptions,
) -> None:
    """Compare the ways to cache a prefix that is sent on a schedule."""
    settings = load_settings_here(options)
    if not (model_id := model_id or settings.config.default_model):
        raise UserError("give --model, or set `default-model` in the configuration")
    model = settings.model_table().require(model_id, platform)
    gap = _gap(every, calls_per_day, calls_per_run)
    schedule = Schedule(tokens, gap, calls_per_run or 1, model.most_cached)
    ttls = _ttls(model, schedule)
    compared = list(strategies(schedule, ttls))
    if output_format == "text":
        echo_lines(_text(model, schedule, ttls, compared))
        return
    rows = [
        {**structs.asdict(each), "dollars_per_day": _dollars(model, schedule, each)}
        for each in compared
    ]
    echo_json(
        {
            "model": model.id,
            "tokens": tokens,
            "minimum": model.minimum,
            "minimum_confirmed": model.confirmed,
            "most_cached": model.most_cached,
            "runs_per_day": float(schedule.runs_a_day),
            "calls_per_run": schedule.calls,
            "ttls": ttls,
            "strategies": rows,
            "cheapest": rows[compared.index(cheapest(compared))],
            "cheapest_on_schedule": rows[compared.index(_cheapest_on_schedule(compared))],
        }
    )


def _gap(every: str | None, calls_per_day: float | None, calls_per_run: int | None) -> Fraction:
    if (every is None) == (calls_per_day is None):
        raise UserError("give either --every or --calls-per-day")
    if every is None and calls_per_run:
        raise UserError("--calls-per-run goes with --every")
    try:
        return DAY / Fraction(str(calls_per_day)) if every is None else parse_duration(every)
    except ValueError as error:
        raise UserError(f"{'--calls-per-day' if every is None else '--every'}: {error}") from error


def _ttls(model: Model, schedule: Schedule) -> list[Ttl]:
    if schedule.tokens < model.minimum or model.read == 1:
        return []
    if model.read is None or not model.writes:
        missing = "read rate" if model.read is None else "cache lifetime"
        raise UserError(
            f"the table has no {missing} for {model.id}, so there is nothing to compare; "
            "a row in the configuration can give `read` and `writes`"
        )
    return [ttl_facts(name, rate, model.read, schedule.gap) for name, rate in model.writes.items()]


def _dollars(model: Model, schedule: Schedule, strategy: Strategy) -> float | None:
    amount = model.dollars(strategy.token_units_per_day, schedule.tokens)
    return None if amount is None else round(amount, 8)


def _cheapest_on_schedule(compared: list[Strategy]) -> Strategy:
    return cheapest([strategy for strategy in compared if strategy.name != "group"])


def _text(
    model: Model, schedule: Schedule, ttls: list[Ttl], compared: list[Strategy]
) -> Iterator[str]:
    yield (
        f"{model.id}: {plural(schedule.tokens, 'token')}, {plural(schedule.calls, 'call')} every "
        f"{spell_duration(float(schedule.gap))} ({_number(float(schedule.runs_a_day))} runs a day)"
    )
    yield ""
    rows = []
    for each in compared:
        figures = map(_number, (each.writes_per_day, each.reads_per_day, each.token_units_per_day))
        amount = _dollars(model, schedule, each)
        rows.append([str(each), *figures, "?" if amount is None else dollars(amount)])
    yield from table(["A day of", "Writes", "Reads", "Token-units", "Cost"], rows, "<>>>>")
    yield ""
    for ttl in ttls:
        yield from _ttl_lines(ttl)
    if model.read == 1:
        yield f"{model.id} has no discount for cached input."
    elif not ttls:
        yield f"Nothing is cached: the prefix is under the minimum of {model.minimum:,} tokens."
    elif schedule.most_cached and schedule.tokens > schedule.most_cached:
        yield f"It caches at most {schedule.most_cached:,} tokens; the rest is paid in full."
    if not model.confirmed:
        yield f"The minimum of {model.id}, {model.minimum:,} tokens, is unconfirmed."
    yield ""
    best = cheapest(compared)
    yield f"Cheapest: {_advice(best, compared[0], ttls)}"
    if best.name == "group":
        next_best = _cheapest_on_schedule(compared)
        yield f"If the runs cannot move: {_advice(next_best, compared[0], ttls)}"


def _ttl_lines(ttl: Ttl) -> Iterator[str]:
    request = ttl.pays_off_on_request
    payoff = f"pays off on request {request}" if request else "never pays off"
    yield f"{ttl.name}: a {ttl.write:g}x write with {ttl.read:g}x reads {payoff}."
    if ttl.pings_per_gap:
        most = ttl.most_pings_worth_sending
        yield (
            f"    Warming every {spell_duration(ttl.warming_interval_seconds)} takes "
            f"{plural(ttl.pings_per_gap, 'ping')} a gap"
            + ("." if most is None else f"; it beats a cold write up to {most:,}.")
        )


def _advice(strategy: Strategy, uncached: Strategy, ttls: list[Ttl]) -> str:
    if strategy is uncached:
        return "no caching."
    ttl = next(ttl for ttl in ttls if ttl.name == strategy.ttl)
    how = {
        "cache": f"the {ttl.name} TTL",
        "keep-warm": f"the {ttl.name} TTL with a ping every "
        + spell_duration(ttl.warming_interval_seconds),
        "group": f"a day's runs back to back, inside the {ttl.name} TTL",
    }[strategy.name]
    saving = 1 - strategy.token_units_per_day / uncached.token_units_per_day
    return f"{how}, {saving:.0%} less than no caching."


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")
