"""Take a finished run apart, so that counting references frees it.

Its values form cycles. Left to the collector, they take a quarter of the time of all evaluation.
"""

from prefixlint.rebuild.values.model import Unknown
from prefixlint.rebuild.values.run import Run


def dismantle(run: Run) -> None:
    for lazy in run.deferred:
        lazy.thunk = lazy.result = lazy.owner = None
        lazy.inputs = ()
        lazy.pending.clear()
    for frame in run.frames:
        frame.locals.clear()
        frame.exits.clear()
        frame.link = frame.me = frame.sink = frame.owner = None
    for unknown in run.unknowns:
        _forget_parts(unknown)
    vars(run).clear()


def _forget_parts(whole: Unknown) -> None:
    """Each part refers back to it."""
    whole.members.clear()
    whole.entries.clear()
    whole.deps, whole.via, whole.shape, whole.supply = (), None, None, None
