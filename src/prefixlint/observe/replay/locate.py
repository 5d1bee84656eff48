"""Find the line that writes a value, through the fixed text on either side of it."""

import ast
import os
import re
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from prefixlint.config.settings import Settings
from prefixlint.observe.replay.difference import Difference
from prefixlint.source.patterns import Patterns
from prefixlint.source.text import Unreadable, read_source

_PROSE = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".prompt", ".tmpl")
_DATA = (".yaml", ".yml", ".toml")  # these may be captures too, so only placeholders count
_LARGEST_FILE = 1_000_000
_PLACEHOLDER = re.compile(
    r"\{\{[^{}\n]{1,200}\}\}|\$?\{[\w.\[\]]*(?:![rsa])?(?::[^{}\n]{0,40})?\}|\$[a-z_]\w*"
    r"|(?:%[A-Za-z][-:/., T]{0,2})+%[A-Za-z]|%(?:\(\w+\))?[sdr]\b"
)
_ANCHOR = 60  # characters of fixed text that are compared on each side
_REACH = 4_000  # how far from the difference a long value, such as a dump, may begin or end
_SLACK = 40  # how much of a value may be the same in both requests, for it to count as beside them
_BRACKETS = "[]{}()'\" "  # a printed list or dict has these around its items
_LEAST_BESIDE, _LEAST_AFAR = 3, 10  # characters of fixed text


class Place(NamedTuple):
    path: str
    row: int
    column: int
    line: str
    is_exact: bool  # else only the fixed text next to the value is written there


class _Seam(NamedTuple):
    """Where fixed text meets a value, or just ends."""

    left: str
    right: str
    row: int
    column: int
    is_hole: bool


class Locator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._seams: dict[str, list[_Seam]] = {}
        self._search = lru_cache(256)(self._best)

    def find(self, difference: Difference) -> Place | None:
        if not difference.is_written:
            return None
        text, (_, start, end) = difference.new, difference.change
        before, after = text[max(start - _REACH, 0) : start], text[end : end + _REACH]
        return self._search(_plain(before), _plain(after))

    def _best(self, before: str, after: str) -> Place | None:
        words = set(re.findall(r"\w{2,}", f"{before[-_REACH // 8 :]} {after[: _REACH // 8]}"))
        ranked = []
        for path, source in self._sources.items():
            if path not in self._seams and any(word in source for word in words):
                self._seams[path] = list(_seams(path, source))
            is_test = os.path.basename(path).startswith(("test_", "conftest"))
            for seam in self._seams.get(path, ()):
                if rank := _rank(seam, before, after):
                    ranked.append((rank, is_test, path, seam))
        if not ranked:
            return None
        _, _, path, seam = min(ranked)
        line = self._sources[path].split("\n")[seam.row - 1]
        return Place(path, seam.row, seam.column, line, seam.is_hole)

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Tests are read too, since one may define the agent that it calls."""
        settings, sources = self._settings, {}
        config = settings.config
        exclude = Patterns(str(settings.base), [*config.exclude, *config.extend_exclude])
        for folder, folders, names in os.walk(settings.root):
            if "pyvenv.cfg" in names or "conda-meta" in folders:
                folders.clear()
                continue
            folders[:] = [
                name
                for name in folders
                if name != ".git"
                and not exclude.verdict(os.path.join(folder, name), is_folder=True)
            ]
            for path in (os.path.join(folder, name) for name in names):
                if path.endswith((".py", *_PROSE, *_DATA)) and not exclude.verdict(path):
                    try:
                        if os.path.getsize(path) <= _LARGEST_FILE:
                            sources[path] = read_source(path)
                    except (Unreadable, OSError):
                        continue
        return sources


def _plain(text: str) -> str:
    """Indentation and line ends are often changed on the way from the source."""
    return " ".join(text.split())


def _rank(seam: _Seam, before: str, after: str) -> tuple[int, bool, float] | None:
    """Lower is better. None unless all of the seam's text is found, each on its side."""
    gaps = []
    if seam.left:
        if (at := before.rfind(seam.left)) < 0:
            return None
        gaps.append(len(before[at + len(seam.left) :].strip(_BRACKETS)))
    if seam.right:
        if (at := after.find(seam.right)) < 0:
            return None
        gaps.append(len(after[:at].strip(_BRACKETS)))
    if not gaps:
        return None
    gap, length = min(gaps), len(seam.left + seam.right)
    if length < (_LEAST_BESIDE if gap == 0 and seam.is_hole else _LEAST_AFAR):
        return None
    if not seam.is_hole:
        return (gap, True, -length) if gap <= _SLACK else None
    return max(gap - _SLACK, 0), False, sum(gaps) / 4 - length


def _seam(left: str, right: str, row: int, column: int, is_hole: bool = True) -> _Seam:
    left, right = _PLACEHOLDER.split(left)[-1], _PLACEHOLDER.split(right, 1)[0]
    return _Seam(_plain(left)[-_ANCHOR:], _plain(right)[:_ANCHOR], row, column, is_hole)


def _seams(path: str, source: str) -> Iterator[_Seam]:
    if path.endswith(".py"):
        yield from _in_python(source)
    elif path.endswith(_PROSE):
        yield from _in_template(source, source, 1, 1)
        yield _seam("", source, 1, 1, False)
        yield _seam(source, "", source.rstrip().count("\n") + 1, 1, False)
    else:
        for row, line in enumerate(source.split("\n"), 1):
            value = re.sub(r"""^\s*[\w-]+\s*[:=]\s*["']|["']$""", "", line)
            yield from _in_template(value, line, row, 1)


def _in_template(text: str, written: str, row: int, column: int) -> Iterator[_Seam]:
    """`written` is the text as the file has it, from that row and column on."""
    at = -1
    for hole in _PLACEHOLDER.finditer(text):
        at = written.find(hole[0], at + 1)
        lines = written[: max(at, 0)].split("\n")
        left = text[max(hole.start() - _REACH, 0) : hole.start()]
        yield _seam(
            left,
            text[hole.end() : hole.end() + _REACH],
            row + len(lines) - 1,
            len(lines[-1]) + (column if len(lines) == 1 else 1),
        )


def _in_python(source: str) -> Iterator[_Seam]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return
    lines = source.split("\n")

    def start(node: ast.expr) -> tuple[int, int]:
        ahead = lines[node.lineno - 1].encode()[: node.col_offset]
        return node.lineno, len(ahead.decode(errors="ignore")) + 1

    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and (text := _literal(node)):
            (row, column), last = start(node), node.end_lineno or node.lineno
            yield from _in_template(
                text, "\n".join(lines[row - 1 : last])[column - 1 :], row, column
            )
            yield _seam("", text, row, column, False)
            yield _seam(text, "", last, column if last == row else 1, False)
        pieces = _pieces(node)
        for position, piece in enumerate(pieces):
            if not isinstance(piece, ast.Constant):
                left = _literal(pieces[position - 1]) if position else ""
                right = "".join(map(_literal, pieces[position + 1 : position + 2]))
                yield _seam(left, right, *start(piece))


def _pieces(node: ast.AST) -> list[ast.expr]:
    """What an f-string, or the end of a sum, puts side by side."""
    if isinstance(node, ast.JoinedStr):
        return [
            part.value if isinstance(part, ast.FormattedValue) else part for part in node.values
        ]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        left = node.left
        if isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add):
            return [left.right, node.right]
        return [left, node.right]
    return []


def _literal(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
