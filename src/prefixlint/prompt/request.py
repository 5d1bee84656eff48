"""A request as the provider would see it, rebuilt from source. This is all that rules read."""

from collections.abc import Callable
from enum import StrEnum
from operator import neg
from typing import Literal

from msgspec import Struct

from prefixlint.findings import Repair, Span, Step

# The branches that lead to something, as signed ids: `-n` is the other side of branch `n`.
Guard = frozenset[int]
Section = Literal["tools", "system", "messages"]
Dialect = Literal["anthropic", "openai", "converse", "gemini", "any"]


def compatible(first: Guard, second: Guard) -> bool:
    return second.isdisjoint(map(neg, first))


class Lifetime(StrEnum):
    """How often a value changes, from never to always."""

    FIXED = "fixed"
    DEPLOY = "deploy"
    DAY = "day"
    UNKNOWN = "unknown"
    PROCESS = "process"
    CONVERSATION = "conversation"
    REQUEST = "request"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {lifetime: rank for rank, lifetime in enumerate(Lifetime)}


class Blur(StrEnum):
    """The limits past which a branch is left open."""

    ALTERNATIVES = "alternatives"
    CONDITIONS = "steps for conditions"


class CauseKind(StrEnum):
    CLOCK = "clock"
    RANDOM = "random"
    JSON = "json"  # a dump without sorted keys
    ORDER = "order"  # items in an order that nothing fixes
    DATA = "data"  # request data
    SELECTOR = "selector"  # a parameter of the sending function that chooses tools
    CALLER = "caller"  # what a route or task is given, which differs by user
    WINDOW = "window"  # the oldest turns are dropped
    EDIT = "edit"  # an earlier turn is changed
    PREPENDED = "prepended"  # each turn puts one more copy of a message in front
    UNSTORED = "unstored"  # the last turn is stored otherwise than it is sent
    MARKERS = "markers"  # more of them than a request takes
    GROWTH = "growth"  # computed from the growing history


BIRTHS = {
    CauseKind.CLOCK: "{what} is read here",
    CauseKind.RANDOM: "{what} is made here",
    CauseKind.JSON: "keys are written in the order in which they were added",
    CauseKind.ORDER: "{what} is not fixed",
    CauseKind.DATA: "{what} differs from one request to the next",
    CauseKind.SELECTOR: "{what} is a parameter of the sending function",
    CauseKind.CALLER: "{what} differs from one caller to the next",
    CauseKind.WINDOW: "the oldest messages are dropped here",
    CauseKind.EDIT: "an earlier message is changed here",
}


class Cause(Struct, frozen=True, omit_defaults=True):
    """One reason for a part of a request to vary."""

    kind: CauseKind
    what: str  # a noun phrase
    lifetime: Lifetime
    birth: Span
    place: Span  # where it enters the prompt
    steps: tuple[Step, ...]  # from the birth on
    guard: Guard = frozenset()
    conditional: bool = False  # it depends on an option whose value is not known
    weak: bool = False  # usually stable in practice, though nothing promises it
    decides: bool = False  # it chooses between values, and is not itself printed
    per_turn: bool = False  # the rounds of one tool loop share it
    from_history: bool = False  # it is read from the latest turn, so it needs no call to be seen
    same_scope: bool = False  # birth and place lie in one function, or it is born at import
    probed: bool = False  # it was found in a caller or writer off the route
    unconfirmed: bool = False  # it rests on work that was not done
    in_prose: bool = False  # it is joined to words, as against passed on by a converter
    in_template: bool = False  # that cannot be read, so the text around it is of unknown size
    repair: Repair | None = None
    entry: Span | None = None  # the outermost expression that brings it into the block's text


class Part(Struct, frozen=True, omit_defaults=True):
    """A stretch of a block: known text, or a hole."""

    text: str | None
    lifetime: Lifetime = Lifetime.FIXED
    guard: Guard = frozenset()
    optional: bool = False
    causes: tuple[Cause, ...] = ()
    reason: str = ""  # what a hole stands for, or why the text is only assumed
    most_tokens: int | None = None  # of a hole whose size has a bound


class Marker(Struct, frozen=True, omit_defaults=True):
    span: Span
    placed_by: Literal["block", "top-level", "framework"] = "block"
    key: str = "cache_control"  # as written
    type: str | None = None  # None where it is not known
    ttl: str | None = None  # "" for the default, None where it is not known
    guard: Guard = frozenset()
    conditional: bool = False
    options: Guard = frozenset()  # the part of `guard` that is not tested item by item
    count: Literal["one", "some", "unbounded", "piles up"] = "one"
    bound: int = 1  # how many there are at most, where a slice or a countdown says so
    bounded_by: Span | None = None  # markers under one bound share it
    picks: tuple[Span, ...] = ()  # where each of the indices that it is written at is chosen
    loop: Span | None = None  # the innermost one in which it is written
    key_span: Span | None = None
    spelled: Span | None = None  # its key and value, which may be merged into blocks elsewhere
    act: int = 0  # numbers its write, which may show in several alternatives of one request
    copied: bool = False  # from an input that is not known to have one
    nested: bool = False  # inside a tool result's content
    on_message: bool = False  # beside `content`, not inside it
    on_last: bool = False  # its block was picked as the last of a list
    stays_on_tool: bool = False  # it is left on the last tool of a stored list that can grow
    may_be_empty: bool = False  # the source shows that its text can be, and tests for no such thing


class LostMarker(Struct, frozen=True):
    span: Span
    loss: Step


class Block(Struct, frozen=True, omit_defaults=True):
    section: Section
    parts: tuple[Part, ...] = ()
    role: str | None = None
    type: str = "text"  # or "tool", "tool_use", "tool_result", "thinking", "unknown", ...
    markers: tuple[Marker, ...] = ()
    guard: Guard = frozenset()
    optional: bool = False
    repeated: bool = False  # stands for any number of blocks
    message: int = -1  # blocks of one message share this number
    earlier: bool = False  # it was part of an earlier request of the conversation
    in_round: bool = False  # the tool loop of this turn added it
    stored: bool = False  # it stays in a history that later requests send again
    deferred: bool = False  # a tool outside the cache key
    span: Span | None = None


class Setting(Struct, frozen=True, omit_defaults=True):
    """A request's option, such as `model` or `tool_choice`."""

    span: Span
    values: tuple[str, ...] = ()  # the known ones
    complete: bool = False  # there is no other
    causes: tuple[Cause, ...] = ()
    assumed: str = ""  # the setting whose default the value is
    forms: tuple[str, ...] = ()  # of one that varies: all that it may be as JSON, if that is known


class Sending(Struct, frozen=True, omit_defaults=True):
    """How the calls follow one another."""

    loop: Span | None = None
    fan_out: Span | None = None  # where they all start at once, with no call ahead
    schedule: Span | None = None
    period: float | None = None  # seconds between runs that make one call each


class Request(Struct, frozen=True, omit_defaults=True):
    span: Span  # the call, or the message or block that reaches no visible call
    sdk: str
    dialect: Dialect
    blocks: tuple[Block, ...]
    calls: tuple[Step, ...] = ()  # from the outermost caller to the call
    partial: bool = False
    marks_only: bool = False  # it is a list that a function marks, and nothing else of it is known
    platform: str | None = None
    settings: dict[str, Setting] = {}
    model_tests: dict[int, str] = {}  # branches that look for a word in the model's id
    markers: tuple[Marker, ...] = ()  # those that fall on whichever block comes last
    history: tuple[Cause, ...] = ()  # how earlier turns are rewritten
    lost: tuple[LostMarker, ...] = ()
    sending: Sending = Sending()
    # Set if it continues a conversation that the provider holds: the calls that its id comes from.
    continued: tuple[Span, ...] | None = None
    open: bool = False  # unknown keywords, or a framework, may add markers or text
    unmodelled: tuple[str, ...] = ()  # keywords, and functions with `()`, whose effect is not known
    translates: bool = False  # the SDK turns one provider's marker into another's
    drops_surplus: bool = False  # the SDK removes markers past the limit
    limits: tuple[str, ...] = ()  # the budgets that ran out, and the callers or writers skipped

    @property
    def models(self) -> tuple[str, ...]:
        return self.settings["model"].values if "model" in self.settings else ()

    @property
    def births(self) -> set[Span]:
        return {cause.birth for cause in self.causes}

    @property
    def causes(self) -> list[Cause]:
        return [cause for block in self.blocks for part in block.parts for cause in part.causes]

    @property
    def is_blurred(self) -> bool:
        """Whether branches were left open that the source may settle."""
        return any(limit in self.limits for limit in Blur)

    @property
    def is_marked(self) -> bool:
        return bool(self.markers) or any(block.markers for block in self.blocks)

    @property
    def spans(self) -> list[Span]:
        """The call, its callers and its blocks."""
        own = [block.span for block in self.blocks if block.span]
        return [self.span, *own, *(step.span for step in self.calls)]

    @property
    def cause_spans(self) -> list[Span]:
        return [step.span for cause in self.causes for step in cause.steps]

    @property
    def resolved(self) -> bool:
        """Whether it is a whole request, whose tools and system text hold no unknown."""
        prefix = [block for block in self.blocks if block.section != "messages"]
        holes = [p for block in prefix for p in block.parts if p.lifetime is Lifetime.UNKNOWN]
        opaque = bool(self.blocks) and self.blocks[0].type == "unknown"
        return bool(self.blocks) and not (self.partial or self.limits or holes or opaque)


def plainly_placed(requests: list[Request]) -> set[Span]:
    """The markers that whole requests show, each with all the blocks that it may fall on."""
    plain, blurred = set[Span](), set[Span]()
    for request in (request for request in requests if not request.partial):
        spans = (marker.span for block in request.blocks for marker in block.markers)
        (blurred if request.is_blurred else plain).update(spans)
    return plain - blurred


def ties(requests: list[Request]) -> Callable[[Span], bool]:
    """A test of whether a stretch of source holds part of a whole request."""
    whole: dict[str, set[Span]] = {}
    for span in (span for r in requests if not r.partial for span in r.spans):
        whole.setdefault(span.path, set()).add(span)

    def is_tied(span: Span) -> bool:
        start, end = (span.row, span.column), (span.end_row, span.end_column)
        return any(start <= (s.row, s.column) < end for s in whole.get(span.path, ()))

    return is_tied
