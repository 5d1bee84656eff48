"""Get hold of a function or class that the graph names, by running the code that defines it."""

from __future__ import annotations

from prefixlint.rebuild.evaluate import attributes, calls, classes, instances, names, parameters
from prefixlint.rebuild.values import limits
from prefixlint.rebuild.values.model import Class, Frame, Func, Site, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope


def _defined(run: Run, scope: Scope) -> Func | Class | None:
    parent = scope.parent
    if scope not in run.definitions and parent:
        run.definitions[scope] = None
        if parent.is_class:
            class_of(run, parent)
        elif not parent.is_function:
            names.global_value(run, scope.module, scope.name, names.END - 1, Site.of_name(scope))
        elif outer := function_of(run, parent):
            with run.within(context=instances.setup_context(run)):
                outer = instances.on_symbolic(run, outer)
                calls.invoke(run, outer, parameters.symbolic_arguments(run, outer, parent))
    return run.definitions.get(scope)


def class_of(run: Run, scope: Scope | None) -> Class | None:
    found = _defined(run, scope) if scope else None
    return found if isinstance(found, Class) else None


def function_of(run: Run, scope: Scope) -> Func | None:
    if isinstance(found := _defined(run, scope), Func):
        return found
    # Its definition was not reached, so it goes without the variables around it.
    owner = class_of(run, scope.parent) if scope.is_method else None
    if scope.is_method and owner is None:
        return None
    return Func(scope, Frame(scope.module, scope.module.top, {}), owner)


def method_called(run: Run, call: Site) -> Value | None:
    """What the call graph takes a call on an object of unknown class to reach."""
    caller = call.module.scope_at(call.start)
    places = run.graph.callees(*caller.place, call.start, call.end)
    if not 0 < len(places) <= limits.ALTERNATIVES:
        return None
    scopes = [scope for scope in map(run.project.scope, places) if scope and scope.is_method]
    methods = [found for scope in scopes if (found := function_of(run, scope)) and found.owner]
    for method in methods:
        # Among unrelated classes, the name says too little about which one is meant.
        if all(classes.is_subclass(run, m.owner, method.scope.parent) for m in methods if m.owner):
            me = instances.on_symbolic(run, method).me
            return attributes.attribute_now(run, me, method.scope.name, call) if me else method
    return None
