"""Sums over calls, and what they show."""

from msgspec import Struct

from prefixlint.facts import load_table
from prefixlint.observe.usage.records import Call
from prefixlint.prompt.models import Model


class Symptom(Struct, frozen=True):
    name: str
    text: str
    rules: list[str]


class Summary(Struct, frozen=True):
    calls: int | None  # None where the log has totals that do not say
    input_tokens: int
    written_tokens: int
    read_tokens: int
    missed_tokens: int  # those written, or all uncached input where writes are not reported
    hit_rate: float | None
    read_share: float | None
    dollars_saved: float | None  # against no caching
    symptom: Symptom | None = None


class Tally(Struct):
    """The calls of one model."""

    model: Model | None
    calls: int | None = 0
    input: int = 0
    written: int = 0
    read: int = 0
    largest: int = 0  # of the calls that are logged one by one
    has_totals: bool = False
    saved: float = 0
    reports_writes: bool = False

    def add(self, call: Call) -> None:
        self.calls = _sum_of_calls([self.calls, call.calls])
        self.input += call.input
        self.written += call.written
        self.read += call.read
        size = 0 if call.is_total else call.input
        self.largest = max(self.largest, size)
        self.has_totals = self.has_totals or call.is_total
        self.reports_writes = self.reports_writes or _reports_writes(call, self.model)
        if self.model:
            self.saved += (
                self.model.dollars(_units_saved(call, self.model) * call.price_share, size) or 0
            )

    def summary(self) -> Summary:
        missed = self.written if self.reports_writes else self.input - self.read
        priced = self.model and self.model.price is not None and self.model.read is not None
        saved = self.saved if priced else None
        counts = (self.input, self.written, self.read, missed)
        return _summary(self.calls, *counts, saved=saved, symptom=self._symptom())

    def _symptom(self) -> Symptom | None:
        if not (self.read or self.written):
            if self.model and not self.has_totals and self.largest < self.model.minimum:
                name = "below-minimum"
            else:
                name = "nothing-written" if self.reports_writes else "nothing-read"
        elif self.read < self.written:
            name = "more-written-than-read" if self.read else "writes-never-read"
        elif self.reports_writes and self.read + self.written < self.input / 2:
            name = "history-not-cached"
        else:
            return None
        # A first call has nothing to read.
        if self.calls == 1 and name not in ("below-minimum", "nothing-written"):
            return None
        return Symptom(name, **load_table("usage")["symptoms"][name])


def total(parts: list[Summary]) -> Summary:
    """Its money is that of the models whose prices are known."""
    amounts = [part.dollars_saved for part in parts if part.dollars_saved is not None]
    rows = [(p.input_tokens, p.written_tokens, p.read_tokens, p.missed_tokens) for p in parts]
    calls = _sum_of_calls([part.calls for part in parts])
    counts = map(sum, zip(*rows, strict=True))
    return _summary(calls, *counts, saved=sum(amounts) if amounts else None)


def _sum_of_calls(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))


def _summary(
    calls: int | None, *counts: int, saved: float | None, symptom: Symptom | None = None
) -> Summary:
    tokens, written, read, missed = counts
    return Summary(
        calls,
        tokens,
        written,
        read,
        missed,
        hit_rate=read / (read + missed) if read + missed else None,
        read_share=read / tokens if tokens else None,
        dollars_saved=None if saved is None else round(saved, 6),
        symptom=symptom,
    )


def _reports_writes(call: Call, model: Model | None) -> bool:
    """Wrappers report 0 written tokens for models that never count any."""
    if call.written or model is None:
        return bool(call.written) or call.always_reports_writes
    return model.regime == "markers" and (call.reports_writes or model.provider != "openai")


def _units_saved(call: Call, model: Model) -> float:
    default_rate = next(iter(model.writes.values()), 1)
    surcharge = call.written * (default_rate - 1)
    for ttl, tokens in call.written_by_ttl.items():
        surcharge += tokens * (model.writes.get(ttl, default_rate) - default_rate)
    return call.read * (1 - (1 if model.read is None else model.read)) - surcharge
