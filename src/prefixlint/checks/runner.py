"""Run every rule on every request, and keep one finding for each cause."""

from msgspec.structs import replace

from prefixlint.checks import (
    below_minimum,
    caller_data,
    grading,
    invalid_marker,
    lookback,
    lost_marker,
    marker_count,
    missing_marker,
    request_data,
    rewritten_history,
    risky_marker,
    timing,
    ttl_order,
    unordered,
    unsorted_json,
    varying_setting,
    varying_tail,
    varying_tools,
    volatile_value,
    warm_up,
)
from prefixlint.checks.placement import Placement
from prefixlint.checks.report import ProjectRule, Report, Rule
from prefixlint.checks.sorting import Sorting
from prefixlint.checks.view import Facts, View
from prefixlint.findings import Finding, Severity, Span, Step
from prefixlint.prompt.candidate import Candidate
from prefixlint.prompt.request import CauseKind, Lifetime, Request, plainly_placed, ties

# These need only the markers, so they also judge a function that marks a list it is given.
MARKER_RULES: list[Rule] = [
    marker_count.check,
    ttl_order.check,
    invalid_marker.check,
    risky_marker.check,
]
RULES: list[Rule] = [
    volatile_value.check,
    unsorted_json.check,
    unordered.check,
    request_data.check,
    caller_data.check,
    rewritten_history.check,
    varying_tools.check,
    varying_setting.check_settings,
    varying_setting.check_key,
    *MARKER_RULES,
    lookback.check,
    missing_marker.check,
]
# These compare a request with the project's others.
PROJECT_RULES: list[ProjectRule] = [
    varying_tail.check,
    below_minimum.check,
    timing.check_fan_out,
    timing.check_schedule,
    warm_up.check,
]


_OUTRANKED = {
    "PFX107": ("PFX105", "PFX201"),
    "PFX103": ("PFX105", "PFX201"),
    "PFX306": ("PFX303",),
}


def check_requests(
    requests: list[Request], candidates: list[Candidate], facts: Facts
) -> tuple[list[Finding], list[Report]]:
    """The findings, and what the rules raised for each request before it was weighed."""
    views = [View(request, facts) for request in requests]
    guessed_at = {request.span for request in requests if request.partial}
    # A whole request shows what a value really costs, so its verdict overrides a partial one's.
    judged = {
        (spot.cause.birth, spot.cause.place)
        for view in views
        if not view.request.partial
        for spot in view.spots()
        if (spot.block.section != "messages" or view.request.span in guessed_at)
        and not Placement(view, spot, None, None).is_doubtful
    }
    in_turns = {
        (spot.cause.birth, spot.cause.place)
        for view in views
        if not view.request.partial
        for spot in view.spots()
        if spot.block.role == "user"
    }
    is_tied, reports = ties(requests), list[Report]()
    shown = {m.span for view in views if not view.request.partial for _, m in view.written}
    placed = plainly_placed(requests)
    keys = {_key_span(view) for view in views if not view.request.partial}
    for view in views:
        reports += lost_marker.check(view, views)
        if view.request.marks_only:
            written = {marker.span for _, marker in view.written}
            if not written <= shown:
                reports += [report for rule in MARKER_RULES for report in rule(view)]
            elif not written <= placed:
                reports += [*marker_count.check(view), *risky_marker.check(view)]
            if _key_span(view) not in keys | {None}:
                reports += varying_setting.check_key(view)
            continue
        own = [report for rule in RULES for report in rule(view)]
        own += [report for rule in PROJECT_RULES for report in rule(view, views)]
        if any(report.rejected for report in own):
            own = [report for report in own if not report.finding.code.startswith("PFX4")]
        elif any(
            report.finding.code == "PFX401" and report.finding.severity.rank for report in own
        ):
            own = [report for report in own if report.finding.code not in ("PFX403", "PFX404")]
        if view.request.partial:
            own = [r for r in own if not r.cause or (r.cause.birth, r.cause.place) not in judged]
            own = [
                r.as_note() if r.cause and (r.cause.birth, r.cause.place) in in_turns else r
                for r in own
            ]
        if view.request.partial and is_tied(view.request.span):
            # Only the whole request shows which loop sends it, and so what its data is.
            own = [
                r
                for r in own
                if not r.cause or r.cause.kind is not CauseKind.DATA or r.cause.from_history
            ]
        reports += own
    raised = reports
    sorting = Sorting(requests, candidates)
    reports = [
        r.as_note() if r.cause and sorting.may_be_useless(r.cause) else r
        for r in reports
        if not (r.cause and sorting.is_useless(r.cause))
    ]
    candidates = [one for one in candidates if not sorting.is_useless(one.cause)]
    reports = list(grading.agreed(reports, candidates))
    findings = [_finished(report) for report in _distinct(_first_rule_only(reports))]
    return grading.with_undecided(findings, candidates, requests), raised


def _key_span(view: View) -> Span | None:
    setting = view.request.settings.get("prompt_cache_key")
    return setting.span if setting else None


def _first_rule_only(reports: list[Report]) -> list[Report]:
    """Where one place fits several rules, the one whose help mends it wins."""
    found = {(report.finding.code, report.finding.span) for report in reports}
    return [
        report
        for report in reports
        if not any(
            (code, report.finding.span) in found for code in _OUTRANKED.get(report.finding.code, ())
        )
    ]


def _distinct(reports: list[Report]) -> list[Report]:
    def priority(report: Report) -> tuple[object, ...]:
        finding = report.finding
        request = report.view.request
        # A message is better evidence of a prompt than a keyword is.
        distance = request.partial + (
            request.partial and all(b.message < 0 for b in request.blocks)
        )
        return -finding.severity.rank, distance, finding.span, len(finding.trace)

    kept, seen = list[Report](), dict[object, int]()
    for report in sorted(reports, key=priority):
        code, cause = report.finding.code, report.cause
        keys: set[object] = {(code, report.finding.span)}
        if cause and (
            (cause.same_scope and code in ("PFX101", "PFX102"))
            or code in ("PFX104", "PFX105", "PFX107", "PFX201")
        ):
            keys.add((code, "born at", cause.birth))
        if cause and code in ("PFX101", "PFX102"):
            # A shared helper, such as `now()`, is a cause of its own for each prompt that calls it.
            keys.add((code, cause.birth, "reaches", report.view.request.span))
            keys.update((code, cause.birth, "leaves by", step.span) for step in cause.steps[1:2])
        if cause and code == "PFX101":
            keys.add((code, "printed by", cause.entry, cause.place.path, cause.place.row))
        if cause and code == "PFX105" and report.finding.severity is Severity.NOTE:
            keys.add((code, "in", report.view.request.span))  # one move mends them all
        first = min((seen[key] for key in keys if key in seen), default=len(kept))
        if first == len(kept):
            kept.append(report)
        elif cause and code == "PFX101" and report.finding.span == kept[first].finding.span:
            kept[first] = _with_birth(kept[first], report.finding.trace[0])
        elif cause and report.finding.severity is kept[first].finding.severity:
            kept[first] = kept[first].changed(
                trace=grading.merged(kept[first].finding, report.finding)
            )
        seen |= {key: first for key in keys if key not in seen}
    return kept


def _with_birth(report: Report, birth: Step) -> Report:
    """Either of two clocks may be what one line prints."""
    first, *rest = report.finding.trace
    if any(step.span == birth.span for step in report.finding.trace):
        return report
    return report.changed(trace=(first, Step(birth.span, "or here"), *rest))


def _finished(report: Report) -> Finding:
    view, finding = report.view, report.finding
    at_stake = report.at_stake()
    tokens = view.tokens(at_stake) if at_stake else finding.tokens_at_stake
    end = max([view.first_message, *(mark.position + 1 for mark in view.marks)])
    parts = (part for block in view.blocks[:end] for part in block.parts)
    is_open = any(part.text is None and part.lifetime is Lifetime.UNKNOWN for part in parts)
    at_least = bool(at_stake) and (is_open or (report.cause is not None and view.caches_history))
    # A price assumes that every call misses.
    every_call = report.cause is None or report.cause.lifetime is Lifetime.REQUEST
    model = view.model.id if view.model and every_call and finding.code != "PFX401" else None
    severity = finding.severity
    if view.presumes_claude and severity is Severity.ERROR:
        severity = Severity.WARNING
    if view.is_switched_off and not finding.code.startswith("PFX3"):
        severity = Severity.NOTE
    return replace(
        finding, severity=severity, tokens_at_stake=tokens, model=model, at_least=at_least
    )
