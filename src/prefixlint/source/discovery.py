"""Find the Python files and notebooks of a project."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from prefixlint.errors import UserError
from prefixlint.source.patterns import Patterns, is_within
from prefixlint.source.text import NOTEBOOK_SUFFIX, PYTHON_SUFFIXES, Unreadable, read_bytes

_SUFFIXES = (".py", ".pyw", NOTEBOOK_SUFFIX)
_TEST_FOLDERS = frozenset({"test", "tests"})
_TEST_FILE = re.compile(r"(test_.*|.*_test|tests|conftest)\.py")
# A folder with one of these is an environment, or another repository, submodule or worktree.
_FOREIGN_MARKS = frozenset({"pyvenv.cfg", "conda-meta", ".git"})


class Discovery:
    """Walks one project. Symbolic links are not followed, so no walk loops or leaves it."""

    def __init__(
        self,
        base: str,
        exclude: Sequence[str],
        is_project: Callable[[str, set[str]], bool],
        suffixes: tuple[str, ...] = _SUFFIXES,
    ) -> None:
        self.files: set[str] = set()
        self.nested_projects: list[str] = []
        self._exclude_lines, self._exclude = exclude, Patterns(base, exclude)
        self._is_project, self._suffixes = is_project, suffixes
        self._visited: set[str] = set()
        self._targets: Sequence[str] = ()

    def excludes(self, path: str) -> bool:
        return bool(self._exclude.verdict(path, is_folder=os.path.isdir(path)))

    def would_find(self, root: str, path: str) -> bool:
        """Whether a walk of `root` would take a file that is not on the disk."""
        folders = [f for f in Path(path).parents if f.is_relative_to(root) and f != Path(root)]
        for folder in folders:
            names = set(os.listdir(folder)) if folder.is_dir() else set()
            is_apart = names & _FOREIGN_MARKS or self._is_project(str(folder), names)
            if is_apart or folder.name in _TEST_FOLDERS:
                return False
        is_test = _TEST_FILE.fullmatch(os.path.basename(path))
        is_code = path.endswith(_SUFFIXES) and is_within(path, [root])
        return is_code and not is_test and not self._exclude.verdict(path)

    def walk(self, root: str, above: Sequence[Path], targets: Sequence[str]) -> None:
        """`above` lists the folders from `root` up to the top of its repository."""
        self._targets = targets
        inherited = [_ignore_file(str(top), ".git/info/exclude") for top in above[-1:]]
        inherited += [_ignore_file(str(folder), ".gitignore") for folder in reversed(above[1:])]
        if _is_ignored(root, True, inherited):
            inherited = []
        self._walk(root, inherited, self._exclude, with_tests=False)
        for target in sorted(targets):
            if not os.path.isdir(target):
                self.files.update(filter(_is_python, [target]))
            elif target not in self._visited:
                self._walk_named(root, target)

    def _walk_named(self, root: str, folder: str) -> None:
        """A folder that the walk passed over is read after all when the user names it."""
        exclude = Patterns(folder, self._exclude_lines) if self.excludes(folder) else self._exclude
        parts = Path(folder).relative_to(root).parts
        self._walk(folder, [], exclude, with_tests=not _TEST_FOLDERS.isdisjoint(parts))

    def _walk(self, top: str, ignores: list[Patterns], exclude: Patterns, with_tests: bool) -> None:
        stack = [(top, ignores)]
        while stack:
            folder, ignores = stack.pop()
            entries = self._entries(folder)
            names = {entry.name for entry in entries}
            if folder != top and names & _FOREIGN_MARKS:
                continue
            if folder != top and self._is_project(folder, names):
                self.nested_projects.append(folder)
                continue
            self._visited.add(folder)
            if ".gitignore" in names:
                ignores = [*ignores, _ignore_file(folder, ".gitignore")]
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if not _is_wanted(entry, is_folder, with_tests, self._suffixes):
                    continue
                if exclude.verdict(entry.path, is_folder=is_folder):
                    continue
                if _is_ignored(entry.path, is_folder, ignores):
                    continue
                if is_folder:
                    stack.append((entry.path, ignores))
                else:
                    self.files.add(entry.path)

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except OSError as error:
            if is_within(folder, self._targets):
                reason = str(error.strerror).lower()
                raise UserError(f"cannot list {folder}: {reason}; exclude it") from error
            return []


def is_installed(path: str, root: str) -> bool:
    """Whether a file lies among installed packages, as `pip install --target` leaves them."""
    folders = Path(path).parents
    near = (folder for folder in folders if folder.is_relative_to(os.path.dirname(root)))
    is_site = any(folder.name in ("site-packages", "dist-packages") for folder in folders)
    return is_site or any(any(folder.glob("*.dist-info")) for folder in near)


def _is_wanted(
    entry: os.DirEntry[str], is_folder: bool, with_tests: bool, suffixes: tuple[str, ...]
) -> bool:
    if is_folder:
        return entry.name != ".git" and (with_tests or entry.name not in _TEST_FOLDERS)
    return (
        entry.name.endswith(suffixes)
        and entry.is_file(follow_symlinks=False)
        and (with_tests or not _TEST_FILE.fullmatch(entry.name))
    )


def _is_python(path: str) -> bool:
    """For a named file. Any other, such as a template, only narrows the report."""
    if path.endswith((*PYTHON_SUFFIXES, NOTEBOOK_SUFFIX)):
        return True
    if os.path.splitext(path)[1] or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return re.match(rb"#!.*\b(python|uv\b)", file.readline(200)) is not None


def _ignore_file(folder: str, name: str) -> Patterns:
    try:
        data = read_bytes(os.path.join(folder, name))
    except Unreadable:
        data = b""
    return Patterns(folder, data.decode("utf-8-sig", "surrogateescape").splitlines())


def _is_ignored(path: str, is_folder: bool, ignores: Sequence[Patterns]) -> bool:
    for patterns in reversed(ignores):
        verdict = patterns.verdict(path, is_folder=is_folder)
        if verdict is not None:
            return verdict
    return False
