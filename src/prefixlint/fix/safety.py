"""Where an edit is right for every value that can reach it, and not just the one in the prompt."""

from msgspec.structs import replace

from prefixlint.findings import Finding, Repair, Span
from prefixlint.fix.edits import Declined
from prefixlint.fix.reaching import Reaching, Spot
from prefixlint.fix.shapes import Kind, Shape
from prefixlint.flow.index.on_demand import TooWide
from prefixlint.source.module import Scope
from prefixlint.source.syntax import bindings, ir

_MOST_HELPERS = 3  # between the set and the place that reads it in order
_ITERATING = {"enumerate", "list", "map", "sorted", "tuple", "zip"}


def sortings(reaching: Reaching, finding: Finding, repair: Repair) -> list[Repair]:
    """The safe places for `sorted()`, or else the one that the rule names, as unsafe."""
    spot, places = reaching.spot(repair.span), list[Span]()
    try:
        if spot and _is_sortable(reaching, spot, repair.safe, _is_joined(spot), _is_iterated(spot)):
            places = [repair.span]
        elif spot and finding.trace:
            places = _in_callers(reaching, spot, repair, finding.trace[0].span, _is_joined(spot))
    except TooWide:
        places = []
    safe = [replace(repair, span=span, safe=True) for span in dict.fromkeys(places)]
    return safe or [replace(repair, safe=False)]


def _is_sortable(
    reaching: Reaching, spot: Spot, seen_as_text: bool, joined: bool, refuses_none: bool
) -> bool:
    """`join` takes nothing but strings, and a loop no None, so there sorting adds no error."""

    def allows(shape: Shape) -> bool:
        if shape.kind is Kind.SET:
            return joined or (seen_as_text and all(i.kind is Kind.TEXT for i in shape.items()))
        return shape.kind in (Kind.LISTING, Kind.EMPTY) or (
            shape.kind is Kind.NONE and refuses_none
        )

    return all(map(allows, reaching.shapes(spot)))


def _in_callers(
    reaching: Reaching,
    spot: Spot,
    repair: Repair,
    birth: Span,
    joined: bool,
    depth: int = _MOST_HELPERS,
) -> list[Span]:
    """Where the set of this finding is handed to a helper that others share."""
    name = spot.node.id if type(spot.node) is ir.Name else ""
    if not depth or not _takes_a_list_as_well(spot, name):
        return []
    places = []
    for given in filter(None, reaching.arguments(spot.scope, name, sure=True)):
        births = [shape.birth for shape in reaching.shapes(given) if shape.birth]
        if not any(b.path == birth.path and b.row <= birth.row <= b.end_row for b in births):
            continue
        if _is_sortable(reaching, given, repair.safe, joined, refuses_none=False):
            places.append(given.span)
        elif further := _in_callers(reaching, given, repair, birth, joined, depth - 1):
            places += further
        else:
            return []
    return places


def _takes_a_list_as_well(spot: Spot, name: str) -> bool:
    scope = spot.scope
    if scope.children or all(parameter.name != name for parameter in scope.parameters):
        return False
    uses = (Spot(scope, n) for n in scope.nodes if type(n) is ir.Name and n.id == name)
    return all(use == spot or _is_iterated(use) or _is_tested(use) for use in uses)


def _called_with(spot: Spot) -> ir.Node | None:
    call = spot.parent
    return call.callee if type(call) is ir.Call and call.callee is not spot.node else None


def _is_joined(spot: Spot) -> bool:
    callee = _called_with(spot)
    if type(callee) is not ir.Attribute:
        return False
    return callee.name == "join" and ir.string(callee.owner) is not None


def _is_iterated(spot: Spot) -> bool:
    parent, callee = spot.parent, _called_with(spot)
    if type(parent) is ir.For:
        return parent.header is spot.node
    is_builtin = type(callee) is ir.Name and callee.id in _ITERATING
    return is_builtin or _is_joined(spot) or type(parent) is ir.Starred


def _is_tested(spot: Spot) -> bool:
    """For its truth, its length or a member, which a list of the same items answers alike."""
    match parent := spot.parent:
        case ir.If() | ir.Unary(operator="not"):
            return True
        case ir.Ternary():
            return parent.test is spot.node
        case ir.Compare(rest=[(symbol, right)]):
            return symbol in ("is", "is not") or (symbol in ("in", "not in") and right is spot.node)
    return ir.last_name(_called_with(spot)) == "len"


def require_unread_key(reaching: Reaching, repair: Repair) -> None:
    """Renaming a key would break code in other files that looks for the wrong spelling."""
    module, span = reaching.index.module(repair.span.path), repair.span
    line = module.source.split("\n")[span.row - 1] if module else ""
    wrong = line[span.column - 1 : span.end_column - 1].strip("\"'")
    for path in reaching.index.mentioning(wrong) if wrong else ():
        other = reaching.index.module(path)
        if other and other is not module and _looks_for(other.top, wrong):
            raise Declined(f"code in another file looks for `{wrong}`")


def _looks_for(scope: Scope, key: str) -> bool:
    written = {name for n in scope.nodes if type(n) is ir.Dict for name, _ in n.entries}
    assigned = (t for n in scope.nodes if type(n) is ir.Assign for t in bindings.targets(n))
    written |= {target.key for target in assigned if type(target) is ir.Subscript}
    return any(ir.string(node) == key and node not in written for node in scope.nodes) or any(
        _looks_for(child, key) for child in scope.children
    )
