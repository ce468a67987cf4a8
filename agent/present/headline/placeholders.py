"""Fills a headline's placeholders, such as {revenue:sum:money}, from the result."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from agent.present.columns import currency_of, is_finite
from agent.present.numbers import Style, format_column, format_money, format_number
from agent.present.phrases import say
from agent.present.text import shorten
from agent.warehouse.result import Result

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
PICKS = {"last", "sum", "max", "min", "list"}
FORMATS = {"money", "percent", "change"}
LISTED = 6
VALUE_LENGTH = 100


class Unfillable(Exception):
    """The placeholder cannot be filled truthfully from this result."""


@dataclass(frozen=True)
class Filler:
    result: Result
    style: Style
    additive: Collection[int]  # the columns that may be summed
    ordered: bool  # the first and last rows mean something

    def fill(self, template: str) -> str:
        return PLACEHOLDER.sub(lambda match: self._fill_one(*match[1].lower().split(":")), template)

    def names_a_winner(self, template: str) -> bool:
        """It quotes a label from the first row."""
        plain = (self._position(name) for name in PLACEHOLDER.findall(template.lower()) if ":" not in name)
        return any(at is not None and not is_finite(self.result.rows[0][at]) for at in plain)

    def _position(self, name: str) -> int | None:
        found = [at for at, column in enumerate(self.result.columns) if column.lower() == name.strip()]
        return found[0] if len(found) == 1 else None

    def _fill_one(self, name: str, *modifiers: str) -> str:
        at = self._position(name)
        if at is None and name == "rows":
            return count_rows(self.result, self.style)
        picks, formats = PICKS.intersection(modifiers), set(modifiers) - PICKS
        if at is None or len(picks) > 1 or formats - FORMATS or (picks and self.result.truncated):
            raise Unfillable(name)
        column = self.result.columns[at]
        values = [row[at] for row in self.result.rows]
        if picks == {"list"}:
            return self._list(values, column)
        return self._format(self._pick(values, at, "".join(picks)), column, formats)

    def _pick(self, values: list[Any], at: int, pick: str) -> Any:
        if pick in ("", "last"):
            if not self.ordered and any(value != values[0] for value in values):
                raise Unfillable("an arbitrary row")
            return values[-1 if pick else 0]
        present = [value for value in values if value is not None]
        if not present or not all(map(is_finite, present)):
            raise Unfillable("not numbers")
        if pick != "sum":
            return max(present) if pick == "max" else min(present)
        if at not in self.additive and len(values) > 1:
            raise Unfillable("averages, ratios and distinct counts do not add up")
        total = sum(Decimal(str(value)) for value in present)
        # Floats that should cancel out leave a speck.
        return round(float(total), 8) if any(isinstance(value, float) for value in present) else total

    def _list(self, values: Sequence[Any], column: str) -> str:
        shown = [shorten(text, VALUE_LENGTH) for text in format_column(values[:LISTED], column, self.style)]
        if len(values) <= LISTED:
            return ", ".join(shown)
        more = format_number(len(values) - LISTED, self.style)
        return say(self.style.language, "{items} and {count} more", items=", ".join(shown), count=more)

    def _format(self, value: Any, column: str, formats: set[str]) -> str:
        if value is None or (formats and not is_finite(value)):
            raise Unfillable("no number")
        if "change" not in formats:
            return self._amount(value, column, formats)
        language, size = self.style.language, self._amount(abs(value), column, formats)
        if value == 0:
            return say(language, "unchanged")
        return say(language, "up {size}", size=size) if value > 0 else say(language, "down {size}", size=size)

    def _amount(self, value: Any, column: str, formats: set[str]) -> str:
        style = Style(self.style.language, currency_of(self.result.columns, self.style.currency))
        if "percent" in formats:
            return format_number(value, style) + "%"
        if "money" in formats:
            cells = (row[self.result.columns.index(column)] for row in self.result.rows)
            has_cents = any(is_finite(cell) and cell != int(cell) for cell in cells)
            return format_money(value, style, places=2 * has_cents)  # a whole total matches its parts
        return shorten(format_column([value], column, style)[0], VALUE_LENGTH)


def count_rows(result: Result, style: Style) -> str:
    count = format_number(len(result.rows), style)
    return f"{count}+" if result.truncated else count
