"""What the stages of a LangChain chain make of its input, ahead of the prompt template."""

from __future__ import annotations

from prefixlint.rebuild.evaluate import calls
from prefixlint.rebuild.values import logic, mappings, subscripts
from prefixlint.rebuild.values.model import Call, Func, Map, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run

_DEEPEST = 8


def stages(run: Run, value: Value | None, depth: int = 0) -> list[Value]:
    """The runnables of a chain, in order."""
    cases = logic.options(run, value) if value and depth <= _DEEPEST else []
    known = next((o for _, o in cases if isinstance(o, Unknown | Map | Func)), None)
    if type(known) is not Unknown:
        return [known] if known else []
    if known.name.startswith("|") and known.owner:
        return stages(run, known.owner, depth + 1)
    if known.name == "|":
        return [stage for part in known.deps for stage in stages(run, part, depth + 1)]
    return [known]


def is_one_chain(run: Run, value: Value | None, depth: int = 0) -> bool:
    """Whether `stages` had no alternatives to choose from."""
    known = logic.single(run, value) if depth <= _DEEPEST else None
    if type(known) is not Unknown or not known.name.startswith("|"):
        return known is not None
    return all(
        is_one_chain(run, p, depth + 1) for p in ([known.owner] if known.owner else known.deps)
    )


def through(run: Run, chain: list[Value], given: Value, site: Site, depth: int = 0) -> Value:
    for stage in chain if depth <= _DEEPEST else ():
        given = _output(run, stage, given, site, depth)
    return given


def _output(run: Run, stage: Value, given: Value, site: Site, depth: int) -> Value:
    def side_by_side(branches: dict[str, Value]) -> Map:
        chains = {key: stages(run, branch) for key, branch in branches.items()}
        outputs = {k: through(run, c, given, site, depth + 1) for k, c in chains.items() if c}
        return run.map(site, outputs)

    if type(stage) is Map:
        return side_by_side(stage.entries)
    if type(stage) is Func:
        return calls.call(run, stage, Call(site, [given]))
    assert type(stage) is Unknown
    name, made = stage.last_name, stage.call or Call(site)
    if name == "RunnablePassthrough":
        return given
    if name == "itemgetter" and len(made.args) == 1:
        return subscripts.index(run, given, made.args[0], made.site)
    if name in ("RunnableLambda", "RunnableParallel", "RunnableMap") and made.args:
        return through(run, stages(run, made.args[0]), given, site, depth + 1)
    if name in ("RunnableParallel", "RunnableMap"):
        return side_by_side(made.keywords)
    if name == "assign":
        merged = run.map(site)
        mappings.update(run, merged, given, site)
        mappings.update(run, merged, side_by_side(made.keywords), site)
        return merged
    return run.unknown(stage.site, f"the output of `{stage.site.text}`", given)
