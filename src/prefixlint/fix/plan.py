"""From findings to fixed files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import libcst as cst

from prefixlint.findings import Finding, Repair, RepairKind, Span
from prefixlint.fix.describe import describe
from prefixlint.fix.edits import Declined, Edit, apply_edits, with_plain_line_ends
from prefixlint.fix.file_fix import FileFix, encoding_of
from prefixlint.fix.rename_key import rename_key
from prefixlint.fix.sort_items import sort_items
from prefixlint.fix.sort_keys import sort_keys
from prefixlint.fix.split_block import split_block
from prefixlint.fix.tree import Tree
from prefixlint.project.text import Unreadable, decode_source, read_bytes

__all__ = ["FileFix", "plan_fixes"]

OnDeclined = Callable[[Finding, str], None]
_FIXERS = {
    RepairKind.SORT: sort_items,
    RepairKind.SORT_KEYS: sort_keys,
    RepairKind.RENAME_KEY: rename_key,
}
# Findings that ask for the same edit, or for the split of the same block, are fixed together.
_Groups = dict[tuple[Span, RepairKind], list[Finding]]


def plan_fixes(
    findings: Iterable[Finding],
    *,
    unsafe: bool,
    overlay: Mapping[str, bytes] = {},
    on_declined: OnDeclined = lambda finding, reason: None,
) -> list[FileFix]:
    """The files that would change, by path. Nothing is written.

    `on_declined` hears of each offered fix that the source does not allow, and why. Of two fixes
    that overlap only one is made, so callers check and plan again until the plan is empty.
    """
    files: dict[str, _Groups] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        if (repair := finding.repair) and describe(finding) and (repair.safe or unsafe):
            files[repair.span.path][repair.span, repair.kind].append(finding)
    planned = (_plan_file(path, files[path], overlay, on_declined) for path in sorted(files))
    return [fix for fix in planned if fix]


def _plan_file(
    path: str, groups: _Groups, overlay: Mapping[str, bytes], on_declined: OnDeclined
) -> FileFix | None:
    try:
        old, text, tree = _read(path, overlay)
    except Declined as reason:
        for finding in (finding for group in groups.values() for finding in group):
            on_declined(finding, str(reason))
        return None
    edits: list[Edit] = []
    fixed: list[Finding] = []
    # Inner expressions first, so that their closing brackets come first.
    for key in sorted(groups, key=lambda key: (-key[0].row, -key[0].column, key)):
        try:
            more = _edits(tree, [finding.repair for finding in groups[key] if finding.repair])
            _check(tree, edits, more)
        except Declined as reason:
            for finding in groups[key]:
                on_declined(finding, str(reason))
        else:
            edits += more
            fixed += groups[key]
    if not fixed:
        return None
    new = apply_edits(text, edits).encode(encoding_of(old))
    return FileFix(path, old, new, tuple(sorted(fixed, key=lambda finding: finding.span)))


def _read(path: str, overlay: Mapping[str, bytes]) -> tuple[bytes, str, Tree]:
    try:
        data = read_bytes(path, overlay)
        decode_source(path, data)  # for its message on bytes that do not decode
        text = data.decode(encoding_of(data))
        if text.encode(encoding_of(data)) != data:
            raise Declined("its encoding would change other bytes of the file")
        return data, text, Tree(with_plain_line_ends(text))
    except Unreadable as error:
        raise Declined(f"cannot read the file: {error.cause}") from error
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
        raise Declined("the file is not Python that libcst can edit") from error


def _edits(tree: Tree, repairs: Sequence[Repair]) -> list[Edit]:
    first = repairs[0]
    try:
        if first.kind is RepairKind.SPLIT_BLOCK:
            return split_block(tree, first.span, [r.volatile for r in repairs if r.volatile])
        return _FIXERS[first.kind](tree, first)
    except RecursionError as error:
        raise Declined("the code is nested too deeply") from error


def _check(tree: Tree, accepted: Sequence[Edit], edits: Sequence[Edit]) -> None:
    if any(edit.overlaps(other) for edit in edits for other in accepted):
        raise Declined("it overlaps another fix")
    if any(map(tree.touches_comment, edits)):
        raise Declined("a comment would be lost")
    try:
        cst.parse_module(apply_edits(tree.text, [*accepted, *edits]))
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        raise Declined("the result would not be valid Python") from error
