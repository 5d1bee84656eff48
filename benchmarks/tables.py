"""Markdown tables that also read well in a terminal."""

from collections.abc import Iterable, Sequence


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """The first `left` columns are text, and the others figures."""
    cells = [list(head), *([_cell(value) for value in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * w if n < left else "-" * (w - 1) + ":" for n, w in enumerate(widths)])

    def line(row: Sequence[str]) -> str:
        padded = (
            cell.ljust(widths[n]) if n < left else cell.rjust(widths[n])
            for n, cell in enumerate(row)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, cells))


def listing(title: str, lines: Iterable[str]) -> list[str]:
    """A titled list as one section, or no section if it is empty."""
    items = [f"- {line}" for line in lines]
    return ["\n".join([f"{title}:", *items])] if items else []


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)
