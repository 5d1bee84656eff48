"""What restores reuse on a request's provider. `check` and `replay` both take their help from here.

Where no request is known, `view` is None, and the help is what holds on every provider.
"""

import json
from itertools import takewhile

from prefixlint.checks.view import View
from prefixlint.prompt.call_facts import CHAT_API
from prefixlint.prompt.providers import provider_facts
from prefixlint.prompt.request import CauseKind

_EXPLICIT_MODE = 'pass `prompt_cache_options={"mode": "explicit"}`'
_STORE = "store that message in the history exactly as it is sent"
_MAY_NEED_MARKER = "Claude, and GPT-5.6 or later, also need a cache marker after the fixed text"
_STEADY = {
    "PFX103": "pass `sort_keys=True`",
    "PFX104": "sort the items first, as with `sorted(...)`",
    "PFX106": "only append to the history; when it is too long, drop or edit ten or more turns "
    "at once",
    "PFX202": "keep the setting the same for the whole conversation",
    "PFX203": "use one key for each tenant, conversation or version of the prompt",
}
_OF_MARKERS = {
    "PFX301": "keep at most four: a marker covers all that comes before it, so mark only the last "
    "fixed block and, in a conversation, the newest message",
    "PFX305": "join the new blocks into fewer, or keep a second marker on the block where the "
    "previous request ended",
    "PFX307": "call it where the request is built, or delete it",
}
REWRITES = {
    CauseKind.WINDOW: "let the history grow; when it is too long, drop ten or more turns at once",
    CauseKind.EDIT: _STEADY["PFX106"],
    CauseKind.UNSTORED: "store the message in the history exactly as it is sent",
    CauseKind.PREPENDED: "save the history without that message",
}


def for_rule(code: str, view: View | None = None, section: str = "system") -> str:
    """The help for a rule's usual case. `section` is where the request changes."""
    if code in _OF_MARKERS:
        return _OF_MARKERS[code]
    if code == "PFX104" and section == "tools":
        return completed(f"{_STEADY[code]}, and whole tools by their names", view)
    if code in _STEADY:
        return completed(_STEADY[code], view)
    if code == "PFX201":
        return completed(_same_tools(view), view)
    return move_value(view, section)


def completed(remedy: str, view: View | None) -> str:
    """The remedy, and then the markers without which it would still leave nothing cached."""
    if view is None or view.request.partial:  # nothing is known of its markers
        return remedy
    request = view.request
    if _is_too_short(view):
        minimum = f"{view.minimum.low:,} tokens"
        return f"{remedy}; this prompt is cached only once its fixed text reaches {minimum}"
    if view.regime == "longest-match" or view.is_switched_off or _marks_fixed_text(view):
        return remedy
    if request.continued is not None:  # the provider holds the text that a marker would go on
        return remedy
    if request.open or request.limits or request.translates or not _takes_markers(view):
        # A library has its own way to ask for a marker, and one may be set out of sight.
        return remedy if view.marks and view.has_history else f"{remedy}; {_MAY_NEED_MARKER}"
    steps = [remedy]
    if _has_text_to_mark(view):
        steps.append(mark_fixed_text(view))
    if _shows_history(view) and not (view.marks or view.adds_own_entry):
        steps.append(mark_history(view))
    return "; ".join(steps)


def move_value(view: View | None, section: str) -> str:
    """For a value that differs from one request to the next."""
    if section == "messages" and not (view and view.has_history):
        return behind_fixed_text(view)
    block = "an unmarked system block after the last marker"
    may_split = view is not None and may_follow_system_marker(view)
    if view is None or view.request.partial:
        move = f"move it to the end of the newest message; if there is a history, {_STORE}"
    elif view.request.continued is not None:
        move = "move it to the end of the newest message"
    elif view.has_history:
        move = f"move it to the end of the newest message, and {_STORE}"
    else:
        move = f"move it to {f'{block}, or to ' if may_split else ''}the end of the user message"
    if may_split and block not in move:
        move += f"; if no message has a marker, {block} will do too"
    return completed(move, view)


def behind_fixed_text(view: View | None) -> str:
    """For such a value in a message that also holds text worth caching."""
    move = "put the fixed text first, and move this value behind it"
    if view and view.marks:
        move += ", into a block of its own after the marker"
    elif view is None or view.regime != "longest-match":
        move += ", into a block of its own"
    return completed(move, view)


def may_follow_system_marker(view: View) -> bool:
    """Whether nothing is lost behind the marked system text, nor will be once a history is."""
    in_system = view.marks and all(view.blocks[m.position].section == "system" for m in view.marks)
    return bool(in_system) and not (view.adds_own_entry or _shows_history(view))


def share_text(view: View) -> str:
    """For a value that differs by caller, and stays the same for each."""
    after = "a block of its own after the marker" if view.marks else "a block of its own after it"
    return completed(f"put the shared text first, and this value in {after}", view)


def _same_tools(view: View | None) -> str:
    limit = _own_way(view, "limit-tools") or "say in the newest message which may be used"
    return (
        "send the same tools and descriptions every time, and check permissions where a tool is "
        f"run; to limit the tools, {limit}"
    )


def keep_tools(view: View) -> str:
    """For a step that must not call a tool."""
    stop = _own_way(view, "forbid-tools") or "ask for the answer in the newest message"
    return completed(f"keep the tools in that step, and {stop}", view)


def _own_way(view: View | None, need: str) -> str | None:
    if view is None or view.provider not in ("anthropic", "openai"):
        return None
    return provider_facts(view.provider).advice.get(need)


def marker(view: View, ttl: str | None = None) -> str:
    """A marker as this provider spells it, and where it goes."""
    rules = view.rules
    fields = {rules.marker_field: rules.marker_type} | ({"ttl": ttl} if ttl else {})
    return rules.advice["marker"].format(f'"{rules.marker_key}": {json.dumps(fields)}')


def mark_fixed_text(view: View) -> str:
    # An earlier marker must last as long as those after it.
    ttls = (mark.marker.ttl for mark in view.marks if mark.marker.ttl in view.ttls)
    step = f"mark the end of the fixed text with {marker(view, next(ttls, None))}"
    if view.provider == "openai" and CHAT_API not in view.request.settings:
        return f"{step} (`instructions` cannot hold it, so use a developer message)"
    return step


def mark_history(view: View) -> str:
    if view.needs_markers and view.request.platform != "bedrock":
        return 'pass `cache_control={"type": "ephemeral"}` to the call, which caches the history'
    return "mark the end of the newest message too, in a copy, so that markers do not pile up"


def add_markers(view: View) -> str:
    """For a request that leaves its fixed text or its history unmarked."""
    steps = []
    if view.has_history:
        # A marker on the history would be written and never read.
        if view.varies_per_request(view.blocks[: view.first_message]):
            steps.append(f"move what changes on every request to the newest message, and {_STORE}")
        steps += dict.fromkeys(REWRITES[cause.kind] for cause in view.request.history)
    if not view.marks and _has_text_to_mark(view):
        steps.append(mark_fixed_text(view))
    if _shows_history(view) and not view.adds_own_entry:
        steps.append(mark_history(view))
    return "; ".join(steps or [mark_fixed_text(view)])


def mark_ahead_of_question(view: View) -> str:
    """For a request whose only entry ends with a turn that is never sent again."""
    stop = _EXPLICIT_MODE if view.adds_own_entry else "remove the marker that falls on that turn"
    return f"{mark_fixed_text(view)}; {stop}"


def reach_minimum(view: View) -> str:
    """For a last marker that stands on too little text."""
    fixed = takewhile(lambda block: not view.varies_per_request([block]), view.blocks)
    if view.is_cacheable(view.parts(block for block in fixed if block.section != "messages")):
        return "move the marker to the end of the system prompt, which is long enough"
    if view.has_history and view.adds_own_entry:
        return "remove the marker: this model caches the history by itself once it is long enough"
    if _shows_history(view) and view.needs_markers and view.request.platform != "bedrock":
        return f"remove the marker, and {mark_history(view)} once it is long enough"
    minimum = view.minimum.high
    step = f"put at least {minimum:,} tokens of fixed text ahead of the marker"
    if view.facts.models.minimum_span(view.provider).low < view.minimum.low:
        step += ", or use a model with a lower minimum (see `prefixlint models`)"
    return f"{step}; a prompt that stays this short cannot be cached, and needs no marker"


def outlast(view: View, seconds: float) -> str:
    """For calls that are this far apart."""
    if not view.marks and not view.adds_own_entry:
        return "send the requests closer together; `prefixlint cost` compares the alternatives"
    longer = next((name for name, ttl in view.ttls.items() if ttl > seconds), None)
    if longer and view.marks:
        which = "every marker" if len(view.marks) > 1 else "the marker"
        return f'set `"ttl": "{longer}"` in {which}'
    if longer:
        return f'pass `prompt_cache_options={{"ttl": "{longer}"}}`'
    stop = ["remove the marker"] if view.marks else []
    stop += [_EXPLICIT_MODE] if view.adds_own_entry else []  # or its own entry is still paid for
    return (
        f"no entry lasts that long: send the requests closer together, or {' and '.join(stop)} "
        "to stop paying for writes; `prefixlint cost` compares these"
    )


def _takes_markers(view: View) -> bool:
    """Bedrock also serves models that refuse a marker."""
    return view.regime == "markers" and (view.provider != "bedrock" or bool(view.models))


def _shows_history(view: View) -> bool:
    """As against a list of messages of which nothing is known."""
    return any(block.stored or block.earlier for block in view.blocks)


def _marks_fixed_text(view: View) -> bool:
    if view.has_history:
        return any(mark.position < view.first_message for mark in view.marks)
    return any(not view.is_on_last_block(mark) for mark in view.marks)


def _is_too_short(view: View) -> bool:
    """With a marker, PFX401 says so. Tools bring hidden text, and a history grows."""
    if view.marks or view.has_history or view.request.open:
        return False
    if not view.models or any(block.section == "tools" for block in view.blocks):
        return False
    size = view.tokens(view.parts(view.blocks), rough=True)
    return size.high < view.minimum.low and not _has_text_to_mark(view)


def _has_text_to_mark(view: View) -> bool:
    """A marker on too little text would be the next finding."""
    blocks = view.blocks[: view.first_message] if view.has_history else view.blocks
    if view.is_cacheable(view.parts(blocks)):
        return True
    parts = (part for block in view.blocks[: view.first_message] for part in block.parts)
    return any(part.text is None and not part.causes for part in parts)
