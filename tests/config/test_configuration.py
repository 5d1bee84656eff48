"""Configuration files: where they are found, what each key does, and what is refused."""

import pytest
from samples import CALLER, CLOCK, DATE, RANDOM, RANDOM_HELPER, TOO_SHORT, app
from support import Project

IGNORE_CLOCK = 'ignore = ["PFX101"]\n'
BOTH = {"a.py": CLOCK, "b.py": RANDOM}


def codes(project: Project, *arguments: str, cwd: str = ".") -> list[str]:
    return [found["code"] for found in project.findings(*arguments, cwd=cwd)]


@pytest.mark.parametrize(
    "files",
    [
        {"prefixlint.toml": IGNORE_CLOCK},
        {".prefixlint.toml": IGNORE_CLOCK},
        {"pyproject.toml": "[tool.prefixlint]\n" + IGNORE_CLOCK},
        {"pyproject.toml": "[tool]\nprefixlint." + IGNORE_CLOCK},
        {"prefixlint.toml": "[tool.prefixlint]\n" + IGNORE_CLOCK},
        {"prefixlint.toml": IGNORE_CLOCK, "pyproject.toml": "[tool.prefixlint]\nselect = []"},
        {"prefixlint.toml": b"\xef\xbb\xbf# \xc3\xa9\r\nignore = [\r\n\t'PFX101',\r\n]\r\n"},
        {"prefixlint.toml": IGNORE_CLOCK, "sub/pyproject.toml": "{{ a template }}"},
    ],
)
def test_where_settings_are_read(project: Project, files: dict[str, str | bytes]) -> None:
    project.write({"sub/a.py": CLOCK, "sub/b.py": RANDOM, **files})
    assert codes(project) == codes(project, cwd="sub") == ["PFX102"]


def test_config_and_isolated(project: Project) -> None:
    project.write({**BOTH, "prefixlint.toml": IGNORE_CLOCK, "ci/x.toml": 'ignore = ["PFX102"]'})
    assert codes(project, "--isolated") == ["PFX101", "PFX102"]
    assert codes(project, "--config", "ci/x.toml") == ["PFX101"]
    assert project.run("check", "--isolated", "--config", "ci/x.toml").exit_code == 2


def test_the_nearest_configuration_wins(project: Project) -> None:
    project.write({"prefixlint.toml": IGNORE_CLOCK, "a.py": CLOCK})
    project.write({"sub/prefixlint.toml": "", "sub/a.py": CLOCK})
    for paths in ([], ["sub"], [".", "sub/a.py"]):
        assert project.verdicts(*paths) == ["PFX101 error sub/a.py:7"]


def test_flags_win_over_the_file(project: Project) -> None:
    project.write({**BOTH, "prefixlint.toml": IGNORE_CLOCK})
    assert codes(project, "--select", "PFX101") == ["PFX101"]
    assert codes(project, "--extend-select", "PFX101") == ["PFX101", "PFX102"]
    assert codes(project, "--ignore", "PFX102") == []


@pytest.mark.parametrize(
    ("settings", "expected", "exit_code"),
    [
        ('select = ["PFX4"]\nextend-select = ["PFX102"]', ["102 error", "401 warning"], 1),
        ('min-severity = "error"', ["102 error"], 1),
        ('fail-on = "error"\nignore = ["PFX102"]', ["101 note", "401 warning"], 0),
        ('per-file-ignores = { "old/*" = ["PFX1"] }', ["101 note", "401 warning"], 1),
        ('per-file-ignores = { "!old/*" = ["ALL"] }', ["102 error"], 1),
        (
            '[severity]\nclock-in-prefix = "error"\nALL = "note"',
            ["101 error", "102 note", "401 note"],
            1,
        ),
    ],
)
def test_keys(project: Project, settings: str, expected: list[str], exit_code: int) -> None:
    project.write(
        {"a.py": DATE, "old/b.py": RANDOM, "z.py": TOO_SHORT, "prefixlint.toml": settings}
    )
    assert [f"{f['code'][3:]} {f['severity']}" for f in project.findings()] == expected
    assert project.run("check").exit_code == exit_code


def test_source_roots_may_lie_beside_the_project(project: Project) -> None:
    project.write({"bot/app.py": CALLER, "bot/prefixlint.toml": "", "lib/helper.py": RANDOM_HELPER})
    assert codes(project, cwd="bot") == []
    project.write({"bot/prefixlint.toml": 'source-roots = ["../lib"]'})
    assert codes(project, cwd="bot") == ["PFX102"]


def test_own_volatile_function(project: Project) -> None:
    project.write({"app.py": "import acme\n" + app("acme.stamp()")})
    assert codes(project) == []
    project.write({"prefixlint.toml": '[[sources]]\nnames = ["acme.stamp"]\nkind = "clock"'})
    assert project.verdicts() == ["PFX101 error app.py:8"]


def test_own_stable_function(project: Project) -> None:
    project.write({"app.py": CALLER, "helper.py": RANDOM_HELPER})
    assert codes(project) == ["PFX102"]
    project.write({"prefixlint.toml": '[[sources]]\nnames = ["helper.intro"]\nkind = "stable"'})
    assert codes(project) == []


def test_own_model_row(project: Project) -> None:
    project.write({"app.py": TOO_SHORT.replace("claude-sonnet-4-6", "house")})
    row = '[[models]]\nid = "house"\nlike = "claude-sonnet-4-6"\n'
    [found] = project.write({"prefixlint.toml": row + "minimum = 777"}).findings()
    assert found["code"] == "PFX401" and "777" in found["message"]
    assert codes(project.write({"prefixlint.toml": row + "minimum = 1"})) == []


def test_default_model(project: Project) -> None:
    source = TOO_SHORT.replace('"claude-sonnet-4-6"', "guide")
    project.write({"app.py": source.replace('f"It', '"word " * 2000 + f"It')})
    for model, expected in (("claude-sonnet-4-6", []), ("claude-haiku-4-5", ["warning"])):
        project.write({"prefixlint.toml": f'default-model = "{model}"'})
        assert [found["severity"] for found in project.findings()] == expected


def test_own_wrapper(project: Project) -> None:
    source = """
        import uuid
        from acme import llm

        def ask(question, guide):
            return llm.send(f"{uuid.uuid4()} {guide}", turns=question)
    """
    settings = """
        [[wrappers]]
        names = ["acme.llm.send"]
        provider = "anthropic"
        system = [0, "preamble"]
        messages = "turns"
        marks-system = true
    """
    assert codes(project.write({"app.py": source})) == []
    assert project.write({"prefixlint.toml": settings}).verdicts() == ["PFX102 error app.py:5"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("selct = []", "unknown key `selct`; the nearest is `select`"),
        ('fail_on = "error"', "unknown key `fail_on`; the nearest is `fail-on`"),
        ('fail-on = "warn"', "in `fail-on`: unknown value `warn`; the nearest is `warning`"),
        ('ignore = ["PXF101"]', "in `ignore`: unknown rule `PXF101`; the nearest is `PFX101`"),
        ('severity = { PFX101 = "eror" }', "in `severity.PFX101`: unknown value `eror`"),
        ('per-file-ignores = { "a" = ["E501"] }', "in `per-file-ignores`: unknown rule `E501`"),
        ('ignore = "PFX101"', "Expected `array`, got `str` in `ignore`"),
        ('[[sources]]\nnames = ["a"]\nkind = "clok"', "the nearest is `clock`"),
        ('[[wrappers]]\nnames = ["a"]\nsytem = 0', "in `wrappers`: unknown key `sytem`"),
        ('source-roots = ["nowhere"]', "`nowhere` is not a folder"),
        ('default-model = "claude-sonet-4-6"', "the nearest is `claude-sonnet-4-6`"),
        ('[[models]]\nid = "a"\nminimun = 1', "unknown key `minimun`; the nearest is `minimum`"),
        ("ignore = [", "is not valid TOML"),
        ("ignore = []".encode("utf-16"), "save it as UTF-8"),
        (b"# caf\xe9\n", "line 1 is not valid utf-8"),
    ],
)
def test_mistakes_are_named(project: Project, settings: str | bytes, message: str) -> None:
    result = project.write({"prefixlint.toml": settings}).run("check")
    assert result.exit_code == 2
    assert "prefixlint.toml" in result.stderr and message in result.stderr


@pytest.mark.parametrize("table", ["tool.prefix-lint", "tool.prefix_lint", "tools.prefixlint"])
def test_a_misspelled_table_is_a_warning(project: Project, table: str) -> None:
    project.write({"app.py": CLOCK, "pyproject.toml": f'[{table}]\nignore = ["PFX101"]'})
    result = project.run("check")
    assert result.exit_code == 1 and f"`[{table}]` is not read" in result.stderr
    assert project.run("check", "--isolated").stderr == ""
    project.write({"pyproject.toml": f"# [{table}]\n[tool.prefixlint]\n[tool.prefixlint.severity]"})
    assert project.run("check").stderr == ""


@pytest.mark.parametrize("table", ["wrappers", "sources"])
def test_a_row_that_matches_nothing_is_a_warning(project: Project, table: str) -> None:
    source = """
        import acme, helper
        from acme.llm import send as post
        # acme.llm.sned
        post(helper.intro(), acme.Client().ask(), unknown.shift(), acme.run("uptime -p"))
        def use(thing):
            thing.stamp()
    """
    idle = ["acme.llm.sned", "acme.lml.send", "other.intro", "*.absent", "$hostname"]
    used = ["acme.llm.send", "helper.intro", "acme.Client.ask", "*.shift", "*.stamp", "$uptime"]
    rest = "system = 0" if table == "wrappers" else 'kind = "stable"'
    rows = "".join(f'[[{table}]]\nnames = ["{name}"]\n{rest}\n' for name in idle + used)
    project.write({"app.py": source, "helper.py": RANDOM_HELPER, "prefixlint.toml": rows})
    result = project.run("check")
    assert [line.split("`")[1::2] for line in result.stderr.splitlines()] == [
        [table, name] for name in idle
    ]
