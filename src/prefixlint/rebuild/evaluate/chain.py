"""Run a chain of functions that the plan has chosen, down to its last stop.

Calls along the chain are made at once, and all others stay deferred.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from prefixlint.flow.graph import CallSite
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import (
    calls,
    classes,
    definitions,
    expressions,
    instances,
    names,
    parameters,
)
from prefixlint.rebuild.values import logic, unpacking
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Class,
    Frame,
    Func,
    Link,
    Loop,
    Native,
    Obj,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

Enter = Callable[[Func | Class, Call], Value]
_MOST_ENTRIES = 64


class _Wanted(NamedTuple):
    target: Scope
    enter: Enter
    any_override: bool  # another class's method of the same name will do


def link_to(scope: Scope, stops: Iterable[Node], arrive: Callable[[Node], Value]) -> Link:
    stops, on_way = frozenset(stops), set[Node]()
    for stop in stops:
        node: Node | None = stop
        while node:
            on_way.add(node)
            node = scope.parent_of(node)
    idle = scope.slicer.idle_loops(stops) if stops and scope.is_function else frozenset()
    return Link(scope, stops, arrive, frozenset(on_way), idle)


def link_calling(
    run: Run,
    scope: Scope,
    sites: Iterable[CallSite],
    target: Scope,
    enter: Enter,
    any_override: bool = False,
) -> Link:
    """A link whose stops are the calls of `target`. `enter` takes the place of making them."""
    handed = {scope.expression_at(site.start, site.end): site.handed for site in sites}

    def arrive(node: Node) -> Value:
        assert type(node) is ir.Call
        return _follow(run, node, handed[node], _Wanted(target, enter, any_override))

    return link_to(scope, (node for node in handed if type(node) is ir.Call), arrive)


def link_above(run: Run, scope: Scope, sites: Iterable[CallSite], inner: Link) -> Link:
    link = link_calling(run, scope, sites, inner.scope, partial(_enter, run, inner))
    link.next = inner
    below: Link | None = inner
    while below and (len(link.stops) > 1 or not run.sends):
        below.is_reused, below = True, below.next
    return link


def leads_on(run: Run, body: Iterable[Node]) -> bool:
    """Whether these nodes hold a stop."""
    return run.frame.link is not None and not run.frame.link.on_way.isdisjoint(body)


def stops_in(run: Run, body: Iterable[Node]) -> list[Node]:
    link = run.frame.link
    return [node for node in ir.walk(body) if link and node in link.stops]


def is_past(run: Run, link: Link, node: Node) -> bool:
    """Whether nothing from this statement on can lead to a stop again."""
    if not (run.captured or link.probing) or not link.stops:
        return False
    if any(node.start < stop.end for stop in link.stops):
        return False
    return not any(
        loop.rehearsal or (link.probing and loop.frame is run.frame) for loop in run.context.loops
    )


def is_aside(run: Run, link: Link, node: ir.If, body: list[Node]) -> bool:
    """Whether a branch rules out every stop that is still ahead, and so has no say in them."""
    if not body or not link.stops or not link.on_way.isdisjoint(body) or link.is_reused:
        return False
    if any(
        loop.rehearsal or (link.probing and loop.frame is run.frame) for loop in run.context.loops
    ):
        return False
    if type(body[-1]) is ir.Return:
        return True
    is_last = node in link.on_way and all(stop.start < node.end for stop in link.stops)
    return is_last and type(body[-1]) is not ir.Raise


def towards_stop(run: Run, node: ir.If, position: int, verdict: bool) -> bool:
    """At the head of the chain, a branch that leads on is taken even if it looks dead."""
    link, branch = run.frame.link, node.branches[position]
    if link is None or type(branch.test) is ir.Constant:
        return verdict
    if verdict and _is_guard(run, link, branch):
        return False
    if run.context.calls or link.entered > 1:
        return verdict
    rest = [
        *(line for later in node.branches[position + 1 :] for line in later.body),
        *node.otherwise,
    ]
    taken, skipped = (branch.body, rest) if verdict else (rest, branch.body)
    return not verdict if leads_on(run, skipped) and not leads_on(run, taken) else verdict


def _is_guard(run: Run, link: Link, branch: ir.Branch) -> bool:
    """Whether it turns back ahead of a stop, over a setting that may be filled in elsewhere."""
    if not branch.body or leads_on(run, branch.body) or link.scope is not run.frame.scope:
        return False
    last = branch.body[-1]
    if not isinstance(last, ir.Raise | ir.Return) or all(s.start < last.end for s in link.stops):
        return False
    # What a caller passes does decide an early return, as `dry_run=True` does.
    named = {node.id for node in ir.walk([branch.test]) if type(node) is ir.Name}
    return type(last) is ir.Raise or not run.context.calls or named.isdisjoint(run.frame.locals)


def start(run: Run, link: Link) -> Value:
    """Run the head of a chain, with symbolic arguments."""
    scope = link.scope
    link.entered += 1
    with run.within(Frame(scope.module, scope.module.top, {})):
        if not scope.is_function:
            _start_module(run, link)
            return NONE
        function = definitions.function_of(run, scope)
        if function is None:
            return NONE
        function = instances.on_symbolic(run, function)
        arguments = parameters.symbolic_arguments(run, function, scope if link.probing else None)
        if scope.name == "__init__" and scope.is_method:
            run.context = replace(run.context, lifetime=Lifetime.CONVERSATION)
            if type(function.me) is Obj:
                function = replace(function, me=Obj(function.me.site, run.context, function.me.cls))
        if not link.probing and (schedule := run.library.schedule_of(run, scope)):
            run.context = replace(run.context, loops=(*run.context.loops, schedule))
        return _run_function(run, function, arguments, link)


def _start_module(run: Run, link: Link) -> None:
    module = link.scope.module
    sends = run.sends and not link.probing
    with run.within(lifetime=run.context.lifetime if sends else Lifetime.PROCESS):
        for position, statement in enumerate(module.statements):
            if statement in link.on_way:
                names.run_statement(run, names.state_of(run, module), position, link)


def _run_function(run: Run, function: Func, arguments: Call, link: Link) -> Value:
    inner, entered = link.next, link.next.entered if link.next else 0
    result = calls.invoke(run, function, arguments, link)
    # A nested function that is returned or registered is called by someone out of sight.
    if inner and inner.entered == entered and inner.scope.parent:
        is_nested = inner.scope.parent.runnable is link.scope
        if is_nested and (nested := definitions.function_of(run, inner.scope)):
            nested = instances.on_symbolic(run, nested)
            once = Loop(arguments.site, run.frame, outlives=True)
            with run.within(loops=(*run.context.loops, once)):
                _enter(run, inner, nested, parameters.symbolic_arguments(run, nested))
    return result


def _enter(run: Run, link: Link, callee: Func | Class, arguments: Call) -> Value:
    link.entered += 1
    if link.entered > _MOST_ENTRIES:
        return run.spent("the calls of one function", arguments.site)
    instance = None
    if isinstance(callee, Class):
        instance = Obj(arguments.site, run.context, callee)
        callee = classes.bind(classes.initialiser(run, callee), instance, callee)
    # A function on the way to a call runs for each request. One that only builds may not.
    builds = callee.scope.name == "__init__" or not run.sends
    lifetime = run.context.lifetime if builds else Lifetime.REQUEST
    with run.within(calls=(*run.context.calls, arguments.site), lifetime=lifetime):
        result = _run_function(run, callee, arguments, link)
    return instance or result


def _follow(run: Run, node: ir.Call, handed: int | None, wanted: _Wanted) -> Value:
    callee, arguments = expressions.evaluate(run, node.callee), calls.arguments_of(run, node)
    if handed is None:
        result = _dispatch(run, callee, arguments, wanted)
        return result or calls.later(run, callee, arguments)
    function = expressions.evaluate(run, node.arguments[handed].value)
    taker, site = ir.last_name(node.callee), arguments.site
    given = arguments.shifted(handed + 1) if node.arguments[handed].keyword is None else Call(site)
    passed, loop = run.library.hand_over(run, node, handed, arguments) or (given, None)
    if not parameters.takes(wanted.target, passed):
        passed = Call(site)
    passed.open = passed.open or run.unknown(site, f"what `{taker}` passes on")
    loops = (*run.context.loops, loop) if loop else run.context.loops
    with run.within(loops=loops, held=(*run.context.held, callee)):
        result = _dispatch(run, function, passed, wanted)
    return (
        calls.later(run, callee, arguments)
        if result is None or taker == "partial"
        else (run.unknown(site, f"the result of `{taker}`", result))
    )


def _dispatch(run: Run, callee: Value, arguments: Call, wanted: _Wanted) -> Value | None:
    """None where the values show that the call graph was wrong about this call."""
    target, enter, _ = wanted
    cases = logic.options(run, callee)
    for guard, option in cases:
        with run.within(guard=run.context.guard | guard):
            if type(option) is Native and option.kind == "partial":
                inner, whole = unpacking.completed(option.data, arguments)
                if result := _dispatch(run, inner, whole, wanted):
                    return result
            elif isinstance(option, Func | Class) and _is_target(run, option, target):
                return enter(option, unpacking.unpacked(run, arguments))
    function = definitions.function_of(run, target) if target.is_function else None
    if function is None or target.name == "__init__":
        return None
    for _, option in cases:
        if bound := _may_be(run, option, function):
            return enter(bound, unpacking.unpacked(run, arguments))
    for _, option in cases if wanted.any_override else ():
        if type(option) is Func and option.owner and option.scope.name == target.name:
            return enter(option, unpacking.unpacked(run, arguments))
    return None


def _is_target(run: Run, callee: Func | Class, target: Scope) -> bool:
    if isinstance(callee, Func):
        return callee.scope is target
    if target.is_class:
        return classes.is_subclass(run, callee, target)
    initialiser = classes.find(run, callee, "__init__")
    return type(initialiser) is Func and initialiser.scope is target


def _may_be(run: Run, callee: Value, function: Func) -> Func | None:
    """The function, bound, if nothing that is known of the callee rules it out."""
    if type(callee) is Obj and function.scope.name == "__call__":
        return classes.bind(function, callee, callee.cls)
    if type(callee) is Func and type(me := callee.me) is Obj and me.stands_for and function.owner:
        if classes.is_subclass(run, function.owner, me.cls.scope):
            return classes.bind(function, instances.narrowed(me, function.owner), function.owner)
    is_abstract = type(callee) is Func and callee.owner and callee.scope.is_stub
    if is_abstract or (type(callee) is Unknown and not callee.external):
        return instances.on_symbolic(run, function)
    return None
