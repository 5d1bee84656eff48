"""What git says of a repository. `top` is the folder that holds its `.git`."""

import os
import subprocess
from pathlib import Path


class Unanswered(Exception):
    """git is missing, or refuses the repository. The text says which."""


def ignored(top: Path) -> list[str]:
    """A folder stands for all that it holds. A tracked file is never ignored."""
    return _listed(top, "--others", "--ignored", "--exclude-standard", "--directory")


def tracked(top: Path, place: Path) -> list[str]:
    """The files at or below a place, and below where it leads if it is a link."""
    # Any case, since the file system may ignore it.
    own = [path for path in (place, place.resolve()) if path.is_relative_to(top)]
    patterns = [f":(literal,icase){path.relative_to(top).as_posix()}" for path in own]
    return _listed(top, "--", *patterns) if patterns else []


def _listed(top: Path, *arguments: str) -> list[str]:
    # A file system monitor is a program that the repository's configuration names.
    command = ["git", "-c", "core.fsmonitor=", "-C", str(top), "ls-files", "-z", *arguments]
    try:
        output = subprocess.run(command, capture_output=True, check=True).stdout
    except OSError as error:
        raise Unanswered(f"cannot run git: {str(error.strerror).lower()}") from error
    except subprocess.CalledProcessError as error:
        raise Unanswered("git: " + os.fsdecode(error.stderr).partition("\n")[0]) from error
    return [str(top / name) for name in os.fsdecode(output).split("\0") if name]
