"""What the index holds for a function, a class or a module.

An expression is kept as a *term*, which says where its value may come from. Each assignment makes a
new version of its variable, as in SSA form. A list stands for its items, and a constant that says
nothing is `None`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from prefixlint.source.syntax.ir import Passing

Role = Literal["system", "tools", "history", "turn", "key"]
Speaker = Literal["system", "user", "other"]
# set: its items have no order. window: its oldest items are dropped. latest: the newest user turn.
# user turns: those of a history. count: a number that goes up.
Form = Literal["set", "window", "latest", "user turns", "count"]


class _Fact(Struct, array_like=True, gc=False, eq=False):
    pass


class Located(_Fact):
    start: int
    end: int


class Local(_Fact, tag=0):
    """One version of a variable, or with no name an expression that is used twice."""

    name: str
    value: int  # its position in `Facts.values`


class Given(_Fact, tag=1):
    """What a caller passes for a parameter."""

    name: str
    default: Term


class Member(Located, tag=2):
    owner: Term
    name: str


class Entry(Located, tag=3):
    owner: Term
    key: str | None  # None where it is computed, from `index`
    index: Term = None
    opens_history: bool = False  # so it is the same for every later turn


class Each(Located, tag=4):
    """The variable of a loop, with the extent of that loop."""

    owner: Term


class Result(_Fact, tag=5):
    call: int  # its position in `Facts.calls`


class Changed(_Fact, tag=6):
    """What a call puts into a variable that it is given."""

    call: int
    name: str


class Record(Located, tag=7):
    """A dict, or a tuple with its positions for keys."""

    entries: list[tuple[str | None, Term]]  # the key is None if it is computed, or "**"


class Union(_Fact, tag=8):
    """Any of these, or a collection of them."""

    terms: list[Term]


class Joined(Located, tag=9):
    """Texts or lists, one after another."""

    terms: list[Term]


class Piece(Located, tag=10):
    """A value where it is printed."""

    value: Term
    prose: bool = False  # the text around it has words of its own
    behind: int = 0  # characters of fixed text that follow it
    daily: bool = False  # its format shows a date and no time


class Computed(_Fact, tag=11):
    """The result of arithmetic or of a test."""

    terms: list[Term]
    is_test: bool = False
    searches: Term = None  # the text in which the test looks for a word


class Chosen(Located, tag=12):
    """A value that is there only if a test passes. Its extent is that of the test."""

    value: Term
    test: Term


class Ordered(Located, tag=13):
    """A value that a loop builds, so that it has the order and the extent of the loop's items."""

    value: Term
    items: Term
    is_passed: bool = False  # to a method that may put it into a list


class Shaped(Located, tag=14):
    value: Term
    form: Form


class Turn(Located, tag=15):
    """A message whose role is written."""

    value: Term
    speaker: Speaker
    body: Term
    leads: bool | None = None  # whether it opens its list; None if no list is seen


class Words(Located, tag=16):
    """A string literal that is short, or is a template."""

    text: str  # empty if it is long
    size: int
    blanks: dict[str, int] = {}  # each placeholder, with the characters that follow it
    clock: tuple[int, int, bool] | None = None  # where it prints one, and whether only the day


class Unlikely(_Fact, tag=19):
    """It is seldom what is printed: the default of a look-up, or the key of a table."""

    value: Term


class Imported(_Fact, tag=17):
    module: str
    member: str | None
    level: int


class Defined(_Fact, tag=18):
    scope: int  # its position in the file's scopes


# A string is a variable of an outer scope.
Term = (
    str | Local | Given | Member | Entry | Each | Result | Changed | Record | Union | Joined | Piece
    | Computed | Chosen | Ordered | Shaped | Turn | Words | Unlikely | Imported | Defined | None
)  # fmt: skip
Arguments = Sequence[tuple[str | None, Term]]  # each with its keyword, "*" or "**"


class Value(Located):
    name: str
    term: Term


class Call(Located):
    callee: Term
    arguments: list[tuple[str | None, Term]]


class Write(Located):
    """A change to anything but a local variable. Its extent is that of the value or the call."""

    target: Term
    method: str  # "=", "+=", or the method that is called on the target
    value: Term


class Seed(_Fact):
    """A value whose shape or name gives it a role in a request."""

    role: Role
    value: int
    doubt: int


class Parameter(_Fact):
    name: str
    passing: Passing
    required: bool


class Facts(Located):
    kind: Literal["module", "class", "function"]
    name: str
    parent: int | None
    parameters: list[Parameter] = []
    decorators: list[str] = []
    bases: list[Term] = []
    values: list[Value] = []
    bindings: dict[str, list[int]] = {}  # the values that are assigned to each variable
    final: dict[str, int] = {}  # its last version, which inner scopes and importers read
    changes: dict[str, list[Term]] = {}  # what is put into each parameter
    lent: dict[str, list[Term]] = {}  # what calls put into each field that they are given
    annotations: dict[str, Term] = {}  # "return" among them
    returns: list[Term] = []
    calls: list[Call] = []
    writes: list[Write] = []
    keys: list[tuple[str, Term]] = []  # of the dicts that it spells out, with their values
    seeds: list[Seed] = []
    markers: list[int] = []  # the offsets of the values of those that it writes
    removes_marker: bool = False


Mentions = dict[str, list[int]]  # for each name, the positions of the scopes that have it


class Names(_Fact):
    """By which a search of the project finds a scope, without loading any other."""

    called: Mentions = {}  # or handed to a call, or a decorator of the scope
    written: Mentions = {}
    defined: Mentions = {}  # in a class
    bases: Mentions = {}
    keys: Mentions = {}
    marking: Mentions = {}  # under "", where a marker is written or removed
    seeded: Mentions = {}  # by role
    imports: set[str] = set()  # top-level packages
    aliases: dict[str, set[str]] = {}  # other names that a name is given


def variable(term: Term) -> str:
    """The name of the variable that a term is, if any."""
    return term if type(term) is str else term.name if type(term) is Local else ""


def held(term: Term) -> Sequence[Term]:
    """The terms whose objects it is, or holds."""
    if type(term) is Union or type(term) is Joined:
        return term.terms
    if type(term) is Entry or type(term) is Each:
        return (term.owner,)
    if type(term) is Record:
        return [inner for _, inner in term.entries]
    if isinstance(term, Chosen | Ordered | Shaped | Turn | Unlikely):
        return (term.value,)
    return (term.default,) if type(term) is Given else ()


def last_names(term: Term) -> list[str]:
    """The names by which a term refers to something: `c` for `a.b.c` and for `c[k]`."""
    if type(term) is str:
        return [term]
    if type(term) is Member or type(term) is Local:
        return [term.name] if term.name else []
    if type(term) is Imported:
        return [term.member] if term.member else []
    return [name for inner in held(term) for name in last_names(inner)]


def known_as(term: Term) -> list[str]:
    """As `last_names`, but `k` for `c["k"]`."""
    if type(term) is Entry and term.key:
        return [term.key]
    if type(term) is Union:
        return [name for inner in term.terms for name in known_as(inner)]
    return last_names(term)


def access_path(term: Term) -> tuple[Term, tuple[str, ...]]:
    """What a chain of attributes and subscripts begins at, and the names and keys along it."""
    steps = []
    while type(term) is Member or type(term) is Entry:
        if (step := term.name if isinstance(term, Member) else term.key) is not None:
            steps.append(step)
        term = term.owner
    return term, tuple(reversed(steps))


def union(*terms: Term) -> Term:
    kept: list[Term] = [term for term in terms if term is not None]
    return Union(kept) if len(kept) > 1 else kept[0] if kept else None
