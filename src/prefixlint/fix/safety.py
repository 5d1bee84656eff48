"""Which edits are known to do no harm. What one file does not show is taken to be unsafe."""

import ast
import warnings
from collections.abc import Iterator

from msgspec.structs import replace

from prefixlint.findings import Repair, Span
from prefixlint.fix.edits import Declined
from prefixlint.source.project import Project

_LISTS = {"os.listdir", "glob.glob"}
_SETS = {"set", "frozenset"}
_IN_ORDER = {"enumerate", "list", "str", "tuple"}
_IN_ANY_ORDER = {"bool", "len", "sorted"}
_CHANGES = {"add", "discard", "update"}


class _File:
    """Raises `Declined` for syntax that is newer than this Python."""

    def __init__(self, project: Project, path: str) -> None:
        self.lines = project.text(path).split("\n")
        try:
            with warnings.catch_warnings(action="ignore"):
                self.module = ast.parse(project.text(path))
        except (SyntaxError, ValueError, RecursionError) as error:
            raise Declined("code that bears on it cannot be read") from error
        self.nodes = list(ast.walk(self.module))
        self.parents = {child: n for n in self.nodes for child in ast.iter_child_nodes(n)}

    def at(self, span: Span) -> ast.expr | None:
        ends = ((span.row, span.column), (span.end_row, span.end_column))
        wanted = [(row, len(self.lines[row - 1][: column - 1].encode())) for row, column in ends]
        for n in self.nodes:
            if isinstance(n, ast.expr):
                if [(n.lineno, n.col_offset), (n.end_lineno, n.end_col_offset)] == wanted:
                    return n
        return None

    def scope_of(self, node: ast.AST) -> ast.AST:
        kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Module)
        while not isinstance(node := self.parents[node], kinds):
            pass
        return node

    def builtin_called(self, node: ast.AST | None) -> str | None:
        match node:
            case ast.Call(func=ast.Name(id=name)):
                uses = (n for n in _mentions(self.module, name) if not _is_label(n))
                return name if all(map(_is_read, uses)) else None
        return None


def sorting(project: Project, repair: Repair, birth: Span) -> Repair:
    """Where `sorted()` goes, and whether that is safe."""
    try:
        if birth.path in project.layout.files and _gives_a_list(
            _File(project, birth.path).at(birth)
        ):
            # All who hold this listing then agree. One who lists the folder again does not.
            return replace(repair, span=birth, safe=False, argument="list")
        file = _File(project, repair.span.path)
    except Declined:
        return replace(repair, safe=False)
    items = file.at(repair.span)
    if isinstance(items, ast.Call) and file.builtin_called(items) == "list" and items.args:
        items = items.args[0]
    is_safe = items is not None and _is_sole_reader(project, repair.span.path, file, items)
    return replace(repair, safe=is_safe)


def _gives_a_list(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in _LISTS


def _is_sole_reader(project: Project, path: str, file: _File, items: ast.expr) -> bool:
    """Whether this is a set of strings whose order nothing else can see."""
    reader = file.parents[items]
    is_joined = _is_join(reader)  # which takes nothing but strings
    takes_a_list = isinstance(
        reader, ast.comprehension | ast.For | ast.Starred | ast.FormattedValue
    )
    if not (is_joined or takes_a_list or file.builtin_called(reader) in _IN_ORDER):
        return False
    if not isinstance(items, ast.Name):
        return _is_new_set(file, items, is_joined)
    scope = file.scope_of(items)
    if all(map(_is_read, _mentions(scope, items.id))):
        scope = file.module
    if scope is file.module and any(_others_with(project, path, items.id)):
        return False
    others = [n for n in _mentions(scope, items.id) if n is not items]
    match [n for n in others if not _ignores_order(file, n, is_joined)]:
        case [target] if file.scope_of(target) is scope and not isinstance(scope, ast.ClassDef):
            match file.parents[target]:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                ):
                    return name == items.id and _is_new_set(file, value, is_joined)
    return False


def _is_new_set(file: _File, node: ast.expr, holds_strings: bool) -> bool:
    if not (isinstance(node, ast.Set | ast.SetComp) or file.builtin_called(node) in _SETS):
        return False
    # A set that is built again in the same way has the same order, and code may count on that.
    twins = [n for n in file.nodes if type(n) is type(node) and ast.dump(n) == ast.dump(node)]
    return len(twins) == 1 and (holds_strings or _spells_strings(node))


def _spells_strings(node: ast.expr) -> bool:
    match node:
        case (
            ast.Set(elts=items)
            | ast.Call(args=[ast.Set(elts=items) | ast.List(elts=items) | ast.Tuple(elts=items)])
        ):
            return all(isinstance(i, ast.Constant) and isinstance(i.value, str) for i in items)
    return False


def _ignores_order(file: _File, use: ast.AST, may_change: bool) -> bool:
    if not _is_read(use):
        return False
    match parent := file.parents[use]:
        case ast.Compare(ops=[ast.In() | ast.NotIn()]) | ast.UnaryOp(op=ast.Not()):
            return True
        case ast.If(test=test) | ast.IfExp(test=test):
            return test is use
        case ast.Attribute(attr=method):
            return may_change and method in _CHANGES
        case ast.Call(keywords=[]):  # a `key` leaves ties in the old order
            return file.builtin_called(parent) in _IN_ANY_ORDER
    return False


def _is_join(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()), attr="join")):
            return True
    return False


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def _is_label(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Constant | ast.keyword)


def _mentions(scope: ast.AST, name: str) -> Iterator[ast.AST]:
    """In any role: a variable, a parameter, an import, a `global`, an attribute or a string."""
    for node in ast.walk(scope):
        fields = (field for _, field in ast.iter_fields(node))
        if any(name in field if isinstance(field, list) else name == field for field in fields):
            yield node


def _others_with(project: Project, path: str, word: str) -> Iterator[str]:
    return (p for p in project.layout.files if p != path and word in project.text(p))


def require_unread_key(project: Project, repair: Repair) -> None:
    """Renaming a key would break code in other files that looks for the wrong spelling."""
    span = repair.span
    line = project.text(span.path).split("\n")[span.row - 1]
    wrong = line[span.column - 1 : span.end_column - 1].strip("\"'")
    for path in _others_with(project, span.path, wrong):
        file = _File(project, path)
        for key in _mentions(file.module, wrong):
            match file.parents[key]:
                case ast.Dict() | ast.Subscript(ctx=ast.Store()):
                    continue
            if isinstance(key, ast.Constant):
                raise Declined(f"code in another file looks for `{wrong}`")
