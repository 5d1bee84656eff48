"""Summarise a wrapper, from what its run showed and from what the graph says of its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from prefixlint.findings import Step
from prefixlint.prompt.counting import most_together
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.request import Marker, Request
from prefixlint.rebuild.plan.naming import SYSTEM_KEYWORDS
from prefixlint.rebuild.plan.routes import Input, Outcome, Role, Route, Summary
from prefixlint.rebuild.values.limits import Purpose

_PREFIX: tuple[Role, ...] = ("tools", "system", "late system", "messages")
_TEXT = {Purpose.WAY, Purpose.TEXT, Purpose.MESSAGES}  # the budgets that system text may need


def summarise(
    route: Route, outcome: Outcome, carried: Iterable[Input], passed_on: Sequence[Input]
) -> Summary | None:
    """None if no parameter reaches the prefix. What the run saw of a parameter comes first."""
    sections = {block.section for request in outcome.requests for block in request.blocks}
    # A table that is spread into the call may hold any part, so the graph proposes them all.
    carried = [one for one in carried if one.role in sections or len(one.path) < 2]
    # Where the run has read the system text, it decides which parameters are in it.
    is_read = bool(outcome.requests) and all(_TEXT.isdisjoint(r.limits) for r in outcome.requests)
    placed = {
        (one.parameter, one.path): one
        for one in carried
        if one.role == "system" and (not is_read or one.parameter in outcome.open_parameters)
    }
    placed |= {(one.parameter, one.path): one for one in (*passed_on, *_sure_inputs(outcome))}
    seen = [one for one in outcome.inputs if one.role == "messages"]
    following = {one.parameter for one in seen} - {one.parameter for one in seen if not one.follows}
    placed |= {(one.parameter, one.path): one for one in carried if one.role != "system"}
    lists = [key for key, one in placed.items() if one.role in ("tools", "messages")]
    inputs = tuple(
        replace(one, follows=one.role == "messages" and parameter in following)
        for (parameter, path), one in placed.items()
        if not any(parameter == p and len(path) > len(q) and path[: len(q)] == q for p, q in lists)
    )
    if not any(one.role in _PREFIX for one in inputs):
        return None
    inner = route.sink.summary or Summary(route.head, (), partial=not outcome.requests)
    summary = replace(inner, function=route.head, inputs=inputs, sends=route.sink.sends)
    if not outcome.requests:
        return summary
    request = max(outcome.requests, key=lambda request: len(_markers(request)))
    unread = dict(inner.markers) if passed_on else {}  # their blocks are not in this request
    model = request.settings.get("model")
    sent = Step(
        request.span, "it is passed on through this call" if request.onward else _end(request)
    )
    return replace(
        summary,
        sdk=request.sdk,
        dialect=request.dialect,
        platform=request.platform,
        models=model.values
        if model and model.complete and not (model.assumed and request.is_marked)
        else (),
        markers=tuple((unread | dict(_markers(request))).items()),
        onward=(*request.calls, sent, *request.onward),
        partial=request.partial,
        continues=any(block.stored for block in request.blocks),
        prints_turns=inner.prints_turns or (is_read and all(map(_prints_turns, outcome.requests))),
    )


def _sure_inputs(outcome: Outcome) -> list[Input]:
    """Among turns that could not be told apart, `system_prompt` is left to the search for names."""
    is_blurred = any(request.is_blurred for request in outcome.requests)
    return [
        one
        for one in outcome.inputs
        if not (
            is_blurred and one.role in ("turn", "messages") and one.parameter in SYSTEM_KEYWORDS
        )
    ]


def _prints_turns(request: Request) -> bool:
    return {b.role for b in request.blocks if b.repeated and b.section != "tools"} == {"system"}


def _end(request: Request) -> str:
    return "the system prompt is set here" if request.partial else "the request is sent here"


def _markers(request: Request) -> list[tuple[str, Marker]]:
    """One for each section, with a count and no guard: a caller has branches of its own."""
    found: dict[str, list[tuple[int, Marker]]] = {
        "last": [(-1, marker) for marker in request.markers],
        "tools": [],
        "system": [],
    }
    for position, block in enumerate(request.blocks):
        own = found["last" if block.section == "messages" else block.section]
        own += [(position, marker) for marker in block.markers if marker.key in MARKER_KEYS]
    sections = {where: most_together(marks) for where, marks in found.items()}
    return [
        (
            where,
            Marker(
                last.span,
                "framework",
                last.key,
                ttl=last.ttl if len({m.ttl for _, m in found[where]}) == 1 else None,
                conditional=last.conditional,
                bound=sum(m.bound for m in own),
            ),
        )
        for where, own in sections.items()
        for last in own[-1:]
    ]


def traits(summary: Summary) -> set[tuple[bool, object]]:
    """What a summary tells its callers. One with no new trait is not worth another run of them."""
    inputs = {(one.role, one.parameter, one.path) for one in summary.inputs if one.role in _PREFIX}
    own = (*inputs, *(where for where, _ in summary.markers))
    # A whole request tells all that a partial one does.
    return {(partial, trait) for trait in own for partial in (True, summary.partial)}
