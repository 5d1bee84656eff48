"""What an agent is run with, where the function that builds it goes on to run it once."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.evaluate import expressions
from prefixlint.rebuild.sdks.common import as_turns
from prefixlint.rebuild.values import logic, mappings
from prefixlint.rebuild.values.model import ABSENT, Const, Map, Site, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_KEYS = ("messages", "input")  # of the state that a graph is started with


def runs_of(scope: Scope, builder: Node | None) -> Iterator[Node]:
    """The inputs in `agent = build()` and then `agent.invoke(input)` or `run(agent, input)`.

    `agent(input)` is a run too. One in a loop that does not build the agent anew is left out.
    """
    if builder is None:
        return
    holder = scope.parent_of(builder)
    holder = scope.parent_of(holder) if type(holder) is ir.Await else holder
    name = ir.dotted(holder.targets[0]) if type(holder) is ir.Assign else ""

    def is_agent(node: Node) -> bool:
        return node is builder or (type(node) is ir.Name and node.id == name)

    for node in scope.nodes:
        match node:
            case ir.Call(callee=callee, arguments=[first, *_]) if is_agent(callee):
                given = [first]
            case ir.Call(
                callee=ir.Attribute(owner=owner, name=method), arguments=[first, *rest]
            ) if method in FRAMEWORKS.agent_runners:
                given = [first] if is_agent(owner) else rest if is_agent(first.value) else []
            case _:
                continue
        if given and node.end >= builder.end:
            if set(scope.loops_around(node)) <= set(scope.loops_around(builder)):
                yield given[0].value


def turns_ahead(run: Run, builder: Node) -> Iterator[tuple[Value, Site]]:
    """The messages that the agent will be given, as far as they are known while it is built."""
    scope = run.frame.scope
    for node in runs_of(scope, builder):
        node = _assigned_later(scope, node, builder)
        names = {n.id for n in ir.walk([node]) if type(n) is ir.Name}
        if names & scope.local_names <= run.frame.locals.keys():
            site = run.site(node)
            value = expressions.evaluate(run, node)
            if type(state := logic.single(run, value)) is Map:
                found = (
                    mappings.get(run, state, Const(k), site) for k in _KEYS if k in state.entries
                )
                value = next(found, ABSENT)
            yield as_turns(run, value, site), site


def _assigned_later(scope: Scope, node: Node, builder: Node) -> Node:
    for other in scope.nodes if type(node) is ir.Name else ():
        if type(other) is ir.Assign and other.value and builder.end <= other.start < node.start:
            if ir.dotted(other.targets[0]) == ir.dotted(node):
                return other.value
    return node
