"""Weigh what the flow graph and the interpreter say of each other. They err in different ways."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from prefixlint.checks import advice
from prefixlint.checks.report import Report
from prefixlint.findings import Finding, Severity, Span, Step
from prefixlint.prompt.candidate import SHORT, SURE, Candidate, Verdict
from prefixlint.prompt.request import CauseKind, Lifetime, Request

_CODES = {
    CauseKind.CLOCK: "PFX101",
    CauseKind.RANDOM: "PFX102",
    CauseKind.JSON: "PFX103",
    CauseKind.ORDER: "PFX104",
    CauseKind.DATA: "PFX105",
    CauseKind.WINDOW: "PFX106",
    CauseKind.MARKERS: "PFX301",
}
_CODES_OF_ROLES = {"key": "PFX203", "unused": "PFX307"}
_LEFT_OUT = frozenset({"callers"})  # to leave out some of these makes no flow up
_NAMED_PATTERNS = ("PFX101", "PFX102", "PFX103", "PFX201", "PFX203", "PFX301")
_PLACES = {"system": "the system prompt", "tools": "the tools", "turn": "the user turn"}
_CHANGES = {
    Lifetime.REQUEST: "changes it whenever this code runs",
    Lifetime.CONVERSATION: "makes it differ for each conversation or object",
    Lifetime.PROCESS: "makes it differ for each process",
    Lifetime.DAY: "changes it every day",
}
_WORDING = {
    "PFX101": "{what} in {where} {changes}",
    "PFX102": "{what} in {where} {changes}",
    "PFX103": "JSON in {where} has its keys in whatever order they were added",
    "PFX104": "part of {where} follows {what}, which may differ from run to run",
    "PFX105": "{what} differs from one request to the next, and goes into {where}",
    "PFX106": "{what} drops the oldest turns, so the start of the history changes on every call",
    "PFX201": "the tools depend on {what}, which differs from one request to the next",
    "PFX203": "`prompt_cache_key` is made from {what}, so no two requests share it",
    "PFX301": "this code writes {what}, and Claude refuses a request with more than four",
    "PFX307": "{what} sets a marker, but nothing calls it",
}


def agreed(reports: Iterable[Report], candidates: list[Candidate]) -> Iterator[Report]:
    """A run that skipped work may have made a flow up, so the graph has to show it too."""
    for report in reports:
        cause, request = report.cause, report.view.request
        if cause is None or cause.kind not in (*_CODES, CauseKind.SELECTOR):
            # The graph has no paths to settings, and an open branch may be what changes one.
            is_guess = report.finding.code == "PFX202" and request.is_blurred
            yield report.as_note() if is_guess else report
            continue
        is_in_template = not cause.place.path.endswith((".py", ".ipynb"))  # the graph enters none
        is_beside = cause.same_scope and cause.kind is CauseKind.CLOCK  # it has one path of each
        fits = Candidate.has_source_of if is_in_template or is_beside else Candidate.is_same_as
        same = [one for one in candidates if fits(one, cause)]
        best = min(same, key=lambda one: one.total_doubt, default=None)
        report = _with_every_hop(report, best)
        is_exact = not request.partial and _LEFT_OUT.issuperset(request.limits)
        if is_exact or (best and _is_shown(best, request)):
            yield report
        elif _is_worth_a_note(report, best):
            yield report.as_note()


def _is_worth_a_note(report: Report, candidate: Candidate | None) -> bool:
    """Of what a run shows though it skipped work, and the graph has no sure path for."""
    cause, request = report.cause, report.view.request
    assert cause
    if cause.kind is CauseKind.JSON:
        return not request.limits  # it is mostly a converter's last resort
    is_loud = report.finding.severity is not Severity.NOTE
    if candidate and candidate.is_likely:
        return is_loud or cause.entry is not None or cause.kind is not CauseKind.DATA
    # With no path at all, only a value that is seen to be put into words, or to decide, is left.
    decides = cause.decides and cause.kind is CauseKind.DATA
    return not request.partial and (decides or (is_loud and cause.in_prose))


def _is_shown(candidate: Candidate, request: Request) -> bool:
    """A whole request is its own evidence that a value varies, and that it has its role."""
    if candidate.cause.kind is CauseKind.ORDER:  # it costs a write for each process at most
        return candidate.doubt <= 1
    if candidate.cause.kind is CauseKind.DATA and candidate.functions > SHORT:
        return False  # nearly everything depends on the user's message somehow
    if candidate.cause.kind is CauseKind.DATA and not (request.is_marked or candidate.is_sure):
        return False
    if not request.partial and candidate.cause.kind is not CauseKind.JSON:
        return candidate.doubt <= SURE and candidate.is_likely
    is_in_tools = candidate.role == "tools" and not candidate.cause.decides
    return candidate.total_doubt <= SURE - is_in_tools


def _with_every_hop(report: Report, candidate: Candidate | None) -> Report:
    """The graph knows the calls and variables in between, of which a run keeps no record."""
    trace, steps = report.finding.trace, candidate.cause.steps[:-1] if candidate else ()
    if not steps or not trace or _line(steps[0].span) != _line(trace[0].span):
        return report
    own = {_line(step.span): position for position, step in enumerate(trace)}
    before: dict[int, list[Step]] = {}
    waiting: list[Step] = []
    for step in steps:
        if (position := own.get(_line(step.span))) is None:
            waiting.append(step)
        elif waiting:
            before.setdefault(position, []).extend(waiting)
            waiting = []
    if candidate and candidate.cause.decides:
        before.setdefault(len(trace) - 1, []).extend(waiting)
    merged = (one for n, step in enumerate(trace) for one in (*before.get(n, ()), step))
    return report.changed(trace=tuple(merged))


def _line(span: Span) -> tuple[str, int]:
    return span.path, span.row


def with_undecided(
    findings: list[Finding], candidates: list[Candidate], requests: list[Request]
) -> list[Finding]:
    """Add the sure paths that no run confirmed or refuted."""
    exact = (request for request in requests if not request.limits and not request.partial)
    markers = (m for request in exact for block in request.blocks for m in block.markers)
    # Of a list of unknown length, two places that a loop marks may have been taken for one.
    counted = {m.span for m in markers if not (m.loop and m.count == "one")}
    found = list(findings)
    taken = {(one.code, end): one for one in findings for end in _ends(one)}
    undecided = (one for one in candidates if one.verdict is Verdict.OPEN and _is_worth_a_line(one))
    for candidate in sorted(undecided, key=Candidate.weight):
        finding = finding_of(candidate)
        if candidate.role == "markers" and _is_counted(finding, counted):
            continue
        keys = [(finding.code, end) for end in _ends(finding)]
        rivals = [taken[key] for key in keys if key in taken]
        if all(rival.severity.rank < finding.severity.rank for rival in rivals):
            found = [one for one in found if one not in rivals] + [finding]
            taken |= dict.fromkeys(keys, finding)
        elif (rival := rivals[0]) in found and rival.severity is finding.severity:
            found[found.index(rival)] = whole = replace(rival, trace=merged(rival, finding))
            taken |= {key: whole for key, one in taken.items() if one is rival}
    return found


def merged(kept: Finding, other: Finding) -> tuple[Step, ...]:
    """One value may enter in several places, and reuse needs each of them mended."""
    rows = [_line(step.span) for step in kept.trace]
    if _line(other.span) in rows or _line(kept.span) not in rows:
        return kept.trace
    at = rows.index(_line(kept.span)) + 1
    return *kept.trace[:at], Step(other.span, "it has the same effect here"), *kept.trace[at:]


def _is_worth_a_line(candidate: Candidate) -> bool:
    """Only a run tells a window from another cut, or bears out guesses about data."""
    cause = candidate.cause
    is_printed_data = cause.kind is CauseKind.DATA and not cause.decides
    if cause.kind is CauseKind.WINDOW or (is_printed_data and candidate.doubt > 1):
        return False
    is_set = cause.kind is CauseKind.ORDER and not cause.weak  # most are only tested
    is_ordered_dump = cause.kind is CauseKind.JSON and cause.weak
    is_sure = candidate.total_doubt <= SURE - is_set
    return is_sure and not (candidate.may_be_notice or is_ordered_dump)


def _is_counted(finding: Finding, counted: set[Span]) -> bool:
    rows = {(span.path, span.row) for span in counted}
    written = [step.span for step in finding.trace if "written" in step.message]
    return all(any((s.path, row) in rows for row in range(s.row, s.end_row + 1)) for s in written)


def _ends(finding: Finding) -> Iterator[tuple[str, int]]:
    """The lines by which two findings are known to be one."""
    steps = finding.trace if finding.code == "PFX301" else finding.trace[:1]
    spans = (finding.span, *(step.span for step in steps))
    return map(_line, spans)


def finding_of(candidate: Candidate) -> Finding:
    cause, role = candidate.cause, candidate.role
    code = _CODES_OF_ROLES.get(role) or ("PFX201" if cause.decides else _CODES[cause.kind])
    # An id that is kept in a field mostly names a record, which lasts.
    is_kept = cause.kind is CauseKind.RANDOM and cause.conditional
    is_stamp = cause.kind in (CauseKind.CLOCK, CauseKind.RANDOM) and role != "key"
    is_kept |= is_stamp and cause.conditional and not cause.in_prose  # as is an unprinted time
    is_plain = code in _NAMED_PATTERNS and candidate.functions <= SHORT and not is_kept
    blocks = is_plain and not cause.weak and cause.lifetime is not Lifetime.DAY
    remedy = advice.for_rule(code, section="messages" if role == "turn" else role)
    words = {
        "what": cause.what,
        "where": _PLACES.get(role),
        "changes": _CHANGES.get(cause.lifetime),
    }
    severity = Severity.WARNING if blocks else Severity.NOTE
    return Finding(code, severity, _WORDING[code].format(**words), remedy, cause.place, cause.steps)
