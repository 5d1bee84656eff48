"""Recall and noise of prefixlint on commits of public repositories. See docs/benchmarks.md."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import click
import options
from commits import Commits
from linters import prefixlint
from records import Bench, Lines, Mistake, Plant, Record, meets, recall, worst
from releases import DEFAULT_FOLDER, HERE
from scoring import NEAR
from tables import listing, table


class Bug(Mistake):
    repo: str
    commit: str
    codes: list[str]
    file: str
    line: int
    fixed_commit: str | None = None


class CommitPlant(Plant):
    repo: str
    commit: str


class Verdict(Record):
    repo: str
    commit: str
    code: str
    file: str
    line: int
    worth: bool


@dataclass
class CommitBench(Bench):
    commits: Commits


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
    context.obj = CommitBench(
        records, prefixlint(program), timeout, Commits(folder, remote, clones)
    )


@main.command()
@click.argument("ids", nargs=-1)
@click.option("--fixes", is_flag=True, help="Check that a found bug goes at its fixing commit.")
@click.pass_obj
def bugs(bench: CommitBench, ids: tuple[str, ...], fixes: bool) -> None:
    """How many of the bugs that projects had are found."""
    results, fixed = [], {}
    for bug in bench.read("bugs", Bug, ids):
        folder = bench.commits.files(bug.repo, bug.commit)
        lines = Lines(bug.file, bug.line - NEAR, bug.line + NEAR)
        found = worst(f for f in bench.lint(folder).findings if meets(f, bug.codes, lines))
        results.append((bug, found))
        if fixes and found and bug.fixed_commit:
            mended = bench.commits.files(bug.repo, bug.fixed_commit)
            fixed[bug.id] = _after_fix(bench, bug, lines, folder, mended)
    sections = recall(results)
    if fixes:
        sections.append(table(["Record", "At the fixing commit"], fixed.items(), left=2))
        sections.append(f"{list(fixed.values()).count('gone')} of {len(fixed)} go with the fix.")
    bench.finish(*sections)


@main.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def plants(bench: CommitBench, ids: tuple[str, ...]) -> None:
    """How many of the mistakes planted in applications are found."""
    results = []
    for plant in bench.read("plants", CommitPlant, ids):
        found = bench.try_plant(plant, bench.commits.files(plant.repo, plant.commit))
        results.append((plant, worst(found)))
    bench.finish(*recall(results))


@main.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def verdicts(bench: CommitBench, ids: tuple[str, ...]) -> None:
    """Which judged findings block a commit, and which blocking ones have no verdict."""
    judged = bench.read("verdicts", Verdict, ids)
    blocking, unjudged = [], []
    for repo, commit in dict.fromkeys((verdict.repo, verdict.commit) for verdict in judged):
        own = [verdict for verdict in judged if (verdict.repo, verdict.commit) == (repo, commit)]
        for finding in bench.lint(bench.commits.files(repo, commit)).findings:
            if finding.blocks:
                met = [v for v in own if meets(finding, [v.code], Lines(v.file, v.line, v.line))]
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


def _after_fix(bench: CommitBench, bug: Bug, lines: Lines, before: Path, after: Path) -> str:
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
    moved = Lines(bug.file, min(rows), max(rows))
    return worst(f for f in outcome.findings if meets(f, bug.codes, moved)) or "gone"


def _named(verdict: Verdict) -> str:
    return f"{verdict.repo} {verdict.file}:{verdict.line} {verdict.code}"


if __name__ == "__main__":
    main()
