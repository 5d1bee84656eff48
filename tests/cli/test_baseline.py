"""The baseline file."""

import json

import pytest
from samples import CLEAN, CLOCK, DATE, IMPORTS, RANDOM, sender
from support import Project

NAME = ".prefixlint-baseline.json"


def accept(project: Project, *arguments: str, cwd: str = ".") -> list[str]:
    result = project.run("check", "--write-baseline", *arguments, cwd=cwd)
    assert result.exit_code == 0, result.stderr
    return [entry["path"] for entry in json.loads(project.read(NAME))["findings"]]


def test_later_runs_use_the_baseline(project: Project) -> None:
    project.write({"z.py": CLOCK, "sub/a.py": RANDOM, "prefixlint.toml": ""})
    assert accept(project) == ["sub/a.py", "z.py"]
    written = project.read(NAME)
    assert json.loads(written)["version"] == 1
    result = project.run("check")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (
        0,
        "No findings (2 in the baseline).",
    )
    assert project.findings(cwd="sub") == []
    assert len(project.findings("--no-baseline")) == 2
    accept(project, "..", cwd="sub")
    assert project.read(NAME) == written


@pytest.mark.parametrize(
    "edited",
    [
        "# a header\n\n\n" + CLOCK,
        CLOCK.replace('"', "'").replace("    ", "\t").replace("\n", "\r\n"),
        CLOCK.replace('f"It is ', '(\n        "It is "  # why\n        f"').replace(
            'e}"', 'e}"\n    )'
        ),
        CLOCK.replace("It is", "The time is"),
    ],
    ids=["moved", "restyled", "wrapped", "reworded"],
)
def test_entries_survive_edits(project: Project, edited: str) -> None:
    accept(project.write({"app.py": CLOCK}))
    assert project.write({"app.py": edited}).verdicts() == []
    assert len(project.findings("--no-baseline")) == 1


@pytest.mark.parametrize(
    ("files", "new"),
    [
        ({"copy.py": CLOCK}, "copy.py:7"),
        ({"app.py": IMPORTS + sender(name="first") + sender()}, "app.py:7"),
        ({"app.py": IMPORTS + sender(name="other") + sender("1")}, "app.py:7"),
        (
            {"app.py": CLOCK.replace("    block", '    text += f"{datetime.now()}"\n    block')},
            "app.py:8",
        ),
        (
            {"app.py": CLOCK.replace("    text", '    guide += f"{datetime.now()}"\n    text')},
            "app.py:7",
        ),
    ],
    ids=["file", "function", "swapped", "below", "above"],
)
def test_an_identical_finding_elsewhere_is_new(
    project: Project, files: dict[str, str], new: str
) -> None:
    accept(project.write({"app.py": CLOCK}))
    [found] = project.write(files).findings()
    cause = found["trace"][0]
    assert f"{cause['filename']}:{cause['location']['row']}" == new


def test_a_finding_that_grows_worse_is_new(project: Project) -> None:
    accept(project.write({"app.py": DATE}))
    project.write({"prefixlint.toml": 'severity = { PFX101 = "error" }'})
    assert project.verdicts() == ["PFX101 error app.py:7"]


def test_a_partial_run_keeps_the_rest(project: Project) -> None:
    project.write({"a.py": CLOCK, "b.py": CLOCK, "c.py": RANDOM, "tests/test_d.py": CLOCK})
    everything = accept(project, ".", "tests")
    assert everything == ["a.py", "b.py", "c.py", "tests/test_d.py"]
    assert accept(project) == accept(project, "--select", "PFX102") == everything
    project.write({"a.py": CLEAN, "b.py": CLEAN, "c.py": "def (\n"})
    assert accept(project, "a.py") == ["b.py", "c.py", "tests/test_d.py"]
    assert accept(project, "--ignore", "PFX901") == ["c.py", "tests/test_d.py"]


def test_stale_entries_are_mentioned_and_pruned_on_request(project: Project) -> None:
    accept(project.write({"a.py": CLOCK, "b.py": CLEAN}))
    written = project.read(NAME)
    (project.root / "a.py").unlink()
    result = project.run("check")
    assert result.exit_code == 0 and "1 baseline entry is no longer needed" in result.stdout
    assert project.read(NAME) == written
    assert accept(project) == []


def test_another_baseline_file(project: Project) -> None:
    project.write({"app.py": CLOCK})
    assert "no such baseline" in project.run("check", "--baseline", "ci/known.json").stderr
    project.run("check", "--baseline", "ci/known.json", "--write-baseline")
    assert project.findings("--baseline", "ci/known.json") == [] != project.findings()
    assert project.write({"prefixlint.toml": 'baseline = "ci/known.json"'}).findings() == []
    project.write({"prefixlint.toml": 'baseline = "ci/knwon.json"'})
    assert "no such baseline" in project.run("check").stderr


def test_accents_in_a_path_match_however_they_are_composed(project: Project) -> None:
    accept(project.write({"\u00e9.py": CLOCK}))
    (project.root / "\u00e9.py").rename(project.root / "e\u0301.py")
    assert project.findings() == []
    assert project.findings("--no-baseline", "--exclude", "\u00e9.py") == []


def test_a_baseline_saved_on_windows(project: Project) -> None:
    accept(project.write({"é.py": CLOCK}))
    text = json.dumps(json.loads(project.read(NAME)), indent="\t", ensure_ascii=False)
    assert project.write({NAME: text.replace("\n", "\r\n").encode("utf-8-sig")}).findings() == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 1, "findings": [', "Expecting value: line 1"),
        ('{"version": 2}', "has format version 2"),
        ('{"version": 1, "findings": [{"path": "a.py"}]}', "missing required field `code`"),
        ("{\n<<<<<<< HEAD\n", "merge conflict"),
    ],
)
def test_a_damaged_baseline_is_named_and_left(project: Project, content: str, message: str) -> None:
    result = project.write({"app.py": CLOCK, NAME: content}).run("check", "--write-baseline")
    assert result.exit_code == 2 and NAME in result.stderr and message in result.stderr
    assert project.read(NAME) == content
