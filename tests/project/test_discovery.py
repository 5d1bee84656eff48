"""Which files a run reads."""

import os

import pytest
from samples import CALLER, RANDOM_HELPER
from support import Project


def listed(project: Project, *arguments: str, cwd: str = ".") -> list[str]:
    result = project.run("check", "--show-files", *arguments, cwd=cwd)
    assert result.exit_code == 0, result.stderr
    return result.stdout.splitlines()


def touch(project: Project, names: str) -> Project:
    return project.write(dict.fromkeys(names.split(), ""))


def test_environments_and_tool_folders_are_skipped(project: Project) -> None:
    touch(project, "a.py n.ipynb a.pyi README.md app/build/b.py build/lib/a.py .tox/x.py")
    touch(project, "myenv/pyvenv.cfg myenv/x.py conda/conda-meta/history conda/x.py")
    touch(project, "web/node_modules/x.py .ipynb_checkpoints/n.ipynb")
    assert listed(project) == ["a.py", "app/build/b.py", "n.ipynb"]


def test_hidden_folders_are_read_unless_a_tool_owns_them(project: Project) -> None:
    for folder in (".github/scripts", ".hg", ".venv/lib", ".mypy_cache", "app/.cache", ".git"):
        project.write({f"{folder}/review.py": CALLER, f"{folder}/helper.py": RANDOM_HELPER})
    assert project.verdicts() == ["PFX102 error .github/scripts/helper.py:5"]


def test_tests_are_skipped_unless_named(project: Project) -> None:
    touch(project, "app/a.py app/test_a.py app/a_test.py conftest.py tests/unit/test_b.py")
    assert listed(project) == listed(project, "app") == ["app/a.py"]
    assert listed(project, "app/test_a.py") == ["app/test_a.py"]
    assert listed(project, "tests") == listed(project, "tests/unit") == ["tests/unit/test_b.py"]


@pytest.mark.parametrize(
    "rules", [b"gen_*\nout/\n", b"\xef\xbb\xbfgen_*\r\n#\xff\r\n!\r\nout/\r\n"]
)
def test_gitignore(project: Project, rules: bytes) -> None:
    touch(project, "a.py gen_a.py out/x.py sub/gen_b.py sub/gen_c.py sub/local.py local.py mine.py")
    project.write(
        {
            ".gitignore": rules,
            "sub/.gitignore": "!gen_c.py\n/local.py",
            ".git/info/exclude": "mine*",
        }
    )
    assert listed(project) == ["a.py", "local.py", "sub/gen_c.py"]
    assert listed(project, cwd="sub") == ["gen_c.py"]
    assert listed(project, "out", "gen_a.py") == ["gen_a.py", "out/x.py"]


def test_a_nested_project_inherits_the_repositorys_gitignore(project: Project) -> None:
    touch(project, ".git/HEAD sub/prefixlint.toml sub/a.py sub/gen.py")
    project.write({".gitignore": "gen.py"})
    assert listed(project) == listed(project, "sub") == ["sub/a.py"]


def test_exclusion(project: Project) -> None:
    touch(project, "a.py old/b.py old/deep/c.py .tox/d.py")
    project.write({"prefixlint.toml": 'extend-exclude = ["old"]'})
    assert listed(project) == ["a.py"]
    assert listed(project, "--extend-exclude", "a.py") == []
    assert listed(project, "--exclude", "a.py,x") == [".tox/d.py"]
    assert listed(project, "old") == ["old/b.py", "old/deep/c.py"]
    assert listed(project, "old/b.py", "a.py", "--force-exclude") == ["a.py"]
    project.write({"prefixlint.toml": 'exclude = ["old/deep"]'})
    assert listed(project) == [".tox/d.py", "a.py", "old/b.py"]


def test_a_named_script_needs_no_suffix(project: Project) -> None:
    project.write({"run": "#!/usr/bin/env python3\n", "build": "#!/bin/sh\n", "prompt.md": ""})
    assert listed(project, "run", "build", "prompt.md") == ["run"]


def test_links_and_pipes_are_passed_over(project: Project) -> None:
    root = touch(project, "app/a.py").root
    (root / "app/up").symlink_to("..")
    (root / "loop.py").symlink_to("loop.py")
    (root / "twin.py").symlink_to("app/a.py")
    os.mkfifo(root / "pipe.py")
    os.mkfifo(root / ".gitignore")
    assert listed(project) == listed(project, "twin.py") == ["app/a.py"]
    assert project.run("check", "loop.py").stderr == "error: no such file or folder: loop.py\n"
