"""Locals, globals and imports. A module's statement runs only when one of its names is needed."""

from __future__ import annotations

import os
import re

from prefixlint.evaluate import limits, logic, sequences, statements, unknowns
from prefixlint.evaluate.run import ModuleState, Run
from prefixlint.evaluate.values import (
    IMPORT_TIME,
    Const,
    Context,
    Frame,
    Link,
    Map,
    ModuleRef,
    Seq,
    Site,
    Value,
    settled,
)
from prefixlint.project.module import Module, nested_statements
from prefixlint.prompt.request import Lifetime
from prefixlint.syntax import ir
from prefixlint.syntax.ir import Node

_END = 1 << 30


def state_of(run: Run, module: Module) -> ModuleState:
    if module.path not in run.modules:
        run.modules[module.path] = ModuleState(module, len(run.modules))
        run.loaded += len(module.source)
    return run.modules[module.path]


def load(run: Run, path: str) -> Module | None:
    if run.exhausted or not path.endswith((".py", ".ipynb")):
        return None
    if run.loaded > limits.SOURCE_CHARACTERS and path not in run.modules:
        run.limits["loaded modules"] = None
        return None
    return run.project.module(path)


def lookup(run: Run, name: str, site: Site) -> Value:
    frame: Frame | None = run.frame
    position = _END
    while frame:
        visible = frame is run.frame or not frame.scope.is_class
        if visible and (value := frame.locals.get(name)) is not None:
            return value
        if frame.scope.is_function and not frame.template:
            position = -1
        elif position > 0:
            position = frame.position
        frame = frame.parent
    if run.frame.template:
        return unknowns.template_variable(run, name, site)
    found = global_value(run, run.frame.module, name, position if position >= 0 else _END, site)
    return found or unknowns.external(run, f"builtins.{name}", site)


def assign(run: Run, name: str, value: Value) -> None:
    frame = run.frame
    if name not in frame.outer:
        frame.locals[name] = value
        return
    holder = frame.parent
    while not frame.outer[name] and holder and name not in holder.locals:
        holder = holder.parent
    table = holder.locals if holder and not frame.outer[name] else state_of(run, frame.module).names
    old = lookup(run, name, run.site(frame.scope.node))
    table[name] = logic.when(run, run.context.guard, value, old)


def global_value(
    run: Run, module: Module, name: str, before: int, site: Site, imported: bool = False
) -> Value | None:
    state = state_of(run, module)
    for position in module.statements_by_name.get(name, ()):
        if position < before and position not in state.started:
            run_statement(run, state, position)
    value = state.names.get(name)
    if value is None:
        return _implicit(run, module, name, site)
    if (
        before == _END
        and (run.context.time[0] != IMPORT_TIME or imported)
        and (state.module, name) not in run.memo
    ):
        run.memo[state.module, name] = True
        value = state.names[name] = _as_found_later(run, module, name, value, site)
    return value


def _as_found_later(run: Run, module: Module, name: str, value: Value, site: Site) -> Value:
    """A global as a function sees it: other functions may have filled or replaced it."""
    known = settled(value)
    is_empty = not getattr(known, "items", getattr(known, "entries", True))
    if isinstance(known, Seq | Map):
        is_empty = is_empty and not known.pending
        helpers = _changers(module, name)
        _register(run, module, helpers)
        if helpers and type(known) is Map:
            for key, entry in known.entries.items():
                if type(entry) is Const and not entry.value:
                    known.entries[key] = run.unknown(known.site, "an entry that a function fills")
    if type(known) is Seq and is_empty and not known.items:
        sequences.age(run, known)
    elif type(known) is Map and is_empty and not known.entries and not known.rest:
        known.rest, known.kept = run.unknown(known.site, "a table that is filled elsewhere"), True
    elif run.context.time[0] != IMPORT_TIME and name in module.declared_globals:
        changed = run.unknown(site, "a global that a function sets", name=name, kept=True)
        changed.default = None if type(known) is Const and not known.value else value
        changed.source = run.defer(
            site, lambda: statements.assigned_global(run, module, name, value)
        )
        return changed
    return value


def _changers(module: Module, name: str) -> set[str]:
    """The outermost scopes that put something into a global list or dict."""
    change = re.compile(rf"^[ \t]+{name}(?:\[.*\] = |\.(?:append|add|update|setdefault)\()", re.M)
    helpers = set()
    for match in change.finditer(module.source):
        scope = module.scope_at(match.start())
        while scope.parent and scope.parent.parent:
            scope = scope.parent
        helpers.add(scope.name)
    return helpers


def _register(run: Run, module: Module, helpers: set[str]) -> None:
    """Run the top-level decorators and calls that use these helpers."""
    state = state_of(run, module)
    for position, node in enumerate(module.body if helpers else ()):
        if node[0] in (ir.DEFINE, ir.CLASS):
            uses = node[3][5] if node[0] == ir.DEFINE else node[5]
        else:
            uses = [node[3]] if node[0] == ir.EXPRESSION and node[3][0] == ir.CALL else []
        if helpers.intersection(map(ir.dotted, uses)):
            if position not in state.started:
                run_statement(run, state, position)
            for effect in run.memo.get((module, "effects", position), ()):
                run.afford("effects", limits.STEPS_FOR_EFFECTS, effect, whole=True)


def _implicit(run: Run, module: Module, name: str, site: Site) -> Value | None:
    if name == "__file__":
        return Const(module.path)
    if name in ("__name__", "__package__"):
        stem = os.path.splitext(os.path.relpath(module.path, run.project.root))[0]
        package = os.path.dirname(stem) if name == "__package__" else stem.removesuffix("/__init__")
        return Const(package.replace(os.sep, "."))
    if "*" not in module.statements_by_name or (module, "*", name) in run.memo:
        return None
    run.memo[module, "*", name] = True  # star imports may form a cycle
    stars = [n for n in nested_statements(module.body) if n[0] == ir.IMPORT and n[3][0][0] == "*"]
    found = None
    for node in reversed(stars):
        path = run.project.resolve_import(module.path, node[3][0][1], node[4])
        if path and (source := load(run, path)):
            found = global_value(run, source, name, _END, site)
        elif not path and unknowns.is_modelled(run, f"{node[3][0][1]}.{name}"):
            found = unknowns.external(run, f"{node[3][0][1]}.{name}", site)
        if found:
            break
    del run.memo[module, "*", name]
    return found


def run_statement(run: Run, state: ModuleState, position: int, link: Link | None = None) -> None:
    state.started.add(position)
    module = state.module
    frame = Frame(module, module.top, {}, link=link, position=position)
    saved = run.context, getattr(run, "frame", frame)
    if link is None:
        # A script that sends a request from its top level does everything once per request.
        lifetime = Lifetime.REQUEST if run.memo.get("script") is module else Lifetime.PROCESS
        run.context = Context(lifetime=lifetime, time=(IMPORT_TIME, -state.serial, position))
    run.frame = frame
    try:
        statements.execute(run, [module.body[position]])
    finally:
        run.context, run.frame = saved
    state.names.update(frame.locals)


def bind_imports(run: Run, node: Node) -> None:
    importer, site = run.frame.module.path, run.site(node)
    for local, name, member in node[3]:
        if local != "*":
            assign(run, local, _imported(run, importer, name, member, node[4], site))


def _imported(
    run: Run, importer: str, name: str, member: str | None, level: int, site: Site
) -> Value:
    dotted = f"{name}.{member}" if member else name
    if not level and unknowns.is_modelled(run, dotted):
        return unknowns.external(run, dotted, site)
    path = run.project.resolve_import(importer, name, level)
    if path is None or (member and not path.endswith(".py") and not _submodule(run, path, member)):
        return unknowns.external(run, dotted.lstrip("."), site)
    if member is None:
        return ModuleRef(path)
    return run.defer(site, lambda: module_member(run, path, member, site))


def _submodule(run: Run, path: str, name: str) -> str | None:
    if path.endswith(".py") and os.path.basename(path) != "__init__.py":
        return None
    anchor = path if path.endswith(".py") else os.path.join(path, "__init__.py")
    return run.project.resolve_import(anchor, name, 1)


def module_member(run: Run, path: str, name: str, site: Site) -> Value:
    submodule = _submodule(run, path, name)
    # A package's `__init__` is often large, and matters only if it rebinds the submodule's name.
    rebinds = rf"^(?:def|class) {name}\b|^{name}\b|from \.?[\w.]*\b{name} import[^\n]*\b{name}\b"
    if submodule and not (
        path.endswith(".py") and re.search(rebinds, run.project.source(path), re.MULTILINE)
    ):
        return ModuleRef(submodule)
    module = load(run, path)
    value = global_value(run, module, name, _END, site, imported=True) if module else None
    return value or run.unknown(
        site, f"`{name}` is not defined where it is imported from", name=name
    )
