"""Run the callers and writers of a value that is set off the route, to see what they give it.

Those on a candidate's path are all run. Of the others a few are, for their text, and leaving
any out is recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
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


def chosen(run: Run, every: list[T], is_on_path: Callable[[T], bool], what: str) -> list[T]:
    others = [one for one in every if not is_on_path(one)]
    kept = others[: limits.VARIANTS] if others and run.has_steps_for(Purpose.SETUP) else []
    if len(kept) < len(others):
        run.limits[what] = None
    return [*filter(is_on_path, every), *kept]


def _probe(run: Run, link: Link, lifetime: Lifetime = Lifetime.CONVERSATION) -> None:
    has_steps = link.scope.place in run.path or run.has_steps_for(Purpose.SETUP)
    if run.probe_depth >= limits.ASIDE_DEPTH or not has_steps:
        run.limits[Purpose.SETUP] = None
        return
    link.probing, context = True, instances.setup_context(run, lifetime)
    run.probe_depth += 1
    try:
        with run.working_on(Purpose.SETUP), run.within(context=context, is_aside=True):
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


def passed_for(run: Run, target: Scope, name: str, position: int | None, default: Value) -> Value:
    """What callers pass for one parameter. Absent if that tells nothing."""
    callers = run.graph.callers(*target.place)
    picked = chosen(run, callers, lambda caller: caller.place in run.path, "callers")
    followed = [_calls(run, target, caller) for caller in picked]
    values: dict[Call | None, Value] = {}
    for call, _ in (seen for calls_there in followed for seen in calls_there):
        value = call.get(position, name)
        if value is None and (call.open or call.more):
            value = run.unknown(call.site, f"the parameter `{name}`", kept=True)
        if value or default is not ABSENT:
            values[call] = value or default
    if all(_is_none(run.force(value)) for value in values.values()):
        return ABSENT
    site = Site.of_name(target)
    if len(followed) < len(callers):
        values[None] = run.spent("callers", site)
    return logic.variants(run, site, list(values.values()), list(values))


def _is_none(value: Value) -> bool:
    return type(value) is Const and value.value is None


def _order_of_calls(run: Run, target: Scope, seen: set[Scope]) -> Iterator[Origin]:
    """What the order of the calls to a function depends on, however far up their loop is."""
    seen.add(target)
    for caller in run.graph.callers(*target.place) if target.is_function else ():
        scope = run.project.scope(caller.place) if caller.place in run.path else None
        if scope and scope not in seen:
            seen_there = _calls(run, target, caller)
            loops = [loop for _, context in seen_there for loop in context.loops]
            yield from (origin for loop in loops for origin in loop.origins)
            yield from () if loops else _order_of_calls(run, scope, seen)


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
        if scope := run.project.scope(place):
            stops = [value for node in scope.nodes if (value := _value_under(node, key))]
            found += [Written(Const(key), v) for v in evaluated(run, scope, stops, lifetime)]
    return run.probed_writes[place, key]


def evaluated(run: Run, scope: Scope, stops: list[Node], lifetime: Lifetime) -> list[Value]:
    """The values of some expressions of a function that is off the route."""
    found: list[Value] = []

    def arrive(node: Node) -> Value:
        found.append(expressions.plainly(run, node))
        return found[-1]

    _probe(run, chain.link_to(scope.runnable, stops, arrive), lifetime)
    return found


def _value_under(node: Node, key: str) -> Node | None:
    match node:
        case ir.Dict():
            return node.get(key)
        case ir.Assign(targets=[ir.Subscript(key=ir.Constant(value=name))]) if name == key:
            return node.value
    return None
