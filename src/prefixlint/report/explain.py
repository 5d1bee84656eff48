"""A request and its verdict as the JSON of `explain`, from which the text is made too."""

from typing import Any

from prefixlint.checks.reuse.folding import Alike, opening
from prefixlint.checks.reuse.size import Prefix
from prefixlint.checks.reuse.verdict import Judged, Reason, State, Verdict
from prefixlint.checks.view import Facts, View
from prefixlint.findings import Finding, Span, TokenRange
from prefixlint.prompt.request import Block, Lifetime, Marker, Part
from prefixlint.report.model import Report
from prefixlint.source.sources import Sources

Description = dict[str, Any]


def describe(judged: Judged, facts: Facts, sources: Sources) -> Description:
    return _Describer(View(judged.request, facts), sources).request(judged.verdict)


def describe_alike(alike: Alike, facts: Facts, sources: Sources) -> list[Description]:
    """The first speaks for all, so it takes the range of their sizes."""
    described = [describe(one, facts, sources) for one in alike]
    first = described[0]["verdict"]
    verdicts = (each["verdict"] for each in described)
    sizes = [verdict["stable_tokens"] for verdict in verdicts if verdict["state"] == first["state"]]
    first["stable_tokens"] = {
        "low": min(size["low"] for size in sizes),
        "high": max(size["high"] for size in sizes),
        "at_least": any(size["at_least"] for size in sizes),
    }
    return described


def describe_place(span: Span, sources: Sources) -> Description:
    place = Report([], sources, ".").place(span)
    location = {"row": place.row, "column": place.column}
    return {"filename": place.filename, "cell": place.cell, "location": location}


def describe_reason(reason: Reason, sources: Sources) -> Description:
    place = reason.span and describe_place(reason.span, sources)
    return {"message": reason.text, "code": reason.code, "place": place}


def describe_finding(finding: Finding, sources: Sources) -> Description:
    own = {"code": finding.code, "severity": finding.severity, "message": finding.message}
    return own | describe_place(finding.span, sources)


class _Describer:
    def __init__(self, view: View, sources: Sources) -> None:
        self.view, self.sources = view, sources

    def request(self, verdict: Verdict) -> Description:
        view, request, end = self.view, self.view.request, verdict.end.position
        return {
            **self.place(request.span),
            "sdk": request.sdk or None,
            "callers": [self.place(step.span) for step in request.calls],
            "sent_at": self.place(request.span),
            "opening": opening(request),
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
        prefix, most = Prefix(self.view, verdict.end), self.view.most_cached
        size, at_least = prefix.tokens(), prefix.has_unknown_text
        if most and size.high > most:
            size, at_least = TokenRange(min(size.low, most), most), False
        tokens = _range(size) | {"at_least": at_least}
        nothing = _range(TokenRange(0, 0)) | {"at_least": False}
        findings = sorted(verdict.findings, key=lambda finding: -finding.severity.rank)
        return {
            "state": verdict.state,
            "label": verdict.label,
            "assumes": list(verdict.assumes),
            "settled_by": verdict.settled_by,
            "reused_tokens": nothing if verdict.state is State.NOT else tokens,
            "stable_tokens": tokens,
            "reason": describe_reason(verdict.reason, self.sources),
            "unknown_values": [
                {
                    "what": one.what,
                    "section": one.section,
                    "place": one.span and self.place(one.span),
                }
                for one in {(one.what, one.section): one for one in verdict.unknown}.values()
            ],
            "findings": [describe_finding(finding, self.sources) for finding in findings],
            "doubtful_flows": [describe_reason(doubt, self.sources) for doubt in verdict.doubts],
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
        return describe_place(span, self.sources)


def _range(tokens: TokenRange) -> Description:
    return {"low": tokens.low, "high": tokens.high}
