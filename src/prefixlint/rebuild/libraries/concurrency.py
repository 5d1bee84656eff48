"""Threads, executors and event loops: how they call what they are given, and how many at once."""

from __future__ import annotations

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.evaluate import calls
from prefixlint.rebuild.libraries import schedules
from prefixlint.rebuild.libraries.registry import MODELS
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Func,
    Loop,
    Native,
    Site,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_FUNCTION_AT = {"submit": 0, "map": 0, "run_in_executor": 1, "async_add_executor_job": 0}


def result_of(run: Run, method: str, arguments: Call) -> Value | None:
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


def hand_over(
    run: Run, node: ir.Call, position: int, arguments: Call
) -> tuple[Call, Loop | None] | None:
    site, keywords = arguments.site, arguments.keywords
    if "args" in keywords or "kwargs" in keywords:
        return Call(site, more=keywords.get("args"), spread=[keywords.get("kwargs", NONE)]), None
    if ir.last_name(node.callee) in FRAMEWORKS.mappers and (
        lists := arguments.args[position + 1 :]
    ):
        loop = Loop(site, run.frame, sends=True)
        loop.concurrent = site if type(node.callee) is ir.Attribute else None
        loop.data = [run.unknown(site, "an item that is mapped over", name="item") for _ in lists]
        return Call(site, list(loop.data)), loop
    schedule = schedules.of_call(run, node, arguments)
    return (Call(site), schedule) if schedule else None


def launch_of(run: Run, body: list[Node]) -> Site | None:
    link, nodes = run.frame.link, ir.walk(body)
    steps = [n for n in nodes if type(n) is ir.Call and link and n in link.stops]
    waits = (type(n) is ir.Await or ir.last_name(n) in ("result", "join") for n in nodes)
    if not link or not steps or any(waits):
        return None
    if ir.last_name(steps[0].callee) in FRAMEWORKS.submitters:
        return run.site(steps[0])
    inner = link.next.scope.function if link.next else None
    if inner and ir.last_name(steps[0].callee) == inner.name and not inner.is_async:
        return None
    later = (n for n in link.scope.nodes if type(n) is ir.Call and n.end >= steps[0].end)
    launches = (n for n in later if ir.last_name(n.callee) in FRAMEWORKS.launchers)
    return next(map(run.site, launches), None)


def is_one_at_a_time(run: Run, held: Value) -> bool:
    """Whether this is a lock, a semaphore or pool of one, or a method of such a pool."""
    for _, value in logic.options(run, held):
        while type(value) is Unknown and value.owner and not value.call:
            value = value.owner
        if type(value) is Unknown and value.call and value.external:
            size = logic.single(run, value.call.get(0, "value", "max_workers", "processes"))
            is_lock = size is None and value.last_name.endswith(("Lock", "Semaphore"))
            if is_lock or constant(size, int) == 1:
                return True
    return False
