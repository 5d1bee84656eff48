"""Small programs in, findings out. Each file of `programs/` holds those of one topic.

`=== title` opens a program and `--- path` one of its files (the first is `app.py` unless named).
`# PFX101 warning` at the end of a line expects that finding there. Any other error or warning is
a false alarm.
"""

import re
from pathlib import Path

import pytest

PROMPT = 'RULES = "Answer briefly, cite the handbook and never guess at a figure. " * 900\n'


def programs():
    for path in sorted((Path(__file__).parent / "programs").glob("*.txt")):
        _, *parts = re.split(r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.M)
        for title, body in zip(parts[::2], parts[1::2], strict=True):
            first, *named = re.split(r"^--- (.*)\n", body, flags=re.M)
            files = {"app.py": first, **dict(zip(named[::2], named[1::2], strict=True))}
            yield pytest.param(files, id=f"{path.stem}: {title}")


@pytest.mark.parametrize("files", list(programs()))
def test_program(files, project):
    expected = {
        f"{match[1]} {name}:{row}"
        for name, text in files.items()
        for row, line in enumerate(text.splitlines(), 1)
        for match in re.finditer(r"# (PFX\d+ \w+)", line)
    }
    project.write({"handbook.py": PROMPT} | {name: text.encode() for name, text in files.items()})
    assert {
        found for found in project.verdicts() if " note " not in found or found in expected
    } == (expected)
