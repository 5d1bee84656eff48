"""Which loops of a function have no say in some of its nodes.

Other statements cost little, as their calls are deferred. A loop has to know what it runs over.
"""

import builtins
from functools import cache

from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node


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


class Slicer:
    """For one function."""

    def __init__(self, body: list[Node], parents: dict[Node, Node], receiver: str | None) -> None:
        statements = list(ir.statements(body))
        self._loops = [line for line in statements if isinstance(line, ir.Loop)]
        self._lines = {line: _own_nodes(line) for line in statements if self._loops}
        self._changes = {line: _changed(nodes, receiver) for line, nodes in self._lines.items()}
        self._parents, self._receiver = parents, receiver
        self._reads, self.idle_loops = cache(self._read_by), cache(self._idle_loops)

    def _read_by(self, line: Node) -> set[str]:
        receiver = self._receiver
        return {
            f"{receiver}."
            if type(used) is ir.Name and used.id == receiver
            else _place(used, receiver)
            for used in self._lines[line]
            if type(used) is ir.Name or type(used) is ir.Attribute
        }

    def _idle_loops(self, wanted: frozenset[Node]) -> frozenset[Node]:
        lines, changes, kept, needed = self._lines, self._changes, set[Node](), set[str]()
        fresh = list(wanted)
        while fresh and not kept.issuperset(self._loops):
            for node in fresh:
                if node not in kept:
                    kept.add(node)
                    needed.update(self._reads(node) if node in lines else ())
                    fresh += [self._parents[node]] if node in self._parents else ()
            fresh = [s for s in lines if s not in kept and _matters(s, changes, lines, needed)]
        return frozenset(self._loops) - kept


def _matters(
    statement: Node, changes: dict[Node, set[str]], lines: dict[Node, list[Node]], needed: set[str]
) -> bool:
    if not needed.isdisjoint(changes[statement]):
        return True
    if type(statement) is ir.Effect and type(call := statement.value) is ir.Call:
        # A function may set a global that the request reads.
        return type(call.callee) is ir.Name and not hasattr(builtins, call.callee.id)
    # Its variable is a way to change the items that a loop runs over.
    if type(statement) is not ir.For:
        return False
    read = {ir.dotted(node) for node in lines[statement]}
    writes = (changes[line] for line in ir.statements(statement.body))
    return not needed.isdisjoint(read) and any(changes[statement] & names for names in writes)
