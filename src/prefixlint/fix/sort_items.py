"""Put `sorted()` around items that come in no fixed order."""

import libcst as cst

from prefixlint.findings import Repair
from prefixlint.fix.edits import Declined, Edit, insert
from prefixlint.fix.tree import Tree, callee_name


def sort_items(tree: Tree, repair: Repair) -> list[Edit]:
    items = tree.expression(repair.span)
    parent = tree.parent(items)
    calls = [items, tree.parent(parent)] if isinstance(parent, cst.Arg) else [items]
    if not tree.is_builtin("sorted", items):
        raise Declined("`sorted` means something else here")
    if any(isinstance(call, cst.Call) and callee_name(call) == "sorted" for call in calls):
        raise Declined("the items are sorted already")
    for call in calls:
        if isinstance(call, cst.Call) and _copies_to_list(tree, call):
            return [tree.replace(call.func, "sorted")]
    is_a_list = repair.argument == "list"
    if not is_a_list and (isinstance(items, cst.Tuple) or not _is_only_read(tree, items)):
        raise Declined("the code may need the value to stay a set")
    start, end = tree.bounds(items)
    return [insert(start, "sorted("), insert(end, ")")]


def _copies_to_list(tree: Tree, call: cst.Call) -> bool:
    is_list = tree.code(call.func) == "list" and tree.is_builtin("list", call)
    return is_list and len(call.args) == 1 and not call.args[0].star


def _is_only_read(tree: Tree, items: cst.BaseExpression) -> bool:
    match parent := tree.parent(items):
        case cst.For() | cst.CompFor():
            return parent.iter is items and parent.asynchronous is None
        case cst.Arg():
            return parent.value is items and parent.star != "**"
        case cst.FormattedStringExpression():
            return parent.equal is None  # `{items=}` prints its own source
        case cst.BinaryOperation(operator=cst.Modulo()):
            return parent.right is items
        case _:
            return isinstance(parent, cst.StarredElement | cst.From)
