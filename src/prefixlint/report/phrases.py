"""The words in which `explain` tells of a described request."""

import re
from typing import Any

from prefixlint.findings import TokenRange
from prefixlint.report.text import amount, plural

Description = dict[str, Any]
_FEW_TOKENS = 32
# What was left out when each of the evaluator's budgets ran out.
_LEFT_OUT = {
    "steps on the way to the request": "some code on the way to the call",
    "steps for the tools": "some code that builds the tools",
    "steps for the system text": "some code that builds the text",
    "steps for setting up objects": "some constructors",
    "steps for the messages": "some code that builds the messages",
    "steps for calls that change a list or dict": "some calls that may change a list or dict",
    "steps for conditions": "some conditions",
    "steps for the conditions of a cause": "some conditions",
    "callers": "some callers",
    "writers": "some assignments",
    "subclasses": "some subclasses",
    "alternatives": "some branches",
    "nesting": "deeply nested code",
    "the depth of calls": "deeply nested calls",
    "the calls of one function": "some calls of a much used function",
    "nested templates": "deeply nested templates",
    "the length of a loop": "the rest of a long loop",
    "the length of a list": "the rest of a long list",
    "the size of a text": "the rest of a long text",
    "the size of a request": "the rest of a large request",
}
_HOLES = {
    "text that repeats": "repeated text",
    "text with too many alternatives": "text that depends on many conditions",
    "items past the limit on the length of a loop": "the rest of a long loop",
    "what earlier calls added to it": "the stored history",
}


def left_out(budget: str) -> str:
    return _LEFT_OUT.get(budget, "some code")


def hole(reason: str | None) -> str:
    if re.match(r"the limit on .+? was reached", reason or ""):
        return "text from code that was not read"
    return _HOLES.get(reason or "", reason or "a value that is not known")


def at(place: Description) -> str:
    cell = f"cell {place['cell']}:" if place["cell"] else ""
    return f"{place['filename']}:{cell}{place['location']['row']}"


def size(tokens: Description) -> str:
    return amount(TokenRange(tokens["low"], tokens["high"]))


def assumptions(request: Description, most: int | None) -> str:
    verdict = request["verdict"]
    found = verdict["assumes"][:most]
    more = len(verdict["assumes"]) - len(found)
    if verdict["state"] in ("cached", "partly cached") and (n := len(verdict["unknown_values"])):
        found.append(f"{plural(n, 'unknown value does', 'unknown values do')} not vary")
    return ", ".join(found) + f", and {more:,} more" * bool(more)


def reuse(request: Description) -> str:
    """How many tokens, against the minimum."""
    verdict = request["verdict"]
    tokens, minimum = verdict["stable_tokens"], f"minimum {size(request['minimum'])}"
    count = "1 token" if size(tokens) == "1" else f"{size(tokens)} tokens"
    if tokens["at_least"]:
        is_few = tokens["high"] < _FEW_TOKENS
        count = "text of unknown size" if is_few else f"{count} plus unknown text"
    if verdict["state"] == "not cached":
        stable = f"{count} stable, " if tokens["high"] else ""
        return f"0 tokens reused ({stable}{minimum})"
    if verdict["state"] != "cannot tell":
        return f"{count} reused ({minimum})"
    return f"{count} reusable ({minimum})" if tokens["high"] or tokens["at_least"] else ""


def reason(found: Description) -> str:
    where = " at ".join(filter(None, [found["code"], found["place"] and at(found["place"])]))
    return f"{found['message']} ({where})" if where else str(found["message"])
