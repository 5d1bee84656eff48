"""The text of `explain`: each request's verdict, then as much of the request as fits a screen."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from prefixlint.prompt.request import Lifetime
from prefixlint.report import phrases
from prefixlint.report.phrases import Description, at
from prefixlint.report.summary import tally
from prefixlint.report.text import plural, printable

Alike = list[Description]  # the requests that one verdict is given for
_DOUBTFUL = "too doubtful for `check`"
_SCREEN = 24
_COLUMNS = 100
_EXCERPT = 50
_MOST_LISTED = 3
_NAME = re.compile(r'"name":"([^"]+)"')
_SECTIONS = {"tools": "the tools", "system": "the system prompt", "messages": "the messages"}


def as_text(groups: list[Alike], verbose: bool = False) -> str:
    drawn = ["\n".join(map(printable, _drawn(alike, verbose))) for alike in groups]
    if len(groups) > 1:
        labels = (alike[0]["verdict"]["label"] for alike in groups)
        drawn.append(f"{len(groups):,} requests: {tally(labels)}.")
    return "\n\n".join(drawn)


def as_concise(groups: list[Alike]) -> str:
    verdicts = Counter(at(alike[0]) for alike in groups)
    lines = []
    for alike in groups:
        request, verdict = alike[0], alike[0]["verdict"]
        origin = _origin(alike) if verdicts[at(request)] > 1 else ""
        facts = [
            phrases.reuse(request),
            phrases.reason(verdict["reason"]),
            (text := phrases.assumptions(request, _MOST_LISTED)) and f"assumes {text}",
            verdict["settled_by"] and f"to settle it, {verdict['settled_by']}",
        ]
        line = f"{at(request)}: {verdict['label']}: {'; '.join(filter(None, facts))}{origin}"
        lines.append(printable(line))
    return "\n".join(lines)


def astray(findings: list[Description], doubts: list[Description], verbose: bool) -> str:
    """What is found, or suspected, on the way to no request that was rebuilt."""
    most = None if verbose else _MOST_LISTED
    title = "`check` also reports, in code that is not seen to reach these requests:"
    lines = [
        *_listed(title, map(_finding, findings), most),
        *_listed(
            f"{_DOUBTFUL}, and not seen to reach a request:", map(phrases.reason, doubts), most
        ),
    ]
    return "\n".join(line for text in lines for line in _wrapped(text.removeprefix("  ")))


def _origin(alike: Alike) -> str:
    """What tells apart the requests that one call sends."""
    start, callers = alike[0]["opening"], _outermost(alike)
    facts = [f'"{_shortened(start + "…", _EXCERPT)}"'] if start else []
    facts += [f"from {_some(callers, 1)}"] if callers else []
    return f" [{' '.join(facts)}]" if facts else ""


def _outermost(alike: Alike) -> list[str]:
    return list(dict.fromkeys(at(one["callers"][0]) for one in alike if one["callers"]))


def _finding(found: Description) -> str:
    return f"{found['code']} {found['severity']} at {at(found)}"


def _some(items: list[str], most: int | None) -> str:
    shown = items[:most]
    more = len(items) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _drawn(alike: Alike, verbose: bool) -> list[str]:
    request, most = alike[0], None if verbose else _MOST_LISTED
    head = [line for text in _head(alike, most) for line in _wrapped(text)]
    foot = list(_foot(request, most))
    room = max(_SCREEN - len(head) - len(foot), _MOST_LISTED)
    # Each try shows less: every block with what varies in it, then runs of blocks, then no more.
    for merged, details in ((False, most), (True, 2), (True, 0)):
        body = list(_blocks(request, merged, details))
        if verbose or len(body) <= room:
            return [*head, *body, *foot]
    return [*head, *body[: room - 1], f"  {len(body) - room + 1} more lines: see --verbose", *foot]


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        _COLUMNS,
        subsequent_indent=" " * (len(text) - len(text.lstrip()) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _head(alike: Alike, most: int | None) -> Iterator[str]:
    request, verdict = alike[0], alike[0]["verdict"]
    yield f"{at(request)}: {verdict['label']}"
    if reuse := phrases.reuse(request):
        yield f"  {reuse}"
    yield f"  why: {phrases.reason(verdict['reason'])}"
    if assumed := phrases.assumptions(request, most):
        yield f"  assumes: {assumed}"
    if verdict["settled_by"]:
        yield f"  to settle it: {verdict['settled_by']}"
    if request["sdk"]:
        models = _some([name for name in request["models"] if name], most) or "an unknown model"
        if not request["minimum_confirmed"] and request["models"]:
            in_table = request["in_model_table"]
            models += " (its minimum is not confirmed)" if in_table else " (not in the model table)"
        how = {
            "markers": ", which caches at markers",
            "longest-match": ", which caches the longest match",
        }
        yield f"  sent with {request['sdk']} to {models}{how.get(request['regime'], '')}"
    if most is None and request["callers"]:
        yield "  called from " + ", then ".join(map(at, request["callers"]))
    elif callers := _outermost(alike):
        yield f"  called from {_some(callers, 2)}"


def _foot(request: Description, most: int | None) -> Iterator[str]:
    verdict = request["verdict"]
    unknown = [
        f"{phrases.hole(value['what'])}, in {_SECTIONS[value['section']]}"
        + (f" ({at(value['place'])})" if value["place"] else "")
        for value in verdict["unknown_values"]
    ]
    yield from _listed("not known, and taken not to vary:", unknown, most)
    doubts = map(phrases.reason, verdict["doubtful_flows"])
    yield from (
        line for text in _listed(f"{_DOUBTFUL}:", doubts, most and 2) for line in _wrapped(text)
    )
    others = [
        _finding(found)
        for found in verdict["findings"]
        if found["message"] not in verdict["reason"]["message"]
    ]
    if others:
        yield f"  `check` also reports: {_some(others, most and 2)}"
    if skipped := list(dict.fromkeys(map(phrases.left_out, request["limits_reached"]))):
        yield f"  not read: {_some(skipped, most and 2)}"


def _listed(title: str, items: Iterable[str], most: int | None) -> Iterator[str]:
    if distinct := list(dict.fromkeys(items)):
        shown = distinct if most is None or len(distinct) == most + 1 else distinct[:most]
        yield f"  {title}"
        yield from (f"    {item}" for item in shown)
        if len(shown) < len(distinct):
            yield f"    and {len(distinct) - len(shown):,} more: see --verbose"


def _blocks(request: Description, merged: bool, details: int | None) -> Iterator[str]:
    blocks, end = request["blocks"], request["reuse_ends_at_block"]
    has_end = request["verdict"]["state"] in ("cached", "partly cached") or bool(end)
    run: list[Description] = []
    for position, block in enumerate(blocks):
        if position == end and has_end:
            yield "  ---- reuse ends here ----"
        run.append(block)
        following = blocks[position + 1 : position + 2]
        continues = following and following[0]["section"] == block["section"]
        is_repeated = details is not None and following == [block]
        if (is_repeated or (merged and continues)) and not block["markers"] and position + 1 != end:
            continue
        yield _row(run)
        varying = list(dict.fromkeys(line for each in run for line in _varying(each, details)))
        yield from (f"      {line}" for line in varying[:details])
        yield from dict.fromkeys(map(_marker, block["markers"]))
        run = []


def _row(run: list[Description]) -> str:
    first, parts = run[0], [part for block in run for part in block["parts"]]
    name = {"tools": "tool", "messages": "message"}.get(first["section"], "system")
    if len(run) > 1:
        name = "system" if name == "system" else plural(len(run), name)
    elif name == "message":
        name = first["role"] or name
    lifetime = max((Lifetime(block["lifetime"]) for block in run), key=lambda each: each.rank)
    sure = [block for block in run if len(run) == 1 or not block["optional"]]
    low = sum(block["known_tokens"]["low"] for block in sure)
    high = sum(block["known_tokens"]["high"] for block in run)
    is_open = any(part["text"] is None for part in parts)
    count = phrases.size({"low": low, "high": high}) + "+" * is_open if high or not is_open else "?"
    note = " (any number)" if first["repeated"] else " (optional)" if first["optional"] else ""
    excerpt = (_tool_names(run) or _excerpt(parts)) + (note if len(run) == 1 else "")
    return f"  {name:<11} {lifetime:<12} {count:>15} tokens  {excerpt}"


def _tool_names(run: list[Description]) -> str:
    tools = (block["parts"] for block in run if block["section"] == "tools")
    found = (_NAME.search("".join(part["text"] or "…" for part in parts)) for parts in tools)
    return _shortened(", ".join(dict.fromkeys(name[1] for name in found if name)), _EXCERPT)


def _excerpt(parts: list[Description]) -> str:
    """The start of the known text, with one … for each stretch that is unknown or optional."""
    worded = [part for part in parts if re.search(r"\w", part["text"] or "")]
    if not worded:
        holes = (phrases.hole(part["reason"]) for part in parts if part["text"] is None)
        return _shortened(f"<{next(holes, 'no words')}".replace("`", ""), _EXCERPT - 1) + ">"
    is_shown = [
        part is worded[0] or (bool(part["text"]) and not part["optional"]) for part in parts
    ]
    pieces = (
        "".join(part["text"][: 4 * _EXCERPT] for _, part in run) if shown else "…"
        for shown, run in groupby(zip(is_shown, parts, strict=True), key=lambda pair: pair[0])
    )
    return _shortened(" ".join("".join(pieces).split()), _EXCERPT)


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip("… ") + "…"


def _varying(block: Description, details: int | None) -> list[str]:
    """What changes most often comes first. With no limit, so does every other hole."""
    found = []
    for part in block["parts"]:
        found += [(c["lifetime"], f"{c['what']}, from {at(c)}") for c in part["causes"]]
        if part["text"] is None and not part["causes"] and details is None:
            found.append((part["lifetime"], phrases.hole(part["reason"])))
    found.sort(key=lambda each: -Lifetime(each[0]).rank)
    return [f"{lifetime}: {what}" for lifetime, what in found]


def _marker(marker: Description) -> str:
    placed = {"top-level": "top-level", "framework": "set by a wrapper or framework"}
    facts = [marker["ttl"] or "unknown TTL", placed.get(marker["placed_by"])]
    facts += ["if an option is on"] if marker["conditional"] else []
    return f"  ==== marker at {at(marker)} ({', '.join(filter(None, facts))})"
