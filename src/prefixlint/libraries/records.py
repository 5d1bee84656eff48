"""What the base classes of pydantic, attrs and named tuples provide."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from prefixlint.evaluate import calls, objects
from prefixlint.values.model import NONE, Call, Class, Native, Obj, Site, Type, Value
from prefixlint.values.run import Run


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
        value = run.derived(call.site, type=Type.SCHEMA)
        value.reason = f"the schema of `{cls.scope.name}`"
        return value

    def construct(call: Call) -> Value:
        spread = [*call.args[:1], *call.spread]
        return calls.call(run, cls, Call(call.site, [], call.keywords, spread=spread))

    if name in ("model_json_schema", "schema", "schema_json"):
        return schema
    return construct if name in ("model_validate", "parse_obj", "model_construct") else None
