"""The parts of the value-flow graph. Its edges point backwards, to where a value comes from."""

from __future__ import annotations

from enum import Enum, auto

from msgspec import Struct

from prefixlint.flow.calls import Edge
from prefixlint.flow.index.facts import Located
from prefixlint.flow.index.files import Unit
from prefixlint.prompt.request import CauseKind

# What is being sought, and what an edge lets through, as bits of an integer.
CLOCK = 1 << 0
TIME_OF_DAY = 1 << 1  # and not only the date
RANDOM = 1 << 2
ORDER = 1 << 3
DUMP = 1 << 4
DATA = 1 << 5
LIST = 1 << 6  # the list itself, as against a part of one of its items
CALLED = 1 << 7  # a function stands for its result
BLANKS = 1 << 8  # a template's blanks are still to be filled
OFFERED = 1 << 9  # any entry of a table may be printed
ALL = (1 << 10) - 1
TEXT = ALL & ~LIST
MODIFIERS = TIME_OF_DAY | CALLED | BLANKS | OFFERED  # they are nothing to seek on their own

ANY_KEY = "*"  # one that is computed
SOUGHT = {
    CauseKind.CLOCK: CLOCK,
    CauseKind.RANDOM: RANDOM,
    CauseKind.ORDER: ORDER,
    CauseKind.JSON: DUMP,
    CauseKind.DATA: DATA,
    CauseKind.WINDOW: LIST,
}


class Way(Enum):
    COPY = auto()  # it is the value, or holds it
    MIX = auto()  # it is made from the value, and has none of its keys
    ENCODE = auto()  # it is the body of a request, which has the value's keys
    LOAD = auto()  # it is what the value has under a key
    STORE = auto()  # it has the value under a key
    FIELD = auto()  # the same for an object, of which little is printed
    RETURN = auto()  # it is the result of a call
    TEST = auto()  # the value decides it


class Source(Struct, frozen=True):
    kind: CauseKind
    what: str
    doubt: int = 0
    daily: bool = False
    weak: bool = False  # it is usually stable in practice
    in_conversation: bool = False  # it changes while one goes on


WINDOW = Source(CauseKind.WINDOW, "a sliding window")


class Flow(Struct, gc=False):
    origin: Vertex
    way: Way = Way.COPY
    keeps: int = ALL
    doubt: int = 0
    key: str = ""
    call: Edge | None = None
    needs: int = 0
    adds: int = 0


class Vertex(Struct, eq=False, gc=False):
    """A term, a variable of an outer scope, a field of a class, or the result of a function."""

    unit: Unit
    term: object
    at: Located | None = None
    name: str = ""  # that it goes by
    is_shared: bool = False  # any call may have put it there
    flows: list[Flow] | None = None  # worked out on demand, together with `source`
    source: Source | None = None
