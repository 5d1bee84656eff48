"""Keep a fix only if an analysis of its result shows its finding gone, and no new one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from prefixlint.findings import Finding, RepairKind, Span
from prefixlint.fix.file_fix import FileFix
from prefixlint.fix.offers import Offer, repairs_of
from prefixlint.fix.plan import plan_fixes

# The findings of the project with this content in place of its files. None after an internal error.
Analyser = Callable[[dict[str, bytes]], Sequence[Finding] | None]
Point = tuple[str, int, int]
_UNSORTED_JSON, _UNORDERED = "PFX103", "PFX104"


@dataclass
class Proof:
    before: Sequence[Finding]
    overlay: Mapping[str, bytes]
    analyse: Analyser
    kept: list[Offer] = field(default_factory=list)
    files: list[FileFix] = field(default_factory=list)  # with all of `kept` made
    declined: dict[Offer, str] = field(default_factory=dict)  # with the reason

    def attempt(self, offers: Sequence[Offer]) -> None:
        """All at once, which takes one analysis if all is well, and else in halves."""
        groups: dict[Span, list[Offer]] = {}
        for offer in offers:
            groups.setdefault(offer.repair.span, []).append(offer)
        if groups:
            self._attempt(list(groups.values()))

    def _attempt(self, groups: list[list[Offer]]) -> None:
        batch = [offer for group in groups for offer in group]
        offers = [*self.kept, *batch]
        files, refused = plan_fixes(repairs_of(offers), self.overlay)
        fault = next(iter(refused.values()), None) or self._fault(offers, files)
        if fault is None:
            self.kept, self.files = offers, files
        elif len(groups) == 1:
            self.declined |= dict.fromkeys(batch, fault)
        else:
            self._attempt(groups[: len(groups) // 2])
            self._attempt(groups[len(groups) // 2 :])

    def _fault(self, offers: Sequence[Offer], files: Sequence[FileFix]) -> str | None:
        after = self.analyse({**self.overlay, **{fix.path: fix.new for fix in files}})
        if after is None:
            return "its result could not be analysed"
        by_path = {fix.path: fix for fix in files}

        def moved(span: Span) -> Point:
            fix = by_path.get(span.path)
            return (span.path, *fix.moved(span.row, span.column)) if fix else _start(span)

        if any(_stays(offer.finding, other, moved) for offer in offers for other in after):
            return "the finding would stay"
        known = {(f.code, moved(span)) for f in self.before for span in _places(f)}
        for finding in after:
            if known.isdisjoint((finding.code, _start(span)) for span in _places(finding)):
                if any(offer.finding.code == finding.code for offer in offers):
                    return "the finding would only move"
                # That rule is silent while what is dumped varies, so sorting uncovers it.
                is_sorting = all(offer.kind is RepairKind.SORT for offer in offers)
                if not (is_sorting and finding.code == _UNSORTED_JSON):
                    return f"it would bring on {finding.code}"
        return None


def _start(span: Span) -> Point:
    return span.path, span.row, span.column


def _places(finding: Finding) -> Iterator[Span]:
    """One finding stands for every reader of a set, so the next may show once this is fixed."""
    yield finding.span
    if finding.code == _UNORDERED and finding.trace:
        yield finding.trace[0].span


def _stays(old: Finding, new: Finding, moved: Callable[[Span], Point]) -> bool:
    if old.code != new.code:
        return False
    if old.code == _UNORDERED and old.repair and new.repair:
        reader = new.repair.span
        end = (reader.path, reader.end_row, reader.end_column)
        same_set = moved([*_places(old)][-1]) == _start([*_places(new)][-1])
        return same_set and _start(reader) <= moved(old.repair.span) < end
    return moved(old.span) == _start(new.span)
