"""Access to the tables and pages under `rules/`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
# A wheel carries `rules/` inside the package; a checkout keeps it at the top level.
RULES_DIR = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parents[1] / "rules"


@cache
def load_table(name: str) -> dict[str, Any]:
    return tomllib.loads((RULES_DIR / f"{name}.toml").read_text(encoding="utf-8"))
