"""A project as it was at a commit: the working tree, with what has changed laid over it."""

import io
import os
import shlex
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prefixlint.errors import UserError
from prefixlint.source import git
from prefixlint.source.layout import Layout
from prefixlint.source.patterns import comparable, within
from prefixlint.source.project import LARGEST_FILE, LARGEST_NOTEBOOK
from prefixlint.source.text import NOTEBOOK_SUFFIX

_ALL_BRANCHES = "origin '+refs/heads/*:refs/remotes/origin/*'"


@dataclass(frozen=True)
class Earlier:
    layout: Layout
    changed: frozenset[str]  # the files that were added, edited or deleted since


def merge_base(top: Path, revision: str) -> str | None:
    """The commit that `revision` and HEAD share. None for HEAD before the first commit."""
    is_shallow = git.ask(top, "rev-parse", "--is-shallow-repository").strip() == b"true"
    if not revision.strip() or revision.startswith("-"):
        raise UserError(f"--base needs a revision, such as HEAD or origin/main, not `{revision}`")
    head, commit = _commit(top, "HEAD"), _commit(top, revision)
    if head is None and revision == "HEAD":
        return None
    if head is None:
        raise UserError("--base: this branch has no commit yet; use `--base HEAD`")
    if commit:
        with suppress(git.Unanswered):
            return git.ask(top, "merge-base", commit, head).decode().strip()
    elif _commit(top, f"origin/{revision}"):
        remote = shlex.quote(f"origin/{revision}")
        raise UserError(f"--base: there is no local branch `{revision}`; use `--base {remote}`")
    if is_shallow:
        raise UserError(
            f"--base: this shallow clone lacks the history that `{revision}` shares with HEAD;"
            f" run `git fetch --unshallow {_ALL_BRANCHES}`"
        )
    if commit:
        raise UserError(f"--base: `{revision}` and HEAD share no commit; see `git branch --all`")
    raise UserError(
        f"--base: git knows no commit `{revision}`; check its spelling, or run"
        f" `git fetch {_ALL_BRANCHES}`"
    )


def _commit(top: Path, revision: str) -> str | None:
    try:
        found = git.ask(top, "rev-parse", "--verify", "--quiet", revision + "^{commit}")
    except git.Unanswered:
        return None
    return found.decode().strip()


def as_it_was(
    layout: Layout, top: Path, commit: str | None, is_code: Callable[[str], bool]
) -> Earlier:
    """`is_code` says whether a file that is gone would have been checked."""
    tree = _tree(top, commit) if commit else {}
    # Unlike `git diff`, this never writes the index.
    listing = ("diff-index", "-z", "--name-only", "--ignore-submodules")
    differing = git.paths(top, *listing, commit, "--") if commit else []
    changed = {*differing, *git.untracked(top), *layout.overlay}
    changed.update(path for path in layout.files if comparable(path) not in tree)
    changed = set(within(within(changed, [layout.root]), [str(top)]))
    added = {path for path in changed if comparable(path) not in tree}
    blobs = {path: blob for path in differing if (blob := tree.get(comparable(path)))}
    overlay = _contents(top, {path: blobs[path] for path in changed.intersection(blobs)}, commit)
    gone = [path for path in overlay if not os.path.isfile(path) and is_code(path)]
    earlier = Layout(
        layout.root,
        tuple(sorted(set(layout.files).union(gone) - added)),
        (layout.root,),  # what is in a named file may have come from any other
        overlay,
        layout.ignored | {_highest_new(comparable(path), tree) for path in added},
    )
    return Earlier(earlier, frozenset(changed))


def _tree(top: Path, commit: str) -> dict[str, str]:
    """Each path of a commit, with the id of its content if it is a regular file."""
    found = {comparable(str(top)): ""}
    for row in os.fsdecode(git.ask(top, "ls-tree", "-r", "-t", "-z", commit)).split("\0")[:-1]:
        header, _, name = row.partition("\t")
        mode, _, blob = header.split()
        path = os.path.join(top, name.replace("/", os.sep))
        found[comparable(path)] = blob if mode.startswith("100") else ""
    return found


def _highest_new(path: str, tree: Collection[str]) -> str:
    """A new folder would show in a listing, even without its files."""
    while tree and (folder := os.path.dirname(path)) not in tree:
        path = folder
    return path


def _contents(top: Path, blobs: Mapping[str, str], commit: str | None) -> dict[str, bytes]:
    def answers(flag: str, paths: Collection[str]) -> io.BytesIO:
        asked = "".join(f"{blobs[path]}\n" for path in paths).encode()
        return io.BytesIO(git.ask(top, "cat-file", flag, given=asked) if asked else b"")

    try:
        sizes = dict(
            zip(blobs, map(int, answers("--batch-check=%(objectsize)", blobs)), strict=True)
        )
    except (git.Unanswered, ValueError) as error:
        raise UserError(
            "--base: this partial clone lacks files of the base;"
            f" `git diff --stat {commit}` fetches them"
        ) from error
    # A file past the limit is never read, so a byte that no text has stands in for it.
    contents = dict.fromkeys(blobs, b"\0")
    small = [path for path, size in sizes.items() if size <= _limit(path)]
    stream = answers("--batch", small)
    for path in small:
        stream.readline()
        contents[path] = stream.read(sizes[path])
        stream.readline()
    return contents


def _limit(path: str) -> int:
    return LARGEST_NOTEBOOK if path.endswith(NOTEBOOK_SUFFIX) else LARGEST_FILE
