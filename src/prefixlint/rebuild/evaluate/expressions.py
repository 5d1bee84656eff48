"""Evaluate expressions. Anything that may take real work is deferred."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import attributes, calls, chain, loops, names, parameters
from prefixlint.rebuild.values import (
    comparisons,
    formatting,
    limits,
    logic,
    mappings,
    operators,
    sequences,
    subscripts,
    text,
)
from prefixlint.rebuild.values.model import (
    NONE,
    Const,
    Func,
    Item,
    Lazy,
    Native,
    Piece,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    is_open,
    settled,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node


def evaluate(run: Run, node: Node) -> Value:
    run.steps += 1
    link = run.frame.link
    if link is not None and node in link.stops:
        return link.arrive(node)
    if type(node) is ir.Name and (value := run.frame.locals.get(node.id)) is not None:
        return value
    if type(node) is ir.Constant:
        return NONE if node.value is None else Const(node.value)
    return _EXPRESSIONS[type(node)](run, node)


def plainly(run: Run, node: Node) -> Value:
    """Evaluate a stop as if it were none."""
    return _EXPRESSIONS[type(node)](run, node)


def test(run: Run, node: Node) -> logic.Verdict:
    if type(node) is ir.Unary and node.operator == "not":
        return logic.negate(test(run, node.operand))
    if type(node) is ir.Boolean:
        return _test_each(run, node.operands, node.operator == "and")
    if type(node) is ir.Compare and type(node.left) is ir.Name and node.left.id == "__name__":
        return run.frame.link is not None or run.script is run.frame.module
    if ir.last_name(node) == "TYPE_CHECKING":
        return True
    return logic.truth(run, evaluate(run, node), run.site(node))


def _test_each(run: Run, operands: list[Node], needs_all: bool) -> logic.Verdict:
    verdicts = []
    for operand in operands:
        verdict = test(run, operand)
        verdicts.append(verdict if needs_all else logic.negate(verdict))
        if verdicts[-1] is False:
            break
    combined = logic.both(run, verdicts)
    return combined if needs_all else logic.negate(combined)


def _either(
    run: Run, verdict: logic.Verdict, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    entry = run.context.guard
    if type(verdict) is not bool:
        verdict = logic.given(run, verdict, entry)
    if type(verdict) is bool:
        return then() if verdict else otherwise()
    run.assume(entry | logic.expand(run, verdict))
    value = then()
    run.assume(entry | logic.expand(run, -verdict))
    other = otherwise()
    run.assume(entry)
    return text.join(run, frozenset((verdict,)), value, other)


def _boolean(run: Run, node: ir.Boolean, position: int = 0) -> Value:
    operand, *rest = node.operands[position:]
    value = evaluate(run, operand)
    if not rest:
        return value
    site = run.site(operand)
    verdict = logic.truth(run, value, site)
    if node.operator == "and":
        return _either(run, verdict, lambda: _boolean(run, node, position + 1), lambda: value)
    result = _either(run, verdict, lambda: value, lambda: _boolean(run, node, position + 1))
    if len(rest) > 1 or not isinstance(rest[0], ir.Constant | ir.Name) or type(value) is not Lazy:
        return result
    fallback = evaluate(run, rest[0])

    def with_default() -> Value:
        known = run.force(value)
        if type(known) is Unknown and known.lifetime is Lifetime.DEPLOY and known.default is None:
            return run.unknown(
                site, known.reason, lifetime=known.lifetime, default=fallback, name=known.name
            )
        return result

    lazy = run.defer(site, with_default, value, fallback)
    lazy.owner, lazy.key = value.owner, value.key
    return lazy


def _ternary(run: Run, node: ir.Ternary) -> Value:
    then, otherwise = (partial(evaluate, run, side) for side in (node.then, node.otherwise))
    return _either(run, test(run, node.test), then, otherwise)


def _fstring(run: Run, node: ir.FString) -> Value:
    prose = text.has_words(node.parts)
    parts: list[str | Piece] = []
    for part in node.parts:
        if isinstance(part, str):
            parts.append(part)
            continue
        value, site = evaluate(run, part.value), run.site(part.value)
        if part.spec:
            value = formatting.with_spec(run, value, evaluate(run, part.spec), site)
        parts.append(text.piece(value, site, prose))
    return text.build(run, run.site(node), parts)


def _binary(run: Run, node: ir.Binary) -> Value:
    site = run.site(node)
    operands = [(evaluate(run, operand), run.site(operand)) for operand in node.operands]
    if node.operator == "+":
        return operators.concatenate(run, operands, site)
    result = operands[0][0]
    for value, at in operands[1:]:
        result = operators.binary(run, node.operator, result, value, (site, at))
    return result


def _unary(run: Run, node: ir.Unary) -> Value:
    if node.operator == "not":
        return logic.as_value(test(run, node))
    value, site = evaluate(run, node.operand), run.site(node)

    def negative() -> Value:
        if (number := constant(logic.single(run, value), (int, float))) is not None:
            return Const(-number)
        return run.derived(site, run.force(value), type=Type.NEGATIVE)

    return run.defer(site, negative, value) if node.operator == "-" else value


def _compare(run: Run, node: ir.Compare) -> Value:
    site, left, results = run.site(node), evaluate(run, node.left), []
    for symbol, operand in node.rest:
        right = evaluate(run, operand)
        results.append(comparisons.compare(run, symbol, left, right, site))
        left = right
    if len(results) == 1:
        return results[0]
    return logic.as_value(logic.both(run, [logic.truth(run, result, site) for result in results]))


def _display(run: Run, node: ir.Display) -> Value:
    site, values = run.site(node), [evaluate(run, element) for element in node.elements]
    starred = {n: run.site(e.value) for n, e in enumerate(node.elements) if type(e) is ir.Starred}
    if not starred:
        return run.seq(site, values, node.kind)

    def build() -> Value:
        result = run.seq(site, kind=node.kind)
        for position, value in enumerate(values):
            at = starred.get(position)
            items, origins = sequences.items_of(run, value, at) if at else ([Item(value)], ())
            result.items += items
            result.origins += origins
        fits = len(result.items) <= limits.ITEMS
        return result if fits else run.spent("the length of a list", site)

    return _snapshot(run, site, build, [values[position] for position in starred])


def _snapshot(run: Run, site: Site, build: Callable[[], Value], sources: list[Value]) -> Value:
    """Copy out of containers now if that is cheap, else before any of them next changes."""
    if not any(is_open(settled(source)) for source in sources):
        return build()
    lazy = run.defer(site, build, *sources)
    for source in sources:
        run.attach(lazy, source)
    return lazy


def _dict(run: Run, node: ir.Dict) -> Value:
    site = run.site(node)
    entries = [
        (
            evaluate(run, key) if key else None,
            evaluate(run, value),
            (run.site(key or value), run.site(value)),
        )
        for key, value in node.entries
    ]

    def build() -> Value:
        result = run.map(site)
        for key, value, sites in entries:
            if key is None:
                mappings.update(run, result, value, sites[1])
            else:
                mappings.put(run, result, key, value, sites)
        return result

    return _snapshot(run, site, build, [key or value for key, value, _ in entries])


def _comprehension(run: Run, node: ir.Comprehension) -> Value:
    site, iterable = run.site(node), evaluate(run, node.loop.header)
    frame = replace(run.frame, locals=dict(run.frame.locals), exits=[], outer={})
    if not chain.leads_on(run, node.loop.body):
        frame.link = None

    def build() -> Value:
        frame.sink = sink = run.map(site) if node.kind == "dict" else run.seq(site, kind=node.kind)
        with run.within(frame):
            loops.run_over(run, node.loop, iterable)
        return sink

    if frame.link:
        return build()
    lazy = run.defer(site, build, iterable)
    run.attach(lazy, iterable)
    return lazy


def _yield(run: Run, node: ir.Yield) -> Value:
    sink, value = run.frame.sink, evaluate(run, node.value)
    if type(sink) is Seq and not node.delegates:
        sequences.add(run, sink, [Item(value)])
    elif type(sink) is Seq and run.frame.link is None:
        items, origins = sequences.items_of(run, value, run.site(node.value))
        sequences.add(run, sink, items)
        sink.origins += origins
    return run.unknown(run.site(node), "what is sent to a generator")


def _walrus(run: Run, node: ir.Walrus) -> Value:
    value = evaluate(run, node.value)
    names.assign(run, node.name, value)
    return value


def function(run: Run, node: ir.Function) -> Func:
    frame = run.frame
    owner = frame.owner if frame.scope.is_class else None
    return Func(frame.module.scope_of(node, frame.scope), frame, owner)


def _lambda(run: Run, node: ir.Lambda) -> Value:
    result = function(run, node)
    if chain.leads_on(run, node.body):
        calls.invoke(run, result, parameters.symbolic_arguments(run, result), run.frame.link)
    return result


def _call(run: Run, node: ir.Call) -> Value:
    return calls.later(run, evaluate(run, node.callee), calls.arguments_of(run, node))


def _slice(run: Run, node: ir.Slice) -> Value:
    return Native("slice", [evaluate(run, bound) if bound else NONE for bound in node.children()])


_EXPRESSIONS: dict[type, Callable[[Run, Any], Value]] = {
    ir.Constant: lambda run, node: NONE if node.value is None else Const(node.value),
    ir.Name: lambda run, node: names.lookup(run, node.id, run.site(node)),
    ir.Attribute: lambda run, node: attributes.attribute(
        run, evaluate(run, node.owner), node.name, run.site(node)
    ),
    ir.Subscript: lambda run, node: subscripts.index(
        run, evaluate(run, node.owner), evaluate(run, node.key), run.site(node)
    ),
    ir.Slice: _slice,
    ir.Call: _call,
    ir.FString: _fstring,
    ir.Binary: _binary,
    ir.Boolean: _boolean,
    ir.Unary: _unary,
    ir.Compare: _compare,
    ir.Ternary: _ternary,
    ir.Display: _display,
    ir.Starred: lambda run, node: evaluate(run, node.value),
    ir.Dict: _dict,
    ir.Comprehension: _comprehension,
    ir.Await: lambda run, node: evaluate(run, node.value),
    ir.Yield: _yield,
    ir.Walrus: _walrus,
    ir.Opaque: lambda run, node: run.derived(
        run.site(node), *(evaluate(run, operand) for operand in node.operands)
    ),
    ir.Lambda: _lambda,
}
