"""What a rule returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from msgspec import structs

from prefixlint.checks.view import View
from prefixlint.findings import Finding, Severity
from prefixlint.prompt.request import Cause


@dataclass(frozen=True)
class Report:
    finding: Finding
    view: View
    cause: Cause | None = None
    at_stake: Callable[[], list[tuple[str, bool]]] = list  # asked only if the finding is kept
    rejected: bool = False  # the API refuses the request

    def as_note(self) -> "Report":
        return self.changed(severity=Severity.NOTE)

    def changed(self, **fields: Any) -> "Report":
        return replace(self, finding=structs.replace(self.finding, **fields))


Rule = Callable[[View], Iterable[Report]]
ProjectRule = Callable[[View, list[View]], Iterable[Report]]
