"""`--fix`, `--unsafe-fixes` and `--diff`, from the flags to the files."""

import os
import subprocess
import sys

import pytest
from samples import CALLER, CLOCK, app
from support import Project

UNORDERED = app("', '.join({'a', 'b'})")
ORDERED = app("', '.join(sorted({'a', 'b'}))")
SPLITTABLE = (
    CLOCK.replace("block = {", "system = [{").replace("}}", "}}]").replace("[block]", "system")
)


def test_fix_mends_and_reports_what_is_left(project: Project) -> None:
    project.write({"a.py": UNORDERED, "b.py": SPLITTABLE})
    assert [f["fix"]["applicability"] for f in project.findings()] == ["safe", "unsafe"]
    assert (
        "1 finding may be fixable with `--fix`.\n"
        "1 finding may be fixable with `--fix --unsafe-fixes`." in project.run("check").stdout
    )
    result = project.run("check", "--fix")
    assert result.exit_code == 1 and "Fixed 1 finding in 1 file." in result.stdout
    assert "PFX101" in result.stdout and "PFX104" not in result.stdout
    assert (project.read("a.py"), project.read("b.py")) == (ORDERED, SPLITTABLE)


def test_unsafe_fixes_need_both_flags_and_happen_once(project: Project) -> None:
    project.write({"app.py": SPLITTABLE}).run("check", "--unsafe-fixes")
    assert project.read("app.py") == SPLITTABLE
    assert project.run("check", "--fix", "--unsafe-fixes").exit_code == 0
    fixed = project.read("app.py")
    assert "Fixed" not in project.run("check", "--fix", "--unsafe-fixes").stdout
    assert project.read("app.py") == fixed != SPLITTABLE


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


@pytest.mark.parametrize("name", ["app.py", 'my "new"\tapp/größe 表.py'])
@pytest.mark.parametrize(
    ("encoding", "text"), [("utf-8", "👩\u200d🍳\xa0\x0c ##[x]"), ("shift_jis", "表示")]
)
def test_a_diff_applies_whatever_the_file_holds(project, name, encoding, text) -> None:
    def saved(source: str) -> bytes:
        return f"# coding: {encoding}\n{source}".replace('"user"', f'"user" or "{text}"').encode(
            encoding
        )

    patch = project.write({name: saved(UNORDERED)}).run("check", "--diff").stdout_bytes
    assert text.encode(encoding) in patch
    subprocess.run(["git", "apply", "-p0"], input=patch, cwd=project.root, check=True)
    assert (project.root / name).read_bytes() == saved(ORDERED)
    project.write({name: saved(UNORDERED)}).run("check", "--diff", "-o", "fix.patch")
    assert (project.root / "fix.patch").read_bytes() == patch


def test_a_diff_cannot_drive_a_terminal(project: Project) -> None:
    pty = pytest.importorskip("pty")
    project.write({"app.py": UNORDERED.replace("It is", "\x1b[2J")})
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "prefixlint", "check", "--diff", "-q"]
    subprocess.run(command, cwd=project.root, stdout=terminal)
    shown = os.read(screen, 4096)
    os.close(screen), os.close(terminal)
    assert b"\\x1b[2J" in shown and b"\x1b" not in shown


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root gives files away")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_fixed_file_keeps_its_owner(project: Project, monkeypatch, may_give_away) -> None:
    def refuse(*_: object) -> None:
        raise PermissionError

    path = project.write({"app.py": UNORDERED}).root / "app.py"
    os.chown(path, 1234, 5678)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    project.run("check", "--fix")
    assert (project.read("app.py"), path.stat().st_uid, path.stat().st_gid) == (ORDERED, 1234, 5678)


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
