"""Look for crashes and hangs on foreign code and on mutated cases. See docs/benchmarks.md."""

import random
import re
import shutil
import sys
import sysconfig
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from prefixlint.analysis import Options, analyse
from prefixlint.checks.reuse.folding import folded
from prefixlint.checks.view import Facts
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.report.drawing import as_text
from prefixlint.report.explain import describe_alike
from prefixlint.source.layout import Layout
from prefixlint.source.sources import Sources
from prefixlint.source.syntax.parse import Fault, parse

CASES = sorted(path.parent for path in Path(__file__).parents[1].glob("tests/cases/*/expect.txt"))
TOKEN = re.compile(r"""\w+|"[^"\n]*"|\S""")
ODD_VALUES = ["None", "...", "[]", "{}", "()", "0", "-1", "''", "b'x'", "1e999", "{1}", "self"]
FACTS = Facts(ModelTable.load(), None, TokenCounter())


def examine(root: Path) -> Counter[str]:
    """Analyse a folder as one project, and take its requests through the rules and `explain`."""
    files = tuple(sorted(str(path) for path in root.rglob("*.py") if path.is_file()))
    try:
        result = analyse(Layout(str(root), files, (str(root),)), Options(models=FACTS.models))
        as_text([describe_alike(alike, FACTS, Sources()) for alike in folded(result.judged)])
    except Exception:
        return Counter([f"! {root}: {traceback.format_exc(-2)}"])
    tally = Counter(files=len(files), requests=len(result.judged))
    tally["unreadable"] = sum(finding.code == "PFX901" for finding in result.findings)
    return tally + Counter(f"! {failure}" for failure in result.failures)


def compiles(source: str) -> bool:
    return not isinstance(parse(source), Fault)


def mutated(text: str, chance: random.Random) -> str:
    lines, tokens = text.splitlines(keepends=True), list(TOKEN.finditer(text))
    if not tokens:
        return text
    kind, at = chance.random(), chance.randrange(len(lines))
    if kind < 0.25:
        lines[at : at + 1] = chance.choice([[], [lines[at]] * 2, [chance.choice(lines), lines[at]]])
        return "".join(lines)
    words = [token for token in tokens if len(token[0]) > 1] or tokens
    old = chance.choice(words if kind < 0.95 else tokens)
    new = chance.choice(ODD_VALUES) if kind < 0.5 else chance.choice(words)[0]
    return text[: old.start()] + new + text[old.end() :]


def examine_mutant(scratch: str, seed: int) -> Counter[str]:
    chance, root = random.Random(seed), Path(scratch, f"seed-{seed}")
    shutil.copytree(CASES[seed % len(CASES)], root)
    files = sorted(p for p in root.rglob("*") if p.is_file() and p.name != "expect.txt")
    for path in chance.choices(files, k=chance.randint(1, 5)):
        text = path.read_text(encoding="utf-8")
        # Most edits break the syntax, and those that do not get furthest.
        edits = [mutated(text, chance) for _ in range(6)]
        path.write_text(next(filter(compiles, edits), edits[0]), encoding="utf-8")
    tally = examine(root)
    shutil.rmtree(root)
    return tally


def tallies(folders: list[Path], mutations: int) -> Iterator[tuple[str, Counter[str]]]:
    yield from ((str(folder), examine(folder)) for folder in folders)
    with tempfile.TemporaryDirectory() as scratch:
        each = (examine_mutant(scratch, seed) for seed in range(mutations))
        yield f"{mutations:,} mutations", sum(each, Counter[str]())


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--mutations", type=click.IntRange(0), default=5000, show_default=True)
def main(folders: tuple[Path, ...], mutations: int) -> None:
    """Examine FOLDERS (default: the standard library), then mutated cases. Exits 1 on a failure."""
    failed = False
    roots = [folder.resolve() for folder in folders] or [Path(sysconfig.get_path("stdlib"))]
    for name, tally in tallies(roots, mutations):
        failures = [key for key in tally if key.startswith("!")]
        counts = (f"{tally[key]:,} {key}" for key in ("files", "unreadable", "requests"))
        click.echo("\n".join([f"{name}: {', '.join(counts)}, {len(failures)} failures", *failures]))
        failed = failed or bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
