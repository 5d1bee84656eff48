"""Split a marked block into a marked stable block and an unmarked varying one behind it."""

from collections.abc import Sequence

import libcst as cst

from prefixlint.findings import Span
from prefixlint.fix.edits import Declined, Edit
from prefixlint.fix.lift import Lifter
from prefixlint.fix.tree import Tree, callee_name, entries

_MARKERS = {"cache_control", "cachePoint", "prompt_cache_breakpoint"}
_TEXT_KEYS = ("text", "content")
_COPIED_KEYS = ("type", "role")


def split_block(tree: Tree, span: Span, volatile: Sequence[Span]) -> list[Edit]:
    block = tree.expression(span)
    text = next((entries(block)[key] for key in _TEXT_KEYS if key in entries(block)), None)
    if text is None:
        raise Declined("the block is not written out with its text")
    _require_marker_in_sight(tree, block)
    lifted = Lifter(tree, volatile).lift(text.value)
    if lifted is None:
        raise Declined("the text is not an f-string or a concatenation that holds the value")
    if lifted.is_everything:
        raise Declined("no stable text would be left under the marker")
    return [*lifted.edits, *_add_behind(tree, block, _unmarked(tree, block, text, lifted.code))]


def _require_marker_in_sight(tree: Tree, block: cst.BaseExpression) -> None:
    """One that is set later, as by `blocks[-1]`, could land on the new block."""
    blocks = tree.parent(tree.parent(block))
    beside = [item.value for item in blocks.elements] if isinstance(blocks, cst.List) else []
    if not any(_MARKERS & entries(other).keys() for other in (block, *beside)):
        raise Declined("the marker is not written in the block")


def _unmarked(
    tree: Tree, block: cst.BaseExpression, text: cst.DictElement | cst.Arg, code: str
) -> str:
    def written(entry: cst.DictElement | cst.Arg) -> str:
        value = code if entry is text else tree.code(entry.value)
        if isinstance(entry, cst.DictElement):
            return f"{tree.code(entry.key)}: {value}"
        return f"{entry.keyword.value}={value}" if entry.keyword else value

    kept = [entry for key, entry in entries(block).items() if entry is text or key in _COPIED_KEYS]
    inner = ", ".join(map(written, kept))
    if isinstance(block, cst.Dict):
        if not all(isinstance(element, cst.DictElement) for element in block.elements):
            raise Declined("part of the block is unpacked from elsewhere")
        return f"{{{inner}}}"
    assert isinstance(block, cst.Call)
    if not all(argument.keyword for argument in block.args):
        raise Declined("the block has arguments without a keyword")
    return f"{tree.code(block.func)}({inner})"


def _add_behind(tree: Tree, block: cst.BaseExpression, code: str) -> list[Edit]:
    match list(tree.ancestors(block)):
        case [cst.Element() as element, cst.List() | cst.Tuple() as blocks, *_]:
            later = blocks.elements[blocks.elements.index(element) :]
            # Ahead of a later marker, the value would go on breaking that one.
            marked = [other for other in later if _MARKERS & entries(other.value).keys()]
            last = marked[-1] if marked else element
            assert isinstance(last, cst.Element)
            return tree.add_item(last, code)
        case [cst.Arg(), cst.Call() as call, cst.Expr() as statement, *_] if (
            callee_name(call) == "append"
        ):
            return [tree.add_statement(statement, f"{tree.code(call.func)}({code})")]
    raise Declined("the block is neither an item of a list nor appended to one")
