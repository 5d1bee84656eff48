"""Trace spans, of which a parent may repeat the usage of those under it."""

from collections import Counter
from collections.abc import Iterator
from typing import Generic, TypeVar

from prefixlint.observe.usage.fields import Fields
from prefixlint.observe.usage.formats import usage_table
from prefixlint.observe.usage.shapes import span_shape_of

T = TypeVar("T")
_DEEPEST = 200  # parents may form a cycle


class Spans(Generic[T]):
    """They come in any order, so none is counted until all are read."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}  # by hashes, which take less room than ids
        self._held: list[tuple[int, int, bool, T]] = []

    def link(self, fields: Fields) -> int | None:
        """Returns the span's key, if the record is a span."""
        shape = span_shape_of(tuple(fields))
        if not shape.span:
            return None
        trace = [str(fields[path]) for path in shape.trace[:1]]
        own, *parent = (hash((*trace, str(fields[p]))) for p in (shape.span[0], *shape.parent[:1]))
        if parent:
            self._parents[own] = parent[0]
        return own

    def hold(self, span: int, fields: Fields, tokens: int, item: T) -> None:
        kinds = (str(fields[path]).lower() for path in span_shape_of(tuple(fields)).kind)
        is_summary = any(kind in usage_table().fields.summary_kinds for kind in kinds)
        self._held.append((span, tokens, is_summary, item))

    def release(self) -> Iterator[tuple[T, bool]]:
        """Each item, and whether it only repeats others."""
        below: Counter[int] = Counter()
        self._held.sort(key=lambda held: -len(list(self._above(held[0]))))
        for span, tokens, is_summary, item in self._held:
            repeats = below[span] == tokens or (is_summary and bool(below[span]))
            for ancestor in () if repeats else self._above(span):
                below[ancestor] += tokens
            yield item, repeats

    def _above(self, span: int) -> Iterator[int]:
        for _ in range(_DEEPEST):
            if span not in self._parents:
                return
            span = self._parents[span]
            yield span
