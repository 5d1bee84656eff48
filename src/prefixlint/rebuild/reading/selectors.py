"""The parameters of a sending function that decide which tools are sent."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Cause, CauseKind, Lifetime
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import accesses, ancestry
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.reading.layout import Slot
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import (
    SELF,
    Choice,
    Comparison,
    Const,
    Element,
    Entry,
    Link,
    Member,
    Obj,
    Parameter,
    Reformatting,
    Seq,
    Site,
    Type,
    TypeTest,
    Unknown,
    Value,
    leaves,
    settled,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir

_NEAR = 12  # values between a parameter and its test; further off, nearly all have a say


class _Question(NamedTuple):
    """A value that has a say in the tools."""

    value: Value
    site: Site
    decides: bool  # it is tested, as against given to a function that is not known


def of_tools(
    causes: Causes, link: Link, draft: Draft, slots: list[Slot], holes: list[list[Unknown]]
) -> list[Cause]:
    run = causes.run
    tools = [n for n, slot in enumerate(slots) if slot.section == "tools" and not slot.deferred]
    tool_holes = [hole for position in tools for hole in holes[position]]
    questions = [*_tests(causes, [slots[n] for n in tools]), *_fetches(tool_holes)] if tools else []
    if not questions:
        return []
    system = [hole for n, slot in enumerate(slots) if slot.section == "system" for hole in holes[n]]
    # A parameter that holds the tools, the model or the prompt describes the assistant.
    describing = {u for value in (*draft.model, *system) for u in ancestry(run, run.force(value))}
    if draft.open and not draft.model:  # it comes out of the same `**`
        behind = (u for question in questions for u in ancestry(run, question.value))
        models = [u for u in behind if isinstance(u.via, Entry) and u.via.key == "model"]
        describing.update(u for model in models for u in ancestry(run, model))
    prompts = (run.force(slot.value) for slot in slots if slot.section == "system")
    picking = {u for prompt in prompts if type(prompt) is Choice for u in ancestry(run, prompt)}
    holding = {access.parameter for hole in tool_holes for access in accesses(run, hole)}
    candidates = {
        value
        for value in _arguments(causes, link)
        if value not in describing
        and value not in picking
        and value.parameter not in holding
        and not value.is_options
        and not suggests("tools", value.last_name)
    }
    only_builds = not run.sends and run.context.lifetime is not Lifetime.REQUEST
    found = []
    # `[] if not given else converted(given)` passes the tools on, and chooses none.
    made_of = {unknown for hole in tool_holes for unknown in ancestry(run, hole)}
    for value, site, decides in (q for q in questions if not (q.decides and q.value in made_of)):
        # A search of its words shows that a caller's value is input, and no option.
        searched = _searched_text(run, value)
        text = _as_given(causes, link, searched, site) if searched not in describing else None
        own = (u for u in islice(ancestry(run, value), _NEAR) if u in candidates)
        if selector := text or (None if only_builds else next(own, None)):
            causes.parameters.update([selector.parameter] if selector.parameter else ())
            kind = CauseKind.SELECTOR
            cause = causes.of_data(selector, frozenset(), (), site, kind, decides)
            # What was skipped may show it to be an option, or to choose the whole assistant.
            cause = replace(cause, unconfirmed=bool(run.limits) and not text)
            # Only a caller shows whether an agent is built for each message.
            found.append(replace(cause, lifetime=run.context.lifetime) if only_builds else cause)
    return found


def _as_given(causes: Causes, link: Link, text: Unknown | None, test: Site) -> Unknown | None:
    """The parameter, or the part of one, that brings in a text which is not known to stay."""
    run = causes.run
    if text is None:
        return None
    if (text.fresh or not text.kept) and any(a.parameter.name != SELF for a in accesses(run, text)):
        return text
    # What is known of an argument, by its class or its callers, hides that it is one.
    scope, site = link.scope, Site.of_name(link.scope)
    node = scope.expression_at(test.start, test.end) if test.module is scope.module else None
    named = {n.id for n in ir.walk([node] if node else []) if type(n) is ir.Name}
    for name, given in list(link.arguments.items())[scope.is_method :]:
        if name in named or text in leaves(given):
            is_open = causes.analysis.lifetime(text) is Lifetime.UNKNOWN
            return run.unknown(site, "", name=name, via=Parameter(scope, name)) if is_open else None
    return None


def _tests(causes: Causes, tools: list[Slot]) -> Iterator[_Question]:
    """A switch that sends all the tools or none is a selection only if it asks about an object."""
    run, shared = causes.run, frozenset.intersection(*(slot.guard for slot in tools))
    own = [number for slot in tools for number in logic.tests(run, slot.guard - shared)]
    switches = logic.tests(run, shared - causes.base)
    asking = [
        n
        for n in switches
        if isinstance(via_of(_subject(run, n)), Member)
        or _searched_text(run, run.condition_of(n).value)
    ]
    for condition in map(run.condition_of, dict.fromkeys(own + asking)):
        if condition.value and _may_choose(settled(condition.value)):
            yield _Question(condition.value, condition.site, True)


def _subject(run: Run, number: int) -> Value | None:
    value = run.condition_of(number).value
    return test.left if isinstance(test := via_of(value), Comparison) else value


def _searched_text(run: Run, tested: Value | None) -> Unknown | None:
    """`text`, for `"word" in text.lower()`, or for `any` of several such tests."""
    if type(tested) is Unknown and tested.pure and tested.via is None:
        near = islice(ancestry(run, tested), _NEAR)
        tested = next((u for u in near if isinstance(u.via, Comparison)), None)
    match via_of(tested):
        case Comparison(
            symbol="in", left=Const(value=str()), right=Unknown(via=Reformatting(owner=text))
        ):
            while isinstance(text.via, Reformatting):
                text = text.via.owner
            return text
    return None


def _may_choose(tested: Value) -> bool:
    """A test of a type, or of whether something was given at all, chooses nothing."""
    match via_of(tested):
        case TypeTest() | Comparison(right=Const(value=None)):
            return False
    return type_of(tested) is not Type.STR


def _fetches(holes: list[Unknown]) -> Iterator[_Question]:
    """What is given to a function that returns the tools. An SDK's own only converts them."""
    for hole in holes:
        result = hole.owner if isinstance(hole.via, Element) else None
        if (
            result
            and result.call
            and not result.name.startswith(FRAMEWORKS.fetchers + FRAMEWORKS.pipes)
        ):
            yield from (_Question(value, result.site, False) for value in result.call.values)


def _arguments(causes: Causes, link: Link) -> Iterator[Unknown]:
    for given in link.arguments.values():
        value = causes.run.force(given)
        value = value.stands_for or value if type(value) is Obj else value
        if (
            type(value) is Unknown
            and not value.kept
            and causes.analysis.lifetime(value) is Lifetime.UNKNOWN
        ):
            if value.type is not Type.LIST and type(value.shape) is not Seq:
                yield value
