"""A path from something that varies to a part of a request, as the flow graph shows it."""

from enum import Enum
from typing import Literal

from msgspec import Struct

from prefixlint.findings import Span
from prefixlint.prompt.request import Cause, CauseKind, Lifetime

# Each guess on a path adds to its doubt: a name, a method that is matched by its name, a field of
# an unknown class, a call that cannot be followed.
SURE = 3  # the most doubt of a path that may block a commit
FOLLOWED = 4  # and of the edges of one that is followed at all
DOUBTFUL = 5  # with the doubt of its source and its length
SHORT = 6  # functions on a path that is plain to see


class Verdict(Enum):
    """What the interpreter made of a candidate."""

    OPEN = "open"
    SEEN = "seen"  # a request has the cause, so the rules grade it
    REFUTED = "refuted"


class Candidate(Struct):
    cause: Cause  # its steps run all the way to where the value gets its role
    role: Literal["system", "tools", "history", "turn", "key", "markers", "unused"]
    doubt: int  # of the path
    source_doubt: int = 0  # that its source varies
    functions: int = 1  # on the path, until its value has the role
    is_local: bool = False  # all of the path lies in one function
    may_be_notice: bool = False  # only its length could show its system text to be a prompt
    verdict: Verdict = Verdict.OPEN

    @property
    def total_doubt(self) -> int:
        return self.doubt + self.source_doubt

    @property
    def is_sure(self) -> bool:
        return self.total_doubt <= SURE

    @property
    def is_likely(self) -> bool:
        """Whether it is worth a run."""
        return self.total_doubt <= DOUBTFUL

    def weight(self) -> tuple[bool, int, int]:
        """The least is the best of several for one place."""
        return self.cause.lifetime is Lifetime.DAY, self.total_doubt, self.functions

    def has_source_of(self, cause: Cause) -> bool:
        own = self.cause
        if own.kind in (CauseKind.CLOCK, CauseKind.RANDOM, CauseKind.JSON, CauseKind.WINDOW):
            return cause.kind is own.kind and _meet(cause.birth, own.birth)
        kind = CauseKind.DATA if cause.kind is CauseKind.SELECTOR else cause.kind
        return kind is own.kind and (_meet(cause.birth, own.birth) or self._enters_with(cause))

    def is_same_as(self, cause: Cause) -> bool:
        return self.has_source_of(cause) and self._enters_with(cause)

    def _enters_with(self, cause: Cause) -> bool:
        own = self.cause
        return _meet(cause.place, own.place) or any(
            _meet(step.span, one.place)
            for one, other in ((own, cause), (cause, own))
            for step in other.steps[1:]
        )


def _meet(first: Span, second: Span) -> bool:
    return (
        first.path == second.path
        and (first.row, first.column) < (second.end_row, second.end_column)
        and (second.row, second.column) < (first.end_row, first.end_column)
    )
