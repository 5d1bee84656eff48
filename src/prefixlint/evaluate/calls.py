"""Calling a value, and running a function of the project."""

from __future__ import annotations

from msgspec.structs import replace

from prefixlint.evaluate import (
    classes,
    expressions,
    libraries,
    limits,
    logic,
    mappings,
    objects,
    operators,
    sequences,
    statements,
    text,
    unknowns,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    ABSENT,
    ALWAYS,
    FALLS,
    NONE,
    Call,
    Class,
    Const,
    Frame,
    Func,
    Lazy,
    Link,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Unknown,
    Value,
    Write,
    settled,
)
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_CACHES = frozenset({"cache", "lru_cache", "alru_cache", "cached", "cache_resource", "cache_data"})


def arguments_of(run: Run, node: Node) -> Call:
    result = Call(run.site(node))
    evaluate = expressions.evaluate_or_visit if run.frame.link else expressions.evaluate
    for key, argument, start in node[4]:
        value, site = evaluate(run, argument), run.site(argument)
        if key == "**":
            result.spread.append(value)
        elif key == "*" or (key is None and result.more):
            starred = value if key else run.seq(site, [value])
            earlier = [(result.more, site)] if result.more else []
            result.more = (
                operators.concatenate(run, [*earlier, (starred, site)], site)
                if earlier
                else starred
            )
        elif key is None:
            result.sites[len(result.args)] = site
            result.args.append(value)
        else:
            result.keywords[key], result.sites[key] = value, site
            result.key_sites[key] = site.between(start, start + len(key))
    return result


def unpacked(run: Run, arguments: Call) -> Call:
    """The call with its `*` and `**` arguments spelled out, as far as they are known."""
    if not arguments.spread and arguments.more is None:
        return arguments
    result = arguments.shifted(0)
    site = result.site
    if result.more is not None:
        items, origins = sequences.items_of(run, result.more, site)
        while items and not items[0].guard:
            result.args.append(items.pop(0).value)
        result.more = Seq(site, run.context, items, "tuple", origins) if items else None
    merged = run.map(site)
    for source in result.spread:
        mappings.update(run, merged, source, site)
    result.spread, result.key_sites = [], dict(result.key_sites)
    for key, value in merged.entries.items():
        if type(key) is str and key not in result.keywords and value is not ABSENT:
            result.keywords[key] = value
            if writes := merged.writes.get(key):
                result.key_sites[key], result.sites[key] = writes[-1].key, writes[-1].value
    if merged.rest or merged.extra:
        result.open = merged.rest or run.unknown(site, "keywords that are not known")
    return result


def as_dict(run: Run, arguments: Call) -> Map:
    """What `dict(...)` gives."""
    arguments = unpacked(run, arguments)
    result = run.map(arguments.site)
    result.rest = arguments.open
    for source in arguments.args[:1]:
        mappings.update(run, result, source, arguments.site)
    for key, value in arguments.keywords.items():
        at = arguments.site_of(key)
        result.entries[key] = mappings.or_else(value, result.entries.get(key, ABSENT))
        write = Write(arguments.key_sites.get(key, at), at, run.context.guard, run.context.loops)
        result.writes[key] = [write]
    return result


def _acts_at_once(run: Run, callee: Value, arguments: Call) -> bool:
    if type(callee) is Native:
        owner = callee.data[0] if callee.kind == "method" and callee.data else None
        if callee.at_once or (isinstance(owner, Seq | Map) and callee.data[1] == "append"):
            return True
        if not isinstance(owner, Seq | Map):
            return False
    elif type(callee) is not Unknown:
        return False
    elif callee.name in libraries.ALWAYS_AT_ONCE or unknowns.method_name(callee) == "append":
        return True
    elif callee.name not in libraries.AT_ONCE and not unknowns.changes_container(callee):
        return False
    return not any(operators.is_open(settled(value)) for value in arguments.values)


def later(run: Run, callee: Value, arguments: Call) -> Value:
    """The result of a call, which is made only if that or its effect is ever needed."""
    callee = settled(callee)
    if _acts_at_once(run, callee, arguments):
        return call(run, callee, arguments)
    values = arguments.values
    lazy = run.defer(arguments.site, lambda: call(run, callee, arguments), callee, *values)
    lazy.is_call = True
    if type(callee) is Unknown and callee.name.startswith(libraries.WITHOUT_EFFECT):
        if "file" not in arguments.keywords:
            return lazy
    for value in values:
        run.attach(lazy, value)
    if type(callee) is Lazy and callee.owner is not None:
        run.attach(lazy, callee.owner, (callee.key,))
    elif type(callee) is Native and callee.kind == "method" and callee.data:
        run.attach(lazy, callee.data[0])
    elif type(callee) is Unknown and callee.owner and unknowns.changes_container(callee):
        run.attach(lazy, callee.owner)
    elif type(callee) is Func and callee.me is not None:
        run.attach(lazy, callee.me, (callee.scope.name,))
    elif type(callee) is Func:
        _attach_to_captured(run, lazy, callee)
    return lazy


def _attach_to_captured(run: Run, effect: Lazy, function: Func) -> None:
    """A function may change the lists and dicts of the scope around it."""
    scope = function.scope
    for name in scope.changed_outer_names:
        with run.within(function.frame):
            value = expressions.evaluate(run, [ir.NAME, scope.node[1], scope.node[1], name])
        run.attach(effect, value)


def call(run: Run, callee: Value, arguments: Call) -> Value:
    arguments = unpacked(run, arguments)
    result = logic.each(run, callee, lambda option: _call(run, option, arguments))
    if result is ABSENT:
        return run.unknown(arguments.site, f"the result of `{arguments.site.text}`")
    return result


def _call(run: Run, callee: Value, arguments: Call) -> Value:
    if type(callee) is Func:
        if (declared := libraries.declared_source(run, callee, arguments)) is not None:
            return declared
        wrapper = logic.single(run, callee.wrapped)
        if type(wrapper) is Func and wrapper.scope is not callee.scope:
            leading = (callee.me,) if callee.me is not None else ()
            return _call(run, wrapper, arguments.shifted(0, leading))
        return invoke(run, callee, arguments)
    if type(callee) is Class:
        return objects.construct(run, callee, arguments)
    if type(callee) is Unknown:
        # A function that can be swapped, as a clock is for tests, is taken to be its default.
        usual = logic.single(run, callee.default) if callee.default else None
        if type(usual) is Func or (type(usual) is Unknown and usual.name in run.sources):
            return _call(run, usual, arguments)
        return unknowns.call(run, callee, arguments)
    if type(callee) is Native and callee.call:
        return callee.call(arguments)
    if type(callee) is Obj and type(method := classes.find(run, callee.cls, "__call__")) is Func:
        return invoke(run, classes.bind(method, callee, callee.cls), arguments)
    return ABSENT


def invoke(run: Run, function: Func, arguments: Call, link: Link | None = None) -> Value:
    scope, context, site = function.scope, run.context, arguments.site
    if link is None:
        if classes.is_stub(scope):
            return run.unknown(site, f"`{scope.name}` has no body here", *arguments.values)
        if len(context.functions) >= limits.CALL_DEPTH:
            return _not_made(run, "the depth of calls", arguments)
        late = run.steps > run.ceiling or run.own_steps > run.deadline + limits.STEPS_PER_CALL[1]
        if late or run.exhausted or run.steps_in[scope] > limits.STEPS_PER_FUNCTION:
            return _not_made(run, "evaluation steps", arguments)
        if context.functions.count(scope) >= limits.RECURSION:
            return run.unknown(
                site, f"`{scope.name}` calls itself", *arguments.values, carries=True
            )
    if link is None and _CACHES.intersection(scope.decorator_names):
        key = (function.me, *((v.value,) if type(v) is Const else v for v in arguments.values))
        if key not in function.memo:
            # A cache lasts for the process, but one keyed by an object only as long as that.
            lifetime = function.me.born.lifetime if type(function.me) is Obj else Lifetime.PROCESS
            with run.within(lifetime=lifetime, loops=()):
                function.memo[key] = _run(run, function, arguments, None)
        return function.memo[key]
    return _run(run, function, arguments, link)


def _not_made(run: Run, budget: str, arguments: Call) -> Value:
    """Nothing says that a function prints what it is given."""
    result = run.spent(budget, arguments.site, *arguments.values)
    result.carries = False
    return result


def _run(run: Run, function: Func, arguments: Call, link: Link | None) -> Value:
    scope, outer = function.scope, function.frame
    if function.me is not None:
        arguments = arguments.shifted(0, (function.me,))
    frame = Frame(scope.module, scope, {}, outer, link, function.owner, template=outer.template)
    saved = run.context, getattr(run, "frame", frame)
    entry = run.context.guard
    run.context = replace(run.context, functions=(*run.context.functions, scope))
    run.frame = frame
    steps, deadline = run.own_steps, run.deadline
    if link is None:
        least, most = limits.STEPS_PER_CALL
        run.deadline = steps + max(least, min(most, (deadline - steps) // 2))
    try:
        _bind(run, function, arguments)
        if link and link.scope is scope:
            link.arguments = dict(frame.locals)
        frame.me = (
            frame.locals.get(scope.node[4][0][0]) if function.owner and scope.node[4] else None
        )
        if scope.node[8] & ir.GENERATOR:
            frame.sink = run.seq(arguments.site, kind="generator")
        outcome = statements.execute(run, scope.body)
    finally:
        run.context, run.frame = saved
        run.deadline = deadline
        run.steps_in[scope] += run.own_steps - steps
    if frame.sink is not None:
        return frame.sink
    returns = [(guard - entry, value) for kind, guard, value in frame.exits if kind == "return"]
    if outcome == FALLS:
        returns.append((ALWAYS, NONE))
    if not returns:
        return run.unknown(arguments.site, f"`{scope.name}` does not return")
    result: Value = returns[-1][1]
    for guard, value in reversed(returns[:-1]):
        result = text.join(run, guard, value, result)
    return result


def default_value(run: Run, function: Func, node: Node) -> Value:
    """A default is evaluated once, where the function is defined."""
    if node[0] == ir.CONST:
        return Const(node[3])
    if node[1] not in function.memo:
        once = Lifetime.PROCESS if not function.frame.scope.is_function else run.context.lifetime
        with run.within(function.frame, lifetime=once, guard=ALWAYS, loops=()):
            function.memo[node[1]] = expressions.evaluate(run, node)
    return function.memo[node[1]]


def _bind(run: Run, function: Func, arguments: Call) -> None:
    site, local = arguments.site, run.frame.locals
    positional, keywords = list(arguments.args), dict(arguments.keywords)
    for name, kind, default, _, start in function.scope.node[4]:
        if kind == ir.VARARGS:
            local[name] = rest = run.seq(site, positional, "tuple")
            rest.items += sequences.items_of(run, arguments.more, site)[0] if arguments.more else []
            positional = []
        elif kind == ir.KEYWORDS:
            local[name] = as_dict(run, replace(arguments, args=[], keywords=keywords, more=None))
        elif kind == ir.PLAIN and positional:
            local[name] = positional.pop(0)
        elif name in keywords:
            value = keywords.pop(name)
            lacks = default and mappings.may_lack(value)
            local[name] = (
                mappings.or_else(value, default_value(run, function, default)) if lacks else value
            )
        elif default is None or arguments.open or (arguments.more and kind == ir.PLAIN):
            local[name] = stand_in(run, function, name, start)
        else:
            local[name] = default_value(run, function, default)


def stand_in(
    run: Run, function: Func, name: str, start: int, source: Value | None = None
) -> Unknown:
    """A parameter for which no argument was seen."""
    scope = function.scope
    site = Site(scope.module, start, start + len(name))
    _, _, default, annotation, _ = next(p for p in scope.node[4] if p[0] == name)
    value = run.unknown(site, f"the parameter `{name}`", name=name, parameter=(scope, name))
    value.source = source
    declared = ir.walk([node for node in (default, annotation) if node])
    injected = (n for n in declared if n[0] == ir.CALL and ir.last_name(n[3]) == "Depends" and n[4])
    if depends := next(injected, None):
        value.source = run.defer(site, lambda: _injected(run, function, depends[4][0][1], site))
    elif default and (default[0] != ir.CONST or default[3]):
        value.default = default_value(run, function, default)
    classes.annotate(run, value, annotation, function.frame)
    return value


def _injected(run: Run, function: Func, provider: Node, site: Site) -> Value:
    """FastAPI calls a dependency for each request."""
    known = logic.single(run, default_value(run, function, provider))
    if type(known) is not Func or known.scope.node[8] & ir.GENERATOR:
        return ABSENT
    return call(run, known, Call(site, open=run.unknown(site, "what FastAPI passes")))
