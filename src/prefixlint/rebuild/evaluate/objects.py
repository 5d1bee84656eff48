"""Instances of the project's classes."""

from __future__ import annotations

import sys
from functools import partial

from msgspec.structs import replace

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import calls, classes, declarations, instances
from prefixlint.rebuild.values import equality, logic, mappings, text, unpacking
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    NONE,
    REQUEST_TIME,
    Call,
    Class,
    Const,
    Func,
    Lazy,
    Map,
    Member,
    Native,
    Obj,
    Site,
    Type,
    Value,
    Write,
    constant,
    keep,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope

GIVEN = ("%given",)  # the path of a call that has the object among its arguments


def construct(run: Run, cls: Class, call: Call) -> Value:
    site = call.site
    if classes.derives_from(run, cls, "TypedDict"):
        return unpacking.as_dict(run, call)
    if classes.derives_from(run, cls, "Enum"):
        return call.get(0) or run.derived(site)
    instance = Obj(site, run.context, cls)
    initialiser = classes.find(run, cls, "__init__")
    if type(initialiser) is Func:
        calls.call(run, classes.bind(initialiser, instance, cls), call)
    else:
        fill(run, instance, call)
    return instance


def declared(run: Run, cls: Class) -> list[str]:
    ancestors = reversed(classes.lineage(run, cls))
    return list(dict.fromkeys(name for c in ancestors for name in c.annotations))


def fill(run: Run, instance: Obj, call: Call) -> None:
    """What the generated `__init__` of a dataclass or a model does."""
    cls, site = instance.cls, call.site
    fields = declared(run, cls)
    given = {**dict(zip(fields, call.args, strict=False)), **call.keywords}
    from_environment = classes.derives_from(run, cls, *FRAMEWORKS.settings_classes)
    for name in dict.fromkeys((*fields, *given)):
        declaration = classes.find(run, cls, name)
        default: Value = ABSENT
        if declaration and type(declaration) is not Func:
            default = run.defer(site, partial(default_of, run, declaration, site))
        if name in given:
            value = mappings.or_else(given[name], default)
        elif from_environment:
            value = _setting(run, cls, name, default, site)
        elif call.open:
            value = instances.field(run, instance, name, call.open, default)
        else:
            value = default
        if value is not ABSENT:
            put(run, instance, name, value)
    for method in after_init(run, cls):
        hook = partial(calls.call, run, classes.bind(method, instance, cls), Call(site))
        run.attach(run.defer(site, hook), instance, (method.scope.name,))


def runs_after_init(scope: Scope) -> bool:
    validates = not set(scope.decorator_names).isdisjoint(FRAMEWORKS.validators)
    on_instance = "classmethod" not in scope.decorator_names and len(scope.parameters) == 1
    return scope.name in FRAMEWORKS.after_init or (validates and on_instance)


def after_init(run: Run, cls: Class) -> list[Func]:
    """The methods that a dataclass or a model runs once its fields are set."""
    hooks = {
        name: member
        for ancestor in reversed(classes.lineage(run, cls))
        for name, member in ancestor.members.items()
        if type(member) is Func and runs_after_init(member.scope)
    }
    return list(hooks.values())


def _setting(run: Run, cls: Class, name: str, default: Value, site: Site) -> Value:
    def read() -> Value:
        known = run.force(default)
        if type(known) is Obj:
            return known
        value = run.unknown(site, f"the setting `{name}`", lifetime=Lifetime.DEPLOY, name=name)
        value.type = declarations.builtin_type(cls.annotations.get(name))
        value.default = None if type(known) is Const and known.value in (None, ...) else known
        return value

    return run.defer(site, read)


def default_of(run: Run, declaration: Value, site: Site) -> Value:
    """A class attribute, or the default that a `field(...)` declares."""
    known = run.force(declaration)
    if type(known) is not Native or known.kind != "field":
        return declaration
    default, factory, where = known.data
    if factory:
        return calls.call(run, factory, Call(where))
    return default or run.unknown(site, "a field with no default")


def put(run: Run, instance: Obj, name: str, value: Value) -> None:
    if instance.kept or instance.born.lifetime is not Lifetime.REQUEST:
        keep(value)
    guard = run.context.guard - instance.born.guard
    instance.fields.setdefault(name, []).append((run.now(), guard, value))


def _writes(run: Run, cls: Class, method: str) -> frozenset[str]:
    """The fields that a method may change, through the other methods that it calls too."""
    if method not in cls.writes:
        written: set[str] = set()
        queue, seen = [method], {method}
        for name in queue:
            for ancestor in classes.lineage(run, cls):
                if type(function := ancestor.members.get(name)) is Func:
                    assigned, changed, called = function.scope.self_effects
                    written |= assigned | changed
                    queue += sorted(called - seen)
                    seen |= called
        cls.writes[method] = frozenset(written)
    return cls.writes[method]


def at_hand(run: Run, instance: Obj, name: str) -> Value | None:
    """A field, if reading it takes no work."""
    if instance.pending or instance.kept or instance.born.lifetime is not run.context.lifetime:
        return None
    versions = instance.fields.get(name, ())
    return versions[0][2] if len(versions) == 1 and not versions[0][1] else None


def stored(run: Run, instance: Obj, name: str, site: Site) -> Value | None:
    """The field as the writes so far have left it."""

    def matters(effect: Lazy, path: tuple[str, ...]) -> bool:
        if path == GIVEN:
            helper = logic.single(run, effect.inputs[0])
            return type(helper) is Func and name in helper.scope.assigned_attributes
        if len(path) == 1:
            return name in _writes(run, instance.cls, path[0])
        return path == (name, "=")

    instances.initialise(run, instance)
    run.touch(instance, matters)
    now = run.now()
    if instance.born.time > now and not instance.stands_for:  # a probe made it for this reader
        now = (*instance.born.time[:2], sys.maxsize)
    versions = sorted((v for v in instance.fields.get(name, ()) if v[0] < now), key=lambda v: v[0])
    early = [v for v in versions if instances.predates_request(run, instance, v[0])]
    value: Value | None = None
    for _, guard, written in early:
        value = written if value is None else text.join(run, guard, written, value)
    late = versions[len(early) :]
    if instances.predates_request(run, instance, ()) and all(guard for _, guard, _ in late):
        value = instances.as_found_later(run, instance, name, value, site)
    for _, guard, written in late:
        value = written if value is None else text.join(run, guard, written, value)
    return value and _with_effects(run, instance, name, value)


def _with_effects(run: Run, instance: Obj, name: str, value: Value) -> Value:
    """A field's value, told of the deferred work that may change it through the object."""
    for effect, path in instance.pending:
        if len(path) > 1 and path[0] == name and effect.thunk and path[1] != "=":
            if (effect, value) not in instance.forwarded:
                instance.forwarded.add((effect, value))
                run.attach(effect, value, path[1:])
    return value


def get(run: Run, instance: Obj, name: str, site: Site, after: Class | None = None) -> Value:
    cls = instance.cls
    if name == "__class__":
        return cls
    declaration = classes.find(run, cls, name, after)
    if type(declaration) is not Func and after is None:
        if (value := stored(run, instance, name, site)) is not None:
            return value
        if instance.stands_for:
            value = instances.missing(run, instance, name, declaration, site)
            return _with_effects(run, instance, name, value)
    if declaration is None:
        return inherited(run, instance, name, site)
    if type(declaration) is not Func:
        known = run.force(default_of(run, declaration, site))
        return classes.bind(known, instance, cls) if type(known) is Func else known
    if instance.stands_for and after is None and not name.startswith("__"):
        overrides = classes.overriders(run, cls, name)
        versions = {
            (instance, other): _method(run, instances.narrowed(instance, other), override, site)
            for other in overrides
            if type(override := other.members[name]) is Func
        }
        if versions and not declaration.scope.is_stub:
            versions[instance, cls] = _method(run, instance, declaration, site)
        if versions:
            return logic.variants(run, site, list(versions.values()), list(versions))
    return _method(run, instance, declaration, site)


def _method(run: Run, instance: Obj, function: Func, site: Site) -> Value:
    bound = classes.bind(function, instance, instance.cls)
    decorators, name = function.scope.decorator_names, function.scope.name
    if not any(decorator in FRAMEWORKS.properties for decorator in decorators):
        return bound
    if "cached_property" not in decorators:
        return run.defer(site, lambda: calls.call(run, bound, Call(site)), instance)
    if name not in instance.attributes:
        with run.within(
            lifetime=instance.born.lifetime, guard=instance.born.guard, loops=instance.born.loops
        ):
            instance.attributes[name] = calls.call(run, bound, Call(site))
    return instance.attributes[name]


def inherited(run: Run, instance: Obj, name: str, site: Site) -> Value:
    """A member that the project does not define."""
    if name == "__dict__":
        return as_map(run, instance, site)
    if provided := run.library.inherited(run, instance, name, site):
        return provided
    if name not in instance.attributes:
        owner = instance.stands_for or run.derived(site, name=instance.cls.scope.name)
        unknown = run.unknown(site, f"`{name}` is not set where the analysis can see it", owner)
        unknown.via, unknown.name = Member(owner, name), f"{owner.name}.{name}"
        is_older = instance.born.time[0] != REQUEST_TIME and not instance.stands_for
        unknown.kept = owner.kept or is_older
        instance.attributes[name] = unknown
    return instance.attributes[name]


def changed_copy(run: Run, instance: Obj, call: Call) -> Obj:
    instances.initialise(run, instance)
    run.touch(instance)
    twin = replace(instance, fields={k: list(v) for k, v in instance.fields.items()}, pending=[])
    changes = run.map(
        call.site, {k: v for k, v in call.keywords.items() if k not in ("update", "deep")}
    )
    mappings.update(run, changes, call.keywords.get("update", NONE), call.site)
    for name, value in changes.entries.items():
        twin.fields.setdefault(str(name), []).append((run.now(), ALWAYS, value))
    return twin


def as_map(run: Run, instance: Obj, site: Site) -> Map:
    result = run.map(site)
    for name in dict.fromkeys((*declared(run, instance.cls), *instance.fields)):
        result.entries[name] = run.defer(site, partial(get, run, instance, name, site))
        result.writes[name] = [Write(instance.site, instance.site, ALWAYS, ())]
    return result


def special(run: Run, instance: Obj, name: str, site: Site, *args: Value) -> Value | None:
    method = classes.find(run, instance.cls, name)
    if type(method) is not Func or method.scope in run.context.functions:
        return None
    return calls.call(run, classes.bind(method, instance, instance.cls), Call(site, list(args)))


def item(run: Run, instance: Obj, key: Value, site: Site) -> Value:
    found = special(run, instance, "__getitem__", site, key)
    fields, position = declared(run, instance.cls), constant(key, int)
    name = (
        fields[position]
        if position is not None and position < len(fields) and position >= 0
        else constant(key, str)
    )
    return found or (
        get(run, instance, name, site) if name else run.unknown(site, "an item of an object", key)
    )


def as_text(run: Run, value: Value, site: Site) -> Value:
    """What printing an object shows."""
    if type(value) is not Obj:
        return value
    if shown := special(run, value, "__str__", site) or special(run, value, "__repr__", site):
        return shown
    if classes.derives_from(run, value.cls, "Enum"):
        return (
            run.derived(site, type=Type.STR)
            if not classes.derives_from(run, value.cls, "StrEnum")
            else equality.plain(run, value)
        )
    return value.stands_for or run.derived(site, as_map(run, value, site), type=Type.STR)


def has_default_repr(run: Run, instance: Obj) -> bool:
    """Whether printing it shows its address. A decorator or a library's class may add a `repr`."""
    cls = instance.cls
    if instance.stands_for or cls.foreign:
        return False
    if any(ancestor.scope.decorators for ancestor in classes.lineage(run, cls)):
        return False
    return not (classes.find(run, cls, "__str__") or classes.find(run, cls, "__repr__"))


def iterated(run: Run, value: Value, site: Site) -> Value | None:
    """What a loop over an object or an enum runs over."""
    if type(value) is Obj:
        return special(run, value, "__iter__", site)
    if type(value) is not Class or not classes.derives_from(run, value, "Enum"):
        return None
    names = [n for n, m in value.members.items() if type(m) is not Func and not n.startswith("_")]
    return run.seq(site, [classes.member(run, value, name, site) for name in names])
