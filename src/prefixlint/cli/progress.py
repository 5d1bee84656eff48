"""A line of progress, for long runs on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1


@contextmanager
def progress_line(*, enabled: bool) -> Iterator[Callable[[int, int], None] | None]:
    if not (enabled and sys.stderr.isatty()):
        yield None
        return
    next_draw, shown = time.monotonic() + QUIET_SECONDS, ""

    def draw(done: int, total: int) -> None:
        nonlocal next_draw, shown
        if time.monotonic() >= next_draw:
            next_draw = time.monotonic() + _REDRAW_SECONDS
            shown = f"Checking {done:,} of {total:,}".ljust(len(shown))
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if shown:
            print("\r" + " " * len(shown), end="\r", file=sys.stderr, flush=True)
