"""What a run reports."""

from enum import StrEnum

from msgspec import Struct


class Severity(StrEnum):
    NOTE = "note"
    WARNING = "warning"
    ERROR = "error"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Span(Struct, frozen=True, order=True, array_like=True):
    """A stretch of a file. Rows and columns count characters from 1; the end is exclusive.

    In a notebook, rows count through the code cells as `project.text` joins them.
    """

    path: str  # absolute
    row: int
    column: int
    end_row: int
    end_column: int

    def holds(self, other: "Span") -> bool:
        return (
            self.path == other.path
            and (self.row, self.column) <= (other.row, other.column)
            and (other.end_row, other.end_column) <= (self.end_row, self.end_column)
        )


class Step(Struct, frozen=True, array_like=True):
    span: Span
    message: str


class TokenRange(Struct, frozen=True):
    low: int
    high: int

    def __add__(self, other: "TokenRange") -> "TokenRange":
        return TokenRange(self.low + other.low, self.high + other.high)


class RepairKind(StrEnum):
    SORT = "sort"  # span: an expression with items in an unstable order; argument: "list" for one
    SORT_KEYS = "sort-keys"  # span: a `dumps` call; argument: "json", "ujson", "orjson", ...
    RENAME_KEY = "rename-key"  # span: a string literal or keyword name; argument: the right key
    SPLIT_BLOCK = "split-block"  # span: a marked block; volatile: where the value enters its text


class Repair(Struct, frozen=True):
    """What a rule knows about fixing its finding. `fix/` decides if the source allows it."""

    kind: RepairKind
    span: Span
    safe: bool
    argument: str = ""
    volatile: Span | None = None


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    message: str
    help: str
    span: Span  # the place that a person would edit
    trace: tuple[Step, ...] = ()  # from where the value is born to the marker and the call
    tokens_at_stake: TokenRange | None = None
    model: str | None = None  # the id in the model table, where the request's model has a row
    write_ttl: str | None = None  # set where each miss also pays for a cache write of this TTL
    repair: Repair | None = None
    at_least: bool = False  # text of unknown size is at stake too


class Coverage(Struct, frozen=True):
    files: int = 0
    verdicts: tuple[str, ...] = ()  # one for each request, as `explain` words it
