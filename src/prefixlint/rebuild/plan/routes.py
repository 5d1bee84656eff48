"""What one run evaluates, and what it gives back. All of it is plain data, fit for the cache."""

from enum import Enum
from typing import Literal

from msgspec import Struct

from prefixlint.findings import Step
from prefixlint.flow.graph import Caller, CallSite
from prefixlint.prompt.request import Dialect, Marker, Request
from prefixlint.source.module import Place


class Kind(Enum):
    CALL = "call"  # of an SDK
    WRAPPER = "wrapper"  # the calls of a function that has a summary
    MARKING = "marking"  # a function that writes markers into what it is given
    KEY = "key"  # the value of a body's `prompt_cache_key`
    # A system prompt that is not seen to reach a call:
    LIST = "list"  # a list of messages that holds it
    ADDITION = "addition"  # a call that adds it to a list
    MESSAGE = "message"  # its message, alone
    KEYWORD = "keyword"  # a call that takes it by a telling keyword
    BLOCKS = "blocks"  # a list of marked blocks
    NAMED = "named"  # text under a telling name


# `system` is covered by any marker of the system text, and `late system` stands behind them all.
Role = Literal["tools", "system", "late system", "messages", "turn", "model"]


class Join(Struct, frozen=True, order=True, array_like=True):
    """An expression that puts a value into a text."""

    path: str
    start: int
    end: int
    prose: bool


class Input(Struct, frozen=True, order=True, array_like=True):
    """A parameter, or a part of one, and what it becomes in the request."""

    role: Role
    parameter: str
    path: tuple[str, ...] = ()  # of attributes and keys
    sorts: bool = False
    follows: bool = False  # turns of the wrapper's own stand ahead of it
    joins: tuple[Join, ...] = ()  # by which the wrapper prints it, innermost first
    ahead: str = ""  # the wrapper's own text, back to the input before it
    behind: str = ""  # and to the end of the block, if no other input follows
    perhaps: str = ""  # what else the block has, on some branch


class Summary(Struct, frozen=True, array_like=True):
    """What a wrapper does with its arguments. It is a row of `rules/wrappers.toml`, inferred."""

    function: Place
    inputs: tuple[Input, ...]
    sdk: str = ""
    dialect: Dialect = "any"
    platform: str | None = None
    models: tuple[str, ...] = ()
    markers: tuple[tuple[str, Marker], ...] = ()  # each with the section that it ends
    onward: tuple[Step, ...] = ()  # from there to the SDK's call
    partial: bool = False
    sends: bool = True
    continues: bool = False  # it adds a conversation of its own
    prints_turns: bool = False  # it makes system text of the messages that it is given


class Sink(Struct, frozen=True, array_like=True):
    kind: Kind
    place: Place
    sites: tuple[CallSite, ...] = ()  # what is evaluated
    anchors: tuple[CallSite, ...] = ()  # of each lone prompt: where its request is reported
    sends: bool = False  # and does not merely build
    named: bool = False  # the names around it say that it is a prompt
    summary: Summary | None = None


class SdkCall(Struct, frozen=True, array_like=True):
    """A sink, with the inputs of its function and of those around that."""

    sink: Sink
    inputs: tuple[tuple[Place, Input], ...]


class Route(Struct, frozen=True, array_like=True):
    sink: Sink
    callers: tuple[Caller, ...] = ()  # nearest first
    is_frugal: bool = False  # it gets a part of the usual steps

    @property
    def places(self) -> list[Place]:
        return [self.sink.place, *(caller.place for caller in self.callers)]

    @property
    def head(self) -> Place:
        return self.places[-1]


class Outcome(Struct, array_like=True):
    requests: list[Request] = []
    inputs: list[Input] = []  # of the head, as far as the run showed them
    open_parameters: list[str] = []  # of the head: all that the prefix depends on
    steps: int = 0
    entered: bool = False  # the sink's function was reached
    failure: str = ""
