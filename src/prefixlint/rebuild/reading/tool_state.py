"""Tell that a field or global is changed by a tool that the model calls, as a to-do list is."""

from __future__ import annotations

from functools import cache

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.reading.dependence import ancestry
from prefixlint.rebuild.values.model import Entry, Lazy, Member, Reply, Site, Unknown
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Place

_DEPTH = 3  # calls between a tool's dispatch and the write
_ARGUMENTS = ("input", "arguments", "args")  # of a tool call, in the SDKs' replies


class ToolState:
    """For one request. Many of its values have the same writers."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_in_tool = cache(self._is_reached_from_tool)

    def changed_by_tool(self, state: Unknown) -> Site | None:
        """Where a tool writes it."""
        for writer in self._run.writers_of.get(state, ()):
            if self._is_in_tool(writer.place) and (scope := self._run.project.scope(writer.place)):
                return Site(scope.module, writer.start, writer.end)
        return None

    def _is_reached_from_tool(self, place: Place) -> bool:
        run, places = self._run, [place]
        for _ in range(_DEPTH):
            scopes = [s for s in map(run.project.scope, places) if s and s.is_function]
            if any(name in FRAMEWORKS.tools for scope in scopes for name in scope.decorator_names):
                return True
            callers = [caller for scope in scopes for caller in run.graph.callers(*scope.place)]
            sites = {(caller.place.path, site.start) for caller in callers for site in caller.sites}
            between = run.calls_between_rounds
            made = (call for call in between if (call.site.module.path, call.site.start) in sites)
            if any(_takes_tool_call(run, call) for call in made):
                return True
            places = list(dict.fromkeys(caller.place for caller in callers))
        return False


def _takes_tool_call(run: Run, call: Lazy) -> bool:
    # Parts of a reply wait until they are looked at. Other work is not begun for this.
    given = (run.force(v) if type(v) is Lazy and not v.is_call else v for v in call.inputs[1:])
    ways = [unknown.via for value in given for unknown in ancestry(run, value)]
    keys = (
        w.name if isinstance(w, Member) else w.key for w in ways if isinstance(w, Member | Entry)
    )
    return any(type(way) is Reply for way in ways) and any(key in _ARGUMENTS for key in keys)
