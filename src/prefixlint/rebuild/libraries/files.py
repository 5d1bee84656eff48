"""Paths, and the text of prompt files. Only regular files inside the project are read."""

from __future__ import annotations

import os
from collections.abc import Callable
from fnmatch import fnmatchcase

from prefixlint.findings import RepairKind
from prefixlint.prompt.request import CauseKind, Lifetime
from prefixlint.rebuild.evaluate import attributes
from prefixlint.rebuild.libraries.registry import Model, model
from prefixlint.rebuild.values import limits, logic, sequences, text
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Element,
    ModuleRef,
    Native,
    Piece,
    Seq,
    Site,
    Type,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run

_HOLE = "\0"
_DEEPEST = 3  # folders that `rglob` is followed into
_SAME_PATH = frozenset("resolve absolute expanduser as_posix __str__ __fspath__".split())
_PARTS: dict[str, Callable[[str], str]] = {
    "name": os.path.basename,
    "stem": lambda path: os.path.splitext(os.path.basename(path))[0],
    "suffix": lambda path: os.path.splitext(path)[1],
}


def _changed(run: Run, location: Value, site: Site, change: Callable[[str], str]) -> Value:
    cases = text.strings(run, location)
    if not cases:
        return run.derived(site, location)
    return logic.choose([(guard, Const(change(found))) for guard, found in cases])


def _joined(run: Run, parts: list[Value], site: Site) -> Value:
    pieces: list[str | Piece] = []
    for part in parts:
        known = run.force(part)
        known = known.data if type(known) is Native and known.kind == "path" else known
        if os.path.isabs(constant(known, str) or ""):
            pieces = []
        pieces += [*(["/"] if pieces else []), text.piece(known, None)]
    return text.build(run, site, pieces or ["."])


def locate(run: Run, spelled: str, site: Site) -> str | None:
    """The project's file or folder that a path means. A hole stands for an unknown folder."""
    project = run.project
    if _HOLE not in spelled:
        starts = (project.root, os.path.dirname(site.module.path))
        for candidate in (os.path.normpath(os.path.join(start, spelled)) for start in starts):
            if project.kind_of(candidate):
                return candidate
        if os.path.isabs(spelled):
            return None
    tail = spelled.rpartition(_HOLE)[2]
    if (_HOLE in spelled and not tail.startswith("/")) or ".." in tail or "." not in tail:
        return None
    found = project.files_named(tail.lstrip("/"))
    return found[0] if len(found) == 1 else None


def read(run: Run, location: Value, site: Site) -> Value:
    cases: logic.Options = []
    for guard, spelled in text.strings(run, location, _HOLE):
        path = locate(run, spelled, site)
        content = run.project.data_file(path) if path else None
        if content is not None:
            run.files[content] = path or ""
            cases.append((guard, text.build(run, site, [content])))
        else:
            reason = "a file that is not part of the project, or that git ignores"
            cases.append((guard, run.unknown(site, reason, location, type=Type.STR, name="file")))
    return (
        logic.choose(cases)
        if cases
        else run.unknown(site, "a file that is not known", location, type=Type.STR)
    )


def _file(run: Run, location: Value, site: Site) -> Value:
    content = run.defer(site, lambda: read(run, location, site), location)

    def member(name: str, at: Site) -> Value | None:
        if name == "readlines":
            return attributes.attribute_now(run, content, "splitlines", at)
        return Native("method", call=lambda _: content) if name == "read" else None

    return Native("file", content, member=member)


def path(run: Run, location: Value) -> Native:
    def method(work: Callable[[Call], Value]) -> Native:
        return Native("method", call=work)

    def member(name: str, site: Site) -> Value | None:
        if name in ("/", "joinpath"):
            return method(lambda call: path(run, _joined(run, [location, *call.args], site)))
        if name in _SAME_PATH:
            return method(lambda _: path(run, location))
        if name in ("read_text", "read_bytes"):
            return method(lambda call: read(run, location, call.site))
        if name == "open":
            return method(lambda call: _file(run, location, call.site))
        if name == "parent":
            return path(run, _changed(run, location, site, os.path.dirname))
        if name == "parents":
            levels = [location]
            for _ in range(8):
                levels.append(_changed(run, levels[-1], site, os.path.dirname))
            return run.seq(site, [path(run, level) for level in levels[1:]])
        if name in _PARTS:
            return _changed(run, location, site, _PARTS[name])
        if name == "with_name":
            parent = _changed(run, location, site, os.path.dirname)
            return method(lambda call: path(run, _joined(run, [parent, *call.args], site)))
        if name == "with_suffix":
            bare = _changed(run, location, site, lambda found: os.path.splitext(found)[0])
            parts = text.parts_of(bare)
            return method(
                lambda c: path(
                    run, text.build(run, site, [*parts, *text.parts_of(c.get(0) or NONE)])
                )
            )
        if name in ("exists", "is_file", "is_dir"):
            return method(lambda call: _exists(run, Call(call.site, [location])) or NONE)
        if name in ("iterdir", "glob", "rglob"):
            return method(lambda call: _entries(run, location, name, call))
        return None

    return Native("path", location, member=member)


def _entries(run: Run, folder: Value, how: str, call: Call) -> Seq:
    site = call.site
    what = "the order of a directory listing"
    repair = (RepairKind.SORT, True, "")
    origin = run.origin(
        CauseKind.ORDER, what, site, lifetime=Lifetime.DEPLOY, weak=True, repair=repair
    )
    spelled = text.string(run, folder)
    pattern = text.string(run, call.get(0) if how.endswith("glob") else Const("*"))
    found = locate(run, spelled, site) if spelled and pattern and "/" not in pattern else None
    listed = _names_in(run, found, _DEEPEST if how == "rglob" else 0) if found else []
    names = [name for name in listed if fnmatchcase(os.path.basename(name), pattern or "")]
    if not names:
        entry = run.unknown(site, "a file in a directory", name="entry[]", via=Element())
        return sequences.of_unknown_length(run, site, entry, origin)
    values = [
        Const(n) if how == "listdir" else path(run, Const(os.path.join(found or "", n)))
        for n in names
    ]
    result = run.seq(site, values)
    result.origins = (origin,)
    return result


def _names_in(run: Run, folder: str, depth: int) -> list[str]:
    names = list(run.project.entries(folder) or ())
    for name in names[:] if depth else ():
        inner = (
            _names_in(run, os.path.join(folder, name), depth - 1)
            if len(names) < limits.ITEMS
            else []
        )
        names += [os.path.join(name, entry) for entry in inner]
    return names


def listing(run: Run, name: str, call: Call) -> Value | None:
    return (
        _entries(run, call.args[0], "listdir", call) if name == "os.listdir" and call.args else None
    )


@model("Path PurePath PosixPath PurePosixPath", "pathlib.")
@model("anyio.Path")
def _path(run: Run, call: Call) -> Value:
    return path(run, _joined(run, call.args, call.site))


@model("os.path.join")
def _join(run: Run, call: Call) -> Value:
    return _joined(run, call.args, call.site)


def _on_path(change: Callable[[str], str]) -> Model:
    return lambda run, call: _changed(run, call.get(0) or NONE, call.site, change)


model("os.path.dirname")(_on_path(os.path.dirname))
model("os.path.basename")(_on_path(os.path.basename))
model("abspath realpath normpath expanduser", "os.path.")(lambda run, call: call.get(0))
model("importlib.resources.as_file")(lambda run, call: call.get(0))


@model("exists isfile isdir", "os.path.")
def _exists(run: Run, call: Call) -> Value | None:
    spelled = text.string(run, call.get(0))
    if spelled and locate(run, spelled, call.site):
        return Const(True)
    return run.unknown(call.site, "whether a file exists", lifetime=Lifetime.DEPLOY)


@model("builtins.open io.open codecs.open aiofiles.open")
def _open(run: Run, call: Call) -> Value:
    return _file(run, call.get(0, "file") or NONE, call.site)


def package_folder(run: Run, package: Value | None, site: Site) -> Value:
    known = logic.single(run, package) if package else ModuleRef(site.module.path)
    name = text.string(run, known)
    found = (
        known.path
        if type(known) is ModuleRef
        else run.project.resolve_import(site.module.path, name or "")
    )
    if found is None and name is not None:
        found = os.path.join(run.project.root, *name.split("."))
        found = (
            found
            if run.project.kind_of(found)
            else site.module.path
            if run.project.kind_of(f"{found}.py")
            else None
        )
    if found is None:
        return run.unknown(site, "a package that is not part of the project")
    return Const(os.path.dirname(found) if found.endswith(".py") else found)


@model("importlib.resources.files importlib_resources.files")
def _package_files(run: Run, call: Call) -> Value:
    return path(run, package_folder(run, call.get(0, "anchor", "package"), call.site))


@model("importlib.resources.read_text pkgutil.get_data pkg_resources.resource_string")
def _package_text(run: Run, call: Call) -> Value:
    folder = package_folder(run, call.get(0), call.site)
    return read(run, _joined(run, [folder, *call.args[1:2]], call.site), call.site)


@model("importlib.resources.open_text")
def _package_file(run: Run, call: Call) -> Value:
    folder = package_folder(run, call.get(0), call.site)
    return _file(run, _joined(run, [folder, *call.args[1:2]], call.site), call.site)
