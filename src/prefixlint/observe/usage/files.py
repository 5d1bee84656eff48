"""The records of a log file: JSON lines, whole JSON documents, or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, product, takewhile
from typing import Any

from prefixlint.observe.usage.fields import Unusable, json_holders, plain
from prefixlint.observe.usage.formats import usage_table

Entry = tuple[int, Any]  # a line's number, and the value that starts there or an `Unusable`
_HEAD = 30  # lines that may stand above a header
_DELIMITERS = ",;\t|"
_REMARKS = ("#", "//", "```")
_OPENING = re.compile(r"^[\[{]", re.M)
_SPACE = re.compile(r"\s*")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+(?:[\]}]|\Z))')
_LARGEST_CELL = 2**31 - 1  # a cell may hold a whole prompt


def decoded(file: Any) -> Iterable[str]:
    """The lines of a binary file. A bad byte in a response's text must not cost its counts."""
    data = io.BufferedReader(file)
    return io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), errors="replace")


def entries(lines: Iterable[str]) -> Iterator[Entry]:
    # Logs that were joined with `cat` have byte order marks inside.
    rest = (line.lstrip("\ufeff") for line in lines)
    head = list(islice(rest, _HEAD))
    above = list(takewhile(lambda line: line.lstrip()[:1] not in ("{", "["), head))
    if header := _header(above):
        number, delimiter = header
        return _rows(chain(head[number:], rest), delimiter, number)
    text = ("\n" if line.startswith(_REMARKS) else line for line in chain(head, rest))
    if any(isinstance(_parsed(first), Unusable) for first in head[len(above) :][:1]):
        return _documents(without_trailing_commas("".join(text)))
    return ((number, _parsed(line)) for number, line in enumerate(text, 1) if line.strip())


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        with suppress(ValueError, RecursionError):
            return json.loads(without_trailing_commas(line))
        return _not_json(line, error)


def without_trailing_commas(text: str) -> str:
    return _STRING_OR_LAST_COMMA.sub(r"\1", text)


def _not_json(text: str, error: Exception) -> Unusable:
    if "\0" in text:
        return Unusable("NUL bytes, as in a compressed file or a workbook; save it as JSON or CSV")
    if text.lstrip("[ ").startswith("{'"):
        return Unusable("a Python dict, not JSON; log it with `json.dumps`")
    if not text.lstrip().startswith(("{", "[")):
        return Unusable("not JSON, nor CSV under a header that names a count of input tokens")
    if not isinstance(error, json.JSONDecodeError):
        return Unusable("not JSON that can be read: it is nested too deeply, or a number is huge")
    where = f" at line {error.lineno}" if "\n" in text.strip() else ""
    return Unusable(f"not JSON{where}: {error.msg.lower().removesuffix(' at')}")


def _documents(text: str) -> Iterator[Entry]:
    """Values that span lines. After a broken one, the next starts in a line's first column."""
    decoder, line, position = json.JSONDecoder(), 1, 0
    while (start := _end_of_space(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            following = _OPENING.search(text, start + 1)
            position = following.start() if following else len(text)
            value = _not_json(text[start:position], error)
        yield line, value
        line += text.count("\n", start, position)


def _end_of_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _header(lines: list[str]) -> tuple[int, str] | None:
    """The index and delimiter of the line that names a count, or else a column of JSON."""
    counts = {plain(form.input).rpartition(".")[2] for form in usage_table().formats}
    for known, (number, line), delimiter in product(
        (counts, json_holders()), enumerate(lines), _DELIMITERS
    ):
        names = [plain(name.strip('" \n')).rpartition(".")[2] for name in line.split(delimiter)]
        if len(names) > 1 and not known.isdisjoint(names):
            return number, delimiter
    return None


def _rows(lines: Iterable[str], delimiter: str, above: int) -> Iterator[Entry]:
    csv.field_size_limit(_LARGEST_CELL)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = [name.strip() for name in next(reader)]
    named = max(position for position, name in enumerate(header, 1) if name)
    for row in reader:
        cells, number = [cell.strip() for cell in row], above + reader.line_num
        if not any(cells) or cells == header or (len(cells) == 1 and cells[0].startswith(_REMARKS)):
            continue
        if plain(next(filter(None, cells))).rstrip(":") in ("total", "totals", "grand_total"):
            yield number, Unusable("a row of totals, which repeats the rows above it")
        elif len(cells) < named or any(cells[len(header) :]):
            yield number, Unusable("a row with more or fewer cells than the header")
        else:
            yield number, dict(zip(header, cells, strict=False))
