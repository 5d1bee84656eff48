"""A request and its verdict as the JSON of `explain`, from which the text is made too."""

from collections.abc import Sequence
from typing import Any

from prefixlint.checks.reuse import State, Verdict, judge
from prefixlint.checks.view import View
from prefixlint.findings import Finding, Span, TokenRange
from prefixlint.prompt.request import Block, Lifetime, Marker, Part
from prefixlint.report.drawing import as_text
from prefixlint.report.model import Report
from prefixlint.source.sources import Sources

__all__ = ["as_text", "describe"]

Description = dict[str, Any]


def describe(
    view: View,
    others: Sequence[View] = (),
    findings: Sequence[Finding] = (),
    sources: Sources | None = None,
) -> Description:
    """`others` and `findings` are those of the request's project."""
    return _Describer(view, Report([], sources or Sources(), ".")).request(
        judge(view, list(others), findings)
    )


class _Describer:
    def __init__(self, view: View, report: Report) -> None:
        self.view, self.report = view, report

    def request(self, verdict: Verdict) -> Description:
        view, request, end = self.view, self.view.request, verdict.end.position
        return {
            **self.place(request.span),
            "sdk": request.sdk or None,
            "callers": [self.place(step.span) for step in request.calls],
            "sent_at": self.place(request.span),
            "verdict": self.verdict(verdict),
            "models": list(view.model_ids),
            "in_model_table": bool(view.models),
            "minimum": _range(view.minimum),
            "minimum_confirmed": bool(view.models) and all(m.confirmed for m in view.models),
            "regime": view.regime,
            "blocks": [self.block(position, block) for position, block in enumerate(view.blocks)],
            "reuse_ends_at_block": end if end < len(view.blocks) else None,
            "resolved": request.resolved,
            "limits_reached": list(request.limits),
        }

    def verdict(self, verdict: Verdict) -> Description:
        reason = verdict.reason
        unknown = {(part.reason, block.section): block.span for block, part in verdict.unknown}
        tokens = _range(verdict.tokens) | {"at_least": verdict.at_least}
        nothing = _range(TokenRange(0, 0)) | {"at_least": False}
        return {
            "state": verdict.state,
            "assumes": list(verdict.assumes),
            "reused_tokens": nothing if verdict.state is State.NOT else tokens,
            "stable_tokens": tokens,
            "reason": {
                "message": reason.text,
                "code": reason.code,
                "place": reason.span and self.place(reason.span),
            },
            "unknown_values": [
                {"what": what, "section": section, "place": span and self.place(span)}
                for (what, section), span in unknown.items()
            ],
            "findings": [
                {"code": f.code, "severity": f.severity, "message": f.message, **self.place(f.span)}
                for f in sorted(verdict.findings, key=lambda finding: -finding.severity.rank)
            ],
        }

    def block(self, position: int, block: Block) -> Description:
        view = self.view
        lifetimes = (part.lifetime for part in block.parts)
        known = [(part.text, not part.optional) for part in block.parts if part.text]
        return {
            "section": block.section,
            "role": block.role,
            "type": block.type,
            "optional": block.optional,
            "repeated": block.repeated,
            "lifetime": max(lifetimes, key=lambda each: each.rank, default=Lifetime.FIXED),
            "known_tokens": _range(view.tokens(known)),
            "parts": [self.part(part) for part in block.parts],
            "markers": [self.marker(marker) for at, marker in view.written if at == position],
        }

    def part(self, part: Part) -> Description:
        return {
            "text": part.text,
            "lifetime": part.lifetime,
            "optional": part.optional,
            "reason": part.reason or None,
            "causes": [
                {"kind": c.kind, "what": c.what, "lifetime": c.lifetime, **self.place(c.birth)}
                for c in part.causes
            ],
        }

    def marker(self, marker: Marker) -> Description:
        return {
            "ttl": self.view.rules.default_ttl if marker.ttl == "" else marker.ttl,
            "placed_by": marker.placed_by,
            "conditional": marker.conditional,
            **self.place(marker.span),
        }

    def place(self, span: Span) -> Description:
        place = self.report.place(span)
        location = {"row": place.row, "column": place.column}
        return {"filename": place.filename, "cell": place.cell, "location": location}


def _range(tokens: TokenRange) -> Description:
    return {"low": tokens.low, "high": tokens.high}
