"""A result as a grid of text that fits its reader's limits and says what it left out."""

from dataclasses import dataclass, replace
from itertools import accumulate

from agent.present.columns import holds_amounts, is_number, title_of
from agent.present.numbers import Style, format_column, format_number
from agent.present.phrases import say
from agent.present.text import shorten
from agent.warehouse.result import Result

_CELL_LENGTHS = (200, 120, 80, 50)  # text gives way in these steps before any row does
_LONE_ROW_CELL_LENGTH = 1000


@dataclass(frozen=True)
class Grid:
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]  # no cell is empty
    numeric: tuple[bool, ...]  # the columns of measures, to align right
    left_out: str = ""


def lay_out(
    result: Result, style: Style, *, max_rows: int, max_columns: int = 20, max_characters: int = 9000
) -> Grid:
    """`max_rows` does not count the header; `max_characters` does."""
    whole = _read(result, style.for_result(result), max_rows, max_columns)
    grid = _fit(whole, max_characters)
    is_shortened = any(row != full[: len(row)] for row, full in zip(grid.rows, whole.rows, strict=False))
    return replace(grid, left_out=_describe_cuts(result, grid, is_shortened, style))


def as_text(grid: Grid) -> str:
    """The grid for a fixed-width font. Its `left_out` is the caller's to show."""
    from tabulate import tabulate

    alignment = ["right" if numeric else "left" for numeric in grid.numeric] if grid.rows else None
    return tabulate(grid.rows, grid.headers, disable_numparse=True, colalign=alignment)


def _read(result: Result, style: Style, max_rows: int, max_columns: int) -> Grid:
    names = result.columns[:max_columns]
    columns = [(name, [row[at] for row in result.rows[:max_rows]]) for at, name in enumerate(names)]
    return Grid(
        headers=tuple(title_of(name) or f"#{number}" for number, name in enumerate(names, 1)),
        rows=tuple(zip(*(format_column(values, name, style) for name, values in columns), strict=True)),
        numeric=tuple(
            holds_amounts(name, values) and any(map(is_number, values)) for name, values in columns
        ),
    )


def _fit(whole: Grid, max_characters: int) -> Grid:
    """Shorten text until every row fits; failing that, drop columns until at least one row does."""
    count, width = len(whole.rows), len(whole.headers)
    for length in (_LONE_ROW_CELL_LENGTH, *_CELL_LENGTHS) if count == 1 else _CELL_LENGTHS:
        grid = _cut(whole, width, length)
        if _room(grid, max_characters) == count:
            return grid
    while width > 1 and _room(grid, max_characters) < min(count, 1):
        width -= 1
        grid = _cut(whole, width, length)
    room = _room(grid, max_characters)
    return replace(grid, rows=grid.rows[:room]) if room >= 0 else Grid((), (), ())


def _cut(grid: Grid, width: int, length: int) -> Grid:
    numeric = grid.numeric[:width]
    rows = (
        tuple(row[at] if is_kept else shorten(row[at], length) for at, is_kept in enumerate(numeric))
        for row in grid.rows
    )
    return Grid(grid.headers[:width], tuple(rows), numeric)


def _room(grid: Grid, max_characters: int) -> int:
    """How many rows fit, or -1 if not even the header does."""
    # Counted in UTF-16, as JavaScript counts: an emoji is two.
    sizes = accumulate(len("".join(line).encode("utf-16-le")) // 2 for line in (grid.headers, *grid.rows))
    return sum(size <= max_characters for size in sizes) - 1


def _describe_cuts(result: Result, grid: Grid, shortened: bool, style: Style) -> str:
    language, rows, columns, cuts = style.language, len(grid.rows), len(grid.headers), []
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
