"""Write a small project, and run the command line on it in this process."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Any

from click.testing import CliRunner, Result

REPOSITORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class Project:
    """A folder to lint. The `project` fixture gives an empty one."""

    root: Path

    def write(self, files: Mapping[str, str | bytes]) -> "Project":
        """Text is dedented and loses a leading newline, so row 1 is its first written line."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = dedent(content).removeprefix("\n").encode()
            path.write_bytes(content)
        return self

    def read(self, name: str) -> str:
        return (self.root / name).read_text(encoding="utf-8")

    def run(self, *arguments: str, cwd: str = ".", **options: Any) -> Result:
        """`prefixlint ARGUMENTS`. Options such as `input` and `env` go to `CliRunner.invoke`."""
        from prefixlint.cli.main import main

        with contextlib.chdir(self.root / cwd):
            return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)

    def findings(self, *arguments: str, **options: Any) -> list[dict[str, Any]]:
        """The JSON findings of `prefixlint check ARGUMENTS`, notes included."""
        result = self.run("check", "--output-format", "json", *arguments, **options)
        assert result.exit_code in (0, 1), result.stderr
        return json.loads(result.stdout)

    def verdicts(self, *arguments: str, **options: Any) -> list[str]:
        """Each finding in short, as in `PFX101 error app.py:7`."""
        return [verdict(finding) for finding in self.findings(*arguments, **options)]


def verdict(finding: Mapping[str, Any]) -> str:
    place = f"{finding['filename']}:{finding['location']['row']}"
    return f"{finding['code']} {finding['severity']} {place}"


def lint(root: Path, files: Mapping[str, str | bytes], *arguments: str) -> list[dict[str, Any]]:
    """Write `files` under `root` and return the JSON findings."""
    return Project(root).write(files).findings(*arguments)
