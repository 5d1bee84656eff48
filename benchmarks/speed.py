"""Time and memory of prefixlint on large projects. See docs/benchmarks.md."""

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

TOGETHER = ("letta", "holmesgpt", "litellm")
# A helper on the path of a known bug, a file that sends requests, and a large central one.
EDITED = ("letta/helpers/datetime_helpers.py", "holmes/core/llm.py", "litellm/main.py")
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
        """With an empty cache, so that the time to fill it is counted."""
        shutil.rmtree(self.scratch / "cache", ignore_errors=True)
        return self.warm(project)

    def warm(self, project: Path) -> Outcome:
        return _finished(self.ours, project, "--cache-dir", str(self.scratch / "cache"))

    def commit(self) -> Iterator[Row]:
        project = self.scratch / "together"
        for name in TOGETHER:
            shutil.copytree(self.files(name), project, dirs_exist_ok=True)
        pcdlint = peers(self.peer_environment)[0]
        peer_times, times = [], defaultdict(list)
        for repeat in range(self.repeats):
            peer_times.append(_finished(pcdlint, project).seconds)
            cold = self.cold(project)
            times["Cold", 0.7].append(cold.seconds)
            times["Nothing changed", 0.15].append(self.warm(project).seconds)
            for name in EDITED:
                with (project / name).open("a", encoding="utf-8") as file:
                    file.write(f"\n\ndef added_{repeat}():\n    return {repeat}\n")
                warm = self.warm(project)
                if warm.findings != cold.findings:
                    raise BenchmarkError(f"an unused function in {name} changed the findings")
                times[f"After editing {name}", 0.15].append(warm.seconds)
        peer = median(peer_times)
        yield Row("pcdlint", f"{peer:.2f} s")
        for (run, limit), seconds in times.items():
            yield Row(
                f"{run}, to pcdlint", f"{median(seconds):.2f} s", median(seconds) / peer, limit
            )

    def memory(self) -> Iterator[Row]:
        outcome = self.cold(self.files("agno"))
        megabytes = outcome.peak_bytes / 1e6
        yield Row("Peak MB of one process on agno", f"{outcome.seconds:.2f} s", megabytes, 1000.0)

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
