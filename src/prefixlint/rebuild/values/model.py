"""Abstract values: what the evaluator knows in place of a Python object.

Code that runs at every step tests them with `type(x) is`, since `isinstance` on a struct takes
several times as long.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, Final, Literal, NamedTuple

from msgspec import Struct, field

from prefixlint.findings import RepairKind, Span
from prefixlint.prompt.request import CauseKind, Guard, Lifetime
from prefixlint.source.module import Module, Scope
from prefixlint.source.syntax.ir import Node

ALWAYS: Guard = frozenset()
# When something happens, as a path of counters. A call that is evaluated late keeps its place.
Time = tuple[int, ...]
IMPORT_TIME, SETUP_TIME, REQUEST_TIME = 0, 1, 2
SELF = "%self"  # names the parameter that is the receiver, whatever a method calls it

# How a block ends.
FALLS: Final = 0
LEAVES: Final = 1  # by `return`, `break` or `continue`
RAISES: Final = 2


class Unique(Struct, eq=False):
    """Compared by identity, as the evaluator's objects are what they stand for."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # the whole graph would take for ever


class Site(Struct, frozen=True, gc=False):
    module: Module
    start: int
    end: int

    @property
    def span(self) -> Span:
        return self.module.span(self.start, self.end)

    @classmethod
    def of_name(cls, scope: Scope) -> Site:
        start = scope.function.name_start if scope.function else max(scope.start, 0)
        return cls(scope.module, start, start + len(scope.name))

    def between(self, start: int, end: int) -> Site:
        return Site(self.module, start, end)

    @property
    def text(self) -> str:
        """The source, shortened to fit in a message."""
        text = " ".join(self.module.source[self.start : min(self.end, self.start + 400)].split())
        return text if len(text) <= 48 else text[:45] + "..."


class Origin(Unique):
    """Where a value that varies is born."""

    kind: CauseKind
    what: str
    site: Site
    born: Context
    lifetime: Lifetime
    weak: bool = False
    consumed: Site | None = None  # where an unordered collection is first read in order
    repair: tuple[RepairKind, bool, str] | None = None  # kind, whether it is safe, argument
    guard: Guard = ALWAYS


class Loop(Unique):
    site: Site
    frame: Frame
    origins: tuple[Origin, ...] = ()  # of the order in which it meets its items
    assigned: frozenset[str] = frozenset()
    sends: bool = False  # each pass sends a new request
    rehearsal: bool = False
    repeating: bool = False  # one pass stands for any number
    exits: bool = False  # it may stop early
    over_indices: bool = False  # that a helper picks, which are few
    per_file: bool = False  # it sends, and each pass has a prompt file of its own
    outlives: bool = False  # not a loop, but a closure that is called again and again
    entry: Guard = ALWAYS
    data: list[Value] = field(default_factory=list)  # its variable and counters
    items: tuple[Value, ...] = ()  # that it runs over, if it sends nothing
    concurrent: Site | None = None
    schedule: Site | None = None
    period: float | None = None


class Context(Struct, frozen=True):
    """Where and when evaluation stands."""

    guard: Guard = ALWAYS
    lifetime: Lifetime = Lifetime.REQUEST  # of a clock that is read here
    loops: tuple[Loop, ...] = ()
    functions: tuple[Scope, ...] = ()
    calls: tuple[Site, ...] = ()  # those that lead towards the request
    time: Time = (REQUEST_TIME,)
    held: tuple[Value, ...] = ()  # the context managers and executors around the request
    on_path: bool = True  # the running function is on the route, or on a candidate's path
    is_aside: bool = False  # a caller or a writer is run, only for what it passes or writes


class Value(Unique):
    pass


class Const(Value):
    value: Any


NONE, TRUE, FALSE, EMPTY = Const(None), Const(True), Const(False), Const("")
ABSENT = Const(Ellipsis)  # in place of a key or name that is not set


class Piece(NamedTuple):
    """A value as it stands in a text."""

    value: Value
    site: Site | None = None
    prose: bool = False  # the text around it has words of its own


class Text(Value):
    parts: tuple[str | Piece, ...]


class Choice(Value):
    options: list[tuple[Guard, Value]]


class _Changeable(Value, kw_only=True):
    # Calls not yet evaluated that may change this value, each with the attribute path it uses.
    pending: list[tuple[Lazy, tuple[str, ...]]] = field(default_factory=list)
    kept: bool = False  # it outlives the request


class Mutable(_Changeable):
    site: Site
    born: Context


class Lazy(Mutable):
    """Work that is put off until its result, or its effect, is needed."""

    thunk: Callable[[], Value] | None
    result: Value | None = None
    inputs: tuple[Value, ...] = ()
    owner: Value | None = None  # with `key`: it is an attribute or item of this
    key: str = ""
    symbol: str = ""  # it compares its two inputs by this
    is_call: bool = False
    is_write: bool = False  # it is an assignment that waits for its target


class Item(Unique):
    value: Value
    guard: Guard = ALWAYS
    stored: bool = False  # it was added to a history
    added_at: Site | None = None


class Seq(Mutable):
    items: list[Item]
    kind: str = "list"
    origins: tuple[Origin, ...] = ()  # of its order, or of a window onto it
    aged: bool = False  # it has a stretch for what earlier requests added
    full: bool = False  # it has reached the limit on items


class Write(NamedTuple):
    key: Site
    value: Site
    guard: Guard
    loops: tuple[Loop, ...]
    spelled: Write | None = None  # where the key and value stand, if they are merged in here


class Map(Mutable):
    entries: dict[Any, Value] = field(default_factory=dict)
    writes: dict[Any, list[Write]] = field(default_factory=dict)
    extra: list[tuple[Value, Item]] = field(default_factory=list)  # under unknown keys
    rest: Unknown | None = None  # what it holds besides
    origins: tuple[Origin, ...] = ()  # of its order


class Written(NamedTuple):
    """What a function puts into a field, a global or a table."""

    key: Value | None
    value: Value
    origins: tuple[Origin, ...] = ()  # of the order in which that happens


class Type(Enum):
    """What is known of an unknown value's type."""

    ANY = auto()
    STR = auto()
    INT = auto()
    NEGATIVE = auto()  # an integer below zero
    KEY = auto()  # of a dict
    LIST = auto()
    DICT = auto()
    SET = auto()
    SET_OF_STR = auto()
    DICT_OF_SETS = auto()
    SCHEMA = auto()  # data whose order the source fixes
    DATE_AND_TIME = auto()  # the two halves of a timestamp
    OTHER = auto()  # another built-in type


class Parameter(Unique):
    scope: Scope
    name: str


class Member(Unique):
    owner: Unknown
    name: str


class Entry(Unique):
    owner: Unknown
    key: object


class Element(Unique):
    """Any item of a list."""

    owner: Unknown | None = None


class CallResult(Unique):
    owner: Unknown  # what was called
    arguments: Call


class Reformatting(Unique):
    """The result of a method that shows its object, such as `strip`."""

    owner: Unknown


class Comparison(Unique):
    symbol: str
    left: Value
    right: Value


class TypeTest(Unique):
    """Whether a value is of some type or has some attribute."""

    class_name: str = ""


class Pick(Unique):
    """Whether an index that is not known means a certain item."""


class Position(Unique):
    of: Value


class Length(Unique):
    of: Value


class FromEnd(Unique):
    """An index, counted back from the length of a list."""

    count: Value


class Reply(Unique):
    """What the model answers."""


class Input(Unique):
    """Request data by its source: an item of a queue, or what the configuration declares."""

    is_stored: bool = False  # the code that begins each turn has put it in a field


class Schema(Unique):
    """That of one of the project's models."""

    most_tokens: int | None


class Counter(Unique):
    """A number that a loop changes."""

    initial: float | None = None


class Dump(Unique):
    of: Value
    is_sorted: bool
    exact: Value | None = None  # the text, where the value is fully known


class Ordering(Unique):
    """No text, only the fact that what stands around it is in an unstable order."""


class Gap(Unique):
    """Work that was not done, as against a value that cannot be known."""


Via = (
    Parameter | Member | Entry | Element | CallResult | Reformatting | Comparison | TypeTest | Pick
    | Position | Length | FromEnd | Reply | Input | Schema | Counter | Dump | Ordering | Gap
)  # fmt: skip
_OWNED = frozenset({Member, Entry, Element, CallResult, Reformatting})


class Unknown(Mutable):
    reason: str
    deps: tuple[Value, ...] = ()
    via: Via | None = None  # how it came about
    type: Type = Type.ANY
    name: str = ""  # the dotted path by which it is reached, with `()` for a call
    external: bool = False  # `name` begins at a library

    # What shows when it is printed.
    carries: bool = False  # the text of its dependencies
    hidden: tuple[Value, ...] = ()  # all but these
    offered: tuple[Value, ...] = ()  # to a template that is not known, which may print any of them
    ordered: bool = True  # and the order of a collection among them
    daily: bool = False  # only the date of any clock among them
    flat: bool = False  # no mapping, at any depth

    # How often it changes.
    pure: bool = False  # it is decided by its dependencies alone
    origins: tuple[Origin, ...] = ()
    lifetime: Lifetime = Lifetime.UNKNOWN
    volatile: bool = False  # it is a clock or an id, and so is every part of it
    is_options: bool = False  # a framework's table of them, as a graph's `config` is
    fresh: bool = False  # it is `kept` only from now on, and was not before

    # What can be found out on demand.
    default: Value | None = None  # of a setting
    source: Value | None = None  # what callers or writers give, or an object of its annotated class
    supply: Callable[[str], Value] | None = None  # the `source` of each member and entry
    view: Value | None = None  # its items, should it turn out to be a list

    # What has been made of it so far.
    members: dict[str, Value] = field(default_factory=dict)
    entries: dict[object, Unknown] = field(default_factory=dict)
    shape: Seq | Map | None = None  # once it is used as a list or dict

    @property
    def owner(self) -> Unknown | None:
        """What it is an attribute, item or result of."""
        via: Any = self.via
        return via.owner if type(via) in _OWNED else None

    @property
    def call(self) -> Call | None:
        return self.via.arguments if type(self.via) is CallResult else None

    @property
    def parameter(self) -> Parameter | None:
        return self.via if type(self.via) is Parameter else None

    @property
    def last_name(self) -> str:
        """`Agent`, for `agents.Agent` and for the result of calling it."""
        return self.name.removesuffix("()").rpartition(".")[2]


class Link(Unique):
    """One function on the way to a sink. It runs at once, and only as far as its stops."""

    scope: Scope
    stops: frozenset[Node]
    arrive: Callable[[Node], Value]  # evaluates a stop
    on_way: frozenset[Node]  # the stops, and the nodes that hold one
    idle: frozenset[Node]  # the loops that have no say in the stops
    next: Link | None = None
    probing: bool = (
        False  # it leads to a call or a write whose values are wanted, and sends nothing
    )
    is_reused: bool = False  # a stop that lies ahead may see what it leaves behind or returns
    entered: int = 0
    arguments: dict[str, Value] = field(default_factory=dict)  # as it was last called


class Exit(NamedTuple):
    kind: Literal["return", "break", "continue"]
    guard: Guard
    value: Value = NONE
    variables: dict[str, Value] | None = None


class Frame(Unique):
    module: Module
    scope: Scope
    locals: dict[str, Value]
    parent: Frame | None = None  # of the enclosing function
    link: Link | None = None
    owner: Class | None = None
    me: Value | None = None
    exits: list[Exit] = field(default_factory=list)
    outer: dict[str, bool] = field(default_factory=dict)  # `global` (true) and `nonlocal` names
    sink: Seq | Map | None = None  # what `yield` and comprehensions add to
    position: int = 1 << 30  # of the top-level statement that is running
    template: bool = False


class Func(Value):
    scope: Scope
    frame: Frame  # where it was defined
    owner: Class | None = None
    me: Value | None = None
    wrapped: Value | None = None  # what its decorators made of it
    defaults: dict[Node, Value] = field(default_factory=dict)
    results: dict[tuple[object, ...], Value] = field(default_factory=dict)  # under a cache


class Class(Value):
    scope: Scope
    bases: list[Value]
    members: dict[str, Value] = field(default_factory=dict)
    annotations: dict[str, Node] = field(default_factory=dict)
    frame: Frame | None = None
    lineage: list[Class] | None = None
    foreign: tuple[str, ...] = ()  # the last names of its bases outside the project
    symbolic: dict[bool, Obj] = field(default_factory=dict)  # one for probes, and one for the rest
    enumerated: dict[str, Obj] = field(default_factory=dict)
    overriders: dict[str, list[Class]] = field(default_factory=dict)
    writes: dict[str, frozenset[str]] = field(default_factory=dict)  # the fields of each method


class Obj(Mutable):
    cls: Class
    fields: dict[str, list[tuple[Time, Guard, Value]]] = field(default_factory=dict)
    stands_for: Unknown | None = None  # set where its construction was not seen
    initialised: bool = True
    attributes: dict[str, Value] = field(default_factory=dict)  # worked out once
    aged: dict[str, Value] = field(default_factory=dict)  # fields, after what their writers did
    forwarded: set[tuple[Lazy, Value]] = field(default_factory=set)  # effects, to fields' values
    narrowed: dict[Scope, Obj] = field(default_factory=dict)  # as an instance of each subclass


class ModuleRef(Value):
    path: str


class Native(Value):
    """An object of a library that is modelled by hand."""

    kind: str
    data: Any = None
    call: Callable[[Call], Value] | None = None
    member: Callable[[str, Site], Value | None] | None = None
    at_once: bool = False  # a call to it needs the running frame, so it is never deferred


class Call(Unique):
    site: Site
    args: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    sites: dict[int | str, Site] = field(default_factory=dict)  # of the arguments
    key_sites: dict[str, Site] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)  # `**` arguments not yet unpacked
    more: Value | None = None  # a `*` argument of unknown length
    open: Unknown | None = None  # a `**` argument with unknown keys

    def get(self, position: int | None, *names: str) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), None)

    def site_of(self, *keys: int | str) -> Site:
        return next((self.sites[key] for key in keys if key in self.sites), self.site)

    @property
    def values(self) -> tuple[Value, ...]:
        if not self.keywords and not self.spread and self.more is None:
            return tuple(self.args)
        more = [self.more] if self.more else []
        return (*self.args, *self.keywords.values(), *self.spread, *more)

    @property
    def written(self) -> tuple[Value, ...]:
        """The arguments that the call itself spells out, as against those of a `**` table."""
        site = self.site
        own = (
            k
            for k, at in self.key_sites.items()
            if at.module is site.module and site.start <= at.start < site.end
        )
        return (*self.args, *(self.keywords[key] for key in own if key in self.keywords))

    def shifted(self, count: int, leading: tuple[Value, ...] = ()) -> Call:
        """The call without its first `count` positional arguments, and with `leading` in front."""
        step = len(leading) - count
        sites = {k + step if isinstance(k, int) else k: s for k, s in self.sites.items()}
        args = [*leading, *self.args[count:]]
        keywords, spread = dict(self.keywords), list(self.spread)
        return Call(self.site, args, keywords, sites, self.key_sites, spread, self.more, self.open)


def settled(value: Value) -> Value:
    """The value behind any deferred work that is already done."""
    while type(value) is Lazy and value.result is not None:
        value = value.result
    return value


def leaves(value: Value, most: int = 200) -> list[Value]:
    """Each alternative once, whatever its guard. Choices share parts, so a plain walk explodes."""
    queue, seen = [settled(value)], set[Value]()
    for current in queue:
        if type(current) is Choice and len(queue) < most:
            for _, option in current.options:
                while type(option) is Lazy and option.result is not None:
                    option = option.result
                if option not in seen:
                    seen.add(option)
                    queue.append(option)
    return [current for current in queue if type(current) is not Choice]


def keep(value: Value) -> None:
    """Mark a value, and all in it, as outliving the request."""
    value = settled(value)
    if type(value) is Choice:
        for _, option in value.options:
            if type(option) is not Choice:
                keep(option)
    elif isinstance(value, Mutable) and not value.kept:
        value.kept = True
        if type(value) is Unknown:
            value.fresh = True
        elif type(value) is Seq:
            for item in value.items:
                keep(item.value)
        elif type(value) is Map:
            for entry in value.entries.values():
                keep(entry)


def constant(value: Value | None, kind: type | tuple[type, ...]) -> Any:
    """The Python value of a constant of that type, or None."""
    if type(value) is Const and isinstance(value.value, kind):
        return value.value
    return None


def type_of(value: object) -> Type:
    return value.type if type(value) is Unknown else Type.ANY


def via_of(value: Value | None) -> Via | None:
    return value.via if type(value) is Unknown else None


def is_unsettled(value: Value) -> bool:
    """Whether it takes work to tell what kind of value this is."""
    if type(value) is Unknown:
        return value.source is not None and value.shape is None
    return type(value) is Lazy or type(value) is Choice


def is_open(value: Value) -> bool:
    """Whether looking at the value could mean more work, which is then put off."""
    if type(value) is Lazy or type(value) is Choice:
        return True
    for effect, _ in getattr(value, "pending", ()):
        if effect.thunk:
            return True
    return type(value) is Unknown and value.source is not None and value.shape is None
