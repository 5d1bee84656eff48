"""PFX303: a marker that the provider rejects or drops."""

from collections.abc import Iterator
from difflib import get_close_matches

from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, View
from prefixlint.findings import Finding, Repair, RepairKind, Severity
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.providers import provider_facts

_OWNERS = dict(zip(MARKER_KEYS, ("anthropic", "bedrock", "openai"), strict=True))
_NATIVE_KEYS = {"anthropic": "cache_control", "converse": "cachePoint"}


def check(view: View) -> Iterator[Report]:
    for mark in view.written:
        marker, repair = mark.marker, None
        if marker.placed_by == "framework" or (marker.type is None and marker.key in MARKER_KEYS):
            continue
        if marker.key not in MARKER_KEYS:
            right = get_close_matches(marker.key, MARKER_KEYS, 1, 0)[0]
            if view.request.partial or (marker.key == "cacheControl" and view.request.translates):
                continue
            fault = f"`{marker.key}` is not a marker's key", f"write `{right}`"
            repair = Repair(RepairKind.RENAME_KEY, marker.key_span or marker.span, True, right)
        elif not (found := _wrong_form(view, mark) or _wrong_block(view, mark)):
            continue
        else:
            fault = found
        finding = Finding(
            "PFX303", Severity.ERROR, *fault, marker.span, view.trace(mark=mark), repair=repair
        )
        yield Report(finding, view, rejected=True)


def _wrong_form(view: View, mark: Mark) -> tuple[str, str] | None:
    marker, request = mark.marker, view.request
    native = _NATIVE_KEYS.get(request.dialect) or (
        MARKER_KEYS[2] if view.provider == "openai" else None
    )
    if native and not request.translates:
        if view.regime == "longest-match":
            return (
                f"this model takes no `{marker.key}` marker",
                "remove it: the model caches the longest matching prefix by itself",
            )
        if marker.key != native:
            form = (
                '`{"cachePoint": {"type": "default"}}` as a list element of its own'
                if native == "cachePoint"
                else f"`{native}`"
            )
            return f"`{marker.key}` is another provider's form of marker", f"use {form}"
        if marker.on_message and native == "cache_control":
            return (
                "a marker belongs on a content block, not on the message",
                "make the content a list of blocks, and mark the last",
            )
    if request.partial or view.regime == "longest-match":
        return None
    rules = provider_facts(_OWNERS[marker.key])
    if marker.type != rules.marker_type and (view.provider or marker.type not in ("True", "")):
        field = "mode" if marker.key == MARKER_KEYS[2] else "type"
        given = f"is `{marker.type}`" if marker.type else "is missing"
        return f"the marker's `{field}` {given}", f'write `{{"{field}": "{rules.marker_type}"}}`'
    if (
        marker.ttl
        and marker.ttl not in rules.ttls
        and view.provider in ("anthropic", "bedrock", "openai")
    ):
        return f"`{marker.ttl}` is not a lifetime that this marker can have", "use " + " or ".join(
            f"`{ttl}`" for ttl in rules.ttls
        )
    return None


def _wrong_block(view: View, mark: Mark) -> tuple[str, str] | None:
    block = view.blocks[mark.position]
    if (
        mark.marker.placed_by != "block"
        or view.request.partial
        or view.provider not in ("anthropic", None)
    ):
        return None
    if block.deferred:
        return "a deferred tool cannot hold a marker", "mark the last tool that is not deferred"
    # Code that marks "the last block" is not at fault for an alternative that it tests for.
    if mark.marker.conditional:
        return None
    if block.type in ("thinking", "redacted_thinking"):
        return (
            "a thinking block cannot hold a marker",
            "mark a later block; the thinking is cached with it",
        )
    if block.type == "text" and not block.parts and not block.optional:
        return "an empty text block cannot hold a marker", "mark the last block that has text"
    return None
