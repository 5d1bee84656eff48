"""Read one part of a request that is not seen to reach a call."""

from __future__ import annotations

from prefixlint.conventions import suggests
from prefixlint.flow.index import shapes
from prefixlint.rebuild.evaluate import expressions
from prefixlint.rebuild.plan.routes import Kind
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import as_turns, each_turn
from prefixlint.rebuild.values import operators
from prefixlint.rebuild.values.model import Site, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_ADDERS = ("append", "extend", "insert", "appendleft")


def is_message(node: Node) -> bool:
    match node:
        case ir.Dict():
            return shapes.speaker(node.get("role")) is not None
        case ir.Display(kind="tuple", elements=[role, _]):
            return shapes.speaker(role) is not None
        case ir.Call(callee=callee) if shapes.speaker_of_call(node):
            return ir.last_name(callee)[:1].isupper() or ir.last_name(callee).startswith(
                ("dict", "from_")
            )
    return False


def stop_for(scope: Scope, node: Node) -> Node:
    """For a message, the list that it goes into or the call that adds it, which tell its place."""
    if not is_message(node):
        return node
    parent, held = scope.parent_of(node), node
    if type(parent) is ir.Assign and (name := ir.dotted(parent.targets[0])):
        later = (n for n in scope.nodes if type(n) is ir.Name and n.start >= node.end)
        held = next((n for n in later if n.id == name and _widest(scope, n) is not n), node)
    widest = _widest(scope, held)
    return node if widest is held else widest


def _widest(scope: Scope, node: Node) -> Node:
    widest = node
    while isinstance(
        outer := scope.parent_of(node), ir.Display | ir.Binary | ir.Ternary | ir.Starred
    ):
        if type(outer) is ir.Display and outer.kind != "list":
            break
        node = outer
        widest = node if isinstance(node, ir.Display | ir.Binary) else widest
    return outer if outer and _added_to(outer) and node is not _added_to(outer) else widest


def _added_to(node: Node) -> Node | None:
    match node:
        case ir.Call(callee=ir.Attribute(owner=owner, name=method)) if method in _ADDERS:
            return owner
    return None


def draft_of(run: Run, kind: Kind, node: Node, stop: Node, value: Value) -> Draft:
    """`value` is that of the stop."""
    site = run.site(node)
    draft = Draft("", "any", site, partial=True, open=True, translates=True)
    draft.continues = kind is not Kind.TURN
    value = _whole(run, stop, value, site)
    if kind is Kind.KEY:
        draft.settings, draft.marks_only = {"prompt_cache_key": (value, site)}, True
    elif kind is Kind.TOOLS:
        draft.tools = [(value, site)]
    elif is_message(node):
        draft.messages = [(run.seq(site, [value]) if stop is node else value, site)]
    elif kind is Kind.TURN:
        draft.messages = [(as_turns(run, value, site), site)]
    else:
        draft.system = [(each_turn(run, value, site), site)]
    return draft


def _whole(run: Run, stop: Node, value: Value, site: Site) -> Value:
    """What a variable holds once the value is added to it, or the text that a call adds."""
    parent = run.frame.scope.parent_of(stop)
    if owner := _added_to(stop):
        return expressions.evaluate(run, owner)
    if type(parent) is ir.Augment:
        before = expressions.evaluate(run, parent.target), run.site(parent.target)
        return operators.concatenate(run, [before, (value, site)], site)
    if type(stop) is ir.Call and not is_message(stop) and shapes.speaker_of_call(stop):
        texts = [a.value for a in stop.arguments if suggests("message-text", a.keyword or "text")]
        return expressions.evaluate(run, texts[-1]) if texts else value
    return value
