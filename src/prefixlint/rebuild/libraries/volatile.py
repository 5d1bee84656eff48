"""Clocks, ids, random numbers and unordered listings: the rows of `rules/sources.toml`."""

from __future__ import annotations

import shlex

from prefixlint.hints import SourceRow
from prefixlint.prompt.request import CauseKind, Lifetime
from prefixlint.rebuild.libraries import files
from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.values import formatting, logic, sequences, text
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Element,
    Input,
    Item,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run

_GENERATORS = (
    "random.Random()",
    "random.SystemRandom()",
    "numpy.random.default_rng()",
    "numpy.random.RandomState()",
)
# These read the clock only when they are given no time.
_UNLESS_GIVEN = {
    "time.ctime": 0,
    "time.asctime": 0,
    "time.localtime": 0,
    "time.gmtime": 0,
    "time.strftime": 1,
    "django.utils.timezone.localtime": 0,
    "django.utils.timezone.localdate": 0,
}
_FROM_ARGUMENT = ("shortuuid.uuid", "shortuuid.ShortUUID().uuid", "ulid.ULID")  # if given one
_BY_SIZE = {"n", "frac"}  # keywords that show `sample` to be that of a data frame
_PER_PROCESS = ("os.getpid", "os.getppid", "threading.get_ident", "builtins.id")


def call(run: Run, callee: Unknown, arguments: Call) -> Value | None:
    name = callee.name
    method = name.rpartition(".")[2]
    maker = callee.owner
    if maker and maker.call and maker.name in _GENERATORS:
        name = f"random.{method}"
        seeds = [seed for seed in maker.call.values if seed is not NONE]
        fresh = (
            maker.born.lifetime is run.context.lifetime and maker.born.loops == run.context.loops
        )
        if (
            seeds
            and (fresh or run.context.lifetime is not Lifetime.REQUEST)
            and "System" not in maker.name
        ):
            return _seeded(run, arguments, seeds)
    elif name.startswith("random.") and run.seeded is run.context.lifetime:
        return _seeded(run, arguments, []) if name in run.sources else None
    elif method == "sample" and (
        name.startswith("pandas.") or _BY_SIZE & arguments.keywords.keys()
    ):
        is_seeded = "random_state" in arguments.keywords or "seed" in arguments.keywords
        return None if is_seeded else born(run, run.sources["pandas.DataFrame.sample"], arguments)
    row = run.sources.get(name) if callee.external else None
    if row is None and callee.owner and (not callee.external or "(" in name):
        row = run.sources.get(f"*.{method}")
    if row is None or row.attribute_of:
        return None
    if name in _FROM_ARGUMENT and arguments.get(0, "name", "value"):
        return _seeded(run, arguments, [])
    if name in _UNLESS_GIVEN and len(arguments.args) > _UNLESS_GIVEN[name]:
        given = run.force(arguments.args[-1])
        if name == "time.strftime":
            return formatting.formatted_time(run, given, arguments.args[0], arguments.site)
        return run.derived(arguments.site, given, volatile=True, daily=row.kind == "date")
    if row.kind == "listing" and (known := files.listing(run, name, arguments)):
        return known
    if (
        row.kind == "random"
        and method in ("sample", "choices", "shuffle", "permutation")
        and arguments.args
    ):
        return _drawn(run, arguments, method)
    with run.within(lifetime=Lifetime.PROCESS if name in _PER_PROCESS else run.context.lifetime):
        value = born(run, row, arguments)
    if method == "choice" and type(value) is Unknown:
        value.deps = arguments.values  # it is as long as one of these
    if name == "time.strftime":
        return formatting.formatted_time(run, value, arguments.get(0), arguments.site)
    return value


def attribute(run: Run, name: str, site: Site) -> Value | None:
    """The value at a dotted path, if that is a source with no call."""
    row = run.sources.get(name) or run.sources.get("*." + ".".join(name.rsplit(".", 2)[1:]))
    if not (row and row.attribute_of and run.graph.imports(site.module.path, row.attribute_of)):
        return None
    # It has no moment of its own at which it is read: a template prints the time of each request.
    with run.within(lifetime=Lifetime.REQUEST):
        return born(run, row, Call(site))


def born(run: Run, row: SourceRow, arguments: Call) -> Value:
    site = arguments.site
    what = row.what or f"the result of `{site.text}`"
    if row.kind in ("listing", "set"):
        origin = run.origin(
            CauseKind.ORDER, what, site, lifetime=Lifetime.PROCESS, weak=row.kind == "listing"
        )
        element = run.unknown(
            site, f"an item of `{site.text}`", name=f"{site.text}[]", via=Element()
        )
        return sequences.of_unknown_length(run, site, element, origin)
    value = run.unknown(site, what, name=site.text, lifetime=Lifetime.FIXED)
    if row.kind == "deploy":
        value.lifetime = Lifetime.DEPLOY
    elif row.kind == "input":
        value.lifetime, value.type = Lifetime.UNKNOWN, Type.STR
        value.via = None if row.source else Input()  # `input()` may as well ask for a setting
    elif row.kind != "stable":
        kind = CauseKind.RANDOM if row.kind == "random" else CauseKind.CLOCK
        lifetime = Lifetime.DAY if row.kind == "date" else run.context.lifetime
        value.origins, value.volatile = (run.origin(kind, what, site, lifetime=lifetime),), True
    return value


def address(run: Run, site: Site) -> Value:
    """What the default `repr` of an object shows."""
    with run.within(lifetime=Lifetime.PROCESS):
        return born(run, run.sources["builtins.id"], Call(site))


def _seeded(run: Run, arguments: Call, seeds: list[Value]) -> Value:
    return run.derived(arguments.site, *seeds, *arguments.values)


def _drawn(run: Run, arguments: Call, method: str) -> Value:
    site = arguments.site
    what = "a random order" if method in ("shuffle", "permutation") else "a random sample"
    origin = run.origin(CauseKind.RANDOM, what, site)
    some = run.condition("some", site)
    if method != "shuffle":
        items, _ = sequences.items_of(run, arguments.args[0], site)
        return Seq(
            site, run.context, [Item(i.value, i.guard | {some}) for i in items], "list", (origin,)
        )
    for _, target in logic.options(run, arguments.args[0]):
        shape = sequences.as_seq(run, target) if type(target) is Unknown else target
        if type(shape) is Seq:
            run.touch(shape)
            shape.origins += (origin,)
    return NONE


@model("random.seed")
def _seed(run: Run, arguments: Call) -> Value:
    if arguments.args and type(run.force(arguments.args[0])) is Const:
        run.seeded = run.context.lifetime
    return NONE


@model("subprocess.run subprocess.check_output subprocess.getoutput subprocess.Popen os.popen")
def _command(run: Run, arguments: Call) -> Value | None:
    site, command = arguments.site, logic.single(run, arguments.get(0, "args", "cmd"))
    if type(command) is Seq:
        words = [text.string(run, item.value) or "?" for item in command.items]
    else:
        try:
            words = shlex.split(text.string(run, command) or "")
        except ValueError:
            words = []
    row = run.sources.get(f"${words[0].rpartition('/')[2]}") if words else None
    if row is None:
        return run.unknown(site, "the output of a command", name="output")
    value = born(run, row, arguments)
    pattern = next((word[1:] for word in words if word.startswith("+")), None)
    if pattern or {"-I", "--iso-8601", "-Idate"}.intersection(words):
        return formatting.formatted_time(run, value, Const(pattern or "%F"), site)
    return value
