"""Tell that a function which adds the user's turn to a history also puts that input in a field."""

from __future__ import annotations

from collections.abc import Iterator

from prefixlint.flow.graph import Writer
from prefixlint.rebuild.values.model import Input, Site, Unknown
from prefixlint.rebuild.values.run import Run
from prefixlint.source.module import Scope
from prefixlint.source.syntax import ir
from prefixlint.source.syntax.ir import Node

USER_CLASSES = ("HumanMessage", "UserMessage")


def stored_input(run: Run, writers: list[Writer], name: str) -> Unknown | None:
    """Request data, if one of these writers sets the place from the input of every turn."""
    for writer in (writer for writer in writers if not writer.in_initialiser):
        scope = run.project.scope(writer.place)
        value = scope.expression_at(writer.start, writer.end) if scope else None
        if scope and scope.is_function and value and _is_always_assigned(scope, value):
            parts = _parts(scope, value)
            is_history = any(_is_user_turn(part) or ir.dotted(part) == name for part in parts)
            if not is_history and not _parameters(scope, parts).isdisjoint(_inputs(scope)):
                site, via = Site(scope.module, value.start, value.end), Input(is_stored=True)
                return run.unknown(site, "what each turn stores", name=name, via=via, kept=True)
    return None


def _is_always_assigned(scope: Scope, value: Node) -> bool:
    """Under a test, it may be set by the first turn alone, as a title is."""
    statement = scope.parent_of(value)
    around = scope.parent_of(statement) if statement else None
    while isinstance(around, ir.Try | ir.With):
        around = scope.parent_of(around)
    return type(statement) is ir.Assign and around is None and type(value) is not ir.Boolean


def _inputs(scope: Scope) -> Iterator[str]:
    """The parameters that go into a user turn, which is added to a history that was there."""
    calls = [node for node in scope.nodes if type(node) is ir.Call]
    assigned = [t for node in scope.nodes if type(node) is ir.Assign for t in node.targets]
    cleared = [call.callee for call in calls if ir.last_name(call.callee) in ("clear", "reset")]
    begun = {*map(ir.dotted, assigned), *(ir.dotted(c).rpartition(".")[0] for c in cleared)}
    for call in calls:
        history = ir.dotted(call.callee).rpartition(".")[0]
        if "." in history and begun.isdisjoint((history, history.partition(".")[0])):
            for turn in filter(_is_user_turn, _sources(scope, call)):
                yield from _parameters(scope, _parts(scope, turn))


def _is_user_turn(node: Node) -> bool:
    if type(node) is ir.Dict:
        return ir.string(node.get("role")) == "user"
    return type(node) is ir.Call and (
        ir.last_name(node.callee) in USER_CLASSES
        or any(a.keyword == "role" and ir.string(a.value) == "user" for a in node.arguments)
    )


def _sources(scope: Scope, call: ir.Call) -> Iterator[Node]:
    """A call's only argument, and what is assigned to it if that is a variable."""
    for argument in call.arguments if len(call.arguments) == 1 else ():
        yield argument.value
        yield from _assigned_to(scope, ir.dotted(argument.value))


def _assigned_to(scope: Scope, name: str) -> Iterator[Node]:
    for node in scope.nodes:
        if type(node) is ir.Assign and node.value and name in map(ir.dotted, node.targets):
            yield node.value


def _parts(scope: Scope, node: Node) -> list[Node]:
    """All that an expression is computed from, through the function's own variables."""
    parts, seen = list(ir.walk([node])), set[str]()
    for part in parts:
        if type(part) is ir.Name and part.id not in seen:
            seen.add(part.id)
            parts += ir.walk(list(_assigned_to(scope, part.id)))
    return parts


def _parameters(scope: Scope, parts: list[Node]) -> set[str]:
    names = {part.id for part in parts if type(part) is ir.Name}
    return names & {parameter.name for parameter in scope.parameters[scope.is_method :]}
