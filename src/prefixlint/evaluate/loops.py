"""Loops. Known items are run one by one, and a stretch that repeats is run once.

A loop that sends requests is run twice: a rehearsal leaves behind what earlier turns would, and
the second pass is the request that the rules read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from prefixlint.evaluate import (
    branches,
    chain,
    expressions,
    limits,
    logic,
    sequences,
    statements,
    targets,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    ALWAYS,
    FALLS,
    Const,
    Item,
    Loop,
    Seq,
    Site,
    Unknown,
    Value,
    constant,
    settled,
)
from prefixlint.project.module import bound_names, nested_statements
from prefixlint.prompt.request import Guard
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node


def _loop(run: Run, node: Node, body: list[Node]) -> Loop:
    inner = list(nested_statements(body))
    header = node[4] if node[0] == ir.FOR else node[3]
    site = run.site(node).between(min(node[1], header[1]), header[2])
    assigned = frozenset(ir.dotted(t) for n in inner if n[0] == ir.ASSIGN for t in n[3])
    return Loop(
        site, run.frame, (), assigned, exits=any(n[0] in (ir.BREAK, ir.RETURN) for n in inner)
    )


def run_for(run: Run, node: Node) -> int:
    _, _, _, target, iterable, body, otherwise = node
    site, loop = run.site(iterable), _loop(run, node, body)
    source = expressions.evaluate(run, iterable)
    if chain.leads_on(run, body):
        return _sending(
            run, node, loop, lambda: targets.bind(run, target, _element(run, source, site), site)
        )
    items, loop.origins = sequences.items_of(run, source, site)
    repeated = [item for item in items if sequences.repeats(run, item.guard)]
    if surplus := repeated[limits.REPEATED_ITEMS // 2 : -limits.REPEATED_ITEMS // 2]:
        items = [item for item in items if item not in surplus]
    if len(items) > limits.UNROLLED:
        run.limits["the length of a loop"] = None
        rest = run.unknown(site, "items past the limit on the length of a loop")
        items = [*items[: limits.UNROLLED], sequences.stretch(run, site, rest)]
    passes = [(item.guard, partial(_enter, run, target, item, site)) for item in items]
    return _iterate(run, loop, passes, body, otherwise)


def _enter(run: Run, target: Node, item: Item, site: Site) -> None:
    run.stored = item.stored
    targets.bind(run, target, item.value, site)


def run_while(run: Run, node: Node) -> int:
    _, _, _, test, body, otherwise = node
    loop = _loop(run, node, body)
    if chain.leads_on(run, [test, *body]):
        return _sending(run, node, loop, lambda: expressions.evaluate(run, test))
    _widen(run, body, loop)
    verdict = expressions.test(run, test)
    if verdict is False:
        return statements.execute(run, otherwise)
    loop.exits = True
    guard = frozenset((run.condition("many", loop.site),))
    guard |= ALWAYS if verdict is True else logic.expand(run, verdict)
    if test[0] == ir.CONST:
        guard = ALWAYS
    return _iterate(run, loop, [(guard, lambda: None)], body, otherwise)


def _iterate(
    run: Run,
    loop: Loop,
    passes: Sequence[tuple[Guard, Callable[[], object]]],
    body: list[Node],
    otherwise: list[Node],
) -> int:
    frame, entry, outer = run.frame, run.context.guard, run.context.loops
    first_exit, stored = len(frame.exits), run.stored
    run.context = replace(run.context, loops=(*outer, loop))
    outcome = FALLS
    deadline = run.deadline
    run.deadline = min(deadline, run.own_steps + limits.STEPS_PER_CALL[1])
    for position, (guard, enter) in enumerate(passes):
        if run.exhausted or (run.own_steps > run.deadline and (position > 1 or len(outer) > 1)):
            run.limits["the length of a loop"] = None
            break
        if sequences.repeats(run, guard):
            loop.repeating = True
            _widen(run, body, loop)
        verdict = logic.all_of(run, guard)
        outcome = branches.fork(run, verdict, partial(_one_pass, run, enter, body), lambda: FALLS)
        if outcome != FALLS:
            break
    run.context, run.stored, run.deadline = replace(run.context, loops=outer), stored, deadline
    breaks = _take(run, "break", first_exit)
    if outcome == FALLS:
        outcome = statements.execute(run, otherwise)
    return _rejoin(run, entry, breaks, outcome, first_exit)


def _one_pass(run: Run, enter: Callable[[], object], body: list[Node]) -> int:
    entry, first_exit = run.context.guard, len(run.frame.exits)
    enter()
    outcome = statements.execute(run, body)
    return _rejoin(run, entry, _take(run, "continue", first_exit), outcome, first_exit)


def _take(run: Run, kind: str, first: int) -> list[branches.State]:
    exits = run.frame.exits
    taken = [(guard, variables) for what, guard, variables in exits[first:] if what == kind]
    exits[first:] = [entry for entry in exits[first:] if entry[0] != kind]
    return taken


def _rejoin(
    run: Run, entry: Guard, jumps: list[branches.State], outcome: int, first_exit: int
) -> int:
    """Bring the paths that jumped together with the one that ran to the end."""
    if not jumps:
        return outcome
    if outcome == FALLS:
        jumps.append((run.context.guard, dict(run.frame.locals)))
    branches.merge(run, entry, jumps)
    gone = [logic.all_of(run, guard - entry) for _, guard, _ in run.frame.exits[first_exit:]]
    run.assume(entry | {-literal for literal in gone if type(literal) is not bool})
    return FALLS


def _widen(run: Run, body: list[Node], loop: Loop) -> None:
    """A counter or flag that the body changes has no one value in a pass that stands for many."""
    variables = run.frame.locals
    for name in dict.fromkeys(bound_names(body)):
        if constant(settled(variables.get(name) or Const(None)), (int, float)) is not None:
            variables[name] = run.unknown(loop.site, f"the counter `{name}`", type="int", name=name)
            loop.data.append(variables[name])


def _widen_fields(run: Run, body: list[Node], loop: Loop) -> None:
    """The same for `self.turn += 1`, in a loop that sends."""
    for node in nested_statements(body):
        if node[0] == ir.AUGMENT and node[4][0] == ir.ATTR and node[5][3:] == [1]:
            name, site = ir.dotted(node[4]), run.site(node[4])
            loop.data.append(run.unknown(site, f"the counter `{name}`", type="int", name=name))
            targets.bind(run, node[4], loop.data[-1], site)


def _element(run: Run, source: Value, site: Site) -> Value:
    """The variable of a loop that sends a request for each item."""
    loop = run.context.loops[-1] if run.context.loops else None

    def varying(value: Value, depth: int = 0) -> Value:
        known = run.force(value)
        if type(known) is Seq and known.kind == "tuple" and depth < 2:
            return run.seq(site, [varying(item.value, depth + 1) for item in known.items], "tuple")
        if type(known) is not Const and type(known) is not Unknown:
            return known
        fresh = run.unknown(site, f"an item of `{site.text}`", known, name=f"{site.text}[]")
        fresh.carries = type(known) is Unknown
        fresh.type = (
            known.type if type(known) is Unknown else type(getattr(known, "value", 0)).__name__
        )
        if loop:
            loop.data.append(fresh)
        return fresh

    items, _ = sequences.items_of(run, source, site)
    if len(items) == 1 and not items[0].guard:
        return items[0].value
    values = [varying(item.value) for item in items[-limits.VARIANTS :]]
    if not values or any(type(value) is Unknown for value in values):
        return next((v for v in values if type(v) is Unknown), None) or varying(Const(""))
    return logic.variants(run, site, values)


def _is_retry(run: Run, node: Node, body: list[Node]) -> bool:
    """A loop that sends the same request again after an error."""
    if (
        node[0] == ir.FOR
        and ir.last_name(ir.base(node[4])) != "range"
        and "etry" not in ir.dotted(node[4])
    ):
        return False
    inner = list(nested_statements(body))
    guarded = any(n[0] in (ir.TRY, ir.WITH) and chain.leads_on(run, [n]) for n in inner)
    stops = any(n[0] in (ir.RETURN, ir.BREAK) for n in inner) or "etry" in ir.dotted(node[-3])
    calls = [ir.last_name(n[3]) for n in ir.walk(body) if n[0] == ir.CALL]
    return guarded and stops and not {"append", "extend", "input"}.intersection(calls)


def _sending(run: Run, node: Node, loop: Loop, enter: Callable[[], object]) -> int:
    body, frame = node[-2], run.frame
    entry, outer = run.context.guard, run.context.loops
    loop.sends = not _is_retry(run, node, body)
    loop.concurrent = chain.starts_all_at_once(run, body)
    passes = [loop]
    if loop.sends and not loop.concurrent and not any(other.rehearsal for other in outer):
        passes.insert(0, Loop(loop.site, frame, (), loop.assigned, True, True, entry=entry))
    first_exit = len(frame.exits)
    for current in passes:
        run.context = replace(run.context, loops=(*outer, current))
        _widen(run, body, current)
        _widen_fields(run, body, current)
        if current.rehearsal:
            loop.data += current.data
            earlier = run.condition("earlier", loop.site)
            branches.fork(run, earlier, lambda: _whole_pass(run, enter, body), lambda: FALLS)
            loop.period = current.period
            loop.schedule = current.schedule
            del frame.exits[first_exit:]
        else:
            _whole_pass(run, enter, body)
        run.assume(entry)
    run.context = replace(run.context, loops=outer)
    return FALLS


def _whole_pass(run: Run, enter: Callable[[], object], body: list[Node]) -> int:
    """One pass that goes on to the next: the ways out of the loop are not taken."""
    entry, first_exit = run.context.guard, len(run.frame.exits)
    _one_pass(run, enter, body)
    _take(run, "break", first_exit)
    run.assume(entry)
    return FALLS
