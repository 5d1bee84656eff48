"""Where the result of a call comes from, and what a call puts into its arguments."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.flow import library
from prefixlint.flow.calls import Edge, named
from prefixlint.flow.index.facts import Call, Changed, last_names, union
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import External
from prefixlint.flow.vertices import DATA, OFFERED, TEXT, Flow, Way

if TYPE_CHECKING:
    from prefixlint.flow.values import Flows, ValueGraph


def _edge(graph: ValueGraph, unit: Unit, call: Call) -> tuple[Edge, int] | None:
    """How a call reaches code of the project, if it does, and the doubt in that."""
    edges = [Edge(unit, call, None)]
    if suggests("hands-over", named(unit, call.callee)):
        given = enumerate(call.arguments[:2])
        edges += [Edge(unit, call, at) for at, (_, term) in given if named(unit, term)]
    for edge in edges:
        if graph.calls.targets(edge) and (doubt := graph.calls.doubt(edge)) is not None:
            return edge, doubt
    return None


def of_call(graph: ValueGraph, unit: Unit, call: Call) -> Flows:
    if (source := library.source(graph, unit, call)) is not None:
        yield from source
        return
    if (reached := _edge(graph, unit, call)) is None:
        yield from library.of_call(graph, unit, call)
        return
    (edge, doubt), name = reached, named(unit, call.callee)
    for target in graph.calls.targets(edge):
        if target.is_class:
            yield from _of_object(graph, edge, target)
            continue
        yield Flow(graph.result(target), Way.RETURN, doubt=doubt, call=edge)
        if suggests("makes-text", name):  # a template that is loaded by name uses its arguments
            offered = (
                term for key, term in edge.arguments if key and not target.has_parameter(key)
            )
            yield from graph.copies(unit, offered, Way.MIX, TEXT, doubt + 1, adds=OFFERED)
    if suggests("look-up", name):  # its answer depends on its question
        yield from graph.copies(unit, (term for _, term in edge.arguments), Way.MIX, DATA, 1)


def _of_object(graph: ValueGraph, edge: Edge, cls: Unit) -> Flows:
    """Each field is taken to be what is passed under its name."""
    symbols, maker = graph.symbols, graph.calls.method(cls, "__init__")
    lineage = symbols.lineage(cls)
    declared = (name for one in lineage for name in one.facts.annotations)
    keywords = (key for key, _ in edge.arguments if key not in (None, "*", "**"))
    names = [one.name for one in maker.parameters] if maker else declared
    is_tuple = "NamedTuple" in last_names(union(*cls.facts.bases))
    for position, name in enumerate(dict.fromkeys(filter(None, (*names, *keywords)))):
        given = (term for how, term in graph.calls.given_for(cls, name, edge.arguments) if not how)
        for flow in graph.copies(edge.caller, given, Way.FIELD, key=name):
            yield from (flow, replace(flow, key=str(position))) if is_tuple else (flow,)
    yield from graph.copies(edge.caller, (term for key, term in edge.arguments if key == "**"))
    bases = (base for one in lineage for base in symbols.bases(one))
    if not maker and any(type(base) is External and "dict" in base.name.lower() for base in bases):
        yield from graph.copies(edge.caller, (term for key, term in edge.arguments if not key))


def of_change(graph: ValueGraph, unit: Unit, change: Changed) -> Flows:
    call = unit.facts.calls[change.call]
    if not change.name:  # a method such as `add_text`, called on the variable
        return graph.copies(unit, (term for _, term in call.arguments), doubt=1)
    if (reached := _edge(graph, unit, call)) is None:
        shuffles = named(unit, call.callee) == "shuffle"
        return (library.source(graph, unit, call) or ()) if shuffles else ()
    edge, doubt = reached
    return [
        Flow(graph.virtual(target, ("change", name), added), Way.RETURN, doubt=doubt, call=edge)
        for target in graph.calls.targets(edge)
        for name, terms in target.facts.changes.items()
        if any(
            named(unit, term) == change.name
            for _, term in graph.calls.given_for(target, name, edge.arguments)
        )
        for added in [partial(graph.copies, target, terms)]
    ]
