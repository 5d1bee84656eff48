"""Branch conditions, and values that depend on them.

A verdict is `True`, `False`, or a literal: the signed id of a condition that is not known.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import neg

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import limits
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    FALSE,
    TRUE,
    Choice,
    Comparison,
    Const,
    Lazy,
    Map,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    settled,
)
from prefixlint.rebuild.values.run import Condition, Run

_FEW = 3
Verdict = bool | int
Options = list[tuple[Guard, Value]]


def negate(verdict: Verdict) -> Verdict:
    return not verdict if type(verdict) is bool else -verdict


def all_of(run: Run, literals: Guard) -> Verdict:
    if len(literals) <= 1:
        return next(iter(literals), True)
    if literals not in run.literals:
        opposites = set(map(neg, literals))
        if not opposites.isdisjoint(literals):
            return False
        newest = run.conditions[max(map(abs, literals)) - 1]
        run.conditions.append(Condition("all", newest.site, None, literals, opposites))
        run.literals[literals] = len(run.conditions)
        newest.completes.append(len(run.conditions))
    return run.literals[literals]


def both(run: Run, verdicts: Iterable[Verdict]) -> Verdict:
    literals = set()
    for verdict in verdicts:
        if verdict is False:
            return False
        if verdict is not True:
            literals.add(verdict)
    return all_of(run, frozenset(literals))


def either(run: Run, verdicts: Iterable[Verdict]) -> Verdict:
    opposites = set()
    for verdict in verdicts:
        if verdict is True:
            return True
        if verdict is not False:
            opposites.add(-verdict)
    return negate(all_of(run, frozenset(opposites)))


def expand(run: Run, literal: int) -> Guard:
    """The literal, with all that follows from it."""
    if literal < 0 or (condition := run.conditions[literal - 1]).kind != "all":
        return frozenset((literal,))
    if condition.implied is None:
        implied = (expand(run, part) for part in condition.literals)
        condition.implied = frozenset((literal,)).union(*implied)
    return condition.implied


def equality_of(run: Run, literal: int) -> tuple[Value, object] | None:
    """The two sides, where the condition is `unknown == constant`."""
    tested = run.conditions[abs(literal) - 1].value
    if type(tested) is Unknown and type(via := tested.via) is Comparison:
        if via.symbol == "==" and type(via.right) is Const:
            return via.left, via.right.value
    return None


def given(run: Run, literal: int, guard: Guard, nested: bool = False) -> Verdict:
    """What a guard says about a literal."""
    if literal in guard:
        return True
    if -literal in guard:
        return False
    condition = run.conditions[abs(literal) - 1]
    if not guard.isdisjoint(condition.excluded_by):
        return literal < 0
    if (parts := condition.literals) and guard:
        if parts <= guard:
            return literal > 0
        if not nested and len(parts) <= _FEW:
            all_hold = True
            for part in parts - guard:
                inner = run.conditions[abs(part) - 1]
                verdict = given(run, part, guard, True) if inner.excluded_by else part
                if verdict is False:
                    return literal < 0
                all_hold = all_hold and verdict is True
            if all_hold:
                return literal > 0
    return literal


def decide(run: Run, literal: int, purpose: Purpose = Purpose.CONDITIONS) -> Verdict:
    """Work out a condition that was put off."""
    condition = run.conditions[abs(literal) - 1]
    if condition.outcome is None:
        condition.outcome = abs(literal)
        if condition.kind == "all":
            condition.outcome = both(run, (decide(run, p) for p in sorted(condition.literals)))
        elif type(condition.value) is Lazy and run.has_steps_for(purpose):
            with run.working_on(purpose), run.within(on_path=False):
                run.force(condition.value)
            with run.within(guard=ALWAYS, time=condition.value.born.time):
                verdict = truth(run, run.force(condition.value), condition.site, True)
            condition.outcome = verdict if type(verdict) is bool else decide(run, verdict, purpose)
            condition.worked_out = True
    return condition.outcome if literal > 0 else negate(condition.outcome)


def may_hold(run: Run, guard: Guard, known: Guard) -> bool:
    """As `reduce`, with more steps for the tests that the usual budget left open."""
    while (left := reduce(run, guard, known)) and run.has_steps_for(Purpose.CAUSES):
        waiting = [
            (n, c)
            for n in tests(run, left, run.worked_through)
            if type((c := run.condition_of(n)).value) is Lazy and not c.worked_out
        ]
        if waiting:
            run.worked_through.clear()
        if not waiting or run.exhausted:
            break
        for number, condition in waiting:
            condition.outcome = None
            decide(run, number, Purpose.CAUSES)
        for condition in run.conditions:
            if condition.kind == "all" and type(condition.outcome) is not bool:
                condition.outcome = None
    return left is not None


def reduce(run: Run, guard: Guard, known: Guard, deciding: bool = True) -> Guard | None:
    """What is left of a guard where `known` holds. None if it cannot hold there."""
    left: set[int] = set()
    guard -= known
    if not guard:
        return guard
    run.steps += len(guard) >> 2
    conditions = run.conditions
    for literal in sorted(guard):
        if -literal in known:
            return None
        number = literal if literal > 0 else -literal
        condition = conditions[number - 1]
        verdict = given(run, literal, known) if known and condition.excluded_by else literal
        if deciding and verdict is not True and verdict is not False:
            outcome = condition.outcome
            if outcome != number or outcome is True:  # most stand for themselves
                verdict = decide(run, verdict)
                if verdict != literal and type(verdict) is not bool:
                    verdict = given(run, verdict, known)
        if verdict is not True:
            if verdict is False or -verdict in left:
                return None
            left.add(verdict)
    return frozenset(left)


def tests(run: Run, guard: Iterable[int], seen: set[int] | None = None) -> Iterator[int]:
    """The plain tests that a guard is built from, less those in `seen`, to which they are added."""
    conditions, seen = run.conditions, set() if seen is None else seen
    stack = sorted(set(map(abs, guard)) - seen)
    while stack:
        number = stack.pop()
        if number in seen:
            continue
        seen.add(number)
        condition = conditions[number - 1]
        outcome = condition.outcome
        if outcome is True or outcome is False:
            continue
        if outcome is not None and outcome != number and outcome != -number:
            stack.append(abs(outcome))
        elif condition.kind == "all":
            if condition.parts is None:
                condition.parts = frozenset(map(abs, condition.literals))
            if fresh := condition.parts - seen:
                stack += sorted(fresh)
        elif condition.kind == "test":
            yield number


def truth(run: Run, value: Value, site: Site, now: bool = False) -> Verdict:
    value = settled(value)
    if type(value) is Lazy:
        return _literal_for(run, value, site)
    if type(value) is Const:
        return value is not ABSENT and bool(value.value)
    if type(value) is Choice:
        return _truth_of_choice(run, value, site, now, {})
    if type(value) is Unknown:
        if value.shape is None:
            return value.volatile or _literal_for(run, value, site)
        if type(value.shape) is Seq and any(not item.guard for item in value.shape.items):
            return True
    elif type(value) is Seq or type(value) is Map:
        if value.pending and not now:
            container = value
            return truth(run, run.defer(site, lambda: container, value), site)
        run.touch(value)
        return _filled(run, value, site)
    elif type(value) is not Text or any(type(part) is str and part for part in value.parts):
        return True
    return _literal_for(run, value, site)


def _truth_of_choice(
    run: Run, value: Value, site: Site, now: bool, done: dict[Value, Verdict]
) -> Verdict:
    """Choices share their parts, so each is visited once."""
    value = settled(value)
    if type(value) is not Choice:
        return truth(run, value, site, now)
    if value not in done:
        done[value] = _literal_for(run, value, site) if len(done) > limits.ANCESTORS else True
        if done[value] is True:
            run.steps += len(done) > limits.ALTERNATIVES
            cases = [(g, _truth_of_choice(run, v, site, now, done)) for g, v in value.options]
            if any(verdict is not True for _, verdict in cases):
                done[value] = either(run, (both(run, (all_of(run, g), t)) for g, t in cases))
    return done[value]


def _literal_for(run: Run, value: Value, site: Site) -> int:
    if value not in run.literals:
        run.conditions.append(Condition("test", site, value))
        literal = run.literals[value] = len(run.conditions)
        if equality := equality_of(run, literal):
            rivals = run.rivals.setdefault(equality[0], [])
            for rival in rivals:
                run.condition_of(rival).excluded_by.add(literal)
            run.condition_of(literal).excluded_by.update(rivals)
            rivals.append(literal)
    return run.literals[value]


def _filled(run: Run, value: Seq | Map, site: Site) -> Verdict:
    if type(value) is Seq:
        guards = [item.guard for item in value.items]
    else:
        assert type(value) is Map
        if any(v is not ABSENT and type(v) is not Choice for v in value.entries.values()):
            return True
        if value.rest or value.entries:
            return _literal_for(run, run.derived(site, value, carries=False), site)
        guards = [item.guard for _, item in value.extra]
    return either(run, (all_of(run, guard) for guard in guards))


def as_value(verdict: Verdict) -> Value:
    if type(verdict) is bool:
        return TRUE if verdict else FALSE
    return Choice([(frozenset((verdict,)), TRUE), (frozenset((-verdict,)), FALSE)])


def same(first: Value, second: Value) -> bool:
    if type(first) is Const and type(second) is Const:
        return type(first.value) is type(second.value) and bool(first.value == second.value)
    return first is second


def choose(options: Options) -> Value:
    if not options:
        return ABSENT
    if all(same(options[0][1], value) for _, value in options[1:]):
        return options[0][1]
    return Choice(options)


def when(run: Run, guard: Guard, value: Value, otherwise: Value) -> Value:
    verdict = all_of(run, guard)
    if type(verdict) is bool:
        return value if verdict else otherwise
    if same(value, otherwise):
        return value
    return Choice([(guard, value), (frozenset((-verdict,)), otherwise)])


def variants(run: Run, site: Site, values: list[Value], keys: Sequence[object] = ()) -> Value:
    """One of several values that all occur. Those of the same key occur together."""
    options: Options = []
    others: Guard = ALWAYS
    for position, value in enumerate(values[:-1]):
        slot = ("variant", keys[position] if keys else len(run.conditions))
        if slot not in run.literals:
            run.literals[slot] = run.condition("variant", site)
        options.append((others | {run.literals[slot]}, value))
        others |= {-run.literals[slot]}
    return choose([*options, *((others, value) for value in values[-1:])])


def traced(run: Run, value: Value) -> Value:
    """Force a value, and go on to where an unknown one comes from, if that can be found."""
    if type(value) is Lazy:
        value = run.force(value)
    if type(value) is not Unknown or value.source is None:
        return value
    for _ in range(limits.ASIDE_DEPTH):
        if type(value) is not Unknown or value.source is None or value.shape is not None:
            break
        source = run.force(value.source)
        if source is ABSENT:
            value.source = None
            break
        entries, value.pending = value.pending, []
        for effect, path in entries:
            run.attach(effect, source, path)
        value = source
    return value


def options(run: Run, value: Value, most: int = limits.ALTERNATIVES, trace: bool = True) -> Options:
    """The concrete values that this may be here, each with what is left of its guard."""
    value = traced(run, value) if trace else run.force(value)
    if type(value) is not Choice:
        return [(ALWAYS, value)]
    found: Options = []
    places: dict[Value, int] = {}
    stack: Options = [(ALWAYS, value)]
    visits = 0
    while stack:
        guard, current = stack.pop()
        current = traced(run, current) if trace else run.force(current)
        run.steps += 1
        if type(current) is not Choice:
            if current in places:
                found[places[current]] = (merged(run, found[places[current]][0], guard), current)
            else:
                places[current] = len(found)
                found.append((guard, current))
            continue
        visits += 1
        if len(found) >= most or visits > 8 * most:
            site = run.condition_of(next(iter(current.options[0][0]), 1)).site
            run.limits["alternatives"] = None
            found.append((guard, run.unknown(site, "it has too many alternatives")))
            break
        known = run.context.guard | guard if guard else run.context.guard
        live, sure = [], None
        for own, option in current.options:
            if left := reduce(run, own, known):
                live.append((guard | left, option))
            elif left is not None and sure is None:
                sure = option
        stack += reversed(live) if sure is None else [(guard, sure)]
    if len(found) == 1:
        return [(ALWAYS, found[0][1])]
    return found or [(ALWAYS, ABSENT)]


def merged(run: Run, first: Guard, second: Guard) -> Guard:
    shared = first & second
    verdict = either(run, (all_of(run, first - shared), all_of(run, second - shared)))
    return shared if type(verdict) is bool else shared | {verdict}


def each(run: Run, value: Value, operation: Callable[[Value], Value]) -> Value:
    """Apply an operation to every alternative, under that alternative's guard."""
    if type(value := traced(run, value)) is not Choice:
        return operation(value)
    cases = options(run, value)
    if len(cases) == 1:
        return operation(cases[0][1])
    results = []
    for guard, option in cases:
        with run.within(guard=run.context.guard | guard):
            result = operation(option)
        if result is not ABSENT:
            results.append((guard, result))
    return choose(results)


def single(run: Run, value: Value | None) -> Value | None:
    """The value, if it has one alternative here or takes it from a setting's default."""
    if value is None:
        return None
    cases = options(run, value)
    found = cases[0][1] if len(cases) == 1 else None
    return single(run, found.default) if type(found) is Unknown and found.default else found
