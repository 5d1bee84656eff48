"""A safe fix holds for every value that can reach it, and an offered fix is one that is made."""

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
    "a shared helper is left alone": BULLETS + "ask(bullets(«TAGS»))\nprint(bullets(STEPS))",
    "two helpers deep": BULLETS
    + "def section(rows):\n    return bullets(rows) if rows else ''\n"
    + "ask(section(rows=«TAGS»))\nprint(section(STEPS))",
    "a helper that gets only sets": BULLETS.replace("in items", "in «items»")
    + "ask(bullets(TAGS))\nprint(bullets({'a', 'b'}))",
    "a helper in a table": BULLETS + "ask(bullets(«TAGS»))\nSHOW = [bullets]",
    "a helper that is mapped": BULLETS + "ask(bullets(«TAGS»))\nmap(bullets, [STEPS])",
    "another caller gives None": "def show(tags=None):\n    return f'{tags}'\n"
    "ask(show(«TAGS»))\nshow()",
    "an annotation": "def run(tags: set[str]):\n    ask(''.join(f'- {t}' for t in «tags»))",
    "None is ruled out": "def run(tags: set[str] | None):\n    ask(', '.join(«tags or ()»))",
    "only strings can be joined": "def run(names):\n    ask(', '.join(«set(names)»))",
    "two readers of one set": "ask(', '.join(«TAGS») + '. ' + '/'.join(«TAGS»))",
    "a listing": "ask(''.join(f'- {name}' for name in «os.listdir('/srv')»))",
    "a set that grows": "def run(more: bool):\n    tags = TAGS | {'nut'}\n    if more:\n"
    "        tags.add('fish')\n    ask(f'{«tags»}')",
    "a callee adds a string": "def grow(s):\n    s.add('nut')\n"
    "def run():\n    ask(''.join(f'{t}' for t in «TAGS»))\ndef more():\n    grow(TAGS)",
    "a string is added through a field": LISTED.replace("TAGS", "«TAGS»")
    + "@dataclass\nclass Box:\n    held: object\ndef more():\n    Box(TAGS).held.add('nut')",
    "a field": """
        class Menu:
            def __init__(self, tags):
                self.tags = tags
            def show(self):
                return f"{«self.tags»}"
        ask(Menu(TAGS).show())
    """,
    "a set given to str": "def show():\n    return str(«TAGS»)\nask(f'Avoid {show()}')",
    "a declared set is printed": "def run(tags: set[str]):\n    ask(f'Avoid {«tags»}')",
    "a conversion": "ask(f'Avoid {«TAGS»!r}')",
    "a set in JSON": "ask(json.dumps({'tags': [*«TAGS»], 'count': 3}))",
}
UNSAFE = {
    "it may be None": "def run(tags: set[str] | None):\n    ask(f'{tags}')\n"
    "def main(more: set[str] | None):\n    run(TAGS if input() else more)",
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
def test_a_safe_fix_is_made_where_it_holds_for_every_value(project, name):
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


def test_callers_in_other_files_count(project):
    app = "from text import bullets as show\nask(show(«TAGS»))"
    other = "import text\nprint(text.bullets(['b', 'a']))"
    project.write({"app.py": program(app), "text.py": BULLETS, "help.py": other})
    assert project.findings("--fix") == []
    assert (project.read("app.py"), project.read("text.py")) == (program(app, sort=True), BULLETS)


@pytest.mark.parametrize("others", [0, 40])
def test_a_bad_fix_does_not_hold_back_the_good_ones(project, others):
    bad = program(NOT_OFFERED["the marker is set again"])
    good = bad.replace("    blocks[-1]['cache_control'] = MARK\n", "")
    project.write({f"other{n}.py": "" for n in range(others)})
    project.write({"a.py": good, "b.py": bad, "c.py": program(SAFE["an annotation"])})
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
