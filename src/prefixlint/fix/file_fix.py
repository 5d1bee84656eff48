"""The fixed content of one file."""

import difflib
import io
import os
import re
import tokenize
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from prefixlint.errors import UserError
from prefixlint.fix.edits import Edit
from prefixlint.source.atomic import replace_file
from prefixlint.source.text import decode_source


def encoding_of(source: bytes) -> str:
    return tokenize.detect_encoding(iter(source.splitlines(keepends=True)).__next__)[0]


@dataclass(frozen=True)
class FileFix:
    path: str
    old: bytes
    new: bytes
    edits: tuple[Edit, ...] = ()

    @cached_property
    def _texts(self) -> tuple[list[str], str]:
        return decode_source(self.path, self.old).split("\n"), decode_source(self.path, self.new)

    def moved(self, row: int, column: int) -> tuple[int, int]:
        """Where a character is after the edits. One that was replaced is where that began."""
        old_lines, new = self._texts
        old = sum(len(line) + 1 for line in old_lines[: row - 1]) + column - 1
        offset = old + sum(
            (len(edit.text) if edit.end <= old else 0) - (min(edit.end, old) - edit.start)
            for edit in self.edits
            if edit.start <= old
        )
        return new.count("\n", 0, offset) + 1, offset - new.rfind("\n", 0, offset)

    def diff(self, name: str | None = None) -> bytes:
        """A unified diff in the file's own bytes, headed `name` or else its relative path."""
        header = _quoted(os.fsencode(name or Path(os.path.relpath(self.path)).as_posix()))
        old, new = (io.BytesIO(data).readlines() for data in (self.old, self.new))
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, header, header)
        no_end = b"\n\\ No newline at end of file\n"
        return b"".join(line if line.endswith(b"\n") else line + no_end for line in lines)

    def write(self) -> None:
        target = Path(self.path).resolve()
        try:
            if target.read_bytes() != self.old:
                raise UserError(f"cannot fix {self.path}: it has changed since it was read")
            if not os.access(target, os.W_OK):
                raise UserError(f"cannot fix {self.path}: it is read-only")
            replace_file(target, self.new)
        except OSError as error:
            raise UserError(f"cannot fix {self.path}: {str(error.strerror).lower()}") from error


def _quoted(name: bytes) -> bytes:
    """As git writes a name with a quote or a control character."""
    escaped = re.sub(rb'[\0-\x1f"\\]', lambda match: b"\\%03o" % ord(match[0]), name)
    return name if escaped == name else b'"' + escaped + b'"'
