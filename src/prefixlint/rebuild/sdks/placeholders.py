"""The `{name}` in an agent's text, which its framework fills from a table before each run."""

from __future__ import annotations

import re
from collections.abc import Iterator

from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import probes
from prefixlint.rebuild.sdks.agent_rows import Placeholders
from prefixlint.rebuild.sdks.common import called, spread
from prefixlint.rebuild.values import logic, text
from prefixlint.rebuild.values.model import Call, Piece, Site, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w:-]*)\??\}")


def filled(run: Run, row: Placeholders, agent: Call, template: Value, site: Site) -> Value:
    def fill(stretch: str) -> text.Parts:
        parts: list[str | Piece] = []
        for position, part in enumerate(_PLACEHOLDER.split(stretch)):
            is_name = position % 2
            parts.append(
                text.piece(_value(run, row, agent, part, site), site, True) if is_name else part
            )
        return tuple(parts)

    return text.rewrite(run, template, site, fill)


def _value(run: Run, row: Placeholders, agent: Call, name: str, site: Site) -> Value:
    own = (spread(run, agent.get(None, table), site).get(None, name) for table in row.tables)
    given = (*filter(None, own), *_written_elsewhere(run, row, name))
    values = [called(run, value, site) for value in given]
    if not values:
        return run.unknown(site, f"what the framework puts in for `{{{name}}}`")
    return logic.variants(run, site, values)


def _written_elsewhere(run: Run, row: Placeholders, name: str) -> Iterator[Value]:
    scopes = filter(None, map(run.project.scope, run.graph.key_writers(name)))
    writes = [(scope, *write) for scope in scopes for write in _writes(row, scope, name)]
    chosen = probes.chosen(run, writes, lambda write: run.is_on_path(write[0].place), "writers")
    for scope, node, lifetime in chosen:
        yield from probes.evaluated(run, scope, [node], lifetime)


def _writes(row: Placeholders, scope: Scope, name: str) -> Iterator[tuple[Node, Lifetime]]:
    """The values that a function puts under a name in one of the tables."""
    for node in scope.nodes:
        match node:
            case ir.Assign(
                targets=[ir.Subscript(owner=ir.Attribute(name=table), key=key)], value=value
            ) if value and table in row.attributes and ir.string(key) == name:
                # Under a test, it is most often set only if it is missing.
                is_once = type(scope.parent_of(node)) is ir.If
                yield value, Lifetime.CONVERSATION if is_once else Lifetime.REQUEST
            case ir.Call(callee=callee) if (method := ir.last_name(callee)) in (
                *row.runs,
                *row.starts,
            ):
                lifetime = Lifetime.REQUEST if method in row.runs else Lifetime.CONVERSATION
                for given in node.arguments:
                    if given.keyword in row.tables or (not given.keyword and row.by_position):
                        yield from ((v, lifetime) for v in _entries(scope, given.value, name))


def _entries(scope: Scope, table: Node, name: str) -> Iterator[Node]:
    """Of a dict that is written out here, or in a variable of this function."""
    if type(table) is ir.Dict and (value := table.get(name)):
        yield value
    for node in scope.nodes if type(table) is ir.Name else ():
        if type(node) is ir.Assign and ir.dotted(node.targets[0]) == ir.dotted(table):
            if type(node.value) is ir.Dict:
                yield from _entries(scope, node.value, name)
