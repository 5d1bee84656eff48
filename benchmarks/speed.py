"""Time and memory of prefixlint on large projects. See docs/benchmarks.md."""

import ast
import os
import platform
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import options
from linters import OURS, Linter, Outcome, peers, prefixlint
from releases import HERE, BenchmarkError, read_packages, unzipped
from tables import table
from workloads import write_copies, write_requests

# For each project, a function on the prompt's path.
EDITED = {
    "letta": ("letta/helpers/datetime_helpers.py", "get_local_time_fast"),
    "holmesgpt": ("holmes/core/llm.py", "completion"),
    "litellm": ("litellm/main.py", "completion"),
}
COLD_LIMIT, EDIT_LIMIT = 0.7, 0.25  # shares of pcdlint's time
PARTS = ("commit", "memory", "code", "requests")
FEWER_REQUESTS = 300


class Row(NamedTuple):
    run: str
    measured: str
    figure: float | None = None
    limit: float | None = None

    @property
    def holds(self) -> bool:
        return self.figure is None or self.limit is None or self.figure <= self.limit


@dataclass(frozen=True)
class Bench:
    ours: Linter
    folder: Path
    peer_environment: Path
    scratch: Path
    repeats: int

    def files(self, name: str) -> Path:
        (package,) = read_packages(HERE / "corpus.toml", (name,))
        return unzipped(package.release, self.folder)

    def cold(self, project: Path) -> Outcome:
        return _finished(self.ours, project, "--no-cache")

    def warm(self, project: Path) -> Outcome:
        cache = self.scratch / f"{project.name}-cache"
        return _finished(self.ours, project, "--cache-dir", str(cache))

    def commit(self) -> Iterator[Row]:
        """Each package is a project of its own, and their times are summed."""
        medians = defaultdict(list)
        for name in EDITED:
            for run, seconds in self._times(name).items():
                medians[run].append(median(seconds))
        peer = sum(medians["pcdlint", None])
        for (run, limit), seconds in medians.items():
            measured = f"{' + '.join(f'{one:.2f}' for one in seconds)} = {sum(seconds):.2f} s"
            yield Row(run, measured, limit and sum(seconds) / peer, limit)

    def _times(self, name: str) -> dict[tuple[str, float | None], list[float]]:
        project = shutil.copytree(self.files(name), self.scratch / name)
        pcdlint, times = peers(self.peer_environment)[0], defaultdict(list)
        self.warm(project)
        for repeat in range(self.repeats):
            times["pcdlint", None].append(_finished(pcdlint, project).seconds)
            cold = self.cold(project)
            times["Cold, to pcdlint", COLD_LIMIT].append(cold.seconds)
            path, function = EDITED[name]
            _add_line(project / path, function, f"added_{repeat} = {repeat}")
            warm = self.warm(project)
            if len(warm.findings) != len(cold.findings):
                raise BenchmarkError(f"a statement in {path} changed the findings")
            times["After adding a statement, to pcdlint", EDIT_LIMIT].append(warm.seconds)
        return times

    def memory(self) -> Iterator[Row]:
        outcome = self.cold(self.files("agno"))
        yield Row("Seconds on agno", "", outcome.seconds, 60.0)
        yield Row("Peak MB of one process on agno", "", outcome.peak_bytes / 1e6, 1000.0)

    def code(self) -> Iterator[Row]:
        small, large = self.scratch / "one-copy", self.scratch / "ten-copies"
        write_copies(small, self.files("holmesgpt") / "holmes", 1)
        write_copies(large, self.files("holmesgpt") / "holmes", 10)
        yield self._growth("Ten times the code", small, large)

    def requests(self) -> Iterator[Row]:
        small, large = self.scratch / "fewer-requests", self.scratch / "more-requests"
        write_requests(small, FEWER_REQUESTS)
        write_requests(large, 10 * FEWER_REQUESTS)
        yield self._growth("Ten times the requests", small, large)

    def _growth(self, run: str, small: Path, large: Path) -> Row:
        runs = [[self.cold(project) for _ in range(self.repeats)] for project in (small, large)]
        less, more = (median(outcome.seconds for outcome in outcomes) for outcomes in runs)
        found = " and ".join(str(outcomes[0].requests) for outcomes in runs)
        return Row(run, f"{less:.2f} s and {more:.2f} s, for {found} requests", more / less, 12.0)


def _add_line(file: Path, function: str, line: str) -> None:
    """Ahead of the last statement of the last function of that name."""
    source = file.read_text(encoding="utf-8")
    found = (n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef))
    last = max((n for n in found if n.name == function), key=lambda n: n.lineno).body[-1]
    lines = source.split("\n")
    lines.insert(last.lineno - 1, " " * last.col_offset + line)
    file.write_text("\n".join(lines), encoding="utf-8")


def _finished(linter: Linter, project: Path, *flags: str) -> Outcome:
    outcome = linter.run(project, *flags)
    # A peer that skipped a file it could not parse has still done the work that is timed.
    if outcome.failure and (linter.name == OURS or not outcome.has_report):
        raise BenchmarkError(f"{linter.name} failed on {project.name}: {outcome.failure}")
    click.echo(f"{linter.name} on {project.name}: {outcome.seconds:.2f} s", err=True)
    return outcome


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@options.folder
@options.peer_environment
@options.program
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs behind each median.")
def main(
    parts: tuple[str, ...], folder: Path, peer_environment: Path, program: Path | None, repeats: int
) -> None:
    """Measure the given parts (default: all). Exits 1 if a figure is over its limit."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(prefixlint(program), folder, peer_environment, Path(scratch), repeats)
        rows = [row for part in PARTS if part in (parts or PARTS) for row in getattr(bench, part)()]
    cells = [[*row, row.limit and ("yes" if row.holds else "no")] for row in rows]
    click.echo(table(["Run", "Time", "Figure", "Limit", "Holds"], cells, left=2))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    click.echo(f"\n{machine}, Python {platform.python_version()}; runs per median: {repeats}.")
    sys.exit(not all(row.holds for row in rows))


if __name__ == "__main__":
    main()
