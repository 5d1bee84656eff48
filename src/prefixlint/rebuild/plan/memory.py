"""What the cache remembers of a project: the index of each file, and the outcome of each route.

Only what a run used is written back, so the entries of deleted files and routes go.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import msgspec
from msgspec import Raw, Struct

from prefixlint.hints import Hints
from prefixlint.rebuild.plan.moves import Moves
from prefixlint.rebuild.plan.routes import Found, Outcome, Route
from prefixlint.rebuild.plan.tasks import Evaluated, IndexedFile
from prefixlint.source.outline import Edit, Gone, Piece
from prefixlint.source.project import Project
from prefixlint.source.questions import Asked
from prefixlint.source.store import Store, digest_within

_SLOT = "project"
_READS = msgspec.msgpack.Decoder(set[int | str])
_PIECES = msgspec.msgpack.Decoder(list[Piece])
_OUTCOME = msgspec.msgpack.Decoder(Outcome)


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
    rebuilt: bytes = b""  # what came of the entries, if no route failed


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
        self._has_same_text = self._has_same_code = False
        self._known: dict[Route, _Entry] = {}
        self._kept: dict[Route, _Entry] = {}
        self._used: set[Route] = set()
        self._questions: dict[Asked, int] = {}
        self._renewed = cache(self._renew)
        self._is_changed = self._root != project.root

    def indexed(self) -> dict[str, IndexedFile]:
        """The files that are as they were."""
        return {
            path: old[1]
            for path in self._project.layout.files
            if (old := self._old_files.get(path)) and old[0] == self._project.content_digest(path)
        }

    def compare(self, files: Mapping[str, IndexedFile]) -> None:
        """Find what has changed, and where the rest has moved."""
        self._files = {p: (self._project.content_digest(p), file) for p, file in files.items()}
        undoings = {}
        for path, (old_key, old) in self._old_files.items():
            key, new = self._files.get(path, (None, IndexedFile()))
            if key != old_key:
                before, after = _PIECES.decode(old.outline), _PIECES.decode(new.outline)
                self._edits[path], undoings[path] = Edit(before, after), Edit(after, before)
        has_same_files = self._files.keys() == self._old_files.keys()
        self._has_same_text = has_same_files and not self._edits
        self._has_same_code = has_same_files and all(map(self._keeps_code, self._edits))
        self._is_changed |= not self._has_same_text
        self._forth = Moves(self._root, self._project.root, self._edits)
        # An answer is compared as it would have been before the edits. Its digest has no root.
        self._back = Moves(self._project.root, self._project.root, undoings)
        for entry in self._stored.entries:
            with suppress(Gone):
                self._known[self._forth.of(entry.route)] = entry

    def _keeps_code(self, path: str) -> bool:
        """A file that cannot be read has no pieces, and neither has an empty one."""
        faults = self._old_files[path][1].fault, self._files[path][1].fault
        return self._edits[path].keeps_all and not any(faults)

    def rebuilt(self) -> Found | None:
        """What the last run found, if no code and no file that it read has changed."""
        if not (self._has_same_code and self._stored.rebuilt and all(map(self._keep, self._known))):
            return None
        with suppress(Gone, msgspec.DecodeError):
            found = self._forth.of(msgspec.msgpack.decode(self._stored.rebuilt, type=Found))
            self._used.update(self._known)
            return found
        return None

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
        question, digest = self._stored.questions[position]
        questions, question = self._project.questions, self._forth.question(question)
        known = digest
        if not (self._has_same_text and question[0] in questions.of_code):
            answer, known = questions.answer(question)
            before = known if self._back.is_still else questions.digest(self._back.of(answer))
            if before != digest:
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

    def save(self, found: Found, has_failed: bool) -> None:
        """A file that cost a worker may be read next time, so nothing is kept that lacks it."""
        if self._is_changed:
            lost = self._project.lost
            files = {path: pair for path, pair in self._files.items() if path not in lost}
            entries = [e for route, e in self._kept.items() if route in self._used and not lost]
            is_whole = not (lost or has_failed) and len(entries) == len(self._used)
            rebuilt = msgspec.msgpack.encode(found) if is_whole else b""
            stored = _Stored(files, self._hints, list(self._questions), entries, rebuilt)
            self._store.put(_SLOT, stored)
