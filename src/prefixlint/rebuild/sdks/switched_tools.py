"""Tools of the OpenAI Agents SDK whose `is_enabled` reads what another tool writes."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.flow.index.shapes import known_as
from prefixlint.rebuild.evaluate import expressions
from prefixlint.rebuild.values import logic, sequences
from prefixlint.rebuild.values.model import Func, Input, Item, Seq, Site, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node


def as_sent(run: Run, tools: Value, site: Site) -> Value:
    items, origins = sequences.items_of(run, tools, site)
    functions = {item: f for item in items if type(f := logic.single(run, item.value)) is Func}
    written = dict(field for tool in functions.values() for field in _fields_written(tool))
    switches: dict[Item, int] = {}
    for item, tool in functions.items():
        for name, test in _fields_asked(run, tool):
            if name in written and item not in switches:
                state = run.unknown(written[name], "what a tool writes", via=Input(is_stored=True))
                switches[item] = run.condition("test", test, value=state)
    if not switches:
        return tools
    sent = [Item(i.value, i.guard | {switches[i]}) if i in switches else i for i in items]
    return Seq(site, run.context, sent, origins=origins)


def _fields_written(tool: Func) -> Iterator[tuple[str, Site]]:
    targets = (target for node in tool.scope.nodes for target in bindings.targets(node))
    for target in filter(_is_field, targets):
        yield known_as(target), Site(tool.scope.module, target.start, target.end)


def _fields_asked(run: Run, tool: Func) -> Iterator[tuple[str, Site]]:
    for decorator in tool.scope.decorators:
        if type(decorator) is ir.Call and (given := decorator.keyword("is_enabled")):
            with run.within(tool.frame):
                test, site = logic.single(run, expressions.evaluate(run, given)), run.site(given)
            nodes = test.scope.nodes if type(test) is Func else ()
            yield from ((known_as(node), site) for node in nodes if _is_field(node))


def _is_field(node: Node) -> bool:
    return isinstance(node, ir.Attribute | ir.Subscript) and known_as(node) not in ("context", "")
