"""Which of `check`'s findings, and of the flows that it keeps quiet about, are in which request."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from prefixlint.checks.grading import finding_of
from prefixlint.checks.report import Report
from prefixlint.checks.reuse.verdict import Reason
from prefixlint.findings import Finding, Severity, Span
from prefixlint.prompt.candidate import Candidate, Verdict
from prefixlint.prompt.keywords import KEYWORDS
from prefixlint.prompt.request import Cause, Lifetime, Request

Line = tuple[str, int]
# Notes that are sure of a loss, though it is not worth blocking a commit for.
_CERTAIN_NOTES = ("PFX106", "PFX107")


@dataclass(frozen=True)
class Claim:
    """A finding, as it bears on one request."""

    finding: Finding
    cause: Cause | None = None
    rejected: bool = False  # the API refuses the request
    is_fault: bool = True  # as against a risk or advice
    is_seen: bool = True  # in the rebuilt request. Else only the finding's trace leads there
    role: str | None = None  # what a path that was not seen ends as


@dataclass
class Evidence:
    claims: list[Claim] = field(default_factory=list)
    doubts: list[Reason] = field(default_factory=list)
    suspects: list[Finding] = field(default_factory=list)  # they block, and may be in it
    doubted: set[Cause] = field(default_factory=set)  # in the request, but `check` is not sure

    @property
    def paths(self) -> tuple[Span, ...]:
        unseen = (claim.finding for claim in self.claims if not claim.is_seen)
        return tuple(step.span for finding in unseen for step in finding.trace)


def gather(
    requests: Sequence[Request],
    reports: Iterable[Report],
    findings: Sequence[Finding],
    candidates: Sequence[Candidate],
) -> tuple[list[Evidence], list[Reason]]:
    """The evidence on each request, and the doubtful flows that lead to none.

    `reports` are what the rules raised, before `check` merged, lowered or dropped them.
    """
    evidence = {id(request): Evidence() for request in requests}
    by_end: dict[Span, list[Finding]] = defaultdict(list)
    for finding in findings:
        for span in {finding.span, *(step.span for step in finding.trace)}:
            by_end[span].append(finding)
    claimed: set[Finding | None] = set()
    for report in reports:
        if own := evidence.get(id(report.view.request)):
            claimed.add(_add_report(own, report, by_end))

    lines = _Lines(requests)
    undecided = sorted((c for c in candidates if c.verdict is Verdict.OPEN), key=Candidate.weight)
    paths = {one.cause.place: one for one in reversed(undecided)}
    for finding in (finding for finding in findings if finding not in claimed):
        reached = lines.reached_by([finding.span, *(step.span for step in finding.trace)])
        claim = Claim(finding, is_fault=finding.severity is not Severity.NOTE, is_seen=False)
        if path := paths.get(finding.span):
            claim = replace(claim, cause=path.cause, role=path.role)
        reached = [request for request in reached if not request.partial] or reached
        for request in list(filter(_has_room, reached)) or reached:
            evidence[id(request)].claims.append(claim)

    _add_suspects(requests, evidence, findings)

    told = {_line(s) for f in findings for s in (f.span, *(step.span for step in f.trace[:1]))}
    astray = []
    for one in undecided:
        cause = one.cause
        is_told = not told.isdisjoint((_line(cause.place), _line(cause.birth)))
        if one.is_likely and not (is_told or one.may_be_notice or one.role == "markers"):
            told.add(_line(cause.place))
            doubt = _doubt(finding_of(one))
            reached = lines.reached_by([step.span for step in cause.steps])
            astray += [] if reached else [doubt]
            for request in filter(_has_room, reached):
                evidence[id(request)].doubts.append(doubt)
    return [evidence[id(request)] for request in requests], astray


def _add_suspects(
    requests: Sequence[Request], evidence: dict[int, Evidence], findings: Sequence[Finding]
) -> None:
    """A hook or a lone prompt that reaches no call in sight most likely serves one beside it."""
    whole = [request for request in requests if not request.partial]
    placed = {claim.finding for request in whole for claim in evidence[id(request)].claims}
    for finding in findings:
        if finding.severity is not Severity.NOTE and finding not in placed:
            files = {finding.span.path, *(step.span.path for step in finding.trace)}
            for request in whole:
                is_near = any(span.path in files for span in request.spans)
                has_hook = not KEYWORDS.hooks.isdisjoint(request.unmodelled)
                if has_hook or (is_near and (request.open or _has_room(request))):
                    evidence[id(request)].suspects.append(finding)


def _add_report(own: Evidence, report: Report, by_end: dict[Span, list[Finding]]) -> Finding | None:
    """`check` gives one finding for a cause, however many requests it reaches."""
    mine, cause = report.finding, report.cause
    near = by_end[mine.span] + (by_end[cause.birth] if cause else [])
    same = (finding for finding in near if finding.code == mine.code)
    shown = max(same, key=lambda f: (f.span == mine.span, f.severity.rank), default=None)
    is_note = mine.severity is Severity.NOTE
    is_lowered = not is_note and all(f.severity is Severity.NOTE for f in near)
    if cause and is_lowered:
        own.doubted.add(cause)
    if shown is None:
        own.doubts += [_doubt(mine)] if cause and not near else []
        return None
    # Another request may have made the finding graver than it is here.
    finding = mine if is_note else shown
    is_certain = finding.code in _CERTAIN_NOTES and not is_lowered
    is_fault = finding.severity is not Severity.NOTE or is_certain
    own.claims.append(Claim(finding, cause, report.rejected, is_fault))
    return shown if finding.severity is shown.severity else None


def _doubt(finding: Finding) -> Reason:
    return Reason(finding.message, finding.span, finding.code)


def _has_room(request: Request) -> bool:
    """Whether it can hold more than was seen."""
    parts = (part for block in request.blocks for part in block.parts)
    return bool(request.limits) or any(part.lifetime is Lifetime.UNKNOWN for part in parts)


def _line(span: Span) -> Line:
    return span.path, span.row


class _Lines:
    """The requests whose call, callers, blocks or markers are on each line."""

    def __init__(self, requests: Sequence[Request]) -> None:
        self._requests = requests
        self._on: dict[Line, set[int]] = defaultdict(set)
        for number, request in enumerate(requests):
            markers = (marker.span for block in request.blocks for marker in block.markers)
            for span in {*request.spans, *markers}:
                for row in range(span.row, span.end_row + 1):
                    self._on[span.path, row].add(number)

    def reached_by(self, path: Sequence[Span]) -> list[Request]:
        """Of those at the last step that meets any, the ones that share most steps with a path."""
        met = [
            set().union(*(self._on.get((s.path, row), ()) for row in range(s.row, s.end_row + 1)))
            for s in path
        ]
        last = next(filter(None, reversed(met)), set())
        shared = Counter(number for numbers in met for number in numbers & last)
        most = max(shared.values(), default=0)
        return [self._requests[number] for number in sorted(last) if shared[number] == most]
