"""Jupyter notebooks."""

import json
from textwrap import indent

import pytest
from samples import IMPORTS, sender
from support import Project


def notebook(*cells: str) -> str:
    """A title in Markdown, then these code cells."""
    title = {"cell_type": "markdown", "source": "# Don't parse (me"}
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    metadata = {"language_info": {"name": "python"}}
    return json.dumps({"cells": [title, *code], "metadata": metadata, "nbformat": 4})


@pytest.mark.parametrize(
    "magic",
    [
        "%pip install anthropic",
        "!ls \\\n  -l",
        "files = !ls",
        "%%bash\necho 'it",
        "%%time\nx = (1\n% 2)",
        "if True:\n    !ls\n\n# a comment\nlen?",
        "pip install anthropic",
        "mkdir data",
        "cd ..",
        "rm -rf 'old data'",
        "  x = 1\n  if x:\n      !ls",
        "\n\tx = 1\ny = 2",
        "%%time\n  x = 1",
        ">>> if x:\n...     y = 1\n...\n>>> y",
        "In [1]: if x:\n   ...:     y = 1",
        "time -= (1 +\n  2)\nrun if x else (\n  cat)",
    ],
)
def test_findings_are_by_cell_and_magics_are_passed_over(project: Project, magic: str) -> None:
    [found] = project.write({"n.ipynb": notebook(magic, IMPORTS, sender().lstrip())}).findings()
    assert (found["code"], found["cell"], found["location"]["row"]) == ("PFX101", 4, 2)


def test_a_value_is_followed_from_cell_to_cell(project: Project) -> None:
    project.write({"n.ipynb": notebook(IMPORTS + "RUN = uuid.uuid4()", sender("RUN"))})
    [found] = project.findings()
    assert {step["cell"] for step in found["trace"]} == {2, 3}
    assert "n.ipynb:cell 2:4:7" in project.run("check").stdout
    assert "file=n.ipynb,line=1," in project.run("check", "--output-format", "github").stdout


def test_comments_and_the_baseline_work_in_cells(project: Project) -> None:
    project.write({"a.ipynb": notebook(IMPORTS, sender(comment="# noqa: PFX101"))})
    project.write({"b.ipynb": notebook(IMPORTS, sender())})
    assert [found["filename"] for found in project.findings()] == ["b.ipynb"]
    project.run("check", "--write-baseline")
    assert project.write({"b.ipynb": notebook("x = 1", IMPORTS, sender())}).findings() == []


@pytest.mark.parametrize(
    "metadata",
    [
        {"language_info": {"name": "R"}},
        {"kernelspec": {"name": "r-4", "language": "R"}},
        {"kernelspec": {"name": "ir", "display_name": "R"}, "language_info": {}},
    ],
)
def test_other_languages_are_left_alone(project: Project, metadata: dict) -> None:
    document = json.loads(notebook("x <- c(1) %>% f")) | {"metadata": metadata}
    assert project.write({"n.ipynb": json.dumps(document)}).findings() == []


def test_an_indented_cell_is_checked(project: Project) -> None:
    project.write({"n.ipynb": notebook(IMPORTS, indent(sender(), "  "))})
    assert project.verdicts() == ["PFX101 error n.ipynb:4"]


def test_a_mistake_in_a_cell_is_still_reported(project: Project) -> None:
    assert project.write({"n.ipynb": notebook("print x")}).verdicts() == ["PFX901 error n.ipynb:1"]


def test_format_3_is_read(project: Project) -> None:
    cells = [{"cell_type": "code", "input": [code]} for code in (IMPORTS, sender())]
    document = {"nbformat": 3, "metadata": {"name": ""}, "worksheets": [{"cells": cells}]}
    assert project.write({"n.ipynb": json.dumps(document)}).verdicts() == ["PFX101 error n.ipynb:4"]


def test_a_broken_notebook_is_one_finding(project: Project) -> None:
    project.write({"n.ipynb": '{"cells": ['})
    assert project.verdicts() == ["PFX901 error n.ipynb:1"]
    assert "not a Jupyter notebook" in project.run("check").stdout
