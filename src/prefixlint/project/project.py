"""Everything that evaluation may ask about a project.

Each question is logged with a digest of its answer. A cached result is valid exactly as long as
all of its questions still get the same answers.
"""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

from prefixlint.project.imports import Imports
from prefixlint.project.layout import Layout
from prefixlint.project.lowering import Fault, Lowered, lower_function, lower_module
from prefixlint.project.module import Module, Scope
from prefixlint.project.search import Search
from prefixlint.project.store import Store, digest, digest_of
from prefixlint.project.text import Unreadable, decode_source, read_bytes
from prefixlint.syntax.screen import compiles

LARGEST_FILE = 4_000_000  # bytes
LARGEST_NOTEBOOK = 100_000_000  # bytes, most of them outputs
_MOST_ENTRIES = 500
Question = tuple[str, ...]


class Project:
    def __init__(self, layout: Layout, source_roots: tuple[str, ...], store: Store) -> None:
        self.layout, self.store = layout, store
        self.root = layout.root
        self.faults: dict[str, Fault] = {}
        self.log: dict[Question, str] = {}
        self.on_parse: Callable[[str | None], None] = lambda path: None  # told before and after
        self.search = Search(layout.files, self.text)
        self._imports = Imports(layout.root, layout.files, source_roots, self._is_file)
        self._real_root = os.path.join(os.path.realpath(layout.root), "")
        self._texts: dict[str, str] = {}
        self._modules: dict[str, Module | None] = {}
        self._answers: dict[Question, tuple[Any, str]] = {}
        self._regular: dict[str, bool] = {}

    def text(self, path: str) -> str:
        """The decoded text, or nothing for a file that cannot be read."""
        if path not in self._texts:
            try:
                self._texts[path] = self._read(path)
            except Unreadable as error:
                self._texts[path] = ""
                self.faults[path] = Fault(error.cause)
        return self._texts[path]

    def _read(self, path: str) -> str:
        limit = LARGEST_NOTEBOOK if path.endswith(".ipynb") else LARGEST_FILE
        if os.path.isfile(path) and os.path.getsize(path) > limit:
            raise Unreadable(f"it is larger than the limit of {limit // 1_000_000} MB")
        return decode_source(path, read_bytes(path, self.layout.overlay))

    def _inside(self, path: str) -> bool:
        return "\0" not in path and os.path.join(os.path.realpath(path), "").startswith(
            self._real_root
        )

    def _is_file(self, path: str) -> bool:
        if path not in self._regular:
            found = os.path.isfile(path) and self._inside(path)
            self._regular[path] = found or path in self.layout.overlay
        return self._regular[path]

    def answer(self, question: Question) -> tuple[Any, str]:
        if question not in self._answers:
            value = getattr(self, f"_answer_{question[0]}")(*question[1:])
            self._answers[question] = value, digest_of(value)
        return self._answers[question]

    def _ask(self, *question: str) -> Any:
        value, self.log[question] = self.answer(question)
        return value

    def _answer_content(self, path: str) -> str:
        text = self.text(path)
        return digest(text.encode("utf-8", "replace")) if text else repr(self.faults.get(path))

    def _answer_import(self, folder: str, name: str, level: str) -> str | None:
        return self._imports.resolve(folder, name, int(level))

    def _answer_search(self, name: str, context: str) -> tuple[str, ...]:
        return self.search.files_with(name, context)

    def _answer_kind(self, path: str) -> str:
        if self._is_file(path):
            return "file"
        return "folder" if os.path.isdir(path) and self._inside(path) else ""

    def _answer_entries(self, folder: str) -> tuple[str, ...] | None:
        try:
            names = sorted(n for n in os.listdir(folder) if n != "__pycache__" and n[0] != ".")
        except OSError:
            return None
        return tuple(names) if len(names) <= _MOST_ENTRIES else None

    def _answer_named(self, name: str) -> tuple[str, ...]:
        suffix = os.sep + os.path.normpath(name)
        places = (folder + suffix for folder in self._data_folders)
        return tuple(path for path in places if self._is_file(path))

    @cached_property
    def _data_folders(self) -> list[str]:
        """Where prompt files live: beside the code, or in a folder right below that."""
        folders = {self.root, *map(os.path.dirname, self.layout.files)}
        for folder in list(folders):
            below = (os.path.join(folder, name) for name in self._answer_entries(folder) or ())
            folders.update(p for p in below if "." not in os.path.basename(p) and os.path.isdir(p))
        return sorted(folders)

    def content_digest(self, path: str) -> str:
        return str(self._ask("content", path))

    def resolve_import(self, importer: str, name: str, level: int = 0) -> str | None:
        found: str | None = self._ask("import", os.path.dirname(importer), name, str(level))
        return None if found == importer and not level and "." not in name else found

    def files_with(self, name: str, context: str) -> tuple[str, ...]:
        found: tuple[str, ...] = self._ask("search", name, context)
        return found

    def kind_of(self, path: str) -> str:
        """ "file" or "folder" for what lies inside the project, else nothing."""
        return str(self._ask("kind", path))

    def entries(self, folder: str) -> tuple[str, ...] | None:
        return self._ask("entries", folder) if self.kind_of(folder) == "folder" else None

    def files_named(self, name: str) -> tuple[str, ...]:
        found: tuple[str, ...] = self._ask("named", name)
        return found

    def source(self, path: str) -> str:
        self.content_digest(path)
        return self.text(path)

    def data_file(self, path: str) -> str | None:
        """The text of a regular file inside the project."""
        if self.kind_of(path) != "file":
            return None
        text = self.source(path)
        return None if path in self.faults else text

    def module(self, path: str) -> Module | None:
        key = self.content_digest(path)
        if path not in self._modules:
            self._modules[path] = self._load(path, key)
        return self._modules[path]

    def fault_in(self, path: str) -> Fault | None:
        """Why the file cannot be read or parsed. It is lowered only if that is in doubt."""
        text = self.text(path)
        if path not in self.faults and path not in self._modules and not compiles(text):
            self.module(path)
        return self.faults.get(path)

    def _load(self, path: str, key: str) -> Module | None:
        if path in self.faults:
            return None
        text = self.text(path)

        def body_of(function: Scope) -> list[Any]:
            start, end = function.node[6], function.node[2]
            slot = ("function", path, function.qualified_name)
            return self._lowered(path, slot, (key, start), lambda: lower_function(text, start, end))

        body = self._lowered(path, ("module", path), key, lambda: lower_module(text))
        return None if path in self.faults else Module(path, text, body, body_of)

    def _lowered(
        self, path: str, slot: object, key: object, lower: Callable[[], Lowered]
    ) -> list[Any]:
        if path in self.faults:
            return []
        lowered = self.store.get(slot, key, Lowered)
        if lowered is None:
            self.on_parse(path)
            lowered = lower()
            self.on_parse(None)
            self.store.put(slot, key, lowered)
        if lowered.fault:
            self.faults[path] = lowered.fault
        return lowered.body
