"""Which fixes `check` offers, and `--fix` and `--diff`, which make them in memory first."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from prefixlint.cli.check_options import CheckFlags
from prefixlint.cli.checked import Checked, check_scope
from prefixlint.cli.project import ProjectOptions, Scope, analyse_scope
from prefixlint.failures import Failures
from prefixlint.findings import Finding, RepairKind
from prefixlint.fix.file_fix import FileFix
from prefixlint.fix.offers import Offer, Offers
from prefixlint.source.project import Project
from prefixlint.source.store import Store

_MOST_ROUNDS = 10
_SMALL_PROJECT = 30  # files
# These change what a marker covers, so only the rules can tell what comes of them.
_FAR_REACHING = (RepairKind.SPLIT_BLOCK, RepairKind.RENAME_KEY)


@dataclass
class Fixes:
    options: ProjectOptions
    flags: CheckFlags
    files: dict[str, FileFix] = field(default_factory=dict)
    count: int = 0
    offered: dict[Finding, dict[str, str]] = field(default_factory=dict)  # for what is left
    open: list[Offer] = field(default_factory=list)  # the same, with their repairs
    declined: dict[Finding, str] = field(default_factory=dict)  # of those asked for, with why
    failures: Failures = field(default_factory=Failures)

    def settle(self, run: Checked) -> Checked:
        """The project as it would be checked after the fixes that the flags ask for."""
        offers = self._offers(run)
        for _ in range(_MOST_ROUNDS if self.flags.fix or self.flags.diff else 0):
            fixed = self._round(run, offers)
            if fixed is None:
                break
            run, offers = fixed, self._offers(fixed)
        self._try_out(run, offers)
        self.offered |= {offer.finding: offer.describe() for offer in offers.open}
        self.open += offers.open
        for offer, reason in offers.declined.items():
            if offer.safe or self.flags.unsafe_fixes:
                self.declined[offer.finding] = reason
        return run

    def _offers(self, run: Checked) -> Offers:
        layout, folder = run.scope.layout, run.scope.cache
        has_repairs = any(finding.repair for finding in run.review.shown)
        offers = Offers(
            Project(layout, run.scope.settings.hints().source_roots),
            set(layout.targets if self.flags.stdin_filename else layout.files),
            Store(folder, layout.root) if folder and has_repairs else None,
            self.failures,
        )
        offers.consider(run.review.shown, run.review.raw)
        return offers

    def _try_out(self, run: Checked, offers: Offers) -> None:
        """Prove what cannot be foreseen. Of a large project, only the files on the traces count."""
        doubtful = [offer for offer in offers.open if offer.kind in _FAR_REACHING]
        if not doubtful:
            return
        from prefixlint.fix.proof import Proof

        scope, options = replace(run.scope, cache=None), replace(self.options, quiet=True)

        def analyse(overlay: dict[str, bytes]) -> Sequence[Finding] | None:
            result = analyse_scope(_with(scope, overlay=overlay), options)
            return None if result.failures else result.findings

        before: Sequence[Finding] | None = None if run.failures else run.review.raw
        if len(scope.layout.files) > _SMALL_PROJECT:
            paths = {step.span.path for offer in doubtful for step in offer.finding.trace}
            scope = _with(scope, files=tuple(sorted(paths.intersection(scope.layout.files))))
            before = analyse(scope.layout.overlay)
        if before is not None:
            proof = Proof(before, scope.layout.overlay, analyse)
            proof.attempt(doubtful)
            for offer, reason in proof.declined.items():
                offers.decline(offer, reason)

    def _round(self, run: Checked, offers: Offers) -> Checked | None:
        """None if no fix is left to make."""
        wanted = [offer for offer in offers.open if offer.safe or self.flags.unsafe_fixes]
        if not wanted:
            return None
        from prefixlint.fix.proof import Proof

        trials: list[Checked] = []

        def analyse(overlay: dict[str, bytes]) -> Sequence[Finding] | None:
            trial = check_scope(_with(run.scope, overlay=overlay), self.options, self.flags)
            trials.append(trial)
            return None if len(trial.failures) > len(run.failures) else trial.review.raw

        proof = Proof(run.review.raw, run.scope.layout.overlay, analyse)
        proof.attempt(wanted)
        for offer, reason in proof.declined.items():
            offers.decline(offer, reason)
        if not proof.kept:
            return None
        self.count += len(proof.kept)
        for fix in proof.files:
            self.files[fix.path] = FileFix(fix.path, self.files.get(fix.path, fix).old, fix.new)
        overlay = run.scope.layout.overlay | {fix.path: fix.new for fix in proof.files}
        return next(trial for trial in trials if trial.scope.layout.overlay == overlay)


def _with(scope: Scope, **changes: object) -> Scope:
    return replace(scope, layout=structs.replace(scope.layout, **changes))
