"""What every renderer is given."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from prefixlint.catalogue import rules
from prefixlint.findings import Finding, Span
from prefixlint.prompt.money.findings import ExtraCost
from prefixlint.report.text import amount, plural, relative_path
from prefixlint.report.triage.fingerprints import Fingerprints
from prefixlint.source.sources import Sources


@dataclass(frozen=True)
class Item:
    finding: Finding
    cost: ExtraCost | None = None
    fix: dict[str, Any] | None = None

    @property
    def fix_flags(self) -> str:
        is_safe = self.fix and self.fix["applicability"] == "safe"
        return "--fix" if is_safe else "--fix --unsafe-fixes"

    def remarks(self) -> Iterator[tuple[str, str]]:
        """What is at stake, what it costs and what to do, each under its title."""
        finding = self.finding
        if (tokens := finding.tokens_at_stake) and finding.at_least:
            known = f"at least {plural(tokens.low, 'token')}, plus " if tokens.low else ""
            yield "at stake", f"{known}text of unknown size"
        elif tokens:
            yield "at stake", f"{amount(tokens)} tokens"
        if self.cost:
            yield "cost", str(self.cost)
        yield "help", finding.help


@dataclass(frozen=True)
class Place:
    """A span as people are told of it. In a notebook, rows count within the cell."""

    filename: str
    cell: int | None
    row: int
    column: int
    end_row: int
    end_column: int

    def __str__(self) -> str:
        cell = f"cell {self.cell}:" if self.cell else ""
        return f"{self.filename}:{cell}{self.row}:{self.column}"


@dataclass(frozen=True)
class Shift:
    """A request whose verdict or cached prefix is not what it was at the base."""

    span: Span  # of its call
    caller: Span | None  # the outermost one
    before: str
    after: str
    gain: int  # in reused tokens


@dataclass(frozen=True)
class Report:
    items: Sequence[Item]
    sources: Sources
    start: str  # what paths are relative to
    shifts: Sequence[Shift] = ()
    summary: Sequence[str] = ()  # the closing lines, for a format that stands on its own

    @property
    def findings(self) -> list[Finding]:
        return [item.finding for item in self.items]

    def place(self, span: Span) -> Place:
        notebook = self.sources.notebook(span.path)
        cell, row = notebook.locate(span.row) if notebook else (None, span.row)
        filename = relative_path(span.path, self.start)
        return Place(
            filename, cell, row, span.column, row + span.end_row - span.row, span.end_column
        )

    def place_in_file(self, span: Span) -> Place:
        """For services that show a file's raw lines, where a notebook's rows mean nothing."""
        place = self.place(span)
        return Place(place.filename, place.cell, 1, 1, 1, 1) if place.cell else place

    def details(self, item: Item) -> list[str]:
        """The trace and the remarks, a line each."""
        steps = [f"{self.place(step.span)}: {step.message}" for step in item.finding.trace]
        return [*steps, *map(": ".join, item.remarks())]

    def identifiers(self) -> list[str]:
        """One for each finding, distinct, and the same after lines have moved."""
        prints, seen = Fingerprints(self.sources), Counter[object]()
        identifiers = []
        for finding in self.findings:
            found = prints.of(finding, self.start)
            key = (found.path, found.code, found.scope, found.source)
            seen[key] += 1
            identifiers.append(sha256(ascii((key, seen[key])).encode()).hexdigest()[:32])
        return identifiers


def rule_name(finding: Finding) -> str:
    return rules()[finding.code].name
