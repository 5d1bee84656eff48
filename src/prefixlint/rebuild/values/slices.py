"""Slices of sequences, and the sliding windows that they make of a history."""

from prefixlint.prompt.request import CauseKind
from prefixlint.rebuild.values import logic, picks, sequences
from prefixlint.rebuild.values.model import (
    ALWAYS,
    NONE,
    Comparison,
    Const,
    FromEnd,
    Item,
    Lazy,
    Origin,
    Position,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_FEW = 4  # a slice this short is told apart item by item
_ROOM = 20  # messages: trimming that frees ten turns at once is no sliding window


def bound(run: Run, value: Value) -> int | Value | None:
    known = logic.single(run, value)
    if known is NONE or (type(known) is Const and known.value is None):
        return None
    number: int | None = constant(known, int)
    return number if number is not None else known or value


def exact(*bounds: int | Value | None) -> slice | None:
    numbers = [value for value in bounds if not isinstance(value, Value)]
    return slice(numbers[0], numbers[1], numbers[2] or None) if len(numbers) == 3 else None


def cut(run: Run, source: Seq, bounds: list[Value], site: Site) -> Seq:
    lower, upper, step = (bound(run, value) for value in bounds)
    items, origins = sequences.items_of(run, source, site)
    result = Seq(site, run.context, items, source.kind, origins)
    if all(not item.guard for item in items) and (known := exact(lower, upper, step)):
        result.items = items[known]
        return result
    endless = any(sequences.repeats(run, item.guard) for item in items)
    starts = logic.options(run, lower) if isinstance(lower, Value) and endless else ()
    if start := next((via for _, o in starts if isinstance(via := via_of(o), FromEnd)), None):
        count = constant(logic.single(run, start.count), int)
        lower = -count if count else run.derived(site, start.count, type=Type.NEGATIVE)
    elif turns := next(filter(None, (turns_back(run, start) for _, start in starts)), None):
        result.origins += window(run, site, turns) if upper is None else ()
    from_end = (type(lower) is int and lower < 0) or type_of(lower) is Type.NEGATIVE
    positions = all(type_of(item.value) is Type.INT for item in items if item.guard)
    if from_end and upper is None and endless and lower != -1 and not positions:
        result.origins += window(run, site, -lower if type(lower) is int else lower)
    if type(lower) is int and -_FEW <= lower < 0:
        result.items = _edge(run, source, -lower, True)[::-1]
    elif type(upper) is int and 0 < upper <= _FEW and not lower:
        result.items = _edge(run, source, upper, False)
    elif type(lower) is int and lower > 0:
        result.items = _without(run, items, lower)
    elif from_end and endless:
        first = next(p for p, item in enumerate(items) if sequences.repeats(run, item.guard))
        result.items = items[first:]
        if type(lower) is int:
            result.items[0].guard |= {run.condition("many", site, bound=-lower)}
    if type(upper) is int and upper < 0:
        result.items = _without(run, result.items[::-1], -upper)[::-1]
    if isinstance(lower, Value) or isinstance(upper, Value):
        some = run.condition("some", site)
        for item in result.items:
            item.guard |= {some}
    if step == -1:
        picks.reverse(run, result)
    return result


def turns_back(run: Run, index: Value) -> int | None:
    """`n`, for `starts[-n]` of a list of positions, such as those at which the turns begin."""
    return run.ends.counts.get(index) if isinstance(via_of(index), Position) else None


def _edge(run: Run, source: Seq, count: int, from_end: bool) -> list[Item]:
    """Items that only may be there share the room that the others leave."""
    items = picks.edge(run, source, count, from_end)
    unsure = [item for item in items if item.guard - run.context.guard]
    room = count - len(items) + len(unsure)
    few = {run.condition("some", source.site, bound=room)} if len(items) > count else ALWAYS
    return [Item(i.value, i.guard | few if i in unsure else i.guard, i.stored) for i in items]


def _without(run: Run, items: list[Item], count: int) -> list[Item]:
    """Drop items from the front. Alternatives for one place go together."""
    items = list(items)
    for _ in range(min(count, len(items))):
        if not items or sequences.repeats(run, items[0].guard):
            break
        dropped = [items.pop(0)]
        while items and all(any(-n in items[0].guard for n in d.guard) for d in dropped):
            dropped.append(items.pop(0))
    return items


def window(run: Run, site: Site, size: int | Value | None) -> tuple[Origin, ...]:
    """The origin for dropping the oldest items, unless that happens only now and then."""
    if not logic.may_hold(run, run.context.guard, ALWAYS):
        return ()
    is_open = False  # a test that was not worked out may be the one that leaves room
    for number in logic.tests(run, run.context.guard):
        tested = run.condition_of(number).value
        is_open |= type(tested) is Lazy and not tested.is_call and len(tested.inputs) == 2
        test = via_of(tested)
        if not isinstance(test, Comparison) or test.symbol not in ("<", "<=", ">", ">="):
            continue
        left, right = test.left, test.right
        if size is None or Type.INT not in (type_of(left), type_of(right)):
            continue
        limit = bound(run, right if type_of(left) is Type.INT else left)
        if type(limit) is int and type(size) is int:
            if limit - size >= _ROOM:
                return ()
        elif not (type(size) is Unknown and limit in size.deps):
            return ()
    return (run.origin(CauseKind.WINDOW, "a sliding window", site, consumed=site, weak=is_open),)
