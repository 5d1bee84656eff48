"""What an annotation says about a value that is not known."""

from __future__ import annotations

from prefixlint.rebuild.evaluate import classes, expressions, instances
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import ABSENT, Class, Frame, Type, Unknown, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_TRANSPARENT = ("Optional", "Annotated", "Union", "Final", "ClassVar", "Required", "NotRequired")
_TYPES = {
    "str": Type.STR,
    "int": Type.INT,
    **dict.fromkeys(("list", "sequence"), Type.LIST),
    **dict.fromkeys(("dict", "mapping"), Type.DICT),
    **dict.fromkeys(("float", "bool", "set", "frozenset", "tuple", "iterable"), Type.OTHER),
}
_WITHOUT_MAPPINGS = {*_TYPES, "optional", "union"} - {"dict", "mapping"}
_CONTAINERS = ("list", "sequence", "tuple", "iterable")


def _first_argument(node: ir.Subscript) -> Node:
    key = node.key
    return key.elements[0] if type(key) is ir.Display and key.elements else key


def _unwrapped(annotation: Node | None) -> Node | None:
    """The type itself, without `Optional`, `| None` and the like."""
    match annotation:
        case ir.Binary(operands=operands):
            return _unwrapped(next((n for n in operands if type(n) is not ir.Constant), None))
        case ir.Subscript(owner=owner) if ir.last_name(owner) in _TRANSPARENT:
            return _unwrapped(_first_argument(annotation))
        case ir.Constant(value=str(name)) if name.isidentifier():
            return ir.Name(annotation.start, annotation.end, name)
    return annotation


def _members(annotation: Node | None) -> list[Node]:
    """Those of a union, `None` aside."""
    match annotation:
        case ir.Binary(operands=parts):
            return [member for part in parts for member in _members(part)]
        case ir.Subscript(owner=owner, key=key) if ir.last_name(owner) in ("Union", "Optional"):
            parts = key.elements if type(key) is ir.Display else [key]
            return [member for part in parts for member in _members(part)]
        case None | ir.Constant(value=None):
            return []
    return [annotation]


def builtin_type(annotation: Node | None) -> Type:
    kinds = {_named_type(_unwrapped(member)) for member in _members(annotation)}
    return kinds.pop() if len(kinds) == 1 else Type.ANY


def _named_type(node: Node | None) -> Type:
    name = ir.last_name(node.owner if type(node) is ir.Subscript else node).lower()
    if name.endswith("set") and name in _TYPES and type(node) is ir.Subscript:
        return Type.SET_OF_STR if ir.last_name(node.key) == "str" else Type.OTHER
    return _TYPES.get(name, Type.ANY)


def _is_flat(annotation: Node | None) -> bool:
    """Whether a value of this type holds no mapping, at any depth."""
    match annotation:
        case ir.Subscript(owner=owner, key=key):
            return ir.last_name(owner).lower() in _WITHOUT_MAPPINGS and _is_flat(key)
        case ir.Binary() | ir.Display():
            return all(map(_is_flat, annotation.children()))
        case ir.Constant(value=None) | ir.Opaque():
            return True
    name = ir.last_name(annotation).lower()
    return name in _WITHOUT_MAPPINGS and name not in _CONTAINERS


def annotate(run: Run, value: Unknown, annotation: Node | None, frame: Frame) -> None:
    value.type, value.flat = builtin_type(annotation), _is_flat(annotation)
    target, passed, wants_class = _unwrapped(annotation), value.source, False
    if type(target) is ir.Subscript:
        wants_class = ir.last_name(target.owner).lower() == "type"
        target = _unwrapped(target.key) if wants_class else target.owner
    if value.supply or value.type is not Type.ANY or not isinstance(target, ir.Name | ir.Attribute):
        return

    def resolve() -> Value:
        with run.within(frame):
            cls = logic.options(run, expressions.evaluate(run, target))[0][1]
        if type(cls) is Class and not classes.derives_from(run, cls, "TypedDict", "Enum"):
            return cls if wants_class else instances.symbolic(run, cls, value)
        if type(cls) is Unknown and cls.external:
            if not cls.name.startswith(("typing", "builtins", "collections")):
                value.name, value.external = f"{cls.name}()", True
        return passed or ABSENT

    value.source = run.defer(value.site, resolve)
