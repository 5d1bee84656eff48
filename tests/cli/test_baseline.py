"""The baseline file."""

import dataclasses
import json
from pathlib import Path

import pytest
from samples import CLEAN, CLOCK, DATE, IMPORTS, RANDOM, sender
from support import Project

from prefixlint import analysis
from prefixlint.findings import Finding, Severity, Span, Step

NAME = ".prefixlint-baseline.json"
# A project, and the file that release 7028ff4 wrote for it. Never write that file again.
VERSION_1 = Path(__file__).with_name("baseline_v1")


def accept(project: Project, *arguments: str, cwd: str = ".") -> list[str]:
    result = project.run("check", "--write-baseline", *arguments, cwd=cwd)
    assert result.exit_code == 0, result.stderr
    return [entry["path"] for entry in json.loads(project.read(NAME))["findings"]]


def test_later_runs_use_the_baseline(project: Project) -> None:
    project.write({"z.py": CLOCK, "sub/a.py": RANDOM, "prefixlint.toml": ""})
    assert accept(project) == ["sub/a.py", "z.py"]
    written = project.read(NAME)
    assert json.loads(written)["version"] == 3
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
        ('{"version": 4}', "has format version 4"),
        ('{"version": 1, "findings": [{"path": "a.py"}]}', "missing required field `code`"),
        ("{\n<<<<<<< HEAD\n", "merge conflict"),
    ],
)
def test_a_damaged_baseline_is_named_and_left(project: Project, content: str, message: str) -> None:
    result = project.write({"app.py": CLOCK, NAME: content}).run("check", "--write-baseline")
    assert result.exit_code == 2 and NAME in result.stderr and message in result.stderr
    assert project.read(NAME) == content


@pytest.fixture
def old(project: Project) -> Project:
    files = {path.name: path.read_bytes() for path in VERSION_1.glob("*.py")}
    return project.write({**files, NAME: (VERSION_1 / "baseline.json").read_bytes()})


@pytest.fixture
def engine(old: Project, monkeypatch: pytest.MonkeyPatch):
    """Choose what the engine reports. A place is a file and the first such text in it."""
    analyse = analysis.analyse

    def span(place: str) -> Span:
        name, text = place.split(" ", 1)
        above = old.read(name)[: old.read(name).index(text)].split("\n")
        row, column = len(above), len(above[-1]) + 1
        return Span(str((old.root / name).resolve()), row, column, row, column + len(text))

    def report(*flows: list[str], code: str = "PFX101", severity: str = "warning") -> None:
        """Each flow is a location and then its trace."""
        findings = [
            Finding(
                code, Severity(severity), "", "", span(at), tuple(Step(span(s), "") for s in trace)
            )
            for at, *trace in flows
        ]
        monkeypatch.setattr(
            analysis,
            "analyse",
            lambda *given: dataclasses.replace(analyse(*given), findings=findings),
        )

    return report


def edit(project: Project, name: str, before: str, after: str) -> None:
    assert before in project.read(name)
    project.write({name: project.read(name).replace(before, after)})


def births(project: Project) -> dict[str, str | None]:
    return {e["scope"]: e.get("born") for e in json.loads(project.read(NAME))["findings"]}


BIRTH, JOIN, USE = "clock.py datetime.now()", "prompts.py {stamp()}", "app.py intro()"
FOOTER_BIRTH, FOOTER_USE = "prompts.py datetime.now()", "app.py footer(extra)"


def test_a_version_1_file_still_holds(old: Project) -> None:
    assert len(old.findings("--no-baseline")) == 3
    assert old.run("check").stdout.startswith("No findings (3 in the baseline).\nChecked")


@pytest.mark.parametrize("severity", ["warning", "error"])
@pytest.mark.parametrize(
    "flow",
    [
        [USE, BIRTH, JOIN, USE],
        [BIRTH, BIRTH, JOIN, USE],
        [USE, BIRTH, 'prompts.py f"It is {stamp()}."', USE],
        [USE, "clock.py datetime.now().isoformat()", JOIN, USE],
        [USE, "clock.py now()", JOIN, USE],
        [USE, "clock.py import datetime", BIRTH, JOIN, USE],
        [FOOTER_USE, FOOTER_BIRTH, FOOTER_USE],
    ],
    ids=["later", "earlier", "columns", "wider", "narrower", "longer", "from its birth"],
)
def test_a_version_1_entry_follows_its_cause(old: Project, engine, flow, severity) -> None:
    engine(flow, severity=severity)
    assert old.run("check").stdout.startswith("No findings (1 in the baseline).")


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize(
    ("flow", "code"),
    [
        ([USE, BIRTH, USE], "PFX101"),
        ([USE, BIRTH, JOIN, USE], "PFX102"),
        ([USE, "clock.py time.time()", JOIN, USE], "PFX101"),
        ([FOOTER_USE, BIRTH, "prompts.py {extra}", FOOTER_USE], "PFX101"),
    ],
    ids=["another way", "another rule", "another birth", "a twin born elsewhere"],
)
def test_another_cause_is_new(old: Project, engine, flow, code, version) -> None:
    if version == 3:
        engine([JOIN, BIRTH, JOIN], [FOOTER_BIRTH, FOOTER_BIRTH])
        accept(old)
    edit(old, "clock.py", ".isoformat()", ".isoformat() + str(time.time())")
    engine(flow, code=code)
    assert [finding["code"] for finding in old.findings()] == [code]


def test_an_entry_serves_one_of_the_findings_that_pass_it(old: Project, engine) -> None:
    engine([USE, BIRTH, JOIN, USE], [FOOTER_USE, BIRTH, JOIN, FOOTER_USE])
    assert old.verdicts() == ["PFX101 warning app.py:12"]
    engine([USE, BIRTH, JOIN, USE], [JOIN, BIRTH, JOIN])
    assert old.verdicts() == ["PFX101 warning app.py:6"]


@pytest.mark.parametrize("location", ["app.py def ask", USE])
def test_overlapping_traces_each_get_their_entry(old: Project, engine, location) -> None:
    engine([JOIN, BIRTH, JOIN], [USE, BIRTH, USE])
    accept(old)
    engine([location, BIRTH, JOIN, USE], [FOOTER_USE, BIRTH, USE, FOOTER_USE])
    assert old.run("check").stdout.startswith("No findings (2 in the baseline).")


def test_a_finding_about_structure_may_move_and_start_elsewhere(old: Project, engine) -> None:
    call, marker = "short.py messages.create", 'short.py "cache_control": {"type": "ephemeral"}'
    edit(old, "short.py", "Be kind", "Be nice")
    engine([call, USE, marker, call], code="PFX401")
    assert old.run("check").stdout.startswith("No findings (1 in the baseline).")


def test_an_edit_that_makes_a_version_1_finding_worse_is_new(old: Project, engine) -> None:
    edit(old, "prompts.py", "Sent at", "Signed at")
    engine([FOOTER_USE, FOOTER_BIRTH, FOOTER_USE])
    assert old.verdicts() == []
    engine([FOOTER_BIRTH, FOOTER_BIRTH, FOOTER_USE], severity="error")
    assert old.verdicts() == ["PFX101 error prompts.py:11"]


def test_a_configured_severity_counts_against_version_1(old: Project) -> None:
    old.write({"prefixlint.toml": 'severity = { PFX401 = "error" }'})
    assert [finding["code"] for finding in old.findings()] == ["PFX401"]


def test_a_version_2_entry_holds_a_finding_that_is_now_graded_higher(old: Project, engine) -> None:
    engine([JOIN, BIRTH, JOIN, USE])
    accept(old)
    written = old.read(NAME).replace('"version": 3', '"version": 2').replace(', "engine": 2', "")
    old.write({NAME: written})
    engine([USE, BIRTH, JOIN, USE], severity="error")
    assert old.verdicts() == []


def test_an_entry_follows_its_birth_but_keeps_its_severity(old: Project, engine) -> None:
    engine([JOIN, BIRTH, JOIN, USE])
    accept(old)
    engine([JOIN, BIRTH, JOIN, USE], severity="error")
    assert old.verdicts() == ["PFX101 error prompts.py:7"]
    edit(old, "prompts.py", "It is", "The time is")
    engine([USE, BIRTH, JOIN, USE])
    assert old.verdicts() == []


def test_writing_replaces_the_entry_of_a_moved_finding(old: Project, engine) -> None:
    engine([USE, BIRTH, JOIN, USE], severity="error")
    accept(old, "clock.py")
    assert births(old) == {"ask": "clock.py:stamp:datetime now", "footer": None, "greet": None}


def test_a_partial_run_carries_version_1_entries_over(old: Project, engine) -> None:
    carried = [row for row in old.read(NAME).splitlines() if "PFX101" in row]
    accept(old, "short.py")
    assert json.loads(old.read(NAME))["version"] == 3
    assert births(old) == {"footer": None, "intro": None, "greet": ""}
    assert all(row in old.read(NAME) for row in carried)
    engine([USE, BIRTH, JOIN, USE], [FOOTER_USE, FOOTER_BIRTH, FOOTER_USE], severity="error")
    assert old.verdicts() == []
    accept(old)
    assert births(old) == {
        "ask": "clock.py:stamp:datetime now",
        "sign": "prompts.py:footer:datetime now",
    }
