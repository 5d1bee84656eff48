"""Settings that have no effect, which is nearly always a slip of the pen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prefixlint.cli.project import ProjectOptions, Scope
from prefixlint.config.files import misspelled_table

if TYPE_CHECKING:
    from prefixlint.hints import SourceRow, WrapperRow


def idle_settings(scopes: Sequence[Scope], options: ProjectOptions) -> Iterator[str]:
    if not (options.config or options.isolated):
        folders = sorted({folder for scope in scopes for folder in _folders(scope)})
        yield from filter(None, map(misspelled_table, folders))
    # Under --config, one file serves several projects.
    for file in dict.fromkeys(scope.settings.file for scope in scopes):
        yield from _idle_rows([scope for scope in scopes if scope.settings.file == file])


def _folders(scope: Scope) -> set[Path]:
    """Those whose configuration would have applied to a named path."""
    root = scope.settings.root
    above = (
        folder for target in map(Path, scope.layout.targets) for folder in (target, *target.parents)
    )
    return {root, *(folder for folder in above if folder.is_relative_to(root))}


def _idle_rows(scopes: Sequence[Scope]) -> Iterator[str]:
    settings = scopes[0].settings
    rows: list[tuple[str, SourceRow | WrapperRow]] = [
        *(("sources", row) for row in settings.config.sources),
        *(("wrappers", row) for row in settings.config.wrappers),
    ]
    if not rows:
        return
    from prefixlint.flow.usage import Usage
    from prefixlint.source.project import Project

    usages = [Usage(Project(s.layout, s.settings.hints().source_roots)) for s in scopes]
    for key, row in rows:
        if not any(usage.may_call(name) for usage in usages for name in row.names):
            names = ", ".join(f"`{name}`" for name in row.names) or "a row without names"
            yield f"{settings.file}: in `{key}`: no call in the checked code matches {names}"
