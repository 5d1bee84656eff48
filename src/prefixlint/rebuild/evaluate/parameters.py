"""Bind a function's parameters, to arguments or to symbolic values."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import declarations, expressions, objects, probes
from prefixlint.rebuild.values import mappings, sequences, unpacking
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    Call,
    Const,
    Func,
    Obj,
    Parameter,
    Site,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node


def default_value(run: Run, function: Func, node: Node) -> Value:
    """A default is evaluated once, where the function is defined."""
    if type(node) is ir.Constant:
        return Const(node.value)
    if node not in function.defaults:
        once = run.context.lifetime if function.frame.scope.is_function else Lifetime.PROCESS
        with run.within(function.frame, lifetime=once, guard=ALWAYS, loops=()):
            function.defaults[node] = expressions.evaluate(run, node)
    return function.defaults[node]


def bound(run: Run, function: Func, arguments: Call) -> dict[str, Value]:
    if function.me is not None:
        arguments = arguments.shifted(0, (function.me,))
    site, values = arguments.site, dict[str, Value]()
    positional, keywords = list(arguments.args), dict(arguments.keywords)
    for parameter in function.scope.parameters:
        name, default = parameter.name, parameter.default
        is_plain = parameter.passing is ir.Passing.PLAIN
        if parameter.passing is ir.Passing.VARARGS:
            values[name] = rest = run.seq(site, positional, "tuple")
            rest.items += sequences.items_of(run, arguments.more, site)[0] if arguments.more else []
            positional = []
        elif parameter.passing is ir.Passing.KEYWORDS:
            left = replace(arguments, args=[], keywords=keywords, more=None)
            values[name] = unpacking.as_dict(run, left)
        elif is_plain and positional:
            values[name] = positional.pop(0)
        elif name in keywords:
            values[name] = keywords.pop(name)
            if default and mappings.may_lack(values[name]):
                values[name] = mappings.or_else(values[name], default_value(run, function, default))
        elif default is None or arguments.open or (arguments.more and is_plain):
            values[name] = symbolic(run, function, parameter)
        else:
            values[name] = default_value(run, function, default)
    return values


def _given_by_callers(scope: Scope) -> list[ir.Parameter]:
    return scope.parameters[scope.is_method and "staticmethod" not in scope.decorator_names :]


def takes(scope: Scope, arguments: Call) -> bool:
    """Whether a function's signature has room for these arguments."""
    declared = _given_by_callers(scope)
    kinds = [parameter.passing for parameter in declared]
    return not scope.is_function or (
        (ir.Passing.VARARGS in kinds or len(arguments.args) <= kinds.count(ir.Passing.PLAIN))
        and (
            ir.Passing.KEYWORDS in kinds or arguments.keywords.keys() <= {p.name for p in declared}
        )
    )


def symbolic(
    run: Run, function: Func, parameter: ir.Parameter, source: Value | None = None
) -> Unknown:
    """A parameter for which no argument was seen."""
    name, default = parameter.name, parameter.default
    site = Site(function.scope.module, parameter.start, parameter.start + len(name))
    value = run.unknown(site, f"the parameter `{name}`", name=name, source=source)
    value.via = Parameter(function.scope, name)
    injected = value.source if run.library.inject(run, function, parameter, value) else None
    if not injected and default and (type(default) is not ir.Constant or default.value):
        value.default = default_value(run, function, default)
    declarations.annotate(run, value, parameter.annotation, function.frame)
    if injected and value.source and value.source is not injected:
        value.source = run.defer(site, partial(_as_provided, run, value.source, injected))
    return value


def _as_provided(run: Run, declared: Value, injected: Value) -> Value:
    """An object of the annotated class, with what its provider has assigned to it."""
    instance = run.force(declared)
    if type(instance) is Obj and type(given := run.force(injected)) is Unknown:
        run.touch(given)
        for name, member in given.members.items():
            if getattr(member, "owner", None) is not given:
                objects.put(run, instance, name, member)
    return instance


def symbolic_arguments(
    run: Run, function: Func, called_as: Scope | None = None, owner: Unknown | None = None
) -> Call:
    """With `called_as`, each can be traced to the callers of that function or class, on demand."""
    scope, site = function.scope, Site.of_name(function.scope)
    arguments = Call(site)

    def passed(parameter: ir.Parameter, position: int, target: Scope) -> Value:
        default = default_value(run, function, parameter.default) if parameter.default else ABSENT
        index = position if parameter.passing is ir.Passing.PLAIN else None
        return probes.passed_for(run, target, parameter.name, index, default)

    for position, parameter in enumerate(_given_by_callers(scope)):
        name = parameter.name
        if parameter.passing in (ir.Passing.VARARGS, ir.Passing.KEYWORDS):
            rest = run.unknown(
                site, f"the parameter `{name}`", name=name, via=Parameter(scope, name)
            )
            if parameter.passing is ir.Passing.VARARGS:
                arguments.more = rest
            else:
                arguments.open = rest
        elif called_as:
            source = run.defer(site, partial(passed, parameter, position, called_as))
            value = arguments.keywords[name] = symbolic(run, function, parameter, source)
            value.via, value.kept, value.deps = None, True, (owner,) if owner else ()
        else:
            arguments.keywords[name] = symbolic(run, function, parameter)
    return arguments
