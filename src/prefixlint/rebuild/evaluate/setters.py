"""Calls on the way that write a global, such as `remember(question)`. They run before it is read.

The graph names them, since the function may be imported and not yet known.
"""

from __future__ import annotations

from prefixlint.rebuild.values.model import SETUP_TIME, Lazy, Site
from prefixlint.rebuild.values.run import ModuleState, Run, Setters


def note(run: Run, call: Lazy) -> None:
    if call.born.time[0] != SETUP_TIME:  # what a probe does shows in no request
        run.call_statements.append(call)


def catch_up(run: Run, state: ModuleState, name: str, site: Site) -> None:
    """Calls that rebind the global are made now. Those that add to it wait for a look inside."""
    if not run.call_statements:
        return
    if name not in state.setters:
        state.setters[name] = Setters(site, run.context, _sites(run, state.module.path, name))
    setters = state.setters[name]
    if not setters.rebinds:
        return
    for call in run.call_statements[setters.seen :]:
        at = call.site
        if (rebinds := setters.rebinds.get((at.module.path, at.start, at.end))) is not None:
            run.attach(call, setters if rebinds else state.names[name])
    setters.seen = len(run.call_statements)
    # Between the import and a request, any other writer may have had its turn.
    phase = run.context.time[0]
    run.touch(setters, lambda call, _: call.born.time[0] == phase)


def _sites(run: Run, path: str, name: str) -> dict[tuple[str, int, int], bool]:
    writers = sorted(run.graph.global_writers(path, name), key=lambda writer: writer.replaces)
    return {
        (caller.place.path, site.start, site.end): writer.replaces
        for writer in writers
        for caller in run.graph.callers(*writer.place)
        for site in caller.sites
        if site.handed is None
    }
