"""The format of `rules/agents.toml`, which says what each field means."""

from typing import Literal

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table
from prefixlint.prompt.request import Dialect


class Switched(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    when: str = ""
    unless: str = ""
    off: str = ""


class TextPiece(Switched, frozen=True):
    text: str = ""
    clock: str = ""
    format: str = ""
    literal: bool = False


class MarkerRow(Switched, frozen=True):
    where: Literal["tools", "system", "last"] = "system"
    ttl: tuple[str, ...] = ()
    long: str = ""
    not_with: str = ""


class Window(Switched, frozen=True):
    made_by: str = ""


class Placeholders(Switched, frozen=True):
    tables: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    starts: tuple[str, ...] = ()
    by_position: bool = False
    attributes: tuple[str, ...] = ()


class AgentRow(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    name: str
    packages: tuple[str, ...]
    classes: tuple[str, ...]
    source: str
    dialect: Dialect = "any"
    positions: tuple[str, ...] = ()
    model: str = ""
    tools: str = ""
    key: str = ""
    placeholders: Placeholders | None = None
    holds: str = ""
    system: tuple[TextPiece, ...] = ()
    turn: tuple[TextPiece, ...] = ()
    blocks: str = ""
    markers: tuple[MarkerRow, ...] = ()
    bends_ttls: bool = False
    windows: tuple[Window, ...] = ()


def agent_rows() -> list[AgentRow]:
    return msgspec.convert(load_table("agents")["agents"], list[AgentRow])
