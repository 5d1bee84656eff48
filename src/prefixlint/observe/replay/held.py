"""Conversations that the provider holds: join each new turn to the request that it continues."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from prefixlint.observe.replay.capture import Capture
from prefixlint.observe.replay.endpoints import Body
from prefixlint.observe.replay.nearest import MOST_CHARACTERS, MOST_KEPT
from prefixlint.observe.replay.prompt import Prompt
from prefixlint.observe.replay.redaction import digest
from prefixlint.observe.replay.sizes import CACHED, HELD
from prefixlint.prompt.providers import held_fields
from prefixlint.prompt.request import Block, Part, Request


class Joined(NamedTuple):
    """A request with all that the provider puts ahead of it."""

    request: Request
    link: str | None = None  # the field that refers to held text
    earlier: Prompt | None = None  # the request that it continues
    is_assumed: bool = False  # only their order says so: the answer's id was not seen
    is_whole: bool = True  # the conversation's first request was seen


class _Turn(NamedTuple):
    joined: Joined
    prompt: Prompt


class Conversations:
    def __init__(self) -> None:
        self._by_id: dict[str, _Turn] = {}  # of the answer, or of the conversation
        self._characters = 0
        self._last: dict[object, _Turn] = {}  # by model, of those whose answer has no known id

    def join(self, request: Request, body: Body) -> Joined:
        link, name = _link(body)
        if not link:
            return Joined(request)
        named = self._by_id.get(name)
        is_answer = link.startswith(("thread", "previous"))
        turn = named or (self._last.get(_line_of(request)) if is_answer else None)
        held = [b for b in turn.joined.request.blocks if _is_held(b, request)] if turn else []
        blocks = _in_order(request, held, CACHED if "cached" in link else HELD, name)
        request = replace(request, blocks=blocks, open=True)
        if not turn:
            return Joined(request, link, is_whole=False)
        is_assumed = not named or turn.joined.is_assumed
        return Joined(request, link, turn.prompt, is_assumed, turn.joined.is_whole)

    def add(self, joined: Joined, prompt: Prompt, capture: Capture) -> None:
        body, turn = capture.body, _Turn(joined, prompt)
        if not (body.get("thread") or ("input" in body and body.get("store") is not False)):
            return
        name = _link(body)[1] if joined.link == "conversation" else capture.answer
        if not name:
            _put_last(self._last, _line_of(joined.request), turn)
            return
        self._characters += _length(turn) - _length(_put_last(self._by_id, name, turn))
        while self._characters > MOST_CHARACTERS:
            self._characters -= _length(self._by_id.pop(next(iter(self._by_id))))


def _put_last(turns: dict[Any, _Turn], key: object, turn: _Turn) -> _Turn | None:
    """Returns the one that made room for it."""
    dropped = turns.pop(key, None)
    turns[key] = turn
    return turns.pop(next(iter(turns))) if len(turns) > MOST_KEPT else dropped


def _length(turn: _Turn | None) -> int:
    return sum(map(len, turn.prompt.texts)) if turn else 0


def _line_of(request: Request) -> object:
    return request.dialect, request.models


def _link(body: Body) -> tuple[str | None, str]:
    """The field that refers to text which the provider holds, and the id in it."""
    for field, inner in held_fields().items():
        value = body.get(field)
        if name := value.get(inner) if isinstance(value, dict) else value:
            return field, str(name)
    return None, ""


def _is_held(block: Block, later: Request) -> bool:
    """A thread keeps its tools and system text. Elsewhere each request brings its own."""
    return later.dialect == "anthropic" or block.message >= 0


def _in_order(request: Request, held: list[Block], kind: str, name: str) -> tuple[Block, ...]:
    if request.dialect == "anthropic":  # markers on stored messages lapse
        held = [replace(b, markers=()) if b.section == "messages" else b for b in held]
    number = max((block.message for block in held), default=-1) + 1
    parts = Part(digest(name)), Part(None)
    unseen = Block("messages", parts, "assistant", kind, message=number, span=request.span)
    opening = [block for block in request.blocks if block.message < 0]
    # Behind held text, a developer message is no leading system text.
    turns = [
        replace(block, section="messages", message=number + 1 + block.message)
        for block in request.blocks
        if block.message >= 0
    ]
    return (*opening, *held, unseen, *turns)
