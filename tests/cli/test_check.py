"""`prefixlint check` and `prefixlint rule`: flags, exit codes and closing lines."""

import json
from pathlib import Path

import pytest
from samples import CALLER, CLEAN, CLOCK, DATE, RANDOM, RANDOM_HELPER, TOO_SHORT
from support import REPOSITORY, Project

from prefixlint import __version__


def test_version(project: Project) -> None:
    assert project.run("--version").stdout == f"prefixlint {__version__}\n"


def test_help_lists_every_command(project: Project) -> None:
    listed = project.run("--help").stdout.partition("Commands:")[2]
    for command in ("check", "explain", "rule", "tokens", "models", "cost", "usage"):
        assert f"\n  {command} " in listed


@pytest.mark.parametrize("word", ["PFX101", "pfx101", "clock-in-prefix"])
def test_rule_prints_its_page(project: Project, word: str) -> None:
    page = (REPOSITORY / "rules/PFX101.md").read_text(encoding="utf-8")
    assert project.run("rule", word).stdout == page


def test_rule_lists_and_prints_all(project: Project) -> None:
    codes = sorted(path.stem for path in (REPOSITORY / "rules").glob("PFX*.md"))
    assert [line.split()[0] for line in project.run("rule").stdout.splitlines()] == codes
    assert project.run("rule", "--all").stdout.count("# PFX") >= len(codes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check missing.py", "no such file or folder: missing.py"),
        ("check --select PFX1011", "unknown rule `PFX1011`; the nearest is `PFX101`"),
        ("check --ignore clock-in-prefx", "the nearest is `clock-in-prefix`"),
        ("check --select E501 --exit-zero", "unknown rule `E501`"),
        ("check --output-format xml", "'xml' is not one of"),
        ("check --statistics --output-format sarif", "--statistics has no sarif form"),
        ("check --write-baseline --no-baseline", "exclude each other"),
        ("check --stdin-filename .", "names a folder"),
        ("check -o app.py/report.txt", f"cannot write {Path('app.py/report.txt')}"),
        ("rule PFX999", "unknown rule `PFX999`"),
    ],
)
def test_bad_usage_is_exit_2(project: Project, arguments: str, message: str) -> None:
    result = project.write({"app.py": CLEAN}).run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("source", "flags", "code"),
    [
        (CLEAN, "", 0),
        (CLOCK, "", 1),
        (CLOCK, "--exit-zero", 0),
        (TOO_SHORT, "", 1),
        (TOO_SHORT, "--fail-on error", 0),
        (TOO_SHORT, "--min-severity error", 0),
        (DATE, "", 0),
        (DATE, "--fail-on note", 1),
    ],
    ids=lambda value: "app" if len(str(value)) > 30 else value,
)
def test_exit_code(project: Project, source: str, flags: str, code: int) -> None:
    assert project.write({"app.py": source}).run("check", *flags.split()).exit_code == code


@pytest.mark.parametrize(
    ("flags", "codes"),
    [
        ("--select PFX102", "102"),
        ("--select PFX1", "101 102"),
        ("--select clock-in-prefix,PFX401", "101 401"),
        ("--select PFX101 --select PFX102", "101 102"),
        ("--select PFX101 --extend-select PFX4", "101 401"),
        ("--ignore PFX1", "401"),
        ("--select PFX101 --ignore ALL", "101"),
        ("--select PFX101 --ignore PFX101", ""),
    ],
)
def test_selection(project: Project, flags: str, codes: str) -> None:
    project.write({"a.py": CLOCK, "b.py": RANDOM, "c.py": TOO_SHORT})
    assert [found["code"][3:] for found in project.findings(*flags.split())] == codes.split()


def test_a_run_ends_with_what_it_covered(project: Project) -> None:
    project.write({"app.py": TOO_SHORT, "other.py": "x = 1\n"})
    lines = project.run("check", "--min-severity", "error").stdout.splitlines()
    assert lines[0] == "No findings (1 below the minimum severity)."
    assert lines[1].startswith("Checked 2 files: 1 request found, ")


def test_a_machine_format_has_standard_output_to_itself(project: Project) -> None:
    result = project.write({"app.py": CLEAN}).run("check", "--output-format", "json")
    assert json.loads(result.stdout) == []
    assert result.stderr.splitlines()[-1].startswith("Checked 1 file: 1 request found")


@pytest.mark.parametrize("paths", [[], ["docs"]])
def test_a_run_that_reads_no_file_says_so(project: Project, paths: list[str]) -> None:
    project.write({"docs/a.md": "", "tests/a.py": CLOCK} | ({"app.py": CLOCK} if paths else {}))
    result = project.run("check", *paths)
    assert result.exit_code == 0 and "No findings" not in result.stdout
    assert result.stderr.startswith("warning: no Python files found in ")
    assert "nothing was checked" in result.stderr


def test_unsafe_fixes_alone_is_a_warning(project: Project) -> None:
    project.write({"app.py": CLEAN})
    assert "does nothing without --fix" in project.run("check", "--unsafe-fixes").stderr
    assert project.run("check", "--unsafe-fixes", "--fix").stderr == ""


def test_quiet_prints_findings_alone(project: Project) -> None:
    result = project.write({"app.py": CLOCK}).run("check", "-q", "--output-format", "concise")
    [line] = result.output.splitlines()
    assert line.startswith("app.py:7:") and " error[PFX101] " in line


def test_statistics(project: Project) -> None:
    project.write({"a.py": CLOCK, "b.py": RANDOM, "c.py": RANDOM})
    result = project.run("check", "--statistics", "-q")
    assert result.stdout == "2  PFX102  random-in-prefix\n1  PFX101  clock-in-prefix\n"
    assert result.exit_code == 1
    assert project.findings("--statistics")[0] == {
        "code": "PFX102",
        "name": "random-in-prefix",
        "count": 2,
    }


def test_output_file(project: Project) -> None:
    result = project.write({"app.py": CLOCK}).run("check", "-o", "out/lint.txt", "--color=always")
    assert project.read("out/lint.txt").startswith("error[PFX101]: ")
    assert "PFX101" not in result.output and result.exit_code == 1


@pytest.mark.parametrize(
    ("flags", "env", "coloured"),
    [
        ([], {}, False),
        (["--color", "always"], {"NO_COLOR": "1"}, True),
        ([], {"FORCE_COLOR": "1"}, True),
        (["--color", "never"], {"FORCE_COLOR": "1"}, False),
    ],
)
def test_colour(project: Project, flags: list[str], env: dict[str, str], coloured: bool) -> None:
    result = project.write({"app.py": CLOCK}).run("check", *flags, env=env)
    assert ("\x1b[" in result.stdout) == coloured


def test_a_named_file_gets_the_findings_that_touch_it(project: Project) -> None:
    project.write({"app.py": CALLER, "helper.py": RANDOM_HELPER, "other.py": CLOCK})
    for name in ("app.py", "helper.py"):
        assert [found["code"] for found in project.findings(name)] == ["PFX102"]


def test_the_trace_shows_the_loop_that_adds_markers(project: Project) -> None:
    source = """
        def mark(turn):
            turn["content"] = [{"text": "Hi", "cache_control": {"type": "ephemeral"}}]

        def ask(client, turns):
            for turn in turns:
                mark(turn)
            client.messages.create(messages=turns)
    """
    [found] = project.write({"app.py": source}).findings()
    assert found["code"] == "PFX301"
    assert [step["location"]["row"] for step in found["trace"]] == [5, 2, 7]


def test_paths_are_relative_to_the_working_directory(project: Project) -> None:
    project.write({"prefixlint.toml": "", "my app/é.py": CLOCK, "docs/index.md": ""})
    assert project.verdicts("..", cwd="docs") == ["PFX101 error ../my app/é.py:7"]


def test_stdin_stands_in_for_the_saved_file(project: Project) -> None:
    project.write({"app.py": CALLER, "helper.py": "def intro(): return ''", "other.py": CLOCK})
    [found] = project.findings("--stdin-filename", "helper.py", input=RANDOM_HELPER)
    assert found["code"] == "PFX102"
    assert project.findings("--stdin-filename", "other.py", "-", input=CLEAN) == []


def test_stdin_needs_no_saved_file(project: Project) -> None:
    assert project.verdicts("-", input=CLOCK) == ["PFX101 error stdin.py:7"]
    result = project.run("check", "--stdin-filename", "new/app.py", input=CLOCK)
    assert "new/app.py:7:" in result.stdout and "It is {datetime.now()}" in result.stdout


def test_cache_flags(project: Project) -> None:
    project.write({"app.py": CLOCK})
    uncached = project.findings("--no-cache")
    assert [path.name for path in project.root.iterdir()] == ["app.py"]
    assert project.findings("--cache-dir", "elsewhere") == uncached
    assert sorted(path.name for path in project.root.iterdir()) == ["app.py", "elsewhere"]
    assert project.findings() == uncached
    assert project.read(".prefixlint_cache/.gitignore") == "*\n"
