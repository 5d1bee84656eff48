"""Comparisons and tests of membership."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from prefixlint.rebuild.values import equality, limits, logic, mappings, text
from prefixlint.rebuild.values.model import (
    Choice,
    Const,
    Lazy,
    Length,
    Map,
    Obj,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    is_open,
    settled,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_EMPTINESS = {("==", 0): False, ("<", 1): False, ("!=", 0): True, (">", 0): True, (">=", 1): True}
_CHEAP = ("builtins.len", "builtins.int", "builtins.getattr")


def _contains(run: Run, needle: Value, container: Value, site: Site) -> logic.Verdict:
    needle = equality.plain(run, needle)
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
    return equality.ask(run, "in", needle, container, site)


def _compare(run: Run, symbol: str, left: Value, right: Value, site: Site) -> logic.Verdict:
    if isinstance(length := via_of(left), Length) and (symbol, constant(right, int)) in _EMPTINESS:
        filled = logic.truth(run, length.of, site, now=True)
        return filled if _EMPTINESS[symbol, constant(right, int)] else logic.negate(filled)
    if symbol in ("==", "is", "!=", "is not"):
        verdict = equality.equals(run, left, right, site)
    elif symbol in ("in", "not in"):
        verdict = _contains(run, left, right, site)
    else:
        first, second = constant(left, (int, float)), constant(right, (int, float))
        if first is not None and second is not None and symbol in _ORDERINGS:
            return bool(_ORDERINGS[symbol](first, second))
        return equality.ask(run, symbol, left, right, site)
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
            run.unknown(site, "a computed size", side, type=Type.INT)
            if _is_computed(side)
            else side
            for side in (left, right)
        )
    sides = settled(left), settled(right)
    against_none = type(right) is Const and right.value is None
    later = (Lazy, Choice) if against_none else (Lazy, Choice, Obj)
    if type(sides[0]) in later or type(sides[1]) in later or ("in" in symbol and is_open(sides[1])):
        lazy = run.defer(site, work, left, right)
        lazy.symbol = symbol
        return lazy
    return work()
