"""No verdict of a case depends on the budget, or on how much harmless code there is."""

import ast
from pathlib import Path

import pytest
from programs import Program

from prefixlint.rebuild.values import limits

CASES = sorted(path.parent for path in Path(__file__).parents[1].glob("cases/*/expect.txt"))
IMPORT = b"from costly_checks import validated"
COSTLY = b"""def width(size):
    line = ""
    for row in range(size):
        for column in range(size):
            line += "." if row < column else ","
    return len(line)


def validated(turns):
    if width(60) > 100_000:
        raise ValueError("too wide")
    return turns
"""
HARMLESS = IMPORT + b"".join(
    b"\n\ndef archive_%d(store, rows):\n    store.put(validated(rows))\n" % number
    for number in range(20)
)


def padded(source: bytes) -> bytes:
    """Each `messages=` passes through a costly function. No line moves."""
    tree, lines = ast.parse(source), source.split(b"\n")
    keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword))
    values = [keyword.value for keyword in keywords if keyword.arg == "messages"]
    insertions = [(value.lineno, value.col_offset, b"validated(") for value in values]
    insertions += [(value.end_lineno, value.end_col_offset, b")") for value in values]
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    if imports:
        insertions.append((imports[-1].end_lineno, imports[-1].end_col_offset, b"; " + IMPORT))
    for row, column, text in sorted(insertions, reverse=True):
        lines[row - 1] = lines[row - 1][:column] + text + lines[row - 1][column:]
    return b"\n".join(lines if imports else [*lines, IMPORT, b""])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("share", [0.25, 4])
def test_another_budget_changes_no_verdict(project, monkeypatch, case, share):
    monkeypatch.setattr(limits, "STEPS", int(limits.STEPS * share))
    assert Program.from_folder(case).faults(project, "--no-cache") == []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_costly_harmless_code_changes_no_verdict(project, case):
    program = Program.from_folder(case)
    files = {
        name: padded(source) if name.endswith(".py") and b"messages=" in source else source
        for name, source in program.files.items()
    }
    files |= {"costly_checks.py": COSTLY, "archives.py": HARMLESS}
    assert Program(files, program.claims).faults(project, "--no-cache") == []
