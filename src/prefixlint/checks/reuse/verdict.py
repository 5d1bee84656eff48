"""What is said of one request: how much of it a later one reads, and what that rests on."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from prefixlint.findings import Finding, Span
from prefixlint.prompt.request import Request, Section


class State(StrEnum):
    CACHED = "cached"
    PARTLY = "partly cached"
    NOT = "not cached"
    UNKNOWN = "cannot tell"


class Point(NamedTuple):
    position: int  # of a block
    offset: int = 0  # of a part within it


class Reason(Struct, frozen=True):
    text: str
    span: Span | None = None
    code: str | None = None  # of the rule


class UnknownValue(Struct, frozen=True):
    what: str
    section: Section
    span: Span | None


class Verdict(Struct, frozen=True):
    state: State
    reason: Reason
    end: Point = Point(0)  # of what a later request can read, were it long enough
    findings: tuple[Finding, ...] = ()
    paths: tuple[Span, ...] = ()  # of the findings that the rebuilt request does not show
    doubts: tuple[Reason, ...] = ()  # the flows into it that `check` keeps quiet about
    unknown: tuple[UnknownValue, ...] = ()  # what is taken not to vary
    assumes: tuple[str, ...] = ()  # what the state rests on, beside the unknown values
    settled_by: str | None = None  # what to do about `cannot tell`
    needs_size: bool = False  # only its length keeps it from being cached, or partly so

    @property
    def label(self) -> str:
        is_hedged = {
            State.CACHED: self.assumes or self.unknown,
            State.NOT: self.assumes,
        }.get(self.state)
        return f"probably {self.state}" if is_hedged else str(self.state)


class Judged(NamedTuple):
    request: Request
    verdict: Verdict

    @property
    def spans(self) -> list[Span]:
        return [*self.request.spans, *self.request.cause_spans, *self.verdict.paths]
