"""Conversations that the source does not show, since a provider or a framework holds them."""

from msgspec.structs import replace

from prefixlint.prompt.request import Block, Lifetime, Part, Request


def conversation(reason: str) -> Block:
    """Any number of turns."""
    parts = (Part(None, Lifetime.UNKNOWN, reason=reason),)
    return Block("messages", parts, type="unknown", optional=True, repeated=True, stored=True)


def behind_held(blocks: list[Block]) -> list[Block]:
    held = replace(conversation("the conversation that the provider holds"), earlier=True)
    first = _first_message(blocks)
    return [*blocks[:first], held, *blocks[first:]]


def joined(requests: list[Request]) -> list[Request]:
    """A continuation gets the prefix of the request that starts it, and that gets later turns."""
    answered = {span for request in requests for span in request.continued or ()}
    starts = [r for r in requests if r.span in answered and r.continued is None]

    def with_later_turns(request: Request) -> Request:
        if request not in starts or any(block.stored for block in request.blocks[-1:]):
            return request
        return replace(request, blocks=(*request.blocks, conversation("the conversation")))

    def with_prefix(request: Request) -> Request:
        own = [start for start in starts if start.span in (request.continued or ())]
        if len(own) != 1 or own[0].dialect != request.dialect:
            return request
        blocks, first = request.blocks, _first_message(list(request.blocks))
        # A thread keeps its tools and system text. Elsewhere only the opening messages are held.
        is_thread = request.dialect == "anthropic" and not first
        held = (
            _as_held(block)
            for block in own[0].blocks
            if block.section != "messages" and (is_thread or block.message >= 0)
        )
        return replace(request, blocks=(*blocks[:first], *held, *blocks[first:]))

    return [
        with_prefix(request) if request.continued else with_later_turns(request)
        for request in requests
    ]


def _first_message(blocks: list[Block]) -> int:
    return next((n for n, block in enumerate(blocks) if block.section == "messages"), len(blocks))


def _as_held(block: Block) -> Block:
    """It no longer varies, and the branches that led to it are those of another run."""
    parts = tuple(Part(p.text, optional=p.optional, reason=p.reason) for p in block.parts)
    markers = tuple(marker for marker in block.markers if not marker.guard)
    return replace(block, parts=parts, markers=markers, guard=frozenset(), message=-1)
