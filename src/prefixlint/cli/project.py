"""From paths and flags to analysed projects. Every command that reads a project starts here."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import structs

from prefixlint.cli.progress import progress_line
from prefixlint.config.files import CONFIG_NAMES, config_file_in, folders_in_repository
from prefixlint.config.settings import Settings, load_settings
from prefixlint.errors import UserError
from prefixlint.findings import Coverage
from prefixlint.report.text import printable, relative_path
from prefixlint.source import git
from prefixlint.source.discovery import Discovery
from prefixlint.source.layout import Layout
from prefixlint.source.patterns import comparable, within
from prefixlint.source.store import ENTRY_SUFFIX

if TYPE_CHECKING:
    from prefixlint.analysis import Result
    from prefixlint.checks.view import Facts

Command = Callable[..., Any]
_CACHE_FOLDER = ".prefixlint_cache"


@dataclass(frozen=True)
class ProjectOptions:
    config: Path | None = None
    isolated: bool = False
    no_cache: bool = False
    cache_dir: Path | None = None
    exclude: tuple[str, ...] | None = None
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    quiet: bool = False


@dataclass(frozen=True)
class Scope:
    """One project, and the part of it that was asked for."""

    settings: Settings
    layout: Layout
    cache: Path | None  # the folder, if it is to be used

    @property
    def named_files(self) -> list[str]:
        return within(self.layout.files, self.layout.targets)


def config_options(command: Command) -> Command:
    """Adds --config and --isolated. The command receives them as `options: ProjectOptions`."""

    @click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Use this configuration file and no other.",
    )
    @click.option("--isolated", is_flag=True, help="Ignore all configuration files.")
    @functools.wraps(command)
    def with_options(config: Path | None, isolated: bool, **rest: Any) -> Any:
        cache = {name: rest.pop(name) for name in ("no_cache", "cache_dir") if name in rest}
        return command(options=ProjectOptions(config, isolated, **cache), **rest)

    return with_options


def project_options(command: Command) -> Command:
    """`config_options`, with --no-cache and --cache-dir."""
    no_cache = click.option(
        "--no-cache",
        "-n",
        is_flag=True,
        envvar="PREFIXLINT_NO_CACHE",
        help="Neither read nor write the cache.",
    )
    cache_dir = click.option(
        "--cache-dir",
        type=click.Path(file_okay=False, path_type=Path),
        envvar="PREFIXLINT_CACHE_DIR",
        help=f"Keep the cache here.  [default: {_CACHE_FOLDER} in the project]",
    )
    return no_cache(cache_dir(config_options(command)))


def warn(message: str) -> None:
    click.echo(printable(f"warning: {message}"), err=True)


def load_settings_here(options: ProjectOptions | None = None) -> Settings:
    """The settings of the project around the working directory."""
    options = options or ProjectOptions()
    return load_settings(Path.cwd(), options.config, options.isolated)


def find_scopes(
    paths: Sequence[str | Path], options: ProjectOptions, overlay: Mapping[str, bytes] = {}
) -> list[Scope]:
    """A folder with a configuration file of its own is a project of its own."""
    targets = [_existing(path, overlay) for path in paths or [os.curdir]]
    pending: dict[Path, tuple[Settings, set[str]]] = {}

    settings_of = functools.cache(load_settings)

    def add(target: str) -> None:
        folder = target if os.path.isdir(target) else os.path.dirname(target)
        settings = settings_of(Path(folder), options.config, options.isolated)
        pending.setdefault(settings.root, (settings, set()))[1].add(target)

    for target in targets:
        add(target)
    scopes = []
    while pending:
        settings, named = pending.pop(min(pending))  # outer projects first: they find inner ones
        discovery = discovery_for(settings, options)
        if options.force_exclude:
            named = {target for target in named if not discovery.excludes(target)}
        if not named:
            continue
        above = folders_in_repository(settings.root)
        in_git = (above[-1] / ".git").exists()
        discovery.walk(str(settings.root), above if in_git else [], sorted(named))
        for nested in within(discovery.nested_projects, named):
            add(nested)
        root = os.path.commonpath([settings.root, *settings.hints().source_roots])
        layout = Layout(root, tuple(sorted(discovery.files)), tuple(sorted(named)), dict(overlay))
        cache = Path(os.path.abspath(options.cache_dir or settings.root / _CACHE_FOLDER))
        scope = Scope(settings, layout, None if options.no_cache else cache)
        scopes.append(_under_git(scope, above[-1]) if in_git else scope)
    return scopes


def _under_git(scope: Scope, top: Path) -> Scope:
    """An ignored file may hold a secret, and a tracked cache may be forged to hide a finding."""
    cache, wanted = scope.cache, [*scope.layout.targets, *scope.settings.hints().source_roots]
    try:
        ignored = git.ignored(top)
        tracked = git.tracked(top, cache) if cache else []
    except git.Unanswered as error:
        if cache:
            warn(f"the cache is not used, since only git can tell that it is safe ({error})")
        return replace(scope, cache=None)
    if cache and any(path.lower().endswith((ENTRY_SUFFIX, cache.name.lower())) for path in tracked):
        name = relative_path(str(cache))
        warn(f"git tracks {name}, so this cache is not used; run `git rm -r --cached {name}`")
        cache = None
    # What the user names is read, with all that is ignored along with it.
    named = {str(above) for path in map(Path, wanted) for above in (path, *path.parents)}
    absent = frozenset(map(comparable, ignored)).difference(map(comparable, named))
    return Scope(scope.settings, structs.replace(scope.layout, ignored=absent), cache)


def _existing(path: str | Path, overlay: Mapping[str, bytes]) -> str:
    real = os.path.realpath(path)
    if real not in overlay and not os.path.exists(real):
        raise UserError(f"no such file or folder: {path}")
    return real


def discovery_for(settings: Settings, options: ProjectOptions) -> Discovery:
    def is_project(folder: str, names: set[str]) -> bool:
        if options.config or options.isolated or names.isdisjoint(CONFIG_NAMES):
            return False
        return config_file_in(Path(folder)) is not None

    config = settings.config
    exclude = config.exclude if options.exclude is None else options.exclude
    base = settings.base if settings.root.is_relative_to(settings.base) else settings.root
    return Discovery(
        str(base), [*exclude, *config.extend_exclude, *options.extend_exclude], is_project
    )


def analyse_scope(scope: Scope, options: ProjectOptions) -> Result:
    from prefixlint.analysis import Options, analyse

    settings = scope.settings
    with progress_line(enabled=not options.quiet) as progress:
        engine_options = Options(
            hints=settings.hints(),
            models=settings.model_table(),
            default_model=settings.config.default_model,
            cache_dir=scope.cache,
            exact_file=settings.exact_file,
            progress=progress,
        )
        return analyse(scope.layout, engine_options)


def facts_of(scope: Scope) -> Facts:
    """What it takes to describe or compare the requests of a result."""
    from prefixlint.checks.view import Facts
    from prefixlint.prompt.tokens.counter import TokenCounter

    settings = scope.settings
    counter = TokenCounter(scope.cache, settings.exact_file)
    return Facts(settings.model_table(), settings.config.default_model, counter)


def analyse_paths(paths: Sequence[str | Path], options: ProjectOptions | None = None) -> Result:
    """The engine's result for these paths, before selection, ignore comments and the baseline."""
    from prefixlint.analysis import Result

    options = options or ProjectOptions()
    results = [analyse_scope(scope, options) for scope in find_scopes(paths, options)]
    return Result(
        findings=[finding for result in results for finding in result.findings],
        judged=[one for result in results for one in result.judged],
        coverage=total_coverage(result.coverage for result in results),
        failures=[failure for result in results for failure in result.failures],
    )


def total_coverage(parts: Iterable[Coverage]) -> Coverage:
    total = Coverage()
    for part in parts:
        total = Coverage(total.files + part.files, total.verdicts + part.verdicts)
    return total
