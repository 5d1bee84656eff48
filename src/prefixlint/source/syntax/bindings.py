"""Which names and fields a stretch of code binds or changes."""

from collections.abc import Iterator

from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

# Methods that put their arguments into a list, set, dict, queue or context variable.
ADDERS = frozenset(
    "append appendleft extend insert add update setdefault put put_nowait set".split()
)
MUTATORS = ADDERS | {"sort", "pop"}
_ASSIGNING = frozenset({ir.Assign, ir.Delete, ir.Augment, ir.For, ir.With})
_NOTHING: Iterator[Node] = iter(())


def targets(node: Node) -> Iterator[Node]:
    """What a statement assigns to or deletes, with tuples taken apart."""
    if type(node) not in _ASSIGNING:
        return _NOTHING
    if (type(node) is ir.Assign and node.value) or type(node) is ir.Delete:
        return _taken_apart(list(node.targets))
    if type(node) is ir.With:
        return _taken_apart([target for _, target in node.items if target])
    return _taken_apart([node.target] if isinstance(node, ir.Augment | ir.For) else [])


def _taken_apart(stack: list[Node]) -> Iterator[Node]:
    while stack:
        target = stack.pop()
        if type(target) is ir.Display or type(target) is ir.Starred:
            stack += target.children()
        else:
            yield target


def bound_names(body: list[Node]) -> Iterator[str]:
    for node in ir.statements(body):
        yield from (target.id for target in targets(node) if type(target) is ir.Name)
        if type(node) is ir.Import:
            yield from (alias.local for alias in node.names)
        elif isinstance(node, ir.Function | ir.Class):
            yield node.name


def touched_names(body: list[Node]) -> Iterator[str]:
    """Names that are bound, assigned into, or called on or with for the sake of an effect."""
    yield from bound_names(body)
    for node in ir.statements(body):
        heads = [ir.base(target) for target in targets(node)]
        if type(node) is ir.Effect and type(call := node.value) is ir.Call:
            if type(call.callee) is ir.Attribute:
                heads.append(ir.base(call.callee))
            if ir.last_name(call.callee) == "shuffle":
                heads += [argument.value for argument in call.arguments]
        elif isinstance(node, ir.Function | ir.Class):
            heads += [ir.base(d) for d in node.decorators if "." in ir.dotted(d)]
        yield from (head.id for head in heads if type(head) is ir.Name)


def applied_names(statement: Node) -> list[str]:
    """Its decorators, or what it calls for the sake of an effect. Each is followed by `()`."""
    match statement:
        case ir.Function(decorators=decorators) | ir.Class(decorators=decorators):
            return [f"{ir.dotted(decorator)}()" for decorator in decorators]
        case ir.Effect(value=ir.Call(callee=callee)):
            return [f"{ir.dotted(callee)}()"]
    return []


def field_of(node: Node, receiver: str | None) -> str | None:
    """`x` for any chain that begins `receiver.x`."""
    match node:
        case ir.Attribute(owner=ir.Name(id=base), name=field):
            return field if base == receiver else None
        case ir.Attribute(owner=owner) | ir.Subscript(owner=owner):
            return field_of(owner, receiver)
    return None
