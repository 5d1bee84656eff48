"""Read cache markers, and tell how many of them a loop or a stored history makes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from prefixlint.findings import Span
from prefixlint.prompt.marker_keys import marker_form
from prefixlint.prompt.request import Guard, Lifetime, Marker, compatible
from prefixlint.rebuild.evaluate import objects
from prefixlint.rebuild.reading import latest_turn
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import ancestry
from prefixlint.rebuild.values import limits, logic, mappings, sequences, text, unpacking
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    Comparison,
    Const,
    Counter,
    Element,
    Entry,
    Func,
    Item,
    Lazy,
    Length,
    Loop,
    Map,
    Member,
    Obj,
    Pick,
    Position,
    Seq,
    Site,
    Type,
    TypeTest,
    Unknown,
    Value,
    Write,
    constant,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir

_EVERY_TURN = ("user", "assistant", "tool", "human", "text", "tool_result")
Count = Literal["one", "some", "unbounded", "piles up"]


class _Bound(NamedTuple):
    most: int
    test: Span | None = None
    picks: tuple[Span, ...] = ()


def described(causes: Causes, value: Value, site: Site, **fields: Any) -> list[Marker]:
    """The markers that the value of a marker key stands for: one for each alternative."""
    run, found = causes.run, []
    for guard, option in logic.options(run, value):
        if (type(option) is Const and not option.value) or option is ABSENT:
            continue
        with run.within(guard=run.context.guard | guard):
            kind, ttl, sure = _contents(run, option, site)
            whole = run.context.guard
            conditional = not sure or causes.is_conditional(whole)
            found.append(
                Marker(
                    site.span,
                    type=kind,
                    ttl=ttl,
                    guard=causes.closed(whole),
                    conditional=conditional,
                    **fields,
                )
            )
    return found


def _contents(run: Run, value: Value, site: Site) -> tuple[str | None, str | None, bool]:
    if type(value) is Unknown and value.call and value.external and value.call.keywords:
        value = unpacking.as_dict(run, value.call)
    elif type(value) is Obj:
        value = objects.as_map(run, value, site)
    if type(value) is Const:
        return repr(value.value), "", True
    if type(value) is not Map:
        return None, None, False
    kind, mode, ttl = (
        mappings.get(run, value, Const(key), site) for key in ("type", "mode", "ttl")
    )
    kind = mode if kind is ABSENT else kind
    unset = getattr(logic.single(run, ttl), "value", 0) in (None, ...)
    return (
        "" if kind is ABSENT else text.string(run, kind),
        "" if unset else text.string(run, ttl),
        True,
    )


def on(causes: Causes, record: Map, stored: bool, **fields: Any) -> list[Marker]:
    """The markers in a block, tool or message."""
    run, found = causes.run, list[Marker]()
    run.touch(record)
    for key, value in list(record.entries.items()):
        if not marker_form(key):
            continue
        writes = record.writes.get(key) or [Write(record.site, record.site, frozenset(), ())]
        by_line = list({write.key: write for write in writes}.values())
        # One block holds one marker, but each line may mark other blocks of a stretch.
        is_shared = len(by_line) > 1 and sequences.repeats(run, run.context.guard - causes.base)
        for write in by_line if is_shared else writes[-1:]:
            # Each time that a line runs, it makes a site of its own.
            act = causes.acts.setdefault(id(write.key), (len(causes.acts) + 1, write))[0]
            own = logic.reduce(run, write.guard, run.context.guard) if is_shared else ALWAYS
            with run.within(guard=run.context.guard | (own or ALWAYS)):
                for guard, option in logic.options(run, value) if own is not None else ():
                    with run.within(guard=run.context.guard | guard):
                        count = _count(causes, record, write, option, stored)
                        marked = {"key": key, "on_last": record in run.ends.last, **fields}
                        marked |= {"act": act, "copied": _is_copied(option)}
                        found += _written(causes, write, option, count, marked)
    return found


def _is_copied(value: Value) -> bool:
    """As it is, or with its lifetime changed."""
    via = via_of(value.rest if type(value) is Map else value)
    return isinstance(via, Entry) and bool(marker_form(via.key))


def _written(
    causes: Causes, write: Write, value: Value, count: Count, fields: dict[str, Any]
) -> Iterator[Marker]:
    run = causes.run
    bound = _bound(run, (run.context.guard | write.guard) - causes.base)
    entry = next((loop.entry for loop in write.loops if not loop.sends), run.context.guard)
    conditional = causes.is_conditional(entry)
    spelled = write.spelled or write
    fields = {"key_span": spelled.key.span, "spelled": site_of(spelled).span, **fields}
    for marker in described(causes, value, site_of(write), **fields):
        if bound:  # the tests of its items hold for some of them, and rule nothing out
            marker = replace(marker, guard=causes.closed(entry), conditional=conditional)
        yield replace(
            marker,
            count="some" if bound and count != "piles up" else count,
            bound=bound.most if bound else 1,
            bounded_by=bound.test if bound and bound.most > 1 else None,
            picks=bound.picks if bound else (),
            loop=write.loops[-1].site.span if write.loops else None,
            options=causes.closed(entry) if conditional else frozenset(),
        )


def may_be_empty(run: Run, block: Map, content: Value, role: str | None) -> bool:
    """Whether a marked block's text can be "", or is a reply's that was put into a new block."""
    writes = [
        w for key in block.entries if marker_form(key) for w in block.writes.get(key, [])[-1:]
    ]
    with run.within(guard=run.context.guard.union(*(write.guard for write in writes))):
        cases = [option for _, option in logic.options(run, content)]
        tests = (run.condition_of(n).value for n in logic.tests(run, run.context.guard))
        asked = (
            u for t in tests if t and not isinstance(via_of(t), TypeTest) for u in ancestry(run, t)
        )
        is_wrapped = role not in ("user", "system") and block.rest is None
        return any(
            constant(case, str) == "" or (is_wrapped and latest_turn.is_copied_text(case))
            for case in cases
        ) and not any(unknown in cases for unknown in asked)


def stays_on_tool(run: Run, tool: Map) -> bool:
    """Whether the last of the stored tools is marked in place, while other code adds more."""
    writes = [w for key, own in tool.writes.items() if marker_form(key) for w in own[-1:]]
    if not (writes and tool.kept and tool.rest) or {tool, tool.rest}.isdisjoint(run.ends.last):
        return False
    grows = not run.added_by_others.isdisjoint(ancestry(run, tool.rest))
    return grows and not _is_kept_in_check(run, writes[0])


def site_of(write: Write) -> Site:
    """The key, with the value if that stands beside it."""
    key, value = write.key, write.value
    is_beside = key.module is value.module and 0 <= value.start - key.end < 8
    return key.between(key.start, value.end) if is_beside else key


def _count(causes: Causes, record: Map, write: Write, value: Value, stored: bool) -> Count:
    run = causes.run
    guard = run.context.guard - causes.base
    repeating = sequences.repeats(run, guard)
    if _is_copied(value) or (type(value) is Unknown and value.call is None):
        return "some" if repeating else "one"  # passed on from input that is not known
    bounded = _is_bounded(run, guard | (write.guard - causes.base), write)
    if repeating:
        kinds = {run.condition_of(literal).kind for literal in sequences.repeats(run, write.guard)}
        rehearsed = any(loop.rehearsal for loop in write.loops)
        if rehearsed and record.kept and not _is_kept_in_check(run, write):
            return "piles up"
        # Outside a loop, a test of something that a loop found does not make a marker repeat.
        # Under `if items:`, a loop's items no longer show that they repeat.
        loops = (loop for loop in write.loops if not loop.over_indices)
        endless = any(loop.repeating or sequences.repeats(run, loop.entry) for loop in loops)
        return "unbounded" if kinds and endless and not (bounded or rehearsed) else "some"
    # What the sending loop writes, its rehearsal has shown.
    lasting = record.kept and stored and not any(loop.sends for loop in write.loops)
    lasting = lasting and (causes.has_older_turns or not (causes.loop and causes.loop.sends))
    is_new = write.loops == () or not bounded
    if lasting and is_new and not _is_set_up(record) and not _is_kept_in_check(run, write):
        return "piles up"
    return "some" if bounded and write.loops else "one"


def _is_set_up(block: Map) -> bool:
    """Whether the constructor of a long-lived object made it, and so only once."""
    born = block.born
    is_lasting = born.lifetime is not Lifetime.REQUEST
    return is_lasting and any(scope.name == "__init__" for scope in born.functions[-1:])


def _bound(run: Run, guard: Guard) -> _Bound | None:
    """How many items a slice, a countdown or a set of indices lets through."""
    bounds = [_Bound(run.condition_of(literal).bound or 0) for literal in guard if literal > 0]
    for number in logic.tests(run, logic.reduce(run, guard, frozenset()) or guard):
        test = run.condition_of(number).site.span
        match via_of(run.condition_of(number).value):
            case Counter(initial=int(start)):
                bounds.append(_Bound(int(start), test))  # a flag counts too, and is a bool
            case Comparison(symbol="in", left=Unknown(via=Position()), right=Seq() as indices):
                picks = tuple((i.added_at or indices.site).span for i in _together(indices.items))
                bounds.append(_Bound(len(picks), test, picks))
            case (
                Comparison(
                    left=Unknown(via=Counter(initial=int(start))), right=Const(value=int(end))
                ) as count
            ):
                if count.symbol == "==" and start == end:
                    continue
                toward_zero = start > end and count.symbol in (">=", "<")
                inclusive = toward_zero or (start < end and count.symbol in ("<=", ">"))
                bounds.append(_Bound(abs(end - start) + inclusive, test))
    return min((bound for bound in bounds if bound.most), key=lambda b: b.most, default=None)


def _together(indices: list[Item]) -> Iterator[Item]:
    """Each that can go with those before it. Two searches of one list find different items."""
    known = ALWAYS
    for item in indices:
        if compatible(item.guard, known):
            known |= item.guard
            yield item


def _is_kept_in_check(run: Run, write: Write) -> bool:
    """Whether old markers are ever removed, or are counted before one is added."""
    if any(marker_form(key) for key in run.removed_keys) or _is_counted(run, write):
        return True
    rehearsed_in = (loop.frame.scope.place for loop in write.loops if loop.rehearsal)
    if not run.limits and any(run.graph.removes_markers(*place) for place in rehearsed_in):
        return False  # what removes them has been run on this one, and has passed it over
    scopes = {write.key.module.scope_at(write.key.start), *run.context.functions}
    return any(run.graph.removes_markers(*place) for place in sorted(s.place for s in scopes))


def _is_counted(run: Run, write: Write) -> bool:
    tests = (run.condition_of(number).value for number in logic.tests(run, write.guard))
    compared = [test.left for test in map(via_of, tests) if isinstance(test, Comparison)]
    # A helper that has been run leaves its counter, and one that has not leaves its call.
    counters = (u for value in compared for u in ancestry(run, value) if type(u.via) is Counter)
    helpers = {counter.site.module.scope_at(counter.site.start) for counter in counters}
    if any(map(_names_marker, helpers - {write.key.module.scope_at(write.key.start)})):
        return True
    queue = [value for value in compared if type_of(value) is Type.INT]
    for value in islice(queue, limits.ANCESTORS):
        if type(value) is Func and _names_marker(value.scope):
            return True
        queue += value.inputs if type(value) is Lazy else getattr(value, "deps", ())
    return False


def _names_marker(scope: Scope) -> bool:
    return any(marker_form(ir.string(node) or "") for node in scope.nodes)


def _is_bounded(run: Run, guard: Guard, write: Write) -> bool:
    """Whether something on the way to the marker may let only a few items through."""
    loops = [loop for loop in write.loops if loop.repeating and not loop.sends]
    if len(loops) > 1 and not loops[-1].exits:  # a few lists, each of any length, have no bound
        guard = frozenset(n for n in guard - loops[-1].entry if _tells_apart(run, n, loops[-1]))
    elif any(loop.exits for loop in loops):
        return True
    if any(literal > 0 and run.condition_of(literal).kind == "some" for literal in guard):
        return True
    literals, known = logic.reduce(run, guard, ALWAYS) or guard, dict[int, bool]()
    return any(_keeps_few(run, literal, known) for literal in literals)


def _tells_apart(run: Run, literal: int, loop: Loop) -> bool:
    """A message's flag holds for all of its parts, wherever it is tested."""
    values = [run.condition_of(number).value for number in logic.tests(run, (literal,))]
    if not values or any(type(value) is not Unknown for value in (*values, *loop.items)):
        return True
    behind = (unknown for value in values for unknown in ancestry(run, value or ABSENT))
    return any(u in loop.items or isinstance(u.via, Position | Counter) for u in behind)


def _keeps_few(run: Run, literal: int, known: dict[int, bool]) -> bool:
    if literal not in known:  # conditions share their parts
        known[literal] = False
        known[literal] = _filters_to_few(run, literal, known)
    return known[literal]


def _filters_to_few(run: Run, literal: int, known: dict[int, bool]) -> bool:
    """Leaving out the items that pass a test of their own keeps any number of them."""
    condition = run.condition_of(literal)
    if type(outcome := condition.outcome) is int and outcome != abs(literal):
        return _keeps_few(run, outcome if literal > 0 else -outcome, known)
    if condition.kind == "all":
        if literal > 0:
            return any(_keeps_few(run, part, known) for part in condition.literals)
        return all(_keeps_few(run, -part, known) for part in condition.literals)
    if condition.kind != "test" or type(outcome) is bool or not _selects(run, abs(literal)):
        return False
    behind = ancestry(run, condition.value or ABSENT)
    return literal > 0 or any(isinstance(u.via, Position | Counter | Pick) for u in behind)


def _selects(run: Run, number: int) -> bool:
    """Whether a test may hold for only a few items, as against any number of them."""
    value = run.condition_of(number).value
    if type(value) is not Unknown:
        callee = value.inputs[0] if type(value) is Lazy and value.is_call else None
        return type(value) is Lazy and getattr(callee, "name", "") != "builtins.isinstance"
    match value.via:
        case Pick():
            return True
        case TypeTest() | Element() | Entry(key="content" | "text") | Member(name="content"):
            return False
        case Comparison(symbol="==", right=Const(value=word)) if word in (*_EVERY_TURN, None):
            return False
        case Comparison(left=Unknown(via=Length()), right=Const()):
            return False
        case Comparison(symbol="in", left=Const(value="content" | "text" | "role")):
            return False
    return any(isinstance(u.via, Element | Position | Counter) for u in ancestry(run, value))
