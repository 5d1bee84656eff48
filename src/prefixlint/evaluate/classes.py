"""Classes: their members, their ancestors and descendants, and what an annotation names."""

from __future__ import annotations

import re

from msgspec.structs import replace

from prefixlint.evaluate import (
    callers,
    calls,
    expressions,
    limits,
    logic,
    names,
    objects,
    statements,
)
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import (
    ABSENT,
    Call,
    Class,
    Const,
    Frame,
    Func,
    Native,
    Obj,
    Site,
    Unknown,
    Value,
)
from prefixlint.project.module import Scope
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_FLAT = re.compile(
    r"(?i)(?:(?:list|tuple|sequence|iterable|optional|union)\[|\W"
    r"|(?:str|int|float|bool|none|set|frozenset)\b)+"
)
_TRANSPARENT = ("Optional", "Annotated", "Union", "Final", "ClassVar", "Required", "NotRequired")
_BUILTIN_TYPES = ("str", "int", "float", "bool", "list", "dict", "set", "frozenset", "tuple")
_LISTS = ("list", "List", "Sequence", "Iterable", "tuple", "Tuple")


def define(run: Run, node: Node) -> Class:
    outer = run.frame
    scope = outer.module.scope_of(node, outer.scope)
    cls = Class(scope, [expressions.evaluate(run, base) for base in node[4]])
    cls.frame = Frame(outer.module, scope, {}, outer, outer.link, cls, position=outer.position)
    with run.within(cls.frame):
        statements.execute(run, node[6])
    cls.members = cls.frame.locals
    for statement in node[6]:
        if statement[0] == ir.ASSIGN and statement[5] and statement[3][0][0] == ir.NAME:
            cls.annotations[statement[3][0][3]] = statement[5]
    run.memo[scope] = cls
    return cls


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
        return _inherited(run, cls, name, site)
    if derives_from(run, cls, "Enum", "Flag", "Choices"):
        if (cls, name) not in run.memo:
            entry = run.memo[cls, name] = Obj(site, run.context, cls)
            entry.fields = {
                "name": [((), frozenset(), Const(name))],
                "value": [((), frozenset(), value)],
            }
        found: Value = run.memo[cls, name]
        return found
    return objects.default_of(run, value, site)


def _inherited(run: Run, cls: Class, name: str, site: Site) -> Value:
    """A member that comes from a library's base class."""
    if name in ("model_json_schema", "schema", "schema_json"):
        schema = run.derived(site, type="schema")
        schema.reason = f"the schema of `{cls.scope.name}`"
        return Native("schema", call=lambda _: schema)
    if name in ("model_validate", "parse_obj", "model_construct"):

        def construct(call: Call) -> Value:
            spread = [*call.args[:1], *call.spread]
            return calls.call(run, cls, Call(call.site, [], call.keywords, spread=spread))

        return Native("constructor", call=construct)
    return run.unknown(
        site, f"`{cls.scope.name}.{name}` is not defined in the project", name=f".{name}"
    )


def of_scope(run: Run, scope: Scope) -> Class | None:
    if scope not in run.memo:
        callers.define(run, scope)
    found = run.memo.get(scope)
    return found if type(found) is Class else None


def is_stub(scope: Scope) -> bool:
    return all(
        node[0] == ir.RAISE or (node[0] == ir.EXPRESSION and node[3][0] in (ir.CONST, ir.OPAQUE))
        for node in scope.body
    )


def descendants_with(run: Run, cls: Class, name: str, method: bool) -> list[Class]:
    """The subclasses that define a member of this name themselves."""
    key = (cls.scope, "descendants", name)
    if key in run.memo:
        return list(run.memo[key])
    found: list[Class] = []
    run.memo[key] = found
    project = run.project
    defining = set(project.files_with(name, "definition" if method else "mention"))
    direct = project.files_with(cls.scope.name, "base")
    if not direct:
        return found
    others = (
        sorted(defining.difference(direct))
        if method and len(defining) <= limits.CALLER_FILES
        else []
    )
    for path in [*(p for p in direct if p in defining), *others][: limits.CALLER_FILES]:
        module = names.load(run, path)
        for scope in module.top.children if module else ():
            if not scope.is_class or not scope.node[4] or name not in scope.local_names:
                continue
            other = of_scope(run, scope) if scope is not cls.scope else None
            if other and is_subclass(run, other, cls.scope):
                found.append(other)
        if len(found) >= limits.VARIANTS:
            break
    return found[: limits.VARIANTS]


def _unwrapped(annotation: Node | None) -> Node | None:
    """The type itself, without `Optional`, `| None` and the like."""
    while annotation:
        if annotation[0] == ir.BINARY:
            annotation = next((n for n in annotation[4] if n[0] != ir.CONST or n[3]), None)
        elif annotation[0] == ir.INDEX and ir.last_name(annotation[3]) in _TRANSPARENT:
            inner = annotation[4]
            annotation = inner[4][0] if inner[0] == ir.ITEMS else inner
        elif annotation[0] == ir.CONST and type(annotation[3]) is str:
            name = annotation[3].split("|")[0].strip().removeprefix("Optional[").rstrip("]")
            return [ir.NAME, annotation[1], annotation[2], name] if name.isidentifier() else None
        else:
            break
    return annotation


def builtin_type(annotation: Node | None) -> str:
    """`str`, `list[str]`, `dict[str]` and the like: the type, and its first argument if builtin."""
    node = _unwrapped(annotation)
    if node is None:
        return ""
    name = ir.last_name(node[3] if node[0] == ir.INDEX else node).lower()
    name = {"frozenset": "set", "mapping": "dict", "sequence": "list"}.get(name, name)
    if name not in _BUILTIN_TYPES:
        return ""
    if node[0] == ir.INDEX:
        first = node[4][4][0] if node[4][0] == ir.ITEMS and node[4][4] else node[4]
        if ir.last_name(first) in ("str", "int"):
            return f"{name}[{ir.last_name(first)}]"
    return name


def annotate(run: Run, value: Unknown, annotation: Node | None, frame: Frame) -> None:
    """Use what an annotation says about an unknown value."""
    value.type = builtin_type(annotation)
    written = frame.module.source[annotation[1] : annotation[2]] if annotation else "Any"
    value.flat = bool(_FLAT.fullmatch(written))
    node = _unwrapped(annotation)
    if node is None or value.type:
        return
    passed = value.source
    wants_class = node[0] == ir.INDEX and ir.last_name(node[3]).lower() == "type"
    target = _unwrapped(node[4]) if wants_class else node[3] if node[0] == ir.INDEX else node
    if target is None or target[0] not in (ir.NAME, ir.ATTR) or ir.last_name(target) in _LISTS:
        return

    def resolve() -> Value:
        with run.within(frame):
            cls = logic.options(run, expressions.evaluate(run, target))[0][1]
        if type(cls) is Class and not derives_from(run, cls, "TypedDict", "Enum"):
            return cls if wants_class else objects.specimen(run, cls, value)
        if (
            type(cls) is Unknown
            and cls.external
            and not cls.name.startswith(("typing", "builtins", "collections"))
        ):
            value.name, value.external = f"{cls.name}()", True
        return passed or ABSENT

    value.source = run.defer(value.site, resolve)
