"""Run a chain of callers down to a starting point.

Calls along the chain are made at once, and all others stay deferred.
"""

from __future__ import annotations

import re

from msgspec.structs import replace

from prefixlint.evaluate import (
    callers,
    calls,
    classes,
    expressions,
    graphs,
    logic,
    names,
    schedules,
    specimens,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    NONE,
    Call,
    Class,
    Frame,
    Func,
    Lazy,
    Link,
    Loop,
    Obj,
    Site,
    Unknown,
    Value,
    settled,
)
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_GATHERS = frozenset(
    {"gather", "as_completed", "wait", "create_task", "ensure_future", "start_soon"}
)
_HANDS_OVER = frozenset({"submit", "apply_async", "Thread", "start_soon"})
_ONE_AT_A_TIME = re.compile(r"Semaphore\((?:(?:value=)?1)?\)|asyncio\.Lock\(")
_MAPS = frozenset({"map", "imap", "imap_unordered", "starmap", "thread_map"})


def _refers(link: Link, node: Node) -> bool:
    if link.spot and link.spot[1] == node[1] and link.spot == node[:3]:
        return True
    if node[0] == ir.FUNCTION and node[3] == "<lambda>":
        return any(_refers(link, inner) for inner in ir.walk(ir.unpack(node[6])))
    if node[0] != ir.CALL or not link.names:
        return False
    return any(ir.last_name(part) in link.names for part in (node[3], *(a[1] for a in node[4])))


def leads_on(run: Run, body: list[Node]) -> bool:
    """Whether these statements hold the next step of the chain."""
    link = run.frame.link
    if link is None or not body:
        return False
    key = (link, body[0][0], body[0][1], body[-1][2])
    if key not in run.memo:
        run.memo[key] = any(_refers(link, node) for node in ir.walk(body))
    return bool(run.memo[key])


def is_past(run: Run, node: Node) -> bool:
    """Whether nothing from this statement on can lead to the starting point again."""
    link = run.frame.link
    if link is None or any(loop.rehearsal for loop in run.context.loops):
        return False
    if not run.captured and not (link.next and link.next.probe):
        return False
    if (link, "end") not in run.memo:
        ends = (other[2] for other in link.scope.nodes if _refers(link, other))
        run.memo[link, "end"] = max(ends, default=len(link.scope.module.source))
    return bool(node[1] > run.memo[link, "end"])


def towards_start(run: Run, node: Node, position: int, verdict: bool) -> logic.Verdict:
    """At the head of the chain, a branch that leads on is taken even if it looks dead."""
    if len(run.context.calls) > 0 or run.frame.link is None or run.frame.link.entered > 1:
        return verdict
    rest = [*(b for _, b in node[3][position + 1 :]), node[4]]
    skipped = [n for block in rest for n in block] if verdict else node[3][position][1]
    taken = node[3][position][1] if verdict else [n for block in rest for n in block]
    if node[3][position][0][0] != ir.CONST and leads_on(run, skipped) and not leads_on(run, taken):
        return not verdict
    return verdict


def start(run: Run, link: Link) -> None:
    """Run the head of a chain, with unknown arguments."""
    scope = link.scope
    run.frame = Frame(scope.module, scope.module.top, {})
    link.entered += 1
    if not scope.is_function:
        state = names.state_of(run, scope.module)
        for position, statement in enumerate(scope.module.body):
            with run.within(Frame(scope.module, scope.module.top, {}, link=link)):
                wanted = leads_on(run, [statement])
            if wanted:
                once = run.context.lifetime if run.sends else Lifetime.PROCESS
                with run.within(lifetime=once):
                    names.run_statement(run, state, position, link)
        return
    function = callers.function_of(run, scope)
    if function is None:
        return
    function = callers.on_specimen(run, function)
    probing = link.next is not None and link.next.probe is not None
    arguments = callers.stand_ins(run, function, scope if probing else None, None)
    if scope.name == "__init__" and scope.is_method:
        if type(function.me) is Obj:
            function = replace(function, me=Obj(function.me.site, run.context, function.me.cls))
        run.context = replace(run.context, lifetime=Lifetime.CONVERSATION)
    with run.within(loops=() if probing else schedules.around(run, scope)):
        _run_function(run, function, arguments, link)


def _run_function(run: Run, function: Func, arguments: Call, link: Link) -> Value:
    inner, entered = link.next, link.next.entered if link.next else 0
    result = calls.invoke(run, function, arguments, link)
    # A nested function that is returned or registered is called by someone out of sight.
    if inner and inner.entered == entered and inner.scope.parent is link.scope:
        if type(nested := run.memo.get(inner.scope)) is Func:
            once = Loop(arguments.site, run.frame, outlives=True)
            with run.within(loops=(*run.context.loops, once)):
                _enter(run, nested, callers.stand_ins(run, nested, None, None), inner)
    return result


def _enter(run: Run, function: Func, arguments: Call, link: Link) -> Value:
    link.entered += 1
    if link.probe is not None:
        link.probe.append(calls.unpacked(run, arguments))
        return run.unknown(arguments.site, "a call that is being looked at")
    if link.entered > 8:
        return run.unknown(arguments.site, "a call that was followed often enough")
    trail = (*run.context.calls, arguments.site)
    with run.within(calls=trail, lifetime=_lifetime_inside(run, function)):
        return _run_function(run, function, calls.unpacked(run, arguments), link)


def _lifetime_inside(run: Run, function: Func) -> Lifetime:
    """A function on the way to a call runs for each request. One that only builds may not."""
    builds = function.scope.name == "__init__" or not run.sends
    return run.context.lifetime if builds else Lifetime.REQUEST


def enter_lambda(run: Run, function: Func) -> None:
    calls.invoke(run, function, callers.stand_ins(run, function, None, None), run.frame.link)


def follow(run: Run, node: Node) -> Value | None:
    """Make a call that leads to the next function of the chain."""
    link = run.frame.link
    if link is None or link.next is None or not link.names:
        return None
    direct = ir.last_name(node[3]) in link.names
    passed = [n for n, argument in enumerate(node[4]) if ir.last_name(argument[1]) in link.names]
    if not direct and not passed:
        return None
    callee, arguments = expressions.evaluate(run, node[3]), calls.arguments_of(run, node)
    if direct:
        result = _dispatch(run, callee, arguments, link.next)
    else:
        result = _handed_over(run, node, passed[0], arguments, link.next)
    return result or calls.later(run, callee, arguments)


def _dispatch(run: Run, callee: Value, arguments: Call, link: Link) -> Value | None:
    target, site = link.scope, arguments.site
    cases = logic.options(run, callee)
    for guard, option in cases:
        with run.within(guard=run.context.guard | guard):
            if type(option) is Func and option.scope is target:
                return _enter(run, option, arguments, link)
            if type(option) is Class and (result := _construct(run, option, arguments, link)):
                return result
    if not target.is_method or target.parent is None or target.name == "__init__":
        return None
    function = callers.function_of(run, target)
    if function is None or function.owner is None or not callers.fits(target, arguments):
        return None
    receiver = callee.owner if type(callee) is Lazy else None
    for _, option in cases:
        if type(option) is Func and type(me := option.me) is Obj and me.stands_for:
            if classes.is_subclass(run, function.owner, me.cls.scope):
                narrowed = specimens.as_subclass(me, function.owner)
                return _enter(
                    run, classes.bind(function, narrowed, function.owner), arguments, link
                )
        elif type(option) is Func and option.owner and classes.is_stub(option.scope):
            return _enter(run, callers.on_specimen(run, function), arguments, link)
        elif type(option) is Unknown and not option.external and option.owner is not None:
            if not (receiver and type(settled(receiver)) is Obj) and callers.is_distinctive(
                run, target, arguments
            ):
                return _enter(
                    run, callers.on_specimen(run, function), replace(arguments, site=site), link
                )
    return None


def _construct(run: Run, cls: Class, arguments: Call, link: Link) -> Value | None:
    target = link.scope
    if target.is_class:
        if not classes.is_subclass(run, cls, target) or link.probe is None:
            return None
        link.entered += 1
        link.probe.append(calls.unpacked(run, arguments))
        return run.unknown(arguments.site, "a call that is being looked at")
    initialiser = classes.find(run, cls, "__init__")
    if type(initialiser) is not Func or initialiser.scope is not target:
        return None
    instance = Obj(arguments.site, run.context, cls)
    _enter(run, classes.bind(initialiser, instance, cls), arguments, link)
    return instance


def _handed_over(run: Run, node: Node, position: int, arguments: Call, link: Link) -> Value | None:
    """The next function is an argument: of a thread, an executor, a scheduler or a wrapper."""
    key, argument, _ = node[4][position]
    taker, site = ir.last_name(node[3]), arguments.site
    if taker in ("isinstance", "issubclass", "cast") or (
        link.probe is not None and taker != "partial"
    ):
        return None
    function = expressions.evaluate(run, argument)
    loops = run.context.loops
    passed = arguments.shifted(position + 1) if key is None else Call(site)
    if "args" in arguments.keywords or "kwargs" in arguments.keywords:
        passed = Call(
            site,
            more=arguments.keywords.get("args"),
            spread=[arguments.keywords.get("kwargs", NONE)],
        )
    if taker in _MAPS and passed.args:
        loop = Loop(site, run.frame, sends=True)
        loop.concurrent = site if node[3][0] == ir.ATTR and not _throttled(run) else None
        loop.data = [
            run.unknown(site, "an item that is mapped over", name="item") for _ in passed.args
        ]
        passed, loops = Call(site, list(loop.data)), (*loops, loop)
    elif schedule := schedules.of_call(run, node, arguments):
        passed, loops = Call(site), (*loops, schedule)
    elif taker == "add_node":
        passed = Call(site, [graphs.state_for(run, node, site)])
    elif not callers.fits(link.scope, passed, partly=True):
        passed = Call(site)
    passed.open = passed.open or run.unknown(site, f"what `{taker}` passes on")
    with run.within(loops=loops):
        result = _dispatch(run, function, passed, link)
    return result and run.unknown(site, f"the result of `{taker}`", result)


def _throttled(run: Run) -> bool:
    scope = run.frame.scope
    source = scope.module.source
    return bool(_ONE_AT_A_TIME.search(source)) or "max_workers=1)" in scope.source


def starts_all_at_once(run: Run, body: list[Node]) -> Site | None:
    """The call that launches the passes of a loop without waiting for any of them."""
    link = run.frame.link
    if link is None or _throttled(run):
        return None
    nodes = ir.walk(body)
    steps = [node for node in nodes if node[0] == ir.CALL and _refers(link, node)]
    waits = [
        n for n in nodes if n[0] == ir.AWAIT or (n[0] == ir.ATTR and n[4] in ("result", "join"))
    ]
    if not steps or waits:
        return None
    if ir.last_name(steps[0][3]) in _HANDS_OVER:
        return run.site(steps[0])
    inner = link.next.scope if link.next and ir.last_name(steps[0][3]) in link.names else None
    if inner and not (inner.is_function and inner.node[8] & ir.ASYNC):
        return None
    launches = (
        n for n in run.frame.scope.nodes if n[0] == ir.CALL and ir.last_name(n[3]) in _GATHERS
    )
    return next((run.site(n) for n in launches if n[2] >= steps[0][2]), None)
