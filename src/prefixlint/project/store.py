"""The disk cache. Any fault in it, such as a damaged or read-only entry, counts as a miss."""

import contextlib
import hashlib
import os
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from prefixlint.facts import RULES_DIR

T = TypeVar("T")
_LARGEST_ENTRY = 1 << 28  # bytes, unpacked


def digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def digest_of(value: object) -> str:
    return digest(repr(value).encode("utf-8", "backslashreplace"))


@cache
def build_digest() -> str:
    """Stands for our own code and rule data, so that no other build's entry is ever read."""
    files = [*Path(__file__).parents[1].rglob("*.py"), *RULES_DIR.glob("*.toml")]
    return digest(b"\0".join(path.read_bytes() for path in sorted(files)))


class Store:
    """One entry per slot, valid for one key. A new key overwrites, so the cache does not grow."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._build = build_digest()
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A folder that the user filled with other files is not ours to hide.
            if not any(folder.iterdir()):
                (folder / ".gitignore").write_text("*\n", encoding="utf-8")

    def _path(self, slot: object) -> Path:
        return self.folder / f"{digest_of(slot)}.bin"

    def _stamp(self, slot: object, key: object) -> bytes:
        return digest_of((self._build, slot, key)).encode()

    def get(self, slot: object, key: object, shape: type[T]) -> T | None:
        path, stamp = self._path(slot), self._stamp(slot, key)
        try:
            data = path.read_bytes() if path.is_file() else b""
            if not data.startswith(stamp):
                return None
            unpacker = zlib.decompressobj()
            payload = unpacker.decompress(data[len(stamp) :], _LARGEST_ENTRY)
            return msgspec.msgpack.decode(payload, type=shape) if unpacker.eof else None
        except (OSError, zlib.error, msgspec.DecodeError, UnicodeError, RecursionError):
            return None

    def put(self, slot: object, key: object, value: Any) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            data = self._stamp(slot, key) + zlib.compress(msgspec.msgpack.encode(value), 1)
            handle, temporary = tempfile.mkstemp(dir=self.folder, suffix=".tmp")
            try:
                with open(handle, "wb") as file:
                    file.write(data)
                os.replace(temporary, self._path(slot))
            except BaseException:
                os.unlink(temporary)
                raise
