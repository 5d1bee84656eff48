"""From a text's o200k tokens to a range for each of Claude's tokenizers.

Each o200k token has a measured cost: the Claude tokens that it takes on its own. Neighbours change
that, so `rules/tokenizers.toml` corrects the sum for each shape of token, and says how far off the
result can be. `benchmarks/calibrate.py` writes both files.
"""

import lzma
import unicodedata
from collections import Counter
from functools import cache
from math import ceil, floor, hypot
from pathlib import Path

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table
from prefixlint.findings import TokenRange
from prefixlint.prompt.tokens.shapes import script_of, shape_of
from prefixlint.prompt.tokens.vocabulary import encode, encoding

CLAUDE_TOKENIZERS = ("claude-3", "claude-4.7")
# One byte for each o200k token, for each of those tokenizers in turn.
COSTS_FILE = Path(__file__).with_name("claude_costs.xz")


class Profile(Struct):
    """What the estimate needs to know about a text."""

    tokens: Counter[str]  # by shape
    costs: Counter[str]  # by shape
    # Errors of different tokens tend to cancel, while those of a repeated one add up.
    repetition: float

    def spread_terms(self) -> Counter[str]:
        terms = Counter({"repetition": round(self.repetition)})
        for shape, cost in self.costs.items():
            terms[script_of(shape)] += cost
        return terms


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    shapes: dict[str, tuple[float, float]]  # Claude tokens for a unit of cost, and for a token
    below: dict[str, float]  # the margins, for a unit of each spread term
    above: dict[str, float]

    def centre(self, profile: Profile) -> float:
        return sum(
            per_cost * profile.costs[shape] + per_token * profile.tokens[shape]
            for shape, (per_cost, per_token) in self.shapes.items()
        )

    def range(self, profile: Profile) -> TokenRange:
        centre, terms = self.centre(profile), profile.spread_terms()
        below, above = (
            sum(margin * terms[name] for name, margin in side.items())
            for side in (self.below, self.above)
        )
        return TokenRange(max(floor(centre - below), 1), max(ceil(centre + above), 1))


def estimate(text: str) -> dict[str, TokenRange]:
    tokens = encode(text)
    composed = unicodedata.normalize("NFC", text)  # as Claude's tokenizers do first
    counts = Counter(tokens if composed == text else encode(composed))
    ranges = {"o200k": TokenRange(len(tokens), len(tokens))}
    for name in CLAUDE_TOKENIZERS:
        ranges[name] = _calibration(name).range(profile_of(counts, name))
    return ranges


def profile_of(counts: Counter[int], tokenizer: str) -> Profile:
    costs = _costs()[tokenizer]
    profile = Profile(Counter(), Counter(), hypot(*counts.values()))
    for token, count in counts.items():
        shape = _shape(token)
        profile.tokens[shape] += count
        profile.costs[shape] += count * costs[token]
    return profile


@cache
def _shape(token: int) -> str:
    return shape_of(encoding().decode_single_token_bytes(token))


@cache
def _costs() -> dict[str, bytes]:
    data = lzma.decompress(COSTS_FILE.read_bytes())
    size = len(data) // len(CLAUDE_TOKENIZERS)
    return {name: data[n * size : (n + 1) * size] for n, name in enumerate(CLAUDE_TOKENIZERS)}


@cache
def _calibration(tokenizer: str) -> Calibration:
    return msgspec.convert(load_table("tokenizers")[tokenizer], Calibration)
