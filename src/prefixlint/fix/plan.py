"""From repairs to fixed files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import libcst as cst

from prefixlint.findings import Repair, RepairKind, Span
from prefixlint.fix.edits import Declined, Edit, apply_edits, with_plain_line_ends
from prefixlint.fix.file_fix import FileFix, encoding_of
from prefixlint.fix.rename_key import rename_key
from prefixlint.fix.sort_items import sort_items
from prefixlint.fix.sort_keys import sort_keys
from prefixlint.fix.split_block import split_block
from prefixlint.fix.tree import Tree
from prefixlint.source.syntax.parse import Fault, parse
from prefixlint.source.text import Unreadable, decode_source, read_bytes

_FIXERS = {
    RepairKind.SORT: sort_items,
    RepairKind.SORT_KEYS: sort_keys,
    RepairKind.RENAME_KEY: rename_key,
}


class Plan(NamedTuple):
    files: list[FileFix]
    declined: dict[Repair, str]  # with the reason


def plan_fixes(repairs: Iterable[Repair], overlay: Mapping[str, bytes] = {}) -> Plan:
    """The files that would change, by path. Nothing is written.

    Of two fixes that overlap only one is made, so callers check and plan again.
    """
    by_path: dict[str, list[Repair]] = defaultdict(list)
    for repair in repairs:
        by_path[repair.span.path].append(repair)
    declined: dict[Repair, str] = {}
    planned = [_plan_file(path, by_path[path], overlay, declined) for path in sorted(by_path)]
    return Plan([fix for fix in planned if fix], declined)


def refusals(
    path: str, repairs: Sequence[Repair], overlay: Mapping[str, bytes]
) -> dict[Repair, str]:
    """Why one file does not allow some of these repairs, each taken alone."""
    declined: dict[Repair, str] = {}
    _plan_file(path, repairs, overlay, declined, alone=True)
    return declined


def _plan_file(
    path: str,
    repairs: Sequence[Repair],
    overlay: Mapping[str, bytes],
    declined: dict[Repair, str],
    alone: bool = False,
) -> FileFix | None:
    try:
        old, text, tree = _read(path, overlay)
    except Declined as reason:
        declined |= dict.fromkeys(repairs, str(reason))
        return None
    # Repairs that ask for the same edit, or for the split of the same block, are made together.
    groups: dict[tuple[Span, RepairKind], list[Repair]] = defaultdict(list)
    for repair in repairs:
        groups[repair.span, repair.kind].append(repair)
    edits: list[Edit] = []
    # Inner expressions first, so that their closing brackets come first.
    for key in sorted(groups, key=lambda key: (-key[0].row, -key[0].column, key)):
        try:
            more = _edits(tree, groups[key])
            _check(tree, edits, more)
        except Declined as reason:
            declined |= dict.fromkeys(groups[key], str(reason))
        else:
            edits += [] if alone else more
    if not edits:
        return None
    return FileFix(path, old, apply_edits(text, edits).encode(encoding_of(old)), tuple(edits))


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
    if isinstance(parse(apply_edits(tree.text, [*accepted, *edits])), Fault):
        raise Declined("the result would not be valid Python")
