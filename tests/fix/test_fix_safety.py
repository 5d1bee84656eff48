"""A safe fix changes only the order in the prompt, and an offered fix is one that is made."""

import re
from textwrap import dedent

import pytest

SENDER = """
import json, os
from dataclasses import dataclass
from datetime import datetime
import anthropic

GUIDE = "Say so when you are unsure of an order, and never guess at a price. " * 300
TAGS = {"egg", "milk", "soya"}
STEPS = ["verify identity", "check the order", "refund"]
MARK = {"type": "ephemeral"}

def send(system):
    turns = [{"role": "user", "content": input()}]
    anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", system=system, messages=turns)

def ask(text):
    send([{"type": "text", "text": GUIDE + text, "cache_control": MARK}])
"""
BULLETS = 'def bullets(items):\n    return "".join(f"- {item}" for item in items)\n'
LISTED = "def run():\n    ask(''.join(f'{t}' for t in TAGS))\n"
MENU = """
@dataclass
class Menu:
    tags: object
    def show(self):
        return ", ".join(self.tags)
menu = Menu(TAGS)
ask(menu.show())
"""

# `«…»` is what `--fix` puts `sorted()` around.
SAFE = {
    "a constant": LISTED.replace("TAGS", "«TAGS»"),
    "a local": "def run():\n    é = frozenset(['a', 'b'])\n    ask('à' + ''.join(t for t in «é»))",
    "only strings can be joined": "def run(names):\n    ask(', '.join(«set(names)»))",
    "a joined set that grows": "def run(names):\n    seen = set()\n    for name in names:\n"
    "        seen.add(name)\n    ask(', '.join(«seen»))",
    "other uses ignore its order": "ask(', '.join(«TAGS»))\n"
    "if TAGS:\n    print(len(TAGS), sorted(TAGS), input() in TAGS)",
    "its only use numbers it": "ask(''.join(f'{i} {t}' for i, t in enumerate(«TAGS»)))",
    "a set given to str": "def show():\n    return str(«TAGS»)\nask(f'Avoid {show()}')",
    "a conversion": "ask(f'Avoid {«TAGS»!r}')",
    "a set in JSON": "ask(json.dumps({'tags': [*«TAGS»], 'count': 3}))",
}
UNSAFE = {
    "an answer indexes it": LISTED + "def pick(i):\n    return list(TAGS)[i]",
    "it is zipped elsewhere": LISTED + "PRICES = dict(zip(TAGS, input().split()))",
    "ties keep its order": LISTED + "print(sorted(TAGS, key=len))",
    "it has an alias": "same = TAGS\nask(', '.join(same))",
    "it is built again": "def run(names, i):\n    ask(', '.join(set(names)))\n"
    "    return list(set(names))[i]",
    "len is another function": LISTED + "from menus import len\nlen(TAGS)",
    "a parameter hides the constant": "def run(TAGS: set[str]):\n    ask(', '.join(TAGS))",
    "a parameter": BULLETS + "ask(bullets(TAGS))",
    "a field": MENU,
    "a listing": "ask(''.join(f'- {name}' for name in os.listdir('/srv')))",
    "a listing of a package": "from importlib.resources import files\n"
    "ask(''.join(e.read_text() for e in files('pkg').iterdir()))",
    "a number is added": LISTED + "def more():\n    TAGS.add(3)",
    "mixed items": "ask(''.join(f'{t}' for t in {'a', 'b', 3}))",
    "it may be None": "def run(tags: set[str] | None):\n    ask(f'{tags}')\n"
    "def main():\n    run(TAGS if os.getenv('ALL') else None)",
    "it is declared to be None at times": "def run(tags: set[str] | None):\n    ask(f'{tags}')",
    "it stays None": "def run(tags=None):\n    tags = tags and TAGS\n    ask(f'{tags}')",
    "one branch is a list": "def run(all):\n    ask(', '.join(TAGS if all else STEPS))",
    "a global is replaced": "def run():\n    ask(', '.join(TAGS))\n"
    "def reset():\n    global TAGS\n    TAGS = STEPS",
    "the module imports itself": "import app\napp.TAGS = STEPS\n" + LISTED,
    "a global is replaced by name": LISTED + "def reset():\n    globals()['TAGS'] = STEPS",
    "a shared helper needs its set": "def show(items):\n    print(items | items)\n"
    "    return ', '.join(items)\nask(show(TAGS))\nshow({'b': 1, 'a': 2})",
    "another caller has mixed items": "def show(items):\n    return f'{set(items)}'\n"
    "ask(show(STEPS))\nshow(['a', 1])",
    "a callee adds a number": LISTED + "def grow(s):\n    same = s\n    same.add(3)\ngrow(TAGS)",
    "a callee unites it with numbers": LISTED + "def grow(s):\n    s |= {3}\ngrow(TAGS)",
    "a number is added to a result": LISTED
    + "def tags():\n    return TAGS\ndef more():\n    tags().add(3)",
    "None is added through a field": LISTED
    + "@dataclass\nclass Box:\n    held: object\ndef more():\n    Box(TAGS).held.add(None)",
    "another object holds a list": MENU + "print(Menu(STEPS).show())",
    "a copy holds a list": MENU + "from dataclasses import replace\nreplace(menu, tags=STEPS)",
    "some object is given a list": MENU
    + "class Page:\n    tags = ()\ndef order(thing):\n    thing.tags = STEPS",
    "the object is called too": "class Show:\n    def __call__(self, items):\n"
    "        print(items | items)\n        return ', '.join(items)\n"
    "show = Show()\nask(show.__call__(TAGS))\nshow({'b': 1, 'a': 2})",
    "a shared dump": "def dump(data):\n    return json.dumps(data)\n"
    "def run(settings):\n    ask(dump(settings))\ndump({'a': 1, 2: 3})",
}
CLOCKED = "{'type': 'text', 'text': %s + f'It is {datetime.now()}.'%s}"
NOT_OFFERED = {
    "a literal's order": "ask(json.dumps({'reasoning': 'why', 'answer': 'what'}))",
    "a literal in a shared dump": "def dump(data):\n    return json.dumps(data)\n"
    "ask(dump({'b': 1, 'a': 2}))\ndump({'a': 1, 2: 3})",
    "a printed dict holds the set": "MENU = {'tags': TAGS, 'price': 3}\nask(f'{MENU}')",
    "a printed list holds the set": "ask(f'{[STEPS, TAGS]}')",
    "the dump lists the set": "ask(json.dumps({'tags': TAGS}, default=list))",
    "a call prints the set": "ask(repr(TAGS))",
    "the marker is set later": f"def run():\n    blocks = [{CLOCKED % ('GUIDE', '')}]\n"
    "    blocks[-1]['cache_control'] = MARK\n    send(blocks)",
    "the marker is set again": "def run():\n    blocks = [%s]\n"
    "    blocks[-1]['cache_control'] = MARK\n    send(blocks)"
    % (CLOCKED % ("GUIDE", ", 'cache_control': MARK")),
    "the block is not in a list": "def run():\n    block = %s\n    send([block])"
    % (CLOCKED % ("GUIDE", ", 'cache_control': MARK")),
    "a renamed key would show a short prefix": "send([{'type': 'text', 'text': 'Hi', "
    "'cacheControl': MARK}])",
}


def program(code, sort=False):
    return (
        SENDER.lstrip() + re.sub("«(.*?)»", r"sorted(\1)" if sort else r"\1", dedent(code)) + "\n"
    )


@pytest.mark.parametrize("name", SAFE)
def test_a_safe_fix_is_made_where_nothing_else_sees_the_order(project, name):
    [finding] = project.write({"app.py": program(SAFE[name])}).findings()
    assert finding["fix"]["applicability"] == "safe"
    assert project.run("check", "--fix").exit_code == 0
    assert project.read("app.py") == program(SAFE[name], sort=True)


@pytest.mark.parametrize("name", UNSAFE)
def test_a_fix_that_may_harm_another_value_is_unsafe(project, name):
    source = program(UNSAFE[name])
    [finding] = project.write({"app.py": source}).findings("--fix")
    assert (finding["fix"]["applicability"], project.read("app.py")) == ("unsafe", source)
    assert project.findings("--fix", "--unsafe-fixes") == []


@pytest.mark.parametrize("name", NOT_OFFERED)
def test_a_fix_that_would_not_be_made_is_not_offered(project, name):
    source = program(NOT_OFFERED[name])
    [finding] = project.write({"app.py": source}).findings()
    assert finding["fix"] is None
    assert "Fixed" not in project.run("check", "--fix", "--unsafe-fixes").stdout
    assert project.read("app.py") == source


def test_a_declared_set_whose_order_does_not_show_needs_no_fix(project):
    code = "def run(tags: set[str]):\n    ask(f'{sorted(tags)} {len(tags)} {max(tags)}')"
    assert project.write({"app.py": program(code)}).findings() == []


def test_a_global_that_another_file_may_use_is_unsafe(project):
    project.write({"app.py": program(LISTED), "pick.py": "from app import *\nprint([*TAGS][0])"})
    assert [finding["fix"]["applicability"] for finding in project.findings()] == ["unsafe"]


def test_a_listing_is_sorted_where_it_is_born(project):
    code = """
        def pick():
            files = «os.listdir('/srv')»
            ask("".join(f"{i}: {name}" for i, name in enumerate(files)))
            return files[int(input())]
    """
    assert project.write({"app.py": program(code)}).findings("--fix", "--unsafe-fixes") == []
    assert project.read("app.py") == program(code, sort=True)


@pytest.mark.parametrize(
    ("mark", "is_edited"),
    [("x-1.dist-info/RECORD", False), (".git", False), ("x.egg-info/PKG-INFO", True)],
)
def test_code_of_others_is_not_edited(project, mark, is_edited):
    helper = "def text():\n    return ', '.join({'a', 'b'})\n"
    project.write({"app.py": program("from lib.x import text\nask(text())")})
    project.write({"lib/x/__init__.py": helper, f"lib/{mark}": ""})
    assert [bool(finding["fix"]) for finding in project.findings()] == [is_edited]
    project.run("check", "--fix", "--unsafe-fixes")
    assert (project.read("lib/x/__init__.py") != helper) == is_edited


@pytest.mark.parametrize("others", [0, 40])
def test_a_bad_fix_does_not_hold_back_the_good_ones(project, others):
    bad = program(NOT_OFFERED["the marker is set again"])
    good = bad.replace("    blocks[-1]['cache_control'] = MARK\n", "")
    project.write({f"other{n}.py": "" for n in range(others)})
    project.write({"a.py": good, "b.py": bad, "c.py": program(SAFE["a local"])})
    assert [bool(finding["fix"]) for finding in project.findings()] == [True, False, True]
    said = project.run("check", "--fix", "--unsafe-fixes").stdout
    assert "Not fixed: PFX101 at b.py" in said and "Fixed 2 findings in 2 files." in said
    assert project.read("b.py") == bad
    assert [finding["filename"] for finding in project.findings()] == ["b.py"]


def test_a_key_that_another_file_reads_is_not_renamed(project):
    source = program("ask('')").replace("cache_control", "cacheControl")
    project.write({"app.py": source, "log.py": "def marked(b):\n    return 'cacheControl' in b"})
    assert "another file looks for `cacheControl`" in project.run("check", "--fix").stdout
    project.write({"log.py": "BLOCK = {'cacheControl': None}"}).run("check", "--fix")
    assert project.read("app.py") == program("ask('')")
