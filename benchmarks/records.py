"""Records with known answers: reading, planting and scoring them."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import click
import msgspec
from linters import Linter, Outcome, Reported
from msgspec import Meta, Struct
from releases import BenchmarkError
from tables import listing, table

from prefixlint.findings import Severity


class Record(Struct):
    id: str


class Mistake(Record):
    kind: str


class Edit(Struct):
    file: str
    after_line: int
    text: str


class Plant(Mistake):
    code: str
    edits: Annotated[list[Edit], Meta(min_length=1)]  # the last is the mistake


R = TypeVar("R", bound=Record)


class Lines(NamedTuple):
    file: str
    first: int
    last: int


@dataclass
class Bench:
    records: Path
    linter: Linter
    timeout: float
    outcomes: dict[Path, Outcome] = field(default_factory=dict, init=False)

    def read(self, name: str, shape: type[R], patterns: Sequence[str]) -> list[R]:
        path = self.records / f"{name}.jsonl"
        try:
            records = msgspec.json.Decoder(shape).decode_lines(path.read_bytes())
        except (OSError, msgspec.DecodeError) as error:
            raise BenchmarkError(f"cannot read {path}: {error}") from error
        for pattern in patterns:
            if not any(fnmatchcase(record.id, pattern) for record in records):
                raise BenchmarkError(f"{path} has no record {pattern}")
        return [r for r in records if any(fnmatchcase(r.id, p) for p in patterns or ["*"])]

    def lint(self, folder: Path) -> Outcome:
        if folder not in self.outcomes:
            self.outcomes[folder] = self.linter.run(folder, "--no-cache", timeout=self.timeout)
            click.echo(f"{folder.name}: {self.outcomes[folder].seconds:.1f} s", err=True)
        return self.outcomes[folder]

    def try_plant(self, plant: Plant, folder: Path) -> list[Reported]:
        """What is reported of the mistake, in a planted copy of the folder."""
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, plant.id)
            shutil.copytree(folder, copy)
            lines = _insert(plant, copy)
            return [f for f in self.lint(copy).findings if meets(f, [plant.code], lines)]

    def finish(self, *sections: str) -> None:
        failed = [f"{f.name}: {o.failure}" for f, o in self.outcomes.items() if o.failure]
        click.echo("\n\n".join([*sections, *listing("Failed runs", failed)]))
        sys.exit(bool(failed))


def meets(finding: Reported, codes: Sequence[str], lines: Lines) -> bool:
    spans = zip((finding.place, *finding.trace), finding.last_lines, strict=True)
    return finding.code in codes and any(
        Path(place.file) == Path(lines.file) and place.line <= lines.last and lines.first <= last
        for place, last in spans
    )


def worst(findings: Iterable[Reported]) -> Severity | None:
    return max((f.severity for f in findings), key=lambda severity: severity.rank, default=None)


def _insert(plant: Plant, folder: Path) -> Lines:
    """Make the edits, which name lines of the unplanted files, and give the last one's lines."""
    # From the bottom up, so that no edit moves the line that another one names.
    edits = sorted(plant.edits, key=lambda edit: edit.after_line)
    for edit in reversed(edits):
        path = folder / edit.file
        rows = path.read_bytes().splitlines() if path.is_file() else None
        if rows is None or edit.after_line > len(rows):
            raise BenchmarkError(f"{plant.id}: there is no line {edit.file}:{edit.after_line}")
        rows[edit.after_line : edit.after_line] = edit.text.encode().splitlines()
        path.write_bytes(b"".join(row + b"\n" for row in rows))
    mistake = plant.edits[-1]
    above = (e for e in edits if e.file == mistake.file and e.after_line <= mistake.after_line)
    last = mistake.after_line + sum(len(edit.text.encode().splitlines()) for edit in above)
    return Lines(mistake.file, last - len(mistake.text.encode().splitlines()) + 1, last)


def recall(results: Sequence[tuple[Mistake, Severity | None]]) -> list[str]:
    def counts(kind: str) -> list[object]:
        own = [found for record, found in results if kind in (record.kind, "all")]
        hits = [found for found in own if found]
        return [kind, len(own), len(hits), sum(hit is not Severity.NOTE for hit in hits)]

    kinds = [*dict.fromkeys(record.kind for record, _ in results), "all"]
    return [
        table(["Record", "Result"], ([r.id, found or "missed"] for r, found in results), left=2),
        table(["Kind", "Records", "Found", "As error or warning"], map(counts, kinds)),
    ]
