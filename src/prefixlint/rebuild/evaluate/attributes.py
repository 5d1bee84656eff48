"""Reading and writing `owner.name`."""

from __future__ import annotations

from functools import partial

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.evaluate import classes, names, objects, targets, unknowns
from prefixlint.rebuild.values import logic, mappings, methods
from prefixlint.rebuild.values.model import (
    ABSENT,
    NONE,
    Class,
    Const,
    Func,
    Lazy,
    Map,
    ModuleRef,
    Native,
    Obj,
    Seq,
    Site,
    Unknown,
    Value,
    is_unsettled,
    settled,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir

_LOOKED_INTO = frozenset({Lazy, Obj, ModuleRef, Class})


def attribute(run: Run, owner: Value, name: str, site: Site) -> Value:
    owner = settled(owner)
    if type(owner) is Obj and (value := objects.at_hand(run, owner, name)):
        return value
    if type(owner) in _LOOKED_INTO or is_unsettled(owner):
        lazy = run.defer(site, partial(attribute_now, run, owner, name, site), owner)
        lazy.owner, lazy.key = owner, name
        return lazy
    return _attribute(run, owner, name, site)


def attribute_now(run: Run, owner: Value, name: str, site: Site) -> Value:
    found = logic.each(run, owner, lambda option: _attribute(run, option, name, site))
    known = run.force(owner)
    if found is ABSENT and known is not ABSENT and type(known) is not Map:
        return run.unknown(
            site, f"the attribute `{name}` of a value that is not known", name=f".{name}"
        )
    return found


def _attribute(run: Run, owner: Value, name: str, site: Site) -> Value:
    if type(owner) is Unknown:
        return unknowns.member(run, owner, name, site)
    if type(owner) is Obj:
        return objects.get(run, owner, name, site)
    if type(owner) is ModuleRef:
        return names.module_member(run, owner.path, name, site)
    if type(owner) is Class:
        return classes.member(run, owner, name, site)
    if type(owner) is Func:
        return _of_function(run, owner, name, site)
    if type(owner) is Native:
        found = owner.member(name, site) if owner.member else None
        return found or run.derived(site, *_contents(owner), name=f"{owner.kind}.{name}")
    if type(owner) is Const and type(owner.value) is not str:
        return ABSENT
    if type(owner) is Map and name not in methods.DICT_METHODS:
        return mappings.get(run, owner, Const(name), site)
    if type(owner) is Seq and name == "tools":  # the result of an MCP listing
        return owner
    return Native("method", (owner, name), lambda call: methods.call(run, owner, name, call))


def _contents(owner: Native) -> tuple[Value, ...]:
    return (owner.data,) if isinstance(owner.data, Value) else ()


def _of_function(run: Run, function: Func, name: str, site: Site) -> Value:
    if name in ("__name__", "__qualname__"):
        return Const(function.scope.name)
    if name == "__doc__":
        first = next(iter(function.scope.body), None)
        return Const(ir.string(first.value)) if type(first) is ir.Effect else NONE
    if name == "__wrapped__" or name in FRAMEWORKS.forwarders:
        return function
    return run.unknown(site, f"the attribute `{name}` of a function", name=f".{name}")


def assign(run: Run, owner: Value, name: str, value: Value, site: Site) -> None:
    def write(target: Value) -> None:
        if type(target) is Obj:
            objects.put(run, target, name, value)
        elif type(target) is Unknown:
            old = unknowns.member(run, target, name, site)
            target.members[name] = logic.when(
                run, run.context.guard - target.born.guard, value, old
            )
        elif type(target) is Class:
            target.members[name] = value
        elif type(target) is Map:
            mappings.put(run, target, Const(name), value, (site, site))

    targets.on_settled(run, owner, site, write, (name, "="))
