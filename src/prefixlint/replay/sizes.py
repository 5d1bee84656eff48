"""How many tokens each block of a real request takes."""

import re
from dataclasses import dataclass

from prefixlint.checks.view import View
from prefixlint.prompt.request import Block

# Allowances for the tokens that frame a request and each of its blocks.
_REQUEST_FRAME, _BLOCK_FRAME = 12, 5
_TOOL_RENDERING = 1.5  # providers do not say how they print a schema
_UNSEEN = 500  # a guess at an image, a document, hidden reasoning or a server tool
_STRING_VALUE = re.compile(r'"((?:[^"\\]|\\.)*+)"(:?)')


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
        has_tools = any(block.section == "tools" for block in view.blocks)
        overhead = view.model.tool_overhead.high if view.model and has_tools else 0
        sizes[0] += Size(0, _REQUEST_FRAME + overhead, overhead, view.request.open)
    return sizes


def _size(block: Block, text: str, view: View) -> Size:
    if any(part.text is None for part in block.parts):
        return Size(0, 0, _UNSEEN, is_open=True)
    count = view.facts.counter.count
    whole = count(text, view.tokenizer)
    low, high = whole.low, whole.high
    if block.type != "text":
        # How JSON is rendered is not published: from its strings alone to more than all of it.
        strings = (value for value, is_key in _STRING_VALUE.findall(text) if not is_key)
        low, high = count(" ".join(strings), view.tokenizer).low, int(high * _TOOL_RENDERING)
    high += _BLOCK_FRAME
    return Size(low, high, (low + high) // 2)
