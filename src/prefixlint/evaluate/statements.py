"""Run statements, forward."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from prefixlint.evaluate import (
    attributes,
    branches,
    callers,
    calls,
    chain,
    classes,
    expressions,
    logic,
    loops,
    mappings,
    methods,
    names,
    objects,
    operators,
    sequences,
    targets,
    text,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    FALLS,
    LEAVES,
    NONE,
    RAISES,
    Call,
    Const,
    Func,
    Item,
    Lazy,
    Map,
    Obj,
    Seq,
    Site,
    Unknown,
    Value,
    settled,
)
from prefixlint.project.module import Module, nested_statements
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

# Decorators that leave a function's result as it is, or that are modelled where it is called.
_TRANSPARENT = frozenset(
    """staticmethod classmethod property cached_property abstractmethod override wraps cache
    lru_cache contextmanager asynccontextmanager computed_field final""".split()
)
_ACCESSORS = frozenset({"setter", "deleter", "overload"})


def execute(run: Run, body: list[Node]) -> int:
    for node in body:
        run.steps += 1
        if chain.is_past(run, node) if run.frame.link else run.exhausted:
            unknown = run.unknown(run.site(node), "the limit on evaluation steps was reached")
            run.frame.exits.append(("return", run.context.guard, unknown))
            return LEAVES
        if outcome := _STATEMENTS[node[0]](run, node):
            return outcome
    return FALLS


def _expression(run: Run, node: Node) -> int:
    if node[3][0] != ir.CONST:
        effect = expressions.evaluate(run, node[3])
        _note_effect(run, effect)
        # A call whose result is not used may well be there to set up an object that it is given.
        if type(effect) is Lazy and effect.is_call:
            for argument in map(settled, effect.inputs[1:]):
                if type(argument) is Obj:
                    run.attach(effect, argument, objects.GIVEN)
    return FALLS


def _note_effect(run: Run, effect: Value) -> None:
    frame = run.frame
    if frame.scope.parent is None and not frame.template:
        run.memo.setdefault((frame.module, "effects", frame.position), []).append(effect)


def _assign(run: Run, node: Node) -> int:
    if node[4] is None:
        return FALLS
    value = expressions.evaluate_or_visit(run, node[4])
    if node[5] and type(value) is Unknown and not value.type and value.call is not None:
        classes.annotate(run, value, node[5], run.frame)
    elif node[5] and type(value) is Lazy and run.frame.scope.is_function:
        value = _annotated(run, value, node[5])
    for target in node[3]:
        targets.bind(run, target, value, run.site(node[4]))
    return FALLS


def _annotated(run: Run, value: Lazy, annotation: Node) -> Value:
    frame = run.frame

    def work() -> Value:
        known = run.force(value)
        if type(known) is Unknown and not (
            known.type or known.source or known.external or known.carries
        ):
            classes.annotate(run, known, annotation, frame)
        return known

    wrapper = run.defer(value.site, work, value)
    wrapper.owner, wrapper.key = value.owner, value.key
    return wrapper


def _augment(run: Run, node: Node) -> int:
    _, _, _, symbol, target, operand = node
    site, operand_site = run.site(node), run.site(operand)
    current = settled(expressions.evaluate(run, target))
    value = expressions.evaluate(run, operand)
    listed = type(settled(value)) is Seq or operand[0] == ir.COMPREHENSION
    if (symbol, type(current)) in (("+", Seq), ("|", Seq), ("|", Map)) or (
        symbol == "+" and listed
    ):
        method = attributes.attribute(run, current, "extend" if symbol == "+" else "update", site)
        if getattr(current, "kind", "") != "tuple":
            calls.later(run, method, Call(site, [value], sites={0: operand_site}))
            return FALLS
    result = operators.binary(run, symbol, current, value, (run.site(target), operand_site))
    name = ir.dotted(target)
    origins = tuple(
        origin
        for loop in run.context.loops
        if loop.frame is run.frame and name not in loop.assigned
        for origin in loop.origins
    )
    if origins and text.is_text(result):
        result = text.build(
            run, site, (*text.parts_of(result), text.ordered_by(run, origins, site))
        )
    targets.bind(run, target, result, operand_site)
    return FALLS


def _return(run: Run, node: Node) -> int:
    value = expressions.evaluate_or_visit(run, node[3]) if node[3] else NONE
    run.frame.exits.append(("return", run.context.guard, value))
    return LEAVES


def _jump(run: Run, node: Node) -> int:
    kind = "break" if node[0] == ir.BREAK else "continue"
    run.frame.exits.append((kind, run.context.guard, dict(run.frame.locals)))
    return LEAVES


def _if(run: Run, node: Node, position: int = 0) -> int:
    if position == len(node[3]):
        return execute(run, node[4])
    test, body = node[3][position]
    if (lifetime := _memoised(run, test)) is not None:
        return _filling_memo(run, node, position, lifetime)
    verdict = expressions.test(run, test)
    if run.frame.link and type(verdict) is bool:
        verdict = chain.towards_start(run, node, position, verdict)
    return branches.fork(
        run, verdict, lambda: execute(run, body), lambda: _if(run, node, position + 1)
    )


def _memoised(run: Run, test: Node) -> Lifetime | None:
    """If a test asks whether a lasting slot is filled yet, how long what goes into it will last."""
    frame = run.frame
    if run.context.lifetime is not Lifetime.REQUEST or not frame.scope.is_function:
        return None
    while test[0] == ir.UNARY:
        test = test[4]
    if test[0] == ir.COMPARE:
        symbol, right = test[4][0]
        if not symbol.startswith("is") and "in" not in symbol:
            return None
        test = right if "in" in symbol else test[3]
    if test[0] == ir.NAME and (
        frame.outer.get(test[3]) or test[3] in frame.scope.changed_outer_names
    ):
        return Lifetime.PROCESS
    if (
        test[0] == ir.ATTR
        and type(frame.me) is Obj
        and frame.locals.get(ir.dotted(test[3])) is frame.me
    ):
        lasting = frame.me.born.lifetime is not Lifetime.REQUEST
        assigned, changed, _ = frame.scope.self_effects
        if lasting and (test[4] in assigned or ("cache" in test[4] and test[4] in changed)):
            return frame.me.born.lifetime
    return None


def _filling_memo(run: Run, node: Node, position: int, lifetime: Lifetime) -> int:
    test, body = node[3][position]
    verdict = expressions.test(run, test)
    leads_on = chain.leads_on(run, body)

    def fill() -> int:
        if leads_on:
            return execute(run, body)
        run.context = replace(run.context, lifetime=lifetime)
        outcome = execute(run, body)
        run.context = replace(run.context, lifetime=Lifetime.REQUEST)
        return outcome

    outcome = branches.fork(run, verdict, fill, lambda: _if(run, node, position + 1))
    if body and body[-1][0] == ir.RETURN and body[-1][3] and run.frame.link is None:
        if ir.dotted(body[-1][3]) in {ir.dotted(n) for n in ir.walk(test)} - {""}:
            run.context = replace(run.context, lifetime=lifetime)
    return outcome


def _try(run: Run, node: Node) -> int:
    """Handlers are passed over, unless a request is sent from one or the body always raises."""
    _, _, _, body, handlers, otherwise, final = node

    def attempt() -> int:
        return execute(run, body) or execute(run, otherwise)

    def handle(name: str, block: list[Node]) -> int:
        if name:
            run.frame.locals[name] = run.unknown(run.site(node), "an exception")
        return execute(run, block)

    sending = [handler for handler in handlers if chain.leads_on(run, handler[1])]
    entry = run.context.guard
    outcome = attempt()
    if outcome == RAISES and handlers and not sending:
        outcome = handle(*handlers[0])
    if sending and not chain.leads_on(run, body):
        guard, variables = run.context.guard, dict(run.frame.locals)
        run.assume(entry | {run.condition("error", run.site(node))})
        exits = len(run.frame.exits)
        handle(*sending[0])
        del run.frame.exits[exits:]
        run.frame.locals.update(variables)
        run.assume(guard)
    return execute(run, final) or outcome


def _with(run: Run, node: Node) -> int:
    for source, target in node[3]:
        value = expressions.evaluate(run, source)
        if target:
            targets.bind(run, target, _entered(run, value, run.site(source)), run.site(source))
    return execute(run, node[4])


def _entered(run: Run, manager: Value, site: Site) -> Value:
    def work() -> Value:
        known = run.force(manager)
        is_generator = type(known) is Seq and known.kind == "generator"
        return operators.index(run, known, Const(0), site) if is_generator else known

    return run.defer(site, work, manager) if type(manager) is Lazy else manager


def _delete(run: Run, node: Node) -> int:
    for target in node[3][4] if node[3][0] == ir.ITEMS else [node[3]]:
        if target[0] == ir.INDEX:
            owner, key = (expressions.evaluate(run, part) for part in target[3:5])
            site = run.site(node)
            targets.on_settled(run, owner, site, partial(methods.delete, run, key=key, site=site))
    return FALLS


def _import(run: Run, node: Node) -> int:
    names.bind_imports(run, node)
    return FALLS


def _define(run: Run, node: Node) -> int:
    function = expressions.function(run, node[3])
    decorators = function.scope.decorator_names
    if _ACCESSORS.intersection(decorators):
        return FALLS
    value: Value = function
    for decorator, name in reversed(list(zip(node[3][5], decorators, strict=True))):
        if name not in _TRANSPARENT:
            arguments = Call(run.site(decorator), [value])
            value = _decorated(run, expressions.evaluate(run, decorator), arguments)
    if value is not function:
        function = Func(function.scope, function.frame, function.owner, wrapped=value)
    run.memo[function.scope] = function
    names.assign(run, function.scope.name, function)
    return FALLS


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


def _class(run: Run, node: Node) -> int:
    cls = classes.define(run, node)
    for decorator in node[5]:
        if ir.dotted(decorator).rpartition(".")[2] not in ("dataclass", "define", "frozen"):
            _decorated(run, expressions.evaluate(run, decorator), Call(run.site(decorator), [cls]))
    names.assign(run, node[3], cls)
    return FALLS


def _outer(run: Run, node: Node) -> int:
    if run.frame.scope.is_function:
        run.frame.outer.update(dict.fromkeys(node[3], node[4]))
    return FALLS


def _collect(run: Run, node: Node) -> int:
    sink, site = run.frame.sink, run.site(node)
    value = expressions.evaluate(run, node[3])
    if type(sink) is Map:
        mappings.put(
            run, sink, expressions.evaluate(run, node[4]), value, (run.site(node[4]), site)
        )
    elif type(sink) is Seq:
        sequences.add(run, sink, [Item(value)])
    return FALLS


def assigned_global(run: Run, module: Module, name: str, initial: Value) -> Value:
    """What the functions that declare a global assign to it."""
    site = Site(module, 0, 0)
    values = (
        [] if type(settled(initial)) is Const and not getattr(initial, "value", 1) else [initial]
    )
    for scope in module.top.children:
        if not scope.is_function or len(values) >= 2 or "global " not in scope.source:
            continue
        if not any(n[0] == ir.OUTER and name in n[3] for n in nested_statements(scope.body)):
            continue
        state = names.state_of(run, module)
        found, state.names[name] = state.names[name], initial
        with run.within(lifetime=Lifetime.PROCESS, guard=frozenset(), loops=()):
            if function := callers.function_of(run, scope):
                calls.invoke(run, function, callers.stand_ins(run, function, scope, None))
        if state.names[name] is not initial and type(settled(state.names[name])) is not Const:
            values.append(state.names[name])
        state.names[name] = found
    return logic.variants(run, site, values)


_STATEMENTS: dict[int, Callable[[Run, Node], int]] = {
    ir.EXPRESSION: _expression,
    ir.ASSIGN: _assign,
    ir.AUGMENT: _augment,
    ir.RETURN: _return,
    ir.IF: _if,
    ir.FOR: lambda run, node: loops.run_for(run, node),
    ir.WHILE: lambda run, node: loops.run_while(run, node),
    ir.TRY: _try,
    ir.WITH: _with,
    ir.RAISE: lambda run, node: RAISES,
    ir.BREAK: _jump,
    ir.CONTINUE: _jump,
    ir.DELETE: _delete,
    ir.IMPORT: _import,
    ir.DEFINE: _define,
    ir.CLASS: _class,
    ir.OUTER: _outer,
    ir.COLLECT: _collect,
}
