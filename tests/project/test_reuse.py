"""What a warm run evaluates again: only the routes that an edit may change."""

import os
import shutil

import pytest
from samples import app
from support import Project

from prefixlint.rebuild.plan.planner import Planner
from prefixlint.source.workers import Pool

HELPER = '''"""Prompts."""
import time

GREETING = "Hello"


def unused():
    return 1


class Clock:
    def wind(self):
        return 2

    def read(self):
        return time.time()


def intro():
    return f"{GREETING} {Clock().read()}"
'''
MAIN = "import app\n\ndef idle():\n    return 1\n\ndef main(c, q):\n    app.ask(c, q)\n"
FILES = {
    "helper.py": HELPER,
    "app.py": "from helper import intro\n" + app("intro()"),
    "main.py": MAIN,
}


@pytest.fixture
def work(monkeypatch):
    """The files that are indexed and the routes that are evaluated."""
    tasks, run = [], Pool.run
    monkeypatch.setattr(Pool, "run", lambda pool, new: tasks.extend(new) or run(pool, new))
    return tasks


def output(project, *flags):
    run = project.run("check", "--output-format", "json", *flags)
    return run.exit_code, run.stdout, run.stderr


def routes_after(project, work, files):
    project.write(files)
    work.clear()
    warm = output(project)
    routes = [task for task in work if not isinstance(task, str)]
    assert warm == output(project, "--no-cache")
    return routes


def test_an_edit_off_the_path_evaluates_nothing(project, work):
    assert routes_after(project, work, FILES) and "PFX101" in output(project)[1]
    texts = dict(FILES)
    for name, old, new in [
        ("helper.py", 'read()}"\n', 'read()}"\n# end\n'),
        ("helper.py", "# end\n", "def added():\n    return 3\nLAST = 4\n"),
        ("helper.py", "import time\n", "import os\n\n# The clock.\nimport time\n"),
        ("helper.py", "return 1", "one = 1\n    return one"),
        ("helper.py", "return 2", "two = 2\n        return two"),
        ("app.py", "from helper", "# Sends.\n\nfrom helper"),
        ("main.py", "return 1", "print('idle')\n    return 1"),
    ]:
        assert old in texts[name]
        texts[name] = texts[name].replace(old, new)
        assert not routes_after(project, work, texts), new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return time.time()", "return 'the same'  "),
        ("import time", "import vendor as time"),
        ('read()}"\n', 'read()}"\n\ndef intro():\n    return "Hi"\n'),
        ('read()}"\n', 'read()}"\n\nfrom vendor import Clock\n'),
        ("    def read(", "class Other:\n    def read("),
        ("    def read(", "    @functools.cache\n    def read("),
        ("return 2\n", "return 2\n    '''\n"),
        ("    return f", "    return 'Hi'\n    return f"),
    ],
)
def test_an_edit_on_the_path_is_evaluated(project, work, old, new):
    before = output(project.write(FILES))
    assert routes_after(project, work, {"helper.py": HELPER.replace(old, new)})
    assert output(project) != before


def test_a_registry_depends_only_on_what_registers(project, work):
    helper = (
        "import time\nPARTS = []\ndef part(make):\n    PARTS.append(make)\n    return make\n"
        "@part\ndef role():\n    return 'Be brief.'\n"
        "def intro():\n    return ' '.join(make() for make in PARTS)\n"
    )
    assert "PFX101" not in output(project.write(FILES | {"helper.py": helper}))[1]
    helper += "def now():\n    return str(time.time())\n"
    assert not routes_after(project, work, {"helper.py": helper})
    assert routes_after(project, work, {"helper.py": helper + "part(now)\n"})
    assert "PFX101" in output(project)[1]


def test_an_edit_to_comments_needs_no_search(project, monkeypatch):
    edited = {"helper.py": f"# All moves down.\n{HELPER}# end\n"}
    expected = output(project.write(FILES | edited), "--no-cache")
    output(project.write(FILES))
    monkeypatch.delattr(Planner, "requests")
    assert output(project.write(edited)) == expected


BOT = """NOTES = []
class Bot:
    def __init__(self, topic):
        self.topic = topic
    def words(self):
        return "Hi"
    def say(self, c):
        c.messages.create(system=f"Say {self.words()} {self.topic} {NOTES}", messages=[])
"""
FAR = "import time\nimport bot\nfrom bot import Bot\ndef stamp():\n    return 'fixed'\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "def make():\n    return Bot(time.time())\n"),
        ("", "BOT = Bot(time.time())\n"),
        ("", "def reset(one: Bot):\n    one.topic = time.time()\n"),
        ("", "def note():\n    bot.NOTES.append(time.time())\n"),
        ("", "class Late(Bot):\n    def words(self):\n        return time.time()\n"),
        ("def make():\n    return Maker(time.time())\n", "Maker = Bot\n"),
        ("def note():\n    bot.NOTES.append(stamp())\n", "def stamp():\n    return time.time()\n"),
    ],
    ids=["caller", "top-level caller", "field", "global", "subclass", "alias", "new meaning"],
)
def test_an_addition_to_another_file_is_found(project, before, after):
    project.write({"bot.py": BOT, "far.py": FAR + before})
    assert "PFX101" not in output(project)[1]
    # What was consulted has to outlast a run that consults nothing.
    output(project.write({"far.py": "# Moved.\n" + FAR + before}))
    warm = output(project.write({"far.py": "# Moved.\n" + FAR + before + after}))
    assert warm == output(project, "--no-cache") and "PFX101" in warm[1]


def test_a_top_level_caller_does_not_depend_on_the_rest_of_its_file(project, work):
    far = FAR + "BOT = Bot(time.time())\n"
    assert routes_after(project, work, {"bot.py": BOT, "far.py": far})
    assert not routes_after(project, work, {"far.py": far + "LAST = abs(4)\n"})


@pytest.mark.parametrize("flags", [(), ("--cache-dir", "../cache")])
def test_a_cache_that_is_restored_at_another_path_hits(tmp_path, work, flags):
    (tmp_path / "one").mkdir()
    expected = output(Project(tmp_path / "one").write(FILES), *flags)
    # A cache within the project is copied with it. One that lies outside sees the project move.
    (os.rename if flags else shutil.copytree)(tmp_path / "one", tmp_path / "other")
    moved = Project(tmp_path / "other")
    work.clear()
    assert output(moved, *flags) == output(moved, *flags) == expected
    assert not work
    assert len(list(tmp_path.glob("cache/project-*" if flags else "other/.p*/project-*"))) == 1


def test_a_path_that_the_source_spells_out_does_not_move(tmp_path):
    (tmp_path / "one").mkdir()
    text = f"open({str(tmp_path / 'one' / 'intro.txt')!r}).read().format(now=time.time())"
    files = {"app.py": "import time\n" + app(text), "intro.txt": "At {now}"}
    Project(tmp_path / "one").write(files).run("explain")
    moved = Project((tmp_path / "one").rename(tmp_path / "other"))
    assert moved.run("explain").stdout == moved.run("explain", "--no-cache").stdout


def test_projects_that_share_a_cache_both_hit(tmp_path, work):
    projects = []
    for name, files in (("one", FILES), ("two", {"app.py": app("1")})):
        (tmp_path / name).mkdir()
        projects.append(Project(tmp_path / name).write(files))
    expected = [output(project, "--cache-dir", "../cache") for project in projects]
    work.clear()
    assert [output(project, "--cache-dir", "../cache") for project in projects] == expected
    assert not work


def test_dead_entries_go_and_other_files_stay(project):
    def size():
        output(project)
        return sum(path.stat().st_size for path in cache.glob("project-*"))

    cache = project.root / ".prefixlint_cache"
    project.write(FILES)
    alone = size()
    project.write({f"more{n}.py": app(f"{n} + time.time()") for n in range(9)})
    assert size() > 1.5 * alone
    for path in project.root.glob("more*.py"):
        path.unlink()
    earlier_build, killed, foreign = f"{'a' * 32}.bin", "prefixlint-x.tmp", f"{'b' * 32}.bin"
    for name, content in ((earlier_build, "c" * 40), (killed, ""), (foreign, "the user's")):
        (cache / name).write_text(content)
        os.utime(cache / name, (0, 0))
    assert size() < 1.1 * alone
    assert [(cache / name).exists() for name in (earlier_build, killed, foreign)] == [0, 0, 1]


def test_a_script_is_run_again_for_a_new_statement_but_not_for_a_comment(project, work):
    script = "import app\napp.ask(client, input())\n"
    assert routes_after(project, work, FILES | {"main.py": script})
    assert not routes_after(project, work, {"main.py": f"# Start.\n{script}# End.\n"})
    assert routes_after(project, work, {"main.py": f"{script}app.ask(client, 'More')\n"})
