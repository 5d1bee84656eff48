"""`--fix`, `--unsafe-fixes` and `--diff`, with the fixed programs run against the oracle."""

import codecs

import pytest
from oracle import run_program

PROGRAM = """\
import json
import uuid
from datetime import datetime

import anthropic

client = anthropic.Anthropic()
GUIDE = "Count stocks and garnishes as ingredients, and say so when you are unsure. " * 300
TAGS = {{"celery", "egg", "gluten", "milk", "mustard", "peanut", "sesame", "soya"}}


def ask(settings, question):
    text = {text}  # reviewed by the kitchen
    return client.messages.create(
        model="claude-sonnet-5-5",
        max_tokens=500,
        system=[
            {{"type": "text", "text": {sent}, "{key}": {{"type": "ephemeral"}}}},
        ],
        messages=[{{"role": "user", "content": question}}],
    )
"""


def program(text, sent="text", key="cache_control"):
    return PROGRAM.format(text=text, sent=sent, key=key)


SET_ORDER = program('", ".join(TAGS) + GUIDE')
SORTED = program('", ".join(sorted(TAGS)) + GUIDE')
SAFE = {
    "set order": SET_ORDER,
    "set order in a comprehension": program('"".join(f"- {tag}" for tag in TAGS) + GUIDE'),
    "misspelled key": program("GUIDE", key="cacheControl"),
}
UNSAFE = {
    "unknown keys": program("json.dumps(settings) + GUIDE"),
    "clock last": program(r'f"{GUIDE}\nThe time is {datetime.now()}."'),
    "clock first": program(r'f"The time is {datetime.now()}.\n{GUIDE}"'),
    "clock through a local": program("datetime.now()", sent='GUIDE + f"The time is {text}."'),
    "uuid in a sum": program(r'GUIDE + "\nTicket " + str(uuid.uuid4())'),
    "clock and uuid": program(r'f"At {datetime.now()}\n{GUIDE}\nTicket {uuid.uuid4()}"'),
}


@pytest.mark.parametrize("name", [*SAFE, *UNSAFE])
def test_a_fixed_program_is_clean_and_reuses_the_cache(project, name):
    flags = ["--fix"] if name in SAFE else ["--fix", "--unsafe-fixes"]
    project.write({"app.py": (SAFE | UNSAFE)[name]})
    assert not run_program(project.root).reuses_cache

    assert project.run("check", *flags).exit_code == 0
    fixed = project.read("app.py")
    assert "# reviewed by the kitchen" in fixed
    assert project.verdicts() == []
    assert run_program(project.root).reuses_cache

    project.run("check", *flags)
    assert project.read("app.py") == fixed


@pytest.mark.parametrize("name", UNSAFE)
def test_an_unsafe_fix_is_offered_and_not_made(project, name):
    result = project.write({"app.py": UNSAFE[name]}).run("check", "--fix")
    assert (result.exit_code, project.read("app.py")) == (1, UNSAFE[name])
    assert "--unsafe-fixes" in result.stdout
    assert {finding["fix"]["applicability"] for finding in project.findings()} == {"unsafe"}


@pytest.mark.parametrize(
    "text",
    [
        'json.dumps({"b": 1, 2: 2})',
        'json.dumps({"b": {"c": 1, 2: 2}})',
        'json.dumps({"b": settings})',
        '", ".join(str(tag) for tag in {"egg", "milk", 3})',
    ],
)
def test_what_may_not_be_comparable_is_not_sorted_safely(project, text):
    source = program(f"{text} + GUIDE")
    project.write({"app.py": source}).run("check", "--fix")
    assert project.read("app.py") == source


def test_diff_shows_the_edit_and_writes_nothing(project):
    result = project.write({"app.py": SET_ORDER}).run("check", "--diff")
    assert (result.exit_code, project.read("app.py")) == (1, SET_ORDER)
    assert result.stdout.startswith("--- app.py\n+++ app.py\n")
    assert '\n+    text = ", ".join(sorted(TAGS)) + GUIDE' in result.stdout


def test_a_fix_keeps_line_ends_mark_and_mode(project):
    def saved(source):
        return codecs.BOM_UTF8 + source.replace("\n", "\r\n").encode()

    path = project.write({"app.py": saved(SET_ORDER)}).root / "app.py"
    path.chmod(0o750)
    project.run("check", "--fix")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (saved(SORTED), 0o750)


def test_standard_input_is_fixed_to_standard_output(project):
    result = project.run("check", "--fix", "--stdin-filename", "app.py", input=SET_ORDER)
    assert result.stdout == SORTED
    assert not (project.root / "app.py").exists()


def test_an_ignored_finding_is_not_fixed(project):
    source = SET_ORDER.replace("# reviewed", "# prefixlint: ignore[PFX104] reviewed")
    result = project.write({"app.py": source}).run("check", "--fix")
    assert (result.exit_code, project.read("app.py")) == (0, source)


def test_a_fix_that_the_source_does_not_allow_says_why(project):
    source = UNSAFE["clock last"].replace("    return", "    print(text)\n    return")
    result = project.write({"app.py": source}).run("check", "--fix", "--unsafe-fixes")
    assert (result.exit_code, project.read("app.py")) == (1, source)
    assert "`text` is used in other places too" in result.stdout
