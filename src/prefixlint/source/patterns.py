"""Patterns in the syntax of .gitignore, tied to the folder that they are relative to."""

import contextlib
import os
import unicodedata
from collections.abc import Iterable

from pathspec import GitIgnoreSpec


def comparable(name: str) -> str:
    """A path in one spelling: macOS splits accents off, and an ASCII locale leaves raw bytes."""
    raw = name.encode("utf-8", "surrogateescape")
    return unicodedata.normalize("NFC", raw.decode("utf-8", "surrogateescape"))


class Patterns:
    def __init__(self, base: str, lines: Iterable[str]) -> None:
        self._prefix = os.path.join(base, "")
        self._spec = GitIgnoreSpec([])
        for line in lines:
            with contextlib.suppress(ValueError):  # git also passes over an invalid pattern
                self._spec += GitIgnoreSpec.from_lines([comparable(line)])

    def verdict(self, path: str, *, is_folder: bool = False) -> bool | None:
        """True for a match, False for a match of a `!` pattern, None for neither."""
        if not path.startswith(self._prefix):
            return None
        relative = path.removeprefix(self._prefix) + ("/" if is_folder else "")
        return self._spec.check_file(comparable(relative)).include


def is_within(path: str, places: Iterable[str]) -> bool:
    """Whether `path` is one of these files or lies in one of these folders."""
    return bool(within([path], places))


def within(paths: Iterable[str], places: Iterable[str]) -> list[str]:
    prefixes = tuple(os.path.join(place, "") for place in places)
    return [path for path in paths if (path + os.sep).startswith(prefixes)]
