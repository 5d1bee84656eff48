"""Between our paths and spans, and the editor's URIs and positions in the text as it is now."""

import contextlib
import os
from difflib import SequenceMatcher
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from prefixlint.findings import Span
from prefixlint.fix.file_fix import encoding_of
from prefixlint.server.messages import Texts
from prefixlint.source.patterns import is_within
from prefixlint.source.sources import Sources
from prefixlint.source.text import NOTEBOOK_SUFFIX, PYTHON_SUFFIXES


def path_of(uri: str) -> str | None:
    """None for what is no file, such as an untitled buffer."""
    path = to_fs_path(uri)
    return os.path.realpath(path) if path else None


class Documents:
    """The workspace at one moment, and how it differs from the texts that were analysed."""

    def __init__(self, workspace: Workspace, analysed: Texts) -> None:
        self._codec = workspace.position_codec
        uris = [folder.uri for folder in workspace.folders.values()]
        self.folders = {path: uri for uri in uris if (path := path_of(uri))}
        documents = workspace.text_documents.values()
        self.open = {path: each for each in documents if (path := path_of(each.uri))}
        self.buffers = {path: _encoded(path, each.source) for path, each in self.open.items()}
        self.now, self.then = Sources(self.buffers), Sources(analysed)
        self._differences: dict[str, SequenceMatcher[str]] = {}

    def uri(self, path: str) -> str:
        """As the editor spells it, which may be through a symbolic link."""
        if path in self.open:
            return str(self.open[path].uri)
        for real, uri in self.folders.items():
            if is_within(path, [real]):
                return Path(to_fs_path(uri) or real, os.path.relpath(path, real)).as_uri()
        return Path(path).as_uri()

    def range(self, span: Span) -> lsp.Range:
        """Where an analysed span is now. A notebook's rows mean nothing in its file."""
        if span.path.endswith(NOTEBOOK_SUFFIX):
            return lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))
        start = self.position(span.path, self.row(span.path, span.row), span.column)
        end = self.position(span.path, self.row(span.path, span.end_row), span.end_column)
        return lsp.Range(start, max(start, end))

    def position(self, path: str, row: int, column: int | None = None) -> lsp.Position:
        """With no column, the end of the line."""
        lines = self.now.lines(path)
        line = min(row, len(lines)) - 1
        ahead = lines[line] if column is None else lines[line][: column - 1]
        return lsp.Position(line, self._codec.client_num_units(ahead))

    def row(self, path: str, row: int) -> int:
        """Where an analysed row is now, or else what took its place."""
        then, now = self.then.lines(path), self.now.lines(path)
        if then == now:
            return row
        if path not in self._differences:
            self._differences[path] = SequenceMatcher(None, then, now)
        for _, first, last, new_first, new_last in self._differences[path].get_opcodes():
            if first < row <= last:
                return max(min(new_first + row - first, new_last), 1)
        return row


def _encoded(path: str, text: str) -> bytes:
    """As the file would be saved, since a module may declare its encoding."""
    data = text.encode("utf-8", "replace")
    if path.endswith(PYTHON_SUFFIXES):
        with contextlib.suppress(SyntaxError, LookupError, UnicodeError):
            return text.removeprefix("\ufeff").encode(encoding_of(data), "replace")
    return data
