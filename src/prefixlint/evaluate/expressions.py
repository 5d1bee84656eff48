"""Evaluate expressions. Anything that may take real work is deferred."""

from __future__ import annotations

from collections.abc import Callable

from prefixlint.evaluate import (
    attributes,
    calls,
    chain,
    formatting,
    limits,
    logic,
    mappings,
    names,
    operators,
    sequences,
    statements,
    text,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    NONE,
    Const,
    Frame,
    Func,
    Item,
    Lazy,
    Native,
    Piece,
    Seq,
    Site,
    Unknown,
    Value,
    constant,
    settled,
)
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_ITERABLE = "%iterable"


def evaluate(run: Run, node: Node) -> Value:
    run.steps += 1
    return _EXPRESSIONS[node[0]](run, node)


def test(run: Run, node: Node) -> logic.Verdict:
    if node[0] == ir.UNARY and node[3] == "not":
        return logic.negate(test(run, node[4]))
    if node[0] == ir.COMPARE and ir.last_name(node[3]) == "__name__":
        return run.frame.link is not None or run.memo.get("script") is run.frame.module
    if node[0] in (ir.NAME, ir.ATTR) and node[-1] == "TYPE_CHECKING":
        return True
    if node[0] != ir.BOOLEAN:
        return logic.truth(run, evaluate(run, node), run.site(node))
    entry, verdicts = run.context.guard, []
    for operand in node[4]:
        verdict = test(run, operand)
        verdicts.append(verdict if node[3] == "and" else logic.negate(verdict))
        if verdicts[-1] is False:
            break
    run.assume(entry)
    combined = logic.both(run, verdicts)
    return combined if node[3] == "and" else logic.negate(combined)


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


def _boolean(run: Run, node: Node, position: int = 0) -> Value:
    operand = node[4][position]
    value = evaluate(run, operand)
    if position == len(node[4]) - 1:
        return value
    site, last = run.site(operand), node[4][-1]
    verdict = logic.truth(run, value, site)
    if node[3] == "and":
        return _either(run, verdict, lambda: _boolean(run, node, position + 1), lambda: value)
    result = _either(run, verdict, lambda: value, lambda: _boolean(run, node, position + 1))
    if (
        last is not node[4][position + 1]
        or last[0] not in (ir.CONST, ir.NAME)
        or type(value) is not Lazy
    ):
        return result
    fallback = evaluate(run, last)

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


def _ternary(run: Run, node: Node) -> Value:
    verdict = test(run, node[3])
    return _either(run, verdict, lambda: evaluate(run, node[4]), lambda: evaluate(run, node[5]))


def _text(run: Run, node: Node) -> Value:
    prose = text.has_words(part[3] for part in node[3] if part[0] == ir.CONST)
    parts: list[str | Piece] = []
    for part in node[3]:
        if part[0] == ir.CONST:
            parts.append(part[3])
            continue
        value, site = evaluate(run, part[3]), run.site(part[3])
        if part[4]:
            value = formatting.with_spec(run, value, evaluate(run, part[4]), site)
        parts.append(text.piece(value, site, prose))
    return text.build(run, run.site(node), parts)


def _binary(run: Run, node: Node) -> Value:
    site = run.site(node)
    operands = [(evaluate(run, operand), run.site(operand)) for operand in node[4]]
    if node[3] == "+":
        return operators.concatenate(run, operands, site)
    result = operands[0][0]
    for value, at in operands[1:]:
        result = operators.binary(run, node[3], result, value, (site, at))
    return result


def _unary(run: Run, node: Node) -> Value:
    if node[3] == "not":
        return logic.as_value(test(run, node))
    value, site = evaluate(run, node[4]), run.site(node)

    def negative() -> Value:
        number = constant(logic.single(run, value), (int, float))
        return (
            run.derived(site, run.force(value), type="negative")
            if number is None
            else Const(-number)
        )

    return run.defer(site, negative, value) if node[3] == "-" else value


def _compare(run: Run, node: Node) -> Value:
    site, left, results = run.site(node), evaluate(run, node[3]), []
    for symbol, operand in node[4]:
        right = evaluate(run, operand)
        results.append(operators.compare(run, symbol, left, right, site))
        left = right
    if len(results) == 1:
        return results[0]
    return logic.as_value(logic.both(run, [logic.truth(run, result, site) for result in results]))


def _items(run: Run, node: Node) -> Value:
    site = run.site(node)
    elements = [
        (evaluate(run, element[3] if element[0] == ir.STAR else element), element)
        for element in node[4]
    ]
    if all(element[0] != ir.STAR for _, element in elements):
        return run.seq(site, [value for value, _ in elements], node[3])
    sites = [run.site(element[3] if element[0] == ir.STAR else element) for _, element in elements]

    def build() -> Value:
        result = run.seq(site, kind=node[3])
        for (value, element), at in zip(elements, sites, strict=True):
            items, origins = (
                sequences.items_of(run, value, at) if element[0] == ir.STAR else ([Item(value)], ())
            )
            result.items += items
            result.origins += origins
        return (
            result if len(result.items) <= limits.ITEMS else run.spent("the length of a list", site)
        )

    return _snapshot(
        run, site, build, [value for value, element in elements if element[0] == ir.STAR]
    )


def _snapshot(run: Run, site: Site, build: Callable[[], Value], sources: list[Value]) -> Value:
    """Copy out of containers now if that is cheap, else before any of them next changes."""
    if not any(operators.is_open(settled(source)) for source in sources):
        return build()
    lazy = run.defer(site, build, *sources)
    for source in sources:
        run.attach(lazy, source)
    return lazy


def _dict(run: Run, node: Node) -> Value:
    site = run.site(node)
    entries = [
        (
            evaluate(run, key) if key else None,
            evaluate(run, value),
            run.site(key or value),
            run.site(value),
        )
        for key, value in node[3]
    ]

    def build() -> Value:
        result = run.map(site)
        for key, value, key_site, value_site in entries:
            if key is None:
                mappings.update(run, result, value, value_site)
            else:
                mappings.put(run, result, key, value, (key_site, value_site))
        return result

    return _snapshot(
        run, site, build, [value if key is None else key for key, value, _, _ in entries]
    )


def _comprehension(run: Run, node: Node) -> Value:
    outer, site, clause = run.frame, run.site(node), node[4]
    iterable = evaluate(run, clause[4])
    frame = Frame(outer.module, outer.scope, {**outer.locals, _ITERABLE: iterable}, outer.parent)
    frame.owner, frame.me, frame.template = outer.owner, outer.me, outer.template
    frame.position = outer.position
    body = [[*clause[:4], [ir.NAME, clause[4][1], clause[4][2], _ITERABLE], *clause[5:]]]

    def build() -> Value:
        frame.sink = sink = run.map(site) if node[3] == "dict" else run.seq(site, kind=node[3])
        with run.within(frame):
            statements.execute(run, body)
        return sink

    if chain.leads_on(run, body):
        frame.link = outer.link
        return build()
    lazy = run.defer(site, build, iterable)
    run.attach(lazy, iterable)
    return lazy


def _yield(run: Run, node: Node) -> Value:
    sink, site = run.frame.sink, run.site(node)
    value = evaluate(run, node[3]) if node[3] else NONE
    if type(sink) is Seq and not node[4]:
        sequences.add(run, sink, [Item(value)])
    elif type(sink) is Seq and run.frame.link is None:
        items, origins = sequences.items_of(run, value, run.site(node[3]))
        sequences.add(run, sink, items)
        sink.origins += origins
    return run.unknown(site, "what is sent to a generator")


def _walrus(run: Run, node: Node) -> Value:
    value = evaluate(run, node[4])
    names.assign(run, node[3], value)
    return value


def function(run: Run, node: Node) -> Func:
    frame = run.frame
    owner = frame.owner if frame.scope.is_class else None
    return Func(frame.module.scope_of(node, frame.scope), frame, owner)


def _lambda(run: Run, node: Node) -> Value:
    result = function(run, node)
    if chain.leads_on(run, result.scope.body):
        chain.enter_lambda(run, result)
    return result


def _call(run: Run, node: Node) -> Value:
    if run.frame.link and (result := chain.follow(run, node)) is not None:
        return result
    return calls.later(run, evaluate(run, node[3]), calls.arguments_of(run, node))


def _visited(plain: Callable[[Run, Node], Value]) -> Callable[[Run, Node], Value]:
    def handler(run: Run, node: Node) -> Value:
        link = run.frame.link
        if link and link.visit and link.spot == node[:3] and not link.visiting:
            link.visiting = True
            try:
                return link.visit(node)
            finally:
                link.visiting = False
        return plain(run, node)

    return handler


evaluate_or_visit = _visited(evaluate)  # what is assigned, returned or passed may be a start
_EXPRESSIONS: dict[int, Callable[[Run, Node], Value]] = {
    ir.CONST: lambda run, node: NONE if node[3] is None else Const(node[3]),
    ir.NAME: lambda run, node: names.lookup(run, node[3], run.site(node)),
    ir.ATTR: lambda run, node: attributes.attribute(
        run, evaluate(run, node[3]), node[4], run.site(node)
    ),
    ir.INDEX: lambda run, node: operators.index(
        run, evaluate(run, node[3]), evaluate(run, node[4]), run.site(node)
    ),
    ir.SLICE: lambda run, node: Native(
        "slice", [evaluate(run, n) if n else NONE for n in node[3:]]
    ),
    ir.CALL: _visited(_call),
    ir.TEXT: _text,
    ir.BINARY: _visited(_binary),
    ir.BOOLEAN: _boolean,
    ir.UNARY: _unary,
    ir.COMPARE: _compare,
    ir.TERNARY: _ternary,
    ir.ITEMS: _visited(_items),
    ir.STAR: lambda run, node: evaluate(run, node[3]),
    ir.DICT: _visited(_dict),
    ir.COMPREHENSION: _comprehension,
    ir.AWAIT: lambda run, node: evaluate(run, node[3]),
    ir.YIELD: _yield,
    ir.WALRUS: _walrus,
    ir.OPAQUE: lambda run, node: run.derived(run.site(node), *(evaluate(run, n) for n in node[3])),
    ir.FUNCTION: _lambda,
}
