"""The state of one evaluation, and the deferring and forcing of work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import field
from msgspec.structs import replace

from prefixlint.evaluate import limits
from prefixlint.evaluate.values import (
    Choice,
    Context,
    Frame,
    Item,
    Lazy,
    Map,
    Mutable,
    Native,
    Obj,
    Origin,
    Seq,
    Site,
    Time,
    Unique,
    Unknown,
    Value,
    keep,
    leaves,
    settled,
)
from prefixlint.hints import SourceRow
from prefixlint.project.module import Module, Scope
from prefixlint.project.project import Project
from prefixlint.prompt.request import CauseKind, Guard
from prefixlint.syntax.ir import Node


class Condition(Unique):
    """One branch point.

    Kinds: `test` of `value`; `all` of `literals`; `many`, a stretch that repeats; `earlier`, the
    turns of previous requests; `variant`, one of several subclasses or callers; `some`, an item
    that may not exist; `error`, an exception handler.
    """

    kind: str
    site: Site
    value: Value | None = None
    literals: Guard = frozenset()
    excluded_by: set[int] = field(default_factory=set)  # literals that make it false
    implied: Guard | None = None
    worked_out: bool = False  # its deferred value has been looked at
    outcome: bool | int | None = None  # once worked out: known, or the same as another literal


class ModuleState(Unique):
    """The globals of a module, of which only those that are asked for get evaluated."""

    module: Module
    serial: int
    names: dict[str, Value] = field(default_factory=dict)
    started: set[int] = field(default_factory=set)


class Run:
    def __init__(self, project: Project, sources: dict[str, SourceRow], allowance: int) -> None:
        self.project, self.sources = project, sources
        self.source_names = {n.rpartition(".")[2] for n, row in sources.items() if not row.source}
        self.context = Context()
        self.frame: Frame
        self.sends = True  # the starting point sends a request, and does not merely build one
        self.captured = False  # the request has been read, at least once
        self.steps = 0
        self.aside = 0  # of those, on budgets of their own
        self.allowance = allowance
        self.reserve = 0
        self.deadline = allowance  # for the running call, in `own_steps`
        self.ceiling = allowance  # past this, no further function is entered
        self.steps_in: Counter[Scope] = Counter()
        self.loaded = 0
        self.spent_on = {"effects": 0, "conditions": 0, "probes": 0, "causes": 0}
        self.limits: dict[str, None] = {}
        self.conditions: list[Condition] = []
        self.literals: dict[Any, int] = {}
        self.modules: dict[str, ModuleState] = {}
        self.memo: dict[Any, Any] = {}
        self.removed_keys: set[Any] = set()
        self.stored = False  # the running loop has reached an item of a stored history
        self._since: dict[str, int] = {}  # when the work on each of those budgets began
        self._clock = 0

    def site(self, node: Node) -> Site:
        return Site(self.frame.module, node[1], node[2])

    def now(self) -> Time:
        self._clock += 1
        return (*self.context.time, self._clock)

    @property
    def own_steps(self) -> int:
        return self.steps - self.aside

    @property
    def exhausted(self) -> bool:
        if self.steps < self.allowance:
            return False
        self.limits["evaluation steps"] = None
        return True

    def draw_reserve(self) -> None:
        """Make sure of some steps for the request itself, whatever the way to it has cost."""
        self.allowance = max(self.allowance, self.steps + self.reserve)
        self.ceiling = self.deadline = self.allowance
        self.reserve = 0

    def spent(self, budget: str, site: Site, *deps: Value) -> Unknown:
        self.limits[budget] = None
        return self.unknown(site, f"the limit on {budget} was reached", *deps, carries=True)

    def unknown(self, site: Site, reason: str, *deps: Value, **fields: Any) -> Unknown:
        return Unknown(site, self.context, reason, deps, **fields)

    def derived(self, site: Site, *deps: Value, **fields: Any) -> Unknown:
        """The result of an operation that is not modelled in detail."""
        fields.setdefault("carries", True)
        return Unknown(site, self.context, "", deps, pure=True, **fields)

    def origin(self, kind: CauseKind, what: str, site: Site, **fields: Any) -> Origin:
        fields.setdefault("lifetime", self.context.lifetime)
        return Origin(kind, what, site, self.context, **fields)

    def seq(self, site: Site, values: Any = (), kind: str = "list") -> Seq:
        return Seq(site, self.context, [Item(value) for value in values], kind)

    def map(self, site: Site, entries: Any = ()) -> Map:
        return Map(site, self.context, dict(entries))

    def condition(self, kind: str, site: Site, **fields: Any) -> int:
        self.conditions.append(Condition(kind, site, **fields))
        return len(self.conditions)

    def condition_of(self, literal: int) -> Condition:
        return self.conditions[abs(literal) - 1]

    def assume(self, guard: Guard) -> None:
        self.context = replace(self.context, guard=guard)

    @contextmanager
    def within(self, frame: Frame | None = None, **changes: Any) -> Iterator[None]:
        saved = self.context, getattr(self, "frame", frame)
        self.context = replace(self.context, **changes)
        self.frame = frame or self.frame
        try:
            yield
        finally:
            self.context, self.frame = saved  # type: ignore[assignment]

    def defer(self, site: Site, thunk: Callable[[], Value], *inputs: Value) -> Lazy:
        return Lazy(site, replace(self.context, time=self.now()), thunk, None, inputs)

    def force(self, value: Value) -> Value:
        """Do the deferred work. The result is anything but a `Lazy`."""
        while type(value) is Lazy:
            if value.result is None:
                if value.thunk is None:
                    return self.unknown(value.site, "it depends on itself")
                if self.exhausted:  # the work stays undone, for the reserve to pay for
                    return self.spent("evaluation steps", value.site)
                thunk, value.thunk = value.thunk, None
                self._evaluate(value, thunk)
            assert value.result is not None
            if value.pending:
                entries, value.pending = value.pending, []
                for effect, path in entries:
                    self.attach(effect, value.result, path)
            value = value.result
        return value

    def _evaluate(self, lazy: Lazy, thunk: Callable[[], Value]) -> None:
        saved = self.context, self.frame
        self.context = lazy.born
        self.steps += 1
        try:
            result = thunk()
            lazy.result = result if settled(result) is not lazy else self.derived(lazy.site)
            if lazy.kept:
                keep(lazy.result)
        except RecursionError:
            lazy.result = self.spent("nesting", lazy.site)
        finally:
            self.context, self.frame = saved

    def attach(self, effect: Lazy, target: Value, path: tuple[str, ...] = ("*",)) -> None:
        """Note that `effect` may change `target`, so that it runs before the next look at it."""
        target = settled(target)
        if target is effect:
            return
        if isinstance(target, Choice):
            for option in leaves(target) if len(path) < limits.CALL_DEPTH else ():
                self.steps += 1
                if not self.exhausted:
                    self.attach(effect, option, path)
        elif type(target) is Native:
            for held in target.data if type(target.data) is tuple else (target.data,):
                if isinstance(held, Seq | Map):
                    held.pending.append((effect, path))
        elif isinstance(target, Mutable) and not (type(target) is Obj and path == ("*",)):
            target.pending.append((effect, path))
            if type(target) is Lazy and target.owner is not None:
                self.attach(effect, target.owner, (target.key, *path))
            elif type(target) is Lazy and "[]" in path and "~" not in path:
                # A shallow copy shares its items with what it was made from.
                for source in target.inputs:
                    self.attach(effect, source, ("~", *path))
            elif type(target) is Unknown and target.shape is not None:
                target.shape.pending.append((effect, path))

    def touch(
        self, value: Mutable, wanted: Callable[[Lazy, tuple[str, ...]], bool] | None = None
    ) -> None:
        """Run the calls made so far that may have changed the value."""
        if not value.pending:
            return
        now = self.now()
        while True:
            value.pending = [e for e in value.pending if e[0].thunk or e[0].result is None]
            due = [
                effect
                for effect, path in list(value.pending)
                if effect.thunk
                and effect.born.time < now
                and (wanted is None or wanted(effect, path))
            ]
            if not due:
                return
            for effect in sorted(due, key=lambda lazy: lazy.born.time):
                if not self.afford("effects", limits.STEPS_FOR_EFFECTS, effect):
                    return

    def afford(self, purpose: str, allowance: int, value: Value, whole: bool = False) -> bool:
        """Evaluate on a budget of its own, which cannot starve the prompt's text."""
        running = self.steps - self._since.get(purpose, self.steps)
        if self.spent_on[purpose] + running >= allowance or self.exhausted:
            self.limits[f"steps for {purpose}"] = None
            return False
        steps, aside, outermost = self.steps, self.aside, purpose not in self._since
        self._since.setdefault(purpose, steps)
        if whole:
            self.force(value)
        elif type(value) is Lazy and (thunk := value.thunk):
            value.thunk = None
            self._evaluate(value, thunk)
        if outermost:
            self.spent_on[purpose] += self.steps - self._since.pop(purpose)
        self.aside = aside + self.steps - steps
        return True
