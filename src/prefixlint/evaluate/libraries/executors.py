"""Functions that are handed to an executor or an event loop, and whose result comes back."""

from __future__ import annotations

from prefixlint.evaluate import calls, logic
from prefixlint.evaluate.libraries.registry import MODELS
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Func, Native, Value

_FUNCTION_AT = {"submit": 0, "map": 0, "run_in_executor": 1, "async_add_executor_job": 0}


def call(run: Run, method: str, arguments: Call) -> Value | None:
    if method == "run_until_complete":
        return arguments.get(0)
    position = _FUNCTION_AT.get(method)
    function = None if position is None else logic.single(run, arguments.get(position))
    if position is None or not (
        isinstance(function, Func | Native) or getattr(function, "name", "") in run.sources
    ):
        return None
    assert function
    if method == "map":
        return MODELS["builtins.map"](run, arguments)
    result = calls.later(run, function, arguments.shifted(position + 1))
    if method != "submit":
        return result
    return Native(
        "future",
        result,
        member=lambda name, _: (
            Native("method", call=lambda _: result) if name == "result" else None
        ),
    )
