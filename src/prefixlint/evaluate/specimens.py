"""Objects that exist before the request: how they were set up, and what has changed them since."""

from __future__ import annotations

from msgspec.structs import replace

from prefixlint.evaluate import callers, calls, classes, limits, logic, objects, sequences
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    ABSENT,
    REQUEST_TIME,
    SETUP_TIME,
    Class,
    Const,
    Context,
    Func,
    Map,
    Obj,
    Seq,
    Site,
    Time,
    Unknown,
    Value,
    keep,
)
from prefixlint.prompt.request import Lifetime


def setup_context(run: Run, lifetime: Lifetime = Lifetime.CONVERSATION) -> Context:
    depth = run.context.functions[-limits.CALL_DEPTH // 2 :]
    return Context(lifetime=lifetime, functions=depth, time=(SETUP_TIME, run.now()[-1]))


def predates_request(run: Run, instance: Obj, time: Time) -> bool:
    """Whether a write at this time is an earlier life of the object, as seen from a request."""
    now = run.context.time[0]
    return instance.born.time[0] < now == REQUEST_TIME and time[:1] != (now,)


def as_subclass(instance: Obj, cls: Class) -> Obj:
    key = f"%{cls.scope.module.path}:{cls.scope.name}"
    if key not in instance.memo:
        late = {
            n: [v for v in versions if v[0][:1] == (REQUEST_TIME,)]
            for n, versions in instance.fields.items()
        }
        instance.memo[key] = replace(instance, cls=cls, fields=late, memo={}, initialised=False)
    twin = instance.memo[key]
    assert type(twin) is Obj
    return twin


def initialise(run: Run, instance: Obj) -> None:
    if instance.initialised:
        return
    instance.initialised = True
    initialiser = classes.find(run, instance.cls, "__init__")
    hooks = objects.after_init(run, instance.cls)
    saved = run.context
    run.context = instance.born
    try:
        for function in [initialiser] if type(initialiser) is Func else hooks:
            if type(function) is Func:
                target = instance.cls.scope if function is initialiser else None
                arguments = callers.stand_ins(run, function, target, instance.stands_for)
                calls.invoke(run, classes.bind(function, instance, instance.cls), arguments)
    finally:
        run.context = saved


def _methods_that(run: Run, cls: Class, name: str, effect: int) -> list[Func]:
    """Methods, other than initialisers, that assign (0) or change in place (1) a field."""
    return [
        member
        for ancestor in classes.lineage(run, cls)
        if f".{name}" in ancestor.scope.module.source
        for key, member in ancestor.members.items()
        if type(member) is Func
        and key not in ("__init__", *objects.AFTER_INIT)
        and "model_validator" not in member.scope.decorator_names
        and f".{name}" in member.scope.source
        and name in member.scope.self_effects[effect]
    ]


def as_found_later(
    run: Run, instance: Obj, name: str, value: Value | None, site: Site
) -> Value | None:
    key = f"%later {name}"
    if key not in instance.memo:
        instance.memo[key] = value or ABSENT
        instance.memo[key] = _changed(run, instance, name, value, site) or ABSENT
    found = instance.memo[key]
    return None if found is ABSENT else found


def _changed(run: Run, instance: Obj, name: str, value: Value | None, site: Site) -> Value | None:
    writers, changers = (_methods_that(run, instance.cls, name, effect) for effect in (0, 1))
    if not writers and not changers:
        return value
    if value is not None:
        keep(value)
    cases = [option for _, option in logic.options(run, value, trace=False)] if value else []
    lists = [case for case in cases if type(case) is Seq]
    for case in cases:
        if type(case) is Seq and (changers or not case.items):
            sequences.age(run, case)
        elif type(case) is Map and (changers or not case.entries) and not case.rest:
            case.rest = run.unknown(case.site, f"what other methods put into `{name}`", kept=True)
    if (lists or any(type(case) is Map for case in cases)) and (changers or not writers):
        return value
    if not writers and not all(type(case) is Const for case in cases):
        return value
    changed = Unknown(site, instance.born, f"`{name}`, which other methods set", kept=True)
    changed.name = f"self.{name}"

    def assigned() -> Value:
        found = [
            _assigned_by(run, instance, writer, name, site) for writer in writers[: limits.VARIANTS]
        ]
        placeholder = all(type(case) is Const and not case.value for case in cases)
        values = [v for v in (None if placeholder else value, *found) if v is not None]
        known = [v for v in values if type(got := run.force(v)) is not Const or got.value]
        return logic.variants(run, site, known) if known and not changers else ABSENT

    changed.source = run.defer(site, assigned)
    return changed


def _assigned_by(run: Run, instance: Obj, writer: Func, name: str, site: Site) -> Value | None:
    key = f"%after {writer.scope.name}"
    saved = run.context
    if key not in instance.memo:
        run.context = setup_context(run)
        scratch = instance.memo[key] = replace(instance, memo={}, pending=[])
        scratch.fields = {
            field: [
                (t, g, sequences.copy_later(run, v, site))
                for t, g, v in versions
                if t[:1] != (REQUEST_TIME,)
            ]
            for field, versions in instance.fields.items()
        }
        try:
            arguments = callers.stand_ins(run, writer, writer.scope, instance.stands_for)
            calls.invoke(run, classes.bind(writer, scratch, instance.cls), arguments)
        finally:
            run.context = saved
    twin = instance.memo[key]
    assert type(twin) is Obj
    before = sum(time[:1] != (REQUEST_TIME,) for time, _, _ in instance.fields.get(name, ()))
    versions = twin.fields.get(name, [])[before:]
    return (
        logic.variants(run, site, [value for _, _, value in versions[-limits.VARIANTS :]])
        if versions
        else None
    )


def field(run: Run, instance: Obj, name: str, owner: Unknown, default: Value) -> Unknown:
    """A declared field that the constructor may or may not have been given."""
    value = Unknown(owner.site, owner.born, f"the field `{name}`", (owner,), pure=True, owner=owner)
    value.name, value.kept = f"{owner.name}.{name}", owner.kept
    known = run.force(default)
    if type(known) is not Const or known.value not in (None, ..., ""):
        value.default = None if isinstance(known, Seq | Map) else known
    if instance.stands_for and classes.builtin_type(_annotation(run, instance.cls, name)[0]) in (
        "str",
        "",
    ):
        target = instance.cls.scope
        value.source = run.defer(
            owner.site, lambda: callers.passed_for(run, target, name, None, default)
        )
    annotation, declarer = _annotation(run, instance.cls, name)
    if declarer and declarer.frame:
        classes.annotate(run, value, annotation, declarer.frame)
    return value


def _annotation(run: Run, cls: Class, name: str) -> tuple[list[object] | None, Class | None]:
    declarer = next((c for c in classes.lineage(run, cls) if name in c.annotations), None)
    return (declarer.annotations[name] if declarer else None), declarer


def missing(run: Run, instance: Obj, name: str, declaration: Value | None, site: Site) -> Value:
    """An attribute that no method was seen to set: a class attribute, or a declared field."""
    if name in instance.memo:
        return instance.memo[name]
    cls, owner = instance.cls, instance.stands_for
    assert owner is not None
    generated = classes.find(run, cls, "__init__") is None and (
        bool(cls.foreign) or any(c.scope.decorator_names for c in classes.lineage(run, cls))
    )
    with run.within(lifetime=instance.born.lifetime, guard=frozenset(), loops=()):
        default = objects.default_of(run, declaration, site) if declaration else ABSENT
    known = run.force(default)
    values: list[Value] = []
    if name in objects.declared(run, cls) and (
        (generated and cls.foreign != ("ABC",)) or known is ABSENT
    ):
        values = [field(run, instance, name, owner, default)]
        if classes.derives_from(run, cls, "BaseSettings") and type(values[0]) is Unknown:
            values[0].lifetime, values[0].pure, values[0].deps = Lifetime.DEPLOY, False, ()
    elif known is not ABSENT:
        values = [classes.bind(known, instance, cls) if type(known) is Func else default]
    if not generated or not values:
        others = classes.descendants_with(run, cls, name, method=False)
        if others and (known is ABSENT or (type(known) is Const and not known.value)):
            values = []
        values += [objects.get(run, as_subclass(instance, other), name, site) for other in others]
    if not values:
        return objects.inherited(run, instance, name, site)
    instance.memo[name] = logic.variants(run, site, values)
    return instance.memo[name]
