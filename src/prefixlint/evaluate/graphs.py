"""The state that the nodes of a LangGraph graph pass to one another."""

from __future__ import annotations

from prefixlint.evaluate import calls, expressions, limits, logic, mappings
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Const, Func, Map, Site, Value
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node


def state_for(run: Run, registration: Node, site: Site) -> Value:
    """The state as one node finds it: unknown, but for what the graph's other nodes return."""
    state = mappings.as_map(run, run.unknown(site, "the state of the graph", name="state"))
    graph = ir.dotted(registration[3]).partition(".")[0]
    others = [
        expressions.evaluate(run, node[4][-1][1] if len(node[4]) < 3 else node[4][1][1])
        for node in run.frame.scope.nodes
        if node[0] == ir.CALL and node[4] and node[1:3] != registration[1:3]
        if ir.last_name(node[3]) == "add_node" and ir.dotted(node[3]).partition(".")[0] == graph
    ]

    def fill() -> Value:
        for other in others[: limits.ALTERNATIVES]:
            function = logic.single(run, other)
            if type(function) is not Func:
                continue
            given = run.unknown(site, "the state of the graph", name="state")
            for _, update in logic.options(
                run, calls.call(run, function, Call(site, [given], open=given))
            ):
                for key, value in update.entries.items() if type(update) is Map else ():
                    # Messages go through a reducer, which adds to them.
                    if key != "messages" and key not in state.entries and type(value) is not Const:
                        state.entries[key] = value
        return state

    run.attach(run.defer(site, fill), state)
    return state
