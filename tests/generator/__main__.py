"""Compare verdicts on many programs: `PYTHONPATH=tests python -m generator --count 2000`."""

import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click

from generator.compare import DISAGREEMENTS, Outcome, compare, save
from generator.recipe import Recipe, draw_recipes


@dataclass
class Kind:
    """Disagreements that are put down to the features of one smallest program."""

    recipe: Recipe
    outcome: Outcome
    count: int = 0

    @property
    def name(self):
        features = "+".join(sorted(self.recipe.features)) or self.recipe.source
        return f"{self.outcome.disagreement.replace(' ', '-')}.{features}"

    def explains(self, recipe, outcome):
        same = outcome.disagreement == self.outcome.disagreement
        return same and self.recipe.features <= recipe.features


@click.command()
@click.option("--count", default=2000, show_default=True, help="How many programs to try.")
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--save-to",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the smallest program of each kind.  [default: a new temporary one]",
)
def main(count, seed, save_to):
    """Lint and run generated programs. Exits 1 if any two verdicts differ."""
    save_to = save_to or Path(tempfile.mkdtemp(prefix="prefixlint-generated-"))
    executed, fixes = Counter(), Counter()
    kinds = []
    with click.progressbar(draw_recipes(count, seed), file=sys.stderr) as drawn:
        for recipe in drawn:
            outcome = compare(recipe)
            executed[outcome.executed] += 1
            fixes.update(outcome.fixes)
            if not outcome.disagreement:
                continue
            kind = next((kind for kind in kinds if kind.explains(recipe, outcome)), None)
            if kind is None:
                kinds.append(kind := shrink(recipe, outcome))
                save_kind(kind, save_to)
            kind.count += 1
    report(executed, fixes, kinds, save_to)
    sys.exit(bool(kinds))


def shrink(recipe, outcome):
    for simpler in recipe.simpler():
        attempt = compare(simpler)
        if attempt.disagreement == outcome.disagreement:
            return shrink(simpler, attempt)
    return Kind(recipe, outcome)


def save_kind(kind, folder):
    notes = f"{kind.recipe}\n\nExecuted: {kind.outcome.executed}\nLinted: {kind.outcome.detail}\n"
    save(kind.recipe, folder / kind.name).write({"verdicts.txt": notes.encode()})


def report(executed, fixes, kinds, folder):
    tally = ", ".join(f"{count} {verdict}" for verdict, count in executed.most_common())
    click.echo(f"{executed.total()} programs: {tally}")
    click.echo(f"run again after a fix: {fixes['safe']} safe, {fixes['unsafe']} unsafe")
    for name in DISAGREEMENTS:
        group = [kind for kind in kinds if kind.outcome.disagreement == name]
        click.echo(f"{name}: {sum(kind.count for kind in group)}")
        for kind in sorted(group, key=lambda kind: -kind.count):
            click.echo(f"{kind.count:6}  {kind.name}")
    if kinds:
        click.echo(f"The smallest program of each kind is in {folder}")


if __name__ == "__main__":
    main()
