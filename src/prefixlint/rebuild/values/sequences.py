"""Lists, tuples and sets: known items, optional ones, and stretches that repeat."""

from __future__ import annotations

from msgspec.structs import replace

from prefixlint.findings import RepairKind
from prefixlint.prompt.request import CauseKind, Guard, Lifetime
from prefixlint.rebuild.values import limits, logic, mappings, queries
from prefixlint.rebuild.values.model import (
    Choice,
    Class,
    Const,
    Dump,
    Element,
    Item,
    Lazy,
    Map,
    Mutable,
    Native,
    Obj,
    Origin,
    Seq,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    constant,
    keep,
    type_of,
)
from prefixlint.rebuild.values.run import ConditionKind, Run


def repeats(run: Run, guard: Guard) -> Guard:
    return guard & run.repeating


def is_earlier(run: Run, guard: Guard) -> bool:
    """Whether the guard is that of turns which previous requests left."""
    return any(run.condition_of(literal).kind == "earlier" for literal in repeats(run, guard))


def is_left_by_rehearsal(run: Run, guard: Guard) -> bool:
    """As `is_earlier`, but not while those turns are being made."""
    return is_earlier(run, guard) and not any(loop.rehearsal for loop in run.context.loops)


def outlives_request(run: Run, target: Seq) -> bool:
    """As a field or a global does, or a local list ahead of the loop that sends."""
    return target.kept or any(is_left_by_rehearsal(run, item.guard) for item in target.items)


def stretch(run: Run, site: Site, value: Value, kind: ConditionKind = "many") -> Item:
    return Item(value, frozenset((run.condition(kind, site),)), stored=kind == "earlier")


def of_unknown_length(run: Run, site: Site, element: Value, *origins: Origin) -> Seq:
    return Seq(site, run.context, [stretch(run, site, element)], "list", origins)


def element_of(source: Unknown) -> Unknown:
    return Unknown(
        source.site,
        source.born,
        source.reason,
        (source,),
        carries=source.volatile or source.carries,
        pure=True,
        via=Element(source),
        name=f"{source.name}[]",
        kept=source.kept,
        flat=source.flat,
    )


def as_seq(run: Run, source: Unknown) -> Seq | Map:
    """Give an unknown value the shape of a list, so that changes to it are seen."""
    if source.shape is None:
        shape = run.force(source.view) if source.view else None
        if type(shape) is not Seq:
            items = [stretch(run, source.site, element_of(source))]
            shape = Seq(source.site, source.born, items, kept=source.kept)
            shape.origins = queries.window(run, source)
            if source.type in (Type.SET_OF_STR, Type.SET):
                shape.origins = (set_order(run, source.site, source.type is Type.SET_OF_STR),)
        if source.type is Type.STR:  # its characters say nothing of it
            return shape
        shape.pending += source.pending
        source.shape = source.shape or shape
    return source.shape


def set_order(run: Run, site: Site, strings: bool) -> Origin:
    repair = (RepairKind.SORT, strings, "")
    what = "the order of a set"
    return run.origin(CauseKind.ORDER, what, site, lifetime=Lifetime.PROCESS, repair=repair)


def _order_of(run: Run, source: Seq, site: Site) -> tuple[Origin, ...]:
    origins = source.origins
    if source.kind == "set":
        values = [run.force(item.value) for item in source.items]
        for value in values:
            if type(value) is Unknown:
                value.flat = True  # a mapping cannot be hashed
        numbers = all(
            constant(value, (int, float)) is not None or type_of(value) is Type.INT
            for value in values
        )
        if numbers or (len(values) == 1 and not repeats(run, source.items[0].guard)):
            return ()
        strings = all(
            type(value) is Text or constant(value, str) is not None or type_of(value) is Type.STR
            for value in values
        )
        origins = (set_order(run, source.site, strings),)
    return tuple(o if o.consumed else replace(o, consumed=site) for o in origins)


def items_of(run: Run, value: Value, site: Site) -> tuple[list[Item], tuple[Origin, ...]]:
    """What iterating over a value meets, and what its order depends on."""
    found: list[Item] = []
    origins: list[Origin] = []
    places: dict[Value, int] = {}
    for guard, option in logic.options(run, value):
        with run.within(guard=run.context.guard | guard):
            items, own = _items(run, option, site)
            known, seen, cursor = run.context.guard, dict(places), -1
            for item in items:
                left = logic.reduce(run, item.guard, known, deciding=False)
                if left is None:
                    continue
                # Two versions of one list share most items, which must not count twice.
                if seen.get(item.value, -1) > cursor and type(item.value) is not Const:
                    cursor = seen[item.value]
                    found[cursor].guard = _union(run, found[cursor].guard, guard | left)
                    continue
                position = len(found)
                later = (
                    [seen[i.value] for i in items if seen.get(i.value, -1) > cursor] if seen else []
                )
                if later:
                    position = cursor = min(later)
                    seen = {v: p + (p >= position) for v, p in seen.items()}
                found.insert(position, Item(item.value, guard | left, item.stored))
        places = {item.value: position for position, item in enumerate(found)}
        origins += [replace(o, guard=o.guard | guard) if guard else o for o in own]
    run.steps += len(found) >> 2
    return found, tuple(dict.fromkeys(origins))


def _union(run: Run, first: Guard, second: Guard) -> Guard:
    return logic.merged(run, first, second) | repeats(run, first | second)


def _items(run: Run, value: Value, site: Site) -> tuple[list[Item], tuple[Origin, ...]]:
    if type(value) is Unknown:
        given, value = value, as_seq(run, value)
        if -run.literals.get(given, 0) in run.context.guard and type(value) is Seq:
            run.touch(value)  # it was found empty, so it holds only what was added since
            return [i for i in value.items if getattr(i.value, "owner", None) is not given], ()
    if type(value) is Seq:
        run.touch(value)
        origins = _order_of(run, value, site)
        if not any(origin.kind in (CauseKind.ORDER, CauseKind.RANDOM) for origin in origins):
            return list(value.items), origins
        run.anywhere = run.anywhere or run.condition("unplaced", site)
        return [Item(i.value, i.guard | {run.anywhere}, i.stored) for i in value.items], origins
    if type(value) is Map:
        pairs = mappings.pairs(run, value)
        return [Item(key, item.guard) for key, item in pairs], value.origins
    if isinstance(value, Obj | Class) and (inner := run.interpreter.iterated(run, value, site)):
        return items_of(run, inner, site)
    if type(value) is Const and (type(value.value) is not str or not value.value):
        return [], ()
    if type(value) is Native and value.kind == "file":
        value = value.data
    return [stretch(run, site, run.derived(site, value))], ()


def gather(run: Run, value: Value, site: Site, kind: str = "list") -> Seq:
    """A new sequence with the same items."""
    items, origins = items_of(run, value, site)
    return Seq(site, run.context, items, kind, () if kind == "set" else origins)


def age(run: Run, target: Seq) -> None:
    """Add what earlier requests left in a list that outlives them."""
    if not target.aged:
        target.aged = True
        keep(target)
        reason = "what earlier calls added to it"
        earlier = Unknown(
            target.site, target.born, reason, kept=True, name="history[]", via=Element()
        )
        target.items.append(stretch(run, target.site, earlier, "earlier"))


def loop_origins(run: Run, target: Mutable) -> tuple[Origin, ...]:
    """What fixes the order of additions that the running loops make to an older container."""
    loops = (loop for loop in run.context.loops if loop.origins and loop not in target.born.loops)
    return tuple(origin for loop in loops for origin in loop.origins)


def add(run: Run, target: Seq, items: list[Item], position: int | None = None) -> None:
    run.touch(target)
    context = run.context
    if context.lifetime.rank > target.born.lifetime.rank and context.lifetime is Lifetime.REQUEST:
        age(run, target)
    if len(target.items) + len(items) > limits.ITEMS:
        if target.full:
            return
        target.full = True
        items = [stretch(run, target.site, run.spent("the length of a list", target.site))]
    looping = any(loop.sends and loop not in target.born.loops for loop in context.loops)
    lasting = target.kept or looping
    guard = context.guard - target.born.guard
    stored = position is None and (lasting or run.stored or _is_given(run, target))
    fresh = [Item(i.value, guard | i.guard, i.stored or stored, i.added_at) for i in items]
    for item in fresh if lasting else ():
        keep(item.value)
    if target.kind == "set":
        known = [item.value for item in target.items if not item.guard]
        fresh = [new for new in fresh if not any(logic.same(new.value, old) for old in known)]
    at = len(target.items) if position is None else position
    target.items[at:at] = fresh
    # What a turn adds to its history keeps its order from then on.
    if target.kind != "set" and not (looping or any(loop.rehearsal for loop in context.loops)):
        target.origins = tuple(dict.fromkeys((*target.origins, *loop_origins(run, target))))


def _is_given(run: Run, target: Seq) -> bool:
    """Whether the list was handed in from outside, as a history is."""
    first = next((item.value for item in target.items if repeats(run, item.guard)), None)
    return type(first) is Unknown and first.owner is not None and first.owner.shape is target


def clone(run: Run, value: Value, deep: bool = True, depth: int = 8) -> Value:
    value = run.force(value)
    run.steps += 1
    if depth == 0 or run.exhausted:
        return value

    def inner(part: Value) -> Value:
        if not deep or type(part) is Const:
            return part
        if type(part) is Lazy and part.result is None:
            return run.defer(part.site, lambda: clone(run, part, deep, depth - 1), part)
        return clone(run, part, deep, depth - 1)

    if type(value) is Choice:
        return Choice(
            [(guard, clone(run, option, deep, depth - 1)) for guard, option in value.options]
        )
    if type(value) is Unknown and type(value.via) is not Dump:  # dumped text needs no copy
        run.touch(value)
        shape = clone(run, value.shape, deep, depth) if value.shape else None
        assert shape is None or isinstance(shape, Seq | Map)
        return replace(
            value,
            deps=(value,),
            carries=True,
            pure=True,
            origins=(),
            members={} if deep else dict(value.members),
            entries={} if deep else dict(value.entries),
            shape=shape,
            pending=[],
            kept=value.kept and not deep,
        )
    if type(value) is Seq:
        run.touch(value)
        items = [Item(inner(item.value), item.guard, item.stored) for item in value.items]
        return Seq(value.site, run.context, items, value.kind, value.origins)
    if type(value) is Map:
        run.touch(value)
        entries = {key: inner(entry) for key, entry in value.entries.items()}
        writes = {key: list(history) for key, history in value.writes.items()}
        rest = value.rest
        if rest and deep:
            rest = replace(rest, members={}, entries={}, kept=False, deps=(rest,), pure=True)
        return Map(value.site, run.context, entries, writes, list(value.extra), rest, value.origins)
    return value


def remove(run: Run, target: Seq, item: Item) -> None:
    gone = logic.all_of(run, run.context.guard - target.born.guard - item.guard)
    if gone is True:
        target.items[:] = [other for other in target.items if other is not item]
    elif gone is not False:
        item.guard |= {-gone}
