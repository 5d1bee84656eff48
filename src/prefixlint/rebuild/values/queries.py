"""What a database query says about the order and the number of its rows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.rebuild.values import limits, slices, text
from prefixlint.rebuild.values.model import Origin, Unknown, Value
from prefixlint.rebuild.values.run import Run


def _calls(run: Run, rows: Unknown) -> Iterator[Unknown]:
    """The calls that make up a query, as in `db.scalars(select(Turn).limit(9)).all()`."""
    queue: list[Value] = [rows]
    for value in map(run.force, islice(queue, limits.ANCESTORS)):
        if type(value) is Unknown:
            queue += [value.owner] if value.owner else []
            if value.call:
                queue += value.call.args[:1]
                yield value


def _words(run: Run, rows: Unknown) -> list[str]:
    """Those of its SQL, and the names of its methods, which are mostly the same."""
    words = []
    for result in _calls(run, rows):
        words += result.last_name.split("_")
        for _, sql in text.strings(run, result.call.get(0) if result.call else None, "?"):
            words += sql.lower().replace(";", " ").split()
    return words


def is_unordered(run: Run, rows: Unknown) -> bool:
    words = _words(run, rows) if _is_query(rows) else []
    return "select" in words and ("order", "by") not in pairwise(words)


def window(run: Run, rows: Unknown) -> tuple[Origin, ...]:
    """The origin for a query of the newest few rows."""
    words = _words(run, rows) if _is_query(rows) else []
    is_newest = "desc" in words and "limit" in words and ("limit", "1") not in pairwise(words)
    return slices.window(run, rows.site, None) if is_newest else ()


def _is_query(rows: Unknown) -> bool:
    return rows.call is not None and rows.last_name in FRAMEWORKS.queries
