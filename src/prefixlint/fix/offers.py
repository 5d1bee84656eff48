"""The fixes that a run offers: those that the source allows, each with its safety."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from prefixlint.failures import Failures
from prefixlint.findings import Finding, Repair, RepairKind, Severity
from prefixlint.fix import safety
from prefixlint.fix.edits import Declined
from prefixlint.source.discovery import is_installed
from prefixlint.source.project import Project
from prefixlint.source.store import Store, digest_within
from prefixlint.source.text import NOTEBOOK_SUFFIX

_SLOT = "fixes"
_MESSAGES = {
    RepairKind.SORT: "Sort the items with `sorted()`",
    RepairKind.SORT_KEYS: "Dump with sorted keys",
    RepairKind.RENAME_KEY: "Rename the key to `{}`",
    RepairKind.SPLIT_BLOCK: "Move the varying text to an unmarked block after the marker",
}


@dataclass(frozen=True)
class Offer:
    finding: Finding
    repair: Repair

    @property
    def kind(self) -> RepairKind:
        return self.repair.kind

    @property
    def safe(self) -> bool:
        return self.repair.safe

    def describe(self) -> dict[str, str]:
        """The `fix` field of a JSON finding."""
        return {
            "applicability": "safe" if self.safe else "unsafe",
            "message": _MESSAGES[self.kind].format(self.repair.argument),
        }


def repairs_of(offers: Iterable[Offer]) -> list[Repair]:
    return list(dict.fromkeys(offer.repair for offer in offers))


@dataclass
class Offers:
    project: Project
    editable: Collection[str]
    store: Store | None
    failures: Failures
    open: list[Offer] = field(default_factory=list)
    declined: dict[Offer, str] = field(default_factory=dict)  # with the reason

    def consider(self, shown: Iterable[Finding], raw: Sequence[Finding]) -> None:
        """`raw` has the severities of the rules themselves, before any setting."""
        # Unsorted JSON is a mere note where the source fixes the order, which may be meant.
        weighty = {finding.repair for finding in raw if finding.severity is not Severity.NOTE}
        for finding in shown:
            repair = finding.repair
            if repair is None or repair.span.path.endswith(NOTEBOOK_SUFFIX):
                continue
            if repair.kind is not RepairKind.SORT_KEYS or repair in weighty:
                with self.failures.contained(finding.span.path, finding.span.row):
                    self._add(finding, repair)
        refused = self._refusals(repairs_of(self.open))
        for offer in list(self.open):
            if reason := refused.get(offer.repair):
                self.decline(offer, reason)

    def decline(self, offer: Offer, reason: str) -> None:
        self.open.remove(offer)
        self.declined[offer] = reason

    def _add(self, finding: Finding, repair: Repair) -> None:
        reason = ""
        try:
            repair = self._judged(finding, repair)
        except Declined as refusal:
            reason = str(refusal)
        if repair.span.path not in self.editable:
            reason = "the edit is in a file that this run leaves alone"
        elif is_installed(repair.span.path, self.project.root):
            reason = "the edit is in a folder of installed packages"
        self.open.append(offer := Offer(finding, repair))
        if reason:
            self.decline(offer, reason)

    def _judged(self, finding: Finding, repair: Repair) -> Repair:
        if repair.kind is RepairKind.SORT:
            birth = finding.trace[0].span if finding.trace else repair.span
            return safety.sorting(self.project, repair, birth)
        if repair.kind is RepairKind.SORT_KEYS:
            # A dict always has an order, and nothing shows that no caller means it.
            return replace(repair, safe=False)
        if repair.kind is RepairKind.RENAME_KEY:
            safety.require_unread_key(self.project, repair)
        elif not repair.volatile or repair.volatile.path != repair.span.path:
            raise Declined("the value enters the text in another file")
        return repair

    def _refusals(self, repairs: list[Repair]) -> dict[Repair, str]:
        """Kept in the cache, since libcst is slow to import and to run."""
        project, refused = self.project, dict[Repair, str]()
        stored = self.store and self.store.inherited(_SLOT, dict[str, list[str]])
        known, used = stored[1] if stored else {}, {}
        for path in {repair.span.path for repair in repairs}:
            own = [repair for repair in repairs if repair.span.path == path]
            key = digest_within(project.root, (project.content_digest(path), own))
            refused |= dict.fromkeys(own, "planning the edit met an internal error")
            with self.failures.contained(path):
                if (reasons := known.get(key)) is None:
                    from prefixlint.fix.plan import refusals

                    found = refusals(path, own, project.layout.overlay)
                    reasons = [found.get(repair, "") for repair in own]
                used[key] = reasons
                refused.update(zip(own, reasons, strict=True))
        if self.store and stored != (project.root, used):
            self.store.put(_SLOT, used)
        return refused
