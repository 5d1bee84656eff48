"""What Python's own parser tells about a file, at a tenth of the cost of libcst."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator

_SHORTEST_BODY = 3  # lines; a parse of its own would cost a shorter one more than it saves


def compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(source, "", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def function_bodies(source: str) -> dict[int, tuple[int, int]]:
    """The bodies that can be lowered later, by the offset of the line with their `def`.

    Raises what `ast.parse` does.
    """
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(source)
    lines = [0, 0, *(match.end() for match in re.finditer("\n", source)), len(source)]
    found = {}
    for function in _functions(tree.body):
        first, last = function.body[0], function.end_lineno or 0
        start, end = lines[first.lineno], lines[last + 1]
        on_own_lines = source[start : start + first.col_offset].isspace()
        if not on_own_lines or getattr(first, "decorator_list", None):
            continue
        # Whether it is a generator must be known before it runs.
        if last - first.lineno >= _SHORTEST_BODY and source.find("yield", start, end) < 0:
            found[lines[function.lineno]] = start, end
    return found


def _functions(body: list[ast.stmt]) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body)
