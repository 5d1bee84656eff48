"""What the base classes of pydantic, attrs and named tuples provide."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from prefixlint.rebuild.evaluate import calls, expressions, objects
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Class,
    Const,
    Native,
    Obj,
    Schema,
    Site,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.syntax import ir

_TOKENS_PER_FIELD = 40  # its title, type, and place among the required ones
_PLAIN_TYPES = ("builtins.", "typing", "pydantic.", "datetime.", "enum.", "uuid.", "decimal.")


def inherited(run: Run, owner: Obj | Class, name: str, site: Site) -> Value | None:
    work = _of_instance(run, owner, name) if isinstance(owner, Obj) else _of_class(run, owner, name)
    return Native("method", call=work) if work else None


def _of_instance(run: Run, instance: Obj, name: str) -> Callable[[Call], Value] | None:
    def initialise(call: Call) -> Value:
        objects.fill(run, instance, call)
        return NONE

    def as_json(call: Call) -> Value:
        return run.derived(call.site, objects.as_map(run, instance, call.site), type=Type.STR)

    if name in ("model_dump", "dict", "_asdict"):
        return lambda call: objects.as_map(run, instance, call.site)
    if name in ("model_copy", "copy", "_replace"):
        return partial(objects.changed_copy, run, instance)
    return {"model_dump_json": as_json, "json": as_json, "__init__": initialise}.get(name)


def _of_class(run: Run, cls: Class, name: str) -> Callable[[Call], Value] | None:
    def schema(call: Call) -> Value:
        value = run.derived(
            call.site, type=Type.SCHEMA, via=Schema(_schema_tokens(run, cls, set()))
        )
        value.reason = f"the schema of `{cls.scope.name}`"
        return value

    def construct(call: Call) -> Value:
        spread = [*call.args[:1], *call.spread]
        return calls.call(run, cls, Call(call.site, [], call.keywords, spread=spread))

    if name in ("model_json_schema", "schema", "schema_json"):
        return schema
    return construct if name in ("model_validate", "parse_obj", "model_construct") else None


def _schema_tokens(run: Run, cls: Class, seen: set[Class]) -> int | None:
    """The most that a model's schema takes, if it is made of nothing but what its source shows."""
    node = cls.scope.node
    if cls in seen or not isinstance(node, ir.Class):
        return 0
    seen.add(cls)
    fields = [line for line in node.body if isinstance(line, ir.Assign)]
    used = [*node.bases, *(part for line in fields for part in (line.annotation, line.value))]
    total = (node.end - node.start) // 2 + _TOKENS_PER_FIELD * (len(fields) + 1)
    for name in (part for part in ir.walk(used) if isinstance(part, ir.Name)):
        with run.within(cls.frame):
            meant = run.force(expressions.evaluate(run, name))
        if type(meant) is Class and (nested := _schema_tokens(run, meant, seen)) is not None:
            total += nested
        elif type(meant) is Const:
            total += len(str(meant.value))
        elif type(meant) is not Unknown or not meant.name.startswith(_PLAIN_TYPES):
            return None
    # A reference in quotes names a class that was not looked up.
    return None if any(ir.string(line.annotation) for line in fields) else total
