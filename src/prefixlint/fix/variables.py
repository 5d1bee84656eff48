"""The statements that build a text variable."""

from dataclasses import dataclass

import libcst as cst
from libcst import metadata

from prefixlint.fix.tree import Tree

Statement = cst.Assign | cst.AnnAssign | cst.AugAssign


@dataclass(frozen=True)
class Variable:
    """One assignment, then any number of `+=`."""

    statements: list[Statement]
    uses: int
    is_local: bool


def variable(tree: Tree, name: cst.Name) -> Variable | None:
    bindings = tree.scope(name)[name.value]
    statements = []
    for binding in bindings:
        statement = isinstance(binding, metadata.Assignment) and _statement(tree, binding.node)
        if not statement:
            return None
        statements.append(statement)
    statements.sort(key=tree.bounds)
    adds = [isinstance(statement, cst.AugAssign) for statement in statements]
    if not adds or adds[0] or not all(adds[1:]):
        return None
    uses = {access.node for binding in bindings for access in binding.references}
    is_local = all(isinstance(binding.scope, metadata.FunctionScope) for binding in bindings)
    return Variable(statements, len(uses), is_local)


def _statement(tree: Tree, target: cst.CSTNode) -> Statement | None:
    match list(tree.ancestors(target)):
        case [cst.AssignTarget(), cst.Assign(targets=[_]) as assignment, *_]:
            return assignment
        case [cst.AnnAssign() | cst.AugAssign(operator=cst.AddAssign()) as statement, *_]:
            return statement
    return None


def suite(tree: Tree, statement: Statement) -> cst.CSTNode:
    return tree.parent(tree.parent(statement))
