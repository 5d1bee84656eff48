"""Assignment to names, attributes, items and tuples of them."""

from __future__ import annotations

from collections.abc import Callable

from prefixlint.rebuild.evaluate import attributes, expressions, names
from prefixlint.rebuild.values import logic, mappings, picks, sequences, subscripts
from prefixlint.rebuild.values.model import (
    ALWAYS,
    NONE,
    Const,
    Item,
    Lazy,
    Map,
    Native,
    Position,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    is_unsettled,
    keep,
    settled,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node


def bind(run: Run, target: Node, value: Value, source: Site) -> None:
    if type(target) is ir.Name:
        names.assign(run, target.id, value)
    elif type(target) is ir.Attribute:
        owner = expressions.evaluate(run, target.owner)
        attributes.assign(run, owner, target.name, value, run.site(target))
    elif type(target) is ir.Subscript:
        owner, key = (expressions.evaluate(run, part) for part in target.children())
        sites = run.site(target.key), source
        on_settled(run, owner, source, lambda container: _store(run, container, key, value, sites))
    elif type(target) is ir.Display:
        _unpack(run, target.elements, value, source)


def on_settled(
    run: Run,
    owner: Value,
    site: Site,
    change: Callable[[Value], object],
    path: tuple[str, ...] = ("*",),
) -> None:
    """Change a container now if it is at hand, else just before it is next looked at."""
    given, owner = owner, settled(owner)
    reads = [*run.reads.pop(given, ()), *run.reads.pop(owner, ())]

    def apply(container: Value) -> Value:
        change(container)
        return NONE

    def after_reads() -> Value:
        for read in reads:  # they would find what is written now
            run.force(read)
        return logic.each(run, owner, apply)

    if is_unsettled(owner):
        write = run.defer(site, after_reads)
        write.is_write = True
        run.attach(write, owner, path)
    else:
        after_reads()


def _store(run: Run, owner: Value, key: Value, value: Value, sites: tuple[Site, Site]) -> None:
    key = run.force(key)
    is_slice = type(key) is Native and key.kind == "slice"
    if type(owner) is Unknown and not (owner.external and "(" not in owner.name):
        counts = is_slice or constant(key, int) is not None or type_of(key) is Type.INT
        owner = (
            sequences.as_seq(run, owner) if counts else owner.shape or mappings.as_map(run, owner)
        )
    if type(owner) is Map:
        mappings.put(run, owner, key, value, sites)
    elif type(owner) is Seq and type(key) is Native and is_slice:
        lower, upper, _ = key.data
        items, origins = sequences.items_of(run, value, sites[1])
        if lower is NONE and upper is NONE:
            for item in list(owner.items):
                sequences.remove(run, owner, item)
        sequences.add(run, owner, items, 0 if lower is NONE or constant(lower, int) == 0 else None)
        owner.origins += origins
    elif type(owner) is Seq:
        _replace_item(run, owner, key, value)


def _finish_reads(run: Run, value: Value) -> None:
    """A new item is often made from the old one, which a read that was put off would not find."""
    queue = [value]
    for current in queue:
        if type(current) is Lazy and current.thunk:
            if current.key == "[]":
                run.force(current)
            else:
                queue += [given for given in current.inputs if given not in queue]


def _replace_item(run: Run, target: Seq, key: Value, value: Value) -> None:
    _finish_reads(run, value)
    guard = run.context.guard - target.born.guard
    position = constant(key, int)
    if position is not None and abs(position) < len(target.items) + 4:
        count = -position if position < 0 else position + 1
        found = picks.edge(run, target, count, position < 0)
        chosen = found if count == 1 else found[count - 1 : count]
        if len(chosen) > 1 or any(item not in target.items for item in chosen):
            _replace_one_of(run, target, chosen, value, position < 0)
            chosen = []
    else:
        run.touch(target)
        old = via.of if isinstance(via := via_of(key), Position) else None
        chosen = [item for item in target.items if item.value is old]
        if not chosen:
            origins, some = target.origins, run.condition("some", target.site)
            # The variable of a loop means another item in each pass.
            is_each = any(key in loop.items for loop in run.context.loops if loop.repeating)
            sequences.add(run, target, [Item(value, ALWAYS if is_each else frozenset((some,)))])
            counts_loop = old and type(key) is Unknown and any(n.origins for n in key.born.loops)
            if not counts_loop:  # the index puts it in its place, in whatever order the loop runs
                target.origins = origins
    for item in chosen:
        item.value = logic.when(run, guard - item.guard, value, item.value)
    if target.kept:
        keep(value)


def _replace_one_of(run: Run, target: Seq, items: list[Item], value: Value, from_end: bool) -> None:
    """The first of these items that is there gives way to the value, which is in the list once."""
    guard, stored = run.context.guard - target.born.guard, items[0].stored
    absent = ALWAYS
    for item in items:
        present = logic.all_of(run, item.guard)
        with run.within(guard=run.context.guard | absent):
            sequences.remove(run, target, item)
        absent |= ALWAYS if type(present) is bool else {-present}
    target.items.insert(len(target.items) if from_end else 0, Item(value, guard, stored))


def _unpack(run: Run, elements: list[Node], value: Value, site: Site) -> None:
    star = next((n for n, element in enumerate(elements) if type(element) is ir.Starred), None)
    known = settled(value)
    for position, element in enumerate(elements):
        index = position if star is None or position < star else position - len(elements)
        if position == star:
            after = len(elements) - position - 1
            bounds = [Const(position), Const(-after) if after else NONE, NONE]
            part = subscripts.index(run, value, Native("slice", bounds), site)
        elif (
            type(known) is Unknown and known.shape is None and known.source is None and star is None
        ):
            part = mappings.member(known, position)
        else:
            part = subscripts.index(run, value, Const(index), site)
        bind(run, element.value if type(element) is ir.Starred else element, part, site)
