"""The pieces that programs are made of, read from `pieces/`.

A piece has top-level code (`define`), statements (`run`) and data files, with these placeholders:

    $in, $out   the variable that it takes, and the one that it sets
    $n          a number that makes its names unique
    $body       the statements so far, which the piece moves into a function of its own
    $params     the parameters that those statements need
"""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Piece:
    define: str = ""
    run: str = ""
    # Written beside the module, or at the project's root if the name starts with a slash.
    files: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Source(Piece):
    make: str
    show: str = "$in"
    helpers: str = ""
    fragile: bool = False
    daily: bool = False
    listed: bool = False
    rules: list[str] = field(default_factory=list)
    parameter: str = ""


@dataclass(frozen=True, kw_only=True)
class Layer(Piece):
    own_loop: bool = False  # it calls `asyncio.run`, which cannot be nested

    def fits(self, source):
        return not source.parameter or "$body" not in self.define or "$params" in self.define


@dataclass(frozen=True, kw_only=True)
class Place(Piece):
    api: str
    arguments: dict[str, str]
    after: str = ""
    marked: bool = False
    allows_process_values: bool = False
    not_for: list[str] = field(default_factory=list)

    def fits(self, source):
        return not set(source.rules) & set(self.not_for)


@dataclass(frozen=True)
class Api:
    package: str
    client: str
    method: str
    settings: str


def _read(name, kind):
    text = (Path(__file__).parent / "pieces" / f"{name}.toml").read_text(encoding="utf-8")
    return {key: kind(**row) for key, row in tomllib.loads(text).items()}


SOURCES = _read("sources", Source)
CARRIERS = _read("carriers", Layer)
FORMATTERS = _read("formatters", Layer)
LAYERS = CARRIERS | FORMATTERS
PLACES = _read("places", Place)
SENDERS = _read("senders", Piece)
HANDOVERS = _read("handovers", Piece)
APIS = {
    "anthropic": Api(
        "anthropic", "Anthropic", "messages.create", 'model="claude-sonnet-5-5", max_tokens=300'
    ),
    "chat": Api("openai", "OpenAI", "chat.completions.create", 'model="gpt-5.4"'),
    "responses": Api("openai", "OpenAI", "responses.create", 'model="gpt-5.5"'),
    "responses-with-markers": Api("openai", "OpenAI", "responses.create", 'model="gpt-5.6"'),
}
IMPORT_STYLES = ("from-import", "module-import", "renamed-import", "re-export", "local-import")
