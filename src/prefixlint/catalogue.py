"""The rules, as their pages under `rules/` define them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from prefixlint.config.spelling import unknown
from prefixlint.errors import UserError
from prefixlint.facts import RULES_DIR

REUSE_REGRESSED = "PFX501"
UNREADABLE_FILE = "PFX901"
UNUSED_SUPPRESSION = "PFX902"
_HEAD = re.compile(r"# (?P<code>\w+): (?P<name>\S+)\s+(?P<summary>.*?)(?:\n\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    code: str
    name: str
    summary: str
    page: str  # Markdown


@cache
def rules() -> dict[str, Rule]:
    pages = (path.read_text(encoding="utf-8") for path in sorted(RULES_DIR.glob("PFX*.md")))
    return {
        head["code"]: Rule(head["code"], head["name"], " ".join(head["summary"].split()), page)
        for page in pages
        if (head := _HEAD.match(page))
    }


def find_rule(word: str) -> Rule:
    """The rule of this code or name."""
    for rule in rules().values():
        if word.upper() == rule.code or word.lower() == rule.name:
            return rule
    raise UserError(unknown("rule", word, [*rules(), *(rule.name for rule in rules().values())]))


def expand(selectors: Iterable[str]) -> frozenset[str]:
    """The codes that these codes, code prefixes, names or `ALL` stand for."""
    codes: set[str] = set()
    for selector in selectors:
        prefix = "PFX" if selector.upper() == "ALL" else selector.upper()
        matches = [code for code in rules() if prefix.startswith("PFX") and code.startswith(prefix)]
        codes.update(matches or [find_rule(selector).code])
    return frozenset(codes)
