"""Messages for words that we do not know."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, valid: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in valid}
    return by_folded[get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)[0]]


def unknown(what: str, word: str, valid: Iterable[str]) -> str:
    return f"unknown {what} `{word}`; the nearest is `{nearest(word, valid)}`"
