"""From a text's o200k tokens to a range for each tokenizer."""

from math import ceil

from prefixlint.findings import TokenRange
from prefixlint.tokens.vocabulary import encode


def estimate(text: str) -> dict[str, TokenRange]:
    count = len(encode(text))
    return {
        "o200k": TokenRange(count, count),
        "claude-3": TokenRange(count, ceil(count * 1.8)),
        "claude-4.7": TokenRange(int(count * 1.1), ceil(count * 2.3)),
    }
