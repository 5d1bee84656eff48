"""Arithmetic, concatenation and the operators of sets."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.values import (
    formatting,
    limits,
    logic,
    mappings,
    sequences,
    subscripts,
    text,
)
from prefixlint.rebuild.values.model import (
    Call,
    Choice,
    Const,
    FromEnd,
    Lazy,
    Length,
    Map,
    Native,
    Seq,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    constant,
    settled,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_NUMBER = (int, float)


def _is_textual(value: Value) -> bool:
    value = settled(value)
    if type(value) is Choice:
        return any(text.is_text(option) for _, option in value.options)
    return text.is_text(value) or (type_of(value) is Type.STR)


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
    result = subscripts.opaque(run, site, *values)
    result.view = run.defer(site, joined)
    return result


def _number(run: Run, value: float, site: Site) -> Value:
    return Const(value) if abs(value) < 2**63 else run.derived(site, type=Type.INT)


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
    """Beside a stage of a pipeline, a dict is a stage too and is not merged."""
    stages = ("|", *FRAMEWORKS.pipes)
    return any(type(side) is Unknown and side.name.startswith(stages) for side in sides)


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
    result = subscripts.opaque(run, site, left, right)
    if symbol == "|":
        result.name = "|"
    elif symbol == "*" and any(type_of(v) is Type.NEGATIVE for v in (left, right)):
        result.type = Type.NEGATIVE
    elif symbol == "-" and isinstance(via_of(left), Length):
        result.via = FromEnd(right)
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
    result = subscripts.opaque(run, site, value)
    if times < 0 or type_of(value) is Type.NEGATIVE:
        result.type = Type.NEGATIVE
    return result
