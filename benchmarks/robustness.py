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
import msgspec

from prefixlint.checks.runner import check_requests
from prefixlint.checks.view import Facts, View
from prefixlint.hints import Hints
from prefixlint.project.layout import Layout
from prefixlint.project.project import Project
from prefixlint.project.store import Store
from prefixlint.project.workers import run_tasks
from prefixlint.prompt.models import ModelTable
from prefixlint.report.explain import as_text, describe
from prefixlint.starts.tasks import FileResult, FileWork
from prefixlint.syntax.screen import compiles
from prefixlint.tokens.counter import TokenCounter

CASES = sorted(path.parent for path in Path(__file__).parents[1].glob("tests/cases/*/expect.txt"))
TOKEN = re.compile(r"""\w+|"[^"\n]*"|\S""")
ODD_VALUES = ["None", "...", "[]", "{}", "()", "0", "-1", "''", "b'x'", "1e999", "{1}", "self"]
WORK = FileWork(Hints())
FACTS = Facts(ModelTable.load(), None, TokenCounter())


def project_at(root: Path, cache: Path) -> Project:
    files = tuple(sorted(str(path) for path in root.rglob("*.py") if path.is_file()))
    return Project(Layout(str(root), files, (str(root),)), (), Store(cache))


def examine(project: Project, path: str) -> Counter[str]:
    """Lower every function of a file, and take its requests through the rules and `explain`."""
    tally = Counter(files=1)
    try:
        module = project.module(path)
        scopes = [module.top] if module else []
        for scope in scopes:
            tally["nodes"] += len(scope.nodes)
            scopes += scope.children
        result = msgspec.msgpack.decode(WORK(project, (path, [])), type=FileResult)
        requests = [request for start in result.starts for request in start.requests]
        check_requests(requests, FACTS)
        as_text([describe(View(request, FACTS)) for request in requests])
    except Exception:
        return Counter([f"! {path}: {traceback.format_exc(-2)}"])
    tally.update(requests=len(requests), unreadable=bool(result.fault))
    tally.update(f"! {start.failure}" for start in result.starts if start.failure)
    return tally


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


def examine_mutant(outer: Project, seed: int) -> Counter[str]:
    chance, root = random.Random(seed), Path(outer.root, f"seed-{seed}")
    shutil.copytree(CASES[seed % len(CASES)], root)
    files = sorted(p for p in root.rglob("*") if p.is_file() and p.name != "expect.txt")
    for path in chance.choices(files, k=chance.randint(1, 5)):
        text = path.read_text(encoding="utf-8")
        # Most edits break the syntax, and those that do not get furthest.
        edits = [mutated(text, chance) for _ in range(6)]
        path.write_text(next(filter(compiles, edits), edits[0]), encoding="utf-8")
    project = project_at(root, root / "cache")
    tally = sum((examine(project, path) for path in project.layout.files), Counter[str]())
    shutil.rmtree(root)
    return tally


def tallies(folders: list[Path], mutations: int) -> Iterator[tuple[str, Counter[str]]]:
    for folder in [*folders, None]:
        with tempfile.TemporaryDirectory() as scratch:
            project = project_at(folder or Path(scratch), Path(scratch, "cache"))
            work = examine if folder else examine_mutant
            tally = Counter[str]()
            for task, result in run_tasks(
                project, work, project.layout.files if folder else range(mutations)
            ):
                tally += Counter([f"! {task}: crashed or stalled"]) if result is None else result
        yield str(folder or f"{mutations:,} mutations"), tally


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--mutations", type=click.IntRange(0), default=5000, show_default=True)
def main(folders: tuple[Path, ...], mutations: int) -> None:
    """Examine FOLDERS (default: the standard library), then mutated cases. Exits 1 on a failure."""
    failed = False
    roots = [folder.resolve() for folder in folders] or [Path(sysconfig.get_path("stdlib"))]
    for name, tally in tallies(roots, mutations):
        failures = [key for key in tally if key.startswith("!")]
        counts = (f"{tally[key]:,} {key}" for key in ("files", "unreadable", "nodes", "requests"))
        click.echo("\n".join([f"{name}: {', '.join(counts)}, {len(failures)} failures", *failures]))
        failed = failed or bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
