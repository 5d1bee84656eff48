"""The findings that a project has accepted for now, in a file fit to commit."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from prefixlint.errors import UserError
from prefixlint.findings import Severity
from prefixlint.source.text import Unreadable, read_source

_VERSION = 3
ENGINE = 2  # rises when a release grades or traces findings otherwise


class Entry(Struct, frozen=True, omit_defaults=True):
    path: str  # relative to the project
    code: str
    scope: str
    source: str  # the first words of the finding's span
    context: str  # a digest of the statement and the first step of the trace
    severity: Severity
    born: str | None = None  # the path, scope and first words of a value's birth, else empty
    engine: int = 1  # the one that reported it

    @property
    def is_old(self) -> bool:
        """Whether it is of version 1, which a partial run carries into a later file as it is."""
        return self.born is None


class _Header(Struct):
    version: int


class _File(_Header):
    findings: list[Entry]


def read_baseline(path: Path) -> list[Entry]:
    if not path.exists():
        return []
    try:
        text = read_source(str(path))
        if "\n<<<<<<< " in text:
            raise UserError(f"the baseline {path} has an unresolved merge conflict")
        document = json.loads(text)
        version = msgspec.convert(document, _Header).version
        if not 1 <= version <= _VERSION:
            raise UserError(
                f"the baseline {path} has format version {version}, and this prefixlint reads "
                f"versions 1 to {_VERSION}; upgrade prefixlint"
            )
        return msgspec.convert(document, _File).findings
    except (Unreadable, ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(
            f"cannot read the baseline {path}: {error}; fix it, or delete it and write a new one"
        ) from error


def baseline_text(entries: Iterable[Entry]) -> str:
    """One entry a line, so that diffs are short and merges are easy."""
    fields = sorted(map(msgspec.to_builtins, entries), key=lambda entry: list(entry.values()))
    rows = ",".join(f"\n    {json.dumps(entry)}" for entry in fields)
    return f'{{\n  "version": {_VERSION},\n  "findings": [{rows}\n  ]\n}}\n'
