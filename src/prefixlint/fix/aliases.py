"""What is added to a set under another name: a variable that shares it, or a callee's parameter."""

from collections.abc import Iterator

from prefixlint.flow.calls import CallGraph
from prefixlint.flow.heap import Writing
from prefixlint.index.files import Unit

Variable = tuple[Unit, str]


def additions_by_other_names(calls: CallGraph, holder: Unit, name: str) -> list[Writing]:
    variables = [(holder, name)]
    for variable in variables:
        found = dict.fromkeys(_next_names(calls, *variable))
        variables += [other for other in found if other not in variables]
    return [
        Writing(unit, write)
        for declarer, alias in variables[1:]
        for unit in _sharing(declarer, alias)
        for path, write in unit.writes_through.get(alias, ())
        if not path and write.method in ("add", "update")
    ]


def _sharing(holder: Unit, name: str) -> Iterator[Unit]:
    return (unit for unit in holder.siblings if unit.declarer(name) is holder)


def _next_names(calls: CallGraph, holder: Unit, name: str) -> Iterator[Variable]:
    for unit in _sharing(holder, name):
        yield from ((unit, alias) for alias, terms in unit.facts.bindings.items() if name in terms)
        for call in (c for c in unit.facts.calls if any(term == name for _, term in c.arguments)):
            for callee in calls.callees(unit, call):
                for parameter in callee.parameters:
                    if ("", name) in calls.given_for(callee, parameter.name, call.arguments):
                        yield callee, parameter.name
