"""Internal errors, each held to the request or file that met it."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from prefixlint.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


class Failures:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, path: str, row: int | None, cause: str) -> None:
        """With no row, it is the whole file that failed."""
        name = os.path.relpath(path)
        what = f"{name}: this file" if row is None else f"{name}:{row}: this request"
        self.messages.append(f"{what} could not be analysed ({cause})")

    @contextmanager
    def contained(self, path: str, row: int | None = None) -> Iterator[None]:
        """An internal error ends the block, and no more."""
        try:
            yield
        except Exception as error:
            self.note(error, path, row)

    def note(self, error: Exception, path: str, row: int | None = None) -> None:
        """For an inner loop, where a `with` statement would cost too much."""
        if isinstance(error, UserError):
            raise error
        if os.environ.get("PREFIXLINT_TRACEBACK"):
            traceback.print_exception(error)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        origin = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        self.add(path, row, f"{type(error).__name__} in {origin}")

    def bearable(
        self, work: Callable[[list[T]], R], items: list[T], place: Callable[[T], tuple[str, int]]
    ) -> tuple[list[T], R]:
        """Work on all items at once, less those that make it fail, which halving finds."""
        kept, result, pending = list[T](), work([]), [items]
        while pending:
            batch = pending.pop()
            if len(batch) == 1:
                with self.contained(*place(batch[0])):
                    kept, result = kept + batch, work(kept + batch)
            elif batch:
                try:
                    kept, result = kept + batch, work(kept + batch)
                except Exception:
                    pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return kept, result
