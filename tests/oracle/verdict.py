"""Decide whether a run's calls read from the cache what they could be expected to."""

from dataclasses import dataclass
from typing import Literal

from oracle.cache import Call, Usage, replay
from oracle.dialects import restated
from oracle.render import render


@dataclass(frozen=True)
class Run:
    verdict: Literal["reused", "lost between processes", "lost between calls", "rejected"]
    usage: list[Usage]
    calls: list[Call]

    @property
    def reuses_cache(self):
        return self.verdict == "reused"

    def __repr__(self):
        return f"Run({self.verdict!r}, {self.usage})"  # the bodies would bury a failed assertion


def judge(calls):
    usage = replay(calls)
    if any(call.rejection for call in usage):
        return Run("rejected", usage, calls)
    short = [n for n in range(1, len(calls)) if usage[n].read < _expected(calls, usage, n)]
    if any(calls[n].process == calls[n - 1].process for n in short):
        return Run("lost between calls", usage, calls)
    return Run("lost between processes" if short else "reused", usage, calls)


def _expected(calls, usage, n):
    """A conversation's next turn should read all of the last one, and any other call something."""
    blocks = render(restated(calls[n].path, calls[n].body))
    if any(block.role == "assistant" for block in blocks):
        return max(usage[n - 1].stored, 1)
    return max(usage[n].shared, 1)
