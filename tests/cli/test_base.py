"""`check --base`: what a change is blamed for."""

import json
import re
from pathlib import Path

import pytest
from history import CACHED, EARLY_CLOCK, GUIDE, LATE_CLOCK, MARKER, UNMARKED, Repository
from samples import CALLER, CLEAN, CLOCK, DATE, IMPORTS, RANDOM_HELPER, STABLE_HELPER, app, sender
from support import REPOSITORY

BASE = ("check", "--base", "HEAD")
GROWING = LATE_CLOCK.replace(" It is {datetime.now()}.", "")
IMPLICIT = GROWING.replace(", *history", "")
TURN = '{"role": "user", "content": question}'
MARKED_TURN = f'{{"role": "user", "content": [{{"type": "text", "text": question{MARKER}}}]}}'
CHAT = CACHED.replace("(question)", "(history, question)").replace(TURN, f"*history, {MARKED_TURN}")
FROM_FILES = CACHED.replace(GUIDE, 'Path(__file__).with_name("guide.md").read_text()').replace(
    "import anthropic", "import anthropic; from pathlib import Path"
)
FROM_FOLDER = FROM_FILES.replace(
    'Path(__file__).with_name("guide.md").read_text()',
    '"".join(p.read_text() for p in sorted((Path(__file__).parent / "parts").glob("*.md")))',
)
OPEN = CACHED.replace("(question)", "(question, **rest)").replace("max_tokens=500", "**rest")
UNSIZED = CACHED.replace(GUIDE, "vendor.guide()")
LONG = "Spring tides follow the new and the full moon.\n" * 200


def at_import(source: str) -> str:
    return source.replace("datetime.now()", "NOW").replace(
        "client =", "NOW = datetime.now()\nclient ="
    )


@pytest.fixture
def repository(tmp_path: Path) -> Repository:
    return Repository(tmp_path)


HARMLESS = {
    "moved lines": ({"a.py": CLOCK}, {"a.py": "\n\n" + CLOCK}),
    "renamed file": ({"a.py": CLOCK}, {"a.py": None, "pkg/b.py": CLOCK}),
    "renamed folder": ({"old/a.py": CLOCK}, {"old/a.py": None, "new/a.py": CLOCK}),
    "renamed function": ({"a.py": CLOCK}, {"a.py": CLOCK.replace("ask", "send")}),
    "renamed and reworded": (
        {"a.py": CLOCK},
        {"a.py": None, "b.py": CLOCK.replace("ask", "send").replace("It is", "Now:")},
    ),
    "moved function": ({"a.py": CLOCK, "b.py": IMPORTS}, {"a.py": IMPORTS, "b.py": CLOCK}),
    "renamed helper": (
        {"a.py": CALLER, "helper.py": RANDOM_HELPER},
        {
            "a.py": CALLER.replace("intro", "hello").replace("helper", "words"),
            "helper.py": None,
            "words.py": RANDOM_HELPER.replace("intro", "hello"),
        },
    ),
    "extracted helper": (
        {"a.py": CLOCK},
        {"a.py": app("stamp()") + "\n\ndef stamp():\n    return datetime.now()\n"},
    ),
    "less severe": ({"a.py": CLOCK}, {"a.py": CLOCK.replace(MARKER, "")}),
    "reworded": ({"a.py": CACHED}, {"a.py": CACHED.replace("Spring tides", "The highest tides")}),
    "shortened": ({"a.py": CACHED.replace("100", "900")}, {"a.py": CACHED}),
    "deleted request": ({"a.py": CACHED, "b.py": ""}, {"a.py": None}),
    "new request": ({"a.py": CACHED}, {"a.py": CACHED + UNMARKED.replace("ask", "other")}),
    "new request ahead": ({"a.py": CACHED}, {"a.py": UNMARKED.replace("ask", "other") + CACHED}),
    "markers out of sight": (
        {"a.py": CACHED},
        {"a.py": UNMARKED.replace("max_tokens=500", "**vendor.caching()")},
    ),
    "markers handed to what was out of sight": (
        {"a.py": OPEN},
        {"a.py": OPEN.replace(MARKER, "") + 'vendor.defaults({"cache_control": vendor.MARK})\n'},
    ),
    "a marker that did nothing is gone": (
        {"a.py": CACHED.replace("100", "1")},
        {"a.py": UNMARKED.replace("100", "1")},
    ),
    "unmarked, to a provider that needs none": ({"a.py": CACHED}, {"a.py": IMPLICIT}),
    "a loss that is a note": (
        {"a.py": GROWING},
        {"a.py": GROWING.replace("*history", "*history[-10:]")},
    ),
    "old unused comment": (
        {"a.py": app("1", "# prefixlint: ignore[PFX101]")},
        {"a.py": "\n" + app("2", "# prefixlint: ignore[PFX101]")},
    ),
    "old unreadable file": ({"a.py": "def (:\n"}, {"a.py": "x = 1\ndef (:\n"}),
}


@pytest.mark.parametrize(("before", "after"), HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_change_passes(repository, before, after):
    assert repository.commit(before).change(after).blocking() == []


SECOND = sender("'noon'", name="second")
HARMFUL = {
    "new finding": ({"a.py": CLEAN}, {"a.py": CLOCK}, "PFX101 error a.py:7"),
    "untracked file": ({"a.py": CLOCK}, {"b.py": CLOCK}, "PFX101 error b.py:7"),
    "more severe": ({"a.py": DATE}, {"a.py": CLOCK}, "PFX101 error a.py:7"),
    "one fixed, another made": (
        {"a.py": CLOCK + SECOND},
        {"a.py": CLEAN + sender(name="second")},
        "PFX101 error a.py:16",
    ),
    "only a helper": (
        {"a.py": CALLER, "helper.py": STABLE_HELPER},
        {"helper.py": RANDOM_HELPER},
        "PFX102 error helper.py:5",
    ),
    "markers gone": ({"a.py": CACHED}, {"a.py": UNMARKED}, "PFX501 warning a.py:12"),
    "markers gone beside unknown keywords": (
        {"a.py": OPEN},
        {"a.py": OPEN.replace(MARKER, "")},
        "PFX501 warning a.py:12",
    ),
    "markers gone from text of unknown size": (
        {"a.py": UNSIZED},
        {"a.py": UNSIZED.replace(MARKER, "")},
        "PFX501 warning a.py:12",
    ),
    "markers gone in a renamed file": (
        {"a.py": CACHED},
        {"a.py": None, "b.py": UNMARKED},
        "PFX501 warning b.py:12",
    ),
    "history's marker gone": (
        {"a.py": CHAT},
        {"a.py": CHAT.replace(MARKED_TURN, TURN)},
        "PFX501 warning a.py:13",
    ),
    "another rule says why": (
        {"a.py": CACHED},
        {"a.py": CACHED.replace("sonnet-4-6", "haiku-4-5")},
        "PFX401 warning a.py:12",
    ),
    "higher minimum": (
        {"a.py": IMPLICIT},
        {"a.py": IMPLICIT.replace("gpt-4.1", "gemini-3.5-flash")},
        "PFX501 warning a.py:13",
    ),
    "higher minimum, with a history": (
        {"a.py": CHAT},
        {"a.py": CHAT.replace("sonnet-4-6", "haiku-4-5")},
        "PFX501 warning a.py:4",
    ),
    "cut below the minimum": (
        {"a.py": IMPLICIT},
        {"a.py": IMPLICIT.replace("100", "20")},
        "PFX501 warning a.py:6",
    ),
    "old clock moved": ({"a.py": LATE_CLOCK}, {"a.py": EARLY_CLOCK}, "PFX501 warning a.py:10"),
    "old clock of the process moved": (
        {"a.py": at_import(LATE_CLOCK)},
        {"a.py": at_import(EARLY_CLOCK)},
        "PFX501 warning a.py:11",
    ),
    "prompt file cut": (
        {"a.py": FROM_FILES, "guide.md": LONG},
        {"guide.md": "Be brief.\n"},
        "PFX401 warning a.py:12",
    ),
    "prompt folder renamed too": (
        {"a.py": FROM_FOLDER, "parts/one.md": LONG},
        {
            "a.py": FROM_FOLDER.replace("parts", "texts").replace(MARKER, ""),
            "parts/one.md": None,
            "texts/one.md": LONG,
        },
        "PFX501 warning a.py:12",
    ),
}


@pytest.mark.parametrize(("before", "after", "expected"), HARMFUL.values(), ids=HARMFUL)
def test_a_harmful_change_is_blocked_once(repository, before, after, expected):
    assert repository.commit(before).change(after).blocking() == [expected]


def test_the_rules_example_has_both_verdicts_and_the_stake(repository):
    page = (REPOSITORY / "rules/PFX501.md").read_text(encoding="utf-8")
    broken, fixed = re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    repository.commit({"a.py": fixed}).change({"a.py": broken})
    [finding] = repository.findings("--base", "HEAD", "--select", "PFX501")
    said = (
        r"this request was cached \(.* tokens\) and is now not cached: its cache markers are gone"
    )
    assert re.fullmatch(said, finding["message"])
    assert finding["tokens_at_stake"]["low"] > 4000 and finding["extra_cost"]["low"] > 5
    assert repository.verdicts("--select", "PFX501") == []


def test_the_summary_counts_old_and_fixed_findings(repository):
    repository.commit({"a.py": CLOCK, "b.py": CLOCK, "c.py": CLOCK, "tests/d.py": CLOCK})
    ignored = app(comment="# prefixlint: ignore[PFX101]")
    repository.change({"b.py": None, "c.py": ignored, "tests/d.py": None})
    result = repository.run(*BASE)
    assert result.exit_code == 0
    assert (
        "No new findings (1 ignored by comments, 1 already at the base, 1 fixed)." in result.stdout
    )


def test_the_base_is_the_merge_base(repository):
    repository.commit({"a.py": CLOCK, "b.py": CACHED}).git("branch", "topic")
    repository.commit({"a.py": CLEAN}).git("switch", "topic")
    repository.commit({"b.py": UNMARKED})
    assert repository.blocking("--base", "main") == ["PFX501 warning b.py:12"]


def test_a_named_path_narrows_the_report_alone(repository):
    repository.commit({"a.py": CLOCK, "c.py": CACHED})
    repository.change({"a.py": None, "b.py": CLOCK, "c.py": UNMARKED})
    assert repository.blocking("b.py") == []
    assert repository.blocking("c.py") == ["PFX501 warning c.py:12"]


def test_a_project_in_a_subfolder_and_standard_input(repository):
    repository.commit({"app/prefixlint.toml": "", "app/a.py": CACHED})
    flags = ("--base", "HEAD", "--select", "PFX501", "--stdin-filename", "a.py")
    assert repository.verdicts(*flags, cwd="app", input=UNMARKED) == ["PFX501 warning a.py:12"]


def test_a_comment_accepts_a_loss_and_never_blocks_later(repository):
    accepted = UNMARKED.replace("GUIDE}],", "GUIDE}],  # prefixlint: ignore[PFX501] rarely sent")
    assert repository.commit({"a.py": CACHED}).change({"a.py": accepted}).blocking() == []
    assert repository.commit({}).verdicts("--min-severity", "warning") == []


def test_a_baseline_accepts_a_loss_and_keeps_old_findings(repository):
    repository.commit({"a.py": CACHED, "b.py": CLOCK}).change({"a.py": UNMARKED})
    repository.run(*BASE, "--write-baseline")
    assert repository.blocking() == []
    assert repository.blocking("--no-baseline") == ["PFX501 warning a.py:12"]
    plain = repository.run("check")
    assert plain.exit_code == 0 and "no longer needed" not in plain.stdout


def test_only_new_findings_are_fixed(repository):
    unsorted = "import json\n" + app("json.dumps(guide)").replace(" {guide}", " {tail()}")
    repository.commit({"a.py": unsorted}).change({"b.py": unsorted})
    repository.run(*BASE, "--fix", "--unsafe-fixes")
    assert repository.read("a.py") == unsorted and "sort_keys" in repository.read("b.py")


def test_every_format_reports_the_change(repository):
    repository.commit({"a.py": CACHED, "old.py": CLOCK}).change({"a.py": UNMARKED})
    for form in ("full", "concise", "github", "gitlab", "sarif", "junit"):
        result = repository.run(*BASE, "--output-format", form)
        assert result.exit_code == 1
        assert "its cache markers are gone" in result.stdout and "old.py" not in result.stdout


def test_markdown_has_findings_then_changes_with_paths_as_text(repository):
    odd = "a|`<img src=x>*@you.py"
    repository.commit({odd: CACHED, "better.py": UNMARKED, "same.py": CACHED})
    repository.change({odd: UNMARKED, "better.py": CACHED})
    text = repository.run(*BASE, "--output-format", "markdown").stdout
    findings, table = text.split("### Requests that changed")
    assert f"**warning PFX501** reuse-regressed at `` {odd}:12:9 ``" in findings
    rows = [re.split(r"(?<!\\)\|", row)[1:-1] for row in table.strip().splitlines()[2:]]
    assert [[cell.split("(")[0].strip() for cell in row] for row in rows] == [
        ["`` a\\|`<img src=x>*@you.py:9:12 ``", "cached", "not cached"],
        ["`better.py:9:12`", "not cached", "cached"],
    ]


def test_markdown_keeps_a_value_from_the_source_as_text(project):
    project.write({"a.py": CACHED.replace('"ephemeral"', '"a` <b>@you [x](http://y) `b"')})
    text = project.run("check", "--output-format", "markdown").stdout
    assert "\\<b\\>@&#8203;you \\[x\\](http\\://y)" in text and "<b>" not in text


def test_nothing_in_the_repository_is_written(repository):
    repository.commit({"a.py": CACHED, "b.py": CLOCK, "c.py": ""}).change({"b.py": CLEAN})
    repository.git("stash")
    repository.change({"b.py": None, "a.py": UNMARKED, "c.py": ""})

    def contents():
        files = (path for path in repository.root.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    before = contents()
    assert repository.blocking("--no-cache") == ["PFX501 warning a.py:12"]
    assert contents() == before


def test_the_cached_base_follows_the_commit_and_the_settings(repository):
    unknown = CACHED.replace('"claude-sonnet-4-6"', "vendor.model()")
    repository.commit({"a.py": unknown}).change({"b.py": ""})
    assert repository.blocking() == []
    repository.write({"prefixlint.toml": 'default-model = "claude-haiku-4-5"'})
    assert repository.blocking() == repository.blocking() == []
    assert repository.verdicts() == ["PFX401 warning a.py:12"]


def test_before_the_first_commit_everything_is_new(repository):
    repository.write({"a.py": CLOCK}).git("init")
    assert repository.blocking() == ["PFX101 error a.py:7"]


def refusal(repository: Repository, revision: str) -> str:
    result = repository.run("check", f"--base={revision}")
    assert result.exit_code == 2 and "internal error" not in result.stderr
    return result.stderr


def test_a_bad_base_is_exit_2_with_what_to_do(repository):
    assert "`git init`" in refusal(repository.write({"a.py": CLOCK}), "HEAD")
    repository.commit({})
    assert "no commit `mian`" in refusal(repository, "mian")
    assert "needs a revision" in refusal(repository, "")
    assert "needs a revision" in refusal(repository, "--all")
    repository.git("switch", "--orphan", "apart")
    assert "share no commit" in refusal(repository.commit({}), "main")


def test_the_command_that_is_named_mends_a_shallow_clone(tmp_path):
    origin = Repository(tmp_path / "origin").commit({"a.py": CACHED})
    origin.git("switch", "-c", "topic")
    origin.commit({"a.py": UNMARKED}).git("clone", "--depth=1", origin.root.as_uri(), "../clone")
    clone = Repository(tmp_path / "clone")
    command = re.findall("`(git .*)`", refusal(clone, "origin/main"))[0]
    assert clone.call("sh", "-c", command).returncode == 0
    assert "`--base origin/main`" in refusal(clone, "main")
    assert clone.blocking("--base", "origin/main") == ["PFX501 warning a.py:12"]


def test_a_partial_clone_is_not_fetched_from(tmp_path):
    origin = Repository(tmp_path / "origin").commit({"a.py": CACHED}).commit({"a.py": UNMARKED})
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("clone", "--filter=blob:none", origin.root.as_uri(), "../clone")
    clone = Repository(tmp_path / "clone")
    clone.git(*re.findall("`git (.*)`", refusal(clone, "HEAD~"))[0].split())
    assert clone.blocking("--base", "HEAD~") == ["PFX501 warning a.py:12"]


def test_statistics_count_new_findings(repository):
    repository.commit({"a.py": CLOCK}).change({"b.py": CLOCK})
    counted = repository.run(*BASE, "--statistics", "--output-format", "json").stdout
    assert [row["count"] for row in json.loads(counted)] == [1]
