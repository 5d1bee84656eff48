"""A setting as the cache sees it: without its defaults, and the parts that are not in the key."""

import re
from functools import lru_cache
from typing import Any

from prefixlint.facts import load_table
from prefixlint.prompt.model_ids import bare_id

_LEFT_OUT: tuple[object, ...] = (None, "auto", "default", {})


def keyed_parts(name: str) -> list[str]:
    """Empty if all of the setting is in the key."""
    return list(load_table("providers")["keyed-parts"].get(name, ()))


def keyed_value(name: str, value: Any, model_id: str) -> Any:
    """None if sending this is the same as leaving the setting out."""
    parts = keyed_parts(name)
    if parts and isinstance(value, dict):
        value = {part: value[part] for part in parts if part in value}
    default = _defaults(model_id).get(name)
    if isinstance(value, dict):
        usual = default if isinstance(default, dict) else {}
        value = {part: each for part, each in value.items() if each not in (None, usual.get(part))}
    return None if value in (*_LEFT_OUT, default) else value


@lru_cache(256)
def _defaults(model_id: str) -> dict[str, Any]:
    rows = load_table("providers")["defaults"]
    fitting = (row["settings"] for row in rows if re.match(row["models"], bare_id(model_id)))
    return {name: value for settings in fitting for name, value in settings.items()}
