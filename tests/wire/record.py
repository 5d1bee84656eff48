"""Run the programs of this folder with the real libraries, and store what they send."""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from functools import cache
from pathlib import Path

import click
from programs import HANDBOOK, Program, read_programs
from support import REPOSITORY

HERE = Path(__file__).parent
# These need older SDKs than the other libraries do.
_OWN_EXTRAS = {
    "any_llm": "wire-older",
    "crewai": "wire-crewai",
    "livekit": "wire-livekit",
    "llama_index": "wire-older",
}
_STAMP = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


@cache
def handbook_rules() -> str:
    names = {}
    exec(HANDBOOK, names)
    return names["RULES"]


def _python(environments: Path, extra: str) -> Path:
    python = environments / extra / "bin" / "python"
    if not python.exists():
        project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))
        packages = project["project"]["optional-dependencies"][extra]
        venv.create(environments / extra, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
    return python


def _record(library: str, python: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {}
        for number, (title, sources) in enumerate(read_programs(HERE / f"{library}.txt")):
            folder = folders[title] = Path(scratch, str(number))
            folder.mkdir()
            for name, content in Program.from_sources(sources).files.items():
                (folder / name).write_bytes(content)
        # No key, proxy or profile of the user reaches the libraries.
        command = [python, "-I", HERE / "sender.py", *folders.values()]
        subprocess.run(command, env={"HOME": scratch}, cwd=scratch, check=True)
        sent = {title: (folder / "sent.json").read_text() for title, folder in folders.items()}
    rules = handbook_rules().strip()
    lines = (
        f" {json.dumps(title)}:\n  "
        + _STAMP.sub(lambda m: re.sub(r"\d", "0", m[0]), body.replace(rules, "<RULES>"))
        for title, body in sent.items()
    )
    (HERE / "bodies" / f"{library}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


@click.command(help=__doc__)
@click.argument(
    "libraries", nargs=-1, type=click.Choice(sorted(p.stem for p in HERE.glob("*.txt")))
)
@click.option(
    "--environments",
    type=click.Path(file_okay=False, path_type=Path),
    default=REPOSITORY / "build" / "wire",
    help="Where the virtual environments are kept. A missing one is made.",
)
def main(libraries: tuple[str, ...], environments: Path) -> None:
    for library in libraries or sorted(path.stem for path in HERE.glob("*.txt")):
        print(library, file=sys.stderr)
        _record(library, _python(environments.absolute(), _OWN_EXTRAS.get(library, "wire")))


if __name__ == "__main__":
    main()
