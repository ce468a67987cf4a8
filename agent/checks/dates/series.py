"""A block that groups by day, week, month, quarter or year."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from agent.checks.reading.buckets import bucket_of
from agent.checks.reading.days import UNITS, day_of, is_week_number, number_in_year
from agent.checks.reading.outline import Block, once_per_block
from agent.checks.reading.sources import Origin
from agent.checks.reading.syntax import Node
from agent.warehouse.result import Row


@dataclass(frozen=True, eq=False)
class Series:
    block: Block
    origin: Origin
    unit: str
    keys: tuple[Node, ...]  # the period; or its year and then its number; or only its number
    is_numbered: bool  # the last key is a month's or quarter's number within the year

    @property
    def other_keys(self) -> list[Node]:
        return [key for key in self.block.group_keys if key not in self.keys]

    @cached_property
    def positions(self) -> list[int]:
        """Where the result shows the keys; empty if it does not show them all."""
        root = self.block.outline.root
        while root and root is not self.block and root.only_passes_on:
            root = root.sources[0].inner
        if root is None or root.select.is_star:
            return []
        shown = [self._key_of(root, output) for output in root.select.expressions]
        return [shown.index(key) for key in self.keys] if all(key in shown for key in self.keys) else []

    def _key_of(self, root: Block, output: Node) -> Node | None:
        home, node = root.trace(output)
        bucket = bucket_of(home, node) if home is self.block else None
        return next((key for key in self.keys if bucket and bucket == bucket_of(home, key)), None)

    def periods(self, rows: Sequence[Row], year: int | None) -> list[date] | None:
        """The first day of each row's period. `year` is the only one that the query covers, if so."""
        if not self.positions:
            return None
        labels = [[row[position] for position in self.positions] for row in rows]
        days = [self._start(label, year) for label in labels if None not in label]
        return [day for day in days if day] if all(days) else None

    def _start(self, label: list, year: int | None) -> date | None:
        if not self.is_numbered:
            return None if is_week_number(self.unit, label[0]) else day_of(label[0])
        number, year = int(label[-1]), int(label[0]) if label[1:] else year
        return date(year, number if self.unit == "month" else number * 3 - 2, 1) if year else None

    def zero_row(self, start: date, model: Row) -> Row:
        """The row of a period in which nothing happened, labelled like another row."""
        number = number_in_year(start, self.unit)
        parts: Sequence[date | int] = [start.year, number][-len(self.keys) :] if self.is_numbered else [start]
        labels = {p: _label(part, model[p]) for p, part in zip(self.positions, parts, strict=True)}
        return tuple(labels.get(position, 0) for position in range(len(model)))


def _label(part: date | int, model: Any) -> object:
    if isinstance(part, int):
        return str(part).zfill(len(model)) if isinstance(model, str) else type(model)(part)
    if isinstance(model, date):
        return model.replace(year=part.year, month=part.month, day=part.day)
    if not isinstance(model, str):
        return type(model)(part.year)
    if model[0].isalpha():
        return f"{part:%b %Y}" if len(model) == len("Jan 2025") else f"{part:%B %Y}"
    digits = iter(f"{part.year}{number_in_year(part, 'quarter')}" if "Q" in model else f"{part:%Y%m%d}")
    return "".join(next(digits, character) if character.isdecimal() else character for character in model)


@once_per_block
def series_of(block: Block) -> Series | None:
    buckets = [(bucket, key) for key in block.group_keys if (bucket := bucket_of(block, key))]
    if len({bucket.origin for bucket, _ in buckets}) != 1 or block.has_subtotals:
        return None
    origin, keys = buckets[0][0].origin, {bucket.unit: key for bucket, key in buckets}
    if "instant" in keys and origin.column.kind == "date":
        keys["day"] = keys["instant"]
    for unit in UNITS:
        if unit in keys:
            return Series(block, origin, unit, (keys[unit],), is_numbered=False)
        if number := keys.get(f"{unit} of year"):
            numbers = (keys["year"], number) if "year" in keys else (number,)
            return Series(block, origin, unit, numbers, is_numbered=True)
    return None
