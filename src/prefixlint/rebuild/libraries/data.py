"""JSON, YAML and TOML: reading data files, and dumping values into a prompt."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from prefixlint.findings import RepairKind
from prefixlint.prompt.request import CauseKind, Lifetime
from prefixlint.rebuild.libraries.registry import Model, model
from prefixlint.rebuild.values import equality, limits, logic, mappings, queries, text
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Dump,
    Element,
    Gap,
    Map,
    Native,
    Obj,
    Seq,
    Site,
    Type,
    TypeTest,
    Unknown,
    Value,
    constant,
    leaves,
    settled,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_FLAT = (Type.STR, Type.INT, Type.KEY, Type.SET_OF_STR)
_SCHEMAS = ("json_schema()", ".schema()", ".model_dump()")
_NONE, _FIXED, _OPEN = range(3)  # a value holds no mapping, only literal ones, or any other
_DEEPEST = 20
_MOST_KEPT = 128


class _NotConstant(Exception):
    pass


def _yaml(source: str) -> Any:
    import yaml

    try:
        return yaml.load(source, Loader=yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise ValueError from error


def _parser(parse: Callable[[str], Any]) -> Model:
    parse = lru_cache(_MOST_KEPT)(parse)  # every route reads the same files

    def load(run: Run, call: Call) -> Value | None:
        def one(source: Value) -> Value:
            source = (
                logic.single(run, source.data) or NONE
                if type(source) is Native and source.kind == "file"
                else source
            )
            if isinstance(dump := via_of(source), Dump):
                return dump.of
            try:
                if (content := constant(source, str)) is not None:
                    run.steps += len(content) // limits.CHARACTERS_PER_STEP
                    return lift(run, parse(content), call.site)
            except (ValueError, RecursionError):
                pass
            return run.unknown(call.site, "data that is parsed at run time", source, name="data")

        return logic.each(run, call.args[0], one) if call.args else None

    return load


model("json.load json.loads orjson.loads ujson.loads ujson.load")(_parser(json.loads))
model("yaml.safe_load yaml.load yaml.full_load")(_parser(_yaml))
model("tomllib.load tomllib.loads tomli.load tomli.loads toml.loads")(_parser(tomllib.loads))


@model("*.json *.get_json")
def _body(run: Run, call: Call) -> Value | None:
    """The parsed body of an HTTP request or response."""
    return run.unknown(call.site, "a body that was received", name="body")


@model("*.dump_python")
def _as_plain_data(run: Run, call: Call) -> Value | None:
    """Pydantic gives text back as it is."""
    given = logic.single(run, call.get(0))
    return given if given and text.is_text(given) else None


def lift(run: Run, data: Any, site: Site) -> Value:
    """Parsed data as a value. Nested parts wait, since YAML aliases can make them endless."""

    def part(inner: Any) -> Value:
        nested = isinstance(inner, dict | list)
        return run.defer(site, lambda: lift(run, inner, site)) if nested else lift(run, inner, site)

    if isinstance(data, dict | list) and len(data) > limits.ITEMS:
        return run.derived(site, type=Type.SCHEMA)
    if isinstance(data, dict):
        return run.map(site, {key: part(value) for key, value in data.items()})
    if isinstance(data, list):
        return run.seq(site, map(part, data))
    if isinstance(data, str):
        return Const(data.encode("utf-8", "replace").decode())
    return Const(data if data is None or isinstance(data, int | float) else str(data))


def _python(run: Run, value: Value, depth: int = _DEEPEST) -> Any:
    cases = logic.options(run, value)
    known = cases[0][1]
    if len(cases) > 1 or not depth or run.exhausted:
        raise _NotConstant
    if type(known) is Const and known.value is not ...:
        return known.value
    if type(known) is Seq and known.kind != "set":
        run.touch(known)
        if not known.origins and not any(item.guard for item in known.items):
            return [_python(run, item.value, depth - 1) for item in known.items]
    if type(known) is Map:
        run.touch(known)
        if not (known.rest or known.extra or known.origins):
            return {key: _python(run, entry, depth - 1) for key, entry in known.entries.items()}
    raise _NotConstant


def _lineage(value: Value | None) -> Iterator[Unknown]:
    """A value, and then what it is a part of or was made from."""
    while type(value := value and settled(value)) is Unknown:
        yield value
        value = value.owner or (value.deps[0] if value.pure and value.deps else None)


def _is_schema(value: Value) -> bool:
    """A model's schema or a part of one, whose order the model's source fixes."""
    return any(u.type is Type.SCHEMA or u.name.endswith(_SCHEMAS) for u in _lineage(value))


def _is_listed(run: Run, key: Value) -> bool:
    """Whether a key comes from the items of a list, which have an order, and not of a dict."""
    lineage = list(_lineage(key))
    lists = [u.via.owner for u in lineage if isinstance(u.via, Element)]
    if not lists or any(map(mappings.is_any_key, lineage)):
        return False
    return not (lists[0] and queries.is_unordered(run, lists[0]))


def _may_be_text(run: Run, value: Value) -> bool:
    """Whether the code has just found that it is no string, as a general converter does."""
    failed = frozenset(literal for literal in run.context.guard if literal < 0)
    for number in logic.tests(run, logic.reduce(run, failed, frozenset()) or failed):
        tested = run.condition_of(number).value
        if type(tested) is Unknown and isinstance(test := tested.via, TypeTest):
            if test.class_name == "str" and settled(tested.deps[0]) in leaves(value):
                return True
    return False


def _mappings_in(run: Run, value: Value, depth: int = 4) -> tuple[int, bool]:
    """What mappings a value holds, and whether all their keys are known to be strings."""
    grade, string_keys = _NONE, True
    for _, option in logic.options(run, value):
        inner: list[Value] = []
        if type(option) is Unknown and option.shape is not None and not _is_schema(option):
            option = option.shape
        if type(option) is Unknown:
            if not (option.type in _FLAT or option.flat or option.volatile):
                is_schema = _is_schema(option)
                grade = max(grade, _FIXED if is_schema else _OPEN)
                string_keys = string_keys and is_schema
        elif type(option) is Map:
            run.touch(option)
            keys = (run.force(key) for key, _ in option.extra)
            added = [
                option.rest,
                *(key for key in keys if option.origins or not _is_listed(run, key)),
            ]
            is_open = any(source and not _is_schema(source) for source in added)
            grade = max(grade, _OPEN if is_open else _FIXED)
            string_keys &= not (option.rest or option.extra) and all(
                type(k) is str for k in option.entries
            )
            inner = list(option.entries.values())
        elif type(option) is Seq:
            run.touch(option)
            inner = [item.value for item in option.items]
        elif type(option) is Obj and equality.plain(run, option) is option:
            grade, string_keys = max(grade, _FIXED), False
        string_keys = string_keys and (bool(depth) or not inner)
        for part in inner if depth else ():
            if isinstance(via_of(run.force(part)), Gap):
                string_keys = False  # what was not evaluated is no sign of a mapping
                continue
            nested, nested_keys = _mappings_in(run, part, depth - 1)
            grade = max(grade, nested if type(option) is Seq else _NONE)
            string_keys = string_keys and nested_keys
    return grade, string_keys


def _dumper(library: str) -> Model:
    def dump(run: Run, call: Call) -> Value | None:
        value, site = call.get(0, "obj"), call.site
        if value is None:
            return None
        options = logic.single(
            run, call.get(2 if library == "orjson" else None, "option", "sort_keys") or NONE
        )
        is_sorted = call.open is not None or (
            _names_sorting(run, options)
            if library == "orjson"
            else logic.truth(run, options or Const(True), site) is not False
        )
        exact = _exact(run, call, value, is_sorted) if library == "json" else None
        result = run.derived(site, value, via=Dump(value, is_sorted, exact), name="json")
        grade, string_keys = (_NONE, False) if is_sorted else _mappings_in(run, value)
        guards = run.reached.setdefault(site, [])
        if grade != _NONE:
            guards.append(run.context.guard)
            repair = (RepairKind.SORT_KEYS, string_keys, library)
            what = "JSON without sorted keys"
            result.origins = (
                run.origin(
                    CauseKind.JSON,
                    what,
                    site,
                    lifetime=Lifetime.FIXED if grade == _FIXED else Lifetime.UNKNOWN,
                    weak=grade == _FIXED or _may_be_text(run, value),
                    repair=repair,
                ),
            )
        return result

    return dump


def _names_sorting(run: Run, option: Value | None) -> bool:
    if type(option) is not Unknown:
        return option is None
    if option.external:
        return option.name.endswith("OPT_SORT_KEYS")
    return not option.pure or any(_names_sorting(run, run.force(part)) for part in option.deps)


def _exact(run: Run, call: Call, value: Value, is_sorted: bool) -> Value | None:
    try:
        given = {
            key: _python(run, option)
            for key, option in call.keywords.items()
            if key not in ("obj", "default")
        }
        if (
            not given.keys() <= {"indent", "separators", "ensure_ascii", "sort_keys"}
            or len(str(given)) > 120
            or str(given.get("indent"))[2:].isdecimal()
        ):
            return None
        return text.build(run, call.site, [json.dumps(_python(run, value), **given)])
    except (_NotConstant, TypeError, ValueError):
        return None


for _library in ("json", "ujson", "orjson", "simplejson"):
    model(f"{_library}.dumps")(_dumper(_library))


@model("yaml.dump yaml.safe_dump")
def _dump_yaml(run: Run, call: Call) -> Value:
    keeps_order = getattr(logic.single(run, call.keywords.get("sort_keys")), "value", True) is False
    value = call.get(0) or NONE
    return run.derived(call.site, value, via=Dump(value, not keeps_order))
