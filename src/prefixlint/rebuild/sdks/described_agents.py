"""Agents of the frameworks that `rules/agents.toml` describes."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from prefixlint.prompt.request import CauseKind, Guard, Lifetime
from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import placeholders
from prefixlint.rebuild.sdks.agent_rows import AgentRow, MarkerRow, Switched, TextPiece
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    each_turn,
    made,
    may_take_markers,
    place,
    platform_of,
    providers_of,
    spread,
)
from prefixlint.rebuild.values import formatting, logic, methods, text
from prefixlint.rebuild.values.model import (
    ABSENT,
    ALWAYS,
    EMPTY,
    NONE,
    TRUE,
    Call,
    Const,
    Func,
    Map,
    Piece,
    Seq,
    Site,
    Type,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run

_MODEL_KEYWORDS = ("id", "model", "model_id")
_HOUR = 3600


def adapter_for(row: AgentRow) -> Adapter:
    return Adapter(row.classes, partial(_read, row), row.packages, sends=False)


def _read(row: AgentRow, run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith(tuple(f"{package}." for package in row.packages)):
        return None
    call = _by_keyword(call, row.positions)
    if held := argument(call, None, row.holds):
        inner = spread(run, *held[0])
        call.keywords, call.sites = inner.keywords | call.keywords, inner.sites | call.sites
    draft = _Agent(run, row, call).drafted()
    # The agent that is held has a request of its own, to which only markers would add anything.
    return [draft] if draft.placed or not held else None


def _by_keyword(call: Call, positions: tuple[str, ...]) -> Call:
    named = call.shifted(0)
    for position, (keyword, value) in enumerate(zip(positions, call.args, strict=False)):
        named.keywords[keyword], named.sites[keyword] = value, call.site_of(position)
    return named


class _Agent:
    def __init__(self, run: Run, row: AgentRow, call: Call) -> None:
        self.run, self.row, self.call = run, row, call
        self.draft = Draft(
            row.name, row.dialect, call.site, translates=True, continues=True, open=True
        )

    def drafted(self) -> Draft:
        run, row, draft = self.run, self.row, self.draft
        draft.tools = self._at(row.tools)
        self._take_model()
        if providers_of(run, draft).isdisjoint(("anthropic", "bedrock")):
            draft.take("prompt_cache_key", self._at(row.key))
        if pieces := [part for piece in row.system for part in self._piece(piece)]:
            draft.system = [(text.build(run, draft.site, [*pieces, self._glue()]), draft.site)]
        if pieces := [part for piece in row.turn for part in self._piece(piece)]:
            draft.messages = [(text.build(run, draft.site, [*pieces, self._glue()]), draft.site)]
        blocks = [(each_turn(run, value, site), site) for value, site in self._at(row.blocks)]
        (draft.dynamic_system if row.system else draft.system).extend(blocks)
        for marker in row.markers if may_take_markers(run, draft) else ():
            self._place(marker)
        is_long = [placed.marker.ttl == "1h" for placed in draft.placed]
        if row.bends_ttls and is_long != sorted(is_long, reverse=True):
            for placed in draft.placed:
                placed.marker = replace(placed.marker, ttl=None)
        self._take_windows()
        return draft

    def _at(self, path: str) -> list[tuple[Value, Site]]:
        call, (*owners, keyword) = self.call, path.split(".")
        for owner in owners:
            call = spread(self.run, call.get(None, owner), call.site_of(owner))
        return argument(call, None, keyword)

    def _value(self, path: str) -> Value | None:
        """The one value at a path."""
        return next((logic.single(self.run, value) for value, _ in self._at(path)), ABSENT)

    def _site(self, path: str) -> Site:
        return next((site for _, site in self._at(path)), self.call.site)

    def _guard(self, switched: Switched) -> Guard | None:
        """The branches on which a part of the row applies. None if there are none."""
        if constant(self._value(switched.off), bool) is False:
            return None
        verdicts = [self._truth(switched.when)] if switched.when else []
        verdicts += [logic.negate(self._truth(switched.unless))] if switched.unless else []
        verdict = logic.both(self.run, verdicts)
        return None if verdict is False else ALWAYS if verdict is True else frozenset((verdict,))

    def _truth(self, path: str) -> logic.Verdict:
        for value, site in self._at(path):
            return bool(made(self.run, value)) or logic.truth(self.run, value, site, now=True)
        return False

    def _take_model(self) -> None:
        def name_of(option: Value) -> Value:
            client = made(self.run, option)
            given = client.call.get(0, *_MODEL_KEYWORDS) if client and client.call else None
            return given or option

        for value, site in self._at(self.row.model):
            self.draft.settings["model"] = logic.each(self.run, value, name_of), site
            if client := made(self.run, value):
                self.draft.platform = platform_of(client)

    def _glue(self) -> Piece:
        reason = "text that the framework adds"
        return Piece(
            self.run.unknown(self.call.site, reason, lifetime=Lifetime.FIXED, type=Type.STR)
        )

    def _piece(self, piece: TextPiece) -> list[str | Piece]:
        run, site = self.run, self._site(piece.text or piece.when)
        if (piece.text and not self._at(piece.text)) or (guard := self._guard(piece)) is None:
            return []
        shown = self._clock(piece, site) if piece.clock else self._text(piece, site)
        return [self._glue(), Piece(logic.when(run, guard, shown, EMPTY), site)]

    def _text(self, piece: TextPiece, site: Site) -> Value:
        run, given, filling = self.run, self._at(piece.text)[0][0], self.row.placeholders

        def printed(option: Value) -> Value:
            if type(option) is Seq:
                return methods.join(run, self._glue().value, option, site)
            # What an object holds is a piece of its own.
            return EMPTY if option in (NONE, ABSENT) or type(option) is Map else option

        def shown(option: Value) -> Value:
            result = logic.each(run, each_turn(run, option, site), printed)
            if not filling or piece.literal or type(option) is Func or self._guard(filling) is None:
                return result
            return placeholders.filled(run, filling, self.call, result, site)

        return run.defer(site, lambda: logic.each(run, given, shown), given)

    def _clock(self, piece: TextPiece, site: Site) -> Value:
        run = self.run
        with run.within(lifetime=Lifetime.REQUEST):
            origin = run.origin(CauseKind.CLOCK, f"the time that `{piece.when}` prints", site)
            clock = run.unknown(
                site, origin.what, lifetime=Lifetime.FIXED, origins=(origin,), volatile=True
            )
        is_default = self._value(piece.format) in (NONE, ABSENT)
        pattern = Const(piece.clock) if is_default else self._at(piece.format)[0][0]
        return formatting.formatted_time(run, clock, pattern, site)

    def _place(self, marker: MarkerRow) -> None:
        run, draft, guard = self.run, self.draft, self._guard(marker)
        if guard is None:
            return
        # A marker that nobody asked for is only there if the model is known to be Claude.
        if not marker.when and providers_of(run, draft) != {"anthropic"}:
            return
        if marker.not_with and self._class_at(self.row.model) == marker.not_with:
            return
        where = "static system" if marker.where == "system" else marker.where
        site = self._site(marker.when or self.row.model)
        place(draft, where, site, run.context.guard | guard, self._ttl(marker), yields=True)

    def _ttl(self, marker: MarkerRow) -> str | None:
        for value in map(self._value, (*marker.ttl, marker.long)):
            if type(value) is not Const:
                return None
            if type(value.value) is str:
                return value.value
        long = getattr(self._value(marker.long), "value", None)
        return "1h" if long is True or (type(long) is int and long >= _HOUR) else ""

    def _class_at(self, path: str) -> str:
        found = made(self.run, self._value(path))
        return found.last_name if found else ""

    def _take_windows(self) -> None:
        marks_history = any(placed.where == "last" for placed in self.draft.placed)
        for window in self.row.windows:
            is_default = not window.when
            if self._guard(window) != ALWAYS or (is_default and not marks_history):
                continue
            if window.made_by in ("", self._class_at(window.when)):
                what = "the framework's default window" if is_default else "the framework's window"
                site = self._site(window.when)
                origin = self.run.origin(CauseKind.WINDOW, what, site, weak=is_default)
                self.draft.windows.append(origin)


@model("SystemPromptBlock claude.SystemPromptBlock", "agno.models.anthropic.")
def _agno_block(run: Run, call: Call) -> Value:
    site = call.site
    ttl = call.get(None, "ttl") or run.unknown(site, "the lifetime that the model asks for")
    marker = run.map(site, {"type": Const("ephemeral"), "ttl": ttl})
    verdict = logic.truth(run, call.get(None, "cache") or TRUE, site, now=True)
    block = run.map(site, {"type": Const("text"), "text": call.get(None, "text") or EMPTY})
    if verdict is not False:
        guard = ALWAYS if verdict is True else frozenset((verdict,))
        block.entries["cache_control"] = logic.when(run, guard, marker, NONE)
    return block
