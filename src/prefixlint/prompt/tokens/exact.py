"""Counts that Anthropic's API gave, in a file fit to commit. It holds hashes, never text."""

import hashlib
import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from prefixlint.errors import UserError
from prefixlint.source.atomic import replace_file
from prefixlint.source.text import Unreadable, read_source

_VERSION = 1
ExactCounts = dict[tuple[str, str], int]  # by model id and hash


class _Entry(Struct):
    model: str
    hash: str
    tokens: Annotated[int, Meta(ge=0)]


class _Header(Struct):
    version: int


class _File(_Header):
    counts: list[_Entry]


def without_markers(body: Mapping[str, Any]) -> dict[str, Any]:
    """The parts that are counted, in one form, so that a moved marker keeps its count."""

    def blocks(content: Any) -> Any:
        if isinstance(content, str):
            return [{"type": "text", "text": content}]
        cached = (block for block in content if not block.get("defer_loading"))
        return [{k: v for k, v in block.items() if k != "cache_control"} for block in cached]

    counted = {key: blocks(body[key]) for key in ("tools", "system") if body.get(key)}
    # As the API does, join the turns that one role takes in a row.
    for role, turns in groupby(body.get("messages", ()), key=lambda message: message["role"]):
        content = [block for turn in turns for block in blocks(turn["content"])]
        counted.setdefault("messages", []).append({"role": role, "content": content})
    return counted


def prefix_hash(body: Mapping[str, Any]) -> str:
    # Keys stay in their order, because a tool's schema is rendered in that order.
    return hashlib.sha256(json.dumps(without_markers(body)).encode()).hexdigest()


def read_counts(path: Path) -> ExactCounts:
    if not path.exists():
        return {}
    try:
        text = read_source(str(path))
        if "\n<<<<<<< " in text:
            raise ValueError("it has an unresolved merge conflict")
        if (version := msgspec.json.decode(text, type=_Header).version) != _VERSION:
            raise UserError(
                f"{path} has format version {version}, and this prefixlint reads version "
                f"{_VERSION}; upgrade prefixlint"
            )
        entries = msgspec.json.decode(text, type=_File).counts
    except (Unreadable, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UserError(
            f"cannot read the exact counts in {path}: {error}; fix the file, or delete it and "
            "run `prefixlint tokens --exact`"
        ) from error
    return {(entry.model, entry.hash): entry.tokens for entry in entries}


def write_counts(path: Path, counts: ExactCounts) -> None:
    rows = ",".join(
        "\n    " + json.dumps({"model": model, "hash": digest, "tokens": tokens})
        for (model, digest), tokens in sorted(counts.items())
    )
    replace_file(path, f'{{\n  "version": {_VERSION},\n  "counts": [{rows}\n  ]\n}}\n'.encode())
