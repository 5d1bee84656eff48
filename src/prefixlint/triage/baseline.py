"""The findings that a project has accepted for now, in a file fit to commit."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from prefixlint.errors import UserError
from prefixlint.findings import Severity
from prefixlint.project.patterns import comparable
from prefixlint.project.text import Unreadable, read_source
from prefixlint.triage.fingerprints import Fingerprint

_VERSION = 1


class Entry(Fingerprint, frozen=True, order=True):
    severity: Severity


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
        if version != _VERSION:
            raise UserError(
                f"the baseline {path} has format version {version}, and this prefixlint reads "
                f"version {_VERSION}; upgrade prefixlint"
            )
        return msgspec.convert(document, _File).findings
    except (Unreadable, ValueError, msgspec.ValidationError, RecursionError) as error:
        raise UserError(
            f"cannot read the baseline {path}: {error}; mend it, or delete it and write a new one"
        ) from error


def baseline_text(entries: Iterable[Entry]) -> str:
    """One entry a line, so that diffs are short and merges are easy."""
    rows = ",".join(f"\n    {json.dumps(msgspec.to_builtins(entry))}" for entry in sorted(entries))
    return f'{{\n  "version": {_VERSION},\n  "findings": [{rows}\n  ]\n}}\n'


def match(current: Sequence[Entry], accepted: Sequence[Entry]) -> dict[int, int]:
    """For each current finding that is accepted, its index and that of its entry.

    An entry serves one finding, of its own severity or lower. Unchanged statements choose first.
    """
    pairs: dict[int, int] = {}
    keys: list[Callable[[Entry], object]] = [
        lambda entry: entry,
        lambda entry: (comparable(entry.path), entry.code, entry.scope, entry.source),
    ]
    for key in keys:
        taken, free = set(pairs.values()), defaultdict(list)
        for index, entry in enumerate(accepted):
            if index not in taken:
                free[key(entry)].append(index)
        for index, finding in enumerate(current):
            candidates = [] if index in pairs else free[key(finding)]
            for candidate in candidates:
                if accepted[candidate].severity.rank >= finding.severity.rank:
                    candidates.remove(candidate)
                    pairs[index] = candidate
                    break
    return pairs
