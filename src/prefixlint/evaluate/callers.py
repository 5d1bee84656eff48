"""Who calls a function, and with what."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice

from prefixlint.evaluate import calls, chain, classes, limits, logic, names, objects, specimens
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import ABSENT, Call, Frame, Func, Link, Site, Unknown, Value
from prefixlint.project.module import Scope
from prefixlint.project.project import Project
from prefixlint.project.search import occurrences
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir

_RARE = 4  # a method that this few files define is taken to be meant wherever it is named
_LONG_NAME = 12
_STAMPS = ("now(", "today(", "ctime(", "strftime(", "uuid4(")
_PROBE_DEPTH = 3


def name_of(scope: Scope) -> str:
    return scope.parent.name if scope.name == "__init__" and scope.parent else scope.name


def find(
    project: Project, scope: Scope, stamped_first: bool = False
) -> Iterator[tuple[Scope, frozenset[str]]]:
    """The scopes that seem to use a function or class, likeliest first, with their names for it."""
    name, home = name_of(scope), scope.module.path
    if scope.parent is None or (name.startswith("__") and name.endswith("__")):
        return
    if scope.parent.is_function:
        yield scope.parent, frozenset((name,))
        return
    owner = scope.parent.name if scope.is_method else os.path.basename(home).partition(".")[0]
    related = set(project.files_with(owner, "mention"))
    paths = set(project.files_with(name, "use"))
    if not scope.is_method:
        paths.update(project.files_with(name, "alias"))
    common = len(project.files_with(name, "definition")) > _RARE
    if common and (len(paths) > limits.CALLER_FILES or name.startswith("_")):
        paths &= related | {home} if not name.startswith("_") else {home}

    def distance(path: str) -> tuple[object, ...]:
        shared = len(os.path.commonpath([path, home]))
        return path != home, path not in related, -shared, path

    # Only a few callers are followed, so those that read a clock or make an id go first.
    nearest = sorted(paths, key=distance)
    stamps = _STAMPS if stamped_first else ()
    searched = nearest[: limits.CALLER_FILES_SEARCHED]
    likely = [p for p in searched if any(w in project.text(p) for w in stamps)]
    found = {scope}
    for files, words in ((likely, stamps), (nearest, ("",))):
        for path in files[: limits.CALLER_FILES]:
            for user, spellings, spelling, offset in _mentions(project, path, name):
                wanted = user not in found and any(word in user.source for word in words)
                if wanted and _uses(user, spelling, offset):
                    found.add(user)
                    yield user, spellings


def _mentions(
    project: Project, path: str, name: str
) -> Iterator[tuple[Scope, frozenset[str], str, int]]:
    if not (module := project.module(path)):
        return
    aliases = [match[1] for _, match in occurrences(module.source, name, "alias")]
    for spelling in (name, *aliases):
        for offset, _ in occurrences(module.source, spelling, "use"):
            user = module.scope_at(offset)
            while user.is_class and user.parent:
                user = user.parent
            yield user, frozenset((name, *aliases)), spelling, offset


def _uses(scope: Scope, name: str, offset: int) -> bool:
    calls_here = (node for node in scope.calls if node[1] <= offset < node[2])
    parts = (part for node in calls_here for part in (node[3], *(a[1] for a in node[4])))
    return any(ir.last_name(part) == name for part in parts)


def define(run: Run, scope: Scope) -> None:
    """Run the code that defines a function or class."""
    parent = scope.parent
    if parent is None:
        return
    if parent.is_class:
        classes.of_scope(run, parent)
    elif parent.is_function:
        if (parent, "defining") not in run.memo and (outer := function_of(run, parent)):
            run.memo[parent, "defining"] = True
            saved, run.context = run.context, specimens.setup_context(run)
            outer = on_specimen(run, outer)
            calls.invoke(run, outer, stand_ins(run, outer, parent, None))
            run.context = saved
    else:
        names.global_value(run, scope.module, scope.name, (1 << 30) - 1, Site(scope.module, 0, 0))


def function_of(run: Run, scope: Scope) -> Func | None:
    if scope not in run.memo:
        define(run, scope)
    found = run.memo.get(scope)
    if type(found) is Func:
        return found
    # Its definition was not reached, so it goes without the variables around it.
    owner = classes.of_scope(run, scope.parent) if scope.is_method and scope.parent else None
    if scope.is_method and owner is None:
        return None
    return Func(scope, Frame(scope.module, scope.module.top, {}), owner)


def on_specimen(run: Run, function: Func) -> Func:
    """A method, bound to an instance whose construction was not seen."""
    cls, scope = function.owner, function.scope
    if cls is None:
        return function
    if cls.specimen is None:
        site = Site(scope.module, scope.node[9], scope.node[9] + len(scope.name))
        me = Unknown(site, specimens.setup_context(run), "`self`", name="self", kept=True)
        me.parameter = (scope, "self")
        cls.specimen = objects.specimen(run, cls, me)
    return classes.bind(function, cls.specimen, cls)


def stand_ins(run: Run, function: Func, called_as: Scope | None, owner: Unknown | None) -> Call:
    """Unknown arguments. With `called_as`, each can be traced to the callers of that, on demand."""
    scope = function.scope
    site = Site(scope.module, scope.node[9], scope.node[9] + len(scope.name))
    arguments = Call(site)
    takes_self = function.owner is not None and "staticmethod" not in scope.decorator_names
    for position, (name, kind, default, _, start) in enumerate(scope.node[4][takes_self:]):
        if kind == ir.VARARGS:
            arguments.more = run.unknown(site, f"the parameter `{name}`", parameter=(scope, name))
        elif kind == ir.KEYWORDS:
            arguments.open = run.unknown(
                site, f"the parameter `{name}`", name=name, parameter=(scope, name)
            )
        else:
            source = None
            if called_as:
                index = position if kind == ir.PLAIN else None
                source = run.defer(
                    site,
                    lambda n=name, i=index, d=default: passed_for(  # type: ignore[misc]
                        run, called_as, n, i, calls.default_value(run, function, d) if d else ABSENT
                    ),
                )
            value = arguments.keywords[name] = calls.stand_in(run, function, name, start, source)
            if called_as:
                value.parameter, value.kept = None, True
                value.deps = (owner,) if owner else ()
    return arguments


def passed_for(run: Run, target: Scope, name: str, position: int | None, default: Value) -> Value:
    """What the visible callers pass for one parameter. Absent if that tells nothing."""
    seen = _calls_to(run, target)
    values = []
    for call in seen:
        value = call.get(position, name)
        if value is None and (call.open or call.more):
            value = run.unknown(call.site, f"the parameter `{name}`", kept=True)
        if value := value or (default if default is not ABSENT else None):
            values.append(value)
    distinct = list(dict.fromkeys(values))
    if not distinct or all(getattr(run.force(value), "value", 1) is None for value in distinct):
        return ABSENT
    return logic.variants(run, seen[0].site, values, target)


def _calls_to(run: Run, target: Scope) -> list[Call]:
    if (target, "calls") not in run.memo:
        found: list[Call] = []
        run.memo[target, "calls"] = found
        depth = run.memo.get("probes", 0)
        if depth >= _PROBE_DEPTH or not _can_probe(run):
            return found
        run.memo["probes"] = depth + 1
        for caller, spellings in islice(find(run.project, target), limits.CALLERS):
            _probe(run, Link(caller, Link(target, probe=found), spellings))
            if len(found) >= limits.VARIANTS or not _can_probe(run):
                break
        run.memo["probes"] = depth
    calls_found: list[Call] = run.memo[target, "calls"]
    return calls_found[: limits.VARIANTS]


def _can_probe(run: Run) -> bool:
    if run.spent_on["probes"] >= limits.STEPS_FOR_PROBES:
        run.limits["steps for callers"] = None
        return False
    return not run.exhausted


def _probe(run: Run, link: Link) -> None:
    saved = run.context, run.frame, run.ceiling
    steps, spent, aside = run.steps, run.spent_on["probes"], run.aside
    lifetime = Lifetime.CONVERSATION if link.scope.is_function else Lifetime.PROCESS
    run.context = specimens.setup_context(run, lifetime)
    run.ceiling = min(run.ceiling, steps + limits.STEPS_PER_PROBE)
    try:
        chain.start(run, link)
    finally:
        run.context, run.frame, run.ceiling = saved
        run.spent_on["probes"] = spent + run.steps - steps
        run.aside = aside + run.steps - steps


def fits(scope: Scope, arguments: Call, partly: bool = False) -> bool:
    """Whether a function's signature takes these arguments."""
    if not scope.is_function:
        return True
    parameters = scope.node[4][scope.is_method and "staticmethod" not in scope.decorator_names :]
    kinds = [kind for _, kind, *_ in parameters]
    if ir.VARARGS not in kinds and len(arguments.args) > kinds.count(ir.PLAIN):
        return False
    if ir.KEYWORDS not in kinds and not arguments.keywords.keys() <= {p[0] for p in parameters}:
        return False
    required = [
        p[0]
        for p in parameters[len(arguments.args) :]
        if p[1] in (ir.PLAIN, ir.KEYWORD_ONLY) and not p[2]
    ]
    unsure = partly or arguments.spread or arguments.more or arguments.open
    return bool(unsure) or arguments.keywords.keys() >= set(required)


def is_distinctive(run: Run, scope: Scope, arguments: Call) -> bool:
    """Whether a call to a method of this name, on an unknown object, likely means this method."""
    named = arguments.keywords.keys() & {parameter[0] for parameter in scope.node[4]}
    if named or len(scope.name) >= _LONG_NAME:
        return True
    return bool(arguments.values) and len(run.project.files_with(scope.name, "definition")) <= _RARE


def only_method(run: Run, name: str, arguments: Call) -> Func | None:
    """The method of this name, if the name is specific and one class of the project defines it."""
    if "_" not in name.strip("_") and len(name) < _LONG_NAME:
        return None
    paths = run.project.files_with(name, "definition")
    module = names.load(run, paths[0]) if len(paths) == 1 else None
    if module is None:
        return None
    matches = list(re.finditer(rf"def {name}\b", module.source))
    holder = module.scope_at(matches[0].start()) if len(matches) == 1 else None
    if holder is None or not holder.is_class:
        return None
    scope = next((child for child in holder.children if child.name == name), None)
    function = function_of(run, scope) if scope and fits(scope, arguments) else None
    return on_specimen(run, function) if function else None
