"""Whether a run confirms a candidate, refutes it, or leaves it open."""

from collections.abc import Iterable

from prefixlint.prompt.candidate import Candidate, Verdict
from prefixlint.prompt.request import Block, Cause, CauseKind, Lifetime, Request
from prefixlint.rebuild.plan.routes import Outcome

_SECTIONS = {"system": "system", "tools": "tools", "turn": "messages"}


def judge(candidate: Candidate, outcome: Outcome, may_refute: bool) -> None:
    """By a run along its path. One that adds a caller of its own choice cannot refute it."""
    section, requests = _SECTIONS.get(candidate.role), outcome.requests
    for request in requests:
        own = [c for b in request.blocks if b.section == section for p in b.parts for c in p.causes]
        if any(candidate.has_source_of(cause) for cause in own if _is_proof(request, cause)):
            candidate.verdict = Verdict.SEEN
    if candidate.verdict is Verdict.OPEN and may_refute:
        steps = candidate.cause.steps
        is_dead = any(branch.holds(step.span) for branch in outcome.dead for step in steps)
        is_absent = all(_is_known(request, section, candidate) for request in requests)
        is_exact = not any(request.limits for request in requests) or candidate.is_local
        if outcome.is_notice or (requests and (is_absent or (is_dead and is_exact))):
            candidate.verdict = Verdict.REFUTED


def note_seen(candidates: Iterable[Candidate], outcomes: Iterable[Outcome]) -> None:
    """Any run may show where a candidate's value lands, which need not be where the graph says."""
    causes: dict[CauseKind, set[tuple[Cause, bool]]] = {}
    for request in (request for outcome in outcomes for request in outcome.requests):
        settings = (cause for setting in request.settings.values() for cause in setting.causes)
        found = [(cause, False) for cause in (*request.history, *settings)]
        for block in request.blocks:
            found += [(c, _may_lead(request, block)) for part in block.parts for c in part.causes]
        for cause, may_lead in found:
            if _is_proof(request, cause):
                causes.setdefault(cause.kind, set()).add((cause, may_lead))
    for candidate in candidates:
        leads = candidate.role == "system" and (candidate.doubt == 0 or candidate.is_local)
        seen = causes.get(candidate.cause.kind, ())
        if any(candidate.is_same_as(c) for c, may_lead in seen if not (leads and may_lead)):
            candidate.verdict = Verdict.SEEN


def _may_lead(request: Request, block: Block) -> bool:
    """Skipped work may leave unknown turns ahead of a system message that really comes first."""
    return bool(request.limits) and block.section == "messages" and block.role in ("system", None)


def _is_proof(request: Request, cause: Cause) -> bool:
    """A writer off the route is taken to run once. One that was skipped may run for each call."""
    is_guess = cause.probed and cause.lifetime is Lifetime.CONVERSATION and bool(request.limits)
    return not (cause.unconfirmed or is_guess)


def _is_known(request: Request, section: str | None, candidate: Candidate) -> bool:
    """Whether all of a section was read, so that what it lacks is not in it."""
    parts = [part for block in request.blocks if block.section == section for part in block.parts]
    has_hole = any(part.text is None and part.lifetime is Lifetime.UNKNOWN for part in parts)
    is_whole = not request.partial or candidate.is_local
    return bool(parts) and is_whole and not has_hole and not request.limits
