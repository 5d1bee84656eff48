"""Stream usage logs into tallies, in memory that does not grow with the log."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from prefixlint.prompt.models import Model, ModelTable
from prefixlint.usage.records import Record, Unusable, field, read_call
from prefixlint.usage.tally import Tally

NO_MODEL = "(no model)"
OTHERS = "(others)"
MOST_ROWS = 1_000
_LONGEST_LABEL = 200
_EXAMPLES = 3
Group = tuple[str | None, ...]  # the value of each field that is grouped by


class Skipped(Struct):
    reason: str
    lines: int = 0
    first: list[str] = []


class UsageLog:
    def __init__(self, table: ModelTable, default_model: str | None, group_by: Sequence[str]):
        self.models: dict[str, Tally] = {}
        self.groups: dict[tuple[str, Group], Tally] = {}
        self.skipped: dict[str, Skipped] = {}
        self.group_by = group_by
        self.fields_seen: set[str] = set()
        self._resolve = lru_cache(MOST_ROWS)(table.resolve)
        self._default_model = default_model

    def read(self, name: str, lines: Iterable[str]) -> None:
        for number, line in enumerate(lines, 1):
            # Logs that were joined with `cat` have byte order marks inside.
            if text := line.lstrip("\ufeff").strip():
                try:
                    self._add(_record(text))
                except Unusable as error:
                    skipped = self.skipped.setdefault(str(error), Skipped(str(error)))
                    skipped.lines += 1
                    if len(skipped.first) < _EXAMPLES:
                        skipped.first.append(f"{name}:{number}")

    def _add(self, record: Record) -> None:
        call = read_call(record)
        name, model = self._model(call.model or self._default_model)
        if name not in self.models:
            self.models[name] = Tally(model)
        self.models[name].add(call)
        if self.group_by:
            group = tuple(self._label(record, path) for path in self.group_by)
            if (name, group) not in self.groups and len(self.groups) >= MOST_ROWS:
                group = (OTHERS,) * len(group)
            self.groups.setdefault((name, group), Tally(model)).add(call)

    def _model(self, spelling: str | None) -> tuple[str, Model | None]:
        if spelling is None:
            return NO_MODEL, None
        name = spelling[:_LONGEST_LABEL]
        if model := self._resolve(name):
            return model.id, model
        return name if name in self.models or len(self.models) < MOST_ROWS else OTHERS, None

    def _label(self, record: Record, path: str) -> str | None:
        value = field(record, path)
        if value is None:
            return None
        self.fields_seen.add(path)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text[:_LONGEST_LABEL]


def _record(line: str) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        if "\0" in line:
            raise Unusable("NUL bytes, as in a binary or UTF-16 file; save it as UTF-8") from error
        if line.startswith("{'"):
            raise Unusable("a Python dict, not JSON; log it with `json.dumps`") from error
        raise Unusable("not JSON; each line must hold one whole object") from error
    if not isinstance(record, dict):
        raise Unusable("not a JSON object; `jq -c '.[]'` gives a list's objects a line each")
    return record
