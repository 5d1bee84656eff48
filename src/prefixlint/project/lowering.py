"""Lower a file, or say why it cannot be. libcst is imported only here, and only when needed."""

from typing import Any

from msgspec import Struct

from prefixlint.syntax.screen import function_bodies


class Fault(Struct, frozen=True, array_like=True):
    """Why a file cannot be read."""

    cause: str
    row: int = 1
    column: int = 1


class Lowered(Struct, array_like=True):
    body: list[Any]
    fault: Fault | None = None


TOO_DEEP = Fault("it is nested too deeply to parse")


def lower_module(source: str) -> Lowered:
    from prefixlint.syntax.statements import ParseError, lower

    rejected = None
    try:
        later = function_bodies(source)
    except (RecursionError, MemoryError):
        return Lowered([], TOO_DEEP)
    except SyntaxError as error:
        if "too many" in error.msg:
            return Lowered([], TOO_DEEP)
        # libcst has the last word, as it knows syntax newer than this interpreter.
        cause = f"syntax error: {error.msg}"
        later, rejected = {}, Fault(cause, error.lineno or 1, max(error.offset or 1, 1))
    try:
        return Lowered(lower(source, later))
    except ParseError as error:
        return Lowered(
            [], rejected or Fault(f"syntax error: {error.cause}", error.row, error.column)
        )
    except RecursionError:
        return Lowered([], TOO_DEEP)


def lower_function(source: str, start: int, end: int) -> Lowered:
    from prefixlint.syntax.statements import ParseError, lower_block

    try:
        return Lowered(lower_block(source, start, end))
    except ParseError as error:
        row = source.count("\n", 0, start) + error.row
        return Lowered([], Fault(f"syntax error: {error.cause}", row, error.column))
    except RecursionError:
        return Lowered([], TOO_DEEP)
