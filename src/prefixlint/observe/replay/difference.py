"""Where a request first differs from the nearest earlier one, and whether that costs reuse."""

import json
from collections import Counter
from typing import Any

from msgspec import Struct

from prefixlint.observe.replay.nearest import Pair
from prefixlint.observe.replay.prompt import STEP_TOKENS, Point, Prompt
from prefixlint.observe.replay.texts import Change, Kind, change_between, phrases_of, share_among

_ALIKE = 0.5  # the share of its text by which a prompt counts as a variant of another
_CODES = {
    Kind.CLOCK: "PFX101",
    Kind.ID: "PFX102",
    Kind.KEY_ORDER: "PFX103",
    Kind.ITEM_ORDER: "PFX104",
    Kind.TEXT: "PFX105",
    Kind.HISTORY: "PFX106",
    Kind.TOOLS: "PFX201",
    Kind.SETTING: "PFX202",
}


class Difference(Struct, frozen=True):
    where: str  # a section, or the name of a setting
    old: str
    new: str
    change: Change
    is_written: bool = True  # the text around it may stand in the source

    @property
    def kind(self) -> Kind:
        return self.change.kind

    @property
    def code(self) -> str:
        return "PFX203" if self.where == "prompt_cache_key" else _CODES[self.kind]


def compare(pair: Pair, read: Point) -> tuple[Difference | None, bool]:
    """The difference, and whether it loses reuse. A new question or another prompt is none."""
    earlier, later, at = pair.earlier, pair.later, pair.shared
    if at in (len(earlier.blocks), len(later.blocks)):
        return None, False
    difference = _difference(pair)
    is_asked = min(earlier.asked, later.asked) > at and bool(later.stores or later.marked)
    if pair.resumes:
        end = min(later.asked, max(pair.resumes, at + 1))
        if later.by_markers:
            return difference, is_asked and read.end < end
        lost = later.ends[end].size.likely - _size_at(pair, difference, read)
        return difference, is_asked and lost >= STEP_TOKENS and _is_long(later, end)
    known = phrases_of(earlier.texts[at:])
    if is_asked and _loses_shared_text(pair, difference, read, known):
        return difference, True
    repeated, whole = _repeated(pair, difference, later.last_turn, known)
    return difference if whole and repeated >= _ALIKE * whole else None, False


def _loses_shared_text(pair: Pair, difference: Difference, read: Point, known: set[int]) -> bool:
    """For two requests that are no conversation: only what both hold could have been reused."""
    later, at = pair.later, pair.shared
    marked = max((end for end in later.marked if end < len(later.blocks)), default=0)
    if marked > at:
        repeated, whole = _repeated(pair, difference, marked, known)
        return read.end < marked and repeated >= min(_ALIKE * whole, later.minimum)
    repeated, _ = _repeated(pair, difference, later.asked, known)
    if later.by_markers:
        return read.end <= at and repeated >= later.minimum
    reachable = later.ends[at].size.likely + repeated
    lost = reachable - _size_at(pair, difference, read)
    # Like questions share some words by chance, and nobody means those to be cached.
    enough = STEP_TOKENS if later.blocks[at].section != "messages" else later.minimum
    return reachable >= later.minimum and lost >= enough


def _is_long(prompt: Prompt, end: int) -> bool:
    return prompt.ends[end].size.likely >= prompt.minimum


def _size_at(pair: Pair, difference: Difference, read: Point) -> float:
    """The tokens ahead of the difference, or those that were read if they are more."""
    later, at = pair.later, pair.shared
    inside = difference.change.start / len(later.texts[at] or " ") if difference.is_written else 0
    return max(later.ends[at].size.likely + later.sizes[at].likely * inside, read.size.likely)


def _repeated(pair: Pair, difference: Difference, end: int, known: set[int]) -> tuple[float, int]:
    """Of the tokens from the difference to `end`: those that the earlier request had, and all."""
    later, same = pair.later, set(pair.earlier.texts)
    repeated, whole = 0.0, 0
    for position in range(pair.shared, end):
        text, tokens = later.texts[position], later.sizes[position].likely
        is_moved = position == pair.shared and difference.kind in (Kind.KEY_ORDER, Kind.ITEM_ORDER)
        repeated += tokens * (1 if is_moved or text in same else share_among(text, known))
        whole += tokens
    return repeated, whole


def _difference(pair: Pair) -> Difference:
    earlier, later, at = pair.earlier, pair.later, pair.shared
    old, new = earlier.texts[at], later.texts[at]
    sections = {earlier.blocks[at].section, later.blocks[at].section}
    where = next(name for name in ("tools", "system", "messages") if name in sections)
    if setting := _changed_setting(pair):
        return setting
    is_digest = later.blocks[at].type != "text" and not new.startswith("{")  # of an image, say
    change = Change(Kind.TEXT, 0, len(new)) if is_digest else change_between(old, new)
    olds, news = _texts_of(earlier, where), _texts_of(later, where)
    if where == "messages" and pair.resumes:
        is_shifted = new in earlier.texts[at + 1 :]
        if is_shifted or change.kind is Kind.TEXT:
            return Difference(where, old, new, change._replace(kind=Kind.HISTORY), not is_shifted)
    elif Counter(olds) == Counter(news) and change.kind is not Kind.KEY_ORDER and old != new:
        return Difference(where, old, new, Change(Kind.ITEM_ORDER, change.start, len(new)), False)
    elif where == "tools" and (len(olds) != len(news) or _name(old) != _name(new)):
        return Difference(where, old, new, change._replace(kind=Kind.TOOLS), False)
    if earlier.blocks[at].type != "text" != later.blocks[at].type:
        if strings := _changed_strings(_parsed(old), _parsed(new)):
            old, new = strings
            change = change_between(old, new)
    if where == "tools" and change.kind is Kind.TEXT:
        change = change._replace(kind=Kind.TOOLS)
    return Difference(where, old, new, change)


def _changed_setting(pair: Pair) -> Difference | None:
    old, new = (
        {name: value for values in prompt.settings.values() for name, value in values.items()}
        for prompt in (pair.earlier, pair.later)
    )
    for prompt in (pair.later, pair.earlier):
        for name in prompt.settings.get(pair.shared, ()):
            if old.get(name) != new.get(name):
                before, after = (values.get(name, "(not set)") for values in (old, new))
                change = change_between(before, after)._replace(kind=Kind.SETTING)
                return Difference(name, before, after, change, False)
    return None


def _texts_of(prompt: Prompt, section: str) -> list[str]:
    pairs = zip(prompt.blocks, prompt.texts, strict=True)
    return [text for block, text in pairs if block.section == section]


def _parsed(text: str) -> Any:
    return json.loads(text) if text.startswith("{") else None


def _name(tool: str) -> object:
    fields = _parsed(tool) or {}
    inner = fields.get("function") or fields.get("toolSpec") or fields
    return inner.get("name") or inner.get("type") if isinstance(inner, dict) else None


def _changed_strings(old: Any, new: Any) -> tuple[str, str] | None:
    """The first two values that differ, if they are strings: the source has them unescaped."""
    if isinstance(old, str) and isinstance(new, str):
        return old, new
    if isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        old, new = list(old.values()), list(new.values())
    elif not (isinstance(old, list) and isinstance(new, list)) or _is_shuffled(old, new):
        return None
    pairs = zip(old, new, strict=False)
    return next((_changed_strings(a, b) for a, b in pairs if repr(a) != repr(b)), None)


def _is_shuffled(old: list[Any], new: list[Any]) -> bool:
    return Counter(map(repr, old)) == Counter(map(repr, new))
