"""Whether a call's reply is read, which tells a warm-up from a one-token classifier."""

from __future__ import annotations

from prefixlint.prompt.call_facts import UNREAD_REPLY
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.values import text
from prefixlint.rebuild.values.model import Site
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir


def note_unread_reply(run: Run, draft: Draft) -> None:
    limit, has_skipped = draft.settings.get("max_tokens"), run.has_skipped
    if limit and text.string(run, limit[0]) == "1" and _is_unread([*run.context.calls, draft.site]):
        draft.note(UNREAD_REPLY)
    run.has_skipped = has_skipped  # what was skipped for a setting is missing from no text


def _is_unread(calls: list[Site]) -> bool:
    """Of the last of these calls, which the one before it leads to."""
    site = calls[-1]
    scope = site.module.scope_at(site.start)
    node = scope.expression_at(site.start, site.end)
    user = scope.parent_of(node) if node else None
    user = scope.parent_of(user) if type(user) is ir.Await else user
    match user:
        case ir.Effect():
            return True
        case ir.Return():
            return len(calls) > 1 and _is_unread(calls[:-1])
        case ir.Assign(targets=[ir.Name(id=name) as target]):
            reads = (
                n for n in scope.nodes if type(n) is ir.Name and n.id == name and n is not target
            )
            return all(_asks_for_usage(scope, read) for read in reads)
    return False


def _asks_for_usage(scope: Scope, reply: ir.Node) -> bool:
    """Whether all that is taken from it is its usage, if need be by way of a dict."""
    user = scope.parent_of(reply)
    match user, user and scope.parent_of(user):
        case ir.Attribute(name="model_dump" | "to_dict" | "json"), ir.Call() as dump:
            return _asks_for_usage(scope, dump)
        case ir.Attribute(name="get"), ir.Call(arguments=[key, *_]):
            return ir.string(key.value) == "usage"
        case ir.Attribute(name=name), _:
            return name == "usage"
    return type(user) is ir.Subscript and ir.string(user.key) == "usage"
