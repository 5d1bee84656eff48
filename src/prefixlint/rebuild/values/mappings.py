"""Dicts, tracked key by key."""

from __future__ import annotations

from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.request import CauseKind, Guard, Lifetime
from prefixlint.rebuild.values import blanks, equality, limits, logic, picks, sequences, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    Choice,
    Const,
    Element,
    Entry,
    Item,
    Lazy,
    Map,
    Obj,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    Write,
    constant,
    keep,
    leaves,
    settled,
)
from prefixlint.rebuild.values.run import Run

_ANY_KEY, _ANY_VALUE = ("key",), ("value",)  # in `Unknown.entries`, where no real key is a tuple


def as_map(run: Run, source: Unknown) -> Map:
    """Give an unknown value the shape of a dict, so that changes to it are seen."""
    if type(source.shape) is Map:
        return source.shape
    shape = Map(source.site, source.born, rest=source, kept=source.kept)
    if source.shape is None and source.type is not Type.STR:
        source.shape = shape
        shape.pending += source.pending
    return shape


def member(source: Unknown, key: object) -> Unknown:
    """The unknown under a key. Asking twice gives the same value."""
    if key not in source.entries:
        entry = source.entries[key] = sequences.element_of(source)
        entry.name, entry.via = f"{source.name}[{key!r}]", Entry(source, key)
        entry.carries = source.volatile
        entry.type = Type.SET if source.type is Type.DICT_OF_SETS else Type.ANY
        if source.supply and isinstance(key, str):
            entry.source = source.supply(key)
    return source.entries[key]


def key_of(run: Run, key: Value) -> Value:
    """A key as a constant, where it is one or is a member of an enum."""
    known = run.force(key)
    if type(known) is Choice and len(cases := logic.options(run, known)) == 1:
        known = cases[0][1]
    return equality.plain(run, known)


def get(run: Run, source: Map, key: Value, site: Site, default: Value = ABSENT) -> Value:
    run.touch(source)
    key = key_of(run, key)
    if type(key) is Choice:
        return logic.each(run, key, lambda option: get(run, source, option, site, default))
    if type(key) is not Const:
        return _get_unknown(run, source, key, site, default)
    found = source.entries.get(key.value)
    if found is not None and not may_lack(found):
        return found
    fallback = default
    if (found is not ABSENT) and (source.rest or source.extra):
        fallback = _get_unknown(run, source, key, site, default)
    return fallback if found is None else or_else(found, fallback)


def may_lack(value: Value) -> bool:
    value = settled(value)
    return ABSENT in leaves(value) if type(value) is Choice else value is ABSENT


def or_else(value: Value, default: Value) -> Value:
    if default is ABSENT or not may_lack(value):
        return value
    done: dict[Value, Value] = {ABSENT: default}

    def filled(current: Value) -> Value:
        known = settled(current)
        if type(known) is Choice and known not in done:
            done[known] = known
            options = [(guard, filled(option)) for guard, option in known.options]
            done[known] = known if options == known.options else Choice(options)
        return done.get(known, current)

    return filled(value)


def _get_unknown(run: Run, source: Map, key: Value, site: Site, default: Value) -> Value:
    for stored, item in reversed(source.extra):
        if stored is key:
            return item.value
    candidates = [(k, item.value) for k, item in source.extra]
    if type(key) is not Const:
        candidates += [(Const(k), v) for k, v in source.entries.items() if v is not ABSENT]
    result = default
    if source.rest:
        result = member(source.rest, key.value if type(key) is Const else key)
        if type(key) is not Const:
            result.deps, result.pure = (source.rest, key), False
        elif str(key.value).lower().endswith("model") and constant(settled(default), str):
            result.reason, result.default = f"the setting `{key.value}`", default
        # The records of a list are taken to have the fields that are asked of them.
        if type(settled(default)) is not Const and type(source.rest.via) is not Element:
            result = logic.when(run, frozenset((run.condition("some", site),)), result, default)
    if len(candidates) > limits.ALTERNATIVES:
        return run.unknown(site, "an entry under a key that is not known", key)
    for stored, value in candidates:
        verdict = equality.equals(run, key, stored, site)
        if result is ABSENT or verdict is True:
            result = value
        elif verdict is not False:
            result = logic.when(run, frozenset((verdict,)), value, result)
    return result if result is not ABSENT else run.unknown(site, "an entry that is not known", key)


def contains(run: Run, source: Map, key: Value, site: Site) -> logic.Verdict:
    run.touch(source)
    key = key_of(run, key)
    found = source.entries.get(key.value) if type(key) is Const else None
    open_ended = source.rest or source.extra or (type(key) is not Const and source.entries)
    if found is None and not open_ended:
        return False
    if found is not None and (not open_ended or not may_lack(found) or found is ABSENT):
        cases = logic.options(run, found) if may_lack(found) else [(ALWAYS, found)]
        return logic.either(run, (logic.all_of(run, g) for g, v in cases if v is not ABSENT))
    return equality.ask(run, "in", key, source.rest or source, site)


def put(
    run: Run,
    target: Map,
    key: Value,
    value: Value,
    sites: tuple[Site, Site],
    only: Guard = ALWAYS,
    history: list[Write] | None = None,
) -> None:
    run.touch(target)
    guard = (run.context.guard - target.born.guard) | only
    key = key_of(run, key)
    if target.kept:
        keep(value)
    if value is not ABSENT and (origins := sequences.loop_origins(run, target)):
        target.origins = tuple(dict.fromkeys((*target.origins, *origins)))
    if type(key) is not Const:
        if type(key) is Unknown and key.type is Type.ANY:
            key.type = Type.KEY
        if value is not ABSENT and len(target.extra) < limits.ITEMS:
            target.extra.append((key, Item(value, guard)))
        return
    name = key.value
    if name in MARKER_KEYS and (value is not ABSENT or target in run.marked):
        run.marked[target] = sites[0] if value is ABSENT else None
    if value is ABSENT:
        run.removed_keys.add(name)
    elif history is not None:
        target.writes[name] = list(history)
    else:
        write = Write(*sites, run.context.guard, run.context.loops)
        target.writes[name] = [*target.writes.get(name, [])[-3:], write]
    if (
        name in ("content", "text")
        and target.kept
        and text.is_text(value)
        and not logic.same(value, EMPTY)
    ):
        _note_edit(run, target, name, guard, sites[0])
    target.entries[name] = text.join(run, guard, value, target.entries.get(name, ABSENT))


def _note_edit(run: Run, target: Map, key: str, guard: Guard, site: Site) -> None:
    older = target.rest is not None or target.born.loops[-1:] != run.context.loops[-1:]
    is_earlier = sequences.repeats(run, guard) or sequences.is_left_by_rehearsal(
        run, target.born.guard
    )
    if older and is_earlier and run.context.lifetime is Lifetime.REQUEST:
        if blanks.only_if_blank(run, guard, get(run, target, Const(key), site)):
            return  # that is done before a message is first sent
        what = "an edit to an earlier message"
        target.origins += (run.origin(CauseKind.EDIT, what, site, guard=guard, consumed=site),)


def pairs(run: Run, source: Map) -> list[tuple[Value, Item]]:
    run.touch(source)
    found: list[tuple[Value, Item]] = []
    for key, value in list(source.entries.items()):
        if not may_lack(value):
            found.append((Const(key), Item(value)))
            continue
        cases = logic.options(run, value)
        found += [(Const(key), Item(v, g)) for g, v in cases if v is not ABSENT]
    found += source.extra
    if source.rest:
        item = sequences.stretch(run, source.site, member(source.rest, _ANY_VALUE))
        key = member(source.rest, _ANY_KEY)
        key.type = Type.KEY
        found.append((key, item))
    return found


def is_any_key(value: Unknown) -> bool:
    return isinstance(value.via, Entry) and value.via.key is _ANY_KEY


def update(run: Run, target: Map, source: Value, site: Site) -> None:
    for guard, option in logic.options(run, source):
        if type(option) is Unknown:
            option = as_map(run, option)
        elif type(option) is Obj:
            option = run.interpreter.as_map(run, option, site)
        if type(option) is Map:
            _merge(run, target, option, guard, site)
        elif type(option) is Seq:
            items, origins = sequences.items_of(run, option, site)
            target.origins += origins
            for item in items:
                key, value = (_part_of_pair(run, item.value, n, site) for n in (0, 1))
                put(run, target, key, value, (site, site), guard | item.guard)


def _part_of_pair(run: Run, pair: Value, position: int, site: Site) -> Value:
    def part(known: Value) -> Value:
        if type(known) is Seq:
            return picks.item_at(run, known, position)
        return member(known, position) if type(known) is Unknown else run.derived(site, known)

    return logic.each(run, pair, part)


def _merge(run: Run, target: Map, source: Map, guard: Guard, site: Site) -> None:
    run.touch(source)
    run.touch(target)
    # A table that holds nothing but a marker is set where it is merged into a block.
    history = source.writes
    if source.entries.keys() <= set(MARKER_KEYS) and (target.entries or target.rest):
        here = Write(site, site, run.context.guard, run.context.loops)
        history = {
            key: [
                *target.writes.get(key, [])[-3:],
                here._replace(spelled=own[-1].spelled or own[-1]),
            ]
            for key, own in source.writes.items()
        }
    for key, value in list(source.entries.items()):
        if value is not ABSENT:
            if type(value) is not Lazy:
                value = or_else(value, target.entries.get(key, ABSENT))
            put(run, target, Const(key), value, (site, site), guard, history.get(key))
    target.extra += [(key, Item(item.value, item.guard | guard)) for key, item in source.extra]
    del target.extra[limits.ITEMS :]
    target.rest = target.rest or source.rest
    target.origins = tuple(dict.fromkeys((*target.origins, *source.origins)))
