"""Put a request together from an adapter's draft."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from prefixlint.findings import Span, Step
from prefixlint.prompt import call_facts, held
from prefixlint.prompt.request import (
    Block,
    LostMarker,
    Part,
    Request,
    Sending,
)
from prefixlint.prompt.tools import is_providers_tool
from prefixlint.rebuild.libraries import concurrency
from prefixlint.rebuild.reading import (
    history,
    lost_markers,
    markers,
    placing,
    request_data,
    selectors,
    settings,
)
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import ancestry
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.reading.layout import Layout, Slot
from prefixlint.rebuild.reading.parts import PartReader
from prefixlint.rebuild.values import logic, sequences, text
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    CallResult,
    Comparison,
    Const,
    Link,
    Map,
    Member,
    Reply,
    Unknown,
    Value,
    constant,
    settled,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_PURPOSES = {"tools": Purpose.TOOLS, "messages": Purpose.MESSAGES}
_MOST_TURNS = 24  # a converted history has many alternatives; those in the middle are not read


@dataclass
class Reading:
    request: Request
    causes: Causes


def assemble(run: Run, draft: Draft, link: Link, calls_ahead: int) -> Reading:
    causes = Causes(run, draft.loop)
    layout = _lay_out(causes, draft)
    slots = layout.slots
    top = (
        markers.described(causes, *draft.top_marker, placed_by="top-level")
        if draft.top_marker
        else []
    )
    faults = [*draft.faults, *placing.drop(draft, slots)]
    placing.place(causes, draft, slots, top)
    placing.inherit_ttl(causes, draft, slots)
    request_data.collect(causes, slots)
    request_data.collect_input(causes, draft.agent_input)
    reach = (
        len(slots)
        if top
        else max((n + 1 for n, slot in enumerate(slots) if slot.markers), default=0)
    )
    turns = [slot for slot in slots if slot.section == "messages"]
    unread = slots if draft.marks_only else turns[_MOST_TURNS // 2 : -_MOST_TURNS // 2]
    for slot in (
        unread if any(sequences.repeats(run, slot.guard - causes.base) for slot in unread) else ()
    ):
        slot.is_read = False
    read = [
        _block(causes, slot, n < reach or _is_ahead_of_text(slot, slots[n + 1 :]), draft.partial)
        for n, slot in enumerate(slots)
    ]
    blocks, holes = [block for block, _ in read], [own for _, own in read]
    if not draft.partial and (chosen := selectors.of_tools(causes, link, draft, slots, holes)):
        blocks[0] = replace(
            blocks[0], parts=(Part("", chosen[0].lifetime, causes=tuple(chosen)), *blocks[0].parts)
        )
    if draft.held:
        blocks = held.behind_held(blocks)
    if draft.continues:
        blocks.append(held.conversation("the conversation"))
    calls = [Step(site.span, "it is passed on through this call") for site in run.context.calls]
    request = Request(
        draft.site.span,
        draft.sdk,
        draft.dialect,
        tuple(blocks),
        calls=tuple(calls),
        partial=draft.partial,
        marks_only=draft.marks_only,
        platform=draft.platform,
        settings={
            name: settings.read(causes, slots, name, *given)
            for name, given in draft.settings.items()
        }
        | draft.facts
        | call_facts.as_settings(faults),
        model_tests=_model_tests(run, draft, slots),
        markers=tuple(top),
        history=tuple(history.rewrites(causes, layout)),
        lost=tuple(_lost(run, draft, link, blocks) if not (top or faults) else ()),
        sending=_sending(causes, calls_ahead),
        continued=_answered_calls(run, draft.held[0]) if draft.held else None,
        open=draft.open,
        unmodelled=tuple(sorted({*draft.unmodelled, *_borrowers(run, draft)})),
        translates=draft.translates,
        drops_surplus=draft.drops_surplus,
        limits=tuple(run.limits),
    )
    # A later request of this run finds the same values, with no sign of what they lack.
    run.has_skipped = any(slot.is_cut for slot in slots[:reach])
    return Reading(request, causes)


def _answered_calls(run: Run, link: Value) -> tuple[Span, ...]:
    """The calls whose reply may have given the id of a held conversation."""
    results = (u for u in ancestry(run, run.force(link)) if u.call or isinstance(u.via, Reply))
    return tuple(dict.fromkeys(result.site.span for result in results))


def _borrowers(run: Run, draft: Draft) -> Iterable[str]:
    """The functions of other libraries that were handed one of the request's lists."""
    lists = (settled(value) for value, _ in (*draft.tools, *draft.system, *draft.messages))
    names = (run.lent[value] for value in lists if value in run.lent)
    return (f"{name}()" for name in names if not name.startswith(draft.sdk))


def _model_tests(run: Run, draft: Draft, slots: list[Slot]) -> dict[int, str]:
    """The tests of the model's id that markers are written under."""
    models, found = [settled(value) for value in draft.model], {}
    for literal in sorted({n for slot in slots for m in slot.markers for n in m.guard if n > 0}):
        match via_of(settled(run.condition_of(literal).value or ABSENT)):
            case CallResult(owner=Unknown(via=Member(owner=subject, name="startswith"))) as test:
                word = text.string(run, test.arguments.get(0))
            case Comparison(symbol="in", left=Const(value=str(word)), right=Unknown() as subject):
                pass
            case Comparison(symbol="==", left=Unknown() as subject, right=Const(value=str(word))):
                pass
            case _:
                continue
        if word and any(unknown in models for unknown in ancestry(run, subject)):
            found[literal] = word
    return found


def _lost(run: Run, draft: Draft, link: Link, blocks: list[Block]) -> Iterable[LostMarker]:
    if draft.marks_only:
        return lost_markers.swept(run, link.scope)
    return () if draft.partial else lost_markers.dropped(run, blocks)


def _lay_out(causes: Causes, draft: Draft) -> Layout:
    layout = Layout(causes)
    layout.is_held = logic.truth(causes.run, *draft.held, now=True) if draft.held else False
    for value, site in draft.tools:
        with causes.run.working_on(Purpose.TOOLS):
            layout.tools(value, site)
    for value, site in draft.system:
        layout.system(value, site)
    for value, site in draft.dynamic_system:
        layout.system(value, site, dynamic=True)
    # A look at `messages[-1]` sets that turn apart from the rest, so it has to come first.
    for slot in layout.slots:
        deque(ancestry(causes.run, slot.value), maxlen=0)
    for value, site in draft.messages:
        with causes.run.working_on(Purpose.MESSAGES):
            layout.messages(value, site)
    layout.rewrites += draft.windows
    return layout


def _is_ahead_of_text(slot: Slot, later: list[Slot]) -> bool:
    """Whether fixed text follows an attachment, such as an image, in the same turn."""
    own = (other for other in later if other.message == slot.message)
    return slot.type != "text" and any(constant(settled(other.value), str) for other in own)


def _block(causes: Causes, slot: Slot, matters: bool, partial: bool) -> tuple[Block, list[Unknown]]:
    run = causes.run
    own = slot.guard - causes.base
    repeating = sequences.repeats(run, own)
    earlier = sequences.is_earlier(run, own)
    known = set(causes.parameters)
    purpose = _PURPOSES.get(slot.section if slot.role != "user" else "", Purpose.TEXT)
    causes.in_prefix = slot.section != "messages"
    with run.within(guard=slot.guard), run.working_on(purpose):
        run.take_skipped()  # that was for other blocks
        reader = PartReader(causes, slot.site)
        reader.origins(slot.origins)
        if slot.section != "messages":
            reader.decided_by(own - repeating)
        is_earlier_turn = slot.stored and repeating and not slot.markers and slot.type != "unknown"
        if is_earlier_turn or not slot.is_read:
            reader.skip("an earlier turn")
        elif slot.type in ("text", "marker") or type(slot.value) is Unknown:
            reader.read(slot.value)
        else:
            reader.json(slot.value)
        slot.is_cut |= run.take_skipped()
        if slot.is_cut:
            reader.skip("what code that was not followed may add")
        parts = reader.finished()
        if _is_providers_tool(run, slot):
            parts += (Part(None, reason="the definition that the provider adds"),)
    causes.in_prefix = False
    if slot.section == "messages" and not matters and (partial or slot.type != "unknown"):
        causes.parameters = known
    block = Block(
        slot.section,
        parts,
        slot.role,
        slot.type,
        tuple(slot.markers),
        causes.closed(own),
        optional=bool(own),
        repeated=bool(repeating),
        message=slot.message,
        earlier=earlier,
        in_round=slot.in_round,
        stored=slot.stored or earlier,
        deferred=slot.deferred,
        span=slot.site.span,
    )
    return block, reader.holes


def _is_providers_tool(run: Run, slot: Slot) -> bool:
    tool = slot.value
    if slot.type != "tool" or type(tool) is not Map or tool.rest:
        return False
    return is_providers_tool(tool.entries, text.string(run, tool.entries.get("type")))


def _sending(causes: Causes, calls_ahead: int) -> Sending:
    run = causes.run
    loops = [loop for loop in run.context.loops if loop.sends]
    if not loops:
        return Sending()
    loop = loops[-1]
    is_first = not calls_ahead and all(outer.per_file for outer in loops[:-1])
    fan_out = loop.concurrent if is_first else None
    if fan_out and any(concurrency.is_one_at_a_time(run, held) for held in run.context.held):
        fan_out = None
    return Sending(
        loop.site.span,
        fan_out.span if fan_out else None,
        loop.schedule.span if loop.schedule else None,
        loop.period if not calls_ahead else None,
    )
