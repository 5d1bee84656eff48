"""The `*` and `**` arguments of a call."""

from __future__ import annotations

from prefixlint.rebuild.values import mappings, sequences
from prefixlint.rebuild.values.model import ABSENT, Call, Map, Seq, Value, Write
from prefixlint.rebuild.values.run import Run


def unpacked(run: Run, call: Call) -> Call:
    """The call with its `*` and `**` arguments spelled out, as far as they are known."""
    if not call.spread and call.more is None:
        return call
    result = call.shifted(0)
    site = result.site
    if result.more is not None:
        items, origins = sequences.items_of(run, result.more, site)
        while items and not items[0].guard:
            result.args.append(items.pop(0).value)
        result.more = Seq(site, run.context, items, "tuple", origins) if items else None
    merged = run.map(site)
    for source in result.spread:
        mappings.update(run, merged, source, site)
    result.spread, result.key_sites = [], dict(result.key_sites)
    for key, value in merged.entries.items():
        if type(key) is str and key not in result.keywords and value is not ABSENT:
            result.keywords[key] = value
            if writes := merged.writes.get(key):
                result.key_sites[key], result.sites[key] = writes[-1].key, writes[-1].value
    if merged.rest or merged.extra:
        result.open = merged.rest or run.unknown(site, "keywords that are not known")
    return result


def as_dict(run: Run, call: Call) -> Map:
    """What `dict(...)` gives."""
    call = unpacked(run, call)
    result = run.map(call.site)
    result.rest = call.open
    for source in call.args[:1]:
        mappings.update(run, result, source, call.site)
    for key, value in call.keywords.items():
        at = call.site_of(key)
        result.entries[key] = mappings.or_else(value, result.entries.get(key, ABSENT))
        write = Write(call.key_sites.get(key, at), at, run.context.guard, run.context.loops)
        result.writes[key] = [write]
    return result


def completed(partial: Call, rest: Call) -> tuple[Value, Call]:
    """The function that `functools.partial` was given, and all that it is then called with."""
    bound = partial.shifted(1)
    whole = rest.shifted(0, tuple(bound.args))
    whole.keywords, whole.sites = bound.keywords | whole.keywords, bound.sites | whole.sites
    return partial.args[0], whole
