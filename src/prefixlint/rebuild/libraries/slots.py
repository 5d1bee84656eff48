"""Context variables and queues: objects through which one function leaves values for another."""

from __future__ import annotations

from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.values import logic, sequences
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Input,
    Item,
    Native,
    Site,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run


def _slot(
    run: Run, call: Call, put: tuple[str, ...], get: tuple[str, ...], is_queue: bool = False
) -> Value:
    held = run.seq(call.site, [call.keywords["default"]] if "default" in call.keywords else [])

    def store(given: Call) -> Value:
        sequences.add(run, held, [Item(given.get(0, "item", "value") or NONE)])
        return run.unknown(given.site, "a token")

    def fetch(given: Call) -> Value:
        items, _ = sequences.items_of(run, held, given.site)
        if items and items[-1].stored and not logic.reduce(run, items[-1].guard, run.context.guard):
            return items[-1].value
        values = [item.value for item in items]
        return (
            logic.variants(run, given.site, values) if values else run.unknown(given.site, "a slot")
        )

    def take(given: Call) -> Value:
        def as_input(item: Value) -> Value:
            if not isinstance(item, Const | Unknown):
                return item
            return run.unknown(given.site, "an item of a queue", item, carries=True, via=Input())

        sends = any(loop.sends and loop not in held.born.loops for loop in run.context.loops)
        return logic.each(run, fetch(given), as_input) if sends else fetch(given)

    def member(name: str, site: Site) -> Value | None:
        if name in put:
            return Native("setter", held, store)
        return Native("getter", held, take if is_queue else fetch) if name in get else None

    return Native("slot", held, member=member)


@model("contextvars.ContextVar")
def _context_variable(run: Run, call: Call) -> Value:
    return _slot(run, call, ("set",), ("get",))


@model("queue.Queue asyncio.Queue")
def _queue(run: Run, call: Call) -> Value:
    return _slot(run, call, ("put", "put_nowait"), ("get", "get_nowait"), is_queue=True)
