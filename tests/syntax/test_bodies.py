"""A file whose bodies are parsed one by one is the file that was parsed whole."""

import libcst
import pytest
from samples import app

from prefixlint.source.module import Module
from prefixlint.source.syntax.bodies import long_bodies, skeleton
from prefixlint.source.syntax.parse import parse

LONG = "text = 'é→" + "word " * 50 + "'"
BLANKED = {
    "function": f"def f():\n    {LONG}\n    return text\nx = 1\n",
    "generator": f"async def f():\n\t{LONG}\n\tyield await text\n",
    "method": f"if x:\n  class C:\n    @d\n    def f(s):  # é\n      {LONG};\n    y = 2\n",
    "nested": f"def f():\n    {LONG}\n    def g():\n        yield lambda: text\n",
    "dropped statements": f"def f():\n    pass\n    {LONG}\n    assert text\n",
    "newer syntax": f"def f[T](x):\n    {LONG}\n    return f'{{x['k']}}'\ny = 2\n",
    "one line": f"def undefined(): {LONG}\n",
    "behind another statement": f"def f():\n    pass; {LONG}\n",
    "continued": f"def \\\n f():\n    pass; \\\n        {LONG}\n    return text\n",
    "refused by libcst": f"def e(): return 1\ndef f():\n    {LONG}\n    (x): int = 1\n",
    "bases that libcst refuses": f"def f():\n    {LONG}\n    class C(k=1, *bases): pass\n",
    "too long a sum for libcst": f"def f():\n    {LONG}\n    return {'+'.join('a' * 900)}\n",
}
KEPT = {
    "short": "def f():\n    return 1\n",
    "decorator in brackets": f"def f():\n    @(\n      d)\n    def g(): {LONG}\n",
}


@pytest.fixture
def shown(monkeypatch):
    """The texts that libcst is given."""
    texts, plain = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda text: texts.append(text) or plain(text))
    return texts


@pytest.mark.parametrize("name", BLANKED | KEPT)
def test_the_same_tree_comes_out(name, shown):
    source = (BLANKED | KEPT)[name]
    whole = parse(source)
    bodies = long_bodies(source, whole)
    assert len(bodies) == (name in BLANKED)
    module = Module("app.py", source, skeleton(source, bodies), is_skeleton=True)
    assert ("word" in repr(module.statements)) == (LONG in source and name in KEPT)
    assert repr(module.body) == repr(whole)
    assert shown[-1].startswith("def ") and not any(" " * 20 in text for text in shown)


def test_libcst_gets_only_the_function_that_is_asked_for(shown):
    source = "x = 1\nclass C:\n    def f(s): return 1\n    def g(s): return 2\n"
    module = Module("app.py", source, skeleton(source, []), is_skeleton=True)
    assert not shown
    for _ in range(2):
        assert module.scope_at(source.index("2")).body
    assert shown == ["def g(s): return 2"]


def test_evaluation_reads_what_libcst_parsed(project, monkeypatch):
    """With a libcst that sees a constant in place of the clock, the request has no clock."""
    project.write({"app.py": app("intro()") + "def intro(): return datetime.now()\n"})
    assert any("PFX101 error" in found for found in project.verdicts("--no-cache"))
    plain = libcst.parse_module
    monkeypatch.setattr(
        libcst, "parse_module", lambda text: plain(text.replace("datetime.now()", "datetime"))
    )
    assert not any("PFX101 error" in found for found in project.verdicts("--no-cache"))
