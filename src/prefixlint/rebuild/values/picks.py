"""Picking items of a sequence: at one of its ends, or by an index."""

from __future__ import annotations

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import limits, logic, sequences
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    Choice,
    Element,
    Input,
    Item,
    Map,
    Pick,
    Position,
    Seq,
    Site,
    Unknown,
    Value,
    keep,
    leaves,
    via_of,
)
from prefixlint.rebuild.values.run import Run


def edge(run: Run, target: Seq, count: int, from_end: bool) -> list[Item]:
    """The items at one end, as far as it takes to be sure of `count`, outermost first.

    A repeated stretch there gives up copies of its item, so that one can be changed alone. One that
    was filtered out of another list keeps its item, so that a change reaches that list.
    """
    run.touch(target)
    known = run.context.guard
    found: list[Item] = []
    sure = 0
    ordered = target.items[::-1] if from_end else list(target.items)
    for item in ordered:
        left = logic.reduce(run, item.guard, known)
        if left is None:
            continue
        repeating = sequences.repeats(run, left)
        if repeating and _is_filtered(run, item, left - repeating):
            few = (
                {run.condition("many", target.site, bound=count - sure)}
                if count - sure > 1
                else ALWAYS
            )
            found.append(Item(item.value, item.guard - repeating | few, item.stored))
        while repeating and sure < count and not _is_filtered(run, item, left - repeating):
            twin = Item(sequences.clone(run, item.value), item.guard - repeating, item.stored)
            if target.kept or (item.stored and not _is_converted(item.value)):
                keep(twin.value)
            target.items.insert(target.items.index(item) + from_end, twin)
            found.append(twin)
            if left - repeating:
                break
            sure += 1
        if not repeating:
            found.append(item)
            sure += not left
        if sure >= count or len(found) >= count + limits.VARIANTS:
            break
    for item in found:
        if from_end:
            picked = leaves(item.value) if type(item.value) is Choice else [item.value]
            run.ends.recent.update(dict.fromkeys(picked, item.guard - known))
            run.ends.last.update(picked if count == 1 else ())
        else:
            run.ends.first_tests.update(logic.tests(run, item.guard - known))
    return found


def _is_converted(turn: Value) -> bool:
    """Whether it is made for this request from a stored turn, and is not that turn itself."""
    return all(type(option) is Map and not option.kept for option in leaves(turn))


def reverse(run: Run, target: Seq) -> None:
    target.items.reverse()
    run.ends.scanned_back.update(item.value for item in target.items)


def _is_filtered(run: Run, item: Item, guard: Guard) -> bool:
    """Whether a stretch was gathered from others: by a test of each item, or from nested lists."""
    repeating = sequences.repeats(run, item.guard)
    is_flattened = (
        sum(run.condition_of(n).kind == "many" for n in repeating - run.context.guard) > 1
    )
    newest = max(repeating, default=0)
    return is_flattened or any(number > newest for number in logic.tests(run, guard))


def item_at(run: Run, target: Seq, position: int) -> Value:
    count = -position if position < 0 else position + 1
    items = edge(run, target, count, position < 0) if count <= limits.UNROLLED else []
    if count > 1:
        stretches = [
            item for item in items if sequences.repeats(run, item.guard - run.context.guard)
        ]
        found = next((item.value for item in (*items[count - 1 :], *stretches)), ABSENT)
        run.ends.counts.update({found: count} if position < 0 else {})
        return found
    result: Value = ABSENT
    for item in reversed(items):
        left = logic.reduce(run, item.guard, run.context.guard) or ALWAYS
        result = item.value if result is ABSENT else logic.when(run, left, item.value, result)
    return result


def is_picked(run: Run, by: Value, site: Site) -> logic.Verdict:
    """Whether a value that is not known means a certain item."""
    return logic.truth(run, run.derived(site, by, carries=False, via=Pick()), site)


def any_item(run: Run, target: Seq, key: Value, site: Site) -> Value:
    """The item at an index that is not known."""
    if isinstance(position := via_of(key), Position):
        return position.of
    run.touch(target)
    chosen: Value = ABSENT
    for item in target.items[: limits.ALTERNATIVES]:
        picked = is_picked(run, key, site)
        guard = (item.guard - sequences.repeats(run, item.guard)) | {picked}
        chosen = item.value if chosen is ABSENT else logic.when(run, guard, item.value, chosen)
    if type(key) is Unknown and key.volatile:
        return run.derived(site, key, chosen, volatile=True)
    of_loop = any(loop.sends and key in loop.data for loop in run.context.loops)
    if type(chosen) is Unknown and (of_loop or isinstance(via_of(key), Input)):
        return run.derived(site, chosen, key, via=Element())
    return chosen
