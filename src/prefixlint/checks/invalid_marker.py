"""PFX303: a marker that the provider rejects or drops."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec.structs import replace

from prefixlint.checks import advice, invalid_options
from prefixlint.checks.report import Report
from prefixlint.checks.view import Mark, View
from prefixlint.findings import Finding, Repair, RepairKind, Severity
from prefixlint.prompt.call_facts import BEDROCK_RUNTIME, CACHE_TTL, faults_of
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.providers import provider_facts

_OWNERS = dict(zip(MARKER_KEYS, ("anthropic", "bedrock", "openai"), strict=True))
_NATIVE_KEYS = {"anthropic": "cache_control", "converse": "cachePoint"}


def check(view: View) -> Iterator[Report]:
    for span, message, remedy, is_sure in (*faults_of(view.request), *invalid_options.faults(view)):
        severity = Severity.ERROR if is_sure else Severity.WARNING
        finding = Finding("PFX303", severity, message, remedy, span, view.trace())
        yield Report(finding, view, rejected=is_sure)
    for mark in view.written:
        if mark.marker.placed_by != "framework" and (report := _of_marker(view, mark)):
            yield report


def _of_marker(view: View, mark: Mark) -> Report | None:
    marker, repair, severity = mark.marker, None, Severity.ERROR
    fault: tuple[str, str] | None
    if marker.key not in MARKER_KEYS:
        right = get_close_matches(marker.key, MARKER_KEYS, 1, 0)[0]
        if view.request.partial or (marker.key == "cacheControl" and view.request.translates):
            return None
        # Spelled right, it may be another provider's marker, or one that this model does not take.
        wrong = _wrong_form(view, mark._replace(marker=replace(marker, key=right)))
        is_foreign = _native_key(view) != right or view.regime == "longest-match"
        remedy = wrong[1] if wrong and is_foreign and _native_key(view) else None
        fault = f"`{marker.key}` is a misspelled cache marker", remedy or f"write `{right}`"
        if remedy is None:
            repair = Repair(RepairKind.RENAME_KEY, marker.key_span or marker.span, True, right)
    elif marker.type is None:
        return None
    elif not (
        fault := _wrong_form(view, mark) or _wrong_for_model(view, mark) or _wrong_block(view, mark)
    ):
        if not (risk := _top_level_on_bedrock(view, mark) or _inside_tool_result(view, mark)):
            return None
        severity, fault = risk[0], risk[1:]
    is_of_block = fault == _wrong_block(view, mark) or marker.nested
    span = marker.span if is_of_block else marker.spelled or marker.span
    finding = Finding("PFX303", severity, *fault, span, view.trace(mark=mark), repair=repair)
    return Report(finding, view, rejected=severity is Severity.ERROR)


def _top_level_on_bedrock(view: View, mark: Mark) -> tuple[Severity, str, str] | None:
    client = view.request.settings.get(BEDROCK_RUNTIME)
    if mark.marker.placed_by != "top-level" or client is None:
        return None
    refuses = [any(limit.no_top_level_marker for limit in own) for own in view.limits]
    remedy = f"remove it, and {advice.mark_history(view)}"
    if refuses and not any(refuses):
        message = "Bedrock may refuse a top-level `cache_control`: for this model, reports disagree"
        return Severity.NOTE, message, remedy
    is_sure = bool(refuses) and all(refuses) and client.complete
    message = "Bedrock refuses a top-level `cache_control` for Claude Opus 4.6 and older models"
    return Severity.ERROR if is_sure else Severity.WARNING, message, remedy


def _inside_tool_result(view: View, mark: Mark) -> tuple[Severity, str, str] | None:
    request = view.request
    if not mark.marker.nested or request.dialect != "anthropic" or request.translates:
        return None
    message = "a marker inside the content of a `tool_result` is often reported to be refused"
    return Severity.NOTE, message, "mark the `tool_result` block itself"


def _wrong_for_model(view: View, mark: Mark) -> tuple[str, str] | None:
    """What every one of the request's models refuses on this platform."""
    if view.request.translates or not view.limits:
        return None
    if view.blocks[mark.position].section == "tools":
        if all(any(limit.no_marked_tools for limit in own) for own in view.limits):
            remedy = "move it to the end of the system prompt, with no `ttl`: that covers the tools"
            return "this model takes no marker among its tools", remedy
    ttl = mark.marker.ttl
    if ttl and all(any(ttl not in (one.ttls or [ttl]) for one in own) for own in view.limits):
        return f"on Bedrock, this model keeps no cache entry for `{ttl}`", "remove the `ttl`"
    return None


def _native_key(view: View) -> str | None:
    """The only key that this call takes, if that is known."""
    if view.request.translates:
        return None
    own = MARKER_KEYS[2] if view.provider == "openai" else None
    return _NATIVE_KEYS.get(view.request.dialect, own)


def _respelled(view: View) -> str:
    return f"replace it with {advice.marker(view)}"


def _wrong_form(view: View, mark: Mark) -> tuple[str, str] | None:
    marker, request = mark.marker, view.request
    if native := _native_key(view):
        if view.regime == "longest-match" and request.dialect != "anthropic":
            return (
                f"this model takes no `{marker.key}` marker",
                "remove it: the model caches the longest matching prefix by itself",
            )
        if marker.key != native:
            return f"`{marker.key}` is another provider's form of marker", _respelled(view)
        if native == "cachePoint" and view.blocks[mark.position].type not in ("marker", "unknown"):
            return "`cachePoint` cannot share a dict with anything else", _respelled(view)
        if marker.on_message and native == "cache_control":
            return (
                "a marker belongs on a content block, not on the message",
                "make the content a list of blocks, and mark the last",
            )
    if request.partial or view.regime == "longest-match":
        return None
    rules = provider_facts(_OWNERS[marker.key])
    if marker.type != rules.marker_type and (view.provider or marker.type not in ("True", "")):
        field = rules.marker_field
        given = f"is `{marker.type}`" if marker.type else "is missing"
        return f"the marker's `{field}` {given}", f'write `{{"{field}": "{rules.marker_type}"}}`'
    if (
        marker.ttl
        and marker.ttl
        not in (*rules.ttls, view.setting(CACHE_TTL))  # the option has its own report
        and view.provider in ("anthropic", "bedrock", "openai")
    ):
        ttls = view.ttls if rules is view.rules else rules.ttls
        message = f"`{marker.ttl}` is not a lifetime that this marker can have"
        return message, invalid_options.one_of(ttls)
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
