"""Anthropic's streams, whose `message_delta` repeats or raises the counts of `message_start`."""

from collections import deque

from msgspec.structs import replace

from prefixlint.observe.usage.fields import Unusable
from prefixlint.observe.usage.records import Call

_MOST_OPEN = 100


class Streams:
    def __init__(self) -> None:
        self._open: deque[Call] = deque(maxlen=_MOST_OPEN)

    def start(self, call: Call) -> None:
        self._open.appendleft(call)

    def finish(self, delta: Call) -> tuple[Call, Call]:
        """The whole call, and what it adds to its start. A delta has no id, so counts must fit."""
        start = min(self._open, key=lambda start: _distance(start, delta), default=None)
        if not start:
            raise Unusable("a `message_delta` event with no `message_start` ahead of it")
        self._open.remove(start)
        # A count that the delta leaves out has not changed.
        uncached, read, written = map(max, _counts(start), _counts(delta))
        whole = replace(start, input=uncached + read + written, read=read, written=written)
        more = {"read": read - start.read, "written": written - start.written}
        return whole, replace(
            start, input=whole.input - start.input, written_by_ttl={}, calls=0, **more
        )

    def named(self, part: Call) -> Call:
        """A delta has no model or time either, and so neither has a compaction that it lists."""
        if not self._open:
            return part
        start = self._open[0]
        return replace(part, model=part.model or start.model, time=part.time or start.time)


def _distance(start: Call, delta: Call) -> tuple[bool, int]:
    rises = [new - old for old, new in zip(_counts(start), _counts(delta), strict=True) if new]
    return min(rises) < 0, sum(rises)


def _counts(call: Call) -> tuple[int, int, int]:
    return call.input - call.read - call.written, call.read, call.written
