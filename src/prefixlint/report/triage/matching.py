"""Which entry of the baseline accepts which finding."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property, partial

from prefixlint.findings import Finding
from prefixlint.report.triage.baseline import ENGINE, Entry
from prefixlint.report.triage.fingerprints import Fingerprint, Fingerprints, Words
from prefixlint.source.patterns import comparable

# These rules follow a value. The others judge a request's structure, which has no birth.
_FLOWS = ("PFX1", "PFX2")
# Their value is born at one expression, such as a clock read, on which all releases agree.
_PLAIN_BIRTHS = ("PFX101", "PFX102", "PFX103", "PFX104")


def _scope(place: Entry | Fingerprint) -> tuple[str, str]:
    return comparable(place.path), place.scope


class Sighting:
    """A finding of this run, and the ways in which an entry may describe its cause."""

    def __init__(self, finding: Finding, prints: Fingerprints, root: str) -> None:
        self.finding, self._prints = finding, prints
        location, self._steps = prints.of(finding, root), prints.of_steps(finding, root)
        self._start = self._steps[0].words if self._steps else ()
        self._birth = self._steps[0] if self._steps and finding.code.startswith(_FLOWS) else None
        self.hops: dict[tuple[str, str], list[Fingerprint]] = defaultdict(list)
        for hop in (location, *self._steps):
            self.hops[_scope(hop)].append(hop)
        birth = self._birth
        self.cause = (birth or location).words
        self.entry = Entry(
            location.path,
            finding.code,
            location.scope,
            location.source,
            location.context(self._start),
            finding.severity,
            born=":".join([*_scope(birth), birth.source]) if birth else "",
            engine=ENGINE,
        )

    def is_unchanged(self, entry: Entry) -> bool:
        return self.is_edited(entry) and entry.context == self.entry.context

    def has_moved(self, entry: Entry) -> bool:
        """The trace passes through the entry's statement, from the same birth."""
        return self._may_share_birth(entry) and self._passes(entry, [self._start])

    def starts_otherwise(self, entry: Entry) -> bool:
        """As `has_moved`, where the older engine began later or at other columns."""
        return entry.is_old and self._may_share_birth(entry) and self._passes(entry, self._starts)

    def is_edited(self, entry: Entry) -> bool:
        return self.is_in_place(entry) and entry.born in (None, self.entry.born)

    def is_edited_and_moved(self, entry: Entry) -> bool:
        if self._birth is None:
            return any(hop.source == entry.source for hop in self.hops[_scope(entry)])
        if entry.is_old:  # it names the birth only where that was its location
            return (_scope(entry), entry.source) == (_scope(self._birth), self._birth.source)
        return entry.born == self.entry.born

    def is_traced_otherwise(self, entry: Entry) -> bool:
        """Engines differ in where they take request data to be born, and where they report it."""
        is_of_data = entry.code.startswith(_FLOWS) and entry.code not in _PLAIN_BIRTHS
        return entry.engine < ENGINE and is_of_data and bool(self.hops[_scope(entry)])

    def is_in_place(self, entry: Entry) -> bool:
        return (_scope(entry), entry.source) == (_scope(self.entry), self.entry.source)

    def _may_share_birth(self, entry: Entry) -> bool:
        if not entry.is_old:
            return entry.born == self.entry.born
        # `context` holds the birth's words, not its place, and two clocks have the same words.
        if self._birth and entry.code in _PLAIN_BIRTHS and entry.source == self._birth.source:
            return _scope(entry) == _scope(self._birth)
        return True

    def _passes(self, entry: Entry, starts: Collection[Words]) -> bool:
        hops = self.hops[_scope(entry)]
        return any(hop.context(start) == entry.context for hop in hops for start in starts)

    @cached_property
    def _starts(self) -> set[Words]:
        resized = (self._prints.resized(step.span) for step in self.finding.trace[:1])
        return {step.words for step in self._steps}.union(*resized)


_Test = Callable[[Sighting, Entry], bool]
# The best evidence first, each with whether it proves the statement and the birth unedited.
_TESTS: list[tuple[_Test, bool]] = [
    (Sighting.is_unchanged, True),
    (Sighting.has_moved, True),
    (Sighting.starts_otherwise, True),
    (Sighting.is_edited, False),
    (Sighting.is_edited_and_moved, False),
    (Sighting.is_in_place, False),
    (Sighting.is_traced_otherwise, False),
]


def match(
    current: Sequence[Sighting], accepted: Sequence[Entry], configured: Collection[str]
) -> dict[int, int]:
    """For each current finding that is accepted, its index and that of its entry.

    An entry serves one finding. `configured` holds the codes whose severity the project sets.
    """

    def covers(entry: Entry, finding: Finding, untouched: bool) -> bool:
        # Where an older engine graded the entry, a rise counts only with a sign of an edit.
        edited = not untouched and entry.code in _PLAIN_BIRTHS
        regraded = entry.engine < ENGINE and not edited and entry.code not in configured
        return regraded or entry.severity.rank >= finding.severity.rank

    by_scope: dict[tuple[str, tuple[str, str]], list[int]] = defaultdict(list)
    by_birth: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for number, entry in enumerate(accepted):
        by_scope[entry.code, _scope(entry)].append(number)
        if entry.born and entry.engine < ENGINE:  # it may have chosen another of the value's paths
            by_birth[entry.code, entry.born].append(number)

    def choices(test: _Test, untouched: bool, index: int) -> list[int]:
        seen = current[index]
        near = [number for scope in seen.hops for number in by_scope[seen.finding.code, scope]]
        near += [n for n in by_birth[seen.finding.code, seen.entry.born] if n not in near]
        fit = (n for n in near if covers(accepted[n], seen.finding, untouched))
        return sorted(
            (n for n in fit if test(seen, accepted[n])), key=lambda n: accepted[n].severity.rank
        )

    holders: dict[int, int] = {}
    for test, untouched in _TESTS:
        options = cache(partial(choices, test, untouched))
        for index in sorted(set(range(len(current))) - set(holders.values())):
            holders |= _claim(index, options, holders, may_swap=untouched)
    return {index: number for number, index in holders.items()}


def _claim(
    index: int, options: Callable[[int], list[int]], holders: dict[int, int], *, may_swap: bool
) -> dict[int, int]:
    """The entries that change hands, with their new holders, so that this finding gets one.

    Traces overlap, so its entry may be held by a finding that has another to go to.
    """
    queue: list[tuple[int, dict[int, int]]] = [(index, {})]
    tried: set[int] = set()
    for claimant, moves in queue:
        for number in options(claimant):
            if number not in holders:
                return moves | {number: claimant}
            if may_swap and number not in tried:
                tried.add(number)
                queue.append((holders[number], moves | {number: claimant}))
    return {}
