"""The files of a project: their text, their syntax and what their imports name.

What evaluation may ask goes through `questions`, which makes it part of a result's cache key.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

from prefixlint.findings import Span
from prefixlint.source.imports import Imports
from prefixlint.source.layout import Layout
from prefixlint.source.module import TOP, Module, Place, Scope
from prefixlint.source.patterns import comparable
from prefixlint.source.questions import Questions
from prefixlint.source.store import digest
from prefixlint.source.syntax.bodies import Body, skeleton
from prefixlint.source.syntax.parse import Fault, parse
from prefixlint.source.text import Unreadable, decode_source, read_bytes

LARGEST_FILE = 4_000_000  # bytes
LARGEST_NOTEBOOK = 100_000_000  # bytes, most of them outputs
_MOST_ENTRIES = 500
_folder_of = cache(os.path.dirname)


class Project:
    def __init__(self, layout: Layout, source_roots: tuple[str, ...]) -> None:
        self.layout, self.root, self.source_roots = layout, layout.root, source_roots
        self.faults: dict[str, Fault] = {}
        self.lost: set[str] = set()  # files whose fault is a lost worker, and may well pass
        self.on_parse: Callable[[str | None], None] = lambda path: None  # told before and after
        self.bodies: dict[str, list[Body]] = {}  # of the files that have been parsed whole
        self.imports = Imports(layout.root, layout.files, source_roots, self._is_file)
        self.questions = Questions(layout.root)
        logged = self.questions.logged
        self.content_digest, self.kind_of = logged(self._content), logged(self._kind)
        self.files_named, self._listed = logged(self._named), logged(self._entries)
        self._resolved = logged(self.imports.resolve)
        self._standing, self.location = logged(self._standing_of), logged(self._location)
        self._outlined = frozenset(layout.files)
        self._visited: dict[str, Module] = {}
        self._real_root = os.path.join(os.path.realpath(layout.root), "")
        self._texts: dict[str, str] = {}
        self._modules: dict[str, Module | None] = {}
        self._lines: dict[str, Module] = {}  # with no statements
        self._regular: dict[str, bool] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A spawned worker reads the files anew."""
        known = {"faults": self.faults, "bodies": self.bodies}
        return Project, (self.layout, self.source_roots), known

    def text(self, path: str) -> str:
        """The decoded text, or nothing for a file that cannot be read."""
        if path not in self._texts:
            try:
                self._texts[path] = self._read(path)
            except Unreadable as error:
                self._texts[path] = ""
                self.faults[path] = Fault(error.cause)
        return self._texts[path]

    def row_at(self, path: str, offset: int) -> int:
        return self.span(path, max(offset, 0), 0).row

    def span(self, path: str, start: int, end: int) -> Span:
        if path not in self._lines:
            self._lines[path] = Module(path, self.text(path), [])
        return self._lines[path].span(start, end)

    def _read(self, path: str) -> str:
        limit = LARGEST_NOTEBOOK if path.endswith(".ipynb") else LARGEST_FILE
        if self._size(path) > limit:
            raise Unreadable(f"it is larger than the limit of {limit // 1_000_000} MB")
        return decode_source(path, read_bytes(path, self.layout.overlay))

    def _size(self, path: str) -> int:
        if path in self.layout.overlay:
            return len(self.layout.overlay[path])
        return os.path.getsize(path) if os.path.isfile(path) else 0

    @cached_property
    def _overlaid(self) -> dict[str, set[str]]:
        """The names that the overlay puts in each folder, which need not be on the disk."""
        names: dict[str, set[str]] = {}
        for path in self.layout.overlay:
            while (folder := _folder_of(path)) != path:
                names.setdefault(folder, set()).add(os.path.basename(path))
                path = folder
        return names

    def _is_folder(self, path: str) -> bool:
        return path in self._overlaid or os.path.isdir(path)

    def _inside(self, path: str) -> bool:
        if "\0" in path:
            return False
        real = os.path.realpath(path)
        is_ignored = self._is_ignored(path) or self._is_ignored(real)
        return os.path.join(real, "").startswith(self._real_root) and not is_ignored

    def _is_ignored(self, path: str) -> bool:
        path = comparable(path)
        while path not in self.layout.ignored and (folder := _folder_of(path)) != path:
            path = folder
        return path in self.layout.ignored

    def _is_file(self, path: str) -> bool:
        if path not in self._regular:
            found = os.path.isfile(path) and self._inside(path)
            self._regular[path] = found or path in self.layout.overlay or path in self._outlined
        return self._regular[path]

    def _content(self, path: str) -> str:
        text = self.text(path)
        return digest(text.encode("utf-8", "replace")) if text else repr(self.faults.get(path))

    def _location(self) -> str:
        """Asked by a run whose result would differ if the project lay elsewhere."""
        return digest(os.fsencode(self.root))

    def _standing_of(self, path: str) -> tuple[str, str]:
        """What a run depends on, of a file whose pieces are compared, or else of all of it."""
        is_whole = path not in self._outlined or path in self.faults
        return self._content(path) if is_whole else "", self._tie(path)

    def _tie(self, path: str) -> str:
        """A file that spells out the root's path means something else in another place."""
        return self._location() if self.root in self.text(path) else ""

    def _kind(self, path: str) -> str:
        """ "file" or "folder" for what lies inside the project, else nothing."""
        if self._is_file(path):
            return "file"
        return "folder" if self._is_folder(path) and self._inside(path) else ""

    def _entries(self, folder: str) -> tuple[str, ...] | None:
        found = self._overlaid.get(folder, set())
        try:
            found = found.union(os.listdir(folder))
        except OSError:
            if not found:
                return None
        names = sorted(n for n in found if n != "__pycache__" and n[0] != ".")
        names = [name for name in names if not self._is_ignored(os.path.join(folder, name))]
        return tuple(names) if len(names) <= _MOST_ENTRIES else None

    def _named(self, name: str) -> tuple[str, ...]:
        suffix = os.sep + os.path.normpath(name)
        places = (folder + suffix for folder in self._data_folders)
        return tuple(path for path in places if self._is_file(path))

    @cached_property
    def _data_folders(self) -> list[str]:
        """Where prompt files live: beside the code, or in a folder right below that."""
        folders = {self.root, *map(os.path.dirname, self.layout.files)}
        for folder in list(folders):
            below = (os.path.join(folder, name) for name in self._entries(folder) or ())
            plain = (path for path in below if "." not in os.path.basename(path))
            folders.update(filter(self._is_folder, plain))
        return sorted(folders)

    def resolve_import(self, importer: str, name: str, level: int = 0) -> str | None:
        found = self._resolved(_folder_of(importer), name, level)
        return None if found == importer and not level and "." not in name else found

    def undecided_imports(self, imported: Mapping[str, Iterable[str]]) -> list[str]:
        """A warning for each package that these files import, and that may be one of several."""
        warnings: dict[tuple[str, ...], str] = {}
        for path, packages in imported.items():
            for package in sorted(packages):
                if rivals := tuple(
                    map(os.path.relpath, self.imports.rivals(_folder_of(path), package))
                ):
                    warnings.setdefault(
                        rivals,
                        f"{os.path.relpath(path)}: `{package}` may be {' or '.join(rivals)}, so"
                        " the import is not followed; add the folder that holds the right one to"
                        " `source-roots`, or exclude the others",
                    )
        return list(warnings.values())

    def entries(self, folder: str) -> tuple[str, ...] | None:
        return self._listed(folder) if self.kind_of(folder) == "folder" else None

    def data_file(self, path: str) -> str | None:
        """The text of a regular file inside the project."""
        if self.kind_of(path) != "file":
            return None
        self.content_digest(path)
        self._standing(path)
        return None if path in self.faults else self.text(path)

    def module(self, path: str) -> Module | None:
        self._standing(path)
        if path not in self._modules:
            self._modules[path] = self.parsed(path)
        if module := self._modules[path]:
            self._visited[path] = module
        return module

    def take_reads(self) -> dict[str, set[int | str]]:
        """What has been read of each module since the last call."""
        visited, self._visited, reads = self._visited, {}, {}
        for path, module in visited.items():
            reads[path], module.read = module.read, set()
        return reads

    def parsed(self, path: str) -> Module | None:
        """The module, parsed anew and not kept."""
        text = self.text(path)
        if path in self.faults:
            return None
        if path in self.bodies:
            body = skeleton(text, self.bodies[path])
        else:
            self.on_parse(path)
            body = parse(text)
            self.on_parse(None)
        if isinstance(body, Fault):
            self.faults[path] = body
            return None
        # Once the index is made, a module is read to be evaluated, even one that is not indexed.
        return Module(path, text, body, is_skeleton=bool(self.bodies))

    def scope(self, place: Place) -> Scope | None:
        module = self.module(place.path)
        if module is None:
            return None
        if place.start != TOP:
            module.read.add(place.start)
        return module.scope_at(place.start)
