"""What two texts share, and what kind of thing tells them apart."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import NamedTuple
from zlib import crc32

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?(?:Z|[+-]\d\d:?\d\d)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d\b"
    rf"|{_MONTH} +\d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|\d\d? {_MONTH}(?:,? \d{{4}})?"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|\d{4}年\d\d?月\d\d?日"
)
_COMPACT = r"20\d{6}[T_-]?\d{6}Z?|[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|datetime\(\d{4}(?:, \d+)+"
_STAMP = rf"(?:{_DATE}|{_TIME}|{_COMPACT})"
_ENDS = r"(?![0-9a-z]|[A-Z](?![a-z]{2}))"  # a sentence may be joined on with no space
_CLOCK = re.compile(rf"(?<![0-9A-Za-z]){_STAMP}(?:(?:T|,? | at ){_STAMP})*{_ENDS}")
# Eight or more characters, with a digit among letters or a run of digits alone.
_ID = re.compile(r"(?<![\w-])(?=[\w-]{8})(?=[\w-]{0,60}\d)[\w-]{8,200}(?![\w-])", re.ASCII)
_WORD = re.compile(r"\w+(?:[-:.]\w+)*")
_KEY = re.compile(r"""[^"'\n]{0,80}["']\s*:""")
_NEAR = 200  # characters around a difference that may belong to one value
_MOST_REORDERED = 20_000  # words
_PHRASE = 5  # words
_SAMPLES = 16


class Kind(StrEnum):
    CLOCK = "clock"
    ID = "id"
    KEY_ORDER = "key-order"
    ITEM_ORDER = "item-order"
    TOOLS = "tools"
    SETTING = "setting"
    HISTORY = "history"
    TEXT = "text"


class Change(NamedTuple):
    kind: Kind
    start: int  # of the value that changes, in both texts
    end: int  # in the new text, as far as it can be told


def change_between(old: str, new: str) -> Change:
    at = _shared_start(old, new)
    words = (word for text in (new, old) if (word := _around(_WORD, text, at)))
    start = min((word.start() for word in words), default=at)
    if end := _reordered(old, new, start):
        is_key = _KEY.match(old, start) and _KEY.match(new, start)
        return Change(Kind.KEY_ORDER if is_key else Kind.ITEM_ORDER, start, end)
    for kind, pattern in ((Kind.CLOCK, _CLOCK), (Kind.ID, _ID)):
        if (value := _around(pattern, new, at)) and _around(pattern, old, at):
            return Change(kind, min(value.start(), at), value.end())
    end = len(new) - _shared_start(old[at:][::-1], new[at:][::-1])
    word = _around(_WORD, new, end)
    return Change(Kind.TEXT, start, word.end() if word else end)


def _shared_start(old: str, new: str) -> int:
    lengths = range(1, min(len(old), len(new)) + 1)
    return bisect_left(lengths, True, key=lambda length: old[:length] != new[:length])


def _around(pattern: re.Pattern[str], text: str, at: int) -> re.Match[str] | None:
    found = pattern.finditer(text, max(at - _NEAR, 0), at + _NEAR)
    return next((match for match in found if match.start() <= at <= match.end()), None)


def _reordered(old: str, new: str, start: int) -> int | None:
    """Where a stretch ends that has the same words in another order, and is followed alike."""
    surplus: Counter[str] = Counter()
    end = None
    pairs = zip(_WORD.finditer(old, start), _WORD.finditer(new, start), strict=False)
    for before, after in islice(pairs, _MOST_REORDERED):
        if before[0] == after[0]:
            if end:
                break
            continue
        for word, step in ((before[0], 1), (after[0], -1)):
            surplus[word] += step
            if not surplus[word]:
                del surplus[word]
        end = None if surplus else after.end()
    return end


def phrases(text: str) -> list[int]:
    """A hash for each run of a few words. All clocks count as one word, and so do all ids."""
    words = _WORD.findall(_ID.sub("0", _CLOCK.sub("0", text)))
    starts = range(max(len(words) - _PHRASE, 0) + 1)
    return [_hash(" ".join(words[start : start + _PHRASE])) for start in starts]


def sketch(text: str) -> frozenset[int]:
    """A few numbers, of which two texts have the more in common the more alike they are."""
    return frozenset([_hash("\0" + text), *sorted(set(phrases(text)))[:_SAMPLES]])


def share_among(text: str, known: set[int]) -> float:
    own = phrases(text)
    return sum(phrase in known for phrase in own) / len(own)


def phrases_of(texts: Iterable[str]) -> set[int]:
    return {phrase for text in texts for phrase in phrases(text)}


def is_same_turn(sent: str, stored: str) -> bool:
    """A turn may be stored without the context or the clock that it was sent with."""
    short, long = sorted((sent, stored), key=len)
    at = long.find(short) if short else -1
    beside = long[max(at - 1, 0) : at] + long[at + len(short) :][:1]
    if at >= 0 and not any(char.isalnum() for char in beside):
        return True
    return _CLOCK.sub("", sent) == _CLOCK.sub("", stored)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))
