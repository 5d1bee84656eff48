"""Stream usage logs into tallies."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from prefixlint.errors import UserError
from prefixlint.observe.usage.fields import Fields, NotUnderstood, Unusable, plain
from prefixlint.observe.usage.files import entries
from prefixlint.observe.usage.formats import usage_table
from prefixlint.observe.usage.records import NO_USAGE, SESSION_TOTAL, Call, read_call, records
from prefixlint.observe.usage.spans import Spans
from prefixlint.observe.usage.streams import Streams
from prefixlint.observe.usage.tally import Tally
from prefixlint.observe.usage.times import period_of
from prefixlint.prompt.models import Model, ModelTable

NO_MODEL = "(no model)"
OTHERS = "(others)"
MOST_ROWS = 1_000
_LONGEST_LABEL = 200
_EXAMPLES = 3
_MOST_REASONS = 20
Group = tuple[str | None, ...]  # the value of each field that is grouped by


class Skipped(Struct):
    reason: str
    lines: int = 0
    first: list[str] = []


class UsageLog:
    def __init__(
        self,
        table: ModelTable,
        default_model: str | None,
        group_by: Sequence[str],
        by: str | None = None,
        time_format: str | None = None,
    ):
        self.models: dict[str, Tally] = {}
        self.groups: dict[tuple[str, Group], Tally] = {}
        self.periods: dict[tuple[str, Group], dict[str, Tally]] = {}
        self.skipped: dict[str, Skipped] = {}
        self.group_by, self.by = group_by, by
        self.fields_seen: set[str] = set()
        self.used = self.duplicates = self.not_understood = self.untimed = self.assumed = 0
        self.has_cache_fields = False
        self.has_more = False  # the last record is from a page that says so
        self._resolve = lru_cache(MOST_ROWS)(table.resolve)
        self._default_model, self._time_format = default_model, time_format
        self._seen: set[int] = set()  # hashes, which take less room than ids
        self._streams = Streams()
        self._spans: Spans[tuple[Call, Group, str]] = Spans()

    def read(self, name: str, lines: Iterable[str]) -> None:
        for number, value in entries(lines):
            place = f"{name}:{number}"
            if isinstance(value, Unusable):
                self._skip(value, place)
                continue
            for item in value if isinstance(value, list) else [value]:
                found = list(records(item, {}))
                if not found:
                    self._skip(Unusable(NO_USAGE), place)
                for fields in found:
                    try:
                        self._add(fields, place)
                    except Unusable as error:
                        self._skip(error, place)

    def finish(self) -> None:
        """After the last log, since a trace may lie in several."""
        for (call, group, place), repeats in self._spans.release():
            if repeats:
                self.duplicates += 1
            else:
                self._count(call, group, place)

    def _skip(self, error: Unusable, place: str) -> None:
        self.not_understood += isinstance(error, NotUnderstood)
        is_listed = str(error) in self.skipped or len(self.skipped) < _MOST_REASONS
        reason = str(error) if is_listed else "other causes"
        skipped = self.skipped.setdefault(reason, Skipped(reason))
        skipped.lines += 1
        if len(skipped.first) < _EXAMPLES and place not in skipped.first:
            skipped.first.append(place)

    def _add(self, fields: Fields, place: str) -> None:
        span = self._spans.link(fields)
        call = read_call(fields, self._default_model)
        if call.event == "message_delta" and call.is_part:
            call = self._streams.named(call)
            is_repeat = False
        elif call.event == "message_delta":
            whole, call = self._streams.finish(call)
            is_repeat = self._repeats(whole, fields) or not call.input
        else:
            is_repeat = self._repeats(call, fields)
            if call.event:
                self._streams.start(call)
        if is_repeat:
            self.duplicates += 1
            return
        self.has_more = fields.get("has_more") is True
        group = tuple(self._label(fields, path) for path in self.group_by)
        if call.is_span and span is not None:
            self._spans.hold(span, fields, call.input, (call, group, place))
        else:
            self._count(call, group, place)

    def _count(self, call: Call, group: Group, place: str) -> None:
        self.used += 1
        self.assumed += call.is_assumed
        self.has_cache_fields |= call.has_cache_fields
        name, model = self._model(call.model or self._default_model)
        self.models.setdefault(name, Tally(model)).add(call)
        if group:
            if (name, group) not in self.groups and len(self.groups) >= MOST_ROWS:
                group = (OTHERS,) * len(group)
            self.groups.setdefault((name, group), Tally(model)).add(call)
        if self.by and call.time is None:
            self.untimed += 1
        elif self.by:
            periods = self.periods.setdefault((name, group), {})
            periods.setdefault(self._period(call, self.by, place), Tally(model)).add(call)

    def _repeats(self, call: Call, fields: Fields) -> bool:
        """The counts are compared too, since an id may be that of a job with many calls."""
        sessions = {hash(str(fields[k])) for k in usage_table().fields.session if k in fields}
        if SESSION_TOTAL not in fields:
            self._seen |= sessions
        elif sessions & self._seen:
            return True
        if call.id is None:
            return False
        key = hash((call.id, call.model, call.input, call.read, call.written))
        is_repeat = key in self._seen
        self._seen.add(key)
        return is_repeat

    def _period(self, call: Call, by: str, place: str) -> str:
        try:
            return period_of(call.time, by, self._time_format)
        except ValueError as error:
            raise UserError(
                f"{place}: `{str(call.time)[:_LONGEST_LABEL]}` {error}; "
                "say how times are written, as in --time-format '%d/%m/%Y %H:%M'"
            ) from error

    def _model(self, spelling: str | None) -> tuple[str, Model | None]:
        if spelling is None:
            return NO_MODEL, None
        name = spelling[:_LONGEST_LABEL]
        if model := self._resolve(name):
            return model.id, model
        return name if name in self.models or len(self.models) < MOST_ROWS else OTHERS, None

    def _label(self, fields: Fields, path: str) -> str | None:
        value = fields.get(path)
        if value is None:
            value = next((v for k, v in fields.items() if plain(k) == plain(path)), None)
        if value is None:
            inner = f"{path}."
            value = {k.removeprefix(inner): v for k, v in fields.items() if k.startswith(inner)}
        if value == {}:
            return None
        self.fields_seen.add(path)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text[:_LONGEST_LABEL]
