"""What the lower layers need from the higher ones. A run is given a module for each."""

from __future__ import annotations

from typing import Protocol

from prefixlint.rebuild.values.model import Call, Class, Func, Loop, Map, Obj, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir


class Interpreter(Protocol):
    """Operations on the project's own objects, which may run its methods."""

    def attribute(self, run: Run, owner: Value, name: str, site: Site) -> Value: ...
    def item(self, run: Run, instance: Obj, key: Value, site: Site) -> Value: ...
    def as_text(self, run: Run, value: Value, site: Site) -> Value: ...
    def as_map(self, run: Run, instance: Obj, site: Site) -> Map: ...
    def iterated(self, run: Run, value: Value, site: Site) -> Value | None: ...


class Library(Protocol):
    """What is known of code outside the project."""

    def knows(self, run: Run, name: str) -> bool: ...
    def is_immediate(self, callee: Unknown, given_settled: bool) -> bool:
        """Whether a call of it must not be deferred."""

    def attribute(self, run: Run, name: str, site: Site) -> Value | None:
        """What a dotted path stands for, if it is a source with no call."""

    def call(self, run: Run, callee: Unknown, arguments: Call) -> Value | None: ...
    def declared_source(self, run: Run, function: Func, arguments: Call) -> Value | None: ...
    def inherited(self, run: Run, owner: Obj | Class, name: str, site: Site) -> Value | None:
        """A member that a library's base class provides."""

    def inject(self, run: Run, function: Func, parameter: ir.Parameter, value: Unknown) -> bool:
        """Say where a parameter comes from, if a framework gives it."""

    def hand_over(
        self, run: Run, node: ir.Call, position: int, arguments: Call
    ) -> tuple[Call, Loop | None] | None:
        """How a function that is this argument of a library's call is called, and how often."""

    def schedule_of(self, run: Run, scope: Scope) -> Loop | None: ...
    def launch_of(self, run: Run, body: list[ir.Node]) -> Site | None:
        """The call that starts the passes of a loop without waiting for any of them."""
