"""What a prefix costs a day on a schedule, under each way of caching it.

Costs are in token-units: one input token at the model's base price.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil, floor

from msgspec import Struct

from prefixlint.prompt.money.durations import DAY, parse_duration

# A ping at this share of the TTL leaves time for a slow request.
_WARMING_SHARE = Fraction(4, 5)


class Schedule(Struct, frozen=True):
    tokens: int
    gap: Fraction  # seconds from one run to the next
    calls: int = 1  # in each run, one after another
    most_cached: int | None = None  # tokens; each call pays in full for the rest

    @property
    def runs_a_day(self) -> Fraction:
        return DAY / self.gap


class Ttl(Struct, frozen=True):
    """One TTL's rates, and what follows from them."""

    name: str
    write: float
    read: float
    pays_off_on_request: int | None
    warming_interval_seconds: float
    pings_per_gap: int
    most_pings_worth_sending: int | None  # more of them cost more than a cold write


class Strategy(Struct, frozen=True):
    name: str  # "no-caching", "cache", "keep-warm" or "group"
    ttl: str | None
    writes_per_day: float
    reads_per_day: float
    token_units_per_day: float

    def __str__(self) -> str:
        return {
            "no-caching": "no caching",
            "cache": f"{self.ttl} TTL",
            "keep-warm": f"{self.ttl} TTL, kept warm",
            "group": f"{self.ttl} TTL, runs grouped",
        }[self.name]


def ttl_facts(name: str, write: float, read: float, gap: Fraction) -> Ttl:
    # As exact decimals: in floats, (2 - 0.1) / 0.1 is just under 19.
    written, reread = Fraction(str(write)), Fraction(str(read))
    interval = parse_duration(name) * _WARMING_SHARE
    return Ttl(
        name,
        write,
        read,
        pays_off_on_request=floor((written - reread) / (1 - reread)) + 1 if read < 1 else None,
        warming_interval_seconds=float(interval),
        pings_per_gap=ceil(gap / interval) - 1 if gap >= parse_duration(name) else 0,
        most_pings_worth_sending=max(floor((written - reread) / reread), 0) if read else None,
    )


def strategies(schedule: Schedule, ttls: list[Ttl]) -> Iterator[Strategy]:
    """In the steady state, simplest first. A cache that stays warm is never written again."""
    runs = schedule.runs_a_day
    calls = runs * schedule.calls
    cached = min(schedule.tokens, schedule.most_cached or schedule.tokens)

    def priced(name: str, ttl: Ttl, writes: Fraction | int, reads: Fraction) -> Strategy:
        units = (
            cached * (writes * ttl.write + reads * ttl.read) + (schedule.tokens - cached) * calls
        )
        return Strategy(name, ttl.name, float(writes), float(reads), round(units, 4))

    yield Strategy("no-caching", None, 0, 0, round(float(schedule.tokens * calls), 4))
    for ttl in ttls:
        writes = runs if ttl.pings_per_gap else 0
        yield priced("cache", ttl, writes, calls - writes)
    expiring = [ttl for ttl in ttls if ttl.pings_per_gap]
    for ttl in expiring:
        yield priced("keep-warm", ttl, 0, calls + runs * ttl.pings_per_gap)
    if runs > 1:
        for ttl in expiring:
            yield priced("group", ttl, 1, calls - 1)


def cheapest(options: list[Strategy]) -> Strategy:
    return min(options, key=lambda strategy: strategy.token_units_per_day)
