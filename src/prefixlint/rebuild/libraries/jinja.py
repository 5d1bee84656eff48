"""Jinja: environments, loaders and templates, evaluated like any other code."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

from prefixlint.rebuild.evaluate import attributes, calls, statements
from prefixlint.rebuild.libraries import files
from prefixlint.rebuild.libraries.registry import MODELS, model
from prefixlint.rebuild.values import limits, logic, mappings, methods, sequences, text, unpacking
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    NONE,
    TRUE,
    Call,
    Const,
    Dump,
    Frame,
    Map,
    Native,
    Seq,
    Site,
    Type,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import TOP, Module
from prefixlint.source.syntax.ir import Node

_OPTIONS = """trim_blocks lstrip_blocks keep_trailing_newline block_start_string block_end_string
    variable_start_string variable_end_string comment_start_string comment_end_string""".split()
_BUILTIN_FILTERS = {
    "sort": "sorted",
    "length": "len",
    "count": "len",
    "list": "list",
    "reverse": "reversed",
    "string": "str",
}
_METHOD_FILTERS = {
    "trim": "strip",
    "lower": "lower",
    "upper": "upper",
    "replace": "replace",
    "items": "items",
}
_DEEPEST = 12  # includes within includes
Blocks = dict[str, list[tuple[Module, list[Node]]]]  # each block's versions, the child's first
_PRINTED = re.compile(r"\{\{.{0,200}?\}\}")


@dataclass
class _Environment:
    run: Run
    options: dict[str, Any]
    loader: Value
    globals: Map
    filters: Map

    def member(self, name: str, site: Site) -> Value | None:
        run = self.run
        if name == "get_template":
            return Native(
                "method",
                call=lambda call: self.template(
                    self.source(call.get(0, "name"), call.site), call.site
                ),
            )
        if name == "from_string":
            return Native(
                "method", call=lambda call: self.template(call.get(0, "source") or NONE, call.site)
            )
        return {"globals": self.globals, "filters": self.filters}.get(name) or run.derived(site)

    def source(self, name: Value | None, site: Site) -> Value:
        run = self.run
        cases = [
            (guard, self._find(found, self.loader, site))
            for guard, found in text.strings(run, name)
        ]
        known = [(guard, source) for guard, source in cases if source]
        return logic.choose(known) if known else run.unknown(site, "a template that was not found")

    def _find(self, name: str, loader: Value, site: Site) -> Value | None:
        run = self.run
        for _, place in logic.options(run, loader):
            if type(place) is Seq:
                found = (
                    self._find(name, item.value, site)
                    for item in sequences.items_of(run, place, site)[0]
                )
                if source := next(filter(None, found), None):
                    return source
            elif type(place) is Map:
                return place.entries.get(name)
            for _, folder in text.strings(run, place, "\0") or [(ALWAYS, "\0")]:
                path = files.locate(run, os.path.join(folder, name), site)
                if path and run.project.kind_of(path) == "file":
                    return files.read(run, Const(path), site)
        return None

    def template(self, source: Value, site: Site) -> Value:
        def render(call: Call) -> Value:
            given = unpacking.as_dict(self.run, call)
            self.run.touch(self.globals)
            self.run.touch(given)
            variables = {str(k): v for k, v in {**self.globals.entries, **given.entries}.items()}
            if given.rest:
                variables["%rest"] = given.rest
            # A template that cannot be read is taken to print what the call names, not a context.
            variables["%named"] = self.run.seq(call.site, call.written[len(call.args) :])
            return self.render(source, variables, {}, call.site, 0)

        return Native(
            "template",
            source,
            member=lambda name, _: (
                Native("method", call=render) if name.startswith("render") else None
            ),
        )

    def _lowered(self, source: str, site: Site) -> tuple[Module, dict[str, list[Node]]] | None:
        from prefixlint.source.syntax.jinja import lower

        run = self.run
        path = run.files.get(source)
        # A template written in Python is reported at its line there, or else at the call.
        module = (
            Module(path, source, []) if path else Module(site.module.path, site.module.source, [])
        )
        if not path:
            site.module.read.add(TOP)
        lines = source.split("\n")
        starts = [0]
        for line in lines:
            starts.append(starts[-1] + len(line) + 1)

        def locate(row: int, variable: str) -> tuple[int, int]:
            line = lines[min(row, len(lines)) - 1]
            shown = line.strip()
            start = (
                starts[min(row, len(lines)) - 1] + line.find(shown)
                if path
                else module.source.find(shown)
            )
            tags = _PRINTED.finditer(shown) if variable and start >= 0 else ()
            if tag := next((t for t in tags if variable in re.findall(r"\w+", t[0])), None):
                return start + tag.start(), start + tag.end()
            return (
                (start, start + len(shown))
                if start >= 0 and shown
                else (site.start, site.end)
                if not path
                else (start, start)
            )

        run.steps += len(source) // limits.CHARACTERS_PER_STEP
        lowered = lower(source, self.options, locate)
        if lowered is None:
            return None
        module.statements = lowered[0]
        return module, lowered[1]

    def render(
        self,
        source: Value,
        variables: dict[str, Value],
        blocks: Blocks,
        site: Site,
        depth: int,
        names: bool = False,
    ) -> Value:
        run = self.run

        def one(option: Value) -> Value:
            content = constant(logic.single(run, option), str)
            if depth > _DEEPEST or run.exhausted:
                return run.spent("nested templates", site)
            lowered = self._lowered(content, site) if content is not None else None
            if lowered is None:
                shown = [] if depth else [variables["%named"]]
                return run.unknown(
                    site,
                    "a template that is not known",
                    option,
                    *shown,
                    carries=True,
                    type=Type.STR,
                )
            module, own = lowered
            merged = {
                name: [*blocks.get(name, []), *([(module, own[name])] if name in own else [])]
                for name in {**blocks, **own}
            }
            output, local = self._run(module, module.body, variables, merged, depth)
            return run.map(site, local) if names else output

        return logic.each(run, source, one)

    def _run(
        self,
        module: Module,
        body: list[Node],
        variables: dict[str, Value],
        blocks: Blocks,
        depth: int,
    ) -> tuple[Value, dict[str, Value]]:
        run = self.run
        site = Site(module, 0, 0)

        def nested(inherit: bool, names: bool = False) -> Native:
            def work(call: Call) -> Value:
                source = self.source(call.get(0), call.site)
                return self.render(
                    source,
                    {**variables, **run.frame.locals},
                    blocks if inherit else {},
                    call.site,
                    depth + 1,
                    names,
                )

            return Native("helper", call=work, at_once=True)

        def block(name: str, level: int, local: dict[str, Value]) -> Value:
            versions = blocks.get(name, [])
            if level >= len(versions) or depth > _DEEPEST:
                return EMPTY
            parent = Native("helper", call=lambda _: block(name, level + 1, local))
            return self._run(*versions[level], {**local, "super": parent}, blocks, depth + 1)[0]

        helpers = {
            "%include": nested(False),
            "%extends": nested(True),
            "%import": nested(False, names=True),
            "%block": Native(
                "helper",
                call=lambda c: block(constant(c.args[0], str), 0, dict(run.frame.locals)),
                at_once=True,
            ),
            "%print": Native("helper", call=self._print, at_once=True),
            "%filter": Native("helper", call=self._filter),
        }
        frame = Frame(module, module.top, {**variables, **helpers}, template=True)
        frame.sink = output = run.seq(site)
        with run.within(frame):
            statements.execute(run, body)
        return self._joined(output, site), frame.locals

    def _joined(self, output: Value, site: Site) -> Value:
        return methods.join(self.run, EMPTY, output, site, located=False)

    def _print(self, call: Call) -> Value:
        run, value = self.run, call.args[0]

        def shown() -> Value:
            known = run.force(value)
            is_output = type(known) is Seq and known.kind == "generator"
            return self._joined(known, call.site) if is_output else known

        return text.build(
            run, call.site, [text.piece(run.defer(call.site, shown, value), call.site, prose=True)]
        )

    def _filter(self, call: Call) -> Value:
        run, site = self.run, call.site
        name, value, rest = constant(call.args[0], str), call.args[1], call.shifted(2)
        run.touch(self.filters)
        if name in self.filters.entries:
            return calls.call(run, self.filters.entries[name], call.shifted(1))
        if name == "join":
            return methods.join(run, rest.get(0, "d") or EMPTY, value, site)
        if name in ("default", "d"):
            return mappings.or_else(run.force(value), rest.get(0) or EMPTY)
        if name == "dictsort":
            name, value = (
                "sort",
                calls.call(run, attributes.attribute_now(run, value, "items", site), Call(site)),
            )
        if name in _BUILTIN_FILTERS:
            keyed = Call(site, [value], {"key": NONE} if rest.values else {})
            return MODELS[f"builtins.{_BUILTIN_FILTERS[name]}"](run, keyed) or ABSENT
        if name in _METHOD_FILTERS:
            return calls.call(
                run, attributes.attribute_now(run, value, _METHOD_FILTERS[name], site), rest
            )
        if name in ("select", "reject", "selectattr", "rejectattr", "map", "unique"):
            result = sequences.gather(run, value, site)
            for item in result.items:
                item.guard |= {run.condition("some", site)}
                item.value = run.derived(site, item.value) if name == "map" else item.value
            return result
        if name == "tojson":
            return run.derived(site, value, via=Dump(value, is_sorted=True))
        return value if name == "safe" else run.derived(site, value, *rest.values, type=Type.STR)


def _environment(run: Run, call: Call, loader: Value) -> _Environment:
    given = {name: logic.single(run, call.keywords.get(name)) for name in _OPTIONS}
    options = {
        name: value.value for name, value in given.items() if type(value) is Const and value.value
    }
    options = {
        name: value
        for name, value in options.items()
        if isinstance(value, str) == name.endswith("string")
    }
    return _Environment(run, options, loader, run.map(call.site), run.map(call.site))


@model(
    (
        "Environment sandbox.SandboxedEnvironment "
        "sandbox.ImmutableSandboxedEnvironment environment.Environment"
    ),
    "jinja2.",
)
def _new_environment(run: Run, call: Call) -> Value:
    environment = _environment(run, call, call.keywords.get("loader", NONE))
    return Native(
        "environment", (environment.globals, environment.filters), member=environment.member
    )


def render_text(run: Run, source: Value, variables: dict[str, Value], site: Site) -> Value:
    """Text that a library takes for a template. Each known stretch of it is rendered alone."""
    environment = _environment(run, Call(site, keywords={"keep_trailing_newline": TRUE}), NONE)
    variables = variables | {"%named": run.seq(site)}

    def rendered(stretch: str) -> text.Parts:
        if "{{" not in stretch and "{%" not in stretch:
            return (stretch,)
        return text.parts_of(environment.render(Const(stretch), variables, {}, site, 0), site)

    return text.rewrite(run, source, site, rendered)


@model("jinja2.Template")
def _template(run: Run, call: Call) -> Value:
    return _environment(run, call, NONE).template(call.get(0, "source") or NONE, call.site)


@model("FileSystemLoader DictLoader ChoiceLoader", "jinja2.")
def _loader(run: Run, call: Call) -> Value | None:
    return call.get(0, "searchpath", "mapping", "loaders")


@model("jinja2.PackageLoader")
def _package_loader(run: Run, call: Call) -> Value:
    folder = files.package_folder(run, call.get(0, "package_name"), call.site)
    inner = call.get(1, "package_path") or Const("templates")
    return text.build(run, call.site, [text.piece(folder, None), "/", text.piece(inner, None)])


@model("django.template.loader.render_to_string flask.render_template")
def _render_named(run: Run, call: Call) -> Value | None:
    environment = _environment(run, Call(call.site), NONE)
    template = environment.template(environment.source(call.get(0), call.site), call.site)
    return calls.call(
        run, attributes.attribute_now(run, template, "render", call.site), call.shifted(1)
    )
