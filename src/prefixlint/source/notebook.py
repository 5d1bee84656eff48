"""A Jupyter notebook as one Python module."""

import contextlib
import json
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterator

import msgspec
from msgspec import Struct

_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In \[\d+\]:| *\.{3,}:)(?: |$)")
_MAGICS_AROUND_PYTHON = {
    "capture",
    "debug",
    "ipytest",
    "prun",
    "python",
    "python3",
    "time",
    "timeit",
}
# IPython's line magics and shell aliases that take arguments. They work without their `%`.
_AUTOMAGICS = """
    alias autoreload automagic bookmark cat cd conda config cp dhist edit env hist history less lf
    lk ll load load_ext ls lx mamba man matplotlib micromamba mkdir more mv pdb pinfo pip popd
    precision prun psearch pushd pycat pylab reload_ext reset rm rmdir run save set_env store sx
    system time timeit uv who whos xdel xmode
""".split()
_IPYTHON_LINE = re.compile(
    rf"""(?P<indent>\s*)
    (?: (?P<target>[\w.,\s]+=\s*)[%!]             # files = !ls
      | [%!?]                                     # %pip install, !ls, ?name
      | [\w.*]+\?\??\s*$                          # name?
      | (?:{"|".join(_AUTOMAGICS)})\ +            # mkdir data
        (?!(?:if|in|is|and|or|not)\b|[-/]+=)[-\w~./$"'{{]
    )""",
    re.VERBOSE,
)


class _Cell(Struct):
    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # in format 3


class _Language(Struct):
    name: str | None = None
    language: str | None = None


class _Metadata(Struct):
    language_info: _Language | None = None
    kernelspec: _Language | None = None

    @property
    def in_python(self) -> bool:
        info, kernel = self.language_info or _Language(), self.kernelspec or _Language()
        language = info.name or kernel.language or ("R" if kernel.name == "ir" else "python")
        return language.lower().startswith(("python", "ipython", "pyspark"))


class _Sheet(Struct):
    cells: list[_Cell]


class _Document(Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Sheet] | None = None  # in format 3
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class Notebook(Struct, frozen=True):
    source: str
    first_rows: tuple[int, ...]  # where each code cell starts in `source`
    numbers: tuple[int, ...]  # each code cell's place among all cells, from 1

    def locate(self, row: int) -> tuple[int, int]:
        """The cell that holds a row of `source`, and the row within that cell."""
        index = bisect_right(self.first_rows, row) - 1
        return (self.numbers[index], row - self.first_rows[index] + 1) if index >= 0 else (1, row)


def parse_notebook(text: str) -> Notebook:
    """Raises ValueError for text that is no notebook."""
    document = msgspec.convert(json.loads(text), _Document)
    if document.cells is None and document.worksheets is None:
        raise ValueError("it has no cells")
    cells = document.cells or [cell for sheet in document.worksheets or () for cell in sheet.cells]
    lines: list[str] = []
    first_rows, numbers = [], []
    for number, cell in enumerate(cells, 1):
        if document.metadata.in_python and cell.cell_type == "code":
            first_rows.append(len(lines) + 1)
            numbers.append(number)
            lines += _python_lines("".join(cell.source or cell.input))
    return Notebook("".join(lines), tuple(first_rows), tuple(numbers))


def _python_lines(cell: str) -> list[str]:
    lines = [line + "\n" for line in re.split(r"\r\n?|\n", cell)]
    magic = _CELL_MAGIC.match(cell)
    if magic and magic[1] not in _MAGICS_AROUND_PYTHON:
        return ["\n"] * len(lines)
    # IPython takes the indentation of a cell's first line off every line that has it.
    first = next((line for line in lines if line.strip() and not _CELL_MAGIC.match(line)), "")
    indent = first[: len(first) - len(first.lstrip(" \t"))]
    lines = [line.removeprefix(indent) for line in lines]
    if first.lstrip().startswith((">>>", "In [")):  # and the prompts off a pasted session
        lines = [_PROMPT.sub("", line) for line in lines]
    if any(map(_IPYTHON_LINE.match, lines)):
        _pass_over_magics(lines)
    return lines


def _pass_over_magics(lines: list[str]) -> None:
    """Only a statement can be a magic: a `%` that starts a line of a string or a call is not."""
    at_statement = True

    def feed() -> Iterator[str]:
        continued = False
        for index, line in enumerate(lines):
            if continued:
                lines[index] = "\n"
            elif at_statement and (magic := _IPYTHON_LINE.match(line)):
                statement = f"{magic['target']}get_ipython()" if magic["target"] else "pass"
                lines[index] = f"{magic['indent']}{statement}\n"
            continued = lines[index] != line and line.endswith("\\\n")
            if at_statement and (not lines[index].strip() or lines[index].lstrip()[0] == "#"):
                continue
            yield lines[index]

    def next_line() -> str:
        nonlocal at_statement
        line = next(remaining, "")
        at_statement = False
        return line

    remaining = feed()
    # The parser reports a syntax error, with its place.
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(next_line):
            at_statement = token.type == tokenize.NEWLINE
