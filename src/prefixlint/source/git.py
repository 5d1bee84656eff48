"""What git says of a repository. `top` is the folder that holds its `.git`."""

import os
import subprocess
from pathlib import Path


class Unanswered(Exception):
    """git is missing, or refuses the repository. The text says which."""


def ignored(top: Path) -> list[str]:
    """A folder stands for all that it holds. A tracked file is never ignored."""
    return _listed(top, "--others", "--ignored", "--exclude-standard", "--directory")


def untracked(top: Path) -> list[str]:
    return _listed(top, "--others", "--exclude-standard")


def tracked(top: Path, place: Path) -> list[str]:
    """The files at or below a place, and below where it leads if it is a link."""
    # Any case, since the file system may ignore it.
    own = [path for path in (place, place.resolve()) if path.is_relative_to(top)]
    patterns = [f":(literal,icase){path.relative_to(top).as_posix()}" for path in own]
    return _listed(top, "--", *patterns) if patterns else []


def ask(top: Path, *arguments: str, given: bytes = b"") -> bytes:
    """The output of a git command that only reads."""
    # A file system monitor is a program that the repository's configuration names.
    command = ["git", "-c", "core.fsmonitor=", "-C", str(top), *arguments]
    # A partial clone would fetch the objects that it lacks.
    offline = {**os.environ, "GIT_ALLOW_PROTOCOL": ""}
    try:
        done = subprocess.run(command, input=given, capture_output=True, check=True, env=offline)
    except OSError as error:
        raise Unanswered(f"cannot run git: {str(error.strerror).lower()}") from error
    except subprocess.CalledProcessError as error:
        raise Unanswered("git: " + os.fsdecode(error.stderr).partition("\n")[0]) from error
    return done.stdout


def paths(top: Path, *arguments: str) -> list[str]:
    """The files that a command with `-z` lists."""
    return [str(top / name) for name in os.fsdecode(ask(top, *arguments)).split("\0") if name]


def _listed(top: Path, *arguments: str) -> list[str]:
    return paths(top, "ls-files", "-z", *arguments)
