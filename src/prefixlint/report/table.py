"""Columns of text for a terminal."""

from collections.abc import Iterator, Sequence

from prefixlint.report.text import printable, width


def table(header: Sequence[str], rows: Sequence[Sequence[str]], align: str) -> Iterator[str]:
    """`align` holds `<` or `>` for each column."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, size, side in zip(line, widths, align, strict=True):
            padding = " " * (size - width(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        yield "  ".join(cells).rstrip()
