"""Count tokens offline, loading the vocabulary only for a text that was not counted before."""

from collections.abc import Mapping
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

from prefixlint.findings import TokenRange
from prefixlint.prompt.tokens.exact import ExactCounts, prefix_hash, read_counts
from prefixlint.source.store import Store, digest

EXACT_COUNTS_FILENAME = ".prefixlint-tokens.json"

_SLOT = "tokens"
_MOST_CACHED = 20_000
_CLAUDE = ("claude-3", "claude-4.7")
# No tokenizer of Gemini, DeepSeek or Nova was measured: this is an allowance around o200k.
_OTHER = (0.7, 1.6)
_Ranges = dict[str, TokenRange]  # by tokenizer


class TokenCounter:
    def __init__(self, cache_dir: Path | None = None, exact_file: Path | None = None) -> None:
        self._cache_dir = cache_dir
        self._exact_file = exact_file
        self._fresh: dict[str, _Ranges] = {}

    def count(self, text: str, tokenizer: str | None) -> TokenRange:
        """`tokenizer` is a model's, "claude" for either generation, or None for any at all."""
        if not text:
            return TokenRange(0, 0)
        ranges = self._ranges(text)
        plain = ranges["o200k"].low
        ranges = {**ranges, "other": TokenRange(int(plain * _OTHER[0]), ceil(plain * _OTHER[1]))}
        names = ranges if tokenizer is None else _CLAUDE if tokenizer == "claude" else [tokenizer]
        low, high = min(ranges[n].low for n in names), max(ranges[n].high for n in names)
        least, most = (outer := self.bounds(text, tokenizer)).low, outer.high
        return TokenRange(min(max(low, least), most), max(min(high, most), least))

    def bounds(self, text: str, tokenizer: str | None) -> TokenRange:
        """A range that holds `count`'s, and needs no vocabulary."""
        size = len(_as_bytes(text))
        # A word is a token at least, but for marks around a line end. A byte is one at most,
        # but for the tokens that Claude spends on capitals and the edges of words.
        most = size if tokenizer == "o200k" else 2 * size
        return TokenRange(sum(map(str.isalnum, text.split())), most)

    def exact(self, body: Mapping[str, Any] | None, model_id: str) -> int | None:
        """The count that `prefixlint tokens --exact` stored for this prefix, if any."""
        if body is None or not self._exact:
            return None
        return self._exact.get((model_id, prefix_hash(body)))

    def save(self) -> None:
        if self._fresh and self._store:
            # Read again: another process may have saved since.
            entries = list({**self._read_cache(), **self._fresh}.items())
            self._store.put(_SLOT, dict(entries[-_MOST_CACHED:]))

    def _ranges(self, text: str) -> _Ranges:
        key = digest(_as_bytes(text))
        ranges = self._fresh.get(key) or self._cached.get(key)
        if ranges is None:
            from prefixlint.prompt.tokens.estimate import estimate

            ranges = self._fresh[key] = estimate(text)
        return ranges

    def _read_cache(self) -> dict[str, _Ranges]:
        return (self._store and self._store.get(_SLOT, dict[str, _Ranges])) or {}

    @cached_property
    def _cached(self) -> dict[str, _Ranges]:
        return self._read_cache()

    @cached_property
    def _store(self) -> Store | None:
        return Store(self._cache_dir) if self._cache_dir else None

    @cached_property
    def _exact(self) -> ExactCounts:
        return read_counts(self._exact_file) if self._exact_file else {}


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
