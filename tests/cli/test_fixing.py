"""`--fix`, `--unsafe-fixes` and `--diff`, from the flags to the files."""

import subprocess

import pytest
from samples import CALLER, CLOCK, app
from support import Project

UNORDERED = app("', '.join({'a', 'b'})")
ORDERED = app("', '.join(sorted({'a', 'b'}))")


def test_fix_mends_and_reports_what_is_left(project: Project) -> None:
    project.write({"a.py": UNORDERED, "b.py": CLOCK})
    assert [f["fix"]["applicability"] for f in project.findings()] == ["safe", "unsafe"]
    assert (
        "1 finding may be fixable with `--fix`.\n"
        "1 finding may be fixable with `--fix --unsafe-fixes`." in project.run("check").stdout
    )
    result = project.run("check", "--fix")
    assert result.exit_code == 1 and "Fixed 1 finding in 1 file." in result.stdout
    assert "PFX101" in result.stdout and "PFX104" not in result.stdout
    assert (project.read("a.py"), project.read("b.py")) == (ORDERED, CLOCK)


def test_unsafe_fixes_need_both_flags_and_happen_once(project: Project) -> None:
    inline = (
        CLOCK.replace("block = {", "system = [{").replace("}}", "}}]").replace("[block]", "system")
    )
    project.write({"app.py": inline}).run("check", "--unsafe-fixes")
    assert project.read("app.py") == inline
    assert project.run("check", "--fix", "--unsafe-fixes").exit_code == 0
    fixed = project.read("app.py")
    assert "Fixed" not in project.run("check", "--fix", "--unsafe-fixes").stdout
    assert project.read("app.py") == fixed != inline


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_diff_changes_nothing_and_applies(project: Project, encoding: str) -> None:
    def saved(source: str) -> bytes:
        return (
            source.replace("\n", "\r\n").replace("    ", "\t").replace("It", "Ît").encode(encoding)
        )

    path = project.write({"app.py": saved(UNORDERED)}).root / "app.py"
    result = project.run("check", "--diff")
    assert result.exit_code == 1 and "Would fix 1 finding" in result.stderr
    assert path.read_bytes() == saved(UNORDERED)
    subprocess.run(["git", "apply", "-p0"], input=result.stdout_bytes, cwd=project.root, check=True)
    assert path.read_bytes() == saved(ORDERED)
    assert project.run("check", "--diff").exit_code == 0


def test_a_diff_is_exact_only_in_a_file(project: Project) -> None:
    project.write({"app.py": UNORDERED.replace("It is", "\x1b[2J")})
    assert "\\x1b[2J" in project.run("check", "--diff").stdout
    project.run("check", "--diff", "-o", "fix.patch")
    assert "\x1b[2J" in project.read("fix.patch")


@pytest.mark.parametrize("source", [UNORDERED, ORDERED], ids=["broken", "clean"])
def test_stdin_is_fixed_to_stdout(project: Project, source: str) -> None:
    project.write({"app.py": UNORDERED})
    result = project.run("check", "--fix", "--stdin-filename", "app.py", input=source)
    assert (result.exit_code, result.stdout) == (0, ORDERED)
    assert project.read("app.py") == UNORDERED


def test_held_back_findings_are_not_fixed(project: Project) -> None:
    project.write({"app.py": UNORDERED}).run("check", "--write-baseline")
    project.run("check", "--fix")
    assert project.read("app.py") == UNORDERED
    project.run("check", "--fix", "--no-baseline")
    assert project.read("app.py") == ORDERED


def test_an_excluded_file_is_not_edited(project: Project) -> None:
    helper = "def intro():\n    return ', '.join({'a', 'b'})\n"
    project.write({"app.py": CALLER, "helper.py": helper})
    result = project.run("check", "--fix", "--exclude", "helper.py")
    assert "Not fixed: PFX104" in result.stdout and "fixable" not in result.stdout
    assert (result.exit_code, project.read("helper.py")) == (1, helper)
