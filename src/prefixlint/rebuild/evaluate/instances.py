"""Objects that exist before the request: how they were set up, and what has changed them since."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from prefixlint.flow.graph import Writer
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import (
    calls,
    classes,
    declarations,
    heap,
    objects,
    parameters,
    probes,
)
from prefixlint.rebuild.values import limits, logic
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    REQUEST_TIME,
    SELF,
    SETUP_TIME,
    Class,
    Const,
    Context,
    Func,
    Map,
    Member,
    Obj,
    Parameter,
    Seq,
    Site,
    Time,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax.ir import Node


def setup_context(run: Run, lifetime: Lifetime = Lifetime.CONVERSATION) -> Context:
    depth = run.context.functions[-limits.CALL_DEPTH // 4 :]
    return Context(
        lifetime=lifetime,
        functions=depth,
        time=(SETUP_TIME, run.now()[-1]),
        is_aside=run.context.is_aside,
    )


def predates_request(run: Run, instance: Obj, time: Time) -> bool:
    """Whether a write at this time is an earlier life of the object, as seen from a request."""
    now = run.context.time[0]
    return instance.born.time[0] < now == REQUEST_TIME and time[:1] != (now,)


def symbolic(run: Run, cls: Class, stands_for: Unknown) -> Obj:
    """An instance whose construction was not seen."""
    born = setup_context(run)
    return Obj(stands_for.site, born, cls, stands_for=stands_for, initialised=False, kept=True)


def _is_any_turn(run: Run, instance: Obj) -> bool:
    """Whether it stands for some message, which shares nothing with the others of its class."""
    declared = objects.declared(run, instance.cls) if instance.stands_for else ()
    return "role" in declared and ("content" in declared or "parts" in declared)


def on_symbolic(run: Run, function: Func) -> Func:
    """A method, bound to such an instance. What a probe does to its own shows in no request."""
    cls, scope, in_probe = function.owner, function.scope, run.probe_depth > 0
    if cls is None:
        return function
    if in_probe not in cls.symbolic:
        me = Unknown(Site.of_name(scope), setup_context(run), "`self`", name="self", kept=True)
        me.via = Parameter(scope, SELF)
        cls.symbolic[in_probe] = symbolic(run, cls, me)
    return classes.bind(function, cls.symbolic[in_probe], cls)


def narrowed(instance: Obj, cls: Class) -> Obj:
    """A symbolic instance, taken to be of one of its subclasses."""
    if cls.scope not in instance.narrowed:
        late = {
            name: [version for version in versions if version[0][:1] == (REQUEST_TIME,)]
            for name, versions in instance.fields.items()
        }
        instance.narrowed[cls.scope] = replace(
            instance, cls=cls, fields=late, attributes={}, aged={}, narrowed={}, initialised=False
        )
    return instance.narrowed[cls.scope]


def initialise(run: Run, instance: Obj) -> None:
    if instance.initialised:
        return
    instance.initialised = True
    initialiser = classes.find(run, instance.cls, "__init__")
    hooks = objects.after_init(run, instance.cls)
    # A large object must not use up the steps of the text that first reads one of its fields.
    purpose = Purpose.SETUP if run.has_steps_for(Purpose.SETUP) else run.purpose
    with run.within(context=instance.born), run.working_on(purpose):
        for function in [initialiser] if type(initialiser) is Func else hooks:
            if type(function) is Func:
                target = instance.cls.scope if function is initialiser else None
                arguments = parameters.symbolic_arguments(
                    run, function, target, instance.stands_for
                )
                calls.invoke(run, classes.bind(function, instance, instance.cls), arguments)


def as_found_later(
    run: Run, instance: Obj, name: str, value: Value | None, site: Site
) -> Value | None:
    if _is_any_turn(run, instance):
        return value
    if name not in instance.aged:
        instance.aged[name] = value or ABSENT
        writers = [
            writer
            for writer in run.graph.field_writers(*instance.cls.scope.place, name)
            if _acts_later(run, writer, instance)
        ]
        found = heap.as_found_later(run, value, writers, f"self.{name}", site)
        if type(found) is Unknown and found is not value and instance.stands_for and not found.via:
            found.via = Member(instance.stands_for, name)  # so a caller that sets it is run
        instance.aged[name] = found or ABSENT
    return None if instance.aged[name] is ABSENT else instance.aged[name]


def _acts_later(run: Run, writer: Writer, instance: Obj) -> bool:
    """The initialisers of the instance's own class and its ancestors have run already."""
    own = [cls.scope for cls in classes.lineage(run, instance.cls)]
    methods = (m for scope in own for m in scope.children if m.place == writer.place)
    if method := next(methods, None):
        return not (writer.in_initialiser or objects.runs_after_init(method))
    return bool(instance.stands_for) or not writer.in_initialiser


def field(run: Run, instance: Obj, name: str, owner: Unknown, default: Value) -> Unknown:
    """A declared field that the constructor may or may not have been given."""
    value = Unknown(
        owner.site, owner.born, f"the field `{name}`", (owner,), Member(owner, name), pure=True
    )
    value.name, value.kept = f"{owner.name}.{name}", owner.kept
    known = run.force(default)
    if type(known) is not Const or known.value not in (None, ..., ""):
        value.default = None if isinstance(known, Seq | Map) else known
    annotation, declarer = _annotation(run, instance.cls, name)
    if instance.stands_for and not _is_any_turn(run, instance):
        given = (
            declared.index(name)
            if name in (declared := objects.declared(run, instance.cls))
            else None
        )
        passed = partial(probes.passed_for, run, instance.cls.scope, name, given, default)
        is_plain = declarations.builtin_type(annotation) in (Type.STR, Type.ANY)
        callers = run.graph.callers(*instance.cls.scope.place) if owner.kept and run.path else []
        if is_plain or any(caller.place in run.path for caller in callers):
            value.source = run.defer(owner.site, passed)
    if declarer and declarer.frame:
        declarations.annotate(run, value, annotation, declarer.frame)
    return value


def _annotation(run: Run, cls: Class, name: str) -> tuple[Node | None, Class | None]:
    declarer = next((c for c in classes.lineage(run, cls) if name in c.annotations), None)
    return (declarer.annotations[name] if declarer else None), declarer


def missing(run: Run, instance: Obj, name: str, declaration: Value | None, site: Site) -> Value:
    """An attribute that no method was seen to set: a class attribute, or a declared field."""
    if name in instance.attributes:
        return instance.attributes[name]
    cls, owner = instance.cls, instance.stands_for
    assert owner is not None
    generated = classes.find(run, cls, "__init__") is None and (
        bool(cls.foreign) or any(c.scope.decorator_names for c in classes.lineage(run, cls))
    )
    with run.within(lifetime=instance.born.lifetime, guard=frozenset(), loops=()):
        default = objects.default_of(run, declaration, site) if declaration else ABSENT
    known = run.force(default)
    values: list[Value] = []
    if type(known) is Unknown and known.name.removesuffix("()") in FRAMEWORKS.columns:
        values = [field(run, instance, name, owner, ABSENT)]
    elif name in objects.declared(run, cls) and (
        (generated and cls.foreign != ("ABC",)) or known is ABSENT
    ):
        values = [field(run, instance, name, owner, default)]
        if (
            classes.derives_from(run, cls, *FRAMEWORKS.settings_classes)
            and type(values[0]) is Unknown
        ):
            values[0].lifetime, values[0].pure, values[0].deps = Lifetime.DEPLOY, False, ()
    elif known is not ABSENT:
        values = [classes.bind(known, instance, cls) if type(known) is Func else default]
    if not generated or not values:
        others = classes.overriders(run, cls, name)
        if others and (known is ABSENT or (type(known) is Const and not known.value)):
            values = []
        values += [objects.get(run, narrowed(instance, other), name, site) for other in others]
    if not values:
        return objects.inherited(run, instance, name, site)
    instance.attributes[name] = logic.variants(run, site, values)
    return instance.attributes[name]
