"""Whether two values are equal."""

from __future__ import annotations

from prefixlint.rebuild.values import logic, picks
from prefixlint.rebuild.values.model import (
    ABSENT,
    Class,
    Comparison,
    Const,
    Func,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run


def plain(run: Run, value: Value) -> Value:
    """The value of an enum's member, and anything else as it is."""
    if type(value) is Obj and "value" in value.fields and value.fields["value"][0][0] == ():
        known = run.force(value.fields["value"][0][2])
        if type(known) is Const:
            return known
        return Const(str(constant(value.fields["name"][0][2], str)).lower())
    return value


def ask(run: Run, symbol: str, left: Value, right: Value, site: Site) -> logic.Verdict:
    """A comparison that cannot be decided. Asking again gives the same literal."""
    key = (symbol, *((v.value, type(v.value)) if type(v) is Const else v for v in (left, right)))
    if key not in run.comparisons:
        via = Comparison(symbol, left, right)
        run.comparisons[key] = run.derived(site, left, right, carries=False, via=via)
    return logic.truth(run, run.comparisons[key], site)


def equals(run: Run, left: Value, right: Value, site: Site) -> logic.Verdict:
    left, right = plain(run, left), plain(run, right)
    if type(left) is Const and type(right) is not Const:
        left, right = right, left
    if left is right:
        # One value may stand for all the items of a loop, and for the last of them too.
        if left in run.ends.recent and any(loop.repeating for loop in run.context.loops):
            return picks.is_picked(run, left, site)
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
