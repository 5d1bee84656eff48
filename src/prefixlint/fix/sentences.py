"""How much text goes with a value that is moved: its sentence, within its line."""

from collections.abc import Collection, Sequence

from prefixlint.fix.edits import Declined
from prefixlint.fix.pieces import Piece

_FULL_STOPS = {".", "!", "?"}
_WIDE_FULL_STOPS = {"\N{IDEOGRAPHIC FULL STOP}", "\N{FULLWIDTH EXCLAMATION MARK}"}
_SHARED = "the value shares its sentence with another value"


def sentence(row: Sequence[Piece], index: int, varying: Collection[Piece]) -> Sequence[Piece]:
    """Other values stay behind, since any of them may be the bulk of the prompt."""
    start, end = index, index + 1
    while start > 0 and not _ends_sentence(row, start - 1):
        if row[start - 1].value and row[start - 1] not in varying:
            if _first_letter(row[start:index]).islower():
                raise Declined(_SHARED)
            break
        start -= 1
    while end < len(row) and not _ends_sentence(row, end - 1):
        if row[end].value and row[end] not in varying:
            if _first_letter(row[index:end]):
                raise Declined(_SHARED)
            break
        end += 1
    return row[start:end]


def _ends_sentence(row: Sequence[Piece], index: int) -> bool:
    character = row[index].character
    after_stop = index > 0 and row[index - 1].character in _FULL_STOPS
    return character == "\n" or character in _WIDE_FULL_STOPS or (character == " " and after_stop)


def _first_letter(row: Sequence[Piece]) -> str:
    return next((piece.character for piece in row if piece.character.isalpha()), "")
