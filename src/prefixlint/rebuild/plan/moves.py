"""Carry cached data over to a project that has moved, or whose code has moved within its files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from prefixlint.findings import Span
from prefixlint.flow.graph import Caller, CallSite, Writer
from prefixlint.rebuild.plan.routes import Sink
from prefixlint.source.module import Place
from prefixlint.source.outline import Edit
from prefixlint.source.questions import Question

T = TypeVar("T")


class Moves:
    """Its methods raise `Gone` for a position in code that has changed."""

    def __init__(self, old_root: str, root: str, edits: Mapping[str, Edit]) -> None:
        self._old_root, self._root = old_root, root
        self._edits = {path: edit for path, edit in edits.items() if edit.moves}  # by new path
        self.is_still = old_root == root and not self._edits

    def path(self, path: str) -> str:
        if path == self._old_root:
            return self._root
        below = path.removeprefix(os.path.join(self._old_root, ""))
        return path if below == path else os.path.join(self._root, below)

    def shifts(self, path: str) -> bool:
        return self._old_root != self._root or path in self._edits

    def offset(self, path: str, offset: int) -> int:
        return self._edits[path].offset(offset) if path in self._edits else offset

    def question(self, question: Question) -> Question:
        """Its integers are offsets into the file that it names first."""
        if self.is_still:
            return question
        name, *given = (self.path(part) if isinstance(part, str) else part for part in question)
        return name, *(self.offset(str(given[0]), g) if isinstance(g, int) else g for g in given)

    def of(self, value: T) -> T:
        moved: T = value if self.is_still else self._moved(value)
        return moved

    def _moved(self, value: Any) -> Any:
        kind = type(value)
        if kind is Span:
            return self._span(value)
        if kind is tuple or kind is list:
            return kind(map(self._moved, value))
        if kind is dict:
            return {key: self._moved(entry) for key, entry in value.items()}
        if kind is Place:
            return Place(path := self.path(value.path), self.offset(path, value.start))
        if kind is Writer:
            place = self._moved(value.place)
            return Writer(place, *self._offsets(place.path, value[1:3]), *value[3:])
        if not isinstance(value, Struct):
            return value
        moved: Any = kind(*map(self._moved, astuple(value)))
        if kind is Caller:
            moved = replace(
                moved, sites=tuple(self._site(moved.place.path, s) for s in moved.sites)
            )
        if kind is Sink and moved.site:
            moved = replace(moved, site=self._site(moved.place.path, moved.site))
        return moved

    def _offsets(self, path: str, offsets: tuple[int, int]) -> tuple[int, int]:
        return self.offset(path, offsets[0]), self.offset(path, offsets[1])

    def _site(self, path: str, site: CallSite) -> CallSite:
        return CallSite(*self._offsets(path, (site.start, site.end)), site.handed)

    def _span(self, span: Span) -> Span:
        path = self.path(span.path)
        if (edit := self._edits.get(path)) is None:
            return span if path == span.path else replace(span, path=path)
        row, end_row = edit.row(span.row, span.column), edit.row(span.end_row, span.end_column)
        return Span(path, row, span.column, end_row, span.end_column)
