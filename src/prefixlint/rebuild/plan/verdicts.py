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
    causes: dict[CauseKind, set[Cause]] = {}
    for request in (request for outcome in outcomes for request in outcome.requests):
        settings = (cause for setting in request.settings.values() for cause in setting.causes)
        placed = (block for block in request.blocks if not _may_lead(request, block))
        printed = (cause for block in placed for part in block.parts for cause in part.causes)
        for cause in (*printed, *request.history, *settings):
            if _is_proof(request, cause):
                causes.setdefault(cause.kind, set()).add(cause)
    for candidate in candidates:
        if any(map(candidate.is_same_as, causes.get(candidate.cause.kind, ()))):
            candidate.verdict = Verdict.SEEN


def _may_lead(request: Request, block: Block) -> bool:
    """Skipped work may leave a marked turn that stands for a system message, and comes first."""
    if not request.limits or (block.section, block.role) != ("messages", "system"):
        return False
    first = next(other for other in request.blocks if other.section == "messages")
    return first.role is None and not first.repeated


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
