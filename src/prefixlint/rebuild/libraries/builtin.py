"""Python's built-in functions."""

from __future__ import annotations

from prefixlint.rebuild.evaluate import attributes, calls, classes, objects
from prefixlint.rebuild.libraries import volatile
from prefixlint.rebuild.libraries.registry import Model, model
from prefixlint.rebuild.values import (
    formatting,
    limits,
    logic,
    methods,
    picks,
    sequences,
    text,
    unpacking,
)
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    NONE,
    Call,
    Class,
    Const,
    FromEnd,
    Func,
    Item,
    Length,
    Map,
    Native,
    Obj,
    Position,
    Seq,
    Site,
    Text,
    Type,
    TypeTest,
    Unknown,
    Value,
    constant,
    type_of,
    via_of,
)
from prefixlint.rebuild.values.run import Run

_PREFIX = "builtins."
_TYPE_NAMES = {
    "Mapping": "dict",
    "Dict": "dict",
    "List": "list",
    "Sequence": "list",
    "MutableMapping": "dict",
}


def _collection(kind: str) -> Model:
    def make(run: Run, call: Call) -> Value:
        if not call.args:
            return run.seq(call.site, kind=kind)
        return (
            sequences.gather(run, call.args[0], call.site_of(0), kind)
            if kind != "set"
            else _set(run, call)
        )

    return make


def _set(run: Run, call: Call) -> Value:
    result = run.seq(call.site, kind="set")
    sequences.add(run, result, sequences.items_of(run, call.args[0], call.site)[0])
    return result


model("list iter", _PREFIX)(_collection("list"))
model("tuple", _PREFIX)(_collection("tuple"))
model("set frozenset", _PREFIX)(_collection("set"))
model("builtins.dict collections.OrderedDict types.MappingProxyType types.SimpleNamespace")(
    lambda run, call: unpacking.as_dict(run, call)
)


@model("sorted", _PREFIX)
def _sorted(run: Run, call: Call) -> Value:
    result = sequences.gather(run, call.get(0) or NONE, call.site)
    methods.sort(run, result, call.keywords.get("key"), call.keywords.get("reverse"))
    if result.items and type(key := call.keywords.get("key")) is Func:
        item = result.items[0].value
        rank = run.defer(call.site, lambda: calls.call(run, key, Call(call.site, [item])))
        ranked = run.condition("unplaced", call.site, value=run.derived(call.site, rank))
        result.items = [Item(i.value, i.guard | {ranked}, i.stored) for i in result.items]
    return result


@model("reversed", _PREFIX)
def _reversed(run: Run, call: Call) -> Value:
    result = sequences.gather(run, call.get(0) or NONE, call.site_of(0))
    picks.reverse(run, result)
    return result


def _position(run: Run, site: Site, item: Item) -> Value:
    return run.unknown(site, "a position in a list", type=Type.INT, via=Position(item.value))


@model("enumerate", _PREFIX)
def _enumerate(run: Run, call: Call) -> Value:
    result = sequences.gather(run, call.get(0) or NONE, call.site_of(0))
    count = constant(run.force(call.get(1, "start") or Const(0)), int)
    for item in result.items:
        sure = count is not None and not sequences.repeats(run, item.guard)
        index = Const(count) if sure else _position(run, call.site, item)
        count = count + 1 if sure and not item.guard else None
        item.value = run.seq(call.site, [index, item.value], "tuple")
    return result


@model("zip", _PREFIX)
def _zip(run: Run, call: Call) -> Value:
    site = call.site
    columns = [sequences.gather(run, source, call.site_of(n)) for n, source in enumerate(call.args)]
    result = run.seq(site)
    result.origins = tuple(origin for column in columns for origin in column.origins)
    if not any(item.guard for column in columns for item in column.items):
        rows = zip(*(column.items for column in columns), strict=False)
        result.items = [Item(run.seq(site, [item.value for item in row], "tuple")) for row in rows]
    else:
        cells = [
            logic.variants(run, site, [i.value for i in c.items[: limits.VARIANTS]])
            for c in columns
        ]
        result.items = [sequences.stretch(run, site, run.seq(site, cells, "tuple"))]
    return result


@model("range", _PREFIX)
def _range(run: Run, call: Call) -> Value:
    site, bounds = call.site, [run.force(value) for value in call.args]
    numbers = [constant(value, int) for value in bounds]
    if numbers and None not in numbers and len(numbers) <= 3 and numbers[2:] != [0]:
        known = range(*numbers)
        if not known[limits.UNROLLED :]:
            return run.seq(site, map(Const, known))
    if len(bounds) == 1 and isinstance(length := via_of(bounds[0]), Length):
        items, _ = sequences.items_of(run, length.of, site)
        return Seq(
            site, run.context, [Item(_position(run, site, item), item.guard) for item in items]
        )
    result = sequences.of_unknown_length(run, site, run.unknown(site, "a counter", type=Type.INT))
    if not _strides_over_list(bounds):
        result.items[0].guard |= {run.condition("some", site)}
    return result


def _strides_over_list(bounds: list[Value]) -> bool:
    """As `range(0, len(x), 4)` does: from one end to the other, so there is no bound."""
    if len(bounds) != 3 or abs(constant(bounds[2], int) or 0) < 2:
        return False
    near, far = bounds[:2] if type(bounds[0]) is Const else bounds[1::-1]
    return type(near) is Const and isinstance(via_of(far), Length | FromEnd)


@model("len", _PREFIX)
def _len(run: Run, call: Call) -> Value:
    def measure(value: Value) -> Value:
        if (string := constant(value, str)) is not None:
            return Const(len(string))
        if type(value) is Seq:
            run.touch(value)
            growing = any(
                loop.repeating and loop not in value.born.loops for loop in run.context.loops
            )
            if not growing and not any(item.guard for item in value.items):
                return Const(len(value.items))
        return run.derived(call.site, value, carries=False, type=Type.INT, via=Length(value))

    return logic.each(run, call.args[0], measure) if call.args else NONE


@model("map", _PREFIX)
def _map(run: Run, call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    result = sequences.gather(run, call.args[1], call.site_of(1))
    for item in result.items:
        with run.within(guard=run.context.guard | item.guard):
            item.value = calls.later(run, call.args[0], Call(call.site, [item.value]))
    return result


@model("functools.reduce")
def _folded(run: Run, call: Call) -> Value | None:
    if len(call.args) != 3:
        return None
    function, source, result = call.args
    for item in sequences.items_of(run, source, call.site_of(1))[0][: limits.ALTERNATIVES]:
        with run.within(guard=run.context.guard | item.guard):
            after = run.force(calls.call(run, function, Call(call.site, [result, item.value])))
        result = logic.when(run, item.guard, after, result)
    return result


@model("filter", _PREFIX)
def _filter(run: Run, call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    result = sequences.gather(run, call.args[1], call.site_of(1))
    items, result.items = result.items, []
    for item in items:
        tested = (
            item.value
            if call.args[0] is NONE
            else calls.later(run, call.args[0], Call(call.site, [item.value]))
        )
        if (verdict := logic.truth(run, tested, call.site)) is not False:
            result.items.append(
                Item(
                    item.value, item.guard | (ALWAYS if verdict is True else {verdict}), item.stored
                )
            )
    return result


@model("next", _PREFIX)
def _next(run: Run, call: Call) -> Value:
    items, _ = sequences.items_of(run, call.get(0) or NONE, call.site)
    result = call.get(1) or ABSENT
    for item in reversed(items[: limits.ALTERNATIVES]):
        repeating = sequences.repeats(run, item.guard)
        run.ends.first_tests.update(logic.tests(run, item.guard))
        if repeating:  # the value is an item of the list, or a field of one
            picked = {item.value, getattr(run.force(item.value), "owner", None) or item.value}
            run.ends.recent |= dict.fromkeys(picked & run.ends.scanned_back, item.guard)
        guard = item.guard - repeating | (
            {run.condition("some", call.site)} if repeating else ALWAYS
        )
        # The test that picks an item from a stretch tells what it is, such as the latest turn.
        is_picked = repeating and any(logic.tests(run, guard))
        is_last = result is ABSENT and not is_picked
        result = item.value if is_last else logic.when(run, guard, item.value, result)
    return result


@model("str", _PREFIX)
def _str(run: Run, call: Call) -> Value:
    def show(value: Value) -> Value:
        value = objects.as_text(run, value, call.site)
        if type(value) is Unknown and value.volatile:
            return run.derived(call.site, value, volatile=True, type=Type.STR)
        is_collection = type(value) is Seq or type_of(value) is Type.SET_OF_STR
        piece = text.piece(value, call.site_of(0) if is_collection else None)  # where to sort it
        return value if text.is_text(value) else text.build(run, call.site, [piece])

    return (_address(run, call) or logic.each(run, call.args[0], show)) if call.args else EMPTY


def _address(run: Run, call: Call) -> Value | None:
    value = logic.single(run, call.get(0))
    is_plain = type(value) is Obj and objects.has_default_repr(run, value)
    return volatile.address(run, call.site) if is_plain else None


@model("format", _PREFIX)
def _format(run: Run, call: Call) -> Value | None:
    return (
        formatting.with_spec(run, call.args[0], call.args[1], call.site)
        if len(call.args) == 2
        else _str(run, call)
    )


@model("int float round abs", _PREFIX)
def _number(run: Run, call: Call) -> Value:
    value = run.force(call.get(0) or Const(0))
    known = constant(logic.single(run, value), (int, str))
    number = Const(int(known)) if str(known).isdecimal() and len(str(known)) < 16 else None
    if number and type(value) is Const:
        return number
    return run.derived(
        call.site, value, type=Type.INT, default=number, volatile=getattr(value, "volatile", False)
    )


@model("builtins.repr builtins.hex builtins.bytes builtins.ascii pprint.pformat")
def _shown(run: Run, call: Call) -> Value:
    return _address(run, call) or run.derived(call.site, *call.args[:1], type=Type.STR)


@model("max", _PREFIX)
def _max(run: Run, call: Call) -> Value | None:
    """`max(0, len(x) - n)` is that index still, for a list that is long enough."""
    others = [value for value in call.args if constant(value, int) != 0]
    if (
        len(call.args) == 2
        and len(others) == 1
        and isinstance(via_of(index := run.force(others[0])), FromEnd)
    ):
        return index
    return _reduced(run, call)


@model("min sum any all", _PREFIX)
def _reduced(run: Run, call: Call) -> Value:
    return run.derived(call.site, *call.values, carries=len(call.args) > 1, type=Type.INT)


@model("bool", _PREFIX)
def _bool(run: Run, call: Call) -> Value:
    return logic.as_value(logic.truth(run, call.get(0) or NONE, call.site))


def _type_name(value: Value) -> str:
    if type(value) is Unknown:
        return {Type.STR: "str", Type.DICT: "dict"}.get(value.type, "")
    if type(value) is Seq:
        return value.kind if value.kind in ("set", "tuple") else "list"
    if type(value) is Const:
        return type(value.value).__name__
    return {Text: "str", Map: "dict"}.get(type(value), "")


@model("isinstance", _PREFIX)
def _isinstance(run: Run, call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    wanted = run.force(call.args[1])
    kinds = [run.force(item.value) for item in wanted.items] if type(wanted) is Seq else [wanted]
    if type(wanted) is Unknown and wanted.name == "|":
        kinds = [run.force(part) for part in wanted.deps]

    def answer(value: Value, kind: Value) -> logic.Verdict:
        own = _type_name(value)
        if type(kind) is Class and type(value) is Obj:
            if (fits := classes.is_subclass(run, value.cls, kind.scope)) or not value.stands_for:
                return fits
        elif type(kind) is Class and own:
            return False
        elif type(kind) is Unknown and (name := kind.name.rpartition(".")[2]):
            name = _TYPE_NAMES.get(name, name)
            if type(value) is Unknown and value.external and value.name == f"{kind.name}()":
                return True
            if (
                type(value) is Unknown
                and value.call
                and value.external
                and value.name.endswith("Message()")
            ):
                return value.name.endswith(f".{name}()") or name == "BaseMessage"
            if name in ("str", "dict", "list", "tuple", "set", "int") and (
                own or isinstance(value, Obj | Func)
            ):
                return own == name or (own == "tuple" and kind.name.endswith("Sequence"))
            if own and name[0].isupper() and not kind.name.startswith(("typing", "collections")):
                return False
        if ("isinstance", value, kind) not in run.comparisons:
            named = kind.scope.name if type(kind) is Class else getattr(kind, "last_name", "")
            run.comparisons["isinstance", value, kind] = run.derived(
                call.site, value, carries=False, via=TypeTest(named)
            )
        return logic.truth(run, run.comparisons["isinstance", value, kind], call.site)

    verdicts = (
        logic.both(run, (logic.all_of(run, guard), answer(value, kind)))
        for guard, value in logic.options(run, call.args[0])
        for kind in kinds
    )
    return logic.as_value(logic.either(run, verdicts))


@model("hasattr callable", _PREFIX)
def _has(run: Run, call: Call) -> Value:
    value = logic.single(run, call.get(0))
    if len(call.args) == 1 and value and (type(value) is Func or _type_name(value)):
        return logic.as_value(type(value) is Func)
    name = constant(run.force(call.args[-1]), str) if len(call.args) == 2 else None
    if name and value and type(value) is not Unknown and (own := _type_name(value)):
        return logic.as_value(hasattr({"dict": dict, "str": str}.get(own, list), name))
    if name and type(value) is Obj and (name in value.fields or classes.find(run, value.cls, name)):
        return logic.as_value(True)
    return run.derived(call.site, *call.values, carries=False, via=TypeTest())


@model("getattr", _PREFIX)
def _getattr(run: Run, call: Call) -> Value | None:
    name = text.string(run, call.get(1))
    if name is None:
        return run.unknown(call.site, "an attribute whose name is not known", *call.values)
    if len(call.args) == 3 and _type_name(logic.single(run, call.args[0]) or ABSENT) not in (
        "",
        "ellipsis",
    ):
        return call.args[2]
    return attributes.attribute_now(run, call.args[0], name, call.site)


@model("builtins.setattr builtins.object.__setattr__")
def _setattr(run: Run, call: Call) -> Value:
    if len(call.args) == 3 and (name := text.string(run, call.args[1])):
        attributes.assign(run, run.force(call.args[0]), name, call.args[2], call.site)
    return NONE


@model("builtins.vars dataclasses.asdict attr.asdict attrs.asdict")
def _vars(run: Run, call: Call) -> Value | None:
    value = logic.single(run, call.get(0))
    return objects.as_map(run, value, call.site) if type(value) is Obj else None


@model("type", _PREFIX)
def _type(run: Run, call: Call) -> Value:
    value = logic.single(run, call.get(0))
    return value.cls if type(value) is Obj else run.derived(call.site, *call.values, carries=False)


@model("locals", _PREFIX)
def _locals(run: Run, call: Call) -> Value:
    return run.map(call.site, run.frame.locals)


@model("super", _PREFIX)
def _super(run: Run, call: Call) -> Value | None:
    me, owner = run.frame.me, run.frame.owner
    instance = run.force(me) if me else None
    if type(instance) is not Obj or owner is None:
        return None

    def member(name: str, site: Site) -> Value:
        found = objects.get(run, instance, name, site, after=owner)
        if name == "__init__" and isinstance(found, Func | Native):
            target: Value = found
            return Native(
                "initialiser", call=lambda given: calls.call(run, target, given), at_once=True
            )
        return found

    return Native("super", member=member)
