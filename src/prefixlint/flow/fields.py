"""Where a value that outlasts a call comes from: a field, a global, or a key of a shared state."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.flow.heap import Writing
from prefixlint.flow.index.facts import (
    Chosen,
    Given,
    Local,
    Member,
    Term,
    Turn,
    known_as,
    last_names,
    variable,
)
from prefixlint.flow.index.files import Unit
from prefixlint.flow.symbols import External, Instance
from prefixlint.flow.vertices import ALL, DATA, TEXT, TIME_OF_DAY, Flow, Source, Vertex, Way
from prefixlint.frameworks import FLOWS, FRAMEWORKS
from prefixlint.prompt.request import CauseKind

if TYPE_CHECKING:
    from prefixlint.flow.values import Flows, ValueGraph

_CROWD = 5  # writers of one place. Among more, a reader may well mean another's
_STORED_BY_TOOL = Source(CauseKind.DATA, "what an earlier step has stored", 1, in_conversation=True)
_GROWING = Source(CauseKind.DATA, "a store that each message adds to", 1, in_conversation=True)


def of_variable(graph: ValueGraph, holder: Unit, name: str) -> Flows:
    """As an inner scope or an importer finds it."""
    if name in holder.facts.final:
        yield from graph.copies(holder, [Local(name, holder.facts.final[name])])
    if holder.parent is None:
        yield from _written(graph, graph.heap.global_writers(holder, name), 0)


def of_member(graph: ValueGraph, unit: Unit, term: Member) -> Flows:
    name, owner = term.name, term.owner
    if name in FLOWS.days or name in FLOWS.parts:
        keeps = TEXT & ~TIME_OF_DAY if name in FLOWS.days else TEXT
        yield from graph.copies(unit, [owner], Way.MIX, keeps)
    meanings = graph.symbols.meanings(unit, owner)
    is_own = bool(me := variable(owner)) and unit.declarer(me).receiver == me
    known = [one.cls if isinstance(one, Instance) else one for one in meanings]
    for holder in (one for one in known if isinstance(one, Unit)):
        if holder.parent is None:
            yield Flow(graph.variable(holder, name))
        elif holder.is_class:
            doubt = 0 if is_own else 3 if suggests("common-field", name) else 1
            yield Flow(_field(graph, holder, name), doubt=doubt)
    if not meanings and not suggests("common-field", name):
        if cls := graph.heap.sole_owner(name):
            yield Flow(_field(graph, cls, name), doubt=2)
    if not is_own:
        yield from graph.copies(unit, [owner], Way.LOAD, key=name)
    else:
        yield from graph.copies(unit, unit.facts.lent.get(name, ()))
    yield from of_state(graph, unit, owner, name)
    yield from _attribute_source(graph, unit, term)


def of_parameter(graph: ValueGraph, unit: Unit, term: Given) -> Flows:
    """An object may put itself into a registry as it is made."""
    yield from graph.copies(unit, [term.default])
    if unit.owner and unit.name == "__init__" and term.name == unit.receiver:
        for name in graph.symbols.assignments(unit.owner):
            yield Flow(_field(graph, unit.owner, name), Way.FIELD, key=name)


def of_state(graph: ValueGraph, unit: Unit, owner: Term, key: str) -> Flows:
    """A framework keeps the state of a graph or an agent, so only a key ties reader to writer."""
    is_first = bool(unit.parameters) and variable(owner) == unit.parameters[0].name
    if any(suggests("state", name) for name in known_as(owner)) or (
        is_first and any("add_node" in last_names(e.call.callee) for e in graph.calls.callers(unit))
    ):
        yield Flow(keyed(graph, key), doubt=1)


def _attribute_source(graph: ValueGraph, unit: Unit, term: Member) -> Flows:
    paths = [f"*.{name}" for name in last_names(term.owner)]
    paths += [one.name for one in graph.symbols.meanings(unit, term.owner) if type(one) is External]
    for path in paths:
        row = graph.sources.get(f"{path}.{term.name}")
        if row and row.attribute_of in graph.index.files[unit.path].names.imports:
            yield from filter(None, [source_of(row.kind, row.what)])


def source_of(kind: str, what: str, doubt: int = 0) -> Source | None:
    """For a row of `rules/sources.toml`."""
    kinds = {
        "clock": CauseKind.CLOCK,
        "date": CauseKind.CLOCK,
        "random": CauseKind.RANDOM,
        "listing": CauseKind.ORDER,
        "set": CauseKind.ORDER,
        "input": CauseKind.DATA,
    }
    if kind not in kinds:
        return None
    return Source(kinds[kind], what, doubt, daily=kind == "date", weak=kind == "listing")


def _field(graph: ValueGraph, cls: Unit, name: str) -> Vertex:
    flows = partial(_of_field, graph, cls, name)
    return graph.virtual(cls, ("field", name), flows, name=name, is_shared=True)


def _of_field(graph: ValueGraph, cls: Unit, name: str) -> Flows:
    symbols, doubt = graph.symbols, 2 * suggests("stamp", name)
    family = [*symbols.lineage(cls), *symbols.descendants(cls)]
    holders = [one for one in family if name in one.facts.final]
    for holder in holders:
        version = Local(name, holder.facts.final[name])
        yield from graph.copies(holder, [version], doubt=doubt + (len(holders) > _CROWD))
    yield from _written(graph, graph.heap.field_writers(cls, name), doubt)
    if holders and not graph.calls.method(cls, "__init__"):
        passed = graph.passed(cls, name)
        for flow, guess in passed:
            yield replace(
                flow, doubt=flow.doubt + doubt + guess + (len(passed) > _CROWD), call=None
            )


def _written(graph: ValueGraph, writings: list[Writing], doubt: int) -> Iterator[Flow]:
    for writing in writings:
        flows = partial(_of_write, graph, writing)
        write = graph.virtual(writing.unit, writing.write, flows, at=writing.write)
        yield Flow(write, doubt=doubt + (len(writings) > _CROWD))


def _of_write(graph: ValueGraph, writing: Writing) -> Flows:
    unit, write = writing
    stored = unit.resolved(write.value)
    if not writing.initialises and type(stored) is not Turn:
        if _is_run_by_model(graph, unit):
            yield _STORED_BY_TOOL
        elif write.method in ("append", "extend", "+=") and _handles_events(unit):
            yield _GROWING
    yield from graph.copies(unit, [write.value], keeps=ALL & ~DATA if _is_once(writing) else ALL)


def _is_once(writing: Writing) -> bool:
    """In a conversation: while the field is still empty, or as the history is begun anew."""
    unit, write = writing
    value, own = unit.resolved(write.value), last_names(write.target)
    if type(value) is Chosen and last_names(unit.resolved(value.test)) == own:
        return True
    return any(
        other.method == "=" and other.value is None and suggests("history", name)
        for other in unit.facts.writes
        for name in last_names(other.target)
    )


def _handles_events(function: Unit) -> bool:
    names = (parameter.name for parameter in function.parameters)
    is_given_one = any(suggests("event", name) or suggests("input", name) for name in names)
    return is_given_one and suggests("handler", function.name)


def _is_run_by_model(graph: ValueGraph, function: Unit) -> bool:
    """Whether it is a tool, or is called by one."""
    callers = (edge.caller for edge in graph.calls.callers(function)) if function.parent else ()
    return any(is_tool(one) for one in (function, *callers))


def is_tool(function: Unit) -> bool:
    called = (name for call in function.facts.calls for name in last_names(call.callee))
    return not set(FRAMEWORKS.tools).isdisjoint(function.facts.decorators) or "Command" in called


def keyed(graph: ValueGraph, key: str) -> Vertex:
    """Whatever is put under a key, as of a graph's state or for a template's blank."""
    anywhere = next(iter(graph.index.units(next(iter(graph.index.files))).values()))
    flows = partial(_of_key, graph, key)
    return graph.virtual(anywhere, ("key", key), flows, name=key, is_shared=True)


def _of_key(graph: ValueGraph, key: str) -> Flows:
    writers = list(graph.index.search("keys", (key,)))
    doubt = 2 * suggests("stamp", key) + 2 * (len(writers) > _CROWD)
    for unit in writers:
        for value in (value for name, value in unit.facts.keys if name == key):
            yield from graph.copies(unit, [value], doubt=doubt)
            if is_tool(unit) and type(value) is Local:
                at = unit.facts.values[value.value]
                yield Flow(graph.virtual(unit, at, lambda: [_STORED_BY_TOOL], at=at))
