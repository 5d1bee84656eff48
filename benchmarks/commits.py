"""The files of pinned commits, read with git. Nothing of them is installed or run."""

import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from releases import BenchmarkError

_CODE = (".py", ".toml", ".yaml", ".yml", ".json")
_PROMPTS = (".txt", ".md", ".j2", ".jinja", ".jinja2", ".prompt")


@dataclass(frozen=True)
class Commits:
    folder: Path
    remote: str
    clones: Path | None  # only read, and then nothing is fetched

    def files(self, repo: str, commit: str) -> Path:
        """`folder/OWNER+NAME@COMMIT`, written unless it is there."""
        name = repo.replace("/", "+")
        target = self.folder.absolute() / f"{name}@{commit[:10]}"
        if target.is_dir():
            return target
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.clone(repo, commit) as clone, TemporaryDirectory(dir=self.folder) as scratch:
            write_out(clone, commit, Path(scratch, "files"))
            Path(scratch, "files").rename(target)
        return target

    @contextmanager
    def clone(self, repo: str, commit: str, depth: int = 1) -> Iterator[Path]:
        """A git directory with `depth` commits of history, or more."""
        if self.clones:
            clone = self.clones / repo.replace("/", "+") / "repo"
            if not clone.is_dir():
                raise BenchmarkError(f"no clone of {repo} at {clone}")
            yield clone
            return
        with TemporaryDirectory() as scratch:
            clone = Path(scratch, "repo")
            _git(clone, "init", "--bare")
            _git(clone, "fetch", f"--depth={depth}", "--", f"{self.remote}/{repo}", commit)
            yield clone


def ancestors(clone: Path, commit: str, count: int) -> list[str]:
    """The last `count` commits of a branch that ends at this one, the oldest first."""
    listed = _git(clone, "rev-list", "--first-parent", "--reverse", f"-{count}", commit, "--")
    return listed.decode().split()


def write_out(clone: Path, commit: str, folder: Path) -> None:
    """Blob by blob: a checkout runs filters, makes links, and fails if a clone lacks a file."""
    wanted: dict[Path, bytes] = {}
    for row in _git(clone, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        header, _, name = row.partition(b"\t")
        mode, _, blob = header.split()
        path = Path(os.fsdecode(name))
        is_inside = not path.is_absolute() and ".." not in path.parts
        if mode.startswith(b"100") and path.name.endswith(_CODE + _PROMPTS) and is_inside:
            wanted[folder / path] = blob
    asked = b"".join(blob + b"\n" for blob in wanted.values())
    answers = io.BytesIO(_git(clone, "cat-file", "--batch", given=asked))
    folder.mkdir()
    for path in wanted:
        *_, size = answers.readline().split()
        if size.isdigit():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(answers.read(int(size)))
            answers.readline()


def _git(clone: Path, *arguments: str, given: bytes = b"") -> bytes:
    # GitHub asks for a password where a repository is gone.
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    command = ["git", "--git-dir", str(clone), *arguments]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=environment)
    except OSError as error:
        raise BenchmarkError(f"cannot run git: {error.strerror}") from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise BenchmarkError(f"{' '.join(command)} failed:\n{cause}")
    return done.stdout
