"""What the index holds for a function, a class or a module.

An expression is kept as a *term*: where its value may come from, with no regard to order or
branches. A list stands for its items, and a constant is `None`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from prefixlint.source.syntax.ir import Passing


class _Fact(Struct, array_like=True, gc=False, eq=False):
    pass


class Member(_Fact, tag=0):
    owner: Term
    name: str


class Entry(_Fact, tag=1):
    owner: Term
    key: str | None  # None for any item


class Result(_Fact, tag=2):
    call: int  # its position in `Facts.calls`


class Record(_Fact, tag=3):
    """A dict, or a tuple with its positions for keys."""

    entries: list[tuple[str | None, Term]]  # the key is None if it is computed, or "**"


class Union(_Fact, tag=4):
    """Any of these, or a collection of them."""

    terms: list[Term]


class Computed(_Fact, tag=5):
    """Something new that is made from these or chosen by them, such as text."""

    terms: list[Term]


class Source(_Fact, tag=6):
    """Syntax that may break a prefix: a set, a marker, or a cut at the end of a list."""

    term: Term = None


class Imported(_Fact, tag=7):
    module: str
    member: str | None
    level: int


class Defined(_Fact, tag=8):
    scope: int  # its position in the file's scopes


# A string is a variable.
Term = (
    str | Member | Entry | Result | Record | Union | Computed | Source | Imported | Defined | None
)


class Call(_Fact):
    start: int
    end: int
    callee: Term
    arguments: list[tuple[str | None, Term]]  # with the keyword, "*" or "**"
    in_loop: bool


class Write(_Fact):
    """A change to anything but a local variable."""

    start: int  # of the value that is assigned, or of the call that adds it
    end: int
    target: Term
    method: str  # "=", "+=", or the method that is called on the target
    value: Term


class Parameter(_Fact):
    name: str
    passing: Passing
    required: bool


class Facts(_Fact):
    kind: Literal["module", "class", "function"]
    name: str
    start: int
    end: int
    parent: int | None
    parameters: list[Parameter] = []
    decorators: list[str] = []
    bases: list[Term] = []
    bindings: dict[str, list[Term]] = {}
    annotations: dict[str, Term] = {}  # "return" among them
    returns: list[Term] = []
    calls: list[Call] = []
    writes: list[Write] = []
    keys: list[tuple[str, Term]] = []  # of the dicts that it spells out, with their values
    markers: list[int] = []  # the offsets of the values of those that it writes
    removes_marker: bool = False


Mentions = dict[str, list[int]]  # for each name, the positions of the scopes that have it


class Names(_Fact, eq=True):
    """By which a search of the project finds a scope, without loading any other."""

    called: Mentions = {}  # or handed to a call, or a decorator of the scope
    written: Mentions = {}
    defined: Mentions = {}  # in a class
    bases: Mentions = {}
    keys: Mentions = {}
    marking: Mentions = {}  # under "", where a marker is written or removed
    imports: set[str] = set()  # top-level packages
    aliases: dict[str, set[str]] = {}  # other names that a name is given


def parts(term: Term) -> Sequence[Term]:
    """The terms that it holds. Those of a call are in `Facts.calls`."""
    if type(term) is Member or type(term) is Entry:
        return (term.owner,)
    if type(term) is Union or type(term) is Computed:
        return term.terms
    if type(term) is Record:
        return [inner for _, inner in term.entries]
    return (term.term,) if type(term) is Source else ()


def last_names(term: Term) -> list[str]:
    """The names by which a term refers to something: `c` for `a.b.c` and for `c[k]`."""
    if type(term) is str:
        return [term]
    if type(term) is Member:
        return [term.name]
    if type(term) is Imported:
        return [term.member] if term.member else []
    is_held = type(term) in (Entry, Union, Record)
    return [name for inner in parts(term) for name in last_names(inner)] if is_held else []


def access_path(term: Term) -> tuple[Term, tuple[str, ...]]:
    """What a chain of attributes and subscripts begins at, and the names and keys along it."""
    steps = []
    while type(term) is Member or type(term) is Entry:
        if (step := term.name if isinstance(term, Member) else term.key) is not None:
            steps.append(step)
        term = term.owner
    return term, tuple(reversed(steps))
