"""What a finding costs."""

from msgspec import Struct

from prefixlint.findings import Finding
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.money.amounts import dollars

_CALLS = 1_000
_CENT = 0.01


class ExtraCost(Struct, frozen=True, omit_defaults=True):
    """US dollars for `calls` calls. `str()` gives the line that a report shows."""

    low: float
    high: float
    calls: int
    assumption: str
    at_least: bool = False
    per_thousand_tokens: float = 0  # of the text whose size is not known

    def __str__(self) -> str:
        calls = f"more per {self.calls:,} calls"
        if not self.at_least:
            amounts = " to ".join(dict.fromkeys((dollars(self.low), dollars(self.high))))
            return f"{amounts} {calls}, {self.assumption}"
        rate = dollars(self.per_thousand_tokens)
        if self.low < _CENT:
            return f"at least {rate} {calls} for every 1,000 tokens, {self.assumption}"
        further = f"plus {rate} for every further 1,000 tokens"
        return f"at least {dollars(self.low)} {calls}, {further}, {self.assumption}"


def extra_cost(finding: Finding, models: ModelTable) -> ExtraCost | None:
    """None unless the size, the model and its prices are known."""
    tokens = finding.tokens_at_stake
    model = models.resolve(finding.model) if finding.model else None
    if not tokens or not model or model.read is None:
        return None
    paid, action = 1.0, "pays the full price for"
    if finding.write_ttl is not None and model.writes:
        ttl = finding.write_ttl or next(iter(model.writes))
        if (paid := model.writes.get(ttl, 1.0)) > 1:
            action = f"pays a {paid:g}x write for"
    low, high, rate = (
        model.dollars(min(n, model.most_cached or n) * (paid - model.read) * _CALLS, n)
        for n in (tokens.low, tokens.high, 1000)
    )
    if low is None or high is None or not rate or rate < 0 or not (high or finding.at_least):
        return None
    assumption = f"if each {action} these tokens in place of a {model.read:g}x read on {model.id}"
    further = round(rate, 6) if finding.at_least else 0
    return ExtraCost(round(low, 6), round(high, 6), _CALLS, assumption, finding.at_least, further)
