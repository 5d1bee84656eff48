"""Make a `dumps` call sort its keys."""

import libcst as cst

from prefixlint.findings import Repair
from prefixlint.fix.edits import Declined, Edit, insert
from prefixlint.fix.tree import Tree, entries

_TAKE_SORT_KEYS = {"json", "rapidjson", "simplejson", "ujson"}
_ORJSON_FLAG = "OPT_SORT_KEYS"


def sort_keys(tree: Tree, repair: Repair) -> list[Edit]:
    call = tree.expression(repair.span)
    if not isinstance(call, cst.Call) or not call.args:
        raise Declined("it is not a call that is given the data")
    if any(argument.star for argument in call.args):
        raise Declined("unpacked arguments may set the option too")
    if repair.argument == "orjson":
        return _set_orjson_flag(tree, call)
    if repair.argument not in _TAKE_SORT_KEYS:
        raise Declined(f"how {repair.argument} sorts keys is not known")
    given = entries(call).get("sort_keys")
    if given is None:
        return tree.add_item(call.args[-1], "sort_keys=True")
    if tree.code(given.value) != "False":
        raise Declined("`sort_keys` is set already")
    return [tree.replace(given.value, "True")]


def _set_orjson_flag(tree: Tree, call: cst.Call) -> list[Edit]:
    flag = _orjson_flag(tree, call)
    positional = [argument for argument in call.args if not argument.keyword]
    given = positional[2] if len(positional) > 2 else entries(call).get("option")
    if given is None:
        return tree.add_item(call.args[-1], f"option={flag}")
    option = given.value
    if tree.code(option) == "None":
        return [tree.replace(option, flag)]
    if _ORJSON_FLAG in tree.code(option) or not _is_flags(option):
        raise Declined("`option` is not a plain list of other flags")
    return [insert(tree.bounds(option)[1], f" | {flag}")]


def _orjson_flag(tree: Tree, call: cst.Call) -> str:
    if isinstance(call.func, cst.Attribute):
        module = call.func.value
        if any(name.name == "orjson" for name in tree.scope(call).get_qualified_names_for(module)):
            return f"{tree.code(module)}.{_ORJSON_FLAG}"
    if _ORJSON_FLAG in tree.scope(call):
        return _ORJSON_FLAG
    if "orjson" in tree.scope(call):
        return f"orjson.{_ORJSON_FLAG}"
    raise Declined(f"`orjson.{_ORJSON_FLAG}` is not imported")


def _is_flags(option: cst.BaseExpression) -> bool:
    """A variable is not: it may hold None, which `|` refuses."""
    match option:
        case cst.BinaryOperation(operator=cst.BitOr()):
            return True
        case cst.Attribute(attr=cst.Name(value=name)) | cst.Name(value=name):
            return name.startswith("OPT_")
    return False
