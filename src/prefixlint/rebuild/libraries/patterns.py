"""Regular expressions, as far as they fill placeholders."""

from __future__ import annotations

import re
import warnings
from functools import lru_cache

from prefixlint.rebuild.evaluate import attributes, calls
from prefixlint.rebuild.libraries.registry import MODELS, model
from prefixlint.rebuild.values import logic, text
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Func,
    Native,
    Piece,
    Site,
    Type,
    Value,
)
from prefixlint.rebuild.values.run import Run

_LONGEST_TEXT = 100_000
_MOST_SECONDS = 0.2  # of processor time. An ordinary template takes microseconds
# A delimiter, then no repeated group and no large count, which would be slow even to compile.
_PLACEHOLDER = re.compile(r"\\?[{$<\[%@](?!.*(?:\)[*+{]|\{\d{3})).*")


@model("re.compile")
def _compiled(run: Run, call: Call) -> Value:
    def member(name: str, site: Site) -> Value | None:
        work = MODELS.get(f"re.{name}")
        pattern = (call.get(0, "pattern") or NONE,)
        return work and Native("method", call=lambda c: work(run, c.shifted(0, pattern)) or NONE)

    return Native("pattern", member=member)


@model("split findall finditer search match fullmatch", "re.")
def _searched(run: Run, call: Call) -> Value:
    """The result holds pieces of the text, and nothing of the pattern."""
    subject = call.get(1, "string") or NONE
    return run.unknown(call.site, "what a pattern finds", subject, carries=True)


@model("re.sub")
def _substitute(run: Run, call: Call) -> Value:
    site, pattern = call.site, text.string(run, call.get(0, "pattern")) or ""
    new, subject = call.get(1, "repl") or NONE, call.get(2, "string") or NONE
    if type(callback := logic.single(run, new)) is Func:
        if filled := _filled(run, pattern, callback, subject, site):
            return filled
    elif pattern and not re.search(r"[][().*+?|^$]|\\|\{\d", re.sub(r"\\\W", "", pattern)):
        literal = Const(re.sub(r"\\(\W)", r"\1", pattern))
        method = attributes.attribute_now(run, subject, "replace", site)
        return calls.call(run, method, Call(site, [literal, new], sites={1: call.site_of(1)}))
    return run.derived(site, subject, new, type=Type.STR)


def _filled(run: Run, pattern: str, callback: Func, subject: Value, site: Site) -> Value | None:
    if len(pattern) > 100 or not _PLACEHOLDER.fullmatch(pattern):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except (re.error, OverflowError):
        return None

    def fill(stretch: str) -> text.Parts:
        matches = _matches(pattern, stretch) if len(stretch) <= _LONGEST_TEXT else None
        if matches is None:
            return (Piece(run.spent("the size of a text", site)),)
        parts: list[str | Piece] = []
        end = 0
        for match in matches:
            value = calls.later(run, callback, Call(site, [_match(run, match)]))
            parts += [stretch[end : match.start()], text.piece(value, site, prose=True)]
            end = match.end()
        return (*parts, stretch[end:])

    return text.rewrite(run, subject, site, fill)


@lru_cache(maxsize=64)
def _matches(pattern: str, subject: str) -> list[re.Match[str]] | None:
    """None if the search runs away. `re` has no way to stop one."""
    import regex  # type: ignore[import-untyped]

    try:
        return list(regex.finditer(pattern, subject, timeout=_MOST_SECONDS))
    except (TimeoutError, regex.error):
        return None


def _match(run: Run, match: re.Match[str]) -> Value:
    groups: dict[object, str | None] = dict(enumerate((match[0], *match.groups())))
    groups.update(match.groupdict().items())

    def group(call: Call) -> Value:
        key = getattr(logic.single(run, call.get(0) or Const(0)), "value", None)
        return Const(groups[key]) if key in groups else run.derived(call.site, type=Type.STR)

    return Native(
        "match",
        call=group,  # for a subscript
        member=lambda name, _: Native("method", call=group) if name == "group" else None,
    )
