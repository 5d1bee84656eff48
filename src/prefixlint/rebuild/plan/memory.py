"""What the cache remembers of a project: the index of each file, and the outcome of each route.

Only what a run used is written back, so the entries of deleted files and routes go.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from prefixlint.flow.index.consulted import Consulted, Version
from prefixlint.hints import Hints
from prefixlint.prompt.request import Request
from prefixlint.rebuild.plan.moves import Moves
from prefixlint.rebuild.plan.routes import Outcome, Route, SdkCall
from prefixlint.rebuild.plan.tasks import Evaluated, IndexedFile
from prefixlint.source.outline import Edit, Gone, Piece
from prefixlint.source.project import Project
from prefixlint.source.questions import Asked
from prefixlint.source.store import Store, digest_within

_SLOT = "project"
_READS = msgspec.msgpack.Decoder(set[int | str])
_PIECES = msgspec.msgpack.Decoder(list[Piece])
_OUTCOME = msgspec.msgpack.Decoder(Outcome)
T = TypeVar("T")


class _Entry(Struct, array_like=True):
    route: Route
    outcome: Raw
    asked: list[int]  # positions in the table of questions
    read: dict[str, bytes]  # `Module.read`, of each file


class _Stored(Struct, array_like=True):
    files: dict[str, tuple[str, IndexedFile]] = {}  # each with the digest of its content
    hints: str = ""
    questions: list[Asked] = []
    entries: list[_Entry] = []
    requests: bytes = b""  # what the planner made of the entries, if no route failed
    consulted: Consulted = field(default_factory=Consulted)  # by the planner and the questions
    calls: bytes = b""


class Memory:
    """Ask it for `indexed` files, tell it the whole index, then ask it for outcomes."""

    def __init__(self, project: Project, hints: Hints, store: Store) -> None:
        self._project, self._store = project, store
        self._root, stored = store.inherited(_SLOT, _Stored) or (project.root, _Stored())
        self._hints = digest_within(project.root, hints)
        self._stored = stored if stored.hints == self._hints else _Stored(stored.files)
        self._forth = self._back = Moves(self._root, project.root, {})
        self._old_files = {self._forth.path(path): pair for path, pair in stored.files.items()}
        self._files: dict[str, tuple[str, IndexedFile]] = {}
        self._edits: dict[str, Edit] = {}
        self._shifted: set[str] = set()  # the base names of the files in which code has moved
        self._has_same_graph = False  # as far as it was consulted, and but for positions
        self.consulted = Consulted()
        self._calls: list[SdkCall] = []
        self._known: dict[Route, _Entry] = {}
        self._kept: dict[Route, _Entry] = {}
        self._used: set[Route] = set()
        self._questions: dict[Asked, int] = {}
        self._renewed = cache(self._renew)
        self._is_changed = self._root != project.root

    def indexed(self) -> dict[str, IndexedFile]:
        """The files that are as they were."""
        return {
            path: replace(old[1], prompts=self._forth.of(old[1].prompts))
            for path in self._project.layout.files
            if (old := self._old_files.get(path)) and old[0] == self._project.content_digest(path)
        }

    def compare(self, files: Mapping[str, IndexedFile]) -> None:
        """Find what has changed, and where the rest has moved."""
        self._files = {p: (self._project.content_digest(p), file) for p, file in files.items()}
        self._has_same_graph = self._files.keys() == self._old_files.keys()
        self._is_changed |= not self._has_same_graph
        undoings = {}
        for path, (old_key, old) in self._old_files.items():
            key, new = self._files.get(path, (None, IndexedFile()))
            if key != old_key:
                before, after = _PIECES.decode(old.outline), _PIECES.decode(new.outline)
                self._edits[path], undoings[path] = Edit(before, after), Edit(after, before)
                self._is_changed = True
        self._shifted = {os.path.basename(path) for path, edit in self._edits.items() if edit.moves}
        consulted = self._stored.consulted
        consulted.read = {self._forth.path(path): read for path, read in consulted.read.items()}
        self._forth = Moves(self._root, self._project.root, self._edits)
        # An answer is compared as it would have been before the edits. Its digest has no root.
        self._back = Moves(self._project.root, self._project.root, undoings)
        if self._has_same_graph:
            self._has_same_graph = all(self._spares_graph(*pair) for pair in undoings.items())
        if self._has_same_graph:
            self.consulted = consulted
        self._calls = self._still(self._stored.calls, list[SdkCall]) or []
        for entry in self._stored.entries:
            with suppress(Gone):
                self._known[self._forth.of(entry.route)] = entry

    def _spares_graph(self, path: str, undoing: Edit) -> bool:
        old, new = self._old_files[path][1].index, self._files[path][1].index
        if old == new or not old or not new:
            return old == new
        before = Version(old.names, old.decoded(), self._edits[path])
        return self._stored.consulted.follow(
            path, before, Version(new.names, new.decoded(), undoing)
        )

    def calls(self, find: Callable[[], Iterable[SdkCall]]) -> list[SdkCall]:
        """The calls that may send a request. They follow from the graph alone."""
        self._calls = self._calls or list(find())
        return self._calls

    def requests(self) -> list[Request] | None:
        """Those of the last run, if the planner would only find them again."""
        if len(self._known) < len(self._stored.entries) or not self._has_same_prompts():
            return None
        requests = self._still(self._stored.requests, list[Request])
        if requests is None or not all(map(self._keep, self._known)):
            return None
        self._used.update(self._known)
        return requests

    def _still(self, data: bytes, shape: type[T]) -> T | None:
        """What was stored, at its present positions, unless the graph or that code has changed."""
        with suppress(Gone):
            if self._has_same_graph and data:
                return self._forth.of(msgspec.msgpack.decode(data, type=shape))
        return None

    def _has_same_prompts(self) -> bool:
        with suppress(Gone):
            return self._has_same_graph and all(
                self._forth.of(self._old_files[path][1].prompts) == self._files[path][1].prompts
                for path in self._edits
            )
        return False

    def outcome(self, route: Route) -> Outcome | None:
        self._used.add(route)
        return _OUTCOME.decode(self._kept[route].outcome) if self._keep(route) else None

    def _keep(self, route: Route) -> bool:
        if route in self._kept or (entry := self._known.get(route)) is None:
            return route in self._kept
        try:
            read = dict(self._still_read(*pair) for pair in entry.read.items())
            # In the order of asking, so that none is put about what has changed.
            asked = list(map(self._renewed, entry.asked))
            data = entry.outcome
            if route != entry.route or any(map(self._forth.shifts, read)):
                data = Raw(msgspec.msgpack.encode(self._forth.of(_OUTCOME.decode(data))))
        except Gone:
            return False
        self._kept[route] = _Entry(route, data, asked, read)
        return True

    def _still_read(self, path: str, data: bytes) -> tuple[str, bytes]:
        path = self._forth.path(path)
        if path not in self._edits:
            return path, data
        if not self._edits[path].spares(read := _READS.decode(data)):
            raise Gone
        moved = {self._forth.offset(path, at) if isinstance(at, int) else at for at in read}
        return path, msgspec.msgpack.encode(moved)

    def _renew(self, position: int) -> int:
        """The place of a question in the new table, if it still gets its answer."""
        question, known = self._stored.questions[position]
        questions, question = self._project.questions, self._forth.question(question)
        digest, files = known
        if not (self._has_same_graph and files is not None and self._shifted.isdisjoint(files)):
            answer, known = questions.answer(question)
            if digest != (
                known[0] if self._back.is_still else questions.digest(self._back.of(answer))
            ):
                raise Gone
        return self._number((question, known))

    def _number(self, asked: Asked) -> int:
        return self._questions.setdefault(asked, len(self._questions))

    def add(self, route: Route, result: Evaluated) -> None:
        asked = list(map(self._number, result.asked))
        self._kept[route], self._is_changed = (
            _Entry(route, result.outcome, asked, result.read),
            True,
        )

    def save(self, requests: list[Request], consulted: Consulted, has_failed: bool) -> None:
        """A file that cost a worker may be read next time, so nothing is kept that lacks it."""
        if self._is_changed:
            lost = self._project.lost
            files = {path: pair for path, pair in self._files.items() if path not in lost}
            entries = [e for route, e in self._kept.items() if route in self._used and not lost]
            is_whole = not (lost or has_failed) and len(entries) == len(self._used)
            planned = msgspec.msgpack.encode(requests) if is_whole else b""
            self.consulted.update(consulted)
            questions = list(self._questions)
            calls = b"" if has_failed else msgspec.msgpack.encode(self._calls)
            stored = _Stored(files, self._hints, questions, entries, planned, self.consulted, calls)
            self._store.put(_SLOT, stored)
