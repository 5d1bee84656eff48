"""Classes: their members, their ancestors and their descendants."""

from __future__ import annotations

from functools import cache, partial

from msgspec.structs import replace

from prefixlint.rebuild.evaluate import chain, definitions, expressions, objects, probes, statements
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import Class, Const, Frame, Func, Obj, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Place, Scope
from prefixlint.source.syntax import ir


def define(run: Run, node: ir.Class) -> Class:
    outer = run.frame
    scope = outer.module.scope_of(node, outer.scope)
    cls = Class(scope, [expressions.evaluate(run, base) for base in node.bases])
    cls.frame = Frame(outer.module, scope, {}, outer, outer.link, cls, position=outer.position)
    with run.within(cls.frame):
        statements.execute(run, node.body)
    cls.members = cls.frame.locals
    for statement in node.body:
        if type(statement) is ir.Assign and statement.annotation:
            cls.annotations[ir.last_name(statement.targets[0])] = statement.annotation
    run.definitions[scope] = cls
    return cls


def may_wait(run: Run, node: ir.Assign) -> bool:
    """As `name: str = Field(...)` may. Few of a record's fields are ever read."""
    return (
        type(node.value) is ir.Call
        and node.annotation is not None
        and ir.last_name(node.targets[0]) not in _names_in(node.value)
        and not chain.leads_on(run, [node])
    )


@cache
def _names_in(expression: ir.Node) -> frozenset[str]:
    return frozenset(node.id for node in ir.walk([expression]) if type(node) is ir.Name)


def member_later(run: Run, expression: ir.Node) -> Value:
    frame = run.frame

    def work() -> Value:
        with run.within(frame):
            return expressions.evaluate(run, expression)

    return run.defer(run.site(expression), work)


def lineage(run: Run, cls: Class) -> list[Class]:
    """The class and its ancestors in the project, in the order of method resolution."""
    if cls.lineage is None:
        cls.lineage = found = [cls]
        foreign: list[str] = []
        for base in cls.bases:
            known = logic.options(run, base)[0][1]
            if type(known) is Class and cls not in (ancestors := lineage(run, known)):
                found[1:] = [c for c in found[1:] if c not in ancestors] + ancestors
                foreign += known.foreign
            elif type(known) is Unknown:
                foreign.append(known.name.rpartition(".")[2])
        cls.foreign = tuple(foreign)
    return cls.lineage


def derives_from(run: Run, cls: Class, *foreign: str) -> bool:
    lineage(run, cls)
    return any(name.endswith(foreign) for name in cls.foreign)


def is_subclass(run: Run, cls: Class, ancestor: Scope | None) -> bool:
    return cls.scope is ancestor or any(c.scope is ancestor for c in lineage(run, cls))


def find(run: Run, cls: Class, name: str, after: Class | None = None) -> Value | None:
    if after is None and name in cls.members:
        return cls.members[name]
    ancestors = lineage(run, cls)
    scopes = [c.scope for c in ancestors]
    start = scopes.index(after.scope) + 1 if after and after.scope in scopes else 0
    return next((c.members[name] for c in ancestors[start:] if name in c.members), None)


def bind(function: Func, me: Value, cls: Class) -> Func:
    decorators = function.scope.decorator_names
    if "staticmethod" in decorators or function.me is not None:
        return function
    return replace(function, me=cls if "classmethod" in decorators else me)


def member(run: Run, cls: Class, name: str, site: Site) -> Value:
    if name in ("__name__", "__qualname__"):
        return Const(cls.scope.name)
    value = find(run, cls, name)
    if type(value) is Func:
        return bind(value, cls, cls) if "classmethod" in value.scope.decorator_names else value
    if value is None:
        reason = f"`{cls.scope.name}.{name}` is not defined in the project"
        return run.library.inherited(run, cls, name, site) or run.unknown(
            site, reason, name=f".{name}"
        )
    if derives_from(run, cls, "Enum", "Flag", "Choices"):
        if name not in cls.enumerated:
            entry = cls.enumerated[name] = Obj(site, run.context, cls)
            entry.fields = {
                "name": [((), frozenset(), Const(name))],
                "value": [((), frozenset(), value)],
            }
        return cls.enumerated[name]
    return objects.default_of(run, value, site)


def initialiser(run: Run, cls: Class) -> Func:
    found = find(run, cls, "__init__")
    assert type(found) is Func
    return found


def _is_on_path(run: Run, cls: Place) -> bool:
    scope = run.project.scope(cls) if any(place.path == cls.path for place in run.path) else None
    return bool(scope and any(one.place in run.path for one in (scope, *scope.children)))


def overriders(run: Run, cls: Class, name: str) -> list[Class]:
    """The subclasses that define a member of this name themselves."""
    if name not in cls.overriders:
        cls.overriders[name] = []
        every = run.graph.overriders(*cls.scope.place, name)
        places = probes.chosen(run, every, partial(_is_on_path, run), "subclasses")
        found = (definitions.class_of(run, run.project.scope(place)) for place in places)
        cls.overriders[name] = [other for other in found if other and name in other.members]
    return cls.overriders[name]
