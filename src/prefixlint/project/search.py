"""Find a name in the project's text, before anything is parsed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

_WORD_BYTES = bytes(c if chr(c).isalnum() or c == 95 or c > 127 else 32 for c in range(256))
# What follows the name. Compiling a pattern for each name would cost more than the search.
_AFTER = {
    "use": re.compile(r"\s*(?:[(,)\]}]|$)", re.MULTILINE),
    "definition": re.compile(r"\s*[(\[]"),
    "alias": re.compile(r" as (\w+)"),
    "base": re.compile(r"\b"),
}
_WORD = re.compile(r"\w")
_CLASS_HEAD = re.compile(r"class\s+\w+(?:\[[^\]]*\])?\s*\([^)]*")
_LONGEST_HEAD = 500


def occurrences(text: str, name: str, context: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Where the name stands in that context, and what follows it there."""
    after, start = _AFTER[context], -1
    while (start := text.find(name, start + 1)) >= 0:
        match = after.match(text, start + len(name))
        if match and not (start and _WORD.match(text, start - 1)) and _fits(text, start, context):
            yield start, match


def _fits(text: str, start: int, context: str) -> bool:
    if context == "use":
        return not text.endswith(("def ", "class ", "import "), 0, start)
    if context == "base":
        head = text.rfind("class ", max(0, start - _LONGEST_HEAD), start)
        return head >= 0 and _CLASS_HEAD.fullmatch(text, head, start) is not None
    return context != "definition" or text.endswith("def ", 0, start)


class Search:
    def __init__(self, files: Sequence[str], text_of: Callable[[str], str]) -> None:
        self._files, self._text_of = files, text_of

    @cached_property
    def _files_by_word(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = defaultdict(list)
        for path in self._files:
            data = self._text_of(path).encode("utf-8", "replace")
            for word in set(data.translate(_WORD_BYTES).split()):
                index[word].append(path)
        return index

    def prepare(self) -> None:
        """Build the index now, so that the workers share it."""
        _ = self._files_by_word

    def files_with(self, name: str, context: str) -> tuple[str, ...]:
        found = self._files_by_word.get(name.encode("utf-8", "replace"), ())
        if context == "mention":
            return tuple(found)
        return tuple(path for path in found if any(occurrences(self._text_of(path), name, context)))
