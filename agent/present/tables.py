"""A result as a grid of text that fits its reader's limits and says what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from agent.present.columns import holds_amounts, title_of
from agent.present.numbers import Style, format_column, format_number
from agent.present.phrases import say
from agent.present.text import one_line, shorten
from agent.warehouse.result import Result

_HEADER_LENGTH = 60
_CELL_LENGTHS = (200, 120, 80, 50)  # text gives way in these steps before any row does
_LONE_ROW_CELL_LENGTH = 1000


@dataclass(frozen=True)
class Grid:
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]  # no cell is empty
    numeric: tuple[bool, ...]  # the columns of measures, to align right
    left_out: str = ""


@dataclass(frozen=True)
class _Column:
    header: str
    cells: Sequence[str]
    numeric: bool

    def shortened(self, length: int) -> _Column:
        cells = self.cells if self.numeric else [shorten(cell, length) for cell in self.cells]
        return _Column(self.header, cells, self.numeric)


def lay_out(
    result: Result, style: Style, *, max_rows: int, max_columns: int = 20, max_characters: int = 9000
) -> Grid:
    """`max_rows` does not count the header; `max_characters` does."""
    style = style.for_result(result)
    whole = [_read_column(result, at, style, max_rows) for at in range(len(result.columns))[:max_columns]]
    columns = _fit(whole, max_characters)
    rows = tuple(zip(*(column.cells for column in columns), strict=True))[: _room(columns, max_characters)]
    shortened = any(cell != whole[at].cells[n] for n, row in enumerate(rows) for at, cell in enumerate(row))
    return Grid(
        headers=tuple(column.header for column in columns),
        rows=rows,
        numeric=tuple(column.numeric for column in columns),
        left_out=_describe_cuts(result, len(rows), len(columns), shortened, style),
    )


def as_text(grid: Grid) -> str:
    """The grid for a fixed-width font. Its `left_out` is the caller's to show."""
    from tabulate import tabulate

    alignment = ["right" if numeric else "left" for numeric in grid.numeric] if grid.rows else None
    return tabulate(grid.rows, grid.headers, disable_numparse=True, colalign=alignment)


def _read_column(result: Result, at: int, style: Style, max_rows: int) -> _Column:
    name = result.columns[at]
    values = [row[at] for row in result.rows[:max_rows]]
    return _Column(
        header=shorten(one_line(title_of(name)), _HEADER_LENGTH) or f"#{at + 1}",
        cells=format_column(values, name, style),
        numeric=holds_amounts(name, values) and any(value is not None for value in values),
    )


def _fit(whole: list[_Column], max_characters: int) -> list[_Column]:
    """Shorten text until every row fits; failing that, drop columns until at least one row does."""
    count = len(whole[0].cells) if whole else 0
    for length in (_LONE_ROW_CELL_LENGTH, *_CELL_LENGTHS) if count == 1 else _CELL_LENGTHS:
        columns = [column.shortened(length) for column in whole]
        if _room(columns, max_characters) == count:
            return columns
    while len(columns) > 1 and _room(columns, max_characters) < min(count, 1):
        columns.pop()
    return columns if _room(columns, max_characters) >= 0 else []


def _room(columns: list[_Column], max_characters: int) -> int:
    """How many rows fit, or -1 if not even the header does."""
    lines = zip(*([column.header, *column.cells] for column in columns), strict=True)
    # Counted in UTF-16, as JavaScript counts: an emoji is two.
    sizes = accumulate(len("".join(line).encode("utf-16-le")) // 2 for line in lines)
    return sum(size <= max_characters for size in sizes) - 1


def _describe_cuts(result: Result, rows: int, columns: int, shortened: bool, style: Style) -> str:
    language, cuts = style.language, []
    counts = {"shown": format_number(rows, style), "total": format_number(len(result.rows), style)}
    if result.truncated:
        cuts.append(say(language, "Showing {shown} of at least {total} rows: the result was cut.", **counts))
    elif rows < len(result.rows):
        cuts.append(say(language, "Showing {shown} of {total} rows.", **counts))
    if columns < (total := len(result.columns)):
        cuts.append(say(language, "Showing {shown} of {total} columns.", shown=columns, total=total))
    if shortened:
        cuts.append(say(language, "Long values are shortened."))
    return " ".join(cuts)
