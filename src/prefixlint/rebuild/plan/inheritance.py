"""What the run of a function showed, and the run from one of its callers has blurred.

A caller brings its own history, with all the ways in which that is trimmed and restored. Among so
many alternatives the latest turn is easily lost, and so is the count of the marked turns.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from prefixlint.prompt.counting import most_together
from prefixlint.prompt.request import CauseKind, Lifetime, Part, Request


def with_choice_of_tools(request: Request, inner: list[Request]) -> Request:
    """With the request data that chose the tools, unless the caller has settled the choice."""
    tools = [block for block in request.blocks if block.section == "tools"]
    if not request.is_blurred or not any(block.optional for block in tools):
        return request
    known = {cause.place for cause in request.causes}
    lost = {
        cause.place: replace(cause, guard=frozenset())  # each run numbers its own branches
        for other in inner
        for block in other.blocks
        if block.section == "tools"
        for part in block.parts
        for cause in part.causes
        if cause.kind is CauseKind.DATA and cause.decides and cause.place not in known
    }
    if not lost:
        return request
    chosen = next(block for block in tools if block.optional)
    parts = (Part("", Lifetime.REQUEST, causes=tuple(lost.values())), *chosen.parts)
    blocks = (replace(b, parts=parts) if b is chosen else b for b in request.blocks)
    return replace(request, blocks=tuple(blocks))


def uncounted(inner: list[Request], outer: list[Request]) -> Iterator[Request]:
    """The requests with more markers than their callers' runs can show, for those alone."""
    if any(request.is_blurred for request in outer):
        most = max(map(_markers, outer))
        more = (request for request in inner if _markers(request) > most)
        yield from (replace(request, partial=True, marks_only=True) for request in more)


def _markers(request: Request) -> int:
    marks = [(n, marker) for n, block in enumerate(request.blocks) for marker in block.markers]
    return sum(marker.bound for marker in most_together(marks))
