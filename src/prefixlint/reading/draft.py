"""What an adapter finds in a call: the parts of a request, still as values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prefixlint.findings import Step
from prefixlint.prompt.request import Dialect, Guard, Marker
from prefixlint.values.model import Loop, Site, Value


@dataclass
class Placed:
    """A marker that the SDK puts in for the user."""

    marker: Marker
    where: str  # "tools", "system", "static system", "last", or a role
    guard: Guard = frozenset()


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
    top_marker: tuple[Value, Site] | None = None
    placed: list[Placed] = field(default_factory=list)
    platform: str | None = None
    onward: tuple[Step, ...] = ()
    partial: bool = False
    guessed: bool = False
    marks_only: bool = False
    open: bool = False
    translates: bool = False
    drops_surplus: bool = False
    continues: bool = False  # the framework or the server adds a conversation behind it
    loop: Loop | None = None  # makes one such request for each pass, as in a batch

    def take(self, setting: str, found: Sequence[tuple[Value, Site]]) -> None:
        """Record a setting, if an argument was found for it."""
        if found:
            self.settings[setting] = found[0]
