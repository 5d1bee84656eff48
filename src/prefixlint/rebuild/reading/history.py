"""How a request's history changes, apart from growing."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.findings import Step
from prefixlint.prompt.request import Cause, CauseKind, Lifetime
from prefixlint.rebuild.reading import request_data
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import Carried, ancestry
from prefixlint.rebuild.reading.layout import Layout, Slot
from prefixlint.rebuild.values import sequences, text
from prefixlint.rebuild.values.model import ALWAYS, Item, Piece, Seq, Unknown, Value, settled
from prefixlint.rebuild.values.run import Run


def rewrites(causes: Causes, layout: Layout) -> Iterator[Cause]:
    for origin in dict.fromkeys(layout.rewrites):
        guard = origin.guard if origin.kind is CauseKind.WINDOW else ALWAYS
        if cause := causes.of_origin(Carried(origin, guard), causes.base, ()):
            yield cause
    yield from _unstored(causes, layout.slots)
    yield from _prepended_again(causes, layout.slots)


def _prepended_again(causes: Causes, slots: list[Slot]) -> Iterator[Cause]:
    """A system message that is saved with the history, so that each turn adds another in front."""
    run = causes.run
    system = [(slot, slot.guard - causes.base) for slot in slots if slot.role == "system"]
    if len(system) < 2 or system[0][0].section != "system" or system[0][1]:
        return
    (first, _), (second, guard) = system[:2]
    if second.site == first.site and second.message != first.message:
        is_copy = not guard and settled(first.value) is settled(second.value)
        if is_copy or (sequences.is_earlier(run, guard) and guard == sequences.repeats(run, guard)):
            span = first.site.span
            steps = (Step(span, "it is saved with the history, and put in front of that again"),)
            yield Cause(
                CauseKind.PREPENDED, "the system message", Lifetime.REQUEST, span, span, steps
            )


def _unstored(causes: Causes, slots: list[Slot]) -> Iterator[Cause]:
    """A last turn that has text around it which the stored turns lack."""
    run, final = causes.run, request_data.final_turn(causes, slots)
    stored = [
        slot
        for slot in slots
        if slot.role == "user"
        and slot.type == "text"
        and (slot.stored or sequences.is_earlier(run, slot.guard - causes.base))
    ]
    if len(final) != 1 or not stored or final[0].stored or final[0].role != "user":
        return
    sent = final[0]
    alike = (s for s in stored if s.message != sent.message)
    if sum(slot.message == sent.message for slot in slots) > 1 or sent.guard - causes.base:
        return
    frames = [_frame(run, slot.value) for slot in alike]
    if (own := _frame(run, sent.value)) and frames and None not in frames and own not in frames:
        steps = (
            Step(sent.site.span, "the turn is sent like this"),
            Step(stored[0].site.span, "and stored like this"),
        )
        yield Cause(
            CauseKind.UNSTORED,
            "the last turn",
            Lifetime.REQUEST,
            steps[0].span,
            steps[0].span,
            steps,
        )


def _frame(run: Run, value: Value) -> tuple[str, ...] | None:
    """The fixed text of a turn. None if that depends on a branch."""
    known = run.force(value)
    parts = text.parts_of(known)
    if any(type(run.force(part.value)) is not Unknown for part in parts if type(part) is Piece):
        return None
    return tuple(part for part in parts if type(part) is str)


def growing_in(run: Run, value: Value, slots: list[Slot]) -> Seq | None:
    """The whole history, if a value is computed from that."""
    for unknown in ancestry(run, run.force(value)):
        is_computed = (unknown.pure and unknown.owner is None) or unknown.name.endswith("()")
        for dep in map(run.force, unknown.deps if is_computed and not unknown.view else ()):
            whole = dep.shape if type(dep) is Unknown else dep
            if type(whole) is Seq and any(i.stored or _is_sent(run, i, slots) for i in whole.items):
                return whole
    return None


def _is_sent(run: Run, item: Item, slots: list[Slot]) -> bool:
    turns = (slot.value for slot in slots if slot.section == "messages")
    return bool(sequences.repeats(run, item.guard)) and any(
        unknown is item.value for turn in turns for unknown in ancestry(run, turn)
    )
