"""Where sorting the keys would mend nothing, because what is dumped varies anyway."""

from collections.abc import Iterable

from prefixlint.findings import Span
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import Cause, CauseKind, Lifetime, Request


class Sorting:
    def __init__(self, requests: Iterable[Request], candidates: Iterable[Candidate]) -> None:
        sure = {one.cause for one in candidates if one.is_sure}
        shown = {(c, not r.limits) for r in requests for c in r.causes if not c.unconfirmed}
        self._surely, self._perhaps, self._named = set[Span](), set[Span](), set[tuple[str, int]]()
        for cause, is_exact in (*shown, *((cause, True) for cause in sure)):
            if cause.lifetime is Lifetime.REQUEST and not cause.decides:
                passed = self._surely if is_exact and not cause.weak else self._perhaps
                passed.update(step.span for step in cause.steps)
                self._named.update([(cause.birth.path, cause.birth.row)] if cause.weak else ())

    def is_useless(self, cause: Cause) -> bool:
        """Another rule reports the value that varies."""
        return cause.kind is CauseKind.JSON and _passes(self._surely, cause)

    def may_be_useless(self, cause: Cause) -> bool:
        """Only a name on its way, or a run that skipped work, says that it varies."""
        if cause.kind is not CauseKind.JSON:
            return False
        is_named = any((step.span.path, step.span.row) in self._named for step in cause.steps)
        return is_named or _passes(self._perhaps, cause)


def _passes(spans: set[Span], cause: Cause) -> bool:
    return any(map(cause.place.holds, spans))
