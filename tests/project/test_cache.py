"""The cache never changes an answer. A bad one costs only time."""

import os
import random
import shutil
import signal
import subprocess
import sys

import pytest
from samples import CLOCK, TOO_SHORT, app

TEMPLATE = "jinja2.Environment(loader=jinja2.FileSystemLoader('.')).get_template('intro.j2')"
INTROS = [
    "def intro(): return 'Hello'\n",
    "import uuid\ndef intro(): return str(uuid.uuid4())\n",
    "from other import intro\n",
    "from helper import *\n",
    "def intro(): return open('intro.txt').read().format(now=time.time())\nimport time\n",
    f"import jinja2, time\ndef intro():\n    return {TEMPLATE}.render(now=time.time())\n",
    "def intro(:\n",
]
CALLERS = [
    "import app, time\ndef main(c, q):\n    app.ask(c, q, time.time())\n",
    "from app import ask as send\ndef main(c, q):\n    send(c, q, 'short')\n",
    "import app\ndef main(c, q):\n    app.ask(c, q, ' '.join({'a', 'b'}))\n",
    "import time\nfrom base import Bot\nclass B(Bot):\n    def words(self): return time.time()\n",
    "def main(): pass\n",
]
BOT = """class Bot:
    def words(self): return "Hi"
    def say(self, c): c.messages.create(system=f"Say {self.words()}", messages=[])
"""
VERSIONS = {
    "app.py": [app("intro()") + "from helper import intro\n", app("1"), TOO_SHORT, "#\n" + CLOCK],
    "base.py": [BOT],
    "helper.py": INTROS,
    "other.py": INTROS,
    "helper/__init__.py": INTROS,
    "main.py": CALLERS,
    "jobs/nightly.py": CALLERS,
    "intro.txt": ["Hello", "At {now}"],
    "intro.j2": ["Hello", "At {{ now }}", "{% include 'part.j2' %}"],
    "part.j2": ["Hello", "\n{{ now }}"],
    ".gitignore": ["jobs/\n", "main.py\n"],
    "prefixlint.toml": [
        "",
        'sources = [{names = ["time.time"], kind = "stable"}]',
        'ignore = ["PFX102"]\n',
    ],
}


def output(project, *flags):
    runs = [project.run(name, "--output-format", "json", *flags) for name in ("check", "explain")]
    assert runs[0].exit_code in (0, 1), runs[0].stderr
    return [(run.exit_code, run.stdout, run.stderr) for run in runs]


@pytest.mark.parametrize("seed", range(4))
def test_a_warm_run_equals_a_cold_one_after_any_change(project, seed):
    chance, seen = random.Random(seed), set()
    project.write({name: chance.choice(texts) for name, texts in VERSIONS.items()})
    project.write({"app.py": VERSIONS["app.py"][0], "prefixlint.toml": ""})
    for _ in range(25):
        name = chance.choice([name for name, texts in VERSIONS.items() for _ in texts])
        action = chance.random()
        path = project.root / name
        if action < 0.15:
            path.unlink(missing_ok=True)
        elif action < 0.3 and path.exists() and name.endswith(".py"):
            path.replace(project.root / chance.choice([n for n in VERSIONS if n.endswith(".py")]))
        else:
            project.write({name: chance.choice(VERSIONS[name])})
            os.utime(path, (0, 0))  # so only the content can tell
        warm = output(project)
        assert warm == output(project, "--no-cache")
        seen.add(str(warm))
    assert len(seen) > 2


@pytest.fixture
def filled(project):
    project.write({"a.py": CLOCK, "b.py": TOO_SHORT})
    return output(project), sorted((project.root / ".prefixlint_cache").glob("*.bin"))


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "flipped bit": lambda data: data[:-40] + bytes([data[-40] ^ 4]) + data[-39:],
    "noise": lambda data: data[: data.index(0) + 1] + random.Random(0).randbytes(200),
    "pickle": lambda data: data[: data.index(0) + 1] + b"cos\nmkdir\n(S'ran'\ntR.",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt(project, filled, damage):
    expected, entries = filled
    assert len(entries) == 3
    for path in entries:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert output(project) == expected
    assert not (project.root / "ran").exists()


def test_entries_that_are_swapped_or_no_files_are_passed_over(project, filled):
    expected, (first, second, third) = filled
    shutil.copy(second, first)
    for path, make in ((second, os.mkfifo), (third, os.mkdir)):
        path.unlink()
        make(path)
    assert output(project) == expected


def test_a_cache_that_cannot_be_written_is_done_without(project, filled, monkeypatch):
    assert output(project, "--cache-dir", "a.py/cache") == filled[0]

    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("tempfile.mkstemp", refuse)  # the superuser ignores a folder's mode
    project.write({"a.py": "#\n" + CLOCK})
    assert project.verdicts()[0] == "PFX101 error a.py:8"


def start(project, prelude="", **env):
    script = f"{prelude}\nfrom prefixlint.cli.main import main\nmain()"
    command = [sys.executable, "-c", script, "check", "--output-format", "json"]
    return subprocess.Popen(
        command, cwd=project.root, env=os.environ | env, stdout=subprocess.PIPE, text=True
    )


def test_runs_can_share_a_cache_whatever_their_hash_seed(project):
    project.write({name: texts[0] for name, texts in VERSIONS.items() if name[0] != "."})
    project.write({f"caller{n}.py": text for n, text in enumerate(CALLERS)})
    expected = output(project, "--no-cache")[0][1]
    runs = [start(project, PYTHONHASHSEED=str(seed)) for seed in range(4)]
    assert [run.communicate()[0] for run in runs] == [expected] * 4
    assert output(project)[0][1] == expected and "PFX104" in expected


def test_a_run_killed_while_it_writes_leaves_a_usable_cache(project):
    project.write({"a.py": CLOCK, "b.py": TOO_SHORT})
    die = """
import os
parent, replace = os.getpid(), os.replace
os.replace = lambda *paths: os.kill(parent, 9) if os.getpid() == parent else replace(*paths)
"""
    killed = start(project, die)
    killed.communicate(timeout=60)  # the pipe closes only when the workers are gone too
    assert killed.returncode == -signal.SIGKILL
    assert output(project) == output(project, "--no-cache")


def test_the_cache_ignores_itself_and_no_cache_writes_nothing(project):
    project.write({"a.py": CLOCK}).run("check", "--no-cache")
    assert os.listdir(project.root) == ["a.py"]
    project.run("check")
    assert project.read(".prefixlint_cache/.gitignore") == "*\n"
