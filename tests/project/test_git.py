"""What git ignores is not read, and a cache that it tracks is not trusted."""

import shutil
import subprocess
import zlib

import pytest
from samples import CALLER, CLOCK, RANDOM_HELPER, app
from support import Project

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
CACHE = ".prefixlint_cache"
READERS = {
    "a file": app("open('private/token.txt').read()"),
    "a link": app("open('link.txt').read()"),
    "a file found by its name": app("open(question + '/token.txt').read()"),
    "a module": "from private.keys import TOKEN\n" + app("TOKEN"),
    "a listing": "import os\n" + app("' '.join(os.listdir('private'))"),
}


def git(project: Project, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=project.root, check=True, capture_output=True)


@pytest.fixture
def repository(project: Project) -> Project:
    git(project, "init")
    return project


def entries(project: Project) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (project.root / CACHE).glob("*.bin")}


def shown(project: Project, *paths: str) -> tuple[bool, bool]:
    """Whether the secret is printed, and whether it is stored."""
    printed = project.run("explain", "--output-format", "json", *paths).stdout
    stored = (zlib.decompress(data.partition(b"\0")[2]) for data in entries(project).values())
    return "SEKRET" in printed, any(b"SEKRET" in data for data in stored)


@pytest.mark.parametrize("rules", ["private/", "token.txt\nkeys.py\nSEKRET"])
@pytest.mark.parametrize("reader", READERS)
def test_an_ignored_file_is_unknown_unless_it_is_tracked(repository: Project, reader, rules):
    secrets = {"token.txt": "SEKRET", "keys.py": "TOKEN = 'SEKRET'", "SEKRET": "", "other.md": ""}
    Project(repository.root / "private").write(secrets)
    (repository.root / "link.txt").symlink_to("private/token.txt")
    assert shown(repository.write({"app.py": READERS[reader]})) == (True, True)
    assert shown(repository.write({".gitignore": rules})) == (False, False)
    git(repository, "add", "--force", "private")
    assert shown(repository) == (True, True)


def test_an_ignored_folder_is_read_if_it_is_named(repository: Project):
    repository.write({".gitignore": "out/", "out/app.py": CALLER, "out/helper.py": RANDOM_HELPER})
    assert repository.verdicts() == []
    assert repository.verdicts("out/app.py") == ["PFX102 error out/helper.py:5"]
    repository.write({"app.py": CALLER, "prefixlint.toml": 'source-roots = ["out"]'})
    assert repository.verdicts() == ["PFX102 error out/helper.py:5"]


@pytest.mark.parametrize("is_link", [False, True])
def test_a_tracked_cache_is_neither_read_nor_written(repository: Project, monkeypatch, is_link):
    assert repository.write({"app.py": CLOCK}).run("check").stderr == ""
    if is_link:
        (repository.root / CACHE).rename(repository.root / "data")
        (repository.root / CACHE).symlink_to("data")
    git(repository, "add", "--force", ".")
    before = entries(repository)
    monkeypatch.setattr("prefixlint.source.store._read", pytest.fail)
    repository.write({"app.py": CLOCK + "x = 1\n"})
    for command in (["check"], ["explain"], ["check", "--cache-dir", CACHE]):
        result = repository.run(*command)
        assert result.stderr.startswith(f"warning: git tracks {CACHE}, ")
        assert "PFX101" in result.stdout and entries(repository) == before


def test_a_tracked_placeholder_is_no_cache(repository: Project):
    git(repository.write({"app.py": CLOCK, f"{CACHE}/.gitkeep": ""}), "add", ".")
    assert repository.run("check").stderr == "" and entries(repository)


def test_without_git_a_repository_gets_no_cache(repository: Project):
    result = repository.write({"app.py": CLOCK}).run("check", env={"PATH": ""})
    assert "cannot run git" in result.stderr and "PFX101" in result.stdout
    assert not entries(repository)
