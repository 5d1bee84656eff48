"""Functions described by a row of `rules/wrappers.toml` or of a project's configuration."""

from __future__ import annotations

from prefixlint.hints import WrapperRow
from prefixlint.prompt.request import Dialect
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import Adapter, argument, as_turns, place, take_settings
from prefixlint.rebuild.values.model import Call, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run

_DIALECTS: dict[str, Dialect] = {
    "anthropic": "anthropic",
    "openai": "openai",
    "bedrock": "converse",
    "gemini": "gemini",
}


def _argument(call: Call, keys: str | int | tuple[str | int, ...]) -> list[tuple[Value, Site]]:
    given = keys if isinstance(keys, tuple) else (keys,)
    position = next((key for key in given if isinstance(key, int) and key >= 0), None)
    return argument(call, position, *(key for key in given if isinstance(key, str)))


def adapter_for(row: WrapperRow) -> Adapter:
    def read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
        path = "." + callee.name.replace("()", "")
        if not any(path.endswith("." + name.removeprefix("*.")) for name in row.names):
            return None
        draft = Draft(row.names[0], _DIALECTS.get(row.provider, "any"), call.site, translates=True)
        draft.tools, draft.system = _argument(call, row.tools), _argument(call, row.system)
        draft.messages = [
            (as_turns(run, value, site), site) for value, site in _argument(call, row.messages)
        ]
        draft.take("model", _argument(call, row.model))
        draft.open, draft.continues = not row.passes_settings, not draft.messages
        if row.passes_settings:
            take_settings(run, draft, call)
            for keys in (row.tools, row.system, row.messages, row.model):
                draft.unmodelled.difference_update(keys if isinstance(keys, tuple) else (keys,))
        if row.marks_system:
            place(draft, "system", call.site, frozenset())
        return [draft] if draft.tools or draft.system or draft.messages else None

    if not row.source:  # a project's own row may describe its own function
        return Adapter(
            tuple(name.rpartition(".")[2] for name in row.names), read, own_functions=True
        )
    methods = (n[2:] if n.startswith("*.") else n.rpartition(".")[2] for n in row.names)
    packages = {name.partition(".")[0] for name in row.names} - {"*"}
    return Adapter(tuple(methods), read, tuple(sorted(packages)))
