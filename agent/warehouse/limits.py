"""How much a query may ask of the warehouse, and how its result is kept within that."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agent.warehouse.errors import QueryError
from agent.warehouse.result import Row

MAX_SQL_CHARACTERS = 50_000
MAX_SQL_DEPTH = 32  # of brackets and CASE
EXPORT_CELL_CHARACTERS = 1_000_000
CUT_MARK = "…"


@dataclass(frozen=True)
class Limits:
    timeout_seconds: float = 30
    max_rows: int = 5000
    max_bytes: int = 8_000_000
    max_cell_characters: int = 50_000
    max_queries_at_once: int = 8
    export_rows: int = 100_000
    export_timeout_seconds: float = 120


def collect(rows: Iterator[Row], max_rows: int, limits: Limits) -> tuple[tuple[Row, ...], bool]:
    """The rows that fit, and whether anything was left out."""
    kept: list[Row] = []
    total, is_cut = 0, False
    for row in rows:
        if len(kept) == max_rows:
            return tuple(kept), True
        size = sum(map(_size, row))
        if size > limits.max_cell_characters:
            shorter = tuple(_cut(cell, limits.max_cell_characters) for cell in row)
            is_cut |= any(new is not old for new, old in zip(shorter, row, strict=True))
            row, size = shorter, sum(map(_size, shorter))
        total += size
        if kept and total > limits.max_bytes:
            return tuple(kept), True
        kept.append(row)
    return tuple(kept), is_cut


def uncut(rows: Iterator[Row]) -> Iterator[Row]:
    """For exports, where a value cut short would pass for the whole."""
    for row in rows:
        if max(map(_size, row), default=0) > EXPORT_CELL_CHARACTERS:
            raise QueryError(
                f"A value is longer than {EXPORT_CELL_CHARACTERS:,} characters."
                " Leave its column out of the export."
            )
        yield row


def _size(cell: Any) -> int:
    if isinstance(cell, str | bytes):
        return len(cell)
    return len(str(cell)) if isinstance(cell, list | dict) else sys.getsizeof(cell) // 2


def _cut(cell: Any, limit: int) -> Any:
    if not isinstance(cell, str | bytes | list | dict) or _size(cell) <= limit:
        return cell
    return cell[:limit] if isinstance(cell, bytes) else str(cell)[:limit] + CUT_MARK
