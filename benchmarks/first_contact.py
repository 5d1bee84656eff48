"""Recall of prefixlint on mistakes planted in packages that it was not developed against."""

from pathlib import Path

import click
import options
from linters import Place, Reported, prefixlint
from records import Bench, Plant, recall, worst
from releases import HERE, Release, unzipped
from tables import listing, table

from prefixlint.findings import Severity


class WheelPlant(Plant):
    requirement: str
    sha256: str

    @property
    def release(self) -> Release:
        return Release(self.requirement, self.sha256)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--records", type=options.FOLDER, default=HERE / "real", help="The records.")
@options.folder
@options.program
@click.option("--timeout", default=900.0, show_default=True, help="Seconds for one run.")
def main(
    ids: tuple[str, ...], records: Path, folder: Path, program: Path | None, timeout: float
) -> None:
    """Score the plants whose ids match the globs IDS (default: all).

    A finding that the unplanted package has too does not count. Exits 1 if a run fails.
    """
    bench = Bench(records, prefixlint(program), timeout)
    results, repeated, unplanted = [], [], {}
    for plant in bench.read("first_contact", WheelPlant, ids):
        files = unzipped(plant.release, folder)
        before = unplanted[plant.requirement] = bench.lint(files)
        known = {(f.code, _moved(f.place, plant)) for f in before.findings}
        found = bench.try_plant(plant, files)
        repeated += [f"{plant.id} {f}" for f in found if (f.code, f.place) in known]
        # A failed run does not show that the unplanted package lacks the finding.
        new = [] if before.failure else [f for f in found if (f.code, f.place) not in known]
        results.append((plant, worst(new)))
    rows = (
        [name, *([None, None] if outcome.failure else _counts(outcome.findings))]
        for name, outcome in unplanted.items()
    )
    blocking = (f"{name} {f}" for name, o in unplanted.items() for f in o.findings if f.blocks)
    bench.finish(
        *recall(results),
        *listing("Not counted, as the unplanted package has them too", repeated),
        table(["Unplanted package", "Errors", "Warnings"], rows),
        *listing("Errors and warnings of the unplanted packages", blocking),
    )


def _moved(place: Place, plant: Plant) -> Place:
    """Where a line of the package is once the plant is in."""
    above = (
        e for e in plant.edits if Path(e.file) == Path(place.file) and e.after_line < place.line
    )
    return Place(place.file, place.line + sum(len(e.text.encode().splitlines()) for e in above))


def _counts(findings: list[Reported]) -> list[int]:
    severities = [finding.severity for finding in findings]
    return [severities.count(Severity.ERROR), severities.count(Severity.WARNING)]


if __name__ == "__main__":
    main()
