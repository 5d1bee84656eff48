"""One small model for each library that takes part in building prompts."""

from __future__ import annotations

from prefixlint.evaluate.libraries import (
    builtin,
    data,
    dates,
    executors,
    files,
    jinja,
    patterns,
    stdlib,
    volatile,
)
from prefixlint.evaluate.libraries.registry import MODELS
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Func, Unknown, Value

__all__ = [
    "MODELS",
    "builtin",
    "data",
    "dates",
    "executors",
    "files",
    "jinja",
    "patterns",
    "stdlib",
]

# These need the running frame, or change how later calls behave.
ALWAYS_AT_ONCE = frozenset(
    "builtins.super builtins.locals time.sleep asyncio.sleep anyio.sleep random.seed".split()
)
# These are cheap, and their results steer the code around them.
AT_ONCE = frozenset(
    f"builtins.{name}" for name in "len list tuple set dict range isinstance enumerate".split()
)
WITHOUT_EFFECT = ("logging.", "loguru.", "structlog.", "builtins.print", "warnings.", "rich.")


def call(run: Run, callee: Unknown, arguments: Call) -> Value | None:
    if (result := volatile.call(run, callee, arguments)) is not None:
        return result
    known = MODELS.get(callee.name) if callee.external else None
    known = known or MODELS.get(f"*.{callee.name.rpartition('.')[2]}")
    return known(run, arguments) if known else None


def declared_source(run: Run, function: Func, arguments: Call) -> Value | None:
    """The result of one of the project's own functions that its configuration describes."""
    if function.scope.name not in run.source_names:
        return None
    path = function.scope.qualified_name
    rows = (row for name, row in run.sources.items() if path.endswith(f".{name.lstrip('*.')}"))
    row = next((row for row in rows if not row.source.startswith("https://")), None)
    return volatile.born(run, row, arguments) if row else None
