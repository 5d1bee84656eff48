"""A file cut into pieces, by which two versions of it are compared.

The body of each outermost function or method is a piece. So is each stretch of a top-level
statement around those bodies. Comments and blank lines between statements belong to none.
"""

from bisect import bisect_right
from collections.abc import Iterable
from difflib import SequenceMatcher

from msgspec import Struct

from prefixlint.source.module import TOP, Module
from prefixlint.source.store import digest
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.bodies import outermost_functions
from prefixlint.source.syntax.ir import Node


class Piece(Struct, array_like=True, gc=False):
    start: int
    row: int
    column: int
    digest: str
    names: list[str]  # the globals that its statement binds, changes or applies; none for a body


def outline(module: Module) -> list[Piece]:
    source, pieces = module.source, list[Piece]()

    def add(start: int, text: str, names: list[str]) -> None:
        at = module.span(start, start)
        key = digest(f"{at.column} {names} {text}".encode("utf-8", "surrogatepass"))
        pieces.append(Piece(start, at.row, at.column, key, names))

    def add_stretch(start: int, end: int, names: list[str]) -> None:
        if text := source[start:end].lstrip():
            add(end - len(text), text.rstrip(), names)

    for statement in module.statements:
        names = sorted({*bindings.touched_names([statement]), *bindings.applied_names(statement)})
        start = _start(statement)
        for function in outermost_functions([statement]):
            add_stretch(start, _start(function.body[0]), names)
            add(_start(function.body[0]), source[function.start : function.end], [])
            start = function.end
        add_stretch(start, statement.end, names)
    return pieces


def _start(node: Node) -> int:
    return node.decorators[0].start if type(node) is ir.Class and node.decorators else node.start


class Gone(Exception):
    """A position lies in a piece that has changed."""


class Edit:
    """What became of each piece of a file."""

    def __init__(self, old: list[Piece], new: list[Piece]) -> None:
        self._old = old
        matcher = SequenceMatcher(None, [p.digest for p in old], [p.digest for p in new], False)
        pairs = {a + n: b + n for a, b, size in matcher.get_matching_blocks() for n in range(size)}
        self._now = [new[pairs[n]] if n in pairs else None for n in range(len(old))]
        kept = set(pairs.values())
        changed = [piece for piece, now in zip(old, self._now, strict=True) if now is None]
        changed += [piece for n, piece in enumerate(new) if n not in kept]
        self.keeps_all = not changed
        self._names = {name for piece in changed for name in piece.names}
        self.moves = any(
            now is None or (now.start, now.row) != (piece.start, piece.row)
            for piece, now in zip(old, self._now, strict=True)
        )

    def spares(self, read: Iterable[int | str]) -> bool:
        """Whether all is as it was, of what `Module.read` lists."""
        return all(
            what not in self._names if isinstance(what, str) else self._is_intact(what)
            for what in read
        )

    def _is_intact(self, offset: int) -> bool:
        if (position := self._position(offset)) < 0:  # as for `TOP`
            return self.keeps_all
        own = (name for name in self._old[position].names if not name.endswith("()"))
        return bool(self._now[position]) and self._names.isdisjoint(own)

    def offset(self, offset: int) -> int:
        if offset == TOP:
            return TOP
        old, new = self._pair(self._position(offset))
        return offset + new.start - old.start

    def row(self, row: int, column: int) -> int:
        old, new = self._pair(
            bisect_right(self._old, (row, column), key=lambda p: (p.row, p.column)) - 1
        )
        return row + new.row - old.row

    def _position(self, offset: int) -> int:
        return bisect_right(self._old, offset, key=lambda piece: piece.start) - 1

    def _pair(self, position: int) -> tuple[Piece, Piece]:
        if position < 0 or (now := self._now[position]) is None:
            raise Gone
        return self._old[position], now
