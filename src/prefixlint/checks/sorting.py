"""Where sorting the keys would mend nothing, because what is dumped varies anyway."""

from collections.abc import Iterable

from prefixlint.findings import Span
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import Cause, CauseKind, Lifetime, Request


class Sorting:
    def __init__(self, requests: Iterable[Request], candidates: Iterable[Candidate]) -> None:
        causes = {c for request in requests for c in request.causes if not c.unconfirmed}
        causes |= {one.cause for one in candidates if one.is_sure}
        varying = [c for c in causes if c.lifetime is Lifetime.REQUEST and not c.decides]
        self._surely = {step.span for c in varying if not c.weak for step in c.steps}
        self._perhaps = {step.span for c in varying if c.weak for step in c.steps}
        self._named = {(c.birth.path, c.birth.row) for c in varying if c.weak}

    def is_useless(self, cause: Cause) -> bool:
        """Another rule reports the value that varies."""
        return cause.kind is CauseKind.JSON and _passes(self._surely, cause)

    def may_be_useless(self, cause: Cause) -> bool:
        """A name on its way suggests state that changes."""
        is_named = any((step.span.path, step.span.row) in self._named for step in cause.steps)
        return cause.kind is CauseKind.JSON and (is_named or _passes(self._perhaps, cause))


def _passes(spans: set[Span], cause: Cause) -> bool:
    return any(map(cause.place.holds, spans))
