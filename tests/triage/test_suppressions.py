"""Ignore comments, and PFX902."""

import pytest
from samples import CALLER, CLEAN, CLOCK, RANDOM_HELPER, app
from support import Project

FOUND = "PFX101 error app.py:7"
UNUSED = "PFX902 warning app.py:7"
IGNORE = "# prefixlint: ignore[PFX101]"


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        (f"{IGNORE} the time is the point", []),
        ("#prefixlint:ignore[clock-in-prefix]", []),
        ("# prefixlint: ignore", []),
        (f"# type: ignore  {IGNORE}", []),
        ("# noqa: PFX101", []),
        ("# NOQA:E501,PFX101 and a reason", []),
        ("# noqa", [FOUND]),
        ("# noqa: E501", [FOUND]),
        ("# noqa: PFX102", [FOUND, UNUSED]),
        ("# prefixlint: ignore[PFX101, PFX102]", [UNUSED]),
        ("# prefixlint: ignore[PFX101", [FOUND, UNUSED]),
        ("# prefixlint: disable=PFX101", [FOUND, UNUSED]),
    ],
)
def test_comment_on_the_line(project: Project, comment: str, expected: list[str]) -> None:
    assert project.write({"app.py": app(comment=comment)}).verdicts() == expected


@pytest.mark.parametrize(
    "source",
    [
        CLOCK.replace("create(", f"create(  {IGNORE}"),
        CLOCK.replace("    text =", f"    {IGNORE} a reason\n    # that goes on\n    text ="),
        CLOCK.replace('f"It', 'f"""\nIt').replace('{guide}"', f'{{guide}}\n\n"""  {IGNORE}'),
        "# prefixlint: ignore-file[PFX101]\n" + CLOCK,
        CLOCK + "# prefixlint: ignore-file\n",
        "# prefixlint: noqa: PFX101\n" + CLOCK,
        ("\ufeff" + app(comment=IGNORE).replace("\n", "\r\n").replace("    ", "\t")).encode(),
    ],
    ids=["call", "above", "string", "file", "whole-file", "ruff-form", "windows"],
)
def test_other_places(project: Project, source: str | bytes) -> None:
    assert project.write({"app.py": source}).verdicts() == []
    assert [found["code"] for found in project.findings("--ignore-noqa")] == ["PFX101"]


def test_a_comment_on_the_cause_in_another_file(project: Project) -> None:
    helper = RANDOM_HELPER.rstrip() + "  # noqa: PFX102\n"
    project.write({"app.py": CALLER, "helper.py": helper})
    assert project.verdicts() == project.verdicts("app.py") == project.verdicts("helper.py") == []
    assert "No findings (1 ignored by comments)." in project.run("check").stdout


def test_a_comment_in_a_template(project: Project) -> None:
    render = "Template(Path('prompt.j2').read_text()).render(now=datetime.now())"
    source = "from pathlib import Path\nfrom jinja2 import Template\n" + app(render)
    project.write({"app.py": source, "prompt.j2": "Now: {{ now }}\n"})
    assert [(f["code"], f["location"]["column"]) for f in project.findings()] == [("PFX101", 6)]
    project.write({"prompt.j2": "Now: {{ now }} {# prefixlint: ignore[PFX101] #}\n"})
    assert project.findings() == []


def test_text_in_a_string_is_no_comment(project: Project) -> None:
    project.write({"app.py": CLOCK.replace("It is", f"{IGNORE} It is")})
    assert project.verdicts() == [FOUND]


def test_a_comment_elsewhere_hides_nothing(project: Project) -> None:
    project.write({"app.py": CLOCK + f"x = 1  {IGNORE}\n"})
    assert project.verdicts() == [FOUND, "PFX902 warning app.py:13"]


def test_a_code_without_brackets_is_no_reason(project: Project) -> None:
    project.write({"app.py": app("datetime.now()", "# prefixlint: ignore PFX102")})
    assert project.verdicts() == [FOUND, UNUSED]


def test_a_misspelled_code_gets_the_nearest(project: Project) -> None:
    [found] = project.write({"app.py": CLEAN + "# prefixlint: ignore[clock-prefix]\n"}).findings()
    assert found["help"] == "unknown rule `clock-prefix`; the nearest is `clock-in-prefix`"


def test_only_what_was_checked_can_be_called_unused(project: Project) -> None:
    project.write({"app.py": app("1", IGNORE), "other.py": CLEAN})
    assert project.verdicts() == [UNUSED]
    for arguments in (["other.py"], ["--ignore", "PFX101"], ["--ignore", "PFX902"]):
        assert project.verdicts(*arguments) == []


def test_an_unused_comment_can_be_kept_on_purpose(project: Project) -> None:
    assert project.write({"app.py": app("1", "# noqa: PFX101, PFX902")}).verdicts() == []


def test_comments_in_an_unreadable_file_are_not_judged(project: Project) -> None:
    project.write({"app.py": app(comment=IGNORE) + "def (\n"})
    assert [found["code"] for found in project.findings()] == ["PFX901"]
