"""One verdict for a call, or one for each of its prompts or callers that really differs."""

from collections.abc import Hashable, Iterable

from msgspec.structs import replace

from prefixlint.checks.reuse.verdict import Judged, State
from prefixlint.prompt.request import Request

Alike = list[Judged]  # the first speaks for all
_OPENING_WORDS = 6
_WORST_FIRST = (State.NOT, State.UNKNOWN, State.PARTLY, State.CACHED)


def folded(judged: Iterable[Judged]) -> list[Alike]:
    """A call is rebuilt for each chain of callers, and for each pass of a loop around it."""
    routes: dict[Hashable, Alike] = {}
    for one in sorted(_telling(list(judged)), key=_worst_first):
        request = one.request
        route = request.span, request.calls, _fixed_text(request)
        routes.setdefault(route, []).append(one)
    groups: dict[tuple[object, ...], Alike] = {}
    # A request whose prompt is not known joins one whose prompt is, so those come first.
    for same in sorted(routes.values(), key=lambda same: not opening(same[0].request)):
        request, verdict = same[0]
        said = request.span, verdict.state, _fault(same[0])
        # What cannot be read from the cache anyway makes no difference.
        end = verdict.end.position + bool(verdict.end.offset)
        key: tuple[object, ...] = (*said, opening(request, end))
        if not opening(request):
            key = next((other for other in groups if other[:-1] == said), key)
        groups.setdefault(key, []).extend(same)
    return sorted(map(_merged, groups.values()), key=lambda alike: alike[0].request.span)


def opening(request: Request, end: int | None = None) -> str:
    """The first words of its prompt, by which people tell one request from another."""
    blocks = (block for block in request.blocks[:end] if block.section != "tools")
    texts = (part.text or "" for block in blocks for part in block.parts)
    starts = (text[:200].split()[:_OPENING_WORDS] for text in texts)
    return " ".join(next((words for words in starts if len(words) == _OPENING_WORDS), ()))


def _telling(judged: list[Judged]) -> list[Judged]:
    """Without those that only show less of what another one shows."""
    whole = [one for one in judged if not one.request.partial]
    has_partial = len(whole) < len(judged)
    sent = {line for one in whole for line in _lines(one.request)} if has_partial else set()
    shown = {finding for one in whole for finding in one.verdict.findings}
    called = {
        (request.span, request.calls[start:], prompt)
        for request, _ in whole
        for prompt in (opening(request), "")
        for start in range(1, len(request.calls) + 1)
    }

    def adds_nothing(one: Judged) -> bool:
        request, verdict = one
        if request.partial:
            return bool(whole) and shown.issuperset(verdict.findings) and _lines(request) <= sent
        is_blank = verdict.state is State.UNKNOWN and not _fault(one)
        return is_blank and (request.span, request.calls, opening(request)) in called

    return [one for one in judged if not adds_nothing(one)]


def _fault(one: Judged) -> Hashable:
    reason = one.verdict.reason
    return (reason.code, reason.span) if reason.code else None


def _worst_first(one: Judged) -> tuple[bool, int]:
    return not _fault(one), _WORST_FIRST.index(one.verdict.state)


def _fixed_text(request: Request) -> tuple[str, ...]:
    """Of its tools and system prompt, or else the opening of its first turn."""
    parts = (p for block in request.blocks if block.section != "messages" for p in block.parts)
    return tuple(part.text for part in parts if part.text) or (opening(request),)


def _lines(request: Request) -> set[str]:
    """Its known lines, which stay the same wherever holes and blocks divide the text."""
    parts = (part for block in request.blocks for part in block.parts)
    lines = (line.strip() for part in parts for line in (part.text or "").splitlines())
    return {line for line in lines if " " in line}


def _merged(alike: Alike) -> Alike:
    """The first takes what all of them assume, and all that is found in them."""
    request, first = alike[0]
    every = [one.verdict for one in alike]
    same = [verdict for verdict in every if verdict.state is first.state]
    merged = replace(
        first,
        findings=tuple(dict.fromkeys(x for verdict in every for x in verdict.findings)),
        doubts=tuple(dict.fromkeys(x for verdict in every for x in verdict.doubts)),
        unknown=tuple(dict.fromkeys(x for verdict in same for x in verdict.unknown)),
        assumes=tuple(dict.fromkeys(x for verdict in same for x in verdict.assumes)),
    )
    return [Judged(request, merged), *alike[1:]]
