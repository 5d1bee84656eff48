"""All the models, behind the interface of `values.hooks.Library`."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module

from prefixlint.frameworks import FLOWS, FRAMEWORKS
from prefixlint.rebuild.libraries import concurrency, volatile
from prefixlint.rebuild.libraries.concurrency import hand_over, launch_of
from prefixlint.rebuild.libraries.injection import inject
from prefixlint.rebuild.libraries.records import inherited
from prefixlint.rebuild.libraries.registry import MODELS
from prefixlint.rebuild.libraries.schedules import schedule_of
from prefixlint.rebuild.libraries.volatile import attribute
from prefixlint.rebuild.values import sequences, slices, text, unpacking
from prefixlint.rebuild.values.model import Call, Const, Func, Seq, Unknown, Value
from prefixlint.rebuild.values.run import Run

__all__ = [
    "attribute",
    "call",
    "declared_source",
    "hand_over",
    "inherited",
    "inject",
    "is_immediate",
    "knows",
    "launch_of",
    "schedule_of",
]

for _name in ("builtin", "data", "dates", "files", "jinja", "patterns", "slots", "stdlib"):
    import_module(f"prefixlint.rebuild.libraries.{_name}")  # each registers its models

# These need the running frame, change how later calls behave, or return what they are given.
_ALWAYS_AT_ONCE = frozenset(
    """builtins.super builtins.locals time.sleep asyncio.sleep anyio.sleep random.seed typing.cast
    typing_extensions.cast contextvars.ContextVar queue.Queue asyncio.Queue""".split()
)
# These are cheap, and their results steer the code around them.
_AT_ONCE = frozenset(
    f"builtins.{name}" for name in "len list tuple set dict range isinstance enumerate".split()
)


@cache
def _is_typed_dict(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in FRAMEWORKS.typed_dicts)


def knows(run: Run, name: str) -> bool:
    return name in run.sources or name in MODELS


def is_immediate(callee: Unknown, given_settled: bool) -> bool:
    return callee.name in _ALWAYS_AT_ONCE or (given_settled and callee.name in _AT_ONCE)


def call(run: Run, callee: Unknown, arguments: Call) -> Value | None:
    if (result := volatile.call(run, callee, arguments)) is not None:
        return result
    if callee.external and _is_typed_dict(callee.name):
        return unpacking.as_dict(run, arguments)
    method = callee.name.rpartition(".")[2]
    if callee.external and method in FLOWS.windows:
        return _trimmed(run, arguments)
    known = (MODELS.get(callee.name) if callee.external else None) or MODELS.get(f"*.{method}")
    if known:
        return known(run, arguments)
    return concurrency.result_of(run, method, arguments) if callee.owner else None


def _trimmed(run: Run, call: Call) -> Value | None:
    given, site = call.get(0, "messages"), call.site
    if given is None or text.string(run, call.get(None, "strategy") or Const("last")) != "last":
        return None
    items, origins = sequences.items_of(run, given, site)
    if any(sequences.repeats(run, item.guard) for item in items):
        origins += slices.window(run, site, None)
    return Seq(site, run.context, items, origins=origins)


def declared_source(run: Run, function: Func, arguments: Call) -> Value | None:
    """The result of one of the project's own functions that its configuration describes."""
    for name, row in run.own_sources:
        if function.scope.qualified_name.endswith(f".{name.lstrip('*.')}"):
            return volatile.born(run, row, arguments)
    return None
