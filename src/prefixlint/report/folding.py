"""Fold the requests that `explain` has the same thing to say about."""

from prefixlint.report.phrases import Description, at, opening

Alike = list[Description]  # the first stands for all


def folded(requests: list[Description]) -> list[Alike]:
    """A call is rebuilt for each chain of callers, and again at the calls of its wrappers."""
    whole = [request for request in requests if request["sdk"]]
    sent = {text for request in whole for text in _texts(request)}
    faults = {_fault(request) for request in whole} | {None}
    decided = {
        (_call(request), models)
        for request in whole
        if _state(request) != "cannot tell"
        for models in (tuple(request["models"]), ())
    }
    groups: dict[tuple[object, ...], Alike] = {}
    # A request whose prompt is not known joins one whose prompt is, so those come first.
    for request in sorted(requests, key=lambda each: (not opening(each), not _fault(each))):
        call, state, fault = _call(request), _state(request), _fault(request)
        if not request["sdk"] and fault in faults and _texts(request) <= sent and whole:
            continue
        says_nothing = state == "cannot tell" and not (fault or opening(request))
        if says_nothing and (call, tuple(request["models"])) in decided:
            continue
        key: tuple[object, ...] = (call, state, fault, opening(request))
        if not opening(request):
            matches = (other for other, alike in groups.items() if _covers(alike, request))
            key = min(matches, key=lambda other: other[1:3] != key[1:3], default=key)
        groups.setdefault(key, []).append(request)
    merged = [_merged(sorted(alike, key=_telling, reverse=True)) for alike in groups.values()]
    return sorted(merged, key=lambda alike: _order(alike[0]["sent_at"]))


def _covers(alike: Alike, request: Description) -> bool:
    """Whether a request whose prompt is not known has nothing to add to a group."""
    first, fault = alike[0], _fault(alike[0])
    if _call(first) != _call(request) or _fault(request) not in (fault, None):
        return False
    if _state(first) == _state(request):
        return True
    # It passes through the same faulty marking code, of which a wrapper's summary shows less.
    marked, own = set().union(*map(_markers, alike)), _markers(request)
    return bool(fault and fault[0] == "PFX301" and own and own <= marked and not _fault(request))


def _markers(request: Description) -> set[str]:
    return {at(marker) for block in request["blocks"] for marker in block["markers"]}


def _order(place: Description) -> tuple[str, int, int]:
    return place["filename"], place["cell"] or 0, place["location"]["row"]


def _call(request: Description) -> tuple[str, int]:
    return at(request["sent_at"]), request["sent_at"]["location"]["column"]


def _state(request: Description) -> str:
    return str(request["verdict"]["state"])


def _fault(request: Description) -> tuple[str, str] | None:
    reason = request["verdict"]["reason"]
    return (reason["code"], at(reason["place"])) if reason["code"] else None


def _texts(request: Description) -> set[str]:
    """Its known lines, which stay the same wherever holes and blocks divide the text."""
    parts = (part for block in request["blocks"] for part in block["parts"])
    lines = (line.strip() for part in parts for line in (part["text"] or "").splitlines())
    return {line for line in lines if " " in line}


def _telling(request: Description) -> tuple[bool, int]:
    return bool(_fault(request)), sum(block["known_tokens"]["high"] for block in request["blocks"])


def _merged(alike: Alike) -> Alike:
    """The first takes the range of sizes, the assumptions and the unknown values of all."""
    verdicts = [request["verdict"] for request in alike]
    sizes = [verdict["stable_tokens"] for verdict in verdicts]
    merged = verdicts[0] | {
        "stable_tokens": {
            "low": min(size["low"] for size in sizes),
            "high": max(size["high"] for size in sizes),
            "at_least": any(size["at_least"] for size in sizes),
        }
    }
    for name in ("assumes", "unknown_values", "findings"):
        merged[name] = list({str(item): item for each in verdicts for item in each[name]}.values())
    return [alike[0] | {"verdict": merged}, *alike[1:]]
