"""Jupyter notebooks."""

import json

import pytest
from samples import IMPORTS, sender
from support import Project


def notebook(*cells: str, language: str = "python") -> str:
    """A title in Markdown, then these code cells."""
    title = {"cell_type": "markdown", "source": "# Don't parse (me"}
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    metadata = {"language_info": {"name": language}}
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


def test_other_languages_are_left_alone(project: Project) -> None:
    assert project.write({"n.ipynb": notebook("x <- c(1) %>% f", language="R")}).findings() == []


def test_a_broken_notebook_is_one_finding(project: Project) -> None:
    project.write({"n.ipynb": '{"cells": ['})
    assert project.verdicts() == ["PFX901 error n.ipynb:1"]
    assert "not a Jupyter notebook" in project.run("check").stdout
