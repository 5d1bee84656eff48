"""`format`, `%` and `string.Template`, and what a date format keeps of a clock."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import count
from string import Formatter, Template

from prefixlint.rebuild.values import logic, mappings, sequences, subscripts, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    Call,
    Const,
    Map,
    Piece,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run

_TIME_OF_DAY = re.compile(r"%[-_0^#]?[HIMSfpPXcTRrsklL+]")
_DATE = re.compile(r"%[-_0^#]?[aAbBCdDeFgGhjmuUVwWxyY]")
_TIME_TOKENS = re.compile(r"[HhmsSXx]|L{3}|LT")  # arrow and pendulum
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-+ #0]*\d*(?:\.\d+)?)([a-zA-Z%])")
_FIELD = re.compile(r"\.(\w+)|\[([^\]]*)\]")
_CONVERSIONS = {"!r": repr, "!a": ascii}  # a conversion leads the pattern
_WIDEST = 1000


def formatted_time(run: Run, clock: Value, pattern: Value | None, site: Site) -> Unknown:
    """A clock as printed by a date format."""
    formats = [found for _, found in text.strings(run, pattern)]
    if any("%" in found for found in formats):
        timed = any(_TIME_OF_DAY.search(found.replace("%%", "")) for found in formats)
        dated = any(_DATE.search(found) for found in formats)
    else:
        tokens = [re.sub(r"\[[^\]]*\]", "", found) for found in formats]
        timed, dated = not formats or any(map(_TIME_TOKENS.search, tokens)), True
    volatile = getattr(clock, "volatile", False)
    return run.derived(
        site, clock, daily=not timed, carries=timed or dated, volatile=volatile, type=Type.STR
    )


def with_spec(run: Run, value: Value, spec: Value, site: Site) -> Value:
    def work() -> Value:
        known, pattern = run.force(value), text.string(run, spec)
        if type(known) is Const and pattern is not None:
            if convert := _CONVERSIONS.get(pattern[:2]):
                known, pattern = Const(convert(known.value)), pattern[2:]
            if all(int(width) <= _WIDEST for width in re.findall(r"\d{1,20}", pattern)):
                try:
                    return Const(format(known.value, pattern))
                except (ValueError, TypeError, OverflowError):
                    pass
        if pattern == "!r" and type(known) is Seq:  # a collection prints the same either way
            return text.build(run, site, [text.piece(known, site)])
        if pattern is None or re.search(r"%[-_0^#]?[a-zA-Z]", pattern):
            return formatted_time(run, known, spec, site)
        return run.derived(site, known, type=Type.STR)

    return run.defer(site, work, value, spec)


Lookup = Callable[[str | int], tuple[Value, Site] | None]


def lookup_in(run: Run, call: Call) -> Lookup:
    def lookup(key: str | int) -> tuple[Value, Site] | None:
        value = call.get(key) if isinstance(key, int) else call.get(None, key)
        if value is None and (source := call.more if isinstance(key, int) else call.open):
            value = mappings.member(source, key) if type(source) is Unknown else source
        return None if value is None else (value, call.site_of(key))

    return lookup


def format_fields(run: Run, template: Value, lookup: Lookup, site: Site) -> Value:
    positions = count()

    def fill(stretch: str) -> text.Parts:
        run.known_templates.add(site)
        try:
            fields = list(Formatter().parse(stretch))
        except ValueError:
            return (stretch,)
        prose = text.has_words(literal for literal, *_ in fields)
        parts: list[str | Piece] = []
        for literal, field, spec, conversion in fields:
            parts.append(literal)
            if field is None:
                continue
            head = re.split(r"[.\[]", field)[0]
            found = lookup(int(head[:9]) if head.isdecimal() else head or next(positions))
            if found is None:
                parts.append(f"{{{field}}}")
                continue
            value, at = found
            for name, key in _FIELD.findall(field[len(head) :]):
                if name:
                    value = run.interpreter.attribute(run, value, name, at)
                else:
                    value = subscripts.index(
                        run, value, Const(int(key[:9]) if key.isdecimal() else key), at
                    )
            if pattern := (f"!{conversion}" if conversion in ("r", "a") else "") + (spec or ""):
                value = with_spec(run, value, Const(pattern), at)
            parts.append(text.piece(value, at, prose))
        return tuple(parts)

    return text.rewrite(run, template, site, fill)


def percent(run: Run, template: Value, arguments: Value, site: Site) -> Value:
    known = run.force(arguments)
    values = [arguments]
    if type(known) is Seq and known.kind == "tuple":
        values = [item.value for item in sequences.items_of(run, known, site)[0]]
    supply = iter(values)

    def fill(stretch: str) -> text.Parts:
        parts: list[str | Piece] = []
        end, prose = 0, text.has_words([_PERCENT.sub("", stretch)])
        for match in _PERCENT.finditer(stretch):
            parts.append(stretch[end : match.start()])
            end = match.end()
            if match[3] == "%":
                parts.append("%")
                continue
            if match[1]:
                value = subscripts.index(run, known, Const(match[1]), site)
            else:
                value = next(supply, None) or run.derived(site, arguments)
            if match[2] or match[3] not in "sd":
                value = run.derived(site, value, type=Type.STR)
            parts.append(text.piece(value, site, prose))
        return (*parts, stretch[end:])

    return text.rewrite(run, template, site, fill)


def substitute(run: Run, template: Value, call: Call) -> Value:
    """`string.Template.substitute`."""
    mapping = logic.single(run, call.get(0))

    def fill(stretch: str) -> text.Parts:
        parts: list[str | Piece] = []
        end = 0
        for match in Template.pattern.finditer(stretch):
            name = match["named"] or match["braced"]
            value = call.keywords.get(name, ABSENT)
            if name and value is ABSENT and isinstance(mapping, Map | Unknown):
                value = subscripts.index(run, mapping, Const(name), call.site)
            parts.append(stretch[end : match.start()])
            end = match.end()
            if value is ABSENT:
                parts.append("$" if match["escaped"] else match[0])
            else:
                parts.append(text.piece(value, call.site_of(name, 0), True))
        return (*parts, stretch[end:])

    if not text.is_text(run.force(template)):
        return run.derived(call.site, template, *call.values, type=Type.STR, name="substitute")
    return text.rewrite(run, template, call.site, fill)
