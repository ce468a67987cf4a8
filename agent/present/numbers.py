"""Values as people read them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.numbers import (
    format_compact_decimal,
    format_currency,
    get_currency_precision,
    get_decimal_symbol,
    get_group_symbol,
)

from agent.present.as_json import as_json, plain_value
from agent.present.columns import (
    MONTH_WORDS,
    Number,
    Unit,
    is_finite,
    is_number,
    is_quotient,
    names_a_currency,
    scale_of,
    subject,
    unit_of,
)
from agent.present.phrases import say
from agent.present.text import one_line
from agent.warehouse.result import Result

NULL = "—"
_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)
_MOST_SHARED_PLACES = 4
# The powers of ten that are written out in full.
_FLOAT_POWERS, _EXACT_POWERS = range(-10, 16), range(-39, 40)
_READS_A_CURRENCY = re.compile(r"(?:(?<!CON)CURRENCY|CCY)\w*\W{0,2}\s*(?:=|IN\s*\()\s*'")
_MIDNIGHT_AS_TEXT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]00:00:00(?:\.0+)?)?")


@dataclass(frozen=True)
class Style:
    language: str = "en"
    currency: str | None = None  # an ISO 4217 code

    def for_result(self, result: Result) -> Style:
        """Rows that name their currency, or were chosen by it, are not known to be in the team's."""
        sql = result.sql.upper()
        may_differ = self.currency and self.currency.upper() not in sql and _READS_A_CURRENCY.search(sql)
        return Style(self.language) if may_differ or any(map(names_a_currency, result.columns)) else self


def format_column(values: Sequence[Any], column: str, style: Style, unit: Unit | None = None) -> list[str]:
    """One line of text for each value, never empty. Numbers share their decimal places, so they line up."""
    unit = unit or unit_of(column, values, style.currency)
    if any(is_finite(value) and _is_inexact(value) for value in values):
        values = [_rounded(value) if is_finite(value) else value for value in values]
    needed = (_places(value) for value in values if is_finite(value))
    places = max((count for count in needed if count <= _MOST_SHARED_PLACES), default=0)
    return [
        format_in_unit(value, unit, style, places) if is_number(value) else _format_other(value, style)
        for value in _without_idle_times(values, column)
    ]


def format_in_unit(value: Number, unit: Unit, style: Style, places: int = 0) -> str:
    if not is_finite(value):
        return format_number(value, style)
    match unit:
        case "label":
            return f"{Decimal(value):.0f}"
        case "money":
            return format_money(value, style, places)
        case "percent":
            return format_number(value, style, places) + "%"
    return format_number(value, style, places)


def format_number(value: Number, style: Style, places: int = 0) -> str:
    """Grouped, with at least `places` decimals. Only quotients and float noise are rounded, never to zero."""
    number = _as_decimal(value)
    if not number.is_finite():
        return str(number).replace("Infinity", "∞")
    if number and number.adjusted() not in (_FLOAT_POWERS if isinstance(value, float) else _EXACT_POWERS):
        text = re.sub(r"\.?0*e", "e", f"{number:.5e}")
    else:
        step = Decimal(1).scaleb(-max(places, _places(value)))
        text = f"{_EXACT.quantize(number, step):z,f}"
    return text.translate(_separators(style.language))


def format_money(value: Number, style: Style, places: int = 0) -> str:
    if not is_finite(value):
        return format_number(value, style)
    if places or _places(value):
        places = max(places, get_currency_precision(style.currency or "USD"))
    return with_currency(format_number(value, style, places), style)


def with_currency(amount: str, style: Style) -> str:
    if not style.currency:
        return amount
    before, after = _currency_affixes(style, amount.startswith("-"))
    return before + amount.removeprefix("-") + after


def format_short(value: float, unit: Unit, style: Style, digits: int = 3, shorten_from: int = 10_000) -> str:
    """For a chart: $1.23M, or 123万, to so many significant digits."""
    if shorten_from <= abs(value) < 1e15:
        rounded = Decimal(f"{value:.{digits}g}")
        text = format_compact_decimal(rounded, locale=locale_of(style.language), fraction_digits=digits)
        if re.fullmatch(r"\W?\d+", text):  # German, for one, has no short form for thousands
            text = format_number(round(value), style)
        return with_currency(text, style) if unit == "money" else text + "%" * (unit == "percent")
    return format_in_unit(float(round(value)) if abs(value) >= 100 else value, unit, style)


def format_interval(interval: timedelta) -> str:
    minutes, seconds = divmod(abs(interval).seconds, 60)
    counts = {
        "d": abs(interval).days,
        "h": minutes // 60,
        "min": minutes % 60,
        "s": seconds if abs(interval) >= timedelta(minutes=1) else abs(interval).total_seconds(),
    }
    text = " ".join(f"{Decimal(str(count)).normalize():f} {unit}" for unit, count in counts.items() if count)
    return ("-" if interval < timedelta(0) else "") + (text or "0 s")


@lru_cache(maxsize=64)
def locale_of(language: str) -> Locale:
    try:
        return Locale.parse(language.replace("-", "_"))
    except ValueError, UnknownLocaleError:
        return Locale("en")


def _as_decimal(value: Number) -> Decimal:
    if isinstance(value, float):
        # Sums of floats gather noise in their last digits, but a large float needs all that it has.
        return Decimal(f"{value:.12g}" if abs(value) < 1e8 else repr(value))
    return Decimal(value)


def _exact_places(value: Number) -> int:
    return 0 if isinstance(value, int) else max(scale_of(_EXACT.normalize(_as_decimal(value))), 0)


def _is_inexact(value: Number) -> bool:
    """Whether the value's digits come of a division, and nobody wants to read them all."""
    if isinstance(value, Decimal):
        return is_quotient(value) and _exact_places(value) > 6
    return _exact_places(value) > (6 if abs(value) < 1e5 else 2)


def _places(value: Number) -> int:
    places = _exact_places(value)
    return _exact_places(_rounded(value)) if places > 2 and _is_inexact(value) else places


def _rounded(value: Number) -> Number:
    """To two decimals or three significant digits, and to enough that 99.999 never reads as a full 100."""
    if not _exact_places(value):
        return value
    number = _as_decimal(value)
    places = max(2, 2 - number.adjusted())
    while (rounded := _EXACT.quantize(number, Decimal(1).scaleb(-places))) in (1, 100) and number < rounded:
        places += 1
    return float(rounded) if isinstance(value, float) and number.adjusted() < -10 else rounded


@lru_cache(maxsize=64)
def _separators(language: str) -> dict[int, str]:
    locale = locale_of(language)
    return {ord(","): get_group_symbol(locale), ord("."): get_decimal_symbol(locale)}


@lru_cache(maxsize=64)
def _currency_affixes(style: Style, negative: bool) -> tuple[str, str]:
    sample = format_currency(-1 if negative else 1, style.currency or "", locale=locale_of(style.language))
    before, after = re.split(r"1(?:\D0+)?", sample, maxsplit=1)
    return before, after


def _without_idle_times(values: Sequence[Any], column: str) -> Sequence[Any]:
    """A column of midnights is a column of days, and a month is not its first day."""
    if values and is_number(values[0]):
        return values
    days = [_whole_day(value) for value in values]
    if any(day is None and value is not None for day, value in zip(days, values, strict=True)):
        return values
    if subject(column) in MONTH_WORDS and all(day.endswith("-01") for day in days if day):
        return [day and day[:-3] for day in days]
    return days


def _whole_day(value: Any) -> str | None:
    text = value.replace(tzinfo=None).isoformat() if isinstance(value, datetime) else value
    found = _MIDNIGHT_AS_TEXT.fullmatch(str(text)) if isinstance(text, str | date) else None
    return found[1] if found else None


def _format_other(value: Any, style: Style) -> str:
    match value:
        case None:
            return NULL
        case bool():
            return say(style.language, "yes") if value else say(style.language, "no")
        case datetime():
            return value.isoformat(" ", "seconds")
        case timedelta():
            return format_interval(value)
        case bytes() | bytearray() | memoryview():
            return _format_binary(bytes(value), style)
        case list() if value and all(isinstance(item, str) and item and "," not in item for item in value):
            value = ", ".join(value)
        case list() | tuple() | dict():
            value = as_json(value)
    return one_line(str(value)) or say(style.language, "(empty)")


def _format_binary(data: bytes, style: Style) -> str:
    if 0 < len(data) <= 16:
        return plain_value(data)
    return say(style.language, "(binary, {count} bytes)", count=format_number(len(data), style))
