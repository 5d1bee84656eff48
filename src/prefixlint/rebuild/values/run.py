"""The state of one evaluation, and the deferring and forcing of work."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import neg
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from prefixlint.findings import Span
from prefixlint.flow.graph import Caller, Graph, Writer
from prefixlint.hints import SourceRow
from prefixlint.prompt.request import Cause, CauseKind, Guard, Lifetime
from prefixlint.rebuild.values import limits
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    Call,
    Choice,
    Class,
    Const,
    Context,
    Frame,
    Func,
    Gap,
    Item,
    Lazy,
    Map,
    ModuleRef,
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
    Written,
    keep,
    leaves,
    settled,
)
from prefixlint.source.module import Module, Place, Scope
from prefixlint.source.project import Project
from prefixlint.source.syntax.ir import Node

if TYPE_CHECKING:
    from prefixlint.rebuild.values.hooks import Interpreter, Library

# `test` of a value; `all` of some literals; `many`, a stretch that repeats; `earlier`, the turns of
# previous requests; `variant`, one of several subclasses, callers or writers; `some`, an item that
# may not exist; `unplaced`, one whose place is not known; `error`, an exception handler.
ConditionKind = Literal["test", "all", "many", "earlier", "variant", "some", "unplaced", "error"]


class Condition(Unique):
    """One branch point."""

    kind: ConditionKind
    site: Site
    value: Value | None = None
    literals: Guard = frozenset()
    excluded_by: set[int] = field(default_factory=set)  # literals that make it false
    completes: list[int] = field(default_factory=list)  # each `all` whose newest part it is
    implied: Guard | None = None
    parts: frozenset[int] | None = None  # the conditions of `literals`, without their signs
    worked_out: bool = False  # its deferred value has been looked at
    outcome: bool | int | None = None  # once worked out: known, or the same as another literal
    bound: int | None = None  # the most items that a stretch stands for


class Setters(Mutable):
    """The calls that write one global. Those that are `pending` rebind it."""

    rebinds: dict[tuple[str, int, int], bool]  # by the path and extent of each call
    seen: int = 0  # how many of the run's call statements have been looked at


class ModuleState(Unique):
    """The globals of a module, of which only those that are asked for get evaluated."""

    module: Module
    serial: int
    names: dict[str, Value] = field(default_factory=dict)
    started: set[int] = field(default_factory=set)  # positions of top-level statements
    effects: dict[int, list[Value]] = field(default_factory=dict)  # the calls of each of those
    aged: set[str] = field(default_factory=set)  # names whose writers have been considered
    setters: dict[str, Setters] = field(default_factory=dict)
    starring: set[str] = field(default_factory=set)  # names being sought in star imports


class Ends(Unique):
    """Which items were picked from which end of a list."""

    last: set[Value] = field(default_factory=set)  # by the index -1
    recent: dict[Value, Guard] = field(default_factory=dict)  # by any negative one, under a filter
    counts: dict[Value, int] = field(default_factory=dict)  # how far back that index was
    scanned_back: set[Value] = field(default_factory=set)
    first_tests: set[int] = field(default_factory=set)  # only the first to pass these was taken


class Setup(Unique):
    """What all the runs on a project share."""

    project: Project
    graph: Graph
    sources: Mapping[str, SourceRow]
    interpreter: Interpreter
    library: Library


class _Restoring(Struct, gc=False):
    """Generators under `contextmanager` would take a twentieth of a run."""

    run: Run
    context: Context
    frame: Frame

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.run.context, self.run.frame = self.context, self.frame


class _Purposed(Struct, gc=False):
    run: Run
    outer: Purpose

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.run.switch(self.outer)


class Run:
    def __init__(
        self, setup: Setup, frame: Frame, path: Iterable[Place], data: Iterable[Cause]
    ) -> None:
        self.path = frozenset(path)  # the functions that the candidates run through
        self.data: dict[Span, list[Cause]] = {cause.place: [cause] for cause in data}
        # Under what each branch of those functions was taken, and each dump was given a mapping.
        self.reached: dict[Site, list[Guard]] = {}
        self.project, self.graph, self.sources = setup.project, setup.graph, setup.sources
        self.own_sources = [(name, row) for name, row in self.sources.items() if not row.source]
        self.interpreter, self.library = setup.interpreter, setup.library
        self.context, self.frame = Context(), frame
        self.sends = True  # the sink sends a request, and does not merely build one
        self.captured = False  # the request has been read, at least once
        self.script: Module | None = None  # it sends from its top level
        self.stored = False  # the running loop has reached an item of a stored history
        self.seeded: Lifetime | None = None  # how often `random` is given a fixed seed
        self.removed_keys: set[object] = set()
        self.marked: dict[Map, Site | None] = {}  # each given a marker, and where it lost it
        self.ends = Ends()
        self.reads: dict[Value, list[Lazy]] = {}  # the subscripts of each value that were put off
        self.added_by_others: set[Value] = set()  # what stands for that in a stored list
        self.call_statements: list[Lazy] = []

        self.deferred: list[Lazy] = []  # these three are kept for `teardown.py`
        self.frames = [frame]
        self.unknowns: list[Unknown] = []

        self.steps = 0
        self.limits: dict[str, None] = {}  # what ran out or was skipped
        self.lent: dict[Value, str] = {}  # to a library's function, which may have changed it
        self.has_skipped = False  # a change that no value shows to be missing was not made
        self.purpose = Purpose.WAY
        self._spent = dict.fromkeys(Purpose, 0)
        self._since = self._clock = 0
        self._deadline = limits.STEPS

        self.conditions: list[Condition] = []
        self.repeating: set[int] = set()  # the conditions that stand for stretches
        self.worked_through: set[int] = set()  # the conditions that hold no test still put off
        self.literals: dict[object, int] = {}  # of the conditions, by what they were made for
        self.rivals: dict[Value, list[int]] = {}  # the tests of one value against constants
        self.comparisons: dict[tuple[object, ...], Unknown] = {}
        self.anywhere = 0  # the literal of items that have no fixed place, once there is one

        self.modules: dict[str, ModuleState] = {}
        # Effects on `module.name`, which wait for the next read of that name from outside.
        self.member_effects: dict[tuple[str, str], list[tuple[Lazy, tuple[str, ...]]]] = {}
        self.definitions: dict[Scope, Func | Class | None] = {}
        self.externals: dict[str, Unknown] = {}
        self.settings: dict[tuple[str, Site], Unknown] = {}
        self.known_templates: set[Site] = set()  # the calls that have filled one
        self.files: dict[str, str] = {}  # the path of each text that was read
        self.probe_depth = 0
        self.probed_calls: dict[tuple[Scope, Caller], list[tuple[Call, Context]]] = {}
        self.probed_writes: dict[Writer | tuple[Place, str], list[Written]] = {}

    def site(self, node: Node) -> Site:
        return Site(self.frame.module, node.start, node.end)

    def now(self) -> Time:
        self._clock += 1
        return (*self.context.time, self._clock)

    @property
    def exhausted(self) -> bool:
        more = (limits.ON_PATH - 1) * limits.STEPS if self.context.on_path else 0
        if self.steps < self._deadline + more:
            return False
        self.limits[self.purpose] = None
        return True

    def has_steps_for(self, purpose: Purpose) -> bool:
        """For work that is off the path."""
        running = self.steps - self._since if purpose is self.purpose else 0
        if self._spent[purpose] + running < limits.STEPS:
            return True
        self.limits[purpose] = None
        return False

    def is_on_path(self, place: Place) -> bool:
        """A function that writes markers is on every path."""
        return place in self.path or self.graph.adds_markers(*place)

    def working_on(self, purpose: Purpose) -> _Purposed:
        """For a `with` statement."""
        return _Purposed(self, self.switch(purpose))

    def switch(self, purpose: Purpose) -> Purpose:
        self._spent[self.purpose] += self.steps - self._since
        outer, self.purpose, self._since = self.purpose, purpose, self.steps
        self._deadline = self.steps + limits.STEPS - self._spent[purpose]
        return outer

    def spent(self, budget: str, site: Site, *deps: Value) -> Unknown:
        self.limits[budget] = None
        reason = f"the limit on {budget} was reached"
        return self.unknown(site, reason, *deps, carries=True, via=Gap())

    def take_skipped(self) -> bool:
        """Whether a change to some list, dict or text was left out since this was last asked."""
        has_skipped, self.has_skipped = self.has_skipped, False
        return has_skipped

    def unknown(self, site: Site, reason: str, *deps: Value, **fields: Any) -> Unknown:
        self.unknowns.append(value := Unknown(site, self.context, reason, deps, **fields))
        return value

    def derived(self, site: Site, *deps: Value, **fields: Any) -> Unknown:
        """The result of an operation that is not modelled in detail."""
        fields.setdefault("carries", True)
        self.unknowns.append(value := Unknown(site, self.context, "", deps, pure=True, **fields))
        return value

    def origin(self, kind: CauseKind, what: str, site: Site, **fields: Any) -> Origin:
        fields.setdefault("lifetime", self.context.lifetime)
        return Origin(kind, what, site, self.context, **fields)

    def seq(self, site: Site, values: Iterable[Value] = (), kind: str = "list") -> Seq:
        return Seq(site, self.context, [Item(value) for value in values], kind)

    def map(self, site: Site, entries: Any = ()) -> Map:
        return Map(site, self.context, dict(entries))

    def condition(self, kind: ConditionKind, site: Site, **fields: Any) -> int:
        self.conditions.append(Condition(kind, site, **fields))
        if kind in ("many", "earlier"):
            self.repeating.add(len(self.conditions))
        return len(self.conditions)

    def condition_of(self, literal: int) -> Condition:
        return self.conditions[abs(literal) - 1]

    def assume(self, guard: Guard) -> None:
        self.context = replace(self.context, guard=guard)

    def within(
        self, frame: Frame | None = None, context: Context | None = None, **changes: Any
    ) -> _Restoring:
        """For a `with` statement."""
        saved = _Restoring(self, self.context, self.frame)
        self.context = replace(context or self.context, **changes)
        if frame is not None:
            self.frame = frame
            self.frames.append(frame)
        return saved

    def defer(self, site: Site, thunk: Callable[[], Value], *inputs: Value) -> Lazy:
        self._clock += 1
        born = replace(self.context, time=(*self.context.time, self._clock))
        self.deferred.append(lazy := Lazy(site, born, thunk, None, inputs))
        return lazy

    def force(self, value: Value) -> Value:
        """Do the deferred work. The result is anything but a `Lazy`."""
        while type(value) is Lazy:
            if value.result is None:
                if value.thunk is None:
                    return self.unknown(value.site, "it depends on itself")
                if self._is_spent_for(value):
                    return self.spent(self.purpose, value.site)
                self._evaluate(value)
            assert value.result is not None
            if value.pending:
                entries, value.pending = value.pending, []
                for effect, path in entries:
                    self.attach(effect, value.result, path)
            value = value.result
        return value

    def _is_spent_for(self, lazy: Lazy) -> bool:
        if self.steps < self._deadline:
            return False
        with self.within(on_path=self.context.on_path and lazy.born.on_path):
            return self.exhausted

    def _evaluate(self, lazy: Lazy) -> None:
        thunk, lazy.thunk = lazy.thunk, None
        if thunk is None:
            return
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
        while type(target) is Lazy and target.result is not None:
            target = target.result
        if type(target) is Lazy:
            if target is effect:
                return
            target.pending.append((effect, path))
            if target.owner is not None:
                self.attach(effect, target.owner, (target.key, *path))
            elif "[]" in path and "~" not in path:
                # A shallow copy shares its items with what it was made from.
                for source in target.inputs:
                    self.attach(effect, source, ("~", *path))
        elif type(target) is Unknown:
            target.pending.append((effect, path))
            if target.shape is not None:
                target.shape.pending.append((effect, path))
        elif type(target) is Choice:
            for option in leaves(target) if len(path) < limits.CALL_DEPTH // 2 else ():
                self.steps += 1
                if self.exhausted:
                    self.has_skipped = True
                elif type(option) is not Const:
                    self.attach(effect, option, path)
        elif type(target) is Obj:
            if path != ("*",):
                target.pending.append((effect, path))
        elif type(target) is Seq or type(target) is Map or type(target) is Setters:
            target.pending.append((effect, path))
        elif type(target) is Native:
            for held in target.data if type(target.data) is tuple else (target.data,):
                if isinstance(held, Seq | Map):
                    held.pending.append((effect, path))
        elif type(target) is ModuleRef and len(path) > 1:
            self.member_effects.setdefault((target.path, path[0]), []).append((effect, path[1:]))

    def touch(
        self, value: Mutable, wanted: Callable[[Lazy, tuple[str, ...]], bool] | None = None
    ) -> None:
        """Run the calls made so far that may have changed the value."""
        if not value.pending:
            return
        now, passed_over = self.now(), set[Lazy]()
        opposites = set(map(neg, self.context.guard))
        while not self.exhausted:
            value.pending = waiting = [
                e for e in value.pending if e[0].thunk or e[0].result is None
            ]
            due = [
                effect
                for effect, path in waiting.copy()
                if effect.thunk
                and effect.born.time < now
                and effect not in passed_over
                and opposites.isdisjoint(effect.born.guard)
                and (wanted is None or wanted(effect, path))
            ]
            if not due:
                return
            for effect in sorted(due, key=lambda lazy: lazy.born.time):
                if effect.is_write:
                    self._evaluate(effect)
                elif self.has_steps_for(Purpose.EFFECTS) or self._leads_to_path(effect):
                    with self.working_on(Purpose.EFFECTS):
                        self._evaluate(effect)
                elif self.purpose is Purpose.TOOLS and self.has_steps_for(Purpose.TOOLS):
                    self._evaluate(effect)  # the history has used up the steps for effects
                else:
                    passed_over.add(effect)
                    self.has_skipped = True
        self.has_skipped = True

    def _leads_to_path(self, effect: Lazy) -> bool:
        call = effect.site
        caller = call.module.scope_at(call.start).place
        callees = self.graph.callees(*caller, call.start, call.end) if effect.is_call else []
        return effect.born.on_path and (not callees or any(map(self.is_on_path, callees)))
