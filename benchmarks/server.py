"""Time and memory of `prefixlint server` over many edits, on Linux. See docs/editors.md."""

import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import click
import options
from tables import table

sys.path.append(str(Path(__file__).parents[1] / "tests" / "server"))
from editor import Editor

TIMED_EDITS = 15
SAMPLES = 4


def edited(text: str, number: int) -> str:
    """No two edits are alike, so that none is in the cache."""
    return f"{text}\ndef added_{number}(): return {number}\n"


def check_seconds(project: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-P", "-m", "prefixlint", "check", "--exit-zero"]
    subprocess.run(command, cwd=project, capture_output=True, check=True)
    return time.perf_counter() - start


def resident_megabytes(pid: int, depth: int = 1) -> float:
    """Of the server and the helpers that stay. The process of an analysis, below them, ends."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    lists = Path(f"/proc/{pid}/task").glob("*/children") if depth else ()
    children = [int(child) for each in lists for child in each.read_text().split()]
    own = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    return own + sum(resident_megabytes(child, depth - 1) for child in children)


@click.command()
@click.argument("project", type=options.FOLDER)
@click.argument("name")
@click.option("--edits", type=click.IntRange(TIMED_EDITS), default=200, show_default=True)
def main(project: Path, name: str, edits: int) -> None:
    """Edit the module NAME in a copy of PROJECT. Exits 1 if the server is slower than `check`."""
    waits, checks, memory = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        served, checked = (
            shutil.copytree(project, Path(scratch, copy), symlinks=True) for copy in "ab"
        )
        text = (project / name).read_text(encoding="utf-8")
        check_seconds(checked)
        with Editor(served) as editor:
            editor.edit(name)
            for number in range(1, edits + 1):
                start = time.perf_counter()
                editor.findings_after(name, edited(text, number))
                waited = time.perf_counter() - start
                editor.until(lambda: editor.version in editor.hinted)
                editor.hints(name)
                editor.published.clear()
                # In turns, so that both meet the same load.
                if number <= TIMED_EDITS:
                    (checked / name).write_text(edited(text, number), encoding="utf-8")
                    waits.append(waited)
                    checks.append(check_seconds(checked))
                if number == 1 or number % (edits // SAMPLES) == 0:
                    memory.append((number, resident_megabytes(editor.process.pid)))
    rows = [
        ("Seconds from an edit to the findings", median(waits)),
        ("Seconds of a warm `check` after the same edit", median(checks)),
        *((f"Resident MB after edit {number}", megabytes) for number, megabytes in memory),
    ]
    click.echo(table(["Measure", "Figure"], rows))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    click.echo(f"\n{machine}, Python {platform.python_version()}; medians of {TIMED_EDITS} edits.")
    sys.exit(median(waits) > median(checks))


if __name__ == "__main__":
    main()
