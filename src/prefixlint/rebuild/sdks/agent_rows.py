"""The format of `rules/agents.toml`, which says what each field means."""

from typing import Literal

import msgspec
from msgspec import Struct

from prefixlint.facts import load_table


class Switched(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    when: str = ""
    unless: str = ""


class TextPiece(Switched, frozen=True):
    text: str = ""
    clock: str = ""
    format: str = ""


class MarkerRow(Switched, frozen=True):
    where: Literal["tools", "system", "last"] = "system"
    off: str = ""
    ttl: tuple[str, ...] = ()
    long: str = ""
    not_with: str = ""


class Window(Switched, frozen=True):
    made_by: str = ""


class AgentRow(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    package: str
    classes: tuple[str, ...]
    model: str
    tools: str
    source: str
    holds: str = ""
    system: tuple[TextPiece, ...] = ()
    turn: tuple[TextPiece, ...] = ()
    blocks: str = ""
    markers: tuple[MarkerRow, ...] = ()
    bends_ttls: bool = False
    windows: tuple[Window, ...] = ()


def agent_rows() -> list[AgentRow]:
    return msgspec.convert(load_table("agents")["agents"], list[AgentRow])
