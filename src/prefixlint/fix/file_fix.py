"""The fixed content of one file."""

import difflib
import io
import os
import tokenize
from dataclasses import dataclass
from pathlib import Path

from prefixlint.errors import UserError
from prefixlint.findings import Finding
from prefixlint.project.atomic import replace_file


def encoding_of(source: bytes) -> str:
    return tokenize.detect_encoding(iter(source.splitlines(keepends=True)).__next__)[0]


@dataclass(frozen=True)
class FileFix:
    path: str
    old: bytes
    new: bytes
    fixed: tuple[Finding, ...]

    def diff(self, name: str | None = None) -> str:
        """A unified diff, headed `name` or else the path from the working directory."""
        name = name or Path(os.path.relpath(self.path)).as_posix()
        # A byte order mark stays in, so that the diff applies to the file.
        encoding = encoding_of(self.old).removesuffix("-sig")
        old, new = (io.StringIO(data.decode(encoding), "\n") for data in (self.old, self.new))
        lines = difflib.unified_diff(old.readlines(), new.readlines(), name, name)
        no_end = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + no_end for line in lines)

    def write(self) -> None:
        """Replace the file in one step. On any failure it stays as it was."""
        target = Path(self.path).resolve()
        try:
            if target.read_bytes() != self.old:
                raise UserError(f"cannot fix {self.path}: it has changed since it was read")
            if not os.access(target, os.W_OK):
                raise UserError(f"cannot fix {self.path}: it is read-only")
            replace_file(target, self.new)
        except OSError as error:
            raise UserError(f"cannot fix {self.path}: {str(error.strerror).lower()}") from error
