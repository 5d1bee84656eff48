"""`check --base` where people meet it: in `git commit`, and in the GitHub action."""

import json
import sys

import yaml
from history import CACHED, EARLY_CLOCK, LATE_CLOCK, UNMARKED, Repository
from support import REPOSITORY


def test_the_hook_blocks_three_losses_and_lets_a_refactoring_through(tmp_path):
    # test_installation.py has pre-commit build the hook's environment, which is slow.
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    hook |= {"language": "system", "args": ["--base", "HEAD"]}
    config = json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})
    files = {".pre-commit-config.yaml": config, "ask.py": CACHED, "chat.py": LATE_CLOCK}
    repository = Repository(tmp_path).write(files)
    repository.run("check", "--write-baseline")
    repository.commit({}).call(sys.executable, "-m", "pre_commit", "install")

    losses = [
        ({"ask.py": UNMARKED}, "its cache markers are gone"),
        ({"ask.py": CACHED.replace("sonnet-4-6", "haiku-4-5")}, "under the minimum of 4,096"),
        ({"chat.py": EARLY_CLOCK}, "the current time now stands ahead of stable text"),
    ]
    for loss, reason in losses:
        done = repository.change(files | loss).call("git", "commit", "-am", "lose")
        assert done.returncode == 1 and reason in done.stderr, done.stderr

    # Reworded, moved to another file, and renamed.
    ask = CACHED.replace("Spring tides", "The highest tides")
    constants, function = ask.split("\n\n\n")
    moved = {"ask.py": constants + "\n", "send.py": f"from ask import *\n\n\n{function}"}
    repository.change({**moved, "chat.py": None, "talk.py": LATE_CLOCK}).git("add", "--all")
    done = repository.call("git", "commit", "-m", "tidy")
    assert done.returncode == 0 and "Passed" in done.stderr, done.stderr
    assert repository.git("log", "--format=%s").split() == ["tidy", "change"]


def test_the_action_fetches_the_base_and_writes_the_summary(tmp_path):
    origin = Repository(tmp_path / "origin").commit({"ask.py": CACHED, "chat.py": LATE_CLOCK})
    origin.git("branch", "topic")
    tip = origin.commit({"later.py": ""}).git("rev-parse", "HEAD")
    origin.git("switch", "topic")
    origin.commit({"ask.py": UNMARKED}).git("clone", "--depth=1", origin.root.as_uri(), "../clone")
    runner = Repository(tmp_path)
    # Without `-I`, so that it runs the copy that is under test.
    runner.write({"prefixlint/bin/python": f'#!/bin/sh\nshift\nexec "{sys.executable}" "$@"\n'})
    (tmp_path / "prefixlint/bin/python").chmod(0o755)
    action = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))
    fetch, check = (step["run"] for step in action["runs"]["steps"][-2:])
    clone = Repository(tmp_path / "clone")

    for base in (tip, "main", "origin/main"):
        clone.call("bash", "-ec", fetch, BASE=base, GITHUB_OUTPUT=str(tmp_path / "output"))
    assert runner.read("output") == f"commit={tip}\n" * 3
    env = {"BASE": tip, "ARGS": "--min-severity warning", "OUTPUT_FORMAT": "github"}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "the summary")}
    done = clone.call("bash", "-ec", check, **env)
    assert done.returncode == 1 and done.stdout.startswith("::warning title=PFX501"), done.stderr
    assert "Found 1 new warning" in runner.read("the summary")
    assert "| not cached |" in runner.read("the summary")
