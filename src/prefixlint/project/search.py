"""Find a name in the project's text, before anything is parsed."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

_WORD_BYTES = bytes(c if chr(c).isalnum() or c == 95 or c > 127 else 32 for c in range(256))

# What may stand around the name. Each pattern begins with the name, which is what makes it fast.
_CONTEXTS = {
    "use": r"(?<!def {name})(?<!class {name})(?<!import {name})\s*(?:[(,)\]}}]|$)",
    "definition": r"(?<=def {name})\s*[(\[]",
    "alias": r" as (\w+)",
    "mention": "",
}


@lru_cache(maxsize=4096)
def pattern_for(name: str, context: str) -> re.Pattern[str]:
    escaped = re.escape(name)
    if context == "base":
        return re.compile(rf"class\s+\w+(?:\[[^\]]*\])?\s*\([^)]*\b{escaped}\b")
    around = _CONTEXTS[context].format(name=escaped)
    return re.compile(rf"{escaped}(?<!\w{escaped})\b{around}", re.MULTILINE)


class Search:
    def __init__(self, files: Sequence[str], text_of: Callable[[str], str]) -> None:
        self._files, self._text_of = files, text_of

    @cached_property
    def _words(self) -> list[tuple[str, bytes]]:
        """Each file's distinct words: a tenth of its size, and searched at the speed of C."""
        return [(path, self._vocabulary(path)) for path in self._files]

    def _vocabulary(self, path: str) -> bytes:
        data = self._text_of(path).encode("utf-8", "replace")
        return b" %b " % b" ".join(set(data.translate(_WORD_BYTES).split()))

    def prepare(self) -> None:
        """Build the index now, so that the workers share it."""
        _ = self._words

    def files_with(self, name: str, context: str) -> tuple[str, ...]:
        word = b" %b " % name.encode("utf-8", "replace")
        found = [path for path, words in self._words if word in words]
        if context == "mention":
            return tuple(found)
        pattern = pattern_for(name, context)
        return tuple(path for path in found if pattern.search(self._text_of(path)))
