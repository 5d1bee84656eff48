"""The fields of a request that is sent as JSON."""

from __future__ import annotations

from prefixlint.evaluate import logic
from prefixlint.evaluate.libraries.data import DUMPED
from prefixlint.evaluate.run import Run
from prefixlint.evaluate.values import Call, Site, Unknown, Value
from prefixlint.sdks.common import spread


def fields(run: Run, body: Value | None, site: Site) -> Call:
    """A dump of the whole body is the request itself, not text within it."""
    known = logic.single(run, body)
    while type(known) is Unknown and known.pure and known.deps and DUMPED not in known.members:
        known = logic.single(run, known.deps[0]) if known.carries else None
    if type(known) is Unknown and DUMPED in known.members:
        body = known.members[DUMPED]
    result = spread(run, body, site)
    result.site = site
    return result
