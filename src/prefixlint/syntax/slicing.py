"""Which loops of a function have no say in some of its nodes.

Other statements cost little, as their calls are deferred. A loop has to know what it runs over.
"""

import builtins
from collections.abc import Iterable

from prefixlint.syntax import bindings, ir
from prefixlint.syntax.ir import Node


def _own_nodes(statement: Node) -> list[Node]:
    """A statement's expressions. Those of a block are its own only if it defines something."""
    if isinstance(statement, ir.Function | ir.Class):
        inner = (_own_nodes(line) for line in ir.statements(statement.body))
        return [*ir.walk([statement]), *(node for nodes in inner for node in nodes)]
    if not isinstance(statement, ir.Compound):
        return ir.walk([statement])
    lines = {line for block in statement.blocks() for line in block}
    return [statement, *ir.walk(child for child in statement.children() if child not in lines)]


def _place(node: Node, receiver: str | None) -> str:
    """The variable, or the field of the receiver, that an expression begins with."""
    head = ir.base(node)
    if type(head) is not ir.Name:
        return ""
    return ".".join(ir.dotted(node).split(".")[:2]) if head.id == receiver else head.id


def _changed(nodes: list[Node], receiver: str | None) -> set[str]:
    """What these nodes bind, write through, or give to a call that is made for its effect."""
    heads = [target for node in nodes for target in bindings.targets(node)]
    names = {n.name for n in nodes if isinstance(n, ir.Function | ir.Class | ir.Walrus)}
    for node in nodes:
        if type(node) is ir.Effect:
            call = node.value.value if type(node.value) is ir.Await else node.value
            heads += call.children() if type(call) is ir.Call else ()
            if type(call) is ir.Call and ir.dotted(call.callee).rpartition(".")[0] == receiver:
                names.add(f"{receiver}.")  # a method may change any field
    return names | {_place(head, receiver) for head in heads} - {""}


_IDLE: dict[frozenset[Node], frozenset[Node]] = {}  # a node belongs to one function


def idle_loops(
    body: list[Node], wanted: frozenset[Node], parents: dict[Node, Node], receiver: str | None
) -> frozenset[Node]:
    if wanted not in _IDLE:
        _IDLE[wanted] = _idle_loops(body, wanted, parents, receiver)
    return _IDLE[wanted]


def _idle_loops(
    body: list[Node], wanted: Iterable[Node], parents: dict[Node, Node], receiver: str | None
) -> frozenset[Node]:
    if not any(isinstance(statement, ir.Loop) for statement in ir.statements(body)):
        return frozenset()
    lines = {statement: _own_nodes(statement) for statement in ir.statements(body)}
    changes = {statement: _changed(nodes, receiver) for statement, nodes in lines.items()}
    kept, needed = set[Node](), set[str]()

    def keep(node: Node | None) -> None:
        while node and node not in kept:
            kept.add(node)
            for used in lines.get(node, ()):
                if type(used) is ir.Name:
                    needed.add(f"{receiver}." if used.id == receiver else used.id)
                elif type(used) is ir.Attribute:
                    needed.add(_place(used, receiver))
            node = parents.get(node)

    for node in wanted:
        keep(node)
    while fresh := [s for s in lines if s not in kept and _matters(s, changes, lines, needed)]:
        for statement in fresh:
            keep(statement)
    return frozenset(line for line in lines if isinstance(line, ir.Loop) and line not in kept)


def _matters(
    statement: Node, changes: dict[Node, set[str]], lines: dict[Node, list[Node]], needed: set[str]
) -> bool:
    if not needed.isdisjoint(changes[statement]):
        return True
    match statement:  # a function may set a global that the request reads
        case ir.Effect(value=ir.Call(callee=ir.Name(id=name))):
            return not hasattr(builtins, name)
    # Its variable is a way to change the items that a loop runs over.
    if type(statement) is not ir.For:
        return False
    read = {ir.dotted(node) for node in lines[statement]}
    writes = (changes[line] for line in ir.statements(statement.body))
    return not needed.isdisjoint(read) and any(changes[statement] & names for names in writes)
