"""Find starting points by their text first, so that few functions have to be parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from prefixlint.project.module import Module
from prefixlint.project.search import occurrences
from prefixlint.sdks.common import Adapter
from prefixlint.starts.points import (
    HTTP_METHODS,
    OWN_COMPLETION,
    SYSTEM_KEYWORDS,
    ScopeSearch,
    Start,
)

_ASSIGNED = re.compile(r"\b(\w+) = (?:[\w.]*partial\()?(?:[\w.]+\(\)\.)?[\w.]*$")
_OWNER = re.compile(r"[\w.]*$")
_ASSIGNMENT = r" = |: [^=\n]+ = "
_LONGEST_LINE = 200


class _Clue(NamedTuple):
    """Each pattern begins with plain text, which is what makes it fast."""

    pattern: re.Pattern[str]
    words: tuple[str, ...] = ("",)  # one of them must be in the same scope


def _clue(pattern: str, *words: str) -> _Clue:
    return _Clue(re.compile(pattern, re.MULTILINE), words or ("",))


_CLUES = (
    _clue(r"""system["'](?![\]:])"""),
    _clue(r"""developer["'](?![\]:])"""),
    _clue(r"System\w*(?:Message|Part|Prompt)\w*\("),
    _clue(r"\.SYSTEM\b"),
    _clue(r"Role\.system\b"),
    _clue(r"role=[\w.]*system"),
    _clue(r"from_system\("),
    _clue(rf"sys(?:tem)?_(?:prompt|message|instructions?)(?:_template)?(?:\(|{_ASSIGNMENT})"),
    _clue(rf"SYS(?:TEM)?_(?:PROMPT|MESSAGE|INSTRUCTIONS?)(?:_TEMPLATE)?(?:{_ASSIGNMENT})"),
    _clue(r"""cache_control["']\s*:""", "system", "SYSTEM"),
    _clue(r"\.(?:create|stream|parse)\(", "messages="),  # through an alias, only keywords tell
    _clue(r"\.(?:create|stream|parse)\(\s*\*\*"),
    *(_clue(rf"{keyword}=(?<!\w{keyword}=)") for keyword in SYSTEM_KEYWORDS),
)


def _use_of(method: str, adapter: Adapter) -> _Clue:
    name = re.escape(method)
    if "." in method:
        return _clue(rf"{name}\b")
    if method in HTTP_METHODS and "langchain" not in adapter.words:
        return _clue(rf"{name}\((?<!\w{name}\()", "json=", "data=", "content=", "body=")
    use = rf"{name}(?<!\w{name})(?<!def {name})(?<!import {name})(?:\s*[(\[,)]|$| as )"
    return _clue(use, *(f"{keyword}=" for keyword in adapter.keywords))


def _aliases(source: str, method: str) -> Iterator[str]:
    """The names that the method is imported as, or that it is assigned to uncalled."""
    yield from (match[1] for _, match in occurrences(source, method, "alias"))
    for start, after in occurrences(source, method, "use"):
        line = source[source.rfind("\n", 0, start) + 1 : start]
        if "(" not in after[0] and len(line) < _LONGEST_LINE and (match := _ASSIGNED.search(line)):
            yield match[1]


def _matches(source: str, clues: list[_Clue]) -> Iterator[tuple[int, tuple[str, ...]]]:
    for pattern, words in clues:
        for match in pattern.finditer(source) if any(word in source for word in words) else ():
            start = match.start()
            if match[0].endswith(("completion(", "responses(")):
                owner = _OWNER.findall(source[max(0, start - _LONGEST_LINE) : start])[0]
                if OWN_COMPLETION.fullmatch(f".{owner}{match[0][:-1]}"):
                    continue
            yield match.end() - 1, words  # a function holds only what follows its name


class Finder:
    def __init__(self, adapters: list[Adapter]) -> None:
        self.adapters = adapters
        self._uses = {a: [_use_of(method, a) for method in a.methods] for a in adapters}

    def _present(self, source: str) -> list[Adapter]:
        return [a for a in self.adapters if not a.words or any(word in source for word in a.words)]

    def _clues(self, present: list[Adapter]) -> list[_Clue]:
        return [*_CLUES, *(clue for adapter in present for clue in self._uses[adapter])]

    def may_hold_start(self, source: str) -> bool:
        return any(_matches(source, self._clues(self._present(source))))

    def starts(self, module: Module) -> list[Start]:
        source = module.source
        present = self._present(source)
        aliases = {
            name: adapter
            for adapter in present
            for method in adapter.methods
            if method not in HTTP_METHODS
            for name in _aliases(source, method)
        }
        clues = [*self._clues(present), *(_clue(rf"{name}\(") for name in aliases)]
        places = {(module.scope_at(offset), words) for offset, words in _matches(source, clues)}
        scopes = {scope for scope, words in places if any(word in scope.source for word in words)}
        return [
            start
            for scope in sorted(scopes, key=lambda scope: (scope.node[1], scope.parent is not None))
            for start in ScopeSearch(scope, present, aliases).starts()
        ]
