"""Replay captured calls through a cache that keeps entries for as long as a provider does."""

from dataclasses import dataclass

from oracle.providers import Rejected, plan


@dataclass(frozen=True)
class Call:
    path: str
    body: dict
    process: int = 0
    time: float = 0
    # Places in the order of a process's events. Calls overlap if one starts ahead of an answer.
    started: int = 0
    answered: int = 0


@dataclass(frozen=True)
class Usage:
    """Sizes in tokens, each counted from the start of the prompt."""

    read: int = 0
    stored: int = 0
    shared: int = 0
    rejection: str | None = None


@dataclass
class _Entry:
    writer: Call
    lifetime: int
    last_used: float

    def is_alive(self, call):
        return call.time - self.last_used <= self.lifetime

    def is_readable(self, call):
        answered = (self.writer.process, self.writer.answered) <= (call.process, call.started)
        return answered and self.is_alive(call)


def replay(calls):
    entries = {}
    return [_serve(call, entries) for call in calls]


def _serve(call, entries):
    try:
        planned = plan(call.path, call.body)
    except Rejected as rejection:
        return Usage(rejection=str(rejection))
    hits = [p for p in planned.tries if p in entries and entries[p].is_readable(call)]
    for prefix in hits:
        entries[prefix].last_used = call.time
    for prefix, lifetime in planned.stores.items():
        if prefix not in entries or not entries[prefix].is_alive(call):
            entries[prefix] = _Entry(call, lifetime, call.time)
    return Usage(
        read=max((prefix.tokens for prefix in hits), default=0),
        stored=max((prefix.tokens for prefix in planned.stores), default=0),
        shared=planned.shared,
    )
