"""What an adapter finds in a call: the parts of a request, still as values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prefixlint.prompt.call_facts import Fault
from prefixlint.prompt.request import Dialect, Guard, Marker, Section, Setting
from prefixlint.rebuild.values.model import Loop, Origin, Site, Value


@dataclass
class Placed:
    """A marker that the SDK puts in for the user."""

    marker: Marker
    # "tools", "system", "static system" or "last": the last block of that. An index: that message.
    # "each ROLE" or a slice: every such message.
    where: str | int | slice
    guard: Guard = frozenset()
    overwrites: bool = False  # it replaces a marker that is written on its block
    yields: bool = False  # to any marker in its section or message, and to the provider's limit
    is_fallback: bool = False  # any written marker switches it off


@dataclass
class Dropping:
    """Written markers that the SDK does not pass on."""

    message: str
    advice: str
    key: str | None = None  # None for any
    section: Section | None = None


@dataclass
class Draft:
    sdk: str
    dialect: Dialect
    site: Site
    tools: list[tuple[Value, Site]] = field(default_factory=list)
    system: list[tuple[Value, Site]] = field(default_factory=list)
    dynamic_system: list[tuple[Value, Site]] = field(default_factory=list)  # behind `system`
    messages: list[tuple[Value, Site]] = field(default_factory=list)
    agent_input: list[tuple[Value, Site]] = field(default_factory=list)  # a later run's messages
    settings: dict[str, tuple[Value, Site]] = field(default_factory=dict)
    held: tuple[Value, Site] | None = None  # the id of a conversation that the provider holds
    top_marker: tuple[Value, Site] | None = None
    placed: list[Placed] = field(default_factory=list)
    dropping: Dropping | None = None
    default_ttl: Value | None = None  # of a written marker that names none
    windows: list[Origin] = field(default_factory=list)  # the SDK's own, onto the history
    facts: dict[str, Setting] = field(default_factory=dict)  # by the names of `call_facts`
    faults: list[Fault] = field(default_factory=list)
    platform: str | None = None
    partial: bool = False
    marks_only: bool = False
    open: bool = False
    unmodelled: set[str] = field(default_factory=set)
    translates: bool = False
    drops_surplus: bool = False
    continues: bool = False  # the framework or a later request adds a conversation behind it
    loop: Loop | None = None  # makes one such request for each pass, as in a batch

    @property
    def model(self) -> list[Value]:
        """Empty if none is given."""
        return [self.settings["model"][0]] if "model" in self.settings else []

    def take(self, setting: str, found: Sequence[tuple[Value, Site]]) -> None:
        """Record a setting, if an argument was found for it."""
        if found:
            self.settings[setting] = found[0]

    def note(self, fact: str, is_sure: bool = True) -> None:
        self.facts[fact] = Setting(self.site.span, complete=is_sure)
