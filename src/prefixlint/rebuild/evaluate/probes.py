"""Run the callers and writers that the graph lists, to see what they pass or write.

Every one that the graph connects with a source is run. Of the others a few are, for their text, and
leaving any out is recorded.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from prefixlint.flow.graph import Caller, Writer
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import calls, chain, expressions, instances
from prefixlint.rebuild.values import limits, logic, mappings, sequences
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    NONE,
    Call,
    Class,
    Const,
    Context,
    Func,
    Link,
    Loop,
    Map,
    Origin,
    Seq,
    Site,
    Value,
    Written,
    settled,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Place, Scope
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

T = TypeVar("T")


def chosen(run: Run, candidates: Iterable[tuple[T, int | None]], what: str) -> Iterator[T]:
    """Of candidates with their distances from a source, those to follow. The nearest come first.

    While one is being followed, the horizon is drawn in to it, so that the path leads to a source.
    """
    room = limits.VARIANTS
    for candidate, distance in sorted(candidates, key=lambda c: (c[1] is None, c[1])):
        horizon = run.context.horizon - 1
        if (
            distance is not None
            and run.is_near(distance)
            and run.can_afford(Purpose.PROBES, lambda: True)
        ):
            horizon = min(horizon, distance + 1)
        elif (room or distance is not None) and run.can_afford(Purpose.FAR_PROBES):
            room, horizon = room - (distance is None), -1
        else:
            run.limits[what] = None
            return
        with run.within(horizon=horizon):
            yield candidate


def _probe(run: Run, link: Link, lifetime: Lifetime = Lifetime.CONVERSATION) -> None:
    if run.probe_depth >= limits.PROBE_DEPTH or run.exhausted:
        run.limits[Purpose.PROBES] = None
        return
    link.probing = True
    run.probe_depth += 1
    try:
        with (
            run.working_on(Purpose.PROBES if run.context.horizon >= 0 else Purpose.FAR_PROBES),
            run.within(context=instances.setup_context(run, lifetime)),
        ):
            chain.start(run, link)
    finally:
        run.probe_depth -= 1


def _calls(run: Run, target: Scope, caller: Caller) -> list[tuple[Call, Context]]:
    if (target, caller) not in run.probed_calls:
        found = run.probed_calls[target, caller] = []

        def collect(_: Func | Class, arguments: Call) -> Value:
            found.append((arguments, run.context))
            return run.unknown(arguments.site, "a call that is being looked at")

        if scope := run.project.scope(caller.place):
            _probe(run, chain.link_calling(run, scope.runnable, caller.sites, target, collect))
    return run.probed_calls[target, caller]


def _callers(run: Run, target: Scope, parameter: str) -> list[tuple[Caller, int | None]]:
    distances = run.graph.argument_distances(*target.place, parameter)
    return list(zip(run.graph.callers(*target.place), distances, strict=True))


def passed_for(run: Run, target: Scope, name: str, position: int | None, default: Value) -> Value:
    """What callers pass for one parameter. Absent if that tells nothing."""
    callers = _callers(run, target, name)
    followed = [_calls(run, target, caller) for caller in chosen(run, callers, "callers")]
    values: dict[Call | None, Value] = {}
    for call, _ in (seen for calls_there in followed for seen in calls_there):
        value = call.get(position, name)
        if value is None and (call.open or call.more):
            value = run.unknown(call.site, f"the parameter `{name}`", kept=True)
        if value or default is not ABSENT:
            values[call] = value or default
    if all(getattr(run.force(value), "value", 1) is None for value in values.values()):
        return ABSENT
    site = Site.of_name(target)
    if len(followed) < len(callers):
        values[None] = run.spent("callers", site)
    return logic.variants(run, site, list(values.values()), list(values))


def _order_of_calls(run: Run, target: Scope, seen: set[Scope]) -> Iterator[Origin]:
    """What the order of the calls to a function depends on, however far up their loop is."""
    seen.add(target)
    wanted = []
    for caller, distance in _callers(run, target, "") if target.is_function else ():
        # An object that wraps a listed tool hides the listing from the graph.
        if distance is None and run.purpose is Purpose.TOOLS and _may_repeat(run, caller):
            distance = run.context.horizon if run.context.horizon >= 0 else None
        wanted += [(caller, distance)] if distance is not None else []
    for caller in chosen(run, wanted, "callers"):
        scope = run.project.scope(caller.place)
        if scope and scope not in seen:
            seen_there = _calls(run, target, caller) if _may_repeat(run, caller) else ()
            loops = [loop for _, context in seen_there for loop in context.loops]
            yield from (origin for loop in loops for origin in loop.origins)
            yield from () if loops else _order_of_calls(run, scope, seen)


def _may_repeat(run: Run, caller: Caller) -> bool:
    """Whether a call stands in a loop, or is handed to something that may run it in one."""
    scope = run.project.scope(caller.place)
    nodes = (scope and scope.runnable.expression_at(s.start, s.end) for s in caller.sites)
    return any(site.handed is not None for site in caller.sites) or any(
        scope and node and any(scope.runnable.loops_around(node)) for node in nodes
    )


def distances(run: Run, writers: Iterable[Writer]) -> list[tuple[Writer, int | None]]:
    return [(writer, run.graph.write_distance(*writer.place, writer.start)) for writer in writers]


def written(run: Run, writer: Writer) -> list[Written]:
    """What a statement or call writes. The write itself is not made."""
    if writer in run.probed_writes:
        return run.probed_writes[writer]
    found = run.probed_writes[writer] = []
    scope = run.project.scope(writer.place)
    node = scope.runnable.expression_at(writer.start, writer.end) if scope else None
    if scope is None or node is None:
        return found
    scope, loops = scope.runnable, list[Loop]()
    statement = scope.parent_of(node)
    is_assigned = isinstance(statement, ir.Assign | ir.Augment) and statement.value is node

    def arrive(stop: Node) -> Value:
        loops.extend(run.context.loops)
        order = tuple(origin for loop in run.context.loops for origin in loop.origins)
        found.extend(one._replace(origins=one.origins + order) for one in _read(run, stop))
        return NONE

    if is_assigned or type(node) is ir.Call:
        _probe(
            run, chain.link_to(scope, [statement if statement and is_assigned else node], arrive)
        )
    else:
        found.append(Written(None, run.unknown(Site(scope.module, node.start, node.end), "a part")))
    if found and not loops and not writer.replaces:
        order = tuple(_order_of_calls(run, scope, set()))
        found[:] = [one._replace(origins=one.origins + order) for one in found]
    return found


def _read(run: Run, node: Node) -> list[Written]:
    if isinstance(node, ir.Assign | ir.Augment) and node.value:
        target = next(bindings.targets(node))
        key = expressions.evaluate(run, target.key) if type(target) is ir.Subscript else None
        value = expressions.evaluate(run, node.value)
        if type(node) is ir.Augment and type(settled(value)) is Seq:
            return _items(run, value, run.site(node))
        return [Written(key, value)]
    assert type(node) is ir.Call
    method, arguments = ir.last_name(node.callee), calls.arguments_of(run, node)
    if method not in bindings.ADDERS or not arguments.args:
        return []
    if method in ("extend", "update"):
        return _items(run, arguments.args[0], arguments.site)
    return [Written(arguments.args[0] if method == "setdefault" else None, arguments.args[-1])]


def _items(run: Run, value: Value, site: Site) -> list[Written]:
    if type(table := logic.single(run, value)) is Map:
        return [Written(key, item.value, table.origins) for key, item in mappings.pairs(run, table)]
    items, origins = sequences.items_of(run, value, site)
    return [Written(None, item.value, origins) for item in items]


def under_key(run: Run, place: Place, key: str, lifetime: Lifetime) -> list[Written]:
    """What a function puts under a key of any dict."""
    if (place, key) not in run.probed_writes:
        found = run.probed_writes[place, key] = []

        def arrive(node: Node) -> Value:
            found.append(Written(Const(key), expressions.plainly(run, node)))
            return found[-1].value

        if scope := run.project.scope(place):
            stops = [value for node in scope.nodes if (value := _value_under(node, key))]
            _probe(run, chain.link_to(scope.runnable, stops, arrive), lifetime)
    return run.probed_writes[place, key]


def _value_under(node: Node, key: str) -> Node | None:
    match node:
        case ir.Dict():
            return node.get(key)
        case ir.Assign(targets=[ir.Subscript(key=ir.Constant(value=name))]) if name == key:
            return node.value
    return None
