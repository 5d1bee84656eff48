"""The periods in which the cache did much worse than before."""

from collections.abc import Iterator

from msgspec import Struct

from prefixlint.observe.usage.tally import Summary, Tally, total

_DROP = 0.2  # of either rate, against all the good periods before


class Fall(Struct, frozen=True):
    rate: str  # "hit_rate" or "read_share"
    before: float
    during: float
    first: str
    last: str
    recovered: str | None


def falls(periods: dict[str, Tally]) -> Iterator[Fall]:
    usual: Summary | None = None
    low: dict[str, Tally] = {}
    for period, tally in sorted(periods.items()):
        summary = tally.summary()
        if usual and _fallen_rate(usual, summary):
            low[period] = tally
            continue
        if usual and low and (fall := _fall(usual, low, period)):
            yield fall
        usual, low = total([usual, summary]) if usual else summary, {}
    if usual and low and (fall := _fall(usual, low, None)):
        yield fall


def _fall(usual: Summary, low: dict[str, Tally], recovered: str | None) -> Fall | None:
    during = total([tally.summary() for tally in low.values()])
    # After any pause, one call finds the cache cold. That is no fall.
    if not (rate := _fallen_rate(usual, during, max(tally.largest for tally in low.values()))):
        return None
    before, now = (getattr(each, rate) or 0.0 for each in (usual, during))
    return Fall(rate, before, now, min(low), max(low), recovered)


def _fallen_rate(usual: Summary, now: Summary, excused: int = 0) -> str | None:
    if now.input_tokens <= excused:
        return None
    cached = now.read_tokens + max(now.missed_tokens - excused, 0)
    if (usual.hit_rate or 0) - now.read_tokens / max(cached, 1) >= _DROP:
        return "hit_rate"
    share = now.read_tokens / (now.input_tokens - excused)
    return "read_share" if (usual.read_share or 0) - share >= _DROP else None
