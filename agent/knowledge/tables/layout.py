"""Spending the prompt's characters on tables and their columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.knowledge.tables.text import Detail, TableText, size
from agent.knowledge.words import keywords
from agent.warehouse.catalog import Column, Table

# Each way of showing a whole schema, best first, with the share of the budget that it may take.
WHOLE = (
    (Detail(comments=True, lists=True), 0.7),
    (Detail(comments=True), 0.65),
    (Detail(), 0.75),
    (Detail(types=False), 0.8),
)
LEADING_TABLES = 4  # these are shown with types, and wider
LEADING_SHARE = 0.4  # of the room that is left, so that none of them crowds out the next ones
WIDTHS = (60, 30, 10)  # the columns that a table is cut to, until it fits


@dataclass(frozen=True)
class Layout:
    text: str
    tables: tuple[str, ...]
    detail: Detail
    whole: bool = False


def whole_schema(text: TableText, tables: Sequence[Table], budget: int) -> Layout | None:
    if sum(len(column.name) + 2 for table in tables for column in table.columns) > budget:
        return None
    for detail, share in WHOLE:
        lines = "\n".join(text.line(table, detail) for table in tables)
        if size(lines) <= budget * share:
            return Layout(lines, tuple(table.key for table in tables), detail, whole=True)
    return None


def best_tables(text: TableText, ranked: Sequence[Table], mentioned: str, room: int) -> Layout:
    """As many tables as fit. `mentioned` is all the text that may point to a column."""
    wanted = frozenset(keywords(mentioned))
    lines: dict[str, str] = {}
    for place, table in enumerate(ranked):
        leads = place < LEADING_TABLES
        allowance = room * LEADING_SHARE if leads else room
        for width in WIDTHS if leads else WIDTHS[1:]:
            line = text.line(table, Detail(types=leads), _columns_to_keep(text, table, wanted, width))
            if size(line) < allowance or (not lines and width == WIDTHS[-1]):
                lines[table.key] = line
                room -= size(line) + 2
                break
    return Layout("\n".join(lines.values()), tuple(lines), Detail())


def _columns_to_keep(text: TableText, table: Table, wanted: frozenset[str], limit: int) -> set[str] | None:
    if len(table.columns) <= limit:
        return None
    keys = text.key_columns(table)

    def worth(column: Column) -> float:
        name = set(keywords(column.name))
        named = len(name & wanted) / (len(name) or 1)
        described = not wanted.isdisjoint(keywords(column.comment))
        dated = column.kind in ("date", "timestamp")
        return 4 * named + 2 * (column.name in keys) + described + 0.7 * dated + 0.5 * ("name" in name)

    return {column.name for column in sorted(table.columns, key=worth, reverse=True)[:limit]}
