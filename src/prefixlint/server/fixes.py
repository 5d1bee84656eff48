"""The fixes that `check` offers, as edits, for the findings in open files."""

from collections.abc import Iterator

from prefixlint.cli import fixing
from prefixlint.cli.check_options import CheckFlags
from prefixlint.cli.checked import Checked
from prefixlint.failures import Failures
from prefixlint.findings import Finding, Span
from prefixlint.fix.file_fix import FileFix
from prefixlint.fix.offers import repairs_of
from prefixlint.fix.plan import plan_fixes
from prefixlint.server.messages import Fix, Job
from prefixlint.source.text import decode_source


def fixes_of(
    runs: list[Checked], job: Job, flags: CheckFlags, failures: Failures
) -> Iterator[tuple[Finding, Fix]]:
    for run in runs:
        if not any(f.repair and f.span.path in job.buffers for f in run.review.shown):
            continue
        fixes = fixing.Fixes(job.options, flags, failures=failures)
        fixes.settle(run)
        for offer in fixes.open:
            if offer.finding.span.path not in job.buffers:
                continue
            # One split of a block moves all that varies in it.
            place = (offer.kind, offer.repair.span)
            together = [other for other in fixes.open if (other.kind, other.repair.span) == place]
            title, is_safe = offer.describe()["message"], all(other.safe for other in together)
            for file in plan_fixes(repairs_of(together), run.scope.layout.overlay).files:
                yield offer.finding, Fix(title, is_safe, file.path, file.old, _edits(file))


def _edits(file: FileFix) -> list[tuple[Span, str]]:
    text = decode_source(file.path, file.old)

    def point(offset: int) -> tuple[int, int]:
        return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)

    edits = sorted(file.edits, key=lambda edit: (edit.start, edit.end))
    return [(Span(file.path, *point(edit.start), *point(edit.end)), edit.text) for edit in edits]
