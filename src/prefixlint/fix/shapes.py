"""What a value is, as far as sorting it is concerned, and what an annotation promises of it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from prefixlint.findings import Span
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node


class Kind(Enum):
    SET = auto()
    LISTING = auto()  # of a folder: names or paths, which always compare
    ORDERED = auto()  # a list, tuple or dict, whose order may be meant
    EMPTY = auto()
    TEXT = auto()
    NONE = auto()
    OTHER = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Shape:
    kind: Kind
    items: Callable[[], list[Shape]] = lambda: [UNKNOWN]  # what iterating meets
    birth: Span | None = None


UNKNOWN: Shape = Shape(Kind.UNKNOWN)
TEXT, NONE = Shape(Kind.TEXT), Shape(Kind.NONE)
EMPTY = Shape(Kind.EMPTY, list)

_SETS = {"set", "frozenset", "Set", "FrozenSet", "AbstractSet", "MutableSet"}
_SEQUENCES = {"list", "List", "Sequence", "tuple", "Tuple"}
_MAPPINGS = {"dict", "Dict", "Mapping"}
_ANY_COLLECTION = {"Collection", "Iterable"}
_QUALIFIERS = {"Annotated", "ClassVar", "Final"}


def items_of(shapes: Iterable[Shape]) -> list[Shape]:
    return [item for shape in shapes if shape is not NONE for item in shape.items()]


def with_more_items(shapes: list[Shape], more: Callable[[], list[Shape]]) -> list[Shape]:
    """`more` may be in any of the sets. It is asked only if the items matter."""
    has_set = any(shape.kind is Kind.SET for shape in shapes)
    return [*shapes, Shape(Kind.SET, more)] if has_set else shapes


def declared(annotation: Node | None, birth: Span | None = None) -> list[Shape]:
    inner: list[Node] = []
    if type(annotation) is ir.Subscript:
        key, annotation = annotation.key, annotation.owner
        given = key.elements if type(key) is ir.Display else [key]
        inner = [node for node in given if not isinstance(node, ir.Opaque)]  # such as `...`
    name = ir.last_name(annotation)
    if type(annotation) is ir.Binary:
        name, inner = "Union", annotation.operands
    if name in _QUALIFIERS or name in _MAPPINGS:
        inner = inner[:1]
    parts = [shape for node in inner for shape in declared(node, birth)] or [UNKNOWN]
    if name == "Union" or name in _QUALIFIERS:
        return parts
    if name == "Optional":
        return [*parts, NONE]
    if name in _SETS:
        return [Shape(Kind.SET, lambda: parts, birth)]
    if name in _SEQUENCES or name in _MAPPINGS or name in _ANY_COLLECTION:
        return [Shape(Kind.UNKNOWN if name in _ANY_COLLECTION else Kind.ORDERED, lambda: parts)]
    if type(annotation) is ir.Constant and annotation.value is None:
        return [NONE]
    return [TEXT if name == "str" else UNKNOWN]


def trusting(promised: list[Shape], seen: list[Shape]) -> list[Shape]:
    """An annotation speaks for the values that are not seen. Those that are may belie it."""
    if not promised or UNKNOWN in promised:
        return seen or [UNKNOWN]
    if any(shape.kind is Kind.UNKNOWN for shape in promised):
        unseen = promised if not seen or any(s.kind is Kind.UNKNOWN for s in seen) else []
    else:
        unseen = promised

    def refined(shape: Shape) -> Shape:
        def items() -> list[Shape]:
            return trusting(items_of(promised), shape.items())

        return shape if shape in (NONE, TEXT, EMPTY) else Shape(shape.kind, items, shape.birth)

    return [*unseen, *(refined(shape) for shape in seen if shape.kind is not Kind.UNKNOWN)]
