"""A field or global as a request finds it: after what its writers may have done to it."""

from __future__ import annotations

from functools import partial

from prefixlint.flow.graph import Writer
from prefixlint.prompt.request import CauseKind
from prefixlint.rebuild.evaluate import instances, objects, probes
from prefixlint.rebuild.values import limits, logic, mappings, sequences, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    SETUP_TIME,
    Const,
    Item,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Unknown,
    Value,
    Written,
    keep,
)
from prefixlint.rebuild.values.run import Run


def as_found_later(
    run: Run, initial: Value | None, writers: list[Writer], name: str, site: Site
) -> Value | None:
    """`name` is how the place is written, as in `self.tools`."""
    if not writers:
        return initial
    assigners = [writer for writer in writers if writer.replaces]
    changers = [writer for writer in writers if not writer.replaces]
    cases = [option for _, option in logic.options(run, initial, trace=False)] if initial else []
    containers = [case for case in map(_contents, cases) if isinstance(case, Seq | Map)]
    if initial:
        keep(initial)
    for container in containers:
        if changers or not (container.items if isinstance(container, Seq) else container.entries):
            leave_open(run, container)
            if changers and isinstance(container, Seq):
                run.added_by_others.update(item.value for item in container.items if item.guard)
            _fill(run, container, changers)
    if containers and changers:
        assert initial
        # A list that is both added to and replaced is mostly rebuilt from itself.
        others = [one.value for one in _on_path(run, assigners) if _is_unordered(run, one.value)]
        return logic.variants(run, site, [*others, initial])
    if not assigners and not all(text.is_text(case) or type(case) is Const for case in cases):
        return initial
    is_placeholder = all(type(case) is Const and not case.value for case in cases)
    changed = run.unknown(site, f"`{name}`, which other code sets", name=name, kept=True)
    changed.born = instances.setup_context(run)
    known = None if is_placeholder else initial
    changed.source = run.defer(site, partial(_assigned, run, known, assigners, changers, site))
    return changed


def _contents(value: Value) -> Value:
    """A queue or a context variable is modelled with a list inside."""
    return value.data if type(value) is Native and type(value.data) is Seq else value


def leave_open(run: Run, container: Seq | Map) -> None:
    if isinstance(container, Seq):
        sequences.age(run, container)
    elif not container.rest:
        container.rest = run.unknown(container.site, "a table that is filled elsewhere", kept=True)
        container.kept = True


def _assigned(
    run: Run, initial: Value | None, assigners: list[Writer], changers: list[Writer], site: Site
) -> Value:
    if changers:  # as by `+=`, so no writer shows the whole value
        followed, whole = [*_on_path(run, assigners), *_on_path(run, changers)], False
    else:
        writers = probes.chosen(run, assigners, lambda one: one.place in run.path, "writers")
        each = [probes.written(run, writer) for writer in writers]
        followed, whole = [one for written in each for one in written], len(each) == len(assigners)
    values = [value for value in (initial, *(one.value for one in followed)) if value]
    known = [v for v in values if type(found := run.force(v)) is not Const or found.value]
    if not known or (changers and not followed):
        return ABSENT
    rest = [] if whole else [run.unknown(site, "what other code has made of it", kept=True)]
    return logic.variants(run, site, known + rest)


def _on_path(run: Run, writers: list[Writer]) -> list[Written]:
    """What the writers on a candidate's path write, conversations aside.

    A turn is the same from the time it is stored, so it is enough to know that there are some.
    """
    found = []
    for writer in (writer for writer in writers if writer.place in run.path):
        written = probes.written(run, writer)
        if any(_holds_turn(run, one.value) for one in written):
            return []
        found += written
    return found


def _is_unordered(run: Run, value: Value) -> bool:
    cases = (option for _, option in logic.options(run, value) if isinstance(option, Seq | Map))
    return any(origin.kind is CauseKind.ORDER for case in cases for origin in case.origins)


def _holds_turn(run: Run, value: Value, depth: int = 1) -> bool:
    for _, option in logic.options(run, value):
        if type(option) is Map and "role" in option.entries:
            return True
        if type(option) is Obj and "role" in (*option.fields, *objects.declared(run, option.cls)):
            return True
        if type(option) is Unknown and option.external and option.last_name.endswith("Message"):
            return True
        if type(option) is Seq and depth:
            if option.aged or any(_holds_turn(run, i.value, depth - 1) for i in option.items):
                return True
    return False


def _added(run: Run, container: Seq | Map, changers: list[Writer]) -> list[Written]:
    """A probe passes other writes on its way to its own, and those must not stay in a list."""
    if not (changers and isinstance(container, Seq)):
        return _on_path(run, changers)
    run.touch(container, lambda effect, _: effect.born.time[0] <= SETUP_TIME)
    before = container.items.copy(), container.pending.copy()
    found = _on_path(run, changers)
    container.items, container.pending = before
    return found


def _fill(run: Run, container: Seq | Map, changers: list[Writer]) -> None:
    for key, value, origins in _added(run, container, changers):
        container.origins = tuple(dict.fromkeys((*container.origins, *origins)))
        item = Item(value, frozenset((run.condition("some", container.site),)))
        keep(value)
        if isinstance(container, Seq):
            container.items += [item] * (key is None and len(container.items) < limits.ITEMS)
        elif key and type(known := mappings.key_of(run, key)) is Const:
            old = container.entries.get(known.value, ABSENT)
            container.entries[known.value] = logic.when(run, item.guard, value, old)
        elif key:
            container.extra.append((key, item))
