"""How often a scheduler runs a function."""

from __future__ import annotations

from datetime import datetime
from itertools import islice, pairwise

from prefixlint.rebuild.evaluate import calls, expressions
from prefixlint.rebuild.values import logic, text
from prefixlint.rebuild.values.model import Call, Frame, Loop, Site, Unknown, Value, constant
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_TAKERS = (
    "add_job",
    "scheduled_job",
    "add_periodic_task",
    "periodic_task",
    "repeat_every",
    "loop",
    "add_schedule",
)
_CRON_FIELDS = ("minute", "hour", "day", "month", "day_of_week")
_CELERY_FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
_SAMPLE = 200  # firings from which the shortest gap is taken


def schedule_of(run: Run, scope: Scope) -> Loop | None:
    """The schedule that a decorator, or a Celery beat table, puts a function on."""
    with run.within(Frame(scope.module, scope.module.top, {})):
        for node in scope.decorators:
            if type(node) is ir.Call and ir.last_name(node.callee) in (
                *_TAKERS,
                "repeat",
                "crontab",
            ):
                return of_call(run, node, calls.arguments_of(run, node))
    if not {"task", "shared_task"}.intersection(scope.decorator_names):
        return None
    tables = run.graph.key_writers("task")
    for holder in filter(
        None, map(run.project.scope, tables + run.graph.users_of("add_periodic_task"))
    ):
        with run.within(Frame(holder.module, holder.module.top, {})):
            if loop := next(filter(None, (_beat(run, n, scope.name) for n in holder.nodes)), None):
                return loop
    return None


def _beat(run: Run, node: Node, task: str) -> Loop | None:
    if type(node) is ir.Call and ir.last_name(node.callee) == "add_periodic_task":
        named = any(task in ir.dotted(given.value).split(".") for given in node.arguments)
        return of_call(run, node, calls.arguments_of(run, node)) if named else None
    if type(node) is ir.Dict and (schedule := node.get("schedule")):
        if (ir.string(node.get("task")) or "").rpartition(".")[2] == task:
            return _loop(run, run.site(schedule), seconds(run, expressions.evaluate(run, schedule)))
    return None


def _loop(run: Run, site: Site, period: float | None) -> Loop | None:
    return Loop(site, run.frame, sends=True, schedule=site, period=period) if period else None


def of_call(run: Run, node: ir.Call, arguments: Call) -> Loop | None:
    taker, site = ir.last_name(node.callee), arguments.site
    if taker == "do" or (taker == "repeat" and node.arguments):
        return _loop(
            run, site, _every(run, node.callee if taker == "do" else node.arguments[0].value)
        )
    if taker == "crontab":
        return _loop(run, site, _cron(text.string(run, arguments.get(0))))
    if taker not in _TAKERS:
        return None
    values = [
        *arguments.args,
        *(v for k, v in arguments.keywords.items() if k in ("trigger", "run_every")),
    ]
    if any(text.string(run, value) == "cron" for value in values):
        return _loop(run, site, _cron_fields(run, arguments, _CRON_FIELDS, zero_fill=True))
    periods = (seconds(run, value) for value in values)
    return _loop(run, site, _interval(run, arguments) or next(filter(None, periods), None))


def _every(run: Run, node: Node) -> float | None:
    """`schedule.every(10).minutes`, `every().day.at("10:30")`."""
    unit = None
    while isinstance(node, ir.Attribute | ir.Call):
        if isinstance(node, ir.Attribute):
            name, node = node.name, node.owner
            unit = unit or _UNITS.get("week" if name in _WEEKDAYS else name.removesuffix("s"))
        elif ir.last_name(node.callee) == "every":
            given = node.arguments
            count = seconds(run, expressions.evaluate(run, given[0].value)) if given else 1
            return count * unit if count and unit else None
        else:
            node = node.callee
    return None


def _interval(run: Run, arguments: Call) -> float | None:
    given = [(arguments.keywords.get(f"{unit}s"), size) for unit, size in _UNITS.items()]
    amounts = [(seconds(run, value), size) for value, size in given if value]
    if any(amount is None for amount, _ in amounts):
        return None
    return sum((amount or 0) * size for amount, size in amounts) or None


def seconds(run: Run, value: Value | None) -> float | None:
    """A number, a `timedelta` or a scheduler's trigger, as the shortest time between runs."""
    known = logic.single(run, value)
    if type(known) is not Unknown or known.call is None:
        number = constant(known, (int, float, str))
        return float(number) if type(number) in (int, float) or str(number).isdecimal() else None
    maker, arguments = known.last_name, known.call
    if maker == "total_seconds" and known.owner:
        return seconds(run, known.owner.owner)
    if maker in ("timedelta", "IntervalTrigger"):
        return _interval(run, arguments)
    if maker == "from_crontab":
        return _cron(text.string(run, arguments.get(0)))
    if maker in ("crontab", "CronTrigger"):
        fields = _CELERY_FIELDS if maker == "crontab" else _CRON_FIELDS
        return _cron_fields(run, arguments, fields, zero_fill=maker != "crontab")
    return None


def _cron_fields(
    run: Run, arguments: Call, names: tuple[str, ...], zero_fill: bool
) -> float | None:
    given = [
        arguments.get(position if position < 2 and not zero_fill else None, name)
        for position, name in enumerate(names)
    ]
    if "second" in arguments.keywords or not any(given):
        return None
    first = next(position for position, value in enumerate(given) if value)
    fields = [
        text.string(run, v) if v else "0" if zero_fill and n < min(first, 2) else "*"
        for n, v in enumerate(given)
    ]
    return (
        None if None in fields else _cron(" ".join(str(field).replace(" ", "") for field in fields))
    )


def _cron(expression: str | None) -> float | None:
    from cronsim import CronSim, CronSimError

    try:
        firings = list(islice(CronSim(expression or "", datetime(2024, 1, 1)), _SAMPLE))
    except CronSimError:
        return None
    return min(
        ((later - first).total_seconds() for first, later in pairwise(firings)), default=None
    )


def sleep(run: Run, arguments: Call) -> None:
    """Count a pause towards the period of the loop that sends."""
    loop = run.context.loops[-1] if run.context.loops else None
    if loop is None or not loop.rehearsal:
        return
    kinds = {run.condition_of(literal).kind for literal in run.context.guard - loop.entry}
    if (pause := seconds(run, arguments.get(0, "delay"))) and kinds <= {"earlier"}:
        loop.period, loop.schedule = (loop.period or 0) + pause, arguments.site
