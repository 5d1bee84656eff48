"""Arithmetic, concatenation, comparison and subscripts."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from prefixlint.evaluate import (
    formatting,
    limits,
    logic,
    mappings,
    objects,
    sequences,
    slices,
    text,
    unknowns,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    ABSENT,
    Call,
    Choice,
    Class,
    Const,
    Func,
    Lazy,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    constant,
    settled,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EMPTINESS = {("==", 0): False, ("<", 1): False, ("!=", 0): True, (">", 0): True, (">=", 1): True}
_CHEAP = ("builtins.len", "builtins.int", "builtins.getattr")
_NUMBER = (int, float)
_DATE_LENGTH = len("2000-01-01")


def is_unsettled(value: Value) -> bool:
    """Whether it takes work to tell what kind of value this is."""
    if type(value) is Unknown:
        return value.source is not None and value.shape is None
    return type(value) is Lazy or type(value) is Choice


def is_open(value: Value) -> bool:
    """Whether looking at the value could mean more work, which is then put off."""
    return is_unsettled(value) or any(effect.thunk for effect, _ in getattr(value, "pending", ()))


def _is_textual(value: Value) -> bool:
    value = settled(value)
    if type(value) is Choice:
        return any(text.is_text(option) for _, option in value.options)
    return text.is_text(value) or (type(value) is Unknown and value.type == "str")


def concatenate(run: Run, operands: list[tuple[Value, Site]], site: Site) -> Value:
    if any(_is_textual(value) for value, _ in operands):
        prose = text.has_words(p for value, _ in operands for p in text.parts_of(value)[:8])
        parts = (part for value, at in operands for part in text.parts_of(value, at, prose))
        return text.build(run, site, parts)
    values = [settled(value) for value, _ in operands]
    if any(type(value) is Lazy or type(value) is Choice for value in values):
        lazy = run.defer(site, lambda: _concatenate_now(run, operands, site), *values)
        for value in values:
            run.attach(lazy, value)
        return lazy
    return _concatenate_now(run, operands, site)


def _concatenate_now(run: Run, operands: list[tuple[Value, Site]], site: Site) -> Value:
    values = [run.force(value) for value, _ in operands]
    cases = [option for value in values for _, option in logic.options(run, value)]
    if any(map(_is_textual, cases)):
        prose = text.has_words(constant(value, str) for value in values)
        return text.build(run, site, (text.piece(value, at, prose) for value, at in operands))

    def joined() -> Value:
        result = run.seq(site)
        for value, at in operands:
            items, origins = sequences.items_of(run, value, at)
            result.items += items
            result.origins += origins
        if len(result.items) > limits.ITEMS:
            return run.spent("the length of a list", site)
        return result

    if any(type(case) is Seq or type(getattr(case, "shape", None)) is Seq for case in cases):
        return joined()
    if all(constant(value, _NUMBER) is not None for value in values):
        return _number(run, sum(constant(value, _NUMBER) for value in values), site)
    result = _opaque(run, site, *values)
    result.members[sequences.VIEW] = run.defer(site, joined)
    return result


def _opaque(run: Run, site: Site, *values: Value) -> Unknown:
    unknowns = [value for value in values if type(value) is Unknown]
    result = run.derived(site, *values, volatile=any(value.volatile for value in unknowns))
    if any(value.type == "int" for value in unknowns):
        result.type = "int"
    return result


def _number(run: Run, value: float, site: Site) -> Value:
    return Const(value) if abs(value) < 2**63 else run.derived(site, type="int")


def binary(run: Run, symbol: str, left: Value, right: Value, sites: tuple[Site, Site]) -> Value:
    site, right_site = sites
    if symbol == "+":
        return concatenate(run, [(left, site), (right, right_site)], site)
    if type(settled(left)) is Const and type(settled(right)) is Const:
        return _binary(run, symbol, settled(left), settled(right), sites)

    def work() -> Value:
        return logic.each(run, left, lambda option: _binary(run, symbol, option, right, sites))

    return run.defer(site, work, left, right)


def _is_chain(*sides: Value) -> bool:
    """Beside a LangChain runnable, a dict is a stage of the chain and is not merged."""
    return any(type(side) is Unknown and side.name.startswith(("|", "langchain")) for side in sides)


def _binary(run: Run, symbol: str, left: Value, right: Value, sites: tuple[Site, Site]) -> Value:
    site, right_site = sites
    if symbol == "%" and text.is_text(left):
        return formatting.percent(run, left, right, right_site)
    if type(left) is Native and left.member and (method := left.member(symbol, site)):
        assert type(method) is Native and method.call
        return method.call(Call(site, [right]))
    right = run.force(right)
    first, second = (constant(logic.single(run, value), _NUMBER) for value in (left, right))
    if first is not None and second is not None and symbol in _ARITHMETIC and second != 0:
        number = _number(run, _ARITHMETIC[symbol](first, second), site)
        exact = type(left) is Const and type(right) is Const
        return number if exact else run.derived(site, left, right, default=number)
    if symbol == "*" and type(times := first if second is None else second) is int:
        return _repeat(run, right if second is None else left, times, site)
    if symbol == "*" and type(left) is Seq and len(left.items) == 1:
        return sequences.of_unknown_length(run, site, left.items[0].value)
    if symbol == "|" and Map in (type(left), type(right)) and not _is_chain(left, right):
        merged = run.map(site)
        mappings.update(run, merged, left, site)
        mappings.update(run, merged, right, site)
        return merged
    if symbol in "|&-^" and any(getattr(v, "kind", "") in ("set", "keys") for v in (left, right)):
        return set_operation(run, symbol, left, [right], site)
    result = _opaque(run, site, left, right)
    if symbol == "|":
        result.name = "|"
    elif symbol == "*" and any(getattr(v, "type", "") == "negative" for v in (left, right)):
        result.type = "negative"
    return result


def set_operation(run: Run, symbol: str, left: Value, others: list[Value], site: Site) -> Seq:
    result = sequences.gather(run, left, site, "set")
    for other in others if symbol in "|^" else ():
        sequences.add(run, result, sequences.items_of(run, other, site)[0])
    for item in result.items if symbol != "|" else ():
        tested = run.derived(site, item.value, *others, carries=False)
        item.guard |= {logic.truth(run, tested, site)}
    return result


def _repeat(run: Run, value: Value, times: int, site: Site) -> Value:
    if (string := constant(value, str)) is not None:
        if len(string) * times > limits.TEXT_CHARACTERS:
            return run.spent("the size of a text", site)
        return text.build(run, site, [string * times])
    if type(value) is Text and len(value.parts) * times <= limits.TEXT_PARTS:
        return text.build(run, site, value.parts * times)
    if type(value) is Seq and len(value.items) * times <= limits.ITEMS:
        copies = [sequences.gather(run, value, site).items for _ in range(times)]
        return Seq(site, run.context, [item for items in copies for item in items])
    result = _opaque(run, site, value)
    result.type = (
        "negative" if times < 0 or getattr(value, "type", "") == "negative" else result.type
    )
    return result


def ask(run: Run, symbol: str, left: Value, right: Value, site: Site) -> logic.Verdict:
    """A comparison that cannot be decided. Asking again gives the same literal."""
    key = (symbol, *((v.value, type(v.value)) if type(v) is Const else v for v in (left, right)))
    if key not in run.memo:
        run.memo[key] = run.derived(site, left, right, carries=False, test=(symbol, left, right))
    return logic.truth(run, run.memo[key], site)


def equals(run: Run, left: Value, right: Value, site: Site) -> logic.Verdict:
    left, right = objects.plain(run, left), objects.plain(run, right)
    if type(left) is Const and type(right) is not Const:
        left, right = right, left
    if left is right:
        return True
    if type(left) is Const and type(right) is Const:
        return bool((None if left is ABSENT else left.value) == right.value)
    if type(right) is Const:
        if isinstance(left, Seq | Map | Obj | Func | Class | Native):
            return False
        is_set = type(left) is Text or (type(left) is Unknown and (left.volatile or left.shape))
        if is_set and right.value is None:
            return False
    return ask(run, "==", left, right, site)


def _contains(run: Run, needle: Value, container: Value, site: Site) -> logic.Verdict:
    needle = objects.plain(run, needle)
    if type(container) is Unknown and type(container.shape) is Map:
        container = container.shape
    if type(container) is Map:
        return mappings.contains(run, container, needle, site)
    if type(container) is Seq:
        run.touch(container)
        if len(container.items) <= limits.UNROLLED and not any(i.guard for i in container.items):
            tests = (compare_now(run, "==", needle, item.value, site) for item in container.items)
            return logic.either(run, tests)
    elif (word := constant(needle, str)) is not None and text.is_text(container):
        if any(type(part) is str and word in part for part in text.parts_of(container)):
            return True
        if type(container) is Const:
            return False
    return ask(run, "in", needle, container, site)


def _compare(run: Run, symbol: str, left: Value, right: Value, site: Site) -> logic.Verdict:
    measured = left.members.get(sequences.LENGTH_OF) if type(left) is Unknown else None
    if measured and (symbol, constant(right, int)) in _EMPTINESS:
        filled = logic.truth(run, measured, site, now=True)
        return filled if _EMPTINESS[symbol, constant(right, int)] else logic.negate(filled)
    if symbol in ("==", "is", "!=", "is not"):
        verdict = equals(run, left, right, site)
    elif symbol in ("in", "not in"):
        verdict = _contains(run, left, right, site)
    else:
        first, second = constant(left, _NUMBER), constant(right, _NUMBER)
        if first is not None and second is not None and symbol in _ORDERINGS:
            return bool(_ORDERINGS[symbol](first, second))
        return ask(run, symbol, left, right, site)
    return logic.negate(verdict) if symbol in ("!=", "is not", "not in") else verdict


def compare_now(run: Run, symbol: str, left: Value, right: Value, site: Site) -> logic.Verdict:
    verdicts = [
        logic.both(run, (logic.all_of(run, g | h), _compare(run, symbol, first, second, site)))
        for g, first in logic.options(run, left, trace=False)
        for h, second in logic.options(run, right, limits.VARIANTS, trace=False)
    ]
    return logic.either(run, verdicts)


def _is_computed(value: Value, depth: int = 4) -> bool:
    """Whether a function has to run for it. Counting tokens takes long, and settles nothing."""
    value = settled(value)
    if type(value) is Choice:
        return depth > 0 and any(_is_computed(v, depth - 1) for _, v in value.options[:2])
    if type(value) is not Lazy or not depth:
        return False
    if value.is_call:
        return getattr(value.inputs[0], "name", "") not in _CHEAP
    return any(_is_computed(part, depth - 1) for part in value.inputs)


def compare(run: Run, symbol: str, left: Value, right: Value, site: Site) -> Value:
    def work() -> Value:
        return logic.as_value(compare_now(run, symbol, left, right, site))

    if symbol in _ORDERINGS:
        left, right = (
            run.unknown(site, "a computed size", side, type="int") if _is_computed(side) else side
            for side in (left, right)
        )
    sides = settled(left), settled(right)
    against_none = type(right) is Const and right.value is None
    later = (Lazy, Choice) if against_none else (Lazy, Choice, Obj)
    if any(isinstance(side, later) for side in sides) or ("in" in symbol and is_open(sides[1])):
        return run.defer(site, work, left, right)
    return work()


def index(run: Run, owner: Value, key: Value, site: Site) -> Value:
    owner, key = settled(owner), settled(key)
    if is_unsettled(owner) or type(owner) is Obj or type(key) in (Lazy, Choice):
        lazy = run.defer(site, lambda: index_now(run, owner, key, site), owner, key)
        lazy.owner, lazy.key = owner, "[]"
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
                site, owner, volatile=True, daily=owner.type == "date, time" and not position
            )
        if owner.external and owner.call is None and owner.name != "sys.argv":
            return unknowns.setting(run, owner, key, site)
        counts = position is not None or getattr(key, "type", "") == "int"
        owner = (
            sequences.as_seq(run, owner) if counts else owner.shape or mappings.as_map(run, owner)
        )
    if type(owner) is Map:
        return mappings.get(run, owner, key, site)
    if type(owner) is Seq:
        if type(key) is Choice:
            return logic.each(run, key, lambda option: _index(run, owner, option, site))
        if position is None:
            found = sequences.any_item(run, owner, key, site)
        else:
            found = sequences.item_at(run, owner, position)
        return found if found is not ABSENT else run.unknown(site, "an item that is not known", key)
    if type(owner) is Native and owner.kind == "match" and owner.call:
        return owner.call(Call(site, [key]))
    if type(owner) is Obj:
        return objects.item(run, owner, key, site)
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
    result = _opaque(run, site, owner)
    result.daily = type(upper) is int and 0 < upper <= _DATE_LENGTH and not lower
    if type(owner) is Unknown:
        source = owner

        def view() -> Value:
            shape = sequences.as_seq(run, source)
            return slices.cut(run, shape, bounds, site) if type(shape) is Seq else shape

        result.members[sequences.VIEW] = run.defer(site, view)
    return result
