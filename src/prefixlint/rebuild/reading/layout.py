"""Lay the values of a request out as blocks, in the order in which a provider renders them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from prefixlint.prompt.marker_keys import marker_form
from prefixlint.prompt.request import CauseKind, Guard, Marker, Section, compatible
from prefixlint.rebuild.evaluate import calls, objects
from prefixlint.rebuild.evaluate.unknowns import TEXT_KEYWORD
from prefixlint.rebuild.reading import markers
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.values import equality, logic, mappings, sequences, text, unpacking
from prefixlint.rebuild.values.limits import Purpose
from prefixlint.rebuild.values.model import (
    ABSENT,
    EMPTY,
    Call,
    Const,
    Func,
    Item,
    Map,
    Obj,
    Origin,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    settled,
    type_of,
)
from prefixlint.source.syntax import ir

_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}
_ROLE_IN_NAME = re.compile(
    r"(System|Developer|Human|User|(?<![a-z])AI|Assistant|Tool)(?:Chat|Prompt)?(?:Message|Part)"
)
_TEXT_TYPES = ("text", "input_text", "output_text")
_DEEPEST = 4


@dataclass
class Slot:
    """A block whose text is not yet read."""

    section: Section
    value: Value
    site: Site
    guard: Guard
    role: str | None = None
    type: str = "text"
    markers: list[Marker] = field(default_factory=list)
    origins: tuple[Origin, ...] = ()  # of the order of the list that it opens
    message: int = -1
    stored: bool = False
    deferred: bool = False
    dynamic: bool = False
    is_read: bool = True
    in_round: bool = False
    is_cut: bool = False  # work was skipped since the block before, so text may be missing here


class Layout:
    def __init__(self, causes: Causes) -> None:
        self.causes, self.run = causes, causes.run
        self.slots: list[Slot] = []
        self.rewrites: list[Origin] = []
        self.is_held: logic.Verdict = False  # the provider puts turns ahead of the messages
        self._numbers = count()

    def _each(
        self, value: Value, site: Site, is_history: bool = False
    ) -> Iterator[tuple[Value, Item]]:
        """Every alternative of every item, with its guard assumed while it is looked at."""
        run = self.run
        items, origins = sequences.items_of(run, value, site)
        first = len(self.slots)
        for item in items:
            guard = logic.reduce(run, item.guard, run.context.guard)
            if guard is None or (run.exhausted and len(self.slots) > 200):
                continue
            with run.within(guard=run.context.guard | guard):
                for own, option in logic.options(run, item.value):
                    with run.within(guard=run.context.guard | own):
                        yield option, item
        self.rewrites += [
            origin for origin in origins if origin.kind is CauseKind.WINDOW and is_history
        ]
        # The order of a list shows from its first item that may move.
        movable = [s for s in self.slots[first:] if s.guard - self.causes.base] or self.slots[
            first:
        ]
        if movable:
            leading = [s for s in movable if s.section != "system" or s.message < 0] or movable
            leading[0].origins += origins

    def record(self, value: Value, site: Site) -> Map | None:
        """A dict, or an object that stands for one."""
        run = self.run
        name = ""
        if type(value) is Unknown:
            run.touch(value)
            name = value.name.removesuffix("()").rpartition(".")[2]
            if value.call and value.external and (name[:1].isupper() or name.startswith("from_")):
                record = unpacking.as_dict(
                    run,
                    Call(
                        value.site, [], value.call.keywords, value.call.sites, value.call.key_sites
                    ),
                )
                record.entries.update(zip(("content",), value.call.args[-1:], strict=False))
                record.entries.update(
                    {
                        k: v
                        for k, v in value.members.items()
                        if k == "content" and not getattr(v, "owner", None)
                    }
                )
                name = {"from_system": "SystemMessage", "from_user": "UserMessage"}.get(name, name)
            else:
                return value.shape if type(value.shape) is Map else None
        elif type(value) is Obj:
            record, name = objects.as_map(run, value, site), value.cls.scope.name
            record.site = value.site
        elif type(value) is Seq and value.kind == "tuple" and len(value.items) == 2:
            record = run.map(
                value.site,
                zip(("role", "content"), (item.value for item in value.items), strict=True),
            )
        elif type(value) is Map:
            run.touch(value)
            return value
        else:
            return None
        if (match := _ROLE_IN_NAME.search(name)) and not self._word(record, "role"):
            record.entries["role"] = Const(match[1].lower())
        return record

    def _get(self, record: Map, *keys: str) -> Value:
        present = (key for key in keys if record.entries.get(key, ABSENT) is not ABSENT)
        return mappings.get(self.run, record, Const(next(present, keys[0])), record.site)

    def _word(self, record: Map, key: str) -> str | None:
        value = logic.single(self.run, self._get(record, key))
        if type(value) is Unknown and value.external:
            return value.name.rpartition(".")[2].lower() if value.call is None else None
        found = text.string(self.run, value and equality.plain(self.run, value))
        return found or self._tested(value)

    def _tested(self, value: Value | None) -> str | None:
        """The string that the branches taken so far say an unknown equals."""
        for literal in self.run.rivals.get(value or ABSENT, ()):
            if literal in self.run.context.guard and (
                equality := logic.equality_of(self.run, literal)
            ):
                return equality[1] if isinstance(equality[1], str) else None
        return None

    def tools(self, value: Value, site: Site) -> None:
        for option, _ in self._each(value, site):
            record = self.record(option, site) if type(option) is not Obj else None
            if record and type(option) is Unknown and option.external:
                self._hide_options(record)
            slot = Slot(
                "tools",
                record or option,
                getattr(option, "site", site),
                self.run.context.guard,
                type="tool",
            )
            record = record or self._decorator_options(option)
            if record:
                stays = markers.stays_on_tool(self.run, record)
                slot.markers = markers.on(self.causes, record, False, stays_on_tool=stays)
                slot.deferred = (
                    getattr(logic.single(self.run, record.entries.get("defer_loading")), "value", 0)
                    is True
                )
                if "cachePoint" in record.entries:
                    slot.value, slot.type = EMPTY, "marker"
            slot.is_cut = self.run.take_skipped()
            self.slots.append(slot)

    def _hide_options(self, tool: Map) -> None:
        """A library's tool object takes more than it sends."""
        for key, value in tool.entries.items():
            if type(settled(value)) is not Const and not TEXT_KEYWORD.search(key):
                tool.entries[key] = self.run.unknown(tool.site, f"the option `{key}` of a tool")

    def _decorator_options(self, tool: Value) -> Map | None:
        """The keywords of a decorator such as `@beta_tool(cache_control=…)`."""
        if type(tool) is Func:
            for node in tool.scope.decorators:
                if type(node) is ir.Call and ir.last_name(node.callee).endswith("tool"):
                    with self.run.within(tool.frame):
                        given = calls.arguments_of(self.run, node)
                    return unpacking.as_dict(self.run, given.shifted(len(given.args)))
        return None

    def content(self, value: Value, site: Site, like: Slot, depth: int = 0) -> None:
        run = self.run
        cases = logic.options(run, value)
        cases = [(guard, getattr(case, "shape", None) or case) for guard, case in cases]
        if all(
            not isinstance(case, Seq | Map | Obj) and not getattr(case, "external", False)
            for _, case in cases
        ):
            if any(type(case) is not Const or case.value not in (None, ...) for _, case in cases):
                self._add(like, value, site)
            return
        for guard, option in cases:
            with run.within(guard=run.context.guard | guard):
                if type(option) is Seq:
                    for block, _ in self._each(option, site):
                        self._block(block, site, like, depth)
                elif type(option) is not Const or option.value not in (None, ...):
                    self._block(option, site, like, depth)

    def _add(self, like: Slot, value: Value, site: Site, kind: str = "text") -> Slot:
        guard = self.run.context.guard
        slot = Slot(
            like.section,
            value,
            site,
            guard,
            like.role,
            kind,
            message=like.message,
            stored=like.stored,
            dynamic=like.dynamic,
            is_cut=self.run.take_skipped(),
        )
        self.slots.append(slot)
        return slot

    def _block(self, value: Value, site: Site, like: Slot, depth: int) -> None:
        record = self.record(value, site) if type(value) is not Seq else None
        if record is None:
            self._add(like, value, site)
            return
        self.rewrites += [origin for origin in record.origins if origin.kind is CauseKind.EDIT]
        kind, keys = self._word(record, "type"), record.entries.keys()
        found = markers.on(self.causes, record, like.stored)
        if (
            "text" not in keys
            and {"content", "parts"} & keys
            and kind in (None, *_TEXT_TYPES)
            and depth < _DEEPEST
        ):
            first = len(self.slots)
            self.content(self._get(record, "content", "parts"), record.site, like, depth + 1)
            for slot in self.slots[first:][-1:]:
                slot.markers += found
            return
        if keys and all(marker_form(key) == "cachePoint" for key in keys):
            slot = self._add(like, EMPTY, record.site, "marker")
        elif "text" in keys or (kind in _TEXT_TYPES and record.rest):
            slot = self._add(like, self._get(record, "text"), record.site)
            if found and markers.may_be_empty(self.run, record, slot.value, like.role):
                found = [replace(marker, may_be_empty=True) for marker in found]
        else:
            kind = kind or next(
                (k for k in ("toolUse", "toolResult") if k in keys),
                "unknown" if record.rest else "other",
            )
            slot = self._add(
                like,
                record,
                record.site,
                {"toolUse": "tool_use", "toolResult": "tool_result"}.get(kind, kind),
            )
        slot.markers = found
        if (
            slot.type == "tool_result"
            and type(inner := logic.single(self.run, record.entries.get("content"))) is Seq
        ):
            for option, _ in self._each(inner, site):
                slot.markers += (
                    markers.on(self.causes, option, like.stored, nested=True)
                    if type(option) is Map
                    else []
                )

    def system(self, value: Value, site: Site, dynamic: bool = False) -> None:
        self.content(
            value, site, Slot("system", value, site, frozenset(), "system", dynamic=dynamic)
        )

    def messages(self, value: Value, site: Site) -> None:
        cases = [option for _, option in logic.options(self.run, value)]
        if all(text.is_text(case) or type_of(case) is Type.STR for case in cases):
            self._add(
                Slot("messages", value, site, frozenset(), "user", message=next(self._numbers)),
                value,
                site,
            )
            return
        for option, item in self._each(value, site, is_history=True):
            self.causes.has_older_turns |= self._is_from_earlier_call(item)
            self._message(option, site, item.stored)

    def _is_from_earlier_call(self, item: Item) -> bool:
        stretches = map(self.run.condition_of, sequences.repeats(self.run, item.guard))
        loops = {loop.site for loop in self.run.context.loops}
        return any(c.kind == "earlier" and c.site not in loops for c in stretches)

    def _message(self, value: Value, site: Site, stored: bool) -> None:
        like = Slot(
            "messages", value, site, frozenset(), message=next(self._numbers), stored=stored
        )
        record = self.record(value, site)
        if type(value) is Const and not value.value:
            return
        if record is None:
            like.role = "user" if text.is_text(value) else None
            self._add(like, value, site, "text" if like.role else "unknown")
            return
        self.rewrites += [origin for origin in record.origins if origin.kind is CauseKind.EDIT]
        role = self._word(record, "role")
        if role is None and (cases := self._if_system(record)):
            for guard in cases:
                with self.run.within(guard=self.run.context.guard | guard):
                    self._message(value, site, stored)
            return
        like.role, like.stored = _ROLES.get(role or "", role), stored or record.kept
        if like.role == "system" and self._leads() and not self._is_from_earlier_turn():
            like.section, like.stored = "system", False
        first = len(self.slots)
        if {"content", "parts", "text"} & record.entries.keys() or record.rest:
            with self.run.working_on(
                Purpose.TEXT if like.section == "system" else Purpose.MESSAGES
            ):
                self.content(self._get(record, "content", "parts", "text"), record.site, like)
        if len(self.slots) == first:
            self._add(
                like,
                record if like.section != "system" else EMPTY,
                record.site,
                self._word(record, "type") or "other",
            )
        for slot in self.slots[first:] if record.rest and like.role is None else ():
            slot.type = "unknown" if slot.type == "text" else slot.type
        self.slots[-1].markers += markers.on(self.causes, record, like.stored, on_message=True)

    def _if_system(self, record: Map) -> list[Guard]:
        """Both sides of the test, where text was put into a message only if it is a system one."""
        run, known = self.run, self.run.context.guard
        for write in record.writes.get("content", ()):
            own = logic.reduce(run, write.guard, known) or frozenset()
            implied = frozenset[int]().union(*(logic.expand(run, literal) for literal in own))
            role = logic.single(run, self._get(record, "role"))
            for literal in implied.intersection(run.rivals.get(role or ABSENT, ())):
                if (logic.equality_of(run, literal) or ())[1:] == ("system",):
                    return [frozenset((literal,)), frozenset((-literal,))]
        return []

    def _is_from_earlier_turn(self) -> bool:
        own = self.run.context.guard - self.causes.base
        return bool(self.slots) and sequences.is_earlier(self.run, own)

    def _leads(self) -> bool:
        """Whether no turn of the conversation stands ahead of this point."""
        guard = self.run.context.guard
        if self.is_held is True or (
            self.is_held and logic.may_hold(self.run, frozenset((self.is_held,)), guard)
        ):
            return False
        ahead = [slot for slot in self.slots if slot.section == "messages"]
        return not any(
            compatible(s.guard, guard) and logic.reduce(self.run, s.guard, guard) is not None
            for s in ahead
        )
