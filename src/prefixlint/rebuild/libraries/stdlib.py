"""The standard library's helpers for text, collections, copies and concurrency."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable

from prefixlint.prompt.request import CauseKind, Lifetime
from prefixlint.rebuild.evaluate import attributes, calls, objects
from prefixlint.rebuild.libraries import schedules
from prefixlint.rebuild.libraries.registry import Model, model
from prefixlint.rebuild.values import (
    externals,
    formatting,
    logic,
    mappings,
    methods,
    sequences,
    slices,
    subscripts,
    text,
    unpacking,
)
from prefixlint.rebuild.values.model import (
    NONE,
    Call,
    Const,
    Item,
    Native,
    Obj,
    Piece,
    Site,
    Type,
    Unknown,
    Value,
)
from prefixlint.rebuild.values.run import Run

_FLUSH = "\ue001\n\ue001"


def _has_flush_line(run: Run, part: str | Piece) -> bool:
    inner = text.strings(run, part.value, hole="?") if isinstance(part, Piece) else []
    return any(re.search(r"\n\S", found) for _, found in inner)


def _reshaping(change: Callable[[str], str]) -> Model:
    def apply(run: Run, call: Call) -> Value:
        def reshape(value: Value) -> Value:
            if not text.is_text(value):
                return value
            if not any(_has_flush_line(run, part) for part in text.parts_of(value)):
                return text.transform(run, value, call.site, change)
            # A line from inside a hole has no margin, so the text around it loses none.
            return text.transform(
                run,
                value,
                call.site,
                lambda s: change(s.replace(text.HOLE, _FLUSH)).replace(_FLUSH, text.HOLE),
            )

        return logic.each(run, call.get(0, "text") or NONE, reshape)

    return apply


model("textwrap.dedent")(_reshaping(textwrap.dedent))
model("inspect.cleandoc")(_reshaping(inspect.cleandoc))


@model(
    "textwrap.indent textwrap.fill textwrap.shorten html.escape "
    "base64.b64encode base64.urlsafe_b64encode"
)
@model("md5 sha1 sha256 sha512 blake2b blake2s", "hashlib.")
@model("uuid.uuid5 uuid.uuid3 uuid.UUID zoneinfo.ZoneInfo builtins.hash")
def _computed(run: Run, call: Call) -> Value:
    known = [run.force(value) for value in call.values]
    given = [
        value
        for value in known
        if not (type(value) is Unknown and value.external and not value.call)
    ]
    return run.derived(call.site, *given, volatile=False, name="digest")


@model(
    "datetime.datetime.fromtimestamp datetime.datetime.utcfromtimestamp datetime.datetime.strftime"
)
def _converted_time(run: Run, call: Call) -> Value:
    clock = run.force(call.get(0) or NONE)
    if len(call.args) == 2 and text.strings(run, call.args[1]):
        return formatting.formatted_time(run, clock, call.args[1], call.site)
    return run.derived(call.site, clock, volatile=getattr(clock, "volatile", False))


@model("string.Template")
def _template(run: Run, call: Call) -> Value:
    source = call.get(0, "template") or NONE

    def member(name: str, site: Site) -> Value | None:
        if name.endswith("substitute"):
            return Native("method", call=lambda given: formatting.substitute(run, source, given))
        return source if name == "template" else None

    return Native("template", source, member=member)


@model("io.StringIO")
def _buffer(run: Run, call: Call) -> Value:
    written = run.seq(call.site, call.args[:1])

    def member(name: str, site: Site) -> Value | None:
        if name == "write":
            return attributes.attribute_now(run, written, "append", site)
        joiner = attributes.attribute_now(run, Const(""), "join", site)
        return Native(
            "method", call=lambda given: calls.call(run, joiner, Call(given.site, [written]))
        )

    return Native("buffer", written, member=member)


@model("builtins.print")
def _print(run: Run, call: Call) -> Value:
    target = logic.single(run, call.keywords.get("file"))
    if type(target) is Native and target.kind == "buffer":
        words = run.seq(call.site, call.args)
        line = methods.join(run, call.keywords.get("sep", Const(" ")), words, call.site_of(0))
        sequences.add(run, target.data, [Item(line), Item(call.keywords.get("end", Const("\n")))])
    return NONE


@model("copy.copy")
def _copy(run: Run, call: Call) -> Value:
    return sequences.clone(run, logic.traced(run, call.get(0) or NONE), deep=False)


@model("copy.deepcopy")
def _deepcopy(run: Run, call: Call) -> Value:
    return sequences.clone(run, logic.traced(run, call.get(0) or NONE))


@model("dataclasses.replace attrs.evolve attr.evolve copy.replace")
def _replace(run: Run, call: Call) -> Value | None:
    value = logic.single(run, call.get(0))
    return objects.changed_copy(run, value, call) if type(value) is Obj else None


@model(
    "dataclasses.field pydantic.Field pydantic.PrivateAttr pydantic.v1.Field "
    "attrs.field attr.ib attr.field msgspec.field sqlmodel.Field"
)
def _field(run: Run, call: Call) -> Value:
    default, factory = call.get(0, "default"), call.get(None, "default_factory", "factory")
    if default and type(inner := run.force(default)) is Native and inner.kind == "field":
        return inner
    if type(default) is Unknown and not default.deps and default.pure:
        default = None  # `...`
    return Native("field", (default, factory, call.site_of("default_factory", "factory")))


@model("attrs.Factory attr.Factory")
def _factory(run: Run, call: Call) -> Value:
    return Native("field", (None, call.get(0), call.site_of(0)))


@model("functools.partial functools.partialmethod")
def _partial(run: Run, call: Call) -> Value | None:
    if not call.args:
        return None

    return Native("partial", call, lambda rest: calls.call(run, *unpacking.completed(call, rest)))


@model("functools.wraps")
def _wraps(run: Run, call: Call) -> Value:
    return Native("decorator", call=lambda given: given.get(0) or NONE)


@model("functools.cache")
def _cache(run: Run, call: Call) -> Value | None:
    def once(given: Call) -> Value:
        with run.within(lifetime=Lifetime.PROCESS, loops=()):
            return calls.call(run, call.args[0], given)

    return Native("cached", call=once) if call.args else None


@model("typing.cast typing_extensions.cast")
def _cast(run: Run, call: Call) -> Value | None:
    return call.get(1, "val")


@model("run create_task ensure_future wait_for shield", "asyncio.")
@model(
    "sys.intern gettext.gettext markupsafe.Markup os.fspath "
    "builtins.staticmethod tqdm.tqdm tqdm.auto.tqdm"
)
def _same(run: Run, call: Call) -> Value | None:
    return call.get(0)


@model("asyncio.to_thread anyio.to_thread.run_sync starlette.concurrency.run_in_threadpool")
def _in_thread(run: Run, call: Call) -> Value | None:
    return calls.call(run, call.args[0], call.shifted(1)) if call.args else None


@model("asyncio.gather")
def _gather(run: Run, call: Call) -> Value:
    result = run.seq(call.site, call.args)
    result.items += sequences.items_of(run, call.more, call.site)[0] if call.more else []
    return result


@model("time.sleep asyncio.sleep anyio.sleep")
def _sleep(run: Run, call: Call) -> Value:
    schedules.sleep(run, call)
    return NONE


@model("os.getenv os.environ.get decouple.config")
def _environment(run: Run, call: Call) -> Value:
    table = externals.external(run, "os.environ", call.site)
    return externals.setting(
        run, table, call.get(0, "key") or NONE, call.site, call.get(1, "default")
    )


@model("collections.deque")
def _deque(run: Run, call: Call) -> Value:
    result = sequences.gather(run, call.get(0, "iterable") or NONE, call.site_of(0))
    limit = slices.bound(run, call.get(1, "maxlen") or NONE)
    if limit is not None and not (type(limit) is int and limit >= 200):
        result.origins += (
            run.origin(CauseKind.WINDOW, "a bounded deque", call.site, consumed=call.site),
        )
    return result


@model("collections.defaultdict")
def _defaultdict(run: Run, call: Call) -> Value:
    missing = run.unknown(call.site, "an entry of a `defaultdict`", name="table")
    if getattr(call.get(0), "name", "") == "builtins.set":
        missing.type = Type.DICT_OF_SETS
    result = mappings.as_map(run, missing)
    mappings.update(run, result, unpacking.as_dict(run, call.shifted(1)), call.site)
    return result


@model("builtins.dict.fromkeys")
def _fromkeys(run: Run, call: Call) -> Value:
    result = run.map(call.site)
    items, result.origins = sequences.items_of(run, call.get(0) or NONE, call.site_of(0))
    for item in items:
        mappings.put(
            run, result, item.value, call.get(1) or NONE, (call.site, call.site), item.guard
        )
    return result


@model("itertools.chain")
def _chain(run: Run, call: Call) -> Value:
    sources = [Item(value) for value in call.args]
    sources += sequences.items_of(run, call.more, call.site)[0] if call.more else []
    result = run.seq(call.site)
    for source in sources:
        items, origins = sequences.items_of(run, source.value, call.site)
        result.items += [Item(item.value, item.guard | source.guard, item.stored) for item in items]
        result.origins += origins
    return result


@model("itertools.chain.from_iterable")
def _flattened(run: Run, call: Call) -> Value | None:
    return _chain(run, Call(call.site, more=call.get(0)))


@model("itertools.islice")
def _islice(run: Run, call: Call) -> Value | None:
    bounds = [NONE, *call.args[1:], NONE] if len(call.args) == 2 else [*call.args[1:], NONE][:3]
    source = sequences.gather(run, call.get(0) or NONE, call.site_of(0))
    return (
        subscripts.index_now(run, source, Native("slice", bounds), call.site)
        if len(bounds) == 3
        else None
    )
