"""Read a value as the text that a provider would get: known stretches and holes."""

from __future__ import annotations

import json
from collections import Counter

from msgspec.structs import replace

from prefixlint.conventions import suggests
from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.marker_keys import marker_form
from prefixlint.prompt.request import Cause, CauseKind, Guard, Lifetime, Part
from prefixlint.rebuild.evaluate import objects
from prefixlint.rebuild.libraries import volatile
from prefixlint.rebuild.reading import deciders, dumps
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.dependence import (
    Access,
    Carried,
    Hop,
    accesses,
    is_from_skipped_split,
)
from prefixlint.rebuild.values import equality, limits, logic, mappings, sequences, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    Choice,
    Class,
    Const,
    Dump,
    Func,
    Item,
    Lazy,
    Length,
    Map,
    Native,
    Obj,
    Ordering,
    Origin,
    Piece,
    Schema,
    Seq,
    Site,
    Text,
    Unknown,
    Value,
    via_of,
)

_REREADS = 3  # a text met this often in one block is no longer spelled out
_DEEPEST = 16
_STAMP = 48  # tokens allowed for a clock or an id


class PartReader:
    """Reads the text of one block."""

    def __init__(self, causes: Causes, site: Site) -> None:
        self.causes, self.run, self.site = causes, causes.run, site
        self.start = self.run.context.guard
        self.parts: list[Part] = []
        self.holes: list[Unknown] = []
        self._tests: set[int] = set()
        self._visits: Counter[Value] = Counter()
        self._open: set[Value] = set()  # the texts that are being read
        self._escape = False

    def finished(self) -> tuple[Part, ...]:
        merged: list[Part] = []
        for part in self.parts:
            last = merged[-1] if merged else None
            if (
                last
                and last.text is not None
                and part.text is not None
                and not (last.causes or part.causes)
                and last.guard == part.guard
            ):
                merged[-1] = Part(last.text + part.text, last.lifetime, last.guard, last.optional)
            else:
                merged.append(part)
        return tuple(merged)

    def _add(
        self,
        string: str | None,
        lifetime: Lifetime = Lifetime.FIXED,
        causes: list[Cause] | None = None,
        reason: str = "",
    ) -> None:
        own = self.run.context.guard - self.start
        if string is not None and sequences.repeats(self.run, own):
            self.parts.append(Part(string, lifetime, own, True))
            string, lifetime, reason = None, Lifetime.UNKNOWN, "text that repeats"
        self.parts.append(Part(string, lifetime, own, bool(own), tuple(causes or ()), reason))

    def literal(self, string: str) -> None:
        self.causes.characters += len(string)
        if self.causes.characters > 4 * limits.TEXT_CHARACTERS:
            self.run.limits["the size of a request"] = None
            self._add(
                None, Lifetime.UNKNOWN, reason="the limit on the size of a request was reached"
            )
        elif string:
            self._add(json.dumps(string, ensure_ascii=False)[1:-1] if self._escape else string)

    def skip(self, reason: str) -> None:
        self._add(None, Lifetime.UNKNOWN, reason=reason)

    def note(self, causes: list[Cause]) -> None:
        """Causes that take no room, such as the order of what follows."""
        if causes:
            self._add("", max((c.lifetime for c in causes), key=lambda t: t.rank), causes)

    def decided_by(self, guard: Guard, hops: tuple[Hop, ...] = ()) -> None:
        """A test costs most where it first decides something, so it is noted only there."""
        self.note(deciders.of_guard(self.causes, guard, hops, self._tests))

    def origins(self, origins: tuple[Origin, ...], hops: tuple[Hop, ...] = ()) -> None:
        self.note(
            self._from(
                [
                    Carried(o, o.guard)
                    for o in origins
                    if o.kind not in (CauseKind.WINDOW, CauseKind.EDIT)
                ],
                hops,
            )
        )

    def _from(self, carried: list[Carried], hops: tuple[Hop, ...]) -> list[Cause]:
        found = (self.causes.of_origin(c, self.run.context.guard, hops) for c in carried)
        return [cause for cause in found if cause]

    def _spent(self, value: Value) -> bool:
        run = self.run
        self.causes.visits += 1
        self._visits[value] += 1
        if self.causes.visits > limits.READ_PARTS:
            run.limits["the size of a request"] = None
        elif self._visits[value] <= _REREADS or (
            not run.context.guard - self.start and type(value) is not Choice
        ):
            return False
        self._add(None, Lifetime.UNKNOWN, reason="text with too many alternatives")
        return True

    def read(self, value: Value, hops: tuple[Hop, ...] = ()) -> None:
        run = self.run
        if type(value) is Lazy:
            hops = (value, *hops) if value.is_call else hops
            value = run.force(value)
        if type(value) is Const:
            self.literal("" if value is ABSENT else str(value.value))
        elif self._spent(value):
            return
        elif type(value) is Text:
            self._text(value, hops)
        elif type(value) is Choice:
            self._alternatives(value, hops)
        elif type(value) is Unknown:
            self._unknown(value, hops)
        elif type(value) is Obj:
            self.read(self._printed(value, hops), hops)
        elif type(value) is Native and value.kind == "path":
            self._hole(run.derived(self.site, value.data, lifetime=Lifetime.DEPLOY), hops)
        else:
            self._hole(run.derived(_innermost(hops, self.site), value), hops, value)

    def _printed(self, value: Obj, hops: tuple[Hop, ...]) -> Value:
        run = self.run
        # One of several alternatives may be what a test that was left open rules out.
        is_sure = run.context.guard == self.start and any(type(hop) is Piece for hop in hops)
        if is_sure and objects.has_default_repr(run, value):
            return volatile.address(run, _innermost(hops, self.site))
        return objects.as_text(run, value, self.site)

    def _text(self, value: Text, hops: tuple[Hop, ...]) -> None:
        if value in self._open:  # a turn that is rewritten from its own content
            self.skip("what it held before")
            return
        self._open.add(value)
        for part in value.parts:
            if isinstance(part, Piece):
                first = len(self.parts)
                self.read(part.value, (part, *hops))
                self._label(part.site, first)
            else:
                self.literal(part)
        self._open.remove(value)

    def _label(self, site: Site | None, first: int) -> None:
        """Give the first hole of a piece the request data that only the flow graph has seen."""
        labels, own = self.causes.labelled(site, self.run.context.guard), self.parts[first:]
        if labels and not any(c.kind is CauseKind.DATA for part in own for c in part.causes):
            for position, part in enumerate(own, first):
                if part.text is None and part.lifetime is Lifetime.UNKNOWN:
                    causes = (*part.causes, *labels)
                    self.parts[position] = replace(part, lifetime=Lifetime.REQUEST, causes=causes)
                    return

    def _alternatives(self, value: Choice, hops: tuple[Hop, ...]) -> None:
        run = self.run
        live = [
            (logic.reduce(run, guard, run.context.guard), option) for guard, option in value.options
        ]
        cases = [(guard, option) for guard, option in live if guard is not None]
        cases = [
            (frozenset[int](), option)
            for guard, option in cases
            if not guard or (len(cases) == 1 and not sequences.repeats(run, guard))
        ][:1] or cases
        for position, (guard, option) in enumerate(cases):
            if not position:
                self.decided_by(guard, hops)
            with run.within(guard=run.context.guard | guard):
                self.read(option, hops)

    def _unknown(self, value: Unknown, hops: tuple[Hop, ...]) -> None:
        if isinstance(value.via, Ordering):
            self.origins(value.origins, hops)
        elif exact := _exact_text(value):
            self.origins(value.origins, hops)
            self.read(exact, hops)
        elif (
            value not in self.causes.data and (source := logic.traced(self.run, value)) is not value
        ):
            self.holes.append(value)
            self.read(source, hops)
        else:
            self._hole(value, hops)

    def _hole(self, value: Unknown, hops: tuple[Hop, ...], printed: Value | None = None) -> None:
        """`printed` is the list or dict that the hole stands for."""
        causes, guard = self.causes, self.run.context.guard
        self.holes.append(value)
        carried = causes.analysis.carried(printed or value, _innermost(hops, value.site))
        found = self._from(carried, hops)
        if causes.in_prefix and isinstance(value.via, Length) and causes.grows(value.via.of):
            causes.add_data(value, causes.base)
        is_dump = causes.in_prefix and isinstance(value.via, Dump)
        dumped = list(dumps.parts_of(value.deps[0])) if is_dump and value.deps else []
        if any(map(causes.grows, dumped)):
            causes.add_data(value, causes.base)
        for kept in dumps.filters(dumped):
            found += deciders.of_guard(causes, kept, hops, self._tests)
        data = causes.data_behind(value, guard) or dumps.holds_data(causes, dumped)
        if data and causes.is_data_under(data, guard):
            if not causes.in_prefix or logic.may_hold(self.run, guard, causes.base):
                cause = causes.of_data(data, guard, hops, value.site)
                found.append(
                    replace(cause, in_template=suggests("fills-template", value.last_name))
                )
        if found and causes.in_prefix and is_from_skipped_split(self.run, value):
            found = [replace(cause, unconfirmed=True) for cause in found]
        varying = [cause.lifetime for cause in found if cause.kind is not CauseKind.JSON]
        if causes.in_prefix and not varying and any(map(_is_callers, accesses(self.run, value))):
            found.append(causes.of_data(value, guard, hops, value.site, CauseKind.CALLER))
        lifetime = max([causes.analysis.lifetime(value), *varying], key=lambda t: t.rank)
        reason = found[0].what if varying else value.reason or f"the value of `{value.site.text}`"
        if value.default is not None and text.is_text(
            logic.single(self.run, value.default) or ABSENT
        ):
            reason += ", which has a default"
        self._add(None, lifetime, found, reason)
        if isinstance(value.via, Schema):
            self.parts[-1] = replace(self.parts[-1], most_tokens=value.via.most_tokens)
        elif self._is_stamp(value):
            self.parts[-1] = replace(self.parts[-1], most_tokens=_STAMP)

    def _is_stamp(self, value: Value) -> bool:
        """Whether it is a clock or an id alone, as against a text that holds one."""
        value = self.run.force(value)
        return type(value) is Unknown and value.volatile and all(map(self._is_stamp, value.deps))

    def json(self, value: Value, depth: int = 0) -> None:
        """A value as compact JSON, without its markers."""
        run = self.run
        cases = logic.options(run, value)
        for position, (guard, option) in enumerate(cases):
            if not position and len(cases) > 1:
                self.decided_by(guard)
            with run.within(guard=run.context.guard | guard):
                self._json(equality.plain(run, option), depth)

    def _json(self, value: Value, depth: int) -> None:
        run = self.run
        if type(value) is Unknown and value.shape is not None:
            value = value.shape
        if type(value) is Const and type(value.value) is not str:
            self.literal("null" if value is ABSENT else json.dumps(value.value))
        elif text.is_text(value) or _exact_text(value):
            self.literal('"')
            self._escape = True
            self.read(value)
            self._escape = False
            self.literal('"')
        elif isinstance(value, Func | Obj) or depth > _DEEPEST or type(value) is Class:
            self._add(
                None,
                Lifetime.FIXED if type(value) is not Obj else Lifetime.UNKNOWN,
                reason="a definition that the SDK turns into a schema",
            )
        elif not isinstance(value, Seq | Map):
            self.read(value)
        elif not self._spent(value):
            if type(value) is Seq:
                items, origins = sequences.items_of(run, value, value.site)
                entries: list[tuple[Value | None, Item]] = [(None, item) for item in items]
            else:
                assert type(value) is Map
                pairs = mappings.pairs(run, value)
                entries = [
                    (k, item)
                    for k, item in pairs
                    if depth or not marker_form(getattr(k, "value", ""))
                ]
                origins = value.origins
            self.origins(origins)
            self.literal("[" if type(value) is Seq else "{")
            for position, (key, item) in enumerate(entries):
                guard = logic.reduce(run, item.guard, run.context.guard)
                if guard is None:
                    continue
                self.decided_by(guard)
                with run.within(guard=run.context.guard | guard):
                    self.literal("," if position else "")
                    if key:
                        self.json(key, depth + 1)
                        self.literal(":")
                    self.json(item.value, depth + 1)
            self.literal("]" if type(value) is Seq else "}")


def _innermost(hops: tuple[Hop, ...], otherwise: Site) -> Site:
    return next((hop.site for hop in hops if hop.site), otherwise)


def _exact_text(value: Value) -> Value | None:
    return dump.exact if isinstance(dump := via_of(value), Dump) else None


def _is_callers(access: Access) -> bool:
    """Whether it is given to a route or task. `request.app` is the same for every caller."""
    decorators = access.parameter.scope.decorator_names
    return access.path[:1] != ("app",) and not set(decorators).isdisjoint(FRAMEWORKS.handlers)
