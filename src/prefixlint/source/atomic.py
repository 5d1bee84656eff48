"""Write a file in one step."""

import os
import shutil
import sys
import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """Its owner, group and mode are kept, and a link stays a link.

    On any failure the file stays as it was, unless it has to be written in place.
    """
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".prefixlint-") as folder:
        temporary = Path(folder, "new")
        temporary.write_bytes(content)
        if not target.exists() or _make_alike(temporary, target):
            temporary.replace(target)
            return
    with target.open("r+b") as file:
        file.write(content)
        file.truncate()


def _make_alike(new: Path, old: Path) -> bool:
    """False if we may not give a new file to the owner of the old one."""
    wanted, given = ((status.st_uid, status.st_gid) for status in (old.stat(), new.stat()))
    if sys.platform != "win32" and wanted != given:
        try:
            os.chown(new, *wanted)
        except OSError:
            return False
    shutil.copymode(old, new)
    return True
