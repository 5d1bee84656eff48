"""Read a request's options, as far as they are in the cache's key."""

from __future__ import annotations

import json
from itertools import islice, product

from msgspec.structs import replace

from prefixlint.findings import Step
from prefixlint.prompt.keyed_settings import keyed_parts
from prefixlint.prompt.request import Cause, CauseKind, Lifetime, Setting
from prefixlint.rebuild.reading import history
from prefixlint.rebuild.reading.causes import Causes
from prefixlint.rebuild.reading.layout import Slot
from prefixlint.rebuild.reading.parts import PartReader
from prefixlint.rebuild.values import externals, limits, logic, text
from prefixlint.rebuild.values.model import Const, Map, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run

_DEEPEST = 2  # as in `text={"format": {"type": "text"}}`


def read(causes: Causes, slots: list[Slot], name: str, value: Value, site: Site) -> Setting:
    run = causes.run
    if parts := keyed_parts(name):
        value = logic.choose([(g, _only(run, one, parts)) for g, one in logic.options(run, value)])
    reader = PartReader(causes, site)
    reader.json(value)
    found: list[Cause] = [cause for part in reader.parts for cause in part.causes]
    if name == "prompt_cache_key" and (growing := history.growing_in(run, value, slots)):
        step = Step(growing.site.span, "this history grows with every turn")
        what = "the growing history"
        found.insert(
            0, Cause(CauseKind.GROWTH, what, Lifetime.REQUEST, step.span, site.span, (step,))
        )
    cases = [option for _, option in logic.options(run, value)]
    values = [string for _, string in text.strings(run, value)]
    if not values and all(part.text is not None and not part.optional for part in reader.parts):
        values = ["".join(part.text or "" for part in reader.parts)]
    assumed = next((case.reason for case in cases if type(case) is Unknown and case.default), "")
    given = [case for case in cases if type(case) is not Const or case.value not in (None, ...)]
    # What may override the default of a model is configuration as well.
    complete = len(values) >= len(given) > 0 or bool(name == "model" and values and assumed)
    forms = tuple(map(json.dumps, _forms(run, value))) if found else ()
    return Setting(site.span, tuple(dict.fromkeys(values)), complete, tuple(found), assumed, forms)


def _only(run: Run, value: Value, keys: list[str]) -> Value:
    if type(value) is not Map:
        return value
    run.touch(value)
    return replace(value, entries={k: v for k, v in value.entries.items() if k in keys})


def _forms(run: Run, value: Value, depth: int = 0) -> list[object]:
    """All that a value may be, as plain data. Empty if any of it is not known."""
    found: list[object] = []
    for _, option in logic.options(run, value):
        if externals.is_left_out(option):
            found.append(None)
        elif type(option) is Const and isinstance(option.value, str | int | float):
            found.append(option.value)
        elif type(option) is Map and not (option.rest or option.extra) and depth < _DEEPEST:
            run.touch(option)
            entries = [_forms(run, entry, depth + 1) for entry in option.entries.values()]
            rows = list(islice(product(*entries), limits.ALTERNATIVES))
            if not 0 < len(rows) < limits.ALTERNATIVES:
                return []
            found += [dict(zip(map(str, option.entries), row, strict=True)) for row in rows]
        else:
            return []
    return found
