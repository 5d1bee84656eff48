"""Slots and tables that are filled on first use, so that what goes into them lasts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.evaluate import branches, chain, expressions, statements
from prefixlint.rebuild.values.model import Obj, Unknown, Value
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

_WRITES = ("write_text", "write_bytes")


def lifetime_of(run: Run, test: Node) -> Lifetime | None:
    """If a test asks whether a lasting slot is filled yet, how long what goes into it will last."""
    frame, is_lookup = run.frame, False
    if run.context.lifetime.rank < Lifetime.CONVERSATION.rank or not frame.scope.is_function:
        return None
    while type(test) is ir.Unary:
        test = test.operand
    if type(test) is ir.Compare:
        symbol, right = test.rest[0]
        is_lookup = "in" in symbol
        if not is_lookup and not symbol.startswith("is"):
            return None
        test = right if is_lookup else test.left
    if _finds_stored(run, test):
        return Lifetime.UNKNOWN
    if type(test) is ir.Name and (lookup := _lookup_behind(frame.scope, test.id)):
        test, key = lookup
        if _is_digest(run, expressions.evaluate(run, key)):
            return Lifetime.UNKNOWN  # it is new only when the content is
        is_lookup = True
    if run.context.lifetime is not Lifetime.REQUEST:
        return None
    if type(test) is ir.Name:
        is_outer = frame.outer.get(test.id) or test.id in frame.scope.changed_outer_names
        return Lifetime.PROCESS if is_outer else None
    if type(test) is not ir.Attribute or type(frame.me) is not Obj:
        return None
    effects = frame.scope.self_effects
    filled = test.name in effects.assigned or (is_lookup and test.name in effects.changed)
    if filled and frame.locals.get(ir.dotted(test.owner)) is frame.me:
        return None if frame.me.born.lifetime is Lifetime.REQUEST else frame.me.born.lifetime
    return None


def fill(run: Run, branch: ir.Branch, rest: Callable[[], int], lifetime: Lifetime) -> int:
    verdict, body, outer = expressions.test(run, branch.test), branch.body, run.context.lifetime

    def work() -> int:
        if chain.leads_on(run, body):
            return statements.execute(run, body)
        run.context = replace(run.context, lifetime=lifetime)
        outcome = statements.execute(run, body)
        run.context = replace(run.context, lifetime=outer)
        return outcome

    outcome = branches.fork(run, verdict, work, rest)
    link = run.frame.link
    if body and type(last := body[-1]) is ir.Return and (link is None or link.probing):
        returned = ir.walk([last.value]) if lifetime is Lifetime.UNKNOWN else [last.value]
        if set(map(ir.dotted, returned)) & set(map(ir.dotted, ir.walk([branch.test]))) - {""}:
            run.context = replace(run.context, lifetime=lifetime)
    return outcome


def _finds_stored(run: Run, test: Node) -> bool:
    """Whether it asks for a file that the function writes, or for what is stored under a digest."""
    nodes = run.frame.scope.nodes
    match test:
        case ir.Call(callee=ir.Attribute(owner=ir.Name(id=path), name="exists" | "is_file")):
            writes = (n for n in nodes if type(n) is ir.Call and ir.last_name(n.callee) in _WRITES)
            return path in map(ir.dotted, ir.walk(writes))
        case ir.Name(id=name) if "hexdigest" in run.frame.scope.called_names:
            found = (
                n.value for n in nodes if type(n) is ir.Assign and ir.dotted(n.targets[0]) == name
            )
            keys = (a.value for call in found if type(call) is ir.Call for a in call.arguments)
            given = (run.frame.locals.get(key.id) for key in keys if type(key) is ir.Name)
            return any(_is_digest(run, value) for value in given if value)
    return False


@cache
def _lookup_behind(scope: Scope, name: str) -> tuple[Node, Node] | None:
    """The table and key, if a variable is `table.get(key)` and the function sets `table[key]`."""
    if not scope.self_effects.changed and not scope.changed_outer_names:
        return None
    assignments = [node for node in ir.statements(scope.body) if type(node) is ir.Assign]
    filled = {
        (ir.dotted(target.owner), ir.dotted(target.key))
        for node in assignments
        for target in node.targets
        if type(target) is ir.Subscript
    }
    for node in assignments:
        match node.value:
            case ir.Call(callee=ir.Attribute(owner=table, name="get"), arguments=[key]):
                is_filled = (
                    ir.dotted(key.value) and (ir.dotted(table), ir.dotted(key.value)) in filled
                )
                if is_filled and ir.dotted(node.targets[0]) == name:
                    return table, key.value
    return None


def _is_digest(run: Run, key: Value) -> bool:
    known = run.force(key)
    return type(known) is Unknown and known.name.startswith("digest")
