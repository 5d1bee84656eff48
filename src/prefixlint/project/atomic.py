"""Write a file in one step."""

import shutil
import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """On any failure the file stays as it was. Its mode is kept, and a link stays a link."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".prefixlint-") as folder:
        temporary = Path(folder, "new")
        temporary.write_bytes(content)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
