"""prefixlint as its users get it: through pre-commit, a wheel, a git URL or the GitHub action."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from samples import CALLER, CLOCK, RANDOM_HELPER, STABLE_HELPER, TOO_SHORT
from support import REPOSITORY, Project

SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml", "action.yml")
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
# These builds borrow the test environment's packages. The pre-commit test installs them afresh.
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        os.write(2, b"network use")
        os._exit(3)

sys.addaudithook(refuse)
"""


def run(
    *command: str | Path, cwd: Path, check: bool = True, **env: str
) -> subprocess.CompletedProcess[str]:
    # Neither the developer's git settings nor a surrounding git hook may reach these repositories.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env = inherited | {"GIT_CONFIG_GLOBAL": os.devnull} | env
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def release(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A git repository with the working tree's files."""
    folder = tmp_path_factory.mktemp("release")
    for name in SHIPPED:
        shutil.copy(REPOSITORY / name, folder)
    for name in ("src", "rules"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pyc*"))
    for step in (["init"], ["add", "."], ["commit", "-m", "release"], ["tag", "v1"]):
        run(*GIT, *step, cwd=folder)
    return folder


def test_the_hook_blocks_a_commit_that_changes_only_a_helper(
    release: Path, project: Project, tmp_path_factory: pytest.TempPathFactory
) -> None:
    hooks = {"repos": [{"repo": str(release), "rev": "v1", "hooks": [{"id": "prefixlint"}]}]}
    project.write({".pre-commit-config.yaml": json.dumps(hooks)})
    project.write({"app.py": CALLER, "helper.py": STABLE_HELPER})
    env = {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("hooks")), "PIP_COMPILE": "false"}
    run(*GIT, "init", cwd=project.root)
    run(sys.executable, "-m", "pre_commit", "install", cwd=project.root, **env)
    run(*GIT, "add", ".", cwd=project.root)
    assert "Passed" in run(*GIT, "commit", "-m", "clean", cwd=project.root, **env).stderr
    assert run(*GIT, "status", "--porcelain", cwd=project.root).stdout == ""

    project.write({"helper.py": RANDOM_HELPER})
    blocked = run(*GIT, "commit", "-am", "add a UUID", cwd=project.root, check=False, **env)
    assert blocked.returncode == 1
    assert "PFX102" in blocked.stderr and "helper.py:5" in blocked.stderr
    assert run(*GIT, "log", "--format=%s", cwd=project.root).stdout == "clean\n"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works_offline(release: Path, tmp_path: Path, origin: str) -> None:
    requirement: str | Path = f"git+{release.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=release)
        [requirement] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, requirement, cwd=tmp_path)
    (site / "sitecustomize.py").write_text(NO_NETWORK)
    project = Project(tmp_path / "project").write({"a.py": CLOCK, "b.py": TOO_SHORT})
    env = {"PYTHONPATH": str(site), "TIKTOKEN_CACHE_DIR": str(tmp_path / "empty")}

    where = "from prefixlint.facts import RULES_DIR; print(RULES_DIR)"
    assert run(sys.executable, "-c", where, cwd=project.root, **env).stdout.startswith(str(site))
    command = (site / "bin/prefixlint", "check", "--output-format", "json")
    result = run(*command, cwd=project.root, check=False, **env)
    assert result.returncode == 1 and "network use" not in result.stderr, result.stderr
    assert [finding["code"] for finding in json.loads(result.stdout)] == ["PFX101", "PFX401"]


ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))


def test_the_actions_script_passes_its_inputs_as_text(project: Project) -> None:
    project.write({"my app/a.py": CLOCK, "$(touch x).py": CLOCK, "other.py": CLOCK})
    project.write({"temp/prefixlint/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (project.root / "temp/prefixlint/bin/python").chmod(0o755)
    env = {"RUNNER_TEMP": "temp", "OUTPUT_FORMAT": "github", "OUTPUT_FILE": "the report"}
    env["ARGS"] = "'my app' \"$(touch x).py\"\n--select PFX1"
    script = ACTION["runs"]["steps"][-1]["run"]
    assert run("bash", "-ec", script, cwd=project.root, check=False, **env).returncode == 1
    files = [line.split(",")[1] for line in project.read("the report").splitlines()]
    assert files == ["file=$(touch x).py", "file=my app/a.py"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action(project: Project) -> None:
    # actionlint reads the metadata of an action that is used, but checks steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    use = {"uses": "./", "with": {name: spec["default"] for name, spec in ACTION["inputs"].items()}}
    job = {"runs-on": "ubuntu-latest", "steps": [use, *ACTION["runs"]["steps"]]}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"lint": job}}
    project.write({".github/workflows/lint.yml": yaml.safe_dump(workflow)})
    shutil.copy(REPOSITORY / "action.yml", project.root)
    run(*GIT, "init", cwd=project.root)
    assert run("actionlint", cwd=project.root).stdout == ""
