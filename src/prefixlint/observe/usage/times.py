"""The hour or day of a logged time."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import Any

PERIODS = {"hour": "%Y-%m-%d %H:00", "day": "%Y-%m-%d"}
# What spreadsheets make of a date.
_DATES = (
    *(f"{order}/{year}" for order in ("%m/%d", "%d/%m") for year in ("%Y", "%y")),
    *("%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y-%m-%d"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_CLOCK = re.compile(r",?( \d+:.*)")
_SPREADSHEET_DAYS = range(36_526, 73_051)  # the years 2000 to 2099
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_EPOCH_SECONDS = range(10**9, 10**10)


def period_of(value: Any, period: str, time_format: str | None) -> str:
    """In UTC, where the time has a zone. Raises ValueError, whose text follows the value."""
    text = str(value).strip()
    try:
        found = {datetime.strptime(text, time_format)} if time_format else _readings(text)
        found = {time.astimezone(UTC) if time.tzinfo else time for time in found}
    except (ValueError, OverflowError, re.error):
        found = set()
    if len(found) > 1:
        raise ValueError("may have the day or the month first")
    if not found:
        raise ValueError("does not fit --time-format" if time_format else "is not a known time")
    return found.pop().strftime(PERIODS[period])


def _readings(text: str) -> set[datetime]:
    with contextlib.suppress(ValueError):
        return {_from_number(float(text))}
    with contextlib.suppress(ValueError):
        return {datetime.fromisoformat(text.replace(" UTC", "Z"))}
    date, clock, *_ = *_CLOCK.split(text), ""
    pairs = product(_fitting(date, _DATES), _fitting(clock, _CLOCKS))
    return {datetime.combine(day.date(), time.time()) for day, time in pairs}


@lru_cache(4096)
def _fitting(text: str, formats: tuple[str, ...]) -> set[datetime]:
    found = set()
    for each in formats:
        with contextlib.suppress(ValueError):
            found.add(datetime.strptime(text, each))
    return found


def _from_number(number: float) -> datetime:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if (seconds := int(number / per_second)) in _EPOCH_SECONDS:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError("out of range")
