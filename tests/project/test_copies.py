"""Which copy of a package an import gets."""

import pytest
from samples import CALLER, RANDOM_HELPER, STABLE_HELPER
from support import Project

BOT = {"bot/pyproject.toml": "", "bot/main.py": CALLER}
FOUND = ["PFX102 error libs/helper/__init__.py:5"]


def monorepo(project: Project) -> Project:
    return project.write(BOT | {"libs/setup.py": "", "libs/helper/__init__.py": RANDOM_HELPER})


@pytest.mark.parametrize("home", ["other/vendor", "libs/build/lib", "libs/old", "bot/build/lib"])
def test_the_copy_that_installs_wins(project: Project, home: str):
    monorepo(project).write({f"{home}/helper/__init__.py": STABLE_HELPER})
    assert project.verdicts() == FOUND
    assert "warning" not in project.run("check").stderr


@pytest.mark.parametrize("home", ["bot/vendor", "bot/src"])
def test_the_importers_own_copy_wins(project: Project, home: str):
    monorepo(project).write({f"{home}/helper/__init__.py": "\n\n" + RANDOM_HELPER})
    assert project.verdicts() == [f"PFX102 error {home}/helper/__init__.py:6"]


@pytest.mark.parametrize("mark", [".git", ".git/HEAD"])
@pytest.mark.parametrize("config", [{}, {"trees/one/prefixlint.toml": ""}])
def test_a_nested_checkout_is_another_project(project: Project, mark: str, config: dict):
    monorepo(Project(project.root / "trees/one"))
    monorepo(project).write({f"trees/one/{mark}": ""} | config)
    assert project.verdicts() == FOUND
    assert project.verdicts("trees/one") == ["PFX102 error trees/one/libs/helper/__init__.py:5"]


def test_a_tie_is_told_and_source_roots_settle_it(project: Project):
    monorepo(project).write({"fork/setup.cfg": "", "fork/src/helper/__init__.py": STABLE_HELPER})
    for command in ("check", "check", "explain"):
        warning = "warning: bot/main.py: `helper` may be fork/src/helper or libs/helper"
        assert project.run(command).stderr.startswith(warning)
    project.write({"prefixlint.toml": 'source-roots = ["libs"]'})
    assert project.verdicts() == FOUND
    assert "warning" not in project.run("check").stderr


def test_services_may_each_have_a_package_of_one_name(project: Project):
    for name, helper in (("a", STABLE_HELPER), ("b", RANDOM_HELPER)):
        project.write({f"{name}/main.py": CALLER, f"{name}/helper/__init__.py": helper})
    assert project.verdicts() == ["PFX102 error b/helper/__init__.py:5"]
    assert "warning" not in project.run("check").stderr
