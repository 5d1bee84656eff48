"""An index for a few questions after the analysis. It parses only the files that they lead to."""

import re
from collections.abc import Collection, Iterator

from prefixlint.flow.index.files import FileIndex, Index, Table, Unit, index_file
from prefixlint.source.module import TOP, Module
from prefixlint.source.project import Project

# Nearly every file has these, and one that means a given class by them names that class too.
_EVERYWHERE = {"__init__", "cls"}
_WIDEST_SEARCH = 1_000_000  # characters


class TooWide(Exception):
    """A name is too common to parse every file that has it."""


class OnDemandIndex(Index):
    def __init__(self, project: Project) -> None:
        self._indexed: dict[str, FileIndex] = {}
        super().__init__(self._indexed)
        self._project, self._paths = project, frozenset(project.layout.files)
        self._mentions: dict[str, list[str]] = {}

    def module(self, path: str) -> Module | None:
        module = self._project.module(path) if path in self._paths else None
        if module and path not in self._indexed:
            self._indexed[path] = index_file(module)
        return module

    def mentioning(self, name: str) -> list[str]:
        if name not in self._mentions:
            word = re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)")
            project = self._project
            self._mentions[name] = [p for p in project.layout.files if word.search(project.text(p))]
        return self._mentions[name]

    def _files_for(self, names: Collection[str]) -> Iterator[str]:
        paths = sorted({p for name in set(names) - _EVERYWHERE for p in self.mentioning(name)})
        if sum(len(self._project.text(path)) for path in paths) > _WIDEST_SEARCH:
            raise TooWide
        return filter(self.module, paths)

    def units(self, path: str) -> dict[int, Unit]:
        self.module(path)
        return super().units(path)

    def search(self, table: Table, names: Collection[str]) -> Iterator[Unit]:
        for path in self._files_for(names):
            mentions, units = (
                getattr(self._indexed[path].names, table),
                self.units(path)[TOP].siblings,
            )
            for position in sorted({at for name in names for at in mentions.get(name, ())}):
                yield units[position]

    def with_aliases(self, name: str) -> set[str]:
        found = {name}
        for _ in range(2):
            tables = [self._indexed[path].names.aliases for path in self._files_for(found)]
            found = found.union(*(table.get(other, ()) for table in tables for other in found))
        return found
