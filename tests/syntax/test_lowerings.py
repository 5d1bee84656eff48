"""`ast` and libcst give the same IR, offsets included."""

import sys

import pytest
from support import REPOSITORY

from prefixlint.source.syntax import cst_statements, ir, python
from prefixlint.source.syntax.parse import Fault, parse

EXPRESSIONS = [
    *("(a).b", "((a))(b)[c]", "a . b", "(  # ) é\n a  # (\n)", "é + ﬁ.ﬁ(ﬁ=1)", "i if f else n"),
    *("()", "(a,)", "((a), (b))", "((a, b))", "(a, *b, *(c))", "[(*a, b), ]", "{a, }", "{}"),
    *("{**a, b: c, **(d),}", "a[b,]", "a[(b, c)]", "a[*b]", "a[(b), (c)]", "a[(b := 1)]"),
    *("a[:]", "a[::]", "a[ b : ]", "a[:b:]", "a[::(b)]", "a[b:c, ..., ::d]", "a[b:,]"),
    *("f(a, k=1, *b, **c,)", "f((a), * (b), k = (c))", "f( a for a in b )", "f((a for a in b), c)"),
    *("[a async for a, in b if c if (d) for e in f]", "{a for a in b}", "{a: b for (a, b) in c}"),
    *("a + b + c - d", "(a + b) + c", "a + (b + c)", "a ** b ** c", "(a ** b) ** c", "a*-b"),
    *("a // b % c @ d << e >> f & g ^ h | i", "a or b or c and d", "(a or b) or c", "not not a"),
    *("a < b <= c != d == e>=f>g", "a not  in b is not c in d is e", "a is (not b)", "a in inner"),
    *("-1", "- (1.5)", "--1", "-True", "+1", "~a", "-1j", "0x_ff", "1_0", "00", "1e400", "1 .real"),
    *(str(2**63), "None", "...", "await (a)", "(yield)", "(yield a, b)", "(yield from (a))"),
    *("lambda: (yield)", "lambda a, /, b=1, *, c, **d: (a)", "lambda *a, b=lambda: 1,: 2"),
    *(r"'a\n\x41\101\N{BULLET}\u00e9\q\é'", r"R'\n'", r"b'\xc3' B'\xa9\u00e9'", r"'\ud800'"),
    *("u'a' \"b\"", "('a'  # 'b'\n '#')", "'''a\\\nb\n'''", "f''", "'' f''", "'a' f'b' 'c'"),
    *("f' # {a} # {b}#'", "f'{{a}} {{{b}}}'", "f'{ a !r}{b!s}{c!a:>9}'", "f'{a:{b}.{c}f} {d:}'"),
    *("f'{a=} {b = !s} {c=:>3} {d=:}'", "f'{a:#x} {b: >3} {c:=3} {d!=e}'", "f'{(a := 1)}'"),
    *(r"f'\N{BULLET}{a}\t\é\x7b\x7b'", r"rf'\n{a}\d'", "f'é{f\"é{a}\"}é{b}'", "f'{ {a: b}[a] }'"),
    *("f'''é\n  {a(b)} {c(\n d)}\n{\n e\n}'''", "('é'\n  f'{a}' f'{a}')", "f'''a\\\n {b}'''"),
]
STATEMENTS = [
    *("", "# only a comment", "a = b = c,", "(a) = *b, c", "a: int", "a.b: 'list[C]' = 1"),
    *("a: 'not valid('", "a: ('B' '.c')", "a **= 1; b >>= -2; c //= 3; d @= e;", "(a); (b)"),
    *("del a, (b), c[0],", "del (a, b)", "del (a)", "global a, b", "a = \\\n  1", "\fa\n\f\nb"),
    *("import a.b, c . d as e", "from . import *", "from ...a.b import (c as d, e,)"),
    *("raise", "raise a from b", "assert a, b", "match = case = type = lazy = 1", "match(a)"),
    "if a: b;\nelif c: pass\nelse:\n  if d: e\n  else: f;  # end\n\n# more\n",
    "if a: b\nelse:\n  if c: d\n  pass",
    "if a:\n  if b: c\nelif d: e\nelifs = 1",
    "for a, b in c, d:\n\tcontinue\nelse: pass\nwhile (a): break\nelse: b",
    "try: a\nexcept (B, C) as d: e\nexcept: raise\nelse: f\nfinally: g",
    "try: a\nexcept* B as c: d",
    "with a as b, c: d\nwith (a as b, c,): d\nwith (a, b): c\nwith (a, b) as c: d\nwith (a): b",
    "with (a).b as (c, d), (e): f",
    "@a\n@(b)(c)\nasync  def d(e, /, f: 'G' = 1, *h: *I, j, **k: L,) -> 'M':\n  return",
    "async def f():\n  async with a: yield\n  async for b in c: return d, e",
    "def f():\n  assert (yield)\n  def g(a=1): nonlocal b\ndef ﬁ(): return ﬁ",
    "def f():\n  def g(a=(yield)): pass",
    "@a\nclass B(C, *(d), k=1, **e): pass\nclass F(): g = 1\nclass H:\n  '''i'''",
    """match a, b:
        case 1 | -2 | (3) | 1 + 2j | 'a' 'b' | c.d | None | (True): pass
        case [a, *b] | (a, *_) | () | [] | ([a]) | ((a,)) if a: c
        case a, (b as c), : d
        case *a, b: d
        case {'a': b, c.d: [e], **f,} | {} | {**g}: h
        case A(b, (c), d=1, e=F(),) | (g.H()) as i: j;
        case ((1 | 2) as a): pass
        case (_): pass
    """,
]
# Each with the names that its IR holds. Where `ast` knows the syntax, both are compared too.
NEWER = {
    "type A[T] = list[T]\nb": "b",
    "def f[T: (A, B), *U, **V](a=b): pass\nclass C[T](D): e": "b D e",
    "class C[T = A, *U = *B, **V = [C]]: d": "d",
    "try: a\nexcept B, C: d": "a d",
    "f'{a['k']:{b}} {f'{c}' # }\n}' f'{'\\n'.join(d)}'": "a b c d",
    "t'{a!r:>{b}} {c=}'": "a b c",
    "lazy import a\nlazy from b import c\nd": "d",
    # Python 3.11 accepts these, but gives them wrong columns.
    "f'{a, b} {c,}'": "a b c",
    "x = f'''  {a(f\"\"\"{b}\n{c}\"\"\", d)}'''": "x a b c d",
}
INVALID = [
    "def f(:",
    "a = 0777",
    "b'é'",
    r"'\N{nonesuch}'",
    r"f'\N{nonesuch}'",
    "f(a=1, b)",
    "t'' ''",
]
FOLDERS = ["src", "tests", "benchmarks", "examples"]


def assert_same(source):
    ours, theirs = cst_statements.lower(source, source), python.lower(source)
    assert repr(ours).split("start=") == repr(theirs).split("start=")


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions(expression):
    assert_same(f"async def f():\n  é = {expression}\n  {expression}  # end\n")


@pytest.mark.parametrize("source", STATEMENTS)
def test_statements(source):
    assert_same(source)


@pytest.mark.parametrize("source", NEWER)
def test_syntax_that_only_libcst_may_know(source):
    names = [node for node in ir.walk(parse(source)) if type(node) is ir.Name]
    assert [name.id for name in names] == NEWER[source].split()
    assert all(source[name.start : name.end] == name.id for name in names)
    if sys.version_info >= (3, 14) and "lazy" not in source:
        assert_same(source)


@pytest.mark.parametrize("source", INVALID)
def test_what_both_refuse_is_a_fault_on_its_row(source):
    fault = parse(f"a = 1\n{source}\n")
    assert isinstance(fault, Fault) and fault.row == 2


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_sources_of_this_repository(folder):
    paths = sorted((REPOSITORY / folder).rglob("*.py"))
    assert paths
    for path in paths:
        source = path.read_text(encoding="utf-8")
        assert repr(cst_statements.lower(source, source)) == repr(parse(source)), path
