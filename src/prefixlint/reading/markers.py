"""Read cache markers, and tell how many of them a loop or a stored history makes."""

from __future__ import annotations

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal

from msgspec.structs import replace

from prefixlint.evaluate import calls, logic, mappings, objects, sequences, text
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import ABSENT, Const, Map, Obj, Site, Unknown, Value, Write
from prefixlint.prompt.request import Guard, Marker
from prefixlint.reading.causes import Causes
from prefixlint.reading.dependence import ancestry

_FORMS = {
    "cachecontrol": "cache_control",
    "cachepoint": "cachePoint",
    "promptcachebreakpoint": "prompt_cache_breakpoint",
}
_REMOVAL = re.compile(
    r"""(?:pop\(\s*|del [^\n]*\[|!=\s*|not in [({[])["']cache(?:_control|Point)["']"""
    r"""|["']cachePoint["'] not in"""
)
_EVERY_TURN = ("user", "assistant", "tool", "human", "text", "tool_result")
Count = Literal["one", "some", "unbounded", "piles up"]


@lru_cache(maxsize=4096)
def marker_form(key: object) -> str | None:
    """The marker key that this is, or is a misspelling of."""
    if not isinstance(key, str) or not 8 < len(key) < 30 or "ca" not in key.lower():
        return None
    close = get_close_matches(re.sub("[^a-z]", "", key.lower()), _FORMS, 1, 0.9)
    return _FORMS[close[0]] if close else None


def described(causes: Causes, value: Value, site: Site, **fields: Any) -> list[Marker]:
    """The markers that the value of a marker key stands for: one for each alternative."""
    run, found = causes.run, []
    for guard, option in logic.options(run, value):
        if (type(option) is Const and not option.value) or option is ABSENT:
            continue
        with run.within(guard=run.context.guard | guard):
            kind, ttl, sure = _contents(run, option, site)
            whole = run.context.guard
            conditional = not sure or causes.is_conditional(whole)
            found.append(
                Marker(
                    site.span,
                    type=kind,
                    ttl=ttl,
                    guard=causes.closed(whole),
                    conditional=conditional,
                    **fields,
                )
            )
    return found


def _contents(run: Run, value: Value, site: Site) -> tuple[str | None, str | None, bool]:
    if type(value) is Unknown and value.call and value.external and value.call.keywords:
        value = calls.as_dict(run, value.call)
    elif type(value) is Obj:
        value = objects.as_map(run, value, site)
    if type(value) is Const:
        return repr(value.value), "", True
    if type(value) is not Map:
        return None, None, False
    kind, mode, ttl = (
        mappings.get(run, value, Const(key), site) for key in ("type", "mode", "ttl")
    )
    kind = mode if kind is ABSENT else kind
    unset = getattr(logic.single(run, ttl), "value", 0) in (None, ...)
    return (
        "" if kind is ABSENT else text.string(run, kind),
        "" if unset else text.string(run, ttl),
        True,
    )


def on(causes: Causes, record: Map, stored: bool, **fields: Any) -> list[Marker]:
    """The markers in a block, tool or message."""
    run, found = causes.run, []
    run.touch(record)
    for key, value in list(record.entries.items()):
        if not marker_form(key):
            continue
        write = (record.writes.get(key) or [Write(record.site, record.site, frozenset(), ())])[-1]
        site = (
            write.key.between(write.key.start, write.value.end) if _adjacent(write) else write.key
        )
        loop = write.loops[-1].site.span if write.loops else None
        for guard, option in logic.options(run, value):
            with run.within(guard=run.context.guard | guard):
                count = _count(causes, record, write, option, stored)
                markers = described(
                    causes, option, site, key=key, key_span=write.key.span, **fields
                )
                found += [replace(marker, count=count, loop=loop) for marker in markers]
    return found


def _adjacent(write: Write) -> bool:
    return write.key.module is write.value.module and 0 <= write.value.start - write.key.end < 8


def _count(causes: Causes, record: Map, write: Write, value: Value, stored: bool) -> Count:
    run = causes.run
    guard = run.context.guard - causes.base
    repeating = sequences.repeats(run, guard)
    if type(value) is Unknown and value.call is None:
        return "some" if repeating else "one"  # passed on from input that is not known
    bounded = _is_bounded(run, guard | (write.guard - causes.base), write)
    if repeating:
        kinds = {run.condition_of(literal).kind for literal in sequences.repeats(run, write.guard)}
        rehearsed = any(loop.rehearsal for loop in write.loops)
        if rehearsed and record.kept and not _is_ever_removed(run, write):
            return "piles up"
        # Outside a loop, a test of something that a loop found does not make a marker repeat.
        return "unbounded" if kinds and write.loops and not (bounded or rehearsed) else "some"
    lasting = record.kept and stored and not (causes.loop and causes.loop.sends)
    is_new = write.loops == () or not bounded
    return "piles up" if lasting and is_new and not _is_ever_removed(run, write) else "one"


def _is_ever_removed(run: Run, write: Write) -> bool:
    if any(marker_form(key) for key in run.removed_keys):
        return True
    return any(
        _REMOVAL.search(module.source)
        for module in (write.key.module, *(site.module for site in run.context.calls))
    )


def _is_bounded(run: Run, guard: Guard, write: Write) -> bool:
    """Whether something on the way to the marker may let only a few items through."""
    if any(loop.exits and not loop.sends for loop in write.loops if loop.repeating):
        return True
    if any(literal > 0 and run.condition_of(literal).kind == "some" for literal in guard):
        return True
    return any(
        _selects(run, number)
        for number in logic.tests(run, logic.reduce(run, guard, frozenset()) or guard)
    )


def _selects(run: Run, number: int) -> bool:
    value = run.condition_of(number).value
    if type(value) is not Unknown:
        return type(value).__name__ == "Lazy"
    if value.type == "pick":
        return True
    if value.type == "shape" or (
        value.test is None
        and value.owner is not None
        and value.call is None
        and value.name.endswith(("['content']", "['text']", ".content", "[]"))
    ):
        return False
    if (
        value.test
        and value.test[0] == "=="
        and getattr(value.test[2], "value", "") in (*_EVERY_TURN, None)
    ):
        return False
    if (
        value.test
        and value.test[0] == "in"
        and getattr(value.test[1], "value", "") in ("content", "text", "role")
    ):
        return False
    return any(unknown.type == "int" or "[]" in unknown.name for unknown in ancestry(run, value))
