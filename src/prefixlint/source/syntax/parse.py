"""Lower a Python file, or say why it cannot be."""

from msgspec import Struct

from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.python import lower


class Fault(Struct, frozen=True, array_like=True):
    """Why a file cannot be read."""

    cause: str
    row: int = 1
    column: int = 1


TOO_DEEP = Fault("it is nested too deeply to parse")


def parse(source: str) -> list[Node] | Fault:
    try:
        try:
            return lower(source)
        except SyntaxError as error:
            return TOO_DEEP if "too many" in error.msg else _as_newer_syntax(source, error)
    except (RecursionError, MemoryError):
        return TOO_DEEP


def _as_newer_syntax(source: str, error: SyntaxError) -> list[Node] | Fault:
    from prefixlint.source.syntax.newer import (
        rewritten,  # libcst is slow to import, and rarely needed
    )

    fault = Fault(f"syntax error: {error.msg}", error.lineno or 1, max(error.offset or 1, 1))
    try:
        return lower(*older) if (older := rewritten(source)) else fault
    except SyntaxError:
        return fault
