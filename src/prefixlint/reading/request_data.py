"""Find the values that are shown to differ per request, and the parameters that choose tools."""

from __future__ import annotations

import re
from collections.abc import Iterator

from prefixlint.evaluate import logic, sequences
from prefixlint.evaluate.values import (
    Choice,
    Lazy,
    Link,
    Obj,
    Piece,
    Seq,
    Text,
    Unknown,
    Value,
    settled,
)
from prefixlint.prompt.request import Cause, CauseKind, Guard, Lifetime
from prefixlint.reading.causes import Causes
from prefixlint.reading.dependence import ancestry
from prefixlint.reading.layout import Slot

# A parameter of such a name is the tools themselves, or describes the deployment or the call.
_NOT_A_SELECTOR = re.compile(
    r"tool|func|schema|spec|defs?$|definitions|model|conf|setting|option|opts|param|kwarg|args|"
    r"client|provider|format|output|response|stream|mcp|server|agent|registry|llm|^(self|cls)$|"
    r"runtime|backend|middleware|manager|logger|callback|^on_|"
    r"^(request|req|body|payloads?|data|ctx|context|messages|cfg)$"
)
_SETTINGS_CLASS = re.compile(r"(?:Config|Configuration|Settings|Options|Params)\b")
# The same for a field of the parameter, where `user.allowed_tools` does select.
_FIELD = re.compile(r"\b(?:tools|schema|options|model(?:_name|_id)?)\W*$")
_USER = re.compile(r"(?:\b|_)(?:user|customer|tenant|account)\.")
# For a model with no system role, wrappers copy the system text into the user turn.
_SYSTEM_TEXT = re.compile(r"\bsys(?:tem)?(?:_(?:prompt|message|text|instructions?))?\W*$")
_MOST = 200


def final_turn(causes: Causes, slots: list[Slot]) -> list[Slot]:
    """The last block of the final user turn, in each of its alternatives."""
    run, found = causes.run, list[Slot]()
    for slot in reversed(slots):
        guard = slot.guard - causes.base
        if slot.section != "messages" or (found and any(not f.guard - causes.base for f in found)):
            break
        if (
            slot.type == "marker"
            or slot.role == "system"
            or (slot.role == "assistant" and not found and not slot.stored)
        ):
            continue
        if slot.role not in ("user", None) or sequences.repeats(
            run, guard - _within_block(causes, slot, slots)
        ):
            break
        found.append(slot)
    return found


def _within_block(causes: Causes, slot: Slot, slots: list[Slot]) -> Guard:
    """The part of a block's guard that its message does not share."""
    siblings = [other.guard for other in slots if other.message == slot.message]
    return slot.guard - frozenset.intersection(*siblings)


def collect(causes: Causes, slots: list[Slot]) -> None:
    for slot in final_turn(causes, slots):
        for value in _data_in(causes, slot.value):
            causes.data.setdefault(value, []).append(slot.guard)


def _data_in(causes: Causes, turn: Value) -> Iterator[Value]:
    run, stack, seen = causes.run, [turn], set[Value]()
    while stack and len(seen) < _MOST:
        value = run.force(stack.pop())
        if value in seen:
            continue
        seen.add(value)
        if type(value) is Text:
            stack += [part.value for part in value.parts if type(part) is Piece]
        elif type(value) is Choice:
            stack += [option for _, option in logic.options(run, value, trace=False)]
        elif type(value) is Unknown:
            # Look through what only reshapes a value, but not from a field to its object.
            is_field = value.owner is not None and not value.name.endswith(("()", "[]"))
            if value.pure and not is_field and (value.carries or value.name.endswith("[]")):
                stack += value.deps
            elif (
                causes.is_born_in_request(value)
                and causes.analysis.lifetime(value) is Lifetime.UNKNOWN
                and not _is_of_any_item(value)
                and not _SYSTEM_TEXT.search(value.name)
            ):
                yield value


def _is_of_any_item(value: Unknown) -> bool:
    """Whether it is a field of every item of a list, so that two uses may mean two items."""
    while (owner := value.owner) is not None:
        if value.name.endswith("[]") and value.deps == (owner,) and type(owner.shape) is Seq:
            return True
        value = owner
    return False


def _tests_a_result(value: Value) -> bool:
    """`make_tool(query) is not None` says nothing about what `query` chooses."""
    test = getattr(settled(value), "test", None)
    if test is None or getattr(test[2], "value", 0) is not None:
        return False
    return type(test[1]) is Unknown and bool(test[1].deps) and not test[1].pure


def _asks_user(behind: list[Unknown]) -> bool:
    return any(_USER.search(unknown.name) for unknown in behind)


def _may_select(link: Link, name: str) -> bool:
    annotation = next((p[3] for p in link.scope.node[4] if p[0] == name), None)
    declared = link.scope.module.source[annotation[1] : annotation[2]] if annotation else ""
    return not (_NOT_A_SELECTOR.search(name.lower()) or _SETTINGS_CLASS.search(declared))


def selectors(
    causes: Causes, link: Link | None, tools: list[Slot], holes: list[tuple[Unknown, Guard]]
) -> list[Cause]:
    """The parameters of the sending function that decide which tools are sent."""
    run = causes.run
    # A switch that sends all the tools or none is no selection, unless it asks who the user is.
    shared = frozenset.intersection(*(slot.guard for slot in tools))
    decided = [run.condition_of(n) for slot in tools for n in logic.tests(run, slot.guard - shared)]
    switches = map(run.condition_of, logic.tests(run, shared - causes.base))
    decided += [c for c in switches if c.value and _asks_user(list(ancestry(run, c.value)))]
    fetched = [
        hole.owner
        for hole, _ in holes
        if hole.name.endswith("()[]") and hole.owner and hole.owner.call
    ]
    questions = [
        (c.value, c.site, True)
        for c in decided
        if c.value and getattr(c.value, "type", "") != "shape" and not _tests_a_result(c.value)
    ]
    questions += [
        (value, call.site, False) for call in fetched if call.call for value in call.call.values
    ]
    if link is None or not questions:
        return []
    candidates: dict[Value, bool] = {}  # and whether its name and annotation allow it to select
    for name, given in link.arguments.items():
        value = given.result or given if type(given) is Lazy else given
        value = value.stands_for or value if type(value := run.force(value)) is Obj else value
        if type(value) is Unknown and not value.kept:
            if causes.analysis.lifetime(value) is Lifetime.UNKNOWN and not value.type.startswith(
                "list"
            ):
                candidates[value] = _may_select(link, name)
    found = []
    for value, site, decides in questions:
        behind = list(ancestry(run, value))
        by_user = _asks_user(behind)
        selector = next((u for u in behind if u in candidates and (candidates[u] or by_user)), None)
        if selector and not any(
            ("tool" in unknown.name.lower() and unknown.parameter) or _FIELD.search(unknown.name)
            for unknown in behind
        ):
            causes.parameters.update([selector.parameter] if selector.parameter else ())
            found.append(
                causes.of_data(selector, frozenset(), (), site, CauseKind.SELECTOR, decides)
            )
    return found
