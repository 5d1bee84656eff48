"""What the caller of a method knows of its object, beyond what the method's own run shows."""

from __future__ import annotations

from collections.abc import Collection

from prefixlint.flow.calls import CallGraph, Edge
from prefixlint.flow.index.facts import Member, Result, access_path
from prefixlint.flow.index.files import Unit

_HELPER_DEPTH = 2  # of the methods that a caller may leave its writes to


def is_own(edge: Edge) -> bool:
    receiver = edge.receiver
    return isinstance(receiver, str) and receiver == edge.caller.declarer(receiver).receiver


def is_known(calls: CallGraph, edge: Edge) -> bool:
    """Whether the object is the caller's own, or one that it makes."""
    unit, receiver = edge.caller, edge.receiver
    terms = unit.facts.bindings.get(receiver, []) if isinstance(receiver, str) else [receiver]
    made = (unit.facts.calls[term.call] for term in terms if isinstance(term, Result))
    return is_own(edge) or any(c.is_class for call in made for c in calls.callees(unit, call))


def is_left_alone(calls: CallGraph, edge: Edge, callee: Unit, fields: Collection[str]) -> bool:
    """Whether a method calls another of its own once, and does nothing to these fields."""
    if not is_own(edge) or edge.call.in_loop or edge.handed is not None:
        return False
    methods = [edge.caller]
    for _ in range(_HELPER_DEPTH):
        own = (
            (method, call)
            for method in methods
            for call in method.facts.calls
            if is_own(Edge(method, call, None))
        )
        helpers = [
            helper for pair in own for helper in calls.callees(*pair) if helper is not callee
        ]
        methods = list(dict.fromkeys(methods + helpers))
    return not any(_changes(method, fields) for method in methods)


def _changes(method: Unit, fields: Collection[str]) -> bool:
    """By a write, or by a call on what the field holds, such as `self.memory.add(turn)`."""
    called = (call.callee.owner for call in method.facts.calls if isinstance(call.callee, Member))
    paths = map(access_path, (*(write.target for write in method.facts.writes), *called))
    return any(path and path[0] in fields for _, path in paths)
