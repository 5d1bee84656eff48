"""A hostile file costs at most one diagnostic, and the other files are still checked."""

import json
import os
import resource
import subprocess
import sys
import time

import pytest
from samples import CLOCK, app
from support import verdict

from prefixlint.rebuild.evaluate import expressions
from prefixlint.source import workers
from prefixlint.source.syntax import parse

FOUND = "PFX101 error good.py:7"


def chained(first, step, count):
    return first + "".join(step.format(n=n, before=n - 1) for n in range(1, count + 1))


def sending(code, value="X"):
    return f"{app(value)}\n{code}\n"


def jinja(name):
    loader = "jinja2.Environment(loader=jinja2.FileSystemLoader('.'))"
    return sending(f"import jinja2\nX = {loader}.get_template({name!r}).render(a=[1] * 60)")


UNREADABLE = {
    "syntax error": sending("def broken(:"),
    "binary": bytes(range(256)) * 40,
    "UTF-16": CLOCK.encode("utf-16"),
    "wrong encoding": CLOCK.encode() + b"# \xff\xfe\n",
    "unknown encoding": b"# coding: nonesuch\n" + CLOCK.encode(),
    "30,000 terms": sending("X = " + "+".join(["a"] * 30_000)),
    "30,000 terms in new syntax": sending("type T = int\nX = " + "+".join(["a"] * 30_000)),
    "deep brackets": sending("X = " + "[" * 5000 + "]" * 5000),
    "too large": CLOCK + "#" * 5_000_000,
}
EXPENSIVE = {
    "long text": sending('X = "ab" * 10**12'),
    "long literal product": sending('X = "ab" * 1000000000000'),
    "long list": sending("X = ['a'] * 1000000000000"),
    "long range": sending("X = ''.join(str(n) for n in range(1000000000000))"),
    "format width": sending(
        "X = f'{1:>999999999999}' + '%999999999999d' % 1 + '{:.999999999f}'.format(1.0)"
    ),
    "padding": sending("X = 'a'.ljust(999999999999) + '\\t'.expandtabs(2000000000)"),
    "power": sending("X = 9**9**9"),
    "shift": sending("X = 1 << 99999999999"),
    "long number": sending("X = 0x" + "f" * 20_000),
    "indent": sending("import json\nX = json.dumps([[1]], indent=999999999999)"),
    "doubling calls": sending(
        chained("def f0(): return 'ab'\n", "def f{n}(): return f{before}() + f{before}()\n", 60),
        "f60()",
    ),
    "doubling names": sending(chained("x0 = 'ab'\n", "x{n} = x{before} + x{before}\n", 60), "x60"),
    "doubling lists": sending(chained("x0 = [1]\n", "x{n} = [x{before}, x{before}]\n", 60), "x60"),
    "doubling dumps": sending(
        chained("import json\nx0 = {}\n", "x{n} = {{1: x{before}, 2: x{before}}}\n", 60),
        "json.dumps(x60)",
    ),
    "doubling replace": sending("X = 'aa'" + ".replace('a', 'a' * 999)" * 40),
    "300 ifs": sending(
        chained("def f(o):\n  x = ''\n", "  if o.a{n}:\n    x += 'part {n}'\n", 300) + "  return x",
        "f(guide)",
    ),
    "300 ifs that share their alternatives": sending(
        chained("def f(o):\n  x = y = None\n", "  if o.a{n}:\n    x, y = y or o.b{n}, x\n", 300)
        + "  return {'k': x}.get('k', 1) if x else y",
        "f(guide)",
    ),
    "nested loops": sending(
        "X = ''.join('a' " + " ".join(f"for x{n} in range(60)" for n in range(12)) + ")"
    ),
    "recursion": sending("def f(n): return f(n) + g(n)\ndef g(n): return f(n) + g(n)", "f(1)"),
    "endless loop": sending("X = 'a'\nwhile True:\n    X += X"),
    "a list in itself": sending("import json\nX = []\nX.append(X)", "json.dumps(X) + str(X)"),
    "a class from itself": sending("class A(B): pass\nclass B(A): pass", "B().name"),
    "unclosed placeholder": sending(
        f"import re\nT = '{{{{{' ' * 5000}'\n"
        + r"X = re.sub(r'\{\{\s*(.*?)\s*\}\}', lambda found: found[1], T)"
    ),
    "lone surrogate": sending("X = '\\ud800 \\0'"),
    "import cycle": {
        "bad.py": sending("from b import X"),
        "b.py": "from bad import X\nfrom bad import *",
    },
    "include cycle": {"bad.py": jinja("a.j2"), "a.j2": "x{% include 'a.j2' %}" * 3},
    "extends cycle": {"bad.py": jinja("a.j2"), "a.j2": "{% extends 'a.j2' %}"},
    "template loops": {
        "bad.py": jinja("a.j2"),
        "a.j2": "{% for x in a %}" * 9 + "{{ 9**9**9 }}" + "{% endfor %}" * 9,
    },
    "deep template": {"bad.py": jinja("a.j2"), "a.j2": "{{ " + "(" * 5000 + " }}"},
    "YAML aliases": {
        "bad.py": sending(
            "import json, yaml\nX = json.dumps(yaml.safe_load(open('a.yaml')), sort_keys=True)"
        ),
        "a.yaml": chained("a0: &a0 [x]\n", "a{n}: &a{n} [*a{before}, *a{before}]\n", 60),
    },
    "deep JSON": {
        "bad.py": sending("import json\nX = json.load(open('a.json'))"),
        "a.json": "[" * 100_000,
    },
}


def checked(project):
    """The errors and warnings of a run with 2 GB. The timeout only keeps a hang from lasting."""
    project.write({"good.py": CLOCK})
    result = subprocess.run(
        [sys.executable, "-m", "prefixlint", "check", "--output-format", "json"],
        cwd=project.root,
        capture_output=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)),
    )
    assert result.returncode == 1 and b"Traceback" not in result.stderr, result.stderr.decode()
    return [verdict(found) for found in json.loads(result.stdout) if found["severity"] != "note"]


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_one_error(project, name):
    first, second = checked(project.write({"bad.py": UNREADABLE[name]}))
    assert first.startswith("PFX901 error bad.py:") and second == FOUND


@pytest.mark.parametrize("name", EXPENSIVE)
def test_expensive_code_is_cut_short(project, name):
    files = EXPENSIVE[name]
    assert checked(project.write(files if isinstance(files, dict) else {"bad.py": files})) == [
        FOUND
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("name", [b"caf\xe9.py", b"caf\xe9/bad.py"])
def test_a_name_that_is_not_utf_8_is_one_error(project, name):
    project.write({os.fsdecode(name): CLOCK, "good.py": CLOCK})
    for _ in ("cold", "warm"):
        bad, good = project.findings()
        assert "path is not valid UTF-8" in bad["message"] and verdict(good) == FOUND
    for form in ("full", "github", "gitlab", "sarif", "junit"):
        assert project.run("check", "--output-format", form, "-o", "report").exit_code == 1
    assert project.run("check", "--write-baseline").exit_code == 0
    assert project.findings() == []


def test_links_pipes_and_devices_are_not_read(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "secret.txt"
    outside.write_text("SECRET")
    root = project.root
    os.mkfifo(root / "pipe.txt")
    os.mkfifo(root / "pipe.py")
    links = {"loop": ".", "a.py": "b.py", "b.py": "a.py", "link.txt": outside, "zero": "/dev/zero"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    paths = [
        "pipe.txt",
        "/dev/zero",
        "zero",
        "link.txt",
        str(outside),
        os.path.relpath(outside, root),
    ]
    reads = " + ".join(f"open({path!r}).read()" for path in paths)
    project.write({"bad.py": sending(f"import a, pipe, loop.loop.a\nX = {reads} + a.x + pipe.x")})
    assert checked(project) == [FOUND]
    shown = project.run("explain", "--output-format", "json").stdout
    assert "not part of the project" in shown and "SECRET" not in shown


@pytest.mark.parametrize("fault", ["stall", "crash"])
def test_a_file_that_kills_or_stalls_the_parser_is_one_error(project, monkeypatch, fault):
    plain = parse.lower

    def faulty(source):
        if "# fatal" in source:
            os._exit(1) if fault == "crash" else time.sleep(600)
        return plain(source)

    monkeypatch.setattr(parse, "lower", faulty)
    monkeypatch.setattr(workers, "STALL_SECONDS", 3 if fault == "stall" else 60)
    project.write(
        {"bad.py": "X = 1  # fatal", "good.py": CLOCK, "a.py": sending("from bad import X")}
    )
    assert project.verdicts() == ["PFX901 error bad.py:1", FOUND]
    monkeypatch.undo()
    assert project.verdicts() == [FOUND]  # the fault has passed, and the cache did not keep it


@pytest.mark.parametrize("fault", ["error", "stall", "crash"])
def test_an_internal_fault_names_its_place_and_spares_the_rest(project, monkeypatch, fault):
    plain = expressions.evaluate

    def faulty(run, node):
        if run.frame.module.path.endswith("bad.py"):
            time.sleep(600 if fault == "stall" else 0)
            os._exit(1) if fault == "crash" else {}["oops"]
        return plain(run, node)

    monkeypatch.setattr(expressions, "evaluate", faulty)
    monkeypatch.setattr(workers, "_PATIENCE", 1)
    monkeypatch.setattr(workers, "STALL_SECONDS", 3 if fault == "stall" else 60)
    project.write({"bad.py": CLOCK, "good.py": CLOCK})
    result = project.run("check", "--output-format", "concise")
    assert result.exit_code == 2 and "good.py:7" in result.stdout
    assert ("bad.py:10" if fault == "error" else "bad.py") in result.stderr
    monkeypatch.undo()
    assert project.verdicts() == ["PFX101 error bad.py:7", FOUND]
