"""How many tokens each block of a real request takes."""

import re
from dataclasses import dataclass, replace

from prefixlint.checks.view import View
from prefixlint.observe.replay.redaction import DIGEST
from prefixlint.prompt.request import Block

# Providers do not say how they render a request. These allowances fit their recorded usage:
# see docs/replay.md.
_REQUEST_FRAME, _BLOCK_FRAME = 40, 5
_PREAMBLE = 200  # ahead of tools or an output schema
_JSON_RENDERING = 1.5
_UNSEEN = 500  # a guess at an image, a document or a server tool
# Types of the blocks that stand for text which the provider holds: a reply or a conversation, and
# one of Gemini's explicit caches.
HELD, CACHED = "held", "cached"
_SCHEMA_SETTINGS = (
    *("output_config", "output_format", "outputConfig"),
    *("response_format", "text", "generationConfig"),
)
_UNCOUNTED = ("thinking", "tool_use", HELD)
_STRING = re.compile(r'("(?:\w*_id|\w*Id|id|type|status)": )?"((?:[^"\\]|\\.)*+)"(:?)')


@dataclass(frozen=True, slots=True)
class Size:
    low: int = 0
    high: int = 0
    likely: int = 0  # what a prediction goes by
    is_open: bool = False  # the provider adds tokens that `high` leaves out

    def __add__(self, other: "Size") -> "Size":
        return Size(
            self.low + other.low,
            self.high + other.high,
            self.likely + other.likely,
            self.is_open or other.is_open,
        )

    def part(self, share: float) -> "Size":
        low, high, likely = (round(n * share) for n in (self.low, self.high, self.likely))
        return Size(low, high, likely, self.is_open)


def sizes_of(blocks: list[Block], texts: list[str], view: View) -> list[Size]:
    sizes = [_size(block, text, view) for block, text in zip(blocks, texts, strict=True)]
    if sizes:
        sizes[0] += _added_by_provider(view)
    return sizes


def _added_by_provider(view: View) -> Size:
    is_open = view.request.open or not view.model  # an unknown model has an unknown template
    size = Size(high=_REQUEST_FRAME, is_open=is_open)
    if any(block.section == "tools" for block in view.blocks):
        known = view.model.tool_overhead.high if view.model else 0
        is_measured = bool(known) or view.provider in ("openai", "gemini")
        size += Size(0, known or _PREAMBLE, known, not is_measured)
    for name in _SCHEMA_SETTINGS:
        if "schema" in (value := view.setting(name) or "").lower():
            schema = _of_json(value, view)
            size += Size(0, schema.high + _PREAMBLE, schema.likely)
    return size


def _size(block: Block, text: str, view: View) -> Size:
    if block.type == CACHED:  # a shorter one could not have been made
        return Size(likely=view.minimum.high, is_open=True)
    if any(part.text is None for part in block.parts):
        return Size(likely=0 if block.type in _UNCOUNTED else _UNSEEN, is_open=True)
    if block.type != "text":
        return replace(_of_json(text, view), is_open=bool(DIGEST.search(text)))
    count = view.facts.counter.count(text, view.tokenizer)
    return Size(count.low, count.high + _BLOCK_FRAME, (count.low + count.high + _BLOCK_FRAME) // 2)


def _of_json(text: str, view: View) -> Size:
    """From its strings alone, without ids and tags, to more than all of it."""
    count = view.facts.counter.count
    strings = (value for tag, value, is_key in _STRING.findall(text) if not (tag or is_key))
    unescaped = re.sub(r"\\.", " ", " ".join(strings))
    least, whole = count(unescaped, view.tokenizer), count(text, view.tokenizer)
    high = int(whole.high * _JSON_RENDERING) + _BLOCK_FRAME
    # Claude is shown the JSON itself, and the others a shorter form.
    shown = whole if (view.tokenizer or "").startswith("claude") else least
    return Size(least.low, high, (shown.low + shown.high) // 2 + _BLOCK_FRAME)
