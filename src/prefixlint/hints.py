"""What a project can tell the evaluator, in the format of the tables under `rules/`."""

from typing import Literal

from msgspec import Struct

SourceKind = Literal["clock", "date", "random", "listing", "set", "input", "deploy", "stable"]


class SourceRow(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Functions whose result has a known lifetime. A row of `rules/sources.toml`."""

    names: tuple[str, ...]  # dotted, as imported; `*.name` is that method of any object
    kind: SourceKind
    what: str = ""  # a noun phrase for messages
    attribute_of: str = ""  # they are read, not called, and count where this package is imported
    source: str = ""


class WrapperRow(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """Functions that send a request. A row of `rules/wrappers.toml`.

    Each part is given by its keyword, its position from 0, or a list of both.
    """

    names: tuple[str, ...]
    provider: Literal["anthropic", "openai", "bedrock", "gemini", "any"] = "any"
    tools: str | int | tuple[str | int, ...] = ()
    system: str | int | tuple[str | int, ...] = ()
    messages: str | int | tuple[str | int, ...] = ()
    model: str | int | tuple[str | int, ...] = ()
    marks_system: bool = False  # the wrapper itself puts a marker on the system text
    passes_settings: bool = False  # its other keywords are those of the provider's API
    source: str = ""


class Hints(Struct, frozen=True):
    source_roots: tuple[str, ...] = ()  # absolute
    sources: tuple[SourceRow, ...] = ()
    wrappers: tuple[WrapperRow, ...] = ()
