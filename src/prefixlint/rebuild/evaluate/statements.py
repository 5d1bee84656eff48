"""Run statements, forward."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from msgspec.structs import replace

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.evaluate import (
    attributes,
    branches,
    calls,
    chain,
    classes,
    declarations,
    expressions,
    loops,
    memos,
    names,
    objects,
    setters,
    targets,
)
from prefixlint.rebuild.values import mappings, methods, operators, sequences, subscripts, text
from prefixlint.rebuild.values.model import (
    FALLS,
    LEAVES,
    RAISES,
    Call,
    Const,
    Exit,
    Func,
    Gap,
    Input,
    Item,
    Lazy,
    Map,
    Obj,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    settled,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

# They leave a function's result as it is, or are modelled where it is called.
_TRANSPARENT = frozenset(FRAMEWORKS.plain_decorators + FRAMEWORKS.properties + FRAMEWORKS.caches)
_ACCESSORS = frozenset({"setter", "deleter", "overload"})


def execute(run: Run, body: list[Node]) -> int:
    link = run.frame.link
    for node in body:
        run.steps += 1
        if chain.is_past(run, link, node) if link else run.exhausted:
            run.has_skipped |= link is None
            return _leave(run, node)
        if link and node in link.stops:
            link.arrive(node)
        elif link and node in link.idle:
            continue
        elif outcome := _STATEMENTS[type(node)](run, node):
            return outcome
    return FALLS


def _leave(run: Run, node: Node) -> int:
    given = (run.frame.locals.get(one.name) for one in run.frame.scope.parameters)
    reason = "the rest of the function was not run"
    rest = run.unknown(run.site(node), reason, *filter(None, given), via=Gap())
    run.frame.exits.append(Exit("return", run.context.guard, rest))
    return LEAVES


def _effect(run: Run, node: ir.Effect) -> int:
    if type(node.value) is not ir.Constant and not _only_logs(run, node):
        effect = expressions.evaluate(run, node.value)
        _note_effect(run, effect)
        # A call whose result is not used may well be there to set up an object that it is given.
        if type(effect) is Lazy and effect.is_call:
            setters.note(run, effect)
            callee, *arguments = map(settled, effect.inputs)
            may_set = type(callee) is Lazy or (
                type(callee) is Func and callee.scope.assigned_attributes
            )
            for argument in arguments:
                if type(argument) is Obj or (may_set and type(argument) is Lazy):
                    run.attach(effect, argument, objects.GIVEN)
    return FALLS


def _only_logs(run: Run, node: ir.Effect) -> bool:
    callee = node.value.callee if type(node.value) is ir.Call else None
    if type(callee) is not ir.Attribute or callee.name not in FRAMEWORKS.log_levels:
        return False
    is_own = run.graph.callees(*run.frame.scope.place, node.value.start, node.value.end)
    return not is_own and not chain.leads_on(run, [node])


def _note_effect(run: Run, effect: Value) -> None:
    frame = run.frame
    if frame.scope.parent is None and not frame.template:
        names.state_of(run, frame.module).effects.setdefault(frame.position, []).append(effect)


def _assign(run: Run, node: ir.Assign) -> int:
    if node.value is None:
        return FALLS
    if run.frame.scope.is_class and classes.may_wait(run, node):
        value: Value = classes.member_later(run, node.value)
    else:
        value = expressions.evaluate(run, node.value)
    annotation = node.annotation
    if annotation and type(value) is Unknown and value.type is Type.ANY and value.call:
        declarations.annotate(run, value, annotation, run.frame)
    elif annotation and type(value) is Lazy and run.frame.scope.is_function:
        value = _annotated(run, value, annotation)
    for target in node.targets:
        targets.bind(run, target, value, run.site(node.value))
    return FALLS


def _annotated(run: Run, value: Lazy, annotation: Node) -> Value:
    frame = run.frame

    def work() -> Value:
        known = run.force(value)
        if type(known) is Unknown and known.type is Type.ANY:
            if not (known.source or known.external or known.carries):
                declarations.annotate(run, known, annotation, frame)
        return known

    wrapper = run.defer(value.site, work, value)
    wrapper.owner, wrapper.key = value.owner, value.key
    return wrapper


def _augment(run: Run, node: ir.Augment) -> int:
    symbol, target = node.operator, node.target
    site, operand_site = run.site(node), run.site(node.value)
    current = settled(expressions.evaluate(run, target))
    value = expressions.evaluate(run, node.value)
    if text.is_text(value) and type(target) is not ir.Name:
        current = run.force(current)  # a read that waited would see the write
    listed = type(settled(value)) is Seq or type(node.value) is ir.Comprehension
    in_place = (symbol, type(current)) in (("+", Seq), ("|", Seq), ("|", Map))
    if (in_place or (symbol == "+" and listed)) and getattr(current, "kind", "") != "tuple":
        method = attributes.attribute(run, current, "extend" if symbol == "+" else "update", site)
        calls.later(run, method, Call(site, [value], sites={0: operand_site}))
        return FALLS
    result = operators.binary(run, symbol, current, value, (run.site(target), operand_site))
    name = ir.dotted(target)
    if _counts_requests(run, node):
        reason, via = f"the counter `{name}`", Input(is_stored=True)
        result = run.unknown(run.site(target), reason, type=Type.INT, name=name, via=via)
    origins = tuple(
        origin
        for loop in run.context.loops
        if loop.frame is run.frame and name not in loop.assigned
        for origin in loop.origins
    )
    if origins and text.is_text(result):
        order = text.ordered_by(run, origins, site)
        result = text.build(run, site, (*text.parts_of(result), order))
    targets.bind(run, target, result, operand_site)
    return FALLS


def _counts_requests(run: Run, node: ir.Augment) -> bool:
    """As `self.steps += 1` does on the way to a request, on an object that was there before."""
    match node:
        case ir.Augment(target=ir.Attribute(owner=ir.Name() as owner), value=ir.Constant(value=1)):
            link, holder = run.frame.link, settled(expressions.evaluate(run, owner))
            is_on_way = link is not None and not link.probing and node.operator == "+"
            is_always = run.frame.scope.parent_of(node) is None
            return is_on_way and is_always and run.sends and type(holder) is Obj and holder.kept
    return False


def _return(run: Run, node: ir.Return) -> int:
    value = expressions.evaluate(run, node.value)
    run.frame.exits.append(Exit("return", run.context.guard, value))
    return LEAVES


def _jump(run: Run, node: ir.Break | ir.Continue) -> int:
    kind: Literal["break", "continue"] = "break" if type(node) is ir.Break else "continue"
    run.frame.exits.append(Exit(kind, run.context.guard, variables=dict(run.frame.locals)))
    return LEAVES


def _if(run: Run, node: ir.If, position: int = 0) -> int:
    if position == len(node.branches):
        return execute(run, node.otherwise)
    branch, rest = node.branches[position], partial(_if, run, node, position + 1)
    if (lifetime := memos.lifetime_of(run, branch.test)) is not None:
        return memos.fill(run, branch, rest, lifetime)
    verdict = expressions.test(run, branch.test)
    if (link := run.frame.link) and type(verdict) is bool:
        verdict = chain.towards_stop(run, node, position, verdict)
    elif link and link.scope is run.frame.scope and chain.is_aside(run, link, node, branch.body):
        return branches.fork(run, verdict, lambda: _leave(run, branch.body[0]), rest)
    if run.frame.scope.place not in run.path or not branch.body:
        return branches.fork(run, verdict, lambda: execute(run, branch.body), rest)
    site = run.site(branch.test).between(branch.body[0].start, branch.body[-1].end)
    guards = run.reached.setdefault(site, [])

    def take() -> int:
        guards.append(run.context.guard)
        return execute(run, branch.body)

    return branches.fork(run, verdict, take, rest)


def _try(run: Run, node: ir.Try) -> int:
    """Handlers are passed over, unless a request is sent from one or the body always raises."""

    def handle(handler: ir.Handler) -> int:
        if handler.name:
            run.frame.locals[handler.name] = run.unknown(run.site(node), "an exception")
        return execute(run, handler.body)

    sending = [handler for handler in node.handlers if chain.leads_on(run, handler.body)]
    entry = run.context.guard
    outcome = execute(run, node.body) or execute(run, node.otherwise)
    if outcome == RAISES and node.handlers and not sending:
        outcome = handle(node.handlers[0])
    if sending and not chain.leads_on(run, node.body):
        guard, variables = run.context.guard, dict(run.frame.locals)
        run.assume(entry | {run.condition("error", run.site(node))})
        exits = len(run.frame.exits)
        handle(sending[0])
        del run.frame.exits[exits:]
        run.frame.locals.update(variables)
        run.assume(guard)
    return execute(run, node.final) or outcome


def _with(run: Run, node: ir.With) -> int:
    held = run.context.held
    for source, target in node.items:
        value = expressions.evaluate(run, source)
        run.context = replace(run.context, held=(*run.context.held, value))
        if target:
            targets.bind(run, target, _entered(run, value, run.site(source)), run.site(source))
    outcome = execute(run, node.body)
    run.context = replace(run.context, held=held)
    return outcome


def _entered(run: Run, manager: Value, site: Site) -> Value:
    def work() -> Value:
        known = run.force(manager)
        is_generator = type(known) is Seq and known.kind == "generator"
        return subscripts.index(run, known, Const(0), site) if is_generator else known

    return run.defer(site, work, manager) if type(manager) is Lazy else manager


def _delete(run: Run, node: ir.Delete) -> int:
    site = run.site(node)
    for target in bindings.targets(node):
        if type(target) is ir.Subscript:
            owner, key = (expressions.evaluate(run, part) for part in target.children())
            targets.on_settled(run, owner, site, partial(methods.delete, run, key=key, site=site))
    return FALLS


def _import(run: Run, node: ir.Import) -> int:
    names.bind_imports(run, node)
    return FALLS


def _define(run: Run, node: ir.Function) -> int:
    function = expressions.function(run, node)
    if not _ACCESSORS.isdisjoint(function.scope.decorator_names):
        return FALLS
    if not _TRANSPARENT.issuperset(function.scope.decorator_names):
        function = Func(function.scope, run.frame, function.owner, wrapped=_wrapped(run, function))
    run.definitions[function.scope] = function
    names.assign(run, node.name, function)
    return FALLS


def _wrapped(run: Run, function: Func) -> Value:
    """Few of a class's methods are called, so theirs wait, unless one fills an object's table."""
    scope = function.scope

    def decorated() -> Value:
        with run.within(function.frame):
            return _with_decorators(run, scope, function)

    waits = scope.is_method and all(type(node) is ir.Name for node in scope.decorators)
    return run.defer(Site.of_name(scope), decorated) if waits else decorated()


def _with_decorators(run: Run, scope: Scope, value: Value) -> Value:
    for node, name in reversed(list(zip(scope.decorators, scope.decorator_names, strict=True))):
        if name not in _TRANSPARENT:
            value = _decorated(run, expressions.evaluate(run, node), Call(run.site(node), [value]))
    return value


def _decorated(run: Run, decorator: Value, arguments: Call) -> Value:
    result = calls.later(run, decorator, arguments)
    _note_effect(run, result)
    if type(decorator) is Lazy and decorator.is_call and type(result) is Lazy:
        factory = decorator.inputs[0]
        if type(factory) is Lazy and factory.owner is not None:
            run.attach(result, factory.owner, (factory.key,))

    def usable() -> Value:
        known = run.force(result)
        return known if type(known) is Func else arguments.args[0]

    return run.defer(arguments.site, usable)


def _class(run: Run, node: ir.Class) -> int:
    cls = classes.define(run, node)
    _with_decorators(run, cls.scope, cls)
    names.assign(run, node.name, cls)
    return FALLS


def _outer(run: Run, node: ir.Outer) -> int:
    if run.frame.scope.is_function:
        run.frame.outer.update(dict.fromkeys(node.names, node.is_global))
    return FALLS


def _collect(run: Run, node: ir.Collect) -> int:
    sink, value = run.frame.sink, expressions.evaluate(run, node.value)
    if type(sink) is Map and node.key:
        sites = run.site(node.key), run.site(node)
        mappings.put(run, sink, expressions.evaluate(run, node.key), value, sites)
    elif type(sink) is Seq:
        sequences.add(run, sink, [Item(value)])
    return FALLS


_STATEMENTS: dict[type, Callable[[Run, Any], int]] = {
    ir.Effect: _effect,
    ir.Assign: _assign,
    ir.Augment: _augment,
    ir.Return: _return,
    ir.If: _if,
    ir.For: lambda run, node: loops.run_over(run, node, expressions.evaluate(run, node.header)),
    ir.While: lambda run, node: loops.run_while(run, node),
    ir.Try: _try,
    ir.With: _with,
    ir.Raise: lambda run, node: RAISES,
    ir.Break: _jump,
    ir.Continue: _jump,
    ir.Delete: _delete,
    ir.Import: _import,
    ir.Function: _define,
    ir.Class: _class,
    ir.Outer: _outer,
    ir.Collect: _collect,
}
