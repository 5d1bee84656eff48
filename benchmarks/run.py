"""Recall, noise and time of prefixlint on real packages. See docs/benchmarks.md."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec
import options
from changes import changes
from linters import OURS, Linter, Results, peers, prefixlint
from overview import overview
from precision import precision, read_verdicts
from releases import HERE, BenchmarkError, Package, Release, read_file, read_packages, unzipped


@click.command()
@click.argument("names", nargs=-1)
@click.option("--corpus", type=options.FILE, default=HERE / "corpus.toml", help="The packages.")
@click.option("--verdicts", type=options.FILE, default=HERE / "verdicts.toml", help="The verdicts.")
@options.folder
@options.peer_environment
@click.option("--no-peers", is_flag=True, help="Run prefixlint only.")
@options.program
@click.option("--timeout", default=900.0, show_default=True, help="Seconds for one run.")
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the findings.")
@click.option("--load", type=options.FILE, help="Score saved findings, and run nothing.")
@click.option("--compare", type=options.FILE, help="Show what differs from these saved findings.")
def main(
    names: tuple[str, ...],
    corpus: Path,
    verdicts: Path,
    folder: Path,
    peer_environment: Path,
    no_peers: bool,
    program: Path | None,
    timeout: float,
    save: Path | None,
    load: Path | None,
    compare: Path | None,
) -> None:
    """Lint the packages called NAMES (default: all) and score the findings.

    Exits 1 if prefixlint fails on one of them.
    """
    packages, judged = read_packages(corpus, names), read_verdicts(verdicts)
    earlier = read_file(compare, Results) if compare else None
    if save and not save.parent.is_dir():
        raise BenchmarkError(f"cannot save to {save}: there is no such folder")
    if load:
        results = read_file(load, Results)
        if missing := [r for r in _releases(packages) if r.requirement not in results[OURS]]:
            raise BenchmarkError(f"{load} lacks {missing[0].requirement}; name the packages it has")
    else:
        linters = [prefixlint(program), *([] if no_peers else peers(peer_environment))]
        results = _lint(linters, _releases(packages), folder, timeout)
    if save:
        save.write_bytes(msgspec.json.format(msgspec.json.encode(results)))
    sections = [*overview(packages, results), *precision(packages, results[OURS], judged)]
    if earlier:
        sections += changes(earlier[OURS], results[OURS])
    click.echo("\n\n".join(sections))
    sys.exit(any(outcome.failure for outcome in results[OURS].values()))


def _releases(packages: Sequence[Package]) -> list[Release]:
    fixed = [p.fixed_release(bug) for p in packages for bug in p.bugs if bug.fixed_in]
    return list(dict.fromkeys([*(package.release for package in packages), *fixed]))


def _lint(
    linters: Sequence[Linter], releases: Sequence[Release], folder: Path, timeout: float
) -> Results:
    folders = {release.requirement: unzipped(release, folder) for release in releases}
    results: Results = {linter.name: {} for linter in linters}
    for requirement, files in folders.items():
        for linter in linters:
            cold = ["--no-cache"] if linter.name == OURS else []
            outcome = results[linter.name][requirement] = linter.run(files, *cold, timeout=timeout)
            click.echo(f"{linter.name} on {requirement}: {outcome.seconds:.1f} s", err=True)
    return results


if __name__ == "__main__":
    main()
