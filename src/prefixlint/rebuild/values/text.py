"""Text with holes."""

import re
from collections.abc import Callable, Iterable

from prefixlint.prompt.request import Guard
from prefixlint.rebuild.values import limits, logic
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    Choice,
    Const,
    Native,
    Obj,
    Ordering,
    Origin,
    Piece,
    Site,
    Text,
    Type,
    Unknown,
    Value,
    settled,
)
from prefixlint.rebuild.values.run import Run

Parts = tuple[str | Piece, ...]
HOLE = "\ue000"  # stands for a hole while a string function works on the text around it
_WORD = re.compile(r"[^\W\d_]{2}")
_SHARED_PROSE = 24  # characters; shorter constants are names, and stay whole


def is_text(value: Value) -> bool:
    return type(value) is Text or (type(value) is Const and type(value.value) is str)


def has_words(parts: Iterable[object]) -> bool:
    return any(type(part) is str and _WORD.search(part) for part in parts)


def piece(value: Value, site: Site | None, prose: bool = False) -> str | Piece:
    known = settled(value)
    if type(known) is Const:
        return "" if known is ABSENT else str(known.value)
    return Piece(value, site, prose)


def ordered_by(run: Run, origins: tuple[Origin, ...], site: Site) -> Piece:
    """A piece of no width, which says that the text around it stands in an unstable order."""
    return Piece(run.derived(site, origins=origins, via=Ordering()))


def parts_of(value: Value, site: Site | None = None, prose: bool = False) -> Parts:
    return value.parts if type(value) is Text else (piece(value, site, prose),)


def build(run: Run, site: Site, parts: Iterable[str | Piece]) -> Value:
    kept = tuple(part for part in parts if part != "")
    strings = [part for part in kept if type(part) is str]
    if len(kept) > limits.TEXT_PARTS or sum(map(len, strings)) > limits.TEXT_CHARACTERS:
        holes = dict.fromkeys(part.value for part in kept if type(part) is Piece)
        return run.spent("the size of a text", site, *holes)
    run.steps += sum(map(len, strings)) >> 14
    return Const("".join(strings)) if len(strings) == len(kept) else Text(kept)


def _whole(parts: Parts) -> Value:
    if all(type(part) is str for part in parts):
        return Const("".join(map(str, parts))) if parts else EMPTY
    return Text(parts)


def _equal(first: str | Piece, second: str | Piece) -> bool:
    if type(first) is Piece and type(second) is Piece:
        return first.value is second.value
    return first == second


def join(run: Run, guard: Guard, value: Value, otherwise: Value) -> Value:
    """As `logic.when`, but the text that both sides share stands once, outside the choice."""
    if not (is_text(value) or is_text(otherwise)) or logic.same(value, otherwise) or not guard:
        return logic.when(run, guard, value, otherwise)
    first, second = list(parts_of(value)), list(parts_of(otherwise))
    head = _shared(first, second, str.startswith, 0)
    tail = _shared(first, second, str.endswith, -1)
    if not head and not tail:
        return logic.when(run, guard, value, otherwise)
    middle = logic.when(run, guard, _whole(tuple(first)), _whole(tuple(second)))
    return _whole((*head, piece(middle, None), *reversed(tail)))


def _shared(
    first: list[str | Piece], second: list[str | Piece], fits: Callable[[str, str], bool], end: int
) -> list[str | Piece]:
    """Take from one end of both lists what they have in common."""
    shared: list[str | Piece] = []
    while first and second:
        a, b = first[end], second[end]
        if _equal(a, b) and a != "":
            shared.append(a if type(a) is str or (type(a) is Piece and a.site) else b)
            del first[end], second[end]
            continue
        if type(a) is str and type(b) is str:
            longer, shorter = (first, second) if len(a) > len(b) else (second, first)
            whole, part = str(longer[end]), str(shorter[end])
            if len(part) >= _SHARED_PROSE and fits(whole, part):
                shared.append(part)
                longer[end] = whole[: -len(part)] if end else whole[len(part) :]
                del shorter[end]
                continue
        break
    return shared


def rewrite(
    run: Run, value: Value, site: Site, change: Callable[[str], Parts], shows_objects: bool = False
) -> Value:
    """Apply a change to every known stretch, in every alternative. Holes stay as they are."""
    done: dict[Value, Value] = {}

    def visit(current: Value) -> Value:
        current = logic.traced(run, current)
        if current not in done:
            run.steps += 1
            done[current] = current
            done[current] = rewritten(current)
        return done[current]

    def rewritten(current: Value) -> Value:
        if type(current) is Const and type(current.value) is str:
            return build(run, site, change(current.value))
        if type(current) is Obj and shows_objects:
            return visit(run.interpreter.as_text(run, current, site))
        if type(current) is Choice:
            live = [(logic.reduce(run, g, run.context.guard), v) for g, v in current.options]
            return logic.choose([(g, visit(v)) for g, v in live if g is not None])
        if type(current) is Unknown and current.default is not None:
            changed = visit(current.default)
            return run.derived(site, current, default=changed, type=Type.STR)
        if type(current) is not Text:
            return current
        parts: list[str | Piece] = []
        for part in _merged(run, current.parts):
            if isinstance(part, str):
                parts += change(part)
            else:
                parts.append(part._replace(value=visit(part.value)))
        return build(run, site, parts)

    return visit(value)


def _merged(run: Run, parts: Parts) -> list[str | Piece]:
    """The parts, with constants worked out and neighbouring strings joined."""
    merged: list[str | Piece] = []
    for part in parts:
        if type(part) is Piece and type(known := run.force(part.value)) is Const:
            part = piece(known, None)
        if isinstance(part, str) and merged and isinstance(last := merged[-1], str):
            merged[-1] = last + part
        else:
            merged.append(part)
    return merged


def transform(run: Run, value: Value, site: Site, change: Callable[[str], str]) -> Value:
    """Apply a change, such as `dedent`, that looks at the text as a whole."""
    parts = _merged(run, parts_of(value))
    holes = [part for part in parts if type(part) is Piece]
    text = "".join(part if isinstance(part, str) else HOLE for part in parts)
    stretches = change(text).split(HOLE)
    if len(stretches) != len(holes) + 1:
        return run.derived(site, value, type=Type.STR)
    pairs = zip(holes, stretches[1:], strict=True)
    return build(run, site, [stretches[0], *(part for pair in pairs for part in pair)])


def strings(run: Run, value: Value | None, hole: str | None = None) -> list[tuple[Guard, str]]:
    """The strings that a value may be, a setting's default included.

    Alternatives that are not fully known are left out, unless `hole` is given to stand in.
    """
    found: list[tuple[Guard, str]] = []
    for guard, option in logic.options(run, value) if value else ():
        if type(option) is Const and type(option.value) in (str, int):
            found.append((guard, str(option.value)))
        elif type(option) is Native and option.kind == "path":
            found += [(guard | g, s) for g, s in strings(run, option.data, hole)]
        elif type(option) is Unknown and option.default is not None:
            found += [(guard | g, s) for g, s in strings(run, option.default, hole)]
        elif type(option) is Text:
            texts = [(guard, "")]
            for part in option.parts:
                if not texts or run.exhausted:
                    texts = []
                    break
                ends = [(ALWAYS, part)] if isinstance(part, str) else strings(run, part.value, hole)
                texts = [(g | h, s + t) for g, s in texts for h, t in ends][: limits.ALTERNATIVES]
            found += [(g, s) for g, s in texts if len(s) <= limits.TEXT_CHARACTERS]
        elif hole is not None and type(option) is not Const:
            found.append((guard, hole))
    return found[: limits.ALTERNATIVES]


def string(run: Run, value: Value | None) -> str | None:
    """The one string that a value is."""
    found = strings(run, value)
    return found[0][1] if len(found) == 1 and not found[0][0] else None
