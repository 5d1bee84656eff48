"""Loops. Known items are run one by one, and a stretch that repeats is run once.

A loop that sends requests is run twice: a rehearsal leaves behind what earlier turns would, and
the second pass is the request that the rules read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Guard, Lifetime
from prefixlint.rebuild.evaluate import branches, chain, expressions, statements, targets
from prefixlint.rebuild.values import limits, logic, sequences
from prefixlint.rebuild.values.model import (
    ALWAYS,
    FALLS,
    NONE,
    Const,
    Counter,
    Element,
    Item,
    Loop,
    Native,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
    settled,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import bindings, ir
from prefixlint.source.syntax.ir import Node

_TYPES: dict[type, Type] = {str: Type.STR, int: Type.INT}


def _loop(run: Run, node: ir.Loop) -> Loop:
    inner = list(ir.statements(node.body))
    site = run.site(node).between(min(node.start, node.header.start), node.header.end)
    assigned = frozenset(ir.dotted(t) for n in inner if type(n) is ir.Assign for t in n.targets)
    exits = any(isinstance(n, ir.Break | ir.Return) for n in inner)
    loop = Loop(site, run.frame, (), assigned, exits=exits, entry=run.context.guard)
    if type(node.header) is ir.Call:
        loop.over_indices = suggests("indices", ir.last_name(node.header.callee))
    return loop


def _sends(run: Run, nodes: list[Node]) -> bool:
    return chain.leads_on(run, nodes) and not (run.frame.link and run.frame.link.probing)


def run_over(run: Run, node: ir.For, source: Value) -> int:
    target, body, otherwise = node.target, node.body, node.otherwise
    site, loop = run.site(node.header), _loop(run, node)
    if _sends(run, body):
        files = _files(run, source, site)
        loop.per_file = bool(files)

        def enter(path: Value | None = None) -> None:
            targets.bind(run, target, path or _element(run, source, site), site)

        return _sending(run, node, loop, [partial(enter, path) for path in files] or [enter])
    items, loop.origins = sequences.items_of(run, source, site)
    if not items and chain.leads_on(run, body):  # as a setting is, until a user fills it
        items = [sequences.stretch(run, site, run.unknown(site, f"an item of `{site.text}`"))]
    repeated = [item for item in items if sequences.repeats(run, item.guard)]
    if surplus := repeated[limits.REPEATED_ITEMS // 2 : -limits.REPEATED_ITEMS // 2]:
        # An item of which nothing is known stands for those that are left out.
        anything = next((i for i in repeated if isinstance(via_of(i.value), Element)), None)
        items = [item for item in items if item not in surplus or item is anything]
    if len(items) > limits.UNROLLED:
        run.limits["the length of a loop"] = None
        rest = run.unknown(site, "items past the limit on the length of a loop")
        items = [*items[: limits.UNROLLED], sequences.stretch(run, site, rest)]
    loop.items = tuple(item.value for item in items)
    passes = [(item.guard, partial(_enter, run, target, item, site)) for item in items]
    return _iterate(run, loop, passes, body, otherwise)


def _files(run: Run, source: Value, site: Site) -> list[Value]:
    """The project's files that a loop runs over. Each makes a request of its own."""
    values = [settled(item.value) for item in sequences.items_of(run, source, site)[0]]
    are_paths = all(
        type(v) is Native and v.kind == "path" and type(v.data) is Const for v in values
    )
    return values[: limits.ALTERNATIVES] if are_paths else []


def _enter(run: Run, target: Node, item: Item, site: Site) -> None:
    run.stored = item.stored
    targets.bind(run, target, item.value, site)


def run_while(run: Run, node: ir.While) -> int:
    test, body, otherwise, loop = node.header, node.body, node.otherwise, _loop(run, node)
    if _sends(run, [test, *body]):
        return _sending(run, node, loop, [lambda: expressions.evaluate(run, test)])
    _widen(run, body, loop)
    verdict = expressions.test(run, test)
    if verdict is False:
        return statements.execute(run, otherwise)
    loop.exits = True
    guard = frozenset((run.condition("many", loop.site),))
    guard |= ALWAYS if verdict is True else logic.expand(run, verdict)
    if type(test) is ir.Constant:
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
    steps, is_of_turn = run.steps, any(other.sends and other.frame is frame for other in outer)
    for position, (guard, enter) in enumerate(passes):
        is_long = position > 1 and not is_of_turn and run.steps - steps > limits.STEPS
        if run.exhausted or is_long:
            run.limits["the length of a loop"], run.has_skipped = None, True
            break
        if sequences.repeats(run, guard):
            loop.repeating = True
            _widen(run, body, loop)
        verdict = logic.all_of(run, guard)
        outcome = branches.fork(run, verdict, partial(_one_pass, run, enter, body), lambda: FALLS)
        if outcome != FALLS:
            break
    run.context, run.stored = replace(run.context, loops=outer), stored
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
    taken = [(end.guard, end.variables or {}) for end in exits[first:] if end.kind == kind]
    exits[first:] = [end for end in exits[first:] if end.kind != kind]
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
    gone = [logic.all_of(run, end.guard - entry) for end in run.frame.exits[first_exit:]]
    run.assume(entry | {-literal for literal in gone if type(literal) is not bool})
    return FALLS


def _widen(run: Run, body: list[Node], loop: Loop) -> None:
    """A counter or flag that the body changes has no one value in a pass that stands for many."""
    variables = run.frame.locals
    for name in dict.fromkeys(bindings.bound_names(body)):
        if (initial := constant(settled(variables.get(name) or NONE), (int, float))) is not None:
            variables[name] = _counter(run, name, loop.site, initial)
            loop.data.append(variables[name])


def _counter(run: Run, name: str, site: Site, initial: float | None = None) -> Unknown:
    reason = f"the counter `{name}`"
    return run.unknown(site, reason, type=Type.INT, name=name, via=Counter(initial))


def _widen_fields(run: Run, body: list[Node], loop: Loop) -> None:
    """The same for `self.turn += 1`, in a loop that sends."""
    for node in ir.statements(body):
        match node:
            case ir.Augment(target=ir.Attribute() as field, value=ir.Constant(value=1)):
                loop.data.append(_counter(run, ir.dotted(field), run.site(field)))
                targets.bind(run, field, loop.data[-1], run.site(field))


def _element(run: Run, source: Value, site: Site) -> Value:
    """The variable of a loop that sends a request for each item."""
    loop = run.context.loops[-1] if run.context.loops else None

    def varying(value: Value, depth: int = 0) -> Value:
        known = run.force(value)
        if type(known) is Seq and known.kind == "tuple" and depth < 2:
            return run.seq(site, [varying(item.value, depth + 1) for item in known.items], "tuple")
        if type(known) is not Const and type(known) is not Unknown:
            return known
        fresh = run.unknown(
            site, f"an item of `{site.text}`", known, name=f"{site.text}[]", via=Element()
        )
        fresh.carries = type(known) is Unknown
        fresh.type = _TYPES.get(type(getattr(known, "value", None))) or type_of(known)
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


def _is_retry(run: Run, node: ir.Loop) -> bool:
    """A loop that sends the same request again after an error, to one model or to the next."""
    if ir.last_name(getattr(node.header, "callee", None)) in FRAMEWORKS.retries:
        return True
    inner = list(ir.statements(node.body))
    attempts: list[Node] = [
        n for n in inner if isinstance(n, ir.Try | ir.With) and chain.leads_on(run, [n])
    ]
    if type(node) is ir.For and ir.last_name(ir.base(node.header)) != "range":
        # Over anything but a count, it has to stop as soon as one attempt succeeds.
        tries = [n for n in attempts if type(n) is ir.Try]
        inner = [*node.body, *(line for n in tries for line in (*n.body, *n.otherwise))]
    elif type(node) is ir.For and not attempts:
        # With no error to catch, it is a retry only if no pass can differ from the first.
        changed = {*bindings.bound_names([node])}
        sent = (n for stop in chain.stops_in(run, node.body) for n in ir.walk([stop]))
        attempts = [node] if changed.isdisjoint(map(ir.dotted, sent)) else []
    stops = any(isinstance(n, ir.Return | ir.Break) for n in inner)
    return bool(attempts) and stops and _called(node).isdisjoint({"append", "extend", "input"})


def _called(node: ir.Loop) -> set[str]:
    return {ir.last_name(n.callee) for n in ir.walk(node.body) if type(n) is ir.Call}


def _only_builds(run: Run, node: ir.Loop) -> bool:
    """A loop that makes agents, and runs none."""
    if run.sends or run.context.lifetime is Lifetime.REQUEST or type(node) is ir.While:
        return False
    return _called(node).isdisjoint(FRAMEWORKS.agent_runners)


def _sending(run: Run, node: ir.Loop, loop: Loop, entries: Sequence[Callable[[], object]]) -> int:
    body, frame = node.body, run.frame
    entry, outer = run.context.guard, run.context.loops
    loop.sends = not (_is_retry(run, node) or _only_builds(run, node))
    loop.concurrent = run.library.launch_of(run, body)
    passes = [(loop, enter) for enter in entries]
    is_chat = loop.sends and not (loop.concurrent or loop.per_file)
    if is_chat and not any(other.rehearsal for other in outer):
        rehearsal = Loop(loop.site, frame, (), loop.assigned, True, True, entry=entry)
        # What clears old markers has any to clear only from the second pass on.
        sweeps = run.graph.removes_markers(*frame.scope.place)
        passes[:0] = [(rehearsal, entries[0])] * (1 + sweeps)
    first_exit = len(frame.exits)
    for current, enter in passes:
        run.context = replace(run.context, loops=(*outer, current))
        _widen(run, body, current)
        _widen_fields(run, body, current)
        if current.rehearsal:
            loop.data += current.data
            earlier = run.condition("earlier", loop.site)
            branches.fork(run, earlier, partial(_whole_pass, run, enter, body), lambda: FALLS)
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
