"""Methods of strings, lists, sets and dicts."""

from __future__ import annotations

from collections.abc import Callable

from prefixlint.prompt.request import CauseKind
from prefixlint.rebuild.values import (
    formatting,
    limits,
    logic,
    mappings,
    operators,
    picks,
    sequences,
    slices,
    subscripts,
    text,
    unpacking,
)
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    NONE,
    Call,
    Const,
    Item,
    Lazy,
    Map,
    Native,
    Piece,
    Seq,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run

DICT_METHODS = frozenset("get items keys values update setdefault pop copy clear".split())
_CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
_ON_CONSTANTS = frozenset(
    """strip lstrip rstrip lower upper title capitalize casefold startswith endswith split rsplit
    splitlines partition rpartition removeprefix removesuffix isdigit find count""".split()
)
_SET_OPERATIONS = {
    "union": "|",
    "intersection": "&",
    "difference": "-",
    "symmetric_difference": "^",
}


def call(run: Run, owner: Value, name: str, arguments: Call) -> Value:
    if type(owner) is Seq:
        return _of_sequence(run, owner, name, arguments)
    if type(owner) is Map:
        return _of_mapping(run, owner, name, arguments)
    return of_text(run, owner, name, arguments)


def of_text(run: Run, owner: Value, name: str, arguments: Call) -> Value:
    site = arguments.site
    if name in ("encode", "decode"):
        return owner
    if name == "join" and arguments.args:
        return join(run, owner, arguments.args[0], arguments.site_of(0))
    if name in ("format", "format_map"):
        if name == "format_map":
            arguments = unpacking.unpacked(run, Call(site, spread=arguments.args[:1]))
        return formatting.format_fields(run, owner, formatting.lookup_in(run, arguments), site)
    if name == "replace" and len(arguments.args) >= 2:
        return _replace(run, owner, arguments)
    given = [logic.single(run, value) for value in arguments.args]
    plain = [_plain(run, value) for value in given]
    if name in _ON_CONSTANTS and ... not in plain and not arguments.keywords:
        if type(known := logic.single(run, owner)) is Const and type(known.value) is str:
            return _apply(run, known.value, name, plain, site)
        if name in _CASES:
            return text.rewrite(run, owner, site, lambda s: (_CASES[name](s),), shows_objects=True)
        if name in ("strip", "lstrip", "rstrip", "removeprefix", "removesuffix") and len(plain) < 2:
            if all(type(argument) is str for argument in plain):
                return _trimmed(run, owner, name, plain, site)
    if name == "startswith" and (answer := _starts_with(run, owner, arguments)):
        return answer
    answers = name.startswith("is") or name in ("startswith", "endswith", "find", "count", "index")
    return run.derived(site, owner, *arguments.values, carries=not answers)


def _starts_with(run: Run, owner: Value, arguments: Call) -> Value | None:
    """The answer, where the known beginning of a text gives it."""
    head, wanted = text.parts_of(run.force(owner))[0], _plain(run, arguments.get(0))
    if type(head) is not str or type(wanted) is not str or len(arguments.args) > 1:
        return None
    is_open = len(head) < len(wanted) and wanted.startswith(head)
    return None if is_open else logic.as_value(head.startswith(wanted))


def _trimmed(run: Run, owner: Value, name: str, plain: list[object], site: Site) -> Value:
    parts = list(text.parts_of(owner))
    for end, own in ((0, ("strip", "lstrip")), (-1, ("strip", "rstrip"))):
        edge = parts[end]
        if name in own and type(edge) is Piece and type(inner := run.force(edge.value)) is Text:
            parts[end] = edge._replace(value=_trimmed(run, inner, own[1], plain, site))
    return text.transform(run, Text(tuple(parts)), site, lambda s: getattr(s, name)(*plain))


def _plain(run: Run, value: Value | None) -> object:
    """A constant or a tuple of constants as Python has it, else `...`."""
    if type(value) is Seq and not any(item.guard for item in value.items):
        items = tuple(_plain(run, run.force(item.value)) for item in value.items)
        return ... if ... in items else items
    return value.value if type(value) is Const else ...


def _apply(run: Run, string: str, name: str, arguments: list[object], site: Site) -> Value:
    try:
        result = getattr(string, name)(*arguments)
    except (TypeError, ValueError):
        return run.derived(site)
    run.steps += len(string) >> 12
    if not isinstance(result, list | tuple):
        return Const(result)
    if len(result) > limits.ITEMS:
        return run.spent("the length of a list", site)
    return run.seq(site, map(Const, result))


def _replace(run: Run, owner: Value, arguments: Call) -> Value:
    site, old, new = arguments.site, text.string(run, arguments.args[0]), arguments.args[1]
    if not old:
        return run.derived(site, owner, new, type=Type.STR)
    filler = text.piece(new, arguments.site_of(1), prose=True)
    met = False

    def substitute(stretch: str) -> text.Parts:
        nonlocal met
        pieces = stretch.split(old, limits.TEXT_PARTS)
        met = met or len(pieces) > 1
        return tuple(part for piece in pieces for part in (filler, piece))[1:]

    result = text.rewrite(run, owner, site, substitute)
    # The placeholder may stand in a part of the text that is not known.
    opaque = type(owner) is Text and not text.has_words(owner.parts)
    return run.derived(site, owner, new, type=Type.STR) if opaque and not met else result


def join(run: Run, separator: Value, source: Value, site: Site, located: bool = True) -> Value:
    items, origins = sequences.items_of(run, source, site)
    parts: list[str | Piece] = []
    between: tuple[str | Piece, ...] = ()
    for item in items:
        own = (*between, text.piece(item.value, site if located else None))
        if item.guard and not between:
            own += text.parts_of(separator)
        if item.guard:
            optional = logic.when(run, item.guard, text.build(run, site, own), EMPTY)
            parts.append(Piece(optional))
        else:
            parts += own
        between = text.parts_of(separator) if between or not item.guard else ()
    if origins := tuple(o for o in origins if o.kind is not CauseKind.WINDOW):
        parts.insert(0, text.ordered_by(run, origins, site))
    return text.build(run, site, parts)


def sort(run: Run, target: Seq, key: Value | None, reverse: Value | None) -> None:
    run.touch(target)
    target.origins = tuple(
        o for o in target.origins if o.kind is CauseKind.WINDOW or o.what.endswith("sample")
    )
    anywhere = frozenset((run.anywhere,))
    target.items = [Item(item.value, item.guard - anywhere, item.stored) for item in target.items]
    values = [run.force(item.value) for item in target.items]
    firsts = [run.force(v.items[0].value) if type(v) is Seq and v.items else v for v in values]
    strings = [constant(value, str) for value in firsts]
    backwards = logic.single(run, reverse or NONE)
    if key is None and None not in strings and type(backwards) is Const:
        order = sorted(range(len(strings)), key=strings.__getitem__, reverse=bool(backwards.value))
        target.items = [target.items[position] for position in order]
    elif len(target.items) > 1:
        # The order is stable but not known, so no item may pass for text in a fixed place.
        shuffled = run.condition("unplaced", target.site)
        target.items = [
            Item(item.value, item.guard | {shuffled}, item.stored) for item in target.items
        ]


def _of_sequence(run: Run, owner: Seq, name: str, arguments: Call) -> Value:
    site, first = arguments.site, arguments.get(0)
    if name in ("append", "add", "appendleft") and first:
        sequences.add(run, owner, [Item(first, added_at=site)], 0 if name == "appendleft" else None)
    elif name in ("extend", "update"):
        for position, source in enumerate(arguments.args):
            items, origins = sequences.items_of(run, source, arguments.site_of(position))
            sequences.add(run, owner, items)
            owner.origins += origins if owner.kind != "set" else ()
    elif name == "insert" and len(arguments.args) == 2:
        run.touch(owner)
        position = constant(run.force(arguments.args[0]), int)
        at = len(owner.items) if position is None else position
        sequences.add(run, owner, [Item(arguments.args[1])], at)
    elif name in ("pop", "popleft"):
        return _pop(run, owner, Const(0) if name == "popleft" else first or Const(-1), site)
    elif name == "sort":
        sort(run, owner, arguments.keywords.get("key"), arguments.keywords.get("reverse"))
    elif name == "reverse":
        run.touch(owner)
        owner.items.reverse()
    elif name in ("clear", "remove", "discard"):
        run.touch(owner)
        for item in list(owner.items):
            if (name == "clear" and not owner.kept) or (
                first and logic.same(item.value, run.force(first))
            ):
                sequences.remove(run, owner, item)
    elif name == "copy":
        return sequences.clone(run, owner, deep=False)
    elif name in _SET_OPERATIONS:
        return operators.set_operation(run, _SET_OPERATIONS[name], owner, arguments.args, site)
    else:
        return run.derived(site, owner, *arguments.values, carries=False, type=Type.INT)
    return NONE


def _pop(run: Run, owner: Seq, index: Value, site: Site) -> Value:
    position = constant(run.force(index), int)
    if position is None or not -1 <= position <= 2:
        return subscripts.index(run, owner, index, site)
    run.touch(owner)
    endless = [n for n, item in enumerate(owner.items) if sequences.repeats(run, item.guard)]
    is_oldest = position >= 0 and endless and endless[0] <= position
    if is_oldest and sequences.outlives_request(run, owner) and not _drops_system(run, position):
        owner.origins += slices.window(run, site, None)
        return owner.items[endless[0]].value
    value = picks.item_at(run, owner, position)
    for item in picks.edge(run, owner, max(position + 1, 1), position < 0)[max(position, 0) :][:1]:
        sequences.remove(run, owner, item)
    return value


def _drops_system(run: Run, position: int) -> bool:
    """Whether the first message goes after a test of whether it is the system prompt."""
    tested = (run.condition_of(n).value for n in logic.tests(run, run.context.guard))
    sides = (s for t in tested for s in (t.inputs if type(t) is Lazy else getattr(t, "deps", ())))
    return position == 0 and any(constant(side, str) == "system" for side in sides)


def delete(run: Run, owner: Value, key: Value, site: Site) -> None:
    key = run.force(key)
    if type(owner) is Unknown:
        owner = owner.shape or (
            mappings.as_map(run, owner) if constant(key, str) else sequences.as_seq(run, owner)
        )
    if type(owner) is Map:
        mappings.put(run, owner, key, ABSENT, (site, site))
    elif type(owner) is Seq and type(key) is Native and key.kind == "slice":
        upper = slices.bound(run, key.data[1])
        if (
            sequences.outlives_request(run, owner)
            and upper is not None
            and (isinstance(upper, Value) or upper < 0 or upper <= 4)
        ):
            if isinstance(upper, Value):
                size: int | Value | None = slices.turns_back(run, upper) or upper
            else:
                size = -upper if upper < 0 else None
            owner.origins += slices.window(run, site, size)
    elif type(owner) is Seq:
        _pop(run, owner, key, site)


def _of_mapping(run: Run, owner: Map, name: str, arguments: Call) -> Value:
    site, key = arguments.site, arguments.get(0)
    sites = arguments.site_of(0), arguments.site_of(1)
    if name in ("get", "pop", "setdefault") and key:
        default = arguments.get(1, "default") or NONE
        value = mappings.get(run, owner, key, site, default)
        if name == "pop":
            mappings.put(run, owner, key, ABSENT, sites)
        elif name == "setdefault":
            lacking = logic.negate(mappings.contains(run, owner, key, site))
            if owner.rest and type(default) is not Map:
                mappings.put(run, owner, key, value, sites)
            elif lacking is not False:
                mappings.put(
                    run,
                    owner,
                    key,
                    default,
                    sites,
                    ALWAYS if lacking is True else frozenset((lacking,)),
                )
        return value
    if name in ("items", "keys", "values"):
        pairs = mappings.pairs(run, owner)  # first, since a call that waited may settle the order
        result = Seq(site, run.context, [], "keys" if name == "keys" else "list", owner.origins)
        for entry, item in pairs:
            pair = (
                entry
                if name == "keys"
                else item.value
                if name == "values"
                else run.seq(site, [entry, item.value], "tuple")
            )
            result.items.append(Item(pair, item.guard))
        return result
    if name == "update":
        mappings.update(run, owner, unpacking.as_dict(run, arguments), site)
        return NONE
    if name == "copy":
        return sequences.clone(run, owner, deep=False)
    return run.derived(site, owner, carries=False)
