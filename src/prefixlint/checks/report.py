"""What a rule returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from prefixlint.checks.view import View
from prefixlint.findings import Finding
from prefixlint.prompt.request import Cause


@dataclass(frozen=True)
class Report:
    finding: Finding
    view: View
    cause: Cause | None = None
    at_stake: list[tuple[str, bool]] | None = None  # counted only if the finding is kept
    rejected: bool = False  # the API refuses the request


Rule = Callable[[View], Iterable[Report]]
ProjectRule = Callable[[View, list[View]], Iterable[Report]]
