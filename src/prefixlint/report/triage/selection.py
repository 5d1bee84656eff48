"""Which rules apply, where, and how severely."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec import structs

from prefixlint.catalogue import expand
from prefixlint.config.settings import Settings
from prefixlint.findings import Finding, Severity
from prefixlint.source.patterns import Patterns


@dataclass(frozen=True)
class SelectionFlags:
    """What the command line says. It wins over the configuration."""

    select: Sequence[str] | None = None
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    min_severity: Severity | None = None
    fail_on: Severity | None = None


class Selection:
    def __init__(self, settings: Settings, flags: SelectionFlags) -> None:
        config = settings.config
        codes = _layer((), [*config.select, *config.extend_select], config.ignore)
        self.codes = _layer(
            codes if flags.select is None else (),
            [*(flags.select or ()), *flags.extend_select],
            flags.ignore,
        )
        self.min_severity = flags.min_severity or config.min_severity
        self.fail_on = flags.fail_on or config.fail_on
        self.severities = {
            code: config.severity[selector]
            for selector in sorted(config.severity, key=_specificity)
            for code in expand([selector])
        }
        base = str(settings.base)
        self._per_file = [
            (Patterns(base, [pattern.removeprefix("!")]), pattern.startswith("!"), expand(words))
            for pattern, words in config.per_file_ignores.items()
        ]

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        return [
            structs.replace(finding, severity=self.severities.get(finding.code, finding.severity))
            for finding in findings
            if finding.code in self.codes and not self._is_ignored_there(finding)
        ]

    def _is_ignored_there(self, finding: Finding) -> bool:
        return any(
            finding.code in codes and bool(patterns.verdict(finding.span.path)) != negated
            for patterns, negated, codes in self._per_file
        )


def _layer(start: Iterable[str], select: Sequence[str], ignore: Sequence[str]) -> frozenset[str]:
    """As in ruff, the more specific selector wins, and `ignore` wins a tie."""
    codes = frozenset(start)
    steps = [(word, False) for word in select] + [(word, True) for word in ignore]
    for word, ignored in sorted(steps, key=lambda step: (_specificity(step[0]), step[1])):
        codes = codes - expand([word]) if ignored else codes | expand([word])
    return codes


def _specificity(selector: str) -> int:
    return 0 if selector.upper() == "ALL" else min(len(selector), len("PFX101"))
