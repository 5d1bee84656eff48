"""The text of a file, as the analyser and the reports both see it."""

import io
import os
import stat
from collections.abc import Mapping
from importlib.util import decode_source as decode_python

from prefixlint.source.notebook import Notebook, parse_notebook

PYTHON_SUFFIXES = (".py", ".pyi", ".pyw")
NOTEBOOK_SUFFIX = ".ipynb"


class Unreadable(Exception):
    """A file that cannot be read or decoded. `cause` completes "cannot read this file: …"."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


def read_bytes(path: str, overlay: Mapping[str, bytes] = {}) -> bytes:
    if path in overlay:
        return overlay[path]
    try:
        # Opening a pipe would wait for ever, and a device may have no end.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Unreadable("it is not a regular file")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from error


def read_source(path: str, overlay: Mapping[str, bytes] = {}) -> str:
    return decode_source(path, read_bytes(path, overlay))


def decode_source(path: str, data: bytes) -> str:
    """The text with `\\n` line ends. A notebook gives its code cells, joined in order."""
    try:
        path.encode()
    except UnicodeEncodeError as error:
        raise Unreadable("its path is not valid UTF-8; rename it") from error
    if path.endswith(NOTEBOOK_SUFFIX):
        return decode_notebook(data).source
    return _decode(data, python=path.endswith(PYTHON_SUFFIXES))


def decode_notebook(data: bytes) -> Notebook:
    try:
        return parse_notebook(_decode(data, python=False))
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not a Jupyter notebook ({error})") from error


def _decode(data: bytes, *, python: bool) -> str:
    if b"\0" in data:
        raise Unreadable("it holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
    try:
        if python:
            return decode_python(data)
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not valid {error.encoding}; save it as UTF-8") from error
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise Unreadable(f"{error}; save it as UTF-8") from error
