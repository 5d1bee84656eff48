"""PFX403 and PFX404: calls that come too close together, or too far apart, to share an entry."""

from collections.abc import Iterator
from functools import partial

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, View
from prefixlint.findings import Finding, Severity, Step


def _shared_mark(view: View, others: list[View]) -> Mark | None:
    """The last marker on a prefix that all the calls share, and that no other call keeps warm."""
    shared = [
        m
        for m in view.marks
        if not view.ends_request(m.position)
        and not view.varies_per_request(view.blocks[: m.position + 1])
    ]
    if not shared or view.request.partial:
        return None
    mark, sending = shared[-1], view.request.sending
    signature = view.signature(mark.position)
    for other in others:
        if (
            not other.request.partial
            and other.marks
            and other.signature(mark.position) == signature
        ):
            theirs = other.request.sending
            if other.request.span != view.request.span or (
                (theirs.fan_out, theirs.period) != (sending.fan_out, sending.period)
                and (not theirs.fan_out or sending.period)
            ):
                return None
    return mark


def check_fan_out(view: View, others: list[View]) -> Iterator[Report]:
    launch = view.request.sending.fan_out
    if launch and (mark := _shared_mark(view, others)):
        message = (
            "these calls share a marked prefix but all start at once, so each writes "
            "it and none reads it"
        )
        remedy = "let one call finish first, and then start the rest"
        trace = view.trace(Step(launch, "the calls start together here"), mark=mark)
        prefix = view.parts(view.blocks[: mark.position + 1])
        unproven = mark.marker.conditional and not view.is_cacheable(prefix)
        severity = Severity.NOTE if unproven else Severity.WARNING
        ttl = mark.marker.ttl
        finding = Finding("PFX403", severity, message, remedy, launch, trace, write_ttl=ttl)
        yield Report(finding, view, at_stake=prefix.copy)


def check_schedule(view: View, others: list[View]) -> Iterator[Report]:
    sending, rules = view.request.sending, view.rules
    if not sending.period or not sending.schedule or not (mark := _shared_mark(view, others)):
        return
    names = [m.marker.ttl if m.marker.ttl != "" else rules.default_ttl for m in view.marks]
    if not all(name in rules.ttls for name in names):
        return
    ttl = max(map(str, names), key=rules.ttls.__getitem__)
    if sending.period > rules.ttls[ttl]:
        message = (
            f"one call every {_duration(sending.period)} pays for a `{ttl}` cache entry "
            "that has expired by the next"
        )
        remedy = advice.outlast(view, sending.period)
        trace = view.trace(Step(sending.schedule, "this sets the period"), mark=mark)
        span = mark.marker.span
        finding = Finding("PFX404", Severity.WARNING, message, remedy, span, trace, write_ttl=ttl)
        yield Report(finding, view, at_stake=partial(view.parts, view.blocks[: mark.position + 1]))


def _duration(seconds: float) -> str:
    size, unit = next(
        ((s, u) for s, u in ((86_400, "day"), (3600, "hour"), (60, "minute")) if seconds % s == 0),
        (1, "second"),
    )
    return unit if seconds == size else f"{seconds / size:g} {unit}s"
