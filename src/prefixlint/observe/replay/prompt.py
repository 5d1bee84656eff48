"""A request as the cache sees it: where it writes entries, and where it looks for them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

from prefixlint.checks.view import View
from prefixlint.observe.replay.sizes import Size, sizes_of
from prefixlint.prompt.money.durations import parse_duration
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import Block

STEP_TOKENS = 128  # providers that match the longest prefix do so in steps
_STEP = 4 * STEP_TOKENS  # characters
_USUAL_MINIMUM = 1024
_IN_MEMORY = 3600  # seconds, at most
_RUNS = ("tool_use", "tool_result")  # adjacent blocks of these types are one position


class Point(NamedTuple):
    """The end of a prefix."""

    end: float  # in blocks: 2.5 is half way through the third
    key: bytes
    size: Size


START = Point(0, b"", Size())


class Prompt:
    def __init__(self, view: View, number: int) -> None:
        request = view.request
        self.number, self.dialect = number, request.dialect
        self.blocks = [block for block in view.blocks if _is_shown(block)]
        self.texts = ["".join(part.text or "" for part in block.parts) for block in self.blocks]
        self.sizes = sizes_of(self.blocks, self.texts, view)
        self.settings = _settings(view, self.blocks)
        self.is_continuation = request.open  # of text that the provider holds
        known = view.minimum.low == view.minimum.high
        self.minimum = view.minimum.low if known else max(view.minimum.low, _USUAL_MINIMUM)
        self.by_markers = view.regime == "markers" or (view.regime is None and bool(view.marks))
        self._most_cached = view.most_cached
        self.ends = list(self._ends())
        self.marked = self._marked(view) if self.by_markers else {}
        self.is_switched_off = view.is_switched_off
        if self.by_markers:
            wanted, tried = self._at_markers(view)
            self.tries = [self.ends[end] for end in sorted(tried)]
            stores = {self.ends[end]: ttl for end, ttl in wanted.items()}
        else:
            self.tries = [] if view.is_switched_off else list(self._steps())
            stores = dict.fromkeys(self.tries, _retention(view))
        self.asked = int(max((point.end for point in stores), default=0))
        self.stores = {p: ttl for p, ttl in stores.items() if p.size.likely >= self.minimum}

    @property
    def size(self) -> Size:
        return self.ends[-1].size

    @cached_property
    def keys(self) -> frozenset[bytes]:
        return frozenset(point.key for point in (*self.ends, *self.tries))

    @cached_property
    def last_turn(self) -> int:
        """Where the blocks begin that follow the model's last answer."""
        start = len(self.blocks)
        while start and self.blocks[start - 1].role == "assistant":  # a prefill
            start -= 1
        while start and (block := self.blocks[start - 1]).section == "messages":
            if block.role == "assistant":
                break
            start -= 1
        return start

    def size_read(self, point: Point) -> Size:
        size = point.size
        if (most := self._most_cached) and size.high > most:
            size = Size(min(size.low, most), most, min(size.likely, most))
        return size if self.by_markers else replace(size, low=size.low - size.low % STEP_TOKENS)

    def opening(self, position: int) -> tuple[object, ...]:
        """What must match at a block, beside its text."""
        block = self.blocks[position]
        return block.section, block.role, self.settings.get(position)

    def _ends(self) -> Iterator[Point]:
        """The start, and the end of each block."""
        key = START.key
        yield START
        for position, size in enumerate(accumulate(self.sizes)):
            key = _chained(self._opened(key, position), self.texts[position])
            yield Point(position + 1, key, size)

    def _opened(self, key: bytes, position: int) -> bytes:
        return _chained(key, repr((self.dialect, self.opening(position))))

    def _steps(self) -> Iterator[Point]:
        for position, text in enumerate(self.texts):
            before = self.ends[position]
            key = self._opened(before.key, position)
            for offset in range(_STEP, len(text), _STEP):
                key, share = _chained(key, text[offset - _STEP : offset]), offset / len(text)
                yield Point(position + share, key, before.size + self.sizes[position].part(share))
            yield self.ends[position + 1]

    def _marked(self, view: View) -> dict[int, int | None]:
        """The seconds that each marker asks for, by the end of its block."""
        rules, found = view.rules, {}
        default = view.setting("prompt_cache_options.ttl") or rules.default_ttl
        for position, marker in view.marks:
            end = sum(map(_is_shown, view.blocks[: position + 1]))
            found[end] = rules.ttls.get(marker.ttl or default)
        return found

    def _at_markers(self, view: View) -> tuple[dict[int, int | None], set[int]]:
        """The ends at which entries are written, and those at which they are looked for."""
        rules, marked, blocks = view.rules, self.marked, self.blocks
        if rules.surplus_markers_rejected:
            positions = [n + 1 for n, block in enumerate(blocks) if not _run_goes_on(blocks, n)]
            back = ([*(p for p in positions if p < end), end][-rules.lookback :] for end in marked)
            return marked, {end for ends in back for end in ends}
        if not view.adds_own_entry:
            return dict([*marked.items()][-rules.max_markers :]), set(marked)
        opening = [n + 1 for n, block in enumerate(blocks) if block.section == "system"][-1:]
        turns = [n + 1 for n in range(len(blocks)) if _ends_turn(blocks, n)]
        ttl = rules.ttls.get(view.setting("prompt_cache_options.ttl") or rules.default_ttl)
        own = dict.fromkeys((opening + turns)[-1:], ttl)
        stored = own | dict([*marked.items()][1 - rules.max_markers :])
        return stored, {*marked, *opening, *turns[-rules.lookback - 1 :]}


def _is_shown(block: Block) -> bool:
    return not block.deferred and block.type != "marker"


def _chained(key: bytes, text: str) -> bytes:
    return blake2b(key + text.encode(errors="surrogatepass"), digest_size=16).digest()


def _run_goes_on(blocks: list[Block], position: int) -> bool:
    kind = blocks[position].type
    return kind in _RUNS and any(b.type == kind for b in blocks[position + 1 : position + 2])


def _ends_turn(blocks: list[Block], position: int) -> bool:
    """Whether a block ends a user message, or a run of tool results."""
    block = blocks[position]
    return block.role in ("user", "tool") and not any(
        following.message == block.message or following.role == block.role == "tool"
        for following in blocks[position + 1 : position + 2]
    )


def _settings(view: View, blocks: list[Block]) -> dict[int, dict[str, str]]:
    """Those that are part of the key, by the first block that a change to them loses."""
    rules = view.rules
    if not view.marks and view.request.dialect in ("openai", "gemini"):
        rules = provider_facts("openai" if view.provider == "openai" else "gemini")
    tools = sum(block.section == "tools" for block in blocks)
    starts = dict.fromkeys(
        rules.invalidating_settings, sum(block.section != "messages" for block in blocks)
    )
    starts |= dict.fromkeys(rules.system_invalidating_settings, tools)
    starts |= {"model": 0, "prompt_cache_key": 0}
    found: dict[int, dict[str, str]] = {}
    for name, start in starts.items():
        if value := view.setting(name):
            found.setdefault(start, {})[name] = value
    return found


def _retention(view: View) -> int | None:
    """The longest that an entry may last, where the provider says."""
    if view.provider != "openai" or not view.model or not view.model.writes:
        return None
    if view.setting("prompt_cache_retention") in ("in_memory", "in-memory"):
        return _IN_MEMORY
    return max(_IN_MEMORY, *(int(parse_duration(ttl)) for ttl in view.model.writes))
