"""What one run evaluates, and what it gives back. All of it is plain data, fit for the cache."""

from enum import Enum

from msgspec import Struct

from prefixlint.findings import Span
from prefixlint.flow.graph import Caller, CallSite
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import Cause, Request
from prefixlint.source.module import Place


class Kind(Enum):
    CALL = "call"  # of an SDK
    MARKING = "marking"  # a function that writes markers into what it is given
    TALLY = "tally"  # a function whose markers are counted, and which is not run
    # One part of a request that is not seen to reach a call:
    SYSTEM = "system"
    MESSAGE = "message"  # system text that may as well be a notice within a conversation
    TOOLS = "tools"
    TURN = "turn"
    KEY = "key"


class Sink(Struct, frozen=True, array_like=True):
    kind: Kind
    place: Place
    site: CallSite | None = None  # what is evaluated
    sends: bool = False  # and does not merely build


class Route(Struct, frozen=True, array_like=True):
    sink: Sink
    callers: tuple[Caller, ...] = ()  # nearest first
    path: tuple[Place, ...] = ()  # the functions that its candidates run through
    data: tuple[Cause, ...] = ()  # the request data that they show

    @property
    def places(self) -> list[Place]:
        return [self.sink.place, *(caller.place for caller in self.callers)]

    @property
    def head(self) -> Place:
        return self.places[-1]


class Outcome(Struct, array_like=True):
    requests: list[Request] = []
    open_parameters: list[str] = []  # of the head: all that the prefix depends on
    dead: list[Span] = []  # branches on the path that were never taken, and dumps of no mapping
    steps: int = 0
    entered: bool = False  # the sink's function was reached
    is_notice: bool = False  # what was read is too short for a prompt
    surplus: Candidate | None = None  # of markers
    failure: str = ""


class Found(Struct, array_like=True):
    """What all the runs on a project come to."""

    requests: list[Request]
    candidates: list[Candidate]
