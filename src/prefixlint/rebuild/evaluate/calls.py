"""Calling a value, and running a function of the project."""

from __future__ import annotations

from functools import partial

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import (
    classes,
    expressions,
    names,
    objects,
    parameters,
    statements,
    unknowns,
)
from prefixlint.rebuild.values import limits, logic, operators, text, unpacking
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    FALLS,
    NONE,
    Call,
    Class,
    Const,
    Frame,
    Func,
    Gap,
    Lazy,
    Link,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    is_open,
    is_unsettled,
    leaves,
    settled,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir

# They change nothing, and no later change to their argument changes their result.
_TESTS_TYPE = ("builtins.isinstance", "builtins.type", "builtins.callable")


def arguments_of(run: Run, node: ir.Call) -> Call:
    module = run.frame.module
    result = Call(Site(module, node.start, node.end))
    for argument in node.arguments:
        key, start, given = argument.keyword, argument.start, argument.value
        value, site = expressions.evaluate(run, given), Site(module, given.start, given.end)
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
            result.key_sites[key] = Site(module, start, start + len(key))
    return result


def _acts_at_once(run: Run, callee: Native | Unknown, given: tuple[Value, ...]) -> bool:
    """Cheap calls are made at once, and so are those that need the running frame."""
    given_settled = not any(map(is_open, map(settled, given)))
    if isinstance(callee, Native):
        owner, name = callee.data if callee.kind == "method" and callee.data else (None, "")
        on_container = type(owner) is Seq or type(owner) is Map
        return callee.at_once or (on_container and (name == "append" or given_settled))
    if unknowns.method_name(callee) == "append" or run.library.is_immediate(callee, given_settled):
        return True
    return given_settled and unknowns.changes_container(callee)


def _make(run: Run, callee: Value, arguments: Call) -> Value:
    # What the callee defers must attach to the list itself, and not to the way to it.
    for value in arguments.values if run.purpose is Purpose.EFFECTS else ():
        if type(value) is Lazy and value.owner is not None:
            run.force(value)
    return call(run, callee, arguments)


def later(run: Run, callee: Value, arguments: Call) -> Value:
    """The result of a call, which is made only if that or its effect is ever needed."""
    callee, values = settled(callee), arguments.values
    if (type(callee) is Native or type(callee) is Unknown) and _acts_at_once(run, callee, values):
        return call(run, callee, arguments)
    lazy = run.defer(arguments.site, partial(_make, run, callee, arguments), callee, *values)
    lazy.is_call = True
    if type(callee) is Unknown and callee.name in _TESTS_TYPE:
        return lazy
    if type(callee) is Unknown and callee.name.startswith(FRAMEWORKS.silent):
        if "file" not in arguments.keywords:
            return lazy
    for value in values:
        if type(value) is not Const:
            run.attach(lazy, value)
    if type(callee) is Lazy and callee.owner is not None:
        run.attach(lazy, callee.owner, (callee.key,))
    elif type(callee) is Native and callee.kind == "method" and callee.data:
        run.attach(lazy, callee.data[0])
    elif type(callee) is Native and callee.kind == "setter":
        run.attach(lazy, callee)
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
            value = names.lookup(run, name, Site.of_name(scope))
        run.attach(effect, value)


def call(run: Run, callee: Value, arguments: Call) -> Value:
    arguments = unpacking.unpacked(run, arguments)
    result = logic.each(run, callee, lambda option: _call(run, option, arguments))
    if result is ABSENT:
        return run.unknown(arguments.site, f"the result of `{arguments.site.text}`")
    return result


def _call(run: Run, callee: Value, arguments: Call) -> Value:
    if type(callee) is Func:
        if (declared := run.library.declared_source(run, callee, arguments)) is not None:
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
    scope, site = function.scope, arguments.site
    if link is not None:
        return _run(run, function, arguments, link)
    if scope.is_stub:
        return run.unknown(site, f"`{scope.name}` has no body here", *arguments.values)
    if run.context.functions.count(scope) >= limits.RECURSION:
        reason = f"`{scope.name}` calls itself"
        return run.unknown(site, reason, *arguments.values, carries=True, via=Gap())
    if budget := _spent_budget(run, scope):
        result = run.spent(budget, site, *arguments.values)
        result.carries = False  # nothing says that a function prints what it is given
        run.has_skipped |= run.purpose is Purpose.EFFECTS
        return result
    if set(scope.decorator_names).isdisjoint(FRAMEWORKS.caches):
        return _run(run, function, arguments, None)
    key = (function.me, *((v.value,) if type(v) is Const else v for v in arguments.values))
    if key not in function.results:
        # A cache lasts for the process, but one keyed by an object only as long as that.
        lifetime = function.me.born.lifetime if type(function.me) is Obj else Lifetime.PROCESS
        with run.within(lifetime=lifetime, loops=()):
            function.results[key] = _run(run, function, arguments, None)
    return function.results[key]


def _spent_budget(run: Run, scope: Scope) -> str | None:
    """Why a call is not made."""
    if len(run.context.functions) >= limits.CALL_DEPTH:
        return "the depth of calls"
    with run.within(on_path=_is_on_path(run, scope)):
        return run.purpose if run.exhausted and not _is_switch(scope) else None


def _is_switch(scope: Scope) -> bool:
    """A function that only returns a constant costs nothing, and may rule a path out."""
    is_short = scope.node is not None and scope.node.end - scope.node.start < limits.SWITCH_LENGTH
    return is_short and [type(getattr(line, "value", None)) for line in scope.body] == [ir.Constant]


def _is_on_path(run: Run, scope: Scope) -> bool:
    """A template or a lambda goes with the code that uses it."""
    is_part = type(scope.node) is ir.Lambda or not scope.module.path.endswith((".py", ".ipynb"))
    return run.context.on_path if is_part else run.is_on_path(scope.place)


def _run(run: Run, function: Func, arguments: Call, link: Link | None) -> Value:
    scope, outer = function.scope, function.frame
    frame = Frame(scope.module, scope, {}, outer, link, function.owner, template=outer.template)
    entry, on_path = run.context.guard, link is not None or _is_on_path(run, scope)
    with run.within(frame, functions=(*run.context.functions, scope), on_path=on_path):
        frame.locals = parameters.bound(run, function, arguments)
        if link and link.scope is scope:
            link.arguments = dict(frame.locals)
        if function.owner and scope.parameters:
            frame.me = frame.locals.get(scope.parameters[0].name)
        if scope.function and scope.function.is_generator:
            frame.sink = run.seq(arguments.site, kind="generator")
        outcome = statements.execute(run, scope.body)
    if frame.sink is not None:
        return frame.sink
    returns = [(end.guard - entry, end.value) for end in frame.exits if end.kind == "return"]
    if outcome == FALLS:
        returns.append((ALWAYS, NONE))
    if not returns:
        return run.unknown(arguments.site, f"`{scope.name}` does not return")
    result: Value = returns[-1][1]
    for guard, value in reversed(returns[:-1]):
        result = text.join(run, guard, value, result)
    declared = scope.function.returns if scope.function else None
    if type(declared) is ir.Name and declared.id[:1].isupper() and is_unsettled(result):
        work = partial(_as_declared, run, result, declared, outer, arguments)
        return run.defer(arguments.site, work, result)
    return result


def _as_declared(run: Run, result: Value, declared: ir.Name, frame: Frame, given: Call) -> Value:
    """A function that returns a plain class of the project returns no clock, id, path or text."""
    cases = logic.options(run, result, trace=False)
    # What was skipped shows all that it was given, whatever it would have returned.
    gap = next((via for _, v in cases if type(via := via_of(v)) is Gap), None)
    if not (gap or any(type(v) is Text or _is_stamp(v) for _, v in cases)):
        return result
    with run.within(frame):
        cls = run.force(expressions.evaluate(run, declared))
    if type(cls) is not Class or "str" in cls.foreign:
        return result
    at = Site(frame.module, declared.start, declared.end)
    if fitting := [case for case in cases if type(case[1]) is Obj]:
        return logic.choose(fitting)
    return run.unknown(at, f"a `{declared.id}`", *given.values, via=gap)


def _is_stamp(value: Value, depth: int = 4) -> bool:
    if type(value) is not Unknown:
        return False
    parts = (leaf for dep in value.deps if depth and value.carries for leaf in leaves(dep))
    return value.volatile or (value.pure and any(_is_stamp(part, depth - 1) for part in parts))
