"""The two ends of a summary: the inputs that a run shows, and the draft for a call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile

from msgspec.structs import astuple, replace

from prefixlint.prompt.request import compatible
from prefixlint.rebuild.evaluate import attributes, parameters
from prefixlint.rebuild.plan.routes import Input, Join, Role, Summary
from prefixlint.rebuild.reading.assemble import Reading
from prefixlint.rebuild.reading.causes import Entrance
from prefixlint.rebuild.reading.dependence import Access, accesses, ancestry
from prefixlint.rebuild.reading.draft import Draft, Placed
from prefixlint.rebuild.sdks.common import each_turn
from prefixlint.rebuild.values import limits, logic, mappings, methods, sequences, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    EMPTY,
    NONE,
    SELF,
    Call,
    Const,
    Func,
    Map,
    Obj,
    Piece,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    type_of,
)
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope


def inputs_of(run: Run, head: Scope, reading: Reading) -> Iterator[Input]:
    """Where the parameters of the head of a run landed in a request."""
    blocks = reading.request.blocks
    marked = [n for n, block in enumerate(blocks) if block.markers and block.section == "system"]
    covered = bool(reading.request.markers) or any(
        b.markers and b.section == "messages" for b in blocks
    )

    def own(values: Iterable[Value]) -> Iterator[Access]:
        found = (access for value in values for access in accesses(run, value))
        return (access for access in found if access.parameter.scope is head)

    def as_input(role: Role, access: Access) -> Input:
        return Input(role, access.parameter.name, access.path)

    def follows_turns(position: int, access: Access) -> bool:
        return any(
            block.section == "messages"
            and block.repeated
            and not any(u.via is access.parameter for v in values for u in ancestry(run, v))
            for block, values in zip(blocks[:position], reading.holes, strict=False)
            if values and compatible(block.guard, blocks[position].guard)
        )

    yield from (as_input("turn", a) for a in own(reading.causes.data) if a.within_item is None)
    yield from (as_input("model", a) for a in own(reading.model) if a.within_item is None)
    in_turns = {
        access.parameter
        for block, values in zip(blocks, reading.holes, strict=False)
        if block.section == "messages" and reading.request.is_blurred
        for access in own(values)
    }
    holes = sorted(enumerate(reading.holes), key=lambda pair: blocks[pair[0]].section == "messages")
    for position, values in holes:
        section = blocks[position].section
        if section == "system":
            is_late = marked and position > marked[-1] and not covered
            printed = {
                as_input("late system" if is_late else "system", access): reading.causes.entries[
                    value
                ]
                for value in reversed(values)
                for access in own([value])
                if access.within_item in (None, (), ("text",))
                # Where turns could not be told apart, one may have passed for the system text.
                and not (access.parameter in in_turns and reading.causes.entries[value].guard)
            }
            yield from _framed(printed)
        elif section == "tools" or blocks[position].role is None:
            for access in (a for a in own(values) if a.within_item is not None):
                follows = section == "messages" and follows_turns(position, access)
                yield replace(as_input(section, access), follows=follows)


def _framed(printed: dict[Input, Entrance]) -> Iterator[Input]:
    """The inputs of one block in their order, with the block's own text shared out among them."""
    start, ordered = 0, sorted(printed.items(), key=lambda pair: pair[1].position)
    for one, entry in ordered:
        joins = tuple(
            Join(hop.site.module.path, hop.site.start, hop.site.end, hop.prose)
            for hop in entry.hops
            if type(hop) is Piece and hop.site and hop.site.module.path.endswith(".py")
        )
        is_last, ahead = one is ordered[-1][0], entry.text(start, entry.position)
        others = (p.text for p in entry.parts if is_last and p.text and not p.guard <= entry.guard)
        behind = entry.text(entry.position) if is_last else ""
        yield replace(
            one, joins=joins, ahead=ahead, behind=behind, perhaps=max(others, key=len, default="")
        )
        start = entry.position


def draft_for(run: Run, summary: Summary, function: Func, arguments: Call) -> Draft:
    site = arguments.site
    draft = Draft(summary.sdk, summary.dialect, site, open=True, translates=True)
    draft.platform, draft.partial, draft.onward = summary.platform, summary.partial, summary.onward
    given = parameters.bound(run, function, arguments)
    if function.me and function.scope.parameters:
        given[SELF] = function.me
    turns: list[tuple[Value, Site]] = []
    for one in summary.inputs:
        if one.parameter not in given:
            continue
        at = arguments.site_of(one.parameter, *_position(function, one.parameter))
        value = run.defer(at, partial(_value_of, run, one, given[one.parameter], at))
        if one.follows:
            earlier = run.unknown(at, "the turns that the wrapper puts ahead", kept=True)
            draft.messages.append((earlier, at))
        if one.role == "messages" and summary.prints_turns:
            draft.system.append((run.defer(at, partial(_opening, run, value, at)), at))
        elif one.role in ("tools", "messages"):
            (draft.tools if one.role == "tools" else draft.messages).append((value, at))
        elif one.role == "turn":
            turns.append((run.seq(at, [run.seq(at, [Const("user"), value], "tuple")]), at))
        elif one.role == "model":
            draft.take("model", [(value, at)])
        else:
            (draft.system if one.role == "system" else draft.dynamic_system).append((value, at))
    draft.continues = summary.continues and not draft.messages and not turns
    draft.messages += turns
    if summary.models and "model" not in draft.settings:
        draft.take("model", [(logic.variants(run, site, list(map(Const, summary.models))), site)])
    for where, marker in summary.markers:
        draft.placed.append(Placed(marker, "static system" if where == "system" else where))
    return draft


def _value_of(run: Run, one: Input, argument: Value, site: Site) -> Value:
    value = _part(run, argument, one.path, site, one.role in ("system", "late system"))
    if any(type(option) is Func for _, option in logic.options(run, value)):
        value = each_turn(run, value, site)
    is_list = one.role in ("tools", "messages")
    if is_list:
        return _as_list(run, value, site, one.sorts and one.role == "tools")
    if one.role not in ("turn", "model"):
        value = logic.each(run, value, partial(_without_turns, run, site))
    for path, start, end, prose in map(astuple, one.joins):
        if module := run.project.module(path):
            value = text.build(run, site, [text.piece(value, Site(module, start, end), prose)])
    if one.joins:
        perhaps = logic.when(
            run, frozenset((run.condition("some", site),)), Const(one.perhaps), EMPTY
        )
        pieces = (text.piece(perhaps, None), one.ahead, text.piece(value, None), one.behind)
        value = text.build(run, site, pieces)
    return value


def _opening(run: Run, turns: Value, site: Site) -> Value:
    """A turn is the same from the time it is stored, so those are not read as system text."""
    items = sequences.items_of(run, turns, site)[0]
    rest = sequences.stretch(run, site, run.unknown(site, "the stored turns", kept=True))
    return Seq(site, run.context, [*takewhile(lambda item: not item.stored, items), rest])


def _without_turns(run: Run, site: Site, value: Value) -> Value:
    """A wrapper that is given messages takes its system text from some of them only."""
    items = sequences.items_of(run, value, site)[0] if type(value) is Seq else []
    roles = [text.string(run, _part(run, item.value, ("role",), site)) for item in items]
    if not any(roles):
        return value
    contents = (
        logic.when(run, item.guard, _part(run, item.value, ("content",), site), EMPTY)
        for item, role in zip(items, roles, strict=True)
        if role == "system"
    )
    return text.build(run, site, [text.piece(content, None) for content in contents])


def _position(function: Func, name: str) -> list[int]:
    declared = [
        parameter.name for parameter in function.scope.parameters[function.me is not None :]
    ]
    return [declared.index(name)] if name in declared else []


def _part(
    run: Run, value: Value, path: tuple[str, ...], site: Site, as_system: bool = False
) -> Value:
    def fits(item: Value) -> bool:
        role = text.string(run, _part(run, item, ("role",), site)) if as_system else None
        return role in (None, "system", "developer")

    def step(key: str, owner: Value) -> Value:
        if type(owner) is Unknown and owner.shape is not None:
            owner = owner.shape
        if type(owner) is Map:
            return mappings.get(run, owner, Const(key), site)
        if type(owner) is Seq:  # a list stands for its items
            items = [i.value for i in sequences.items_of(run, owner, site)[0] if fits(i.value)]
            return _part(run, logic.variants(run, site, items[: limits.VARIANTS]), (key,), site)
        is_object = isinstance(owner, Obj | Unknown)
        return attributes.attribute_now(run, owner, key, site) if is_object else ABSENT

    for key in path:
        value = logic.each(run, value, partial(step, key))
    return value


def _as_list(run: Run, value: Value, site: Site, sorts: bool) -> Value:
    """The graph does not tell a list from one of its items, or from a table of them."""

    def listed(option: Value) -> Value:
        if type(option) is Map:
            run.touch(option)
            is_item = not option.entries.keys().isdisjoint(("role", "name", "type"))
            values = methods.call(run, option, "values", Call(site))
            return run.seq(site, [option]) if is_item else values
        is_item = type(option) is Obj or text.is_text(option) or type_of(option) is Type.STR
        is_made = type(option) is Unknown and option.external and option.last_name[:1].isupper()
        return run.seq(site, [option]) if is_item or is_made else option

    value = logic.each(run, value, listed)
    if sorts:
        value = sequences.gather(run, value, site)
        methods.sort(run, value, NONE, None)
    return value
