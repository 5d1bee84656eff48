"""Which earlier request a new one follows on, among conversations that may be interleaved."""

from typing import NamedTuple

from prefixlint.observe.replay.prompt import Point, Prompt
from prefixlint.observe.replay.sizes import CACHED, HELD
from prefixlint.observe.replay.texts import is_same_turn, sketch

MOST_KEPT = 500
MOST_CHARACTERS = 30_000_000
_MOST_SKETCHES = 20_000
_SHORTLIST = 8
_COMMON_TURN = 16  # characters; many conversations have a turn as short as "yes"


class Pair(NamedTuple):
    earlier: Prompt
    later: Prompt
    shared: int  # blocks
    # In one conversation: the end, in `later`, of the turn with which `earlier` ended.
    resumes: int = 0

    @property
    def is_appended(self) -> bool:
        return self.shared == len(self.earlier.blocks)

    @property
    def parts_at_unseen_text(self) -> bool:
        """A history that is sent whole may well equal the one that the provider held."""
        blocks = (*self.earlier.blocks[self.shared :][:1], *self.later.blocks[self.shared :][:1])
        return len(blocks) == 2 and any(block.type in (HELD, CACHED) for block in blocks)


class Recent:
    """The last request of each recent conversation."""

    def __init__(self) -> None:
        self._kept: dict[Prompt, frozenset[int] | None] = {}
        self._characters = 0
        self._sketches: dict[int, frozenset[int]] = {}

    def nearest(self, prompt: Prompt, read: Point) -> Pair | None:
        others = [other for other in reversed(self._kept) if other.dialect == prompt.dialect]
        ahead = [_pair(other, prompt) for other in others if other.ends[-1].key in prompt.keys]
        best = max(ahead, key=lambda pair: pair.shared, default=None)
        if best and _is_last_call(best):
            return best
        # A clock at the very start leaves no common prefix, so all the text is compared.
        own = self._sketch(prompt)
        others.sort(key=lambda other: -len(own & self._sketch(other)))
        pairs = [*ahead, *(_pair(other, prompt) for other in others[:_SHORTLIST])]
        if resumed := [pair for pair in pairs if pair.resumes]:
            return max(resumed, key=lambda pair: pair.resumes)
        return next((_pair(other, prompt) for other in others if read.key in other.keys), None)

    def add(self, prompt: Prompt, pair: Pair | None) -> None:
        if pair and (pair.resumes or pair.is_appended) and pair.earlier in self._kept:
            self._drop(pair.earlier)
        self._kept[prompt] = None
        self._characters += sum(map(len, prompt.texts))
        while self._kept and (len(self._kept) > MOST_KEPT or self._characters > MOST_CHARACTERS):
            self._drop(next(iter(self._kept)))

    def _drop(self, prompt: Prompt) -> None:
        del self._kept[prompt]
        self._characters -= sum(map(len, prompt.texts))

    def _sketch(self, prompt: Prompt) -> frozenset[int]:
        if found := self._kept.get(prompt):
            return found
        if len(self._sketches) > _MOST_SKETCHES:
            self._sketches.clear()
        for text in prompt.texts:
            if hash(text) not in self._sketches:
                self._sketches[hash(text)] = sketch(text)
        found = frozenset().union(*(self._sketches[hash(text)] for text in prompt.texts))
        if prompt in self._kept:
            self._kept[prompt] = found
        return found


def _is_last_call(pair: Pair) -> bool:
    """Whether no more than one answer and one turn were added."""
    added = pair.later.blocks[pair.shared : pair.later.last_turn]
    return all(block.role == "assistant" for block in added)


def continuation(earlier: Prompt, later: Prompt) -> Pair:
    """For a conversation that the provider holds, where `later` has the unseen reply as a block."""
    reply = max(position for position, block in enumerate(later.blocks) if block.type == HELD)
    return Pair(earlier, later, _shared(earlier, later), reply)


def _shared(earlier: Prompt, later: Prompt) -> int:
    ends = zip(earlier.ends[1:], later.ends[1:], strict=False)
    return sum(first.key == second.key for first, second in ends)


def _pair(earlier: Prompt, later: Prompt) -> Pair:
    shared = _shared(earlier, later)
    if shared == len(earlier.blocks):
        return Pair(earlier, later, shared, shared if shared < later.last_turn else 0)
    turn = [(block.role, text) for block, text in zip(earlier.blocks, earlier.texts, strict=True)][
        earlier.last_turn :
    ]
    if sum(len(text) for _, text in turn) < _COMMON_TURN and _has_other_history(earlier, later):
        return Pair(earlier, later, shared)
    # An example ahead of the difference may well be like the question.
    for position in reversed(range(min(shared, earlier.last_turn), later.last_turn)):
        role, text = later.blocks[position].role, later.texts[position]
        if role != "assistant" and any(r == role and is_same_turn(t, text) for r, t in turn):
            return Pair(earlier, later, shared, position + 1)
    return Pair(earlier, later, shared)


def _has_other_history(earlier: Prompt, later: Prompt) -> bool:
    past = zip(earlier.blocks[: earlier.last_turn], earlier.texts, strict=False)
    history = {text for block, text in past if block.section == "messages"}
    return bool(history) and history.isdisjoint(later.texts)
