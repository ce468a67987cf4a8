"""Reads a headline's placeholders, such as {revenue:sum:money}, and fills them from the result."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from typing import Any

from agent.present.columns import is_finite, is_in_cents, names_a_currency, names_another_currency, unit_of
from agent.present.headline.outputs import Outputs
from agent.present.numbers import Style, format_column, format_money, format_number
from agent.present.phrases import say
from agent.present.text import shorten
from agent.warehouse.result import Result

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# Models often type the unit that code would add, as in "${revenue}" and "{share} percent".
WITH_UNIT = re.compile(
    r"(?P<sign>(?:[A-Z]{1,2})?\$|[€£¥₹₩] ?|\b(?:USD|EUR|GBP|CHF) )?\{(?P<inside>[^{}]+)\}"
    r"(?:(?P<percent>\s?(?:[%％]|per ?cent\b|Prozent\b|por ci?ento\b))"
    r"|(?P<currency>\s?(?:[€£円元]|美元|\$(?!\{)|(?:USD|EUR|GBP|JPY|CNY|CAD|AUD|CHF|[Dd]ollars?|[Ee]uros?)\b)))?"
)
WANTS_A_NOUN = re.compile(r"\b(?:by|of|um|de) $")
PICKS = {"last", "sum", "max", "min", "list"}
FORMATS = {"money", "percent", "change"}
MOST_LISTED = 6
VALUE_LENGTH = 100


class Unfillable(Exception):
    """The placeholder cannot be filled truthfully from this result."""


@dataclass(frozen=True)
class Placeholder:
    name: str
    at: int | None  # its column, if exactly one has the name
    pick: str  # empty for the first row
    formats: frozenset[str]


def read_placeholders(template: str, columns: Sequence[str]) -> list[Placeholder]:
    return [_read(inside, columns) for inside in PLACEHOLDER.findall(template)]


def count_rows(result: Result, style: Style) -> str:
    count = format_number(len(result.rows), style)
    return f"{count}+" if result.truncated else count


class Filler:
    def __init__(self, outputs: Outputs, style: Style, additive: Collection[int]) -> None:
        self.outputs, self.result, self.style = outputs, outputs.result, style
        self.additive = additive  # the columns that may be summed

    def fill(self, template: str) -> str:
        return WITH_UNIT.sub(self._fill_with_unit, template)

    def show(self, value: Any, at: int) -> str:
        column, is_label = self.result.columns[at], self.outputs.is_renamed_label(at)
        (text,) = format_column([value], column, self.style, "label" if is_label else None)
        return shorten(text, VALUE_LENGTH)

    def _fill_with_unit(self, match: re.Match[str]) -> str:
        found = _read(match["inside"], self.result.columns)
        sign, currency = match["sign"] or "", match["currency"] or ""
        if match["percent"]:
            return self._fill(replace(found, formats=found.formats | {"percent"}), match)
        if not sign and not currency:
            return self._fill(found, match)
        found = replace(found, formats=found.formats | {"money"})
        if sign == "$" and not currency and self._money_style(found.name).currency:
            return self._fill(found, match)  # a habit, whatever the team's currency is
        text = Filler(self.outputs, Style(self.style.language), self.additive)._fill(found, match)
        return re.sub(r"(?=\d)", sign, text, count=1) + currency

    def _fill(self, found: Placeholder, match: re.Match[str]) -> str:
        if found.at is None:
            return self._count(found)
        if found.pick not in {"", *PICKS} or found.formats - FORMATS:
            raise Unfillable(found.name)
        if found.pick and (self.result.truncated or self._mixes_currencies(found)):
            raise Unfillable("the rows are not all there, or not comparable")
        if found.pick == "list":
            return self._list(found.at, found.formats)
        value = self._pick(found.at, found.pick)
        if "change" in found.formats and WANTS_A_NOUN.search(match.string, 0, match.start()):
            amount = self._format(value, found.at, found.formats - {"change"})  # never "changed by down 5"
            return f"+{amount}" if is_finite(value) and value > 0 else amount
        return self._format(value, found.at, found.formats)

    def _count(self, found: Placeholder) -> str:
        """`SELECT COUNT(*)` has one row, whatever it counted."""
        is_a_total = len(self.result.rows) == 1 and len(self.outputs.measures) == len(self.result.columns)
        if found.name != "rows" or is_a_total:
            raise Unfillable(found.name)
        return count_rows(self.result, self.style)

    def _pick(self, at: int, pick: str) -> Any:
        values = self.outputs.values(at)
        if pick in ("", "last"):
            if not self.outputs.sort_key and self.outputs.varies(at):
                raise Unfillable("an arbitrary row")
            return values[-1 if pick else 0]
        present = [value for value in values if value is not None]
        are_days = pick != "sum" and all(type(value) is date for value in present)
        if not present or not (are_days or all(map(is_finite, present))):
            raise Unfillable("not numbers")
        if pick == "sum":
            return self._sum(present, at)
        return max(present) if pick == "max" else min(present)

    def _sum(self, numbers: list[Any], at: int) -> Any:
        if at not in self.additive and len(self.result.rows) > 1:
            raise Unfillable("averages, ratios and distinct counts do not add up")
        total = sum(Decimal(str(number)) for number in numbers)
        # Floats that should cancel out leave a speck.
        return round(float(total), 8) if any(isinstance(number, float) for number in numbers) else total

    def _mixes_currencies(self, found: Placeholder) -> bool:
        is_money = "money" in found.formats or unit_of(found.name, (), None) == "money"
        if not is_money or found.pick in ("last", "list"):
            return False
        named = (at for at, column in enumerate(self.result.columns) if names_a_currency(column))
        return any(map(self.outputs.varies, named))

    def _list(self, at: int, formats: frozenset[str]) -> str:
        values = self.outputs.values(at)
        shown = [self._format(v, at, formats) if formats else self.show(v, at) for v in values[:MOST_LISTED]]
        items = ("; " if any(", " in text for text in shown) else ", ").join(shown)
        if len(values) <= MOST_LISTED:
            return items
        more = format_number(len(values) - MOST_LISTED, self.style)
        return say(self.style.language, "{items} and {count} more", items=items, count=more)

    def _format(self, value: Any, at: int, formats: frozenset[str]) -> str:
        if value is None or (formats and not is_finite(value)):
            raise Unfillable("no number")
        if "change" not in formats:
            return self._amount(value, at, formats)
        language, size = self.style.language, self._amount(abs(value), at, formats)
        if value == 0:
            return say(language, "unchanged")
        return say(language, "up {size}", size=size) if value > 0 else say(language, "down {size}", size=size)

    def _amount(self, value: Any, at: int, formats: frozenset[str]) -> str:
        if "percent" in formats:
            if not self.outputs.is_out_of_100(at):
                raise Unfillable("perhaps a fraction of 1")
            return format_number(value, self.style) + "%"
        return self._money(value, at) if "money" in formats else self.show(value, at)

    def _money(self, value: Any, at: int) -> str:
        column = self.result.columns[at]
        if is_in_cents(column):
            raise Unfillable("a hundred times the amount")
        # A whole total has cents if its parts do.
        has_cents = any(is_finite(cell) and cell != int(cell) for cell in self.outputs.values(at))
        return format_money(value, self._money_style(column), places=2 * has_cents)

    def _money_style(self, column: str) -> Style:
        is_another = names_another_currency(column, self.style.currency)
        return Style(self.style.language) if is_another else self.style


def _read(inside: str, columns: Sequence[str]) -> Placeholder:
    name, *modifiers = (word.strip() for word in inside.lower().split(":"))
    places = [at for at, column in enumerate(columns) if column.lower() == name]
    pick = ":".join(PICKS.intersection(modifiers))
    return Placeholder(name, places[0] if len(places) == 1 else None, pick, frozenset(modifiers) - PICKS)
