"""What the server and the process of an analysis tell each other. Paths are real paths.

A result has the `texts` that its spans count in, since the user goes on typing.
"""

from dataclasses import dataclass, field

from prefixlint.cli.project import ProjectOptions
from prefixlint.findings import Finding, Span
from prefixlint.report.model import Item

Texts = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    options: ProjectOptions
    folders: list[str]
    buffers: Texts
    parsed: Texts  # of each buffer, the last content that had no syntax error


@dataclass(frozen=True)
class Findings:
    items: list[Item] = field(default_factory=list)
    texts: Texts = field(default_factory=dict)
    parsed: Texts = field(default_factory=dict)
    unread: frozenset[str] = frozenset()  # files and folders in which a change does not matter


@dataclass(frozen=True)
class Hint:
    span: Span  # where the call starts
    label: str
    explanation: str


@dataclass(frozen=True)
class Hints:
    items: list[Hint] = field(default_factory=list)
    texts: Texts = field(default_factory=dict)


@dataclass(frozen=True)
class Fix:
    title: str
    safe: bool
    path: str
    text: bytes  # what the edits apply to
    edits: list[tuple[Span, str]]


@dataclass(frozen=True)
class Fixes:
    of: dict[Finding, Fix] = field(default_factory=dict)


@dataclass(frozen=True)
class Problems:
    """The last message of an analysis."""

    errors: list[str]  # why a project was not checked
    warnings: list[str] = field(default_factory=list)


Message = Findings | Hints | Fixes | Problems
