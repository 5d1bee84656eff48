"""Describe a request, for programs and for people."""

import json
from typing import Any

from prefixlint.checks.view import View
from prefixlint.findings import Span, TokenRange
from prefixlint.prompt.request import Block, Lifetime, Marker, Part
from prefixlint.report.text import printable, relative_path

Description = dict[str, Any]
_EXCERPT = 60
_MOST_HOLES = 8
_MOST_MODELS = 3


def _place(span: Span) -> Description:
    return {
        "filename": relative_path(span.path),
        "location": {"row": span.row, "column": span.column},
    }


def _range(tokens: TokenRange) -> Description:
    return {"low": tokens.low, "high": tokens.high}


def _part(part: Part) -> Description:
    causes = [
        {"kind": c.kind, "what": c.what, "lifetime": c.lifetime, **_place(c.birth)}
        for c in part.causes
    ]
    return {
        "text": part.text,
        "lifetime": part.lifetime,
        "optional": part.optional,
        "reason": part.reason or None,
        "causes": causes,
    }


def _marker(marker: Marker, view: View) -> Description:
    ttl = view.rules.default_ttl if marker.ttl == "" else marker.ttl
    return {
        "ttl": ttl,
        "placed_by": marker.placed_by,
        "conditional": marker.conditional,
        **_place(marker.span),
    }


def _lifetime(block: Block) -> Lifetime:
    return max(
        (part.lifetime for part in block.parts), key=lambda t: t.rank, default=Lifetime.FIXED
    )


def _reuse_ends(view: View) -> int | None:
    """The first block that a later request cannot be counted on to read from the cache."""
    varying = (
        n for n, b in enumerate(view.blocks) if _lifetime(b) is Lifetime.REQUEST and not b.stored
    )
    end = next(varying, len(view.blocks))
    if view.marks or view.provider == "anthropic":
        end = max(
            (
                m.position + 1
                for m in view.marks
                if m.position < end or (view.has_history and end >= view.first_message)
            ),
            default=0,
        )
    return end if end < len(view.blocks) else None


def describe(view: View) -> Description:
    request = view.request
    blocks = [
        {
            "section": block.section,
            "role": block.role,
            "type": block.type,
            "optional": block.optional,
            "repeated": block.repeated,
            "lifetime": _lifetime(block),
            "known_tokens": _range(
                view.tokens([(p.text, not p.optional) for p in block.parts if p.text])
            ),
            "parts": [_part(part) for part in block.parts],
            "markers": [_marker(m, view) for at, m in view.written if at == position],
        }
        for position, block in enumerate(view.blocks)
    ]
    return {
        **_place(request.span),
        "sdk": request.sdk or None,
        "callers": [_place(step.span) for step in request.calls],
        "models": list(view.model_ids),
        "in_model_table": bool(view.models),
        "minimum": _range(view.minimum),
        "minimum_confirmed": bool(view.models) and all(model.confirmed for model in view.models),
        "regime": view.regime,
        "blocks": blocks,
        "reuse_ends_at_block": _reuse_ends(view),
        "resolved": request.resolved,
        "limits_reached": list(request.limits),
    }


def as_json(descriptions: list[Description]) -> str:
    return json.dumps(descriptions, indent=2)


def as_text(descriptions: list[Description]) -> str:
    return "\n\n".join("\n".join(map(printable, _lines(request))) for request in descriptions)


def _at(place: Description) -> str:
    return f"{place['filename']}:{place['location']['row']}"


def _amount(tokens: Description) -> str:
    return f"{tokens['low']:,}" + (
        f" to {tokens['high']:,}" if tokens["high"] != tokens["low"] else ""
    )


def _lines(request: Description) -> list[str]:
    kind = (
        f"{request['sdk']} request"
        if request["sdk"]
        else "system prompt that reaches no visible call"
    )
    lines = [f"{_at(request)}: {kind}"]
    if request["callers"]:
        lines.append("  called from " + ", then ".join(map(_at, request["callers"])))
    doubt = "" if request["minimum_confirmed"] else " (not confirmed)"
    model = " or ".join(request["models"][:_MOST_MODELS]) or "not known"
    model += " or others" if len(request["models"]) > _MOST_MODELS else ""
    model += " (not in the table)" if request["models"] and not request["in_model_table"] else ""
    regime = f"caching by {request['regime']}" if request["regime"] else "kind of caching not known"
    lines.append(f"  model {model}; minimum {_amount(request['minimum'])} tokens{doubt}; {regime}")
    unmarked = request["regime"] == "markers" and not any(b["markers"] for b in request["blocks"])
    for position, block in enumerate(request["blocks"]):
        if position == request["reuse_ends_at_block"]:
            why = ": no marker is seen" if unmarked and not position else ""
            lines.append(f"  ---- reuse ends here{why} ----")
        lines += _block_lines(block)
    lines += [
        f"  not resolved: the limit on {limit} was reached" for limit in request["limits_reached"]
    ]
    return lines


def _part_text(part: Description) -> str:
    if part["text"] is None:
        return "{…}"
    text: str = part["text"][:200]
    return f"[{text}]?" if part["optional"] and text.strip() else text


def _block_lines(block: Description) -> list[str]:
    name = (
        block["role"] or "message"
        if block["section"] == "messages"
        else block["section"].removesuffix("s")
    )
    holes = [part for part in block["parts"] if part["text"] is None or part["causes"]]
    size = _amount(block["known_tokens"]) + ("+" if any(p["text"] is None for p in holes) else "")
    note = " (any number)" if block["repeated"] else " (optional)" if block["optional"] else ""
    shown = " ".join("".join(map(_part_text, block["parts"][:12])).split())
    excerpt = shown if len(shown) <= _EXCERPT else shown[: _EXCERPT - 1] + "…"
    lines = [f"  {name:<9} {block['lifetime']:<12} {size:>16} tokens  {excerpt}{note}"]
    details = dict.fromkeys(
        detail
        for part in holes
        for detail in [f"{c['lifetime']}: {c['what']}, from {_at(c)}" for c in part["causes"]]
        or [f"{part['lifetime']}: {part['reason']}"]
    )
    ordered = sorted(details, key=lambda detail: detail.startswith(("unknown", "fixed", "deploy")))
    lines += [f"              {detail}" for detail in ordered[:_MOST_HOLES]]
    lines += (
        [f"              and {len(ordered) - _MOST_HOLES} more"]
        if len(ordered) > _MOST_HOLES
        else []
    )
    for marker in block["markers"]:
        maybe = ", if an option is on" if marker["conditional"] else ""
        lines.append(
            f"==== marker ({marker['ttl'] or 'unknown TTL'}, "
            f"{marker['placed_by']}{maybe}) at {_at(marker)}"
        )
    return lines
