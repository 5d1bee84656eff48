"""Parameters that a framework gives: FastAPI's dependencies, and a graph's state and config."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import calls, parameters, probes
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import ABSENT, Call, Const, Func, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Place
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_CONFIG, _CONFIGURABLE = "config", "configurable"  # LangGraph goes by these names
_RUNS_GRAPH = ("invoke", "ainvoke", "stream", "astream")


def inject(run: Run, function: Func, parameter: ir.Parameter, value: Unknown) -> bool:
    for node in ir.walk([parameter.default, parameter.annotation]):
        if type(node) is ir.Call and ir.last_name(node.callee) == "Depends" and node.arguments:
            provider = node.arguments[0].value
            value.source = run.defer(value.site, partial(_dependency, run, function, provider))
            return True
    if parameter.name == _CONFIG and _is_run_config(run, function, parameter):
        value.supply = partial(_later, run, _config_entry, value.site)
        value.is_options = True
    elif function.scope.place in _nodes(run):
        if parameter is function.scope.parameters[function.scope.is_method]:
            value.supply = partial(_later, run, _state_entry, value.site)
    return False


def _dependency(run: Run, function: Func, provider: Node) -> Value:
    """FastAPI calls it for each request."""
    known = logic.single(run, parameters.default_value(run, function, provider))
    if type(known) is not Func or not known.scope.function or known.scope.function.is_generator:
        return ABSENT
    site = Site(function.scope.module, provider.start, provider.end)
    return calls.call(run, known, Call(site, open=run.unknown(site, "what FastAPI passes")))


def _nodes(run: Run) -> list[Place]:
    return [place for adder in FRAMEWORKS.node_adders for place in run.graph.handed_to(adder)]


def _is_run_config(run: Run, function: Func, parameter: ir.Parameter) -> bool:
    declared = map(ir.last_name, ir.walk([parameter.annotation]))
    return "RunnableConfig" in declared or function.scope.place in _nodes(run)


def _later(run: Run, entry: Callable[[Run, Site, str], Value], site: Site, key: str) -> Value:
    return run.defer(site, partial(entry, run, site, key))


def _written(run: Run, writers: list[Place], site: Site, key: str) -> Value:
    places = probes.chosen(run, writers, run.is_on_path, "writers")
    values = [
        w.value for place in places for w in probes.under_key(run, place, key, Lifetime.REQUEST)
    ]
    values = [value for value in values if type(run.force(value)) is not Const]
    return logic.variants(run, site, values)


def _config_entry(run: Run, site: Site, key: str) -> Value:
    return _written(run, run.graph.key_writers(key), site, key) if key == _CONFIGURABLE else ABSENT


def _state_entry(run: Run, site: Site, key: str) -> Value:
    """What the nodes return under a key, and what the graph is started with."""
    if key == "messages":  # they go through a reducer, which adds to them
        return ABSENT
    related = {*_nodes(run), *(p for name in _RUNS_GRAPH for p in run.graph.users_of(name))}
    return _written(run, [w for w in run.graph.key_writers(key) if w in related], site, key)
