"""Lower a Python file or one function, or say why it cannot be.

libcst parses the functions that are evaluated, and the files that `ast` refuses. `ast` is several
times as fast, and parses the rest. Both give the same IR.
"""

from collections.abc import Callable

from msgspec import Struct

from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.python import lower


class Fault(Struct, frozen=True, array_like=True):
    """Why a file cannot be read."""

    cause: str
    row: int = 1
    column: int = 1


TOO_DEEP = Fault("it is nested too deeply to parse")


def libcst_lowering() -> Callable[[str, str, int], list[Node] | None]:
    """Imported on demand, since libcst is slow to import and a warm run does without it."""
    from prefixlint.source.syntax import cst_statements

    return cst_statements.lower


def parse(source: str, compact: str | None = None) -> list[Node] | Fault:
    """`compact` is the same code with fewer blanks, of which libcst pays for each."""
    try:
        try:
            return lower(source)
        except SyntaxError as error:
            if "too many" in error.msg:
                return TOO_DEEP
            lowered = libcst_lowering()(compact or source, source, 0)
            return _fault(error) if lowered is None else lowered
    except (RecursionError, MemoryError):
        return TOO_DEEP


def _fault(error: SyntaxError) -> Fault:
    return Fault(f"syntax error: {error.msg}", error.lineno or 1, max(error.offset or 1, 1))
