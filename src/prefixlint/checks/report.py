"""What a rule returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from msgspec import structs

from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.request import Cause


@dataclass(frozen=True)
class Report:
    finding: Finding
    view: View
    cause: Cause | None = None
    at_stake: list[tuple[str, bool]] | None = None  # counted only if the finding is kept
    rejected: bool = False  # the API refuses the request

    def as_note(self) -> "Report":
        return replace(self, finding=structs.replace(self.finding, severity=Severity.NOTE))


Rule = Callable[[View], Iterable[Report]]
ProjectRule = Callable[[View, list[View]], Iterable[Report]]
