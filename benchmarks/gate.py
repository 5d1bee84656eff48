"""What `check --base` blocks of real commits. See docs/benchmarks.md."""

import os
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import options
from commits import Commits, ancestors, write_out
from linters import Outcome, prefixlint
from real import Bug, CommitBench
from records import Record
from releases import DEFAULT_FOLDER, HERE
from tables import listing, table

from prefixlint.findings import Severity


class History(Record):
    repo: str
    commit: str  # the last one
    commits: int


@dataclass
class Replica:
    """A repository of our own, which takes the files of one real commit after another."""

    bench: CommitBench
    clone: Path
    scratch: Path

    def stage(self, commit: str) -> None:
        shutil.rmtree(self.scratch / "tree", ignore_errors=True)
        write_out(self.clone, commit, self.scratch / "tree")
        self.git("init", f"--separate-git-dir={self.scratch / 'git'}")
        self.git("add", "--all", "--force")

    def commit(self) -> None:
        self.git("commit", "--allow-empty", "--message=replayed")

    def git(self, *arguments: str) -> bytes:
        # No hook, filter or template of the developer's may touch these files.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=replay", "-c", "user.email=replay@localhost", *arguments]
        tree = self.scratch / "tree"
        return subprocess.run(command, cwd=tree, env=env, capture_output=True, check=True).stdout

    def check(self, name: str, *, base: bool) -> Outcome:
        """Each kind of run has its own cache, so that neither warms the other's."""
        kind = "base" if base else "plain"
        flags = ["--cache-dir", str(self.scratch / kind), *(["--base", "HEAD"] if base else [])]
        outcome = self.bench.linter.run(self.scratch / "tree", *flags, timeout=self.bench.timeout)
        self.bench.outcomes[Path(f"{name} ({kind})")] = outcome
        click.echo(f"{name} ({kind}): {outcome.seconds:.1f} s", err=True)
        return outcome


@contextmanager
def _replica(bench: CommitBench, repo: str, commit: str, depth: int) -> Iterator[Replica]:
    with bench.commits.clone(repo, commit, depth) as clone, tempfile.TemporaryDirectory() as folder:
        yield Replica(bench, clone, Path(folder))


@click.group()
@click.option("--records", type=options.FOLDER, default=HERE / "real", help="The records.")
@click.option("--remote", default="https://github.com", show_default=True, help="Clone from here.")
@click.option("--clones", type=options.FOLDER, help="Read git directories OWNER+NAME/repo instead.")
@options.program
@click.option("--timeout", default=900.0, show_default=True, help="Seconds for one run.")
@click.pass_context
def main(
    context: click.Context,
    records: Path,
    remote: str,
    clones: Path | None,
    program: Path | None,
    timeout: float,
) -> None:
    """Judge the commits of the records whose ids match the globs IDS (default: all).

    Exits 1 if prefixlint fails on one of them.
    """
    commits = Commits(DEFAULT_FOLDER / "commits", remote, clones)
    context.obj = CommitBench(records, prefixlint(program), timeout, commits)


@main.command()
@click.argument("ids", nargs=-1)
@click.option("--last", type=click.IntRange(1), help="Only so many commits of each history.")
@click.pass_obj
def replay(bench: CommitBench, ids: tuple[str, ...], last: int | None) -> None:
    """Take consecutive commits as the hook would, and print every block."""
    runs: dict[str, list[_Run]] = {}
    blocks = []
    for history in bench.read("histories", History, ids):
        depth = (last or history.commits) + 1
        with _replica(bench, history.repo, history.commit, depth) as replica:
            for name, run in _replayed(replica, history, depth):
                runs.setdefault(history.id, []).append(run)
                blocks += listing(name, _blocking(run.judged))
    runs["all"] = [run for own in runs.values() for run in own]
    head = ["History", "Commits", "With Python", "Blocked", "Median s", "Worst s"]
    rows = ([name, *_figures(own)] for name, own in runs.items() if own)
    bench.finish(*blocks, table([*head, "Median ratio", "Worst ratio"], rows))


@dataclass(frozen=True)
class _Run:
    judged: Outcome
    plain: Outcome
    has_python: bool


def _replayed(replica: Replica, history: History, depth: int) -> Iterator[tuple[str, _Run]]:
    commits = ancestors(replica.clone, history.commit, depth)
    replica.stage(commits[0])
    for base in (True, False):
        replica.check(f"{history.id} warm-up", base=base)
    for commit in commits[1:]:
        replica.commit()
        replica.stage(commit)
        name = f"{history.id} {commit[:10]}"
        has_python = bool(replica.git("diff", "--cached", "--name-only", "--", "*.py"))
        yield (
            name,
            _Run(replica.check(name, base=True), replica.check(name, base=False), has_python),
        )


def _figures(runs: list[_Run]) -> list[float]:
    seconds = [run.judged.seconds for run in runs]
    ratios = [run.judged.seconds / run.plain.seconds for run in runs]
    return [
        len(runs),
        sum(run.has_python for run in runs),
        sum(bool(_blocking(run.judged)) for run in runs),
        *(figure(values) for values in (seconds, ratios) for figure in (statistics.median, max)),
    ]


@main.command()
@click.argument("ids", nargs=-1)
@click.pass_obj
def undo(bench: CommitBench, ids: tuple[str, ...]) -> None:
    """Undo each fixing commit, and say whether that is blocked."""
    bugs = bench.read("bugs", Bug, ids)
    fixes = {(bug.repo, bug.fixed_commit): bug.id for bug in bugs if bug.fixed_commit}
    rows, blocks = [], []
    for (repo, fix), name in fixes.items():
        with _replica(bench, repo, fix, 2) as replica:
            replica.stage(fix)
            fixed = replica.check(f"{name} fixed", base=False)
            replica.commit()
            replica.stage(ancestors(replica.clone, fix, 2)[0])
            undone = replica.check(f"{name} undone", base=False)
            shutil.copytree(replica.scratch / "plain", replica.scratch / "base")
            found = _blocking(replica.check(f"{name} undone", base=True))
        rows.append((name, bool(_counts(undone) - _counts(fixed)), bool(found)))
        blocks += listing(name, found)
    due = [is_blocked for _, removes, is_blocked in rows if removes]
    words = ([name, *("yes" if answer else "no" for answer in rest)] for name, *rest in rows)
    bench.finish(
        *blocks,
        table(
            ["Record", "The fix removes a blocking finding", "Undoing is blocked"], words, left=3
        ),
        f"Undoing is blocked for {sum(due)} of {len(due)} fixes that remove a blocking finding.",
    )


def _counts(outcome: Outcome) -> Counter[tuple[str, Severity]]:
    """By rule, with no matching that `--base` could share a fault with. An error counts twice."""
    levels = (Severity.WARNING, Severity.ERROR)
    return Counter(
        (f.code, level)
        for f in outcome.findings
        for level in levels
        if f.severity.rank >= level.rank
    )


def _blocking(outcome: Outcome) -> list[str]:
    blocking = (finding for finding in outcome.findings if finding.blocks)
    return [f"{finding}\n  {' > '.join(map(str, finding.trace))}" for finding in blocking]


if __name__ == "__main__":
    main()
