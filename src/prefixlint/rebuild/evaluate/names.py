"""Locals, globals and imports. A module's statement runs only when one of its names is needed."""

from __future__ import annotations

import os

from prefixlint.flow.graph import Writer
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import heap, setters, statements, unknowns
from prefixlint.rebuild.values import externals, logic
from prefixlint.rebuild.values.model import (
    IMPORT_TIME,
    Const,
    Context,
    Frame,
    Link,
    Map,
    ModuleRef,
    Seq,
    Site,
    Unknown,
    Value,
    settled,
)
from prefixlint.rebuild.values.run import ModuleState, Run
from prefixlint.source.module import Module
from prefixlint.source.syntax import ir

END = 1 << 30


def state_of(run: Run, module: Module) -> ModuleState:
    if module.path not in run.modules:
        run.modules[module.path] = ModuleState(module, len(run.modules))
    return run.modules[module.path]


def load(run: Run, path: str) -> Module | None:
    return run.project.module(path) if path.endswith((".py", ".ipynb")) else None


def lookup(run: Run, name: str, site: Site) -> Value:
    frame: Frame | None = run.frame
    position = END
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
    found = global_value(run, run.frame.module, name, position if position >= 0 else END, site)
    return found or externals.external(run, f"builtins.{name}", site)


def assign(run: Run, name: str, value: Value) -> None:
    frame = run.frame
    if name not in frame.outer:
        frame.locals[name] = value
        return
    holder = frame.parent
    while not frame.outer[name] and holder and name not in holder.locals:
        holder = holder.parent
    table = holder.locals if holder and not frame.outer[name] else state_of(run, frame.module).names
    old = lookup(run, name, Site.of_name(frame.scope))
    table[name] = logic.when(run, run.context.guard, value, old)


def global_value(
    run: Run, module: Module, name: str, before: int, site: Site, imported: bool = False
) -> Value | None:
    state = state_of(run, module)
    for position in module.binders(name):
        if position < before and position not in state.started:
            run_statement(run, state, position)
    value = state.names.get(name)
    if value is None:
        return _implicit(run, module, name, site)
    is_later = run.context.time[0] != IMPORT_TIME or imported
    if before == END and is_later and name not in state.aged:
        state.aged.add(name)
        state.names[name] = _as_found_later(run, module, name, value, site)
    if before == END:
        setters.catch_up(run, state, name, site)
    return state.names[name]


def _as_found_later(run: Run, module: Module, name: str, value: Value, site: Site) -> Value:
    """A global as a function sees it: other code may have filled or replaced it."""
    writers, known = run.graph.global_writers(module.path, name), settled(value)
    if isinstance(known, Seq | Map):
        was_empty = not (known.items if isinstance(known, Seq) else known.entries)
        was_empty = was_empty and not known.pending
        registrars = _register(run, module, writers)
        # A function that fills a table for itself finds there what it would put there.
        registrars += [
            w for w in writers if isinstance(known, Map) and w.place == run.frame.scope.place
        ]
        writers = [writer for writer in writers if writer not in registrars]
        if writers and isinstance(known, Map):
            for key, entry in known.entries.items():
                if type(entry) is Const and not entry.value:
                    known.entries[key] = run.unknown(known.site, "an entry that a function fills")
        if was_empty and not registrars:
            heap.leave_open(run, known)
    elif run.context.time[0] == IMPORT_TIME:
        return value
    found = heap.as_found_later(run, value, writers, name, site) or value
    if found is not value and type(found) is Unknown and getattr(known, "value", True):
        found.default = value
    return found


def _register(run: Run, module: Module, writers: list[Writer]) -> list[Writer]:
    """Run the top-level decorators and calls that use these writers, which gives their order.

    Returns the writers that nothing else uses.
    """
    state, complete = state_of(run, module), []
    for writer in (writer for writer in writers if writer.place.path == module.path):
        helper = module.scope_at(writer.start)
        while helper.parent and helper.parent.parent:
            helper = helper.parent
        users = module.appliers(helper.name)
        for position in users:
            if position not in state.started:
                run_statement(run, state, position)
            for effect in state.effects.get(position, ()):
                run.force(effect)
        callers = run.graph.callers(*helper.place)
        if users and all(caller.place == module.top.place for caller in callers):
            complete.append(writer)
    return complete


def _implicit(run: Run, module: Module, name: str, site: Site) -> Value | None:
    if name == "__file__":
        return Const(module.path)
    if name in ("__name__", "__package__"):
        stem = os.path.splitext(os.path.relpath(module.path, run.project.root))[0]
        package = os.path.dirname(stem) if name == "__package__" else stem.removesuffix("/__init__")
        return Const(package.replace(os.sep, "."))
    starring = state_of(run, module).starring
    if not module.binders("*") or name in starring:
        return None
    starring.add(name)  # star imports may form a cycle
    holders = [module.statements[position] for position in module.binders("*")]
    imports = (node for node in ir.statements(holders) if type(node) is ir.Import)
    found = None
    for node in reversed([node for node in imports if node.names[0].local == "*"]):
        dotted = f"{node.names[0].module}.{name}"
        path = run.project.resolve_import(module.path, node.names[0].module, node.level)
        if path and (source := load(run, path)):
            found = global_value(run, source, name, END, site)
        elif not path and run.library.knows(run, dotted):
            found = externals.external(run, dotted, site)
        if found:
            break
    starring.remove(name)
    return found


def run_statement(run: Run, state: ModuleState, position: int, link: Link | None = None) -> None:
    state.started.add(position)
    module = state.module
    frame = Frame(module, module.top, {}, link=link, position=position)
    # A script that sends a request from its top level does everything once per request.
    lifetime = Lifetime.REQUEST if run.script is module else Lifetime.PROCESS
    at_import = Context(lifetime=lifetime, time=(IMPORT_TIME, -state.serial, position))
    with run.within(frame, None if link else at_import):
        statements.execute(run, [module.statements[position]])
    state.names.update(frame.locals)


def bind_imports(run: Run, node: ir.Import) -> None:
    importer, site = run.frame.module.path, run.site(node)
    for alias in (alias for alias in node.names if alias.local != "*"):
        assign(
            run, alias.local, _imported(run, importer, alias.module, alias.member, node.level, site)
        )


def _imported(
    run: Run, importer: str, name: str, member: str | None, level: int, site: Site
) -> Value:
    dotted = f"{name}.{member}" if member else name
    if not level and run.library.knows(run, dotted):
        return run.library.attribute(run, dotted, site) or externals.external(run, dotted, site)
    path = run.project.resolve_import(importer, name, level)
    if path is None or (member and not path.endswith(".py") and not _submodule(run, path, member)):
        return externals.external(run, dotted.lstrip("."), site)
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
    if submodule and not run.graph.rebinds(path, name):
        return ModuleRef(submodule)
    module = load(run, path)
    value = global_value(run, module, name, END, site, imported=True) if module else None
    if value:
        for effect, way in run.member_effects.pop((path, name), ()):
            run.attach(effect, value, way)
    reason = f"`{name}` is not defined where it is imported from"
    return value or run.unknown(site, reason, name=name)
