"""Durations, and libraries that print a time and may keep only its date."""

from __future__ import annotations

import re

from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.values import text
from prefixlint.rebuild.values.model import NONE, Call, CallResult, Type, Value
from prefixlint.rebuild.values.run import Run

_DJANGO_TIME = re.compile(r"(?<!\\)[aAfgGhHiPsucrU]")


@model("datetime.timedelta dateutil.relativedelta.relativedelta")
def _duration(run: Run, call: Call) -> Value:
    made = CallResult(run.derived(call.site), call)  # a schedule reads its arguments
    return run.derived(call.site, *call.values, name="timedelta", via=made)


@model("babel.dates.format_date humanize.naturalday humanize.naturaldate")
def _date(run: Run, call: Call) -> Value:
    return run.derived(call.site, call.get(0, "date", "value") or NONE, daily=True, type=Type.STR)


@model("template.defaultfilters.date utils.dateformat.format utils.formats.date_format", "django.")
def _django_date(run: Run, call: Call) -> Value:
    given = call.get(1, "format", "format_string", "arg")
    pattern = text.string(run, given) if given else "DATE_FORMAT"
    if pattern is None or pattern.endswith("_FORMAT"):
        timed = pattern is None or "TIME" in pattern
    else:
        timed = bool(_DJANGO_TIME.search(pattern))
    return run.derived(call.site, call.get(0, "value") or NONE, daily=not timed, type=Type.STR)
