"""The entries that a provider would hold."""

from collections import OrderedDict
from typing import NamedTuple

from prefixlint.observe.replay.prompt import START, Point, Prompt

MOST_ENTRIES = 200_000


class _Entry(NamedTuple):
    ttl: int | None
    used: float | None

    def idle(self, now: float | None) -> float:
        return 0 if now is None or self.used is None else now - self.used

    def is_alive(self, now: float | None) -> bool:
        return self.ttl is None or self.idle(now) <= self.ttl


class Lookup(NamedTuple):
    read: Point = START
    expired: tuple[float, int] | None = None  # a longer entry's idle time and TTL
    out_of_reach: bool = False  # a longer entry is there, and no marker looks for it


class Cache:
    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()

    def serve(self, prompt: Prompt, now: float | None) -> Lookup:
        """Read what can be read, and then write."""
        found = [(p, self._entries[p.key]) for p in prompt.tries if p.key in self._entries]
        hits = [(point, entry) for point, entry in found if entry.is_alive(now)]
        read = hits[-1][0] if hits else START
        expired = [(e.idle(now), e.ttl or 0) for point, e in found if point.end > read.end]
        longer = prompt.ends[int(read.end) + 1 : prompt.asked + 1]
        unread = (self._entries.get(point.key) for point in longer)
        out_of_reach = any(entry and entry.is_alive(now) for entry in unread)
        written = {point.key: ttl for point, ttl in prompt.stores.items()}
        for key, ttl in (written | {point.key: entry.ttl for point, entry in hits}).items():
            self._entries[key] = _Entry(ttl, now)
            self._entries.move_to_end(key)
        while len(self._entries) > MOST_ENTRIES:
            self._entries.popitem(last=False)
        return Lookup(read, expired[-1] if expired else None, out_of_reach)
