"""How many of a request's markers can be sent together."""

from collections.abc import Sequence

from prefixlint.prompt.request import Guard, Marker, compatible

_MOST_COMPARED = 16


def most_together(marks: Sequence[tuple[int, Marker]]) -> list[Marker]:
    """Of markers with the positions of their blocks. Each stands for as many as its bound."""
    own = [(position, marker) for position, marker in marks if not marker.copied]
    return _best(_distinct(own)[:_MOST_COMPARED], frozenset())


def _distinct(marks: Sequence[tuple[int, Marker]]) -> list[Marker]:
    """A line or loop that marks the items that pass a test is taken to mark one, or its bound."""
    kept: list[int] = []
    for number in sorted(range(len(marks)), key=lambda number: -marks[number][1].bound):
        if not any(_covers(*marks[other], *marks[number]) for other in kept):
            kept.append(number)
    return [marks[number][1] for number in sorted(kept)]


def _covers(position: int, marker: Marker, other_position: int, other: Marker) -> bool:
    if other.act and (other.act, other.span) == (marker.act, marker.span):
        if position != other_position and other.guard != marker.guard:
            return True
    if other.count != "some":
        return (position, marker.span) == (other_position, other.span)
    if other.bounded_by and other.bounded_by == marker.bounded_by:
        return True
    is_akin = marker.span == other.span or (other.loop is not None and marker.loop == other.loop)
    is_unrolled = position != other_position and marker.guard == other.guard and marker.bound == 1
    return is_akin and not is_unrolled


def _best(markers: list[Marker], guard: Guard) -> list[Marker]:
    if not markers:
        return []
    first, rest = markers[0], markers[1:]
    if not compatible(first.guard, guard):
        return _best(rest, guard)
    taken = [first, *_best(rest, guard | first.guard)]
    if all(compatible(first.guard, other.guard) for other in rest):
        return taken
    return max(taken, _best(rest, guard), key=lambda found: sum(m.bound for m in found))
