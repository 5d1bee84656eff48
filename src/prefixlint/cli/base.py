"""`check --base`: analyse a project as it was and as it is."""

from dataclasses import replace
from functools import partial

from prefixlint.analysis import Result
from prefixlint.cli.project import ProjectOptions, Scope, analyse_scope, discovery_for, facts_of
from prefixlint.config.files import folders_in_repository
from prefixlint.errors import UserError
from prefixlint.report.change.comparison import Comparison, compare
from prefixlint.report.change.sides import Change, Side
from prefixlint.report.triage.selection import Selection
from prefixlint.source import git
from prefixlint.source.revision import as_it_was, merge_base
from prefixlint.source.store import Store, digest_within

_SLOT = "base"


def analyse_change(
    scope: Scope, options: ProjectOptions, revision: str, selection: Selection
) -> tuple[Result, Comparison]:
    """The working tree's result, with PFX501 among its findings. Its settings serve both sides."""
    settings = scope.settings
    top = folders_in_repository(settings.root)[-1]
    if not (top / ".git").exists():
        raise UserError(
            f"--base: {settings.root} is in no git repository; run `git init`, or drop --base"
        )
    is_code = partial(discovery_for(settings, options).would_find, str(settings.root))
    try:
        commit = merge_base(top, revision)
        earlier = as_it_was(scope.layout, top, commit, is_code)
    except git.Unanswered as error:
        raise UserError(f"--base: {error}") from error
    # The base goes first: the cache was last left by a tree that is like it, and is next needed
    # for one that is like this one.
    before = _remembered(replace(scope, layout=earlier.layout), options, commit)
    after = analyse_scope(scope, options)
    facts = facts_of(scope)
    sides = Side(earlier.layout, before, facts), Side(scope.layout, after, facts)
    comparison = compare(Change(*sides, earlier.changed), selection)
    facts.counter.save()
    doubts = [f"internal error at the base, so old findings may show: {f}" for f in before.failures]
    return replace(
        after,
        findings=[*after.findings, *comparison.regressions],
        failures=[*after.failures, *comparison.failures],
        warnings=[*after.warnings, *doubts],
    ), comparison


def _remembered(base: Scope, options: ProjectOptions, commit: str | None) -> Result:
    """A second run against one commit would else redo the edited code twice, there and back."""
    if base.cache is None:
        return analyse_scope(base, options)
    settings, store = base.settings, Store(base.cache, base.layout.root)
    counts = settings.exact_file.read_bytes() if settings.exact_file.is_file() else b""
    given = (commit, base.layout.files, settings.config, settings.hints(), counts)
    key = digest_within(base.layout.root, given)
    stored = store.get(_SLOT, tuple[str, Result])
    if stored and stored[0] == key:
        return stored[1]
    result = analyse_scope(base, options)
    if not result.failures:
        store.put(_SLOT, (key, result))
    return result
