"""tiktoken's `o200k_base`, built from the bundled file so that nothing is downloaded.

The vocabulary and the splitting pattern that defines it are tiktoken's (MIT, OpenAI).
"""

import binascii
import lzma
from functools import cache
from pathlib import Path

import tiktoken

VOCABULARY_FILE = Path(__file__).with_name("o200k_base.tiktoken.xz")

_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PIECES = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}",
    f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    r"\s*[\r\n]+",
    r"\s+(?!\S)",
    r"\s+",
)
# tiktoken takes quadratic time on a long unbroken run, and its pattern overflows on a longer one.
_STRETCH = 20_000


@cache
def encoding() -> tiktoken.Encoding:
    # Each line holds a token and its rank, and the ranks count up from 0.
    tokens = lzma.decompress(VOCABULARY_FILE.read_bytes()).split()[::2]
    ranks = dict(zip(map(binascii.a2b_base64, tokens), range(len(tokens)), strict=True))
    return tiktoken.Encoding(
        "o200k_base", pat_str="|".join(_PIECES), mergeable_ranks=ranks, special_tokens={}
    )


def encode(text: str) -> list[int]:
    tokens: list[int] = []
    start = 0
    while start < len(text):
        end = _end_of_stretch(text, start)
        tokens += encoding().encode_ordinary(text[start:end])
        start = end
    return tokens


def _end_of_stretch(text: str, start: int) -> int:
    """Where a space follows a letter, a token ends anyway, so a cut there changes no count."""
    limit = start + _STRETCH
    if limit >= len(text):
        return len(text)
    cut = text.rfind(" ", start + 1, limit)
    while cut > 0 and not text[cut - 1].isalnum():
        cut = text.rfind(" ", start + 1, cut)
    return cut if cut > 0 else limit
