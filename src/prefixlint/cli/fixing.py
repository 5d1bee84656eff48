"""`--fix` and `--diff`. Fixes are made in memory until none is left, and written once."""

from dataclasses import dataclass, field, replace

from msgspec import structs

from prefixlint.cli.check_options import CheckFlags
from prefixlint.cli.checked import Checked, check_scope
from prefixlint.cli.project import ProjectOptions
from prefixlint.findings import Finding
from prefixlint.fix.describe import describe
from prefixlint.fix.file_fix import FileFix

_MOST_ROUNDS = 10


@dataclass
class Fixes:
    files: dict[str, FileFix] = field(default_factory=dict)
    declined: dict[Finding, str] = field(default_factory=dict)  # with the reason

    @property
    def count(self) -> int:
        return sum(len(fix.fixed) for fix in self.files.values())

    def apply(self, run: Checked, options: ProjectOptions, flags: CheckFlags) -> Checked:
        """The project as it would be checked after its fixes."""
        for _ in range(_MOST_ROUNDS):
            planned = self._plan(run, flags)
            if not planned:
                break
            for fix in planned:
                earlier = self.files.get(fix.path, replace(fix, fixed=()))
                self.files[fix.path] = replace(
                    earlier, new=fix.new, fixed=earlier.fixed + fix.fixed
                )
            overlay = run.scope.layout.overlay | {fix.path: fix.new for fix in planned}
            layout = structs.replace(run.scope.layout, overlay=overlay)
            run = check_scope(replace(run.scope, layout=layout), options, flags)
        return run

    def _plan(self, run: Checked, flags: CheckFlags) -> list[FileFix]:
        layout = run.scope.layout
        editable = set(layout.targets if flags.stdin_filename else layout.files)
        offered = []
        for finding in run.review.shown:
            repair = finding.repair
            if repair and describe(finding) and (repair.safe or flags.unsafe_fixes):
                if repair.span.path in editable:
                    offered.append(finding)
                else:
                    self.declined[finding] = "the edit is in a file that this run leaves alone"
        if not offered:
            return []
        from prefixlint.fix.plan import plan_fixes

        return plan_fixes(
            offered,
            unsafe=flags.unsafe_fixes,
            overlay=layout.overlay,
            on_declined=self.declined.__setitem__,
        )
