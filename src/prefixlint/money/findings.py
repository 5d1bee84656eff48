"""What a finding costs."""

from msgspec import Struct

from prefixlint.findings import Finding
from prefixlint.money.amounts import dollars
from prefixlint.prompt.models import ModelTable

_CALLS = 1_000


class ExtraCost(Struct, frozen=True):
    """US dollars for `calls` calls. `str()` gives the line that a report shows."""

    low: float
    high: float
    calls: int
    assumption: str

    def __str__(self) -> str:
        amounts = " to ".join(dict.fromkeys((dollars(self.low), dollars(self.high))))
        return f"{amounts} more per {self.calls:,} calls, {self.assumption}"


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
    low, high = (
        model.dollars(n * (paid - model.read) * _CALLS, n) for n in (tokens.low, tokens.high)
    )
    if low is None or not high or high < 0:
        return None
    assumption = f"if each {action} these tokens in place of a {model.read:g}x read on {model.id}"
    return ExtraCost(round(low, 6), round(high, 6), _CALLS, assumption)
