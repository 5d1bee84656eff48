"""Recall and noise of prefixlint on commits of public repositories. See docs/benchmarks.md."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import click
import msgspec
import options
from commits import Commits
from linters import Linter, Outcome, Reported, prefixlint
from msgspec import Meta, Struct
from releases import DEFAULT_FOLDER, HERE, BenchmarkError
from scoring import NEAR
from tables import listing, table

from prefixlint.findings import Severity


class Record(Struct):
    id: str
    repo: str
    commit: str


class Bug(Record):
    kind: str
    codes: list[str]
    file: str
    line: int
    fixed_commit: str | None = None


class Edit(Struct):
    file: str
    after_line: int
    text: str


class Plant(Record):
    kind: str
    code: str
    edits: Annotated[list[Edit], Meta(min_length=1)]  # the last is the mistake


class Verdict(Record):
    code: str
    file: str
    line: int
    worth: bool


R = TypeVar("R", bound=Record)


class Lines(NamedTuple):
    file: str
    first: int
    last: int


@dataclass
class Bench:
    records: Path
    commits: Commits
    linter: Linter
    timeout: float
    outcomes: dict[Path, Outcome] = field(default_factory=dict)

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

    def finish(self, *sections: str) -> None:
        failed = [f"{f.name}: {o.failure}" for f, o in self.outcomes.items() if o.failure]
        click.echo("\n\n".join([*sections, *listing("Failed runs", failed)]))
        sys.exit(bool(failed))


@click.group()
@click.option("--records", type=options.FOLDER, default=HERE / "real", help="The records.")
@click.option(
    "--folder",
    type=options.FOLDER,
    default=DEFAULT_FOLDER / "commits",
    help="Where commits are written out. Those already there are used as they are.",
)
@click.option("--remote", default="https://github.com", show_default=True, help="Clone from here.")
@click.option("--clones", type=options.FOLDER, help="Read git directories OWNER+NAME/repo instead.")
@options.program
@click.option("--timeout", default=900.0, show_default=True, help="Seconds for one run.")
@click.pass_context
def main(
    context: click.Context,
    records: Path,
    folder: Path,
    remote: str,
    clones: Path | None,
    program: Path | None,
    timeout: float,
) -> None:
    """Score prefixlint on the records whose ids match the globs IDS (default: all).

    Exits 1 if prefixlint fails on one of them.
    """
    context.obj = Bench(records, Commits(folder, remote, clones), prefixlint(program), timeout)


@main.command()
@click.argument("ids", nargs=-1)
@click.option("--fixes", is_flag=True, help="Check that a found bug goes at its fixing commit.")
@click.pass_obj
def bugs(bench: Bench, ids: tuple[str, ...], fixes: bool) -> None:
    """How many of the bugs that projects had are found."""
    results, fixed = [], {}
    for bug in bench.read("bugs", Bug, ids):
        folder = bench.commits.files(bug.repo, bug.commit)
        lines = Lines(bug.file, bug.line - NEAR, bug.line + NEAR)
        found = _worst(bench.lint(folder).findings, bug.codes, lines)
        results.append((bug, found))
        if fixes and found and bug.fixed_commit:
            mended = bench.commits.files(bug.repo, bug.fixed_commit)
            fixed[bug.id] = _after_fix(bench, bug, lines, folder, mended)
    sections = _recall(results)
    if fixes:
        sections.append(table(["Record", "At the fixing commit"], fixed.items(), left=2))
        sections.append(f"{list(fixed.values()).count('gone')} of {len(fixed)} go with the fix.")
    bench.finish(*sections)


@main.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def plants(bench: Bench, ids: tuple[str, ...]) -> None:
    """How many of the mistakes planted in applications are found."""
    results = []
    for plant in bench.read("plants", Plant, ids):
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, plant.id)
            shutil.copytree(bench.commits.files(plant.repo, plant.commit), copy)
            lines = _insert(plant, copy)
            results.append((plant, _worst(bench.lint(copy).findings, [plant.code], lines)))
    bench.finish(*_recall(results))


@main.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def verdicts(bench: Bench, ids: tuple[str, ...]) -> None:
    """Which judged findings block a commit, and which blocking ones have no verdict."""
    judged = bench.read("verdicts", Verdict, ids)
    blocking, unjudged = [], []
    for repo, commit in dict.fromkeys((verdict.repo, verdict.commit) for verdict in judged):
        own = [verdict for verdict in judged if (verdict.repo, verdict.commit) == (repo, commit)]
        for finding in bench.lint(bench.commits.files(repo, commit)).findings:
            if finding.blocks:
                met = [v for v in own if _meets(finding, [v.code], Lines(v.file, v.line, v.line))]
                blocking += met
                unjudged += [] if met else [f"{repo} {finding}"]
    worth, noise = ([v for v in judged if v.worth is wanted] for wanted in (True, False))
    rows = [
        [name, len(group), sum(verdict in blocking for verdict in group)]
        for name, group in (("worth it", worth), ("not worth it", noise))
    ]
    bench.finish(
        table(["Verdict", "Findings", "Blocking"], [*rows, ["none", None, len(unjudged)]]),
        *listing("Worth it, and not blocking", (_named(v) for v in worth if v not in blocking)),
        *listing("Not worth it, and blocking", (_named(v) for v in noise if v in blocking)),
        *listing("Errors and warnings without a verdict", unjudged),
    )


def _meets(finding: Reported, codes: Sequence[str], lines: Lines) -> bool:
    spans = zip((finding.place, *finding.trace), finding.last_lines, strict=True)
    return finding.code in codes and any(
        Path(place.file) == Path(lines.file) and place.line <= lines.last and lines.first <= last
        for place, last in spans
    )


def _worst(findings: Iterable[Reported], codes: Sequence[str], lines: Lines) -> Severity | None:
    severities = (finding.severity for finding in findings if _meets(finding, codes, lines))
    return max(severities, key=lambda severity: severity.rank, default=None)


def _after_fix(bench: Bench, bug: Bug, lines: Lines, before: Path, after: Path) -> str:
    """Neither a failed run nor a file that is gone, perhaps renamed, proves silence."""
    if not all((folder / bug.file).is_file() for folder in (before, after)):
        return "no such file"
    outcome = bench.lint(after)
    if outcome.failure:
        return "failed"
    old, new = ((folder / bug.file).read_bytes().splitlines() for folder in (before, after))
    rows: list[int] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        first, last = max(lines.first, start + 1), min(lines.last, end)
        if first <= last and tag == "equal":
            rows += [first + new_start - start, last + new_start - start]
        elif first <= last and tag == "replace":
            rows += [new_start + 1, new_end]
    if not rows:
        return "gone"
    return _worst(outcome.findings, bug.codes, Lines(bug.file, min(rows), max(rows))) or "gone"


def _insert(plant: Plant, folder: Path) -> Lines:
    """Make the edits, whose line numbers are those of the commit, and give the last one's lines."""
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


def _recall(results: Sequence[tuple[Bug | Plant, Severity | None]]) -> list[str]:
    def counts(kind: str) -> list[object]:
        own = [found for record, found in results if kind in (record.kind, "all")]
        hits = [found for found in own if found]
        return [kind, len(own), len(hits), sum(hit is not Severity.NOTE for hit in hits)]

    kinds = [*dict.fromkeys(record.kind for record, _ in results), "all"]
    return [
        table(["Record", "Result"], ([r.id, found or "missed"] for r, found in results), left=2),
        table(["Kind", "Records", "Found", "As error or warning"], map(counts, kinds)),
    ]


def _named(verdict: Verdict) -> str:
    return f"{verdict.repo} {verdict.file}:{verdict.line} {verdict.code}"


if __name__ == "__main__":
    main()
