"""One project, analysed and reviewed under the flags of `check`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prefixlint.cli.check_options import CheckFlags
from prefixlint.cli.project import ProjectOptions, Scope, analyse_scope
from prefixlint.config.schema import Config
from prefixlint.errors import UserError
from prefixlint.findings import Coverage
from prefixlint.report.triage.baseline import read_baseline
from prefixlint.report.triage.review import Review
from prefixlint.report.triage.selection import Selection, SelectionFlags
from prefixlint.source.sources import Sources

if TYPE_CHECKING:
    from prefixlint.checks.reuse.verdict import Judged
    from prefixlint.report.change.comparison import Comparison


@dataclass(frozen=True)
class Checked:
    scope: Scope
    review: Review
    baseline: Path
    coverage: Coverage
    failures: Sequence[str]
    warnings: Sequence[str]
    judged: Sequence[Judged] = ()
    comparison: Comparison | None = None  # under `--base`


def check_scope(scope: Scope, options: ProjectOptions, flags: CheckFlags) -> Checked:
    baseline = flags.baseline or scope.settings.baseline_file
    named = flags.baseline or scope.settings.config.baseline != Config().baseline
    if named and not (flags.write_baseline or flags.no_baseline or baseline.exists()):
        raise UserError(f"no such baseline: {baseline}; `--write-baseline` writes one")
    accepted = [] if flags.no_baseline else read_baseline(baseline)
    chosen = SelectionFlags(
        flags.select,
        flags.extend_select or (),
        flags.ignore or (),
        flags.min_severity,
        flags.fail_on,
    )
    selection, comparison = Selection(scope.settings, chosen), None
    if flags.base is None:
        result = analyse_scope(scope, options)
    else:
        from prefixlint.cli.base import analyse_change

        result, comparison = analyse_change(scope, options, flags.base, selection)
    review = Review(
        root=str(scope.settings.root),
        layout=scope.layout,
        raw=result.findings,
        complete=not result.failures,
        selection=selection,
        accepted=accepted,
        sources=Sources(scope.layout.overlay),
        ignore_comments=flags.ignore_noqa,
        is_old=comparison.is_old if comparison else None,
    )
    return Checked(
        scope,
        review,
        baseline,
        result.coverage,
        result.failures,
        result.warnings,
        result.judged,
        comparison,
    )
