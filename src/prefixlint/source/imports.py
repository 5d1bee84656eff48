"""Which file an import names."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from prefixlint.source.patterns import within

# A project's file of one of these names wraps the library; it does not replace it.
_LIBRARIES = sys.stdlib_module_names | {"anthropic", "boto3", "jinja2", "litellm", "openai"}
_INIT = "__init__.py"
_SRC = f"{os.sep}src"
PACKAGING_NAMES = ("pyproject.toml", "setup.py", "setup.cfg")


class Imports:
    def __init__(
        self, root: str, files: Iterable[str], roots: Iterable[str], is_file: Callable[[str], bool]
    ) -> None:
        self._root, self._files, self._is_file = root, files, is_file
        self._roots = [*roots, root, os.path.join(root, "src")]

    def resolve(self, folder: str, name: str, level: int) -> str | None:
        """The module's file, or the folder of a namespace package, as seen from `folder`."""
        parts = name.split(".") if name else []
        if level:
            for _ in range(level - 1):
                folder = os.path.dirname(folder)
            return self._locate(os.path.join(folder, *parts))
        if not parts or parts[0] in _LIBRARIES:
            return None
        roots = [*self._script_roots(folder), *self._roots]
        if len(homes := self._homes(folder, parts[0])) == 1:
            roots += homes
        found = [path for root in roots if (path := self._locate(os.path.join(root, *parts)))]
        return min(found, key=lambda path: not path.endswith(".py"), default=None)

    def rivals(self, folder: str, package: str) -> list[str]:
        """The copies of a top-level package, if nothing tells which one `folder` would import."""
        homes = [] if package in _LIBRARIES else self._homes(folder, package)
        if len(homes) < 2 or (self.resolve(folder, package, 0) or "").endswith(".py"):
            return []
        return [os.path.join(home, package) for home in homes]

    def _homes(self, folder: str, package: str) -> list[str]:
        """Of several copies, the importer's own distribution's win, then those that install."""
        homes = self._package_roots.get(package, [])
        if len(homes) > 1:
            own = next(filter(self._is_distribution, self._script_roots(folder)), self._root)
            homes = within(homes, [own]) or homes
            homes = [h for h in homes if self._is_distribution(h.removesuffix(_SRC))] or homes
        return homes

    def _is_distribution(self, folder: str) -> bool:
        return any(self._is_file(os.path.join(folder, name)) for name in PACKAGING_NAMES)

    def _locate(self, stem: str) -> str | None:
        for path in (os.path.join(stem, _INIT), f"{stem}.py"):
            if self._is_file(path):
                return path
        return stem if stem in self._folders else None

    def _script_roots(self, folder: str) -> Iterator[str]:
        """The folders above an importer that are no packages, nearest first."""
        while folder.startswith(self._root):
            if not self._is_file(os.path.join(folder, _INIT)):
                yield folder
            if folder == self._root:
                if self._is_file(os.path.join(folder, _INIT)):
                    yield os.path.dirname(folder)
                return
            folder = os.path.dirname(folder)

    @cached_property
    def _folders(self) -> set[str]:
        folders = {self._root}
        for path in self._files:
            while (path := os.path.dirname(path)) not in folders and len(path) > len(self._root):
                folders.add(path)
        return folders

    @cached_property
    def _package_roots(self) -> dict[str, list[str]]:
        """Where each top-level package of a monorepo lives."""
        packages = {os.path.dirname(p) for p in self._files if os.path.basename(p) == _INIT}
        places: dict[str, list[str]] = {}
        for package in sorted(packages):
            parent, name = os.path.split(package)
            if parent not in packages:
                places.setdefault(name, []).append(parent)
        return places
