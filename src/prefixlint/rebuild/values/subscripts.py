"""Reading `owner[key]`."""

from __future__ import annotations

from prefixlint.rebuild.values import externals, logic, mappings, picks, sequences, slices
from prefixlint.rebuild.values.model import (
    ABSENT,
    Call,
    Choice,
    Class,
    Const,
    Lazy,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    is_unsettled,
    settled,
    type_of,
)
from prefixlint.rebuild.values.run import Run

_DATE_LENGTH = len("2000-01-01")


def opaque(run: Run, site: Site, *values: Value) -> Unknown:
    """The result of an operator on values that are not known."""
    unknowns = [value for value in values if type(value) is Unknown]
    result = run.derived(site, *values, volatile=any(value.volatile for value in unknowns))
    if any(value.type is Type.INT for value in unknowns):
        result.type = Type.INT
    return result


def index(run: Run, owner: Value, key: Value, site: Site) -> Value:
    owner, key = settled(owner), settled(key)
    if is_unsettled(owner) or type(owner) is Obj or type(key) in (Lazy, Choice):
        lazy = run.defer(site, lambda: index_now(run, owner, key, site), owner, key)
        lazy.owner, lazy.key = owner, "[]"
        run.reads.setdefault(owner, []).append(lazy)
        return lazy
    return index_now(run, owner, key, site)


def index_now(run: Run, owner: Value, key: Value, site: Site) -> Value:
    return logic.each(run, owner, lambda option: _index(run, option, run.force(key), site))


def _index(run: Run, owner: Value, key: Value, site: Site) -> Value:
    if type(key) is Native and key.kind == "slice":
        return _slice(run, owner, key.data, site)
    position = constant(key, int)
    if type(owner) is Unknown:
        if owner.volatile:
            return run.derived(
                site, owner, volatile=True, daily=owner.type is Type.DATE_AND_TIME and not position
            )
        if owner.external and "(" not in owner.name and owner.name != "sys.argv":
            return externals.setting(run, owner, key, site)
        counts = position is not None or type_of(key) is Type.INT
        owner = (
            sequences.as_seq(run, owner) if counts else owner.shape or mappings.as_map(run, owner)
        )
    if type(owner) is Map:
        return mappings.get(run, owner, key, site)
    if type(owner) is Seq:
        if type(key) is Choice:
            return logic.each(run, key, lambda option: _index(run, owner, option, site))
        if position is None:
            found = picks.any_item(run, owner, key, site)
        else:
            found = picks.item_at(run, owner, position)
        return found if found is not ABSENT else run.unknown(site, "an item that is not known", key)
    if type(owner) is Native and owner.kind == "match" and owner.call:
        return owner.call(Call(site, [key]))
    if type(owner) is Obj:
        return run.interpreter.item(run, owner, key, site)
    if type(owner) is Const and type(owner.value) is not str:
        return ABSENT
    if (string := constant(owner, str)) and position is not None and abs(position) < len(string):
        return Const(string[position])
    return owner if type(owner) is Class else run.derived(site, owner, key)


def _slice(run: Run, owner: Value, bounds: list[Value], site: Site) -> Value:
    lower, upper, step = (slices.bound(run, value) for value in bounds)
    if type(owner) is Unknown and type(owner.shape) is Seq:
        owner = owner.shape
    if type(owner) is Seq:
        return slices.cut(run, owner, bounds, site)
    if type(owner) is Const:
        if type(owner.value) is not str:
            return ABSENT
        if known := slices.exact(lower, upper, step):
            return Const(owner.value[known])
    result = opaque(run, site, owner)
    result.daily = type(upper) is int and 0 < upper <= _DATE_LENGTH and not lower
    if type(owner) is Unknown:
        source = owner

        def view() -> Value:
            shape = sequences.as_seq(run, source)
            return slices.cut(run, shape, bounds, site) if type(shape) is Seq else shape

        result.view = run.defer(site, view)
    return result
