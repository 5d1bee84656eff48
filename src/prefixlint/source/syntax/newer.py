"""Syntax that is newer than the interpreter.

libcst finds it, and it is rewritten in place to what `ast` accepts, so that every offset stays and
one lowering serves all files.
"""

import ast
import codecs
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from prefixlint.source.syntax.python import Hole, Strings


def rewritten(source: str) -> tuple[str, Strings] | None:
    """The older source, and the f-strings that were taken apart. None for a syntax error."""
    # libcst is slow, so it gets only the definitions that need it.
    texts, strings, start = list[str](), dict[int, Sequence[str | Hole]](), 0
    for text in _definitions(source):
        older = (text, {}) if _is_accepted(text) else _rewritten(text)
        if older is None:  # the cut may have gone through a string
            return None if text == source else _rewritten(source)
        texts.append(older[0])
        strings |= {start + offset: parts for offset, parts in older[1].items()}
        start += len(text)
    return "".join(texts), strings


def _definitions(source: str) -> Iterator[str]:
    """The source, cut where a top-level definition seems to follow a blank line."""
    first, *others = source.split("\n\n")
    held = [first]
    for paragraph in others:
        if paragraph.lstrip("\n").startswith(("def ", "async def ", "class ", "@")):
            yield "\n\n".join([*held, ""])
            held = []
        held.append(paragraph)
    yield "\n\n".join(held)


def _is_accepted(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError:
        return False
    return True


def _rewritten(source: str) -> tuple[str, Strings] | None:
    try:
        wrapper = MetadataWrapper(cst.parse_module(source), unsafe_skip_copy=True)
    except (cst.ParserSyntaxError, cst.CSTValidationError):
        return None
    rewriter = _Rewriter(source)
    with warnings.catch_warnings(action="ignore"):  # of escapes that are not valid
        wrapper.visit(rewriter)
    return "".join(rewriter.characters), rewriter.strings


def _pieces(node: cst.CSTNode) -> Iterator[Any]:
    while isinstance(node, cst.ConcatenatedString):
        yield node.left
        node = node.right
    yield node


def _unescaped(text: str, prefix: str) -> str:
    if "r" in prefix.lower():
        return text
    return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape", "replace")


def _spec(field: Any) -> str | None:
    parts: Sequence[Any] = field.format_spec or ()
    if any(hasattr(part, "expression") for part in parts):
        return None
    conversion = field.conversion or ("r" if field.equal and not parts else "s")
    return ("" if conversion == "s" else f"!{conversion}") + "".join(part.value for part in parts)


class _Rewriter(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source: str) -> None:
        self.source, self.characters = source, list(source)
        self.strings: dict[int, list[str | Hole]] = {}
        self._rows = [0, 0, *accumulate(len(line) + 1 for line in source.split("\n"))]

    def _range(self, node: cst.CSTNode) -> tuple[int, int]:
        place = self.get_metadata(PositionProvider, node)
        start, end = place.start, place.end
        return self._rows[start.line] + start.column, self._rows[end.line] + end.column

    def _blank(self, start: int, end: int) -> None:
        self.characters[start:end] = [c if c == "\n" else " " for c in self.source[start:end]]

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.TypeParameters | cst.TypeAlias):
            start, end = self._range(node)
            if isinstance(node, cst.TypeParameters):
                start, end = self._range(node.lbracket)[0], self._range(node.rbracket)[1]
            # Their line breaks go too. Offsets stay, and rows are counted in the real source.
            self.characters[start:end] = " " * (end - start)
            self.characters[start] = "0" if isinstance(node, cst.TypeAlias) else " "
            return False
        if isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler) and node.type:
            if isinstance(node.type, cst.Tuple) and not node.type.lpar:
                self._blank(self._range(node.type.elements[0].value)[1], self._range(node.type)[1])
        elif isinstance(node, cst.BaseString | cst.TemplatedString):
            self._string(node)
            return False
        return True

    def _string(self, node: cst.CSTNode) -> None:
        """`f"a{x}b{y}"` becomes `[_ (x) (y)]`."""
        pieces = list(_pieces(node))
        if all(isinstance(piece, cst.SimpleString) for piece in pieces):
            return
        start, end = self._range(pieces[0])[0], self._range(pieces[-1])[1]
        self._blank(start, end)
        self.characters[start : start + 2], self.characters[end - 1] = "[_", "]"
        parts = self.strings[start] = []
        for piece in pieces:
            if isinstance(piece, cst.SimpleString):
                parts.append(_unescaped(piece.raw_value, piece.prefix))
            for part in getattr(piece, "parts", ()):
                if hasattr(part, "expression"):
                    parts += self._field(part)
                else:
                    text = part.value.replace("{{", "{").replace("}}", "}")
                    parts.append(_unescaped(text, piece.start))

    def _field(self, field: Any) -> list[str | Hole]:
        (opening, closing), (start, end) = self._range(field), self._range(field.expression)
        self.characters[opening], self.characters[closing - 1] = "(", ")"
        self.characters[start:end] = self.source[start:end]
        field.expression.visit(self)
        label = [self.source[opening + 1 : self._range(field.equal)[1]]] if field.equal else []
        return [*label, Hole(_spec(field))]
