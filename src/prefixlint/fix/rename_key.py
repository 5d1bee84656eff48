"""Correct a misspelled marker key."""

import libcst as cst

from prefixlint.findings import Repair
from prefixlint.fix.edits import Declined, Edit
from prefixlint.fix.tree import Tree, entries


def rename_key(tree: Tree, repair: Repair) -> list[Edit]:
    key, right = tree.expression(repair.span), repair.argument
    parent = tree.parent(key)
    if isinstance(key, cst.SimpleString):
        wrong, code = key.raw_value, f"{key.prefix}{key.quote}{right}{key.quote}"
    elif isinstance(key, cst.Name) and isinstance(parent, cst.Arg) and parent.keyword is key:
        wrong, code = key.value, right
    else:
        raise Declined("the key is not written out here")
    if wrong == right or right in entries(tree.parent(parent)):
        raise Declined(f"`{right}` is there already")
    strings = (node for node in tree.nodes() if isinstance(node, cst.SimpleString))
    if any(s is not key and s.raw_value == wrong and not _sets_key(tree, s) for s in strings):
        raise Declined(f"other code in the file looks for `{wrong}`")
    return [tree.replace(key, code)]


def _sets_key(tree: Tree, key: cst.SimpleString) -> bool:
    match list(tree.ancestors(key)):
        case [cst.DictElement(), *_]:
            return True
        case [cst.Index(), cst.SubscriptElement(), cst.Subscript(), cst.AssignTarget(), *_]:
            return True
    return False
