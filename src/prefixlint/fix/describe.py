"""What a report says about a finding's fix. It parses nothing, so warm runs stay quick."""

from typing import Any

from prefixlint.findings import Finding, RepairKind
from prefixlint.project.text import NOTEBOOK_SUFFIX

_MESSAGES = {
    RepairKind.SORT: "Sort the items with `sorted()`",
    RepairKind.SORT_KEYS: "Dump with sorted keys",
    RepairKind.RENAME_KEY: "Rename the key to `{}`",
    RepairKind.SPLIT_BLOCK: "Move the varying text to an unmarked block behind the marker",
}


def describe(finding: Finding) -> dict[str, Any] | None:
    """The `fix` field of a JSON finding."""
    repair = finding.repair
    if repair is None or repair.span.path.endswith(NOTEBOOK_SUFFIX):
        return None
    volatile_here = repair.volatile is not None and repair.volatile.path == repair.span.path
    if repair.kind is RepairKind.SPLIT_BLOCK and not volatile_here:
        return None
    return {
        "applicability": "safe" if repair.safe else "unsafe",
        "message": _MESSAGES[repair.kind].format(repair.argument),
    }
