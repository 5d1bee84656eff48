"""The disk cache. Any fault in it, such as a damaged or read-only entry, counts as a miss."""

import contextlib
import hashlib
import os
import re
import tempfile
import time
import zlib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from prefixlint.facts import RULES_DIR

T = TypeVar("T")
ENTRY_SUFFIX = ".bin"
_LARGEST_ENTRY = 1 << 30  # bytes, unpacked
_LONGEST_HEADER = 1 << 16
_OURS = re.compile(r"([a-z]+-)?[0-9a-f]{32}\.bin|prefixlint-\w+\.tmp")  # earlier builds' too
_HEADER = re.compile(rb"([0-9a-f]{32})(?::([^\0]*)\0)?")  # the build and slot, then the root
_LONGEST_WRITE = 3600  # seconds, after which a temporary file is a killed run's


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def digest_within(root: str, value: object) -> str:
    """The same for paths below a root, wherever that is."""
    return digest(repr(value).replace(repr(root)[:-1], "'").encode("utf-8", "backslashreplace"))


@cache
def build_digest() -> str:
    """Stands for our own code and rule data, so that no other build's entry is ever read."""
    files = [*Path(__file__).parents[1].rglob("*.py"), *RULES_DIR.glob("*.toml")]
    return digest(b"\0".join(path.read_bytes() for path in sorted(files)))


class Store:
    """One entry for each slot and project. With no root, the entries are those of any project."""

    def __init__(self, folder: Path, root: str = "") -> None:
        self.folder, self._root = folder, root
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A folder that the user filled with other files is not ours to hide.
            if not any(folder.iterdir()):
                (folder / ".gitignore").write_text("*\n", encoding="utf-8")

    def _path(self, slot: str) -> Path:
        return self.folder / f"{slot}-{digest(os.fsencode(self._root))}{ENTRY_SUFFIX}"

    def get(self, slot: str, shape: type[T]) -> T | None:
        found = _read(self._path(slot), slot, shape)
        return found[1] if found else None

    def inherited(self, slot: str, shape: type[T]) -> tuple[str, T] | None:
        """The project's own entry, or else the newest, as it may have moved. Each with its root."""
        if own := _read(self._path(slot), slot, shape):
            return own
        with contextlib.suppress(OSError, ValueError):
            newest = max(self.folder.glob(f"{slot}-*{ENTRY_SUFFIX}"), key=os.path.getmtime)
            return _read(newest, slot, shape)
        return None

    def put(self, slot: str, value: Any) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            header = b"%s:%s\0" % (_stamp(slot), os.fsencode(self._root))
            data = header + zlib.compress(msgspec.msgpack.encode(value), 1)
            handle, temporary = tempfile.mkstemp(".tmp", "prefixlint-", self.folder)
            try:
                with open(handle, "wb") as file:
                    file.write(data)
                os.replace(temporary, self._path(slot))
            except BaseException:
                os.unlink(temporary)
                raise
            for path in self.folder.iterdir():
                if _OURS.fullmatch(path.name) and path.is_file() and self._is_dead(path):
                    path.unlink()

    def _is_dead(self, path: Path) -> bool:
        if path.suffix == ".tmp":
            return time.time() - path.stat().st_mtime > _LONGEST_WRITE
        with path.open("rb") as file:
            header = _HEADER.match(file.read(_LONGEST_HEADER))
        if header is None or header[2] is None:
            return header is not None
        root = os.fsdecode(header[2])
        if not root or not self._root:
            return False
        # A cache that lies in a project was copied with it.
        is_copy = Path(os.path.abspath(self.folder)).is_relative_to(self._root)
        return not os.path.isdir(root) or (is_copy and not Path(root).is_relative_to(self._root))


def _stamp(slot: str) -> bytes:
    return digest(f"{build_digest()} {slot}".encode()).encode()


def _read(path: Path, slot: str, shape: type[T]) -> tuple[str, T] | None:
    try:
        data = path.read_bytes() if path.is_file() else b""
        header = _HEADER.match(data)
        if header is None or header[1] != _stamp(slot) or header[2] is None:
            return None
        unpacker = zlib.decompressobj()
        payload = unpacker.decompress(memoryview(data)[header.end() :], _LARGEST_ENTRY)
        if not unpacker.eof:
            return None
        return os.fsdecode(header[2]), msgspec.msgpack.decode(payload, type=shape)
    except (OSError, zlib.error, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
