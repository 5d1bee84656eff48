"""The fields of a request that is sent as JSON."""

from __future__ import annotations

from prefixlint.rebuild.sdks.common import spread
from prefixlint.rebuild.values import logic
from prefixlint.rebuild.values.model import Call, Dump, Site, Unknown, Value, via_of
from prefixlint.rebuild.values.run import Run


def fields(run: Run, body: Value | None, site: Site) -> Call:
    """A dump of the whole body is the request itself, not text within it."""
    known = logic.single(run, body)
    while type(known) is Unknown and known.pure and known.deps and type(known.via) is not Dump:
        known = logic.single(run, known.deps[0]) if known.carries else None
    if isinstance(dump := via_of(known), Dump):
        body = dump.of
    result = spread(run, body, site)
    result.site = site
    return result
