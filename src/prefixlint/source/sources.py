"""The text behind findings, read once for ignore comments, the baseline and the reports."""

from collections.abc import Mapping

from prefixlint.source.notebook import Notebook
from prefixlint.source.text import (
    NOTEBOOK_SUFFIX,
    Unreadable,
    decode_notebook,
    read_bytes,
    read_source,
)


class Sources:
    """A file that cannot be read counts as empty: PFX901 has said why."""

    def __init__(self, overlay: Mapping[str, bytes] = {}) -> None:
        self.overlay = overlay
        self._lines: dict[str, list[str]] = {}
        self._notebooks: dict[str, Notebook | None] = {}

    def text(self, path: str) -> str:
        if notebook := self.notebook(path):
            return notebook.source
        try:
            return read_source(path, self.overlay)
        except Unreadable:
            return ""

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        return self._lines[path]

    def notebook(self, path: str) -> Notebook | None:
        if path.endswith(NOTEBOOK_SUFFIX) and path not in self._notebooks:
            try:
                self._notebooks[path] = decode_notebook(read_bytes(path, self.overlay))
            except Unreadable:
                self._notebooks[path] = None
        return self._notebooks.get(path)
