"""Tell whether a file parses, at a tenth of the cost of lowering it."""

import symtable
import warnings

from prefixlint.project.project import Fault, Project

_TOO_DEEP = Fault("it is nested more deeply than Python itself can compile")


def screen(project: Project, path: str) -> Fault | None:
    text = project.text(path)
    if path in project.faults:
        return project.faults[path]
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(text, "", "exec")
    except (RecursionError, MemoryError):
        return _TOO_DEEP
    except (SyntaxError, ValueError) as error:
        if "too many" in str(error):
            return _TOO_DEEP
        # libcst has the last word, as it knows syntax newer than this interpreter.
        if project.module(path) is None:
            fault = project.faults[path]
            if isinstance(error, SyntaxError) and error.lineno:
                return Fault(f"syntax error: {error.msg}", error.lineno, max(error.offset or 1, 1))
            return fault
    return None
