"""A file whose long bodies are parsed one by one is the file that was parsed whole."""

import pytest

from prefixlint.source.module import Module
from prefixlint.source.syntax.bodies import blanked, long_bodies
from prefixlint.source.syntax.parse import parse

LONG = "text = 'é→" + "word " * 50 + "'"
DEFERRED = {
    "function": f"def f():\n    {LONG}\n    return text\nx = 1\n",
    "generator": f"async def f():\n\t{LONG}\n\tyield await text\n",
    "method": f"if x:\n  class C:\n    @d\n    def f(s):  # é\n      {LONG};\n    y = 2\n",
    "nested": f"def f():\n    {LONG}\n    def g():\n        yield lambda: text\n",
    "dropped statements": f"def f():\n    pass\n    {LONG}\n    assert text\n",
    "newer syntax": f"def f[T](x):\n    {LONG}\n    return f'{{x['k']}}'\n",
}
WHOLE = {
    "short": "def f():\n    return 1\n",
    "one line": f"def f(): {LONG}\n",
    "behind another statement": f"def f():\n    pass; {LONG}\n",
    "continued": f"def f():\n    pass; \\\n        {LONG}\n    return text\n",
    "decorator in brackets": f"def f():\n    @(\n      d)\n    def g(): {LONG}\n",
}


@pytest.mark.parametrize("name", DEFERRED | WHOLE)
def test_the_same_tree_comes_out(name):
    source = (DEFERRED | WHOLE)[name]
    whole = parse(source)
    bodies = long_bodies(source, whole)
    assert len(bodies) == (name in DEFERRED)
    module = Module("app.py", source, parse(blanked(source, bodies)), bodies)
    assert ("word" in repr(module.statements)) == (LONG in source and name in WHOLE)
    assert repr(module.body) == repr(whole)
