"""What differs between the findings of two builds."""

from collections.abc import Iterator, Mapping

from linters import Outcome, Reported
from tables import listing


def changes(before: Mapping[str, Outcome], after: Mapping[str, Outcome]) -> list[str]:
    shared = [release for release in after if release in before]
    sections = [
        section
        for release in shared
        for section in listing(release, _differences(before[release], after[release]))
    ]
    old, new = (sum(side[release].seconds for release in shared) for side in (before, after))
    closing = f"{len(sections)} of {len(shared)} releases differ; {old:.1f} s became {new:.1f} s."
    return [*sections, closing]


def _differences(before: Outcome, after: Outcome) -> Iterator[str]:
    old, new = _by_identity(before), _by_identity(after)
    yield from (f"removed {old[key]}" for key in old if key not in new)
    yield from (f"added {new[key]}" for key in new if key not in old)
    for name in ("requests", "undecided"):
        if getattr(before, name) != getattr(after, name):
            yield f"{name}: {getattr(before, name)}, now {getattr(after, name)}"


def _by_identity(outcome: Outcome) -> dict[object, Reported]:
    """A reworded message or another route for the trace is still the same finding."""
    return {(found.place, found.code, found.severity): found for found in outcome.findings}
