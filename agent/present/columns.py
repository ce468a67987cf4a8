"""What a column's name and values say about it. In doubt a number is just a number."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, TypeGuard

from agent.present.text import one_line, shorten

Number = int | float | Decimal
Unit = Literal["label", "money", "percent", "plain"]  # a label is a year or an id: it measures nothing


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


YEAR_WORDS = _set("year yr fy año anio ano jahr année annee 年 年份 年度")
MONTH_WORDS = _set("month mes mês monat mois 月 月份")
CALENDAR_WORDS = YEAR_WORDS | MONTH_WORDS | _set("decade quarter week day date dow weekday hour extract")
_TITLE_LENGTH = 60
_ID_WORDS = _set("id key code no nr number zip zipcode postcode sku phone isbn ean upc rank 编号")
_ENDS_LIKE_AN_ID = re.compile(r"(paid|valid|void|bid|grid|liquid|solid|acid|lipid|fluid|humid|hybrid|mid)$")
_MONEY_WORDS = _set(
    "revenue revenues price prices cost costs spend spending spent profit profits salary salaries fee fees "
    "income earnings mrr arr gmv ltv aov arpu freight ingresos umsatz receita 收入 销售额 売上"
)
_CENT_WORDS = _set("cents pence micros")
_NOT_MONEY_WORDS = _CENT_WORDS | _set(
    "count number num n rank share ratio rate growth index thousands millions k m "
    "time seconds minutes hours days points credits tokens units local currency"
)
_PERCENT_WORDS = _set("pct percent percentage % porcentaje prozent pourcentage")
_STARTS_A_QUALIFIER = _set("per by in for of with from to at this last prev previous prior next current")
_SAYS_HOW_MUCH = re.compile(r"total|sum|avg|average|min|max|amount|ytd|mtd|q\d|\d+")
_CURRENCY_CODES = _set("usd eur gbp jpy cny rmb cad aud chf inr brl mxn sek nok dkk pln krw sgd hkd nzd zar")
_NUMBER_OR_NULL = {int, float, Decimal, type(None)}
_ACRONYMS = _CURRENCY_CODES | _set("id sku url mrr arr gmv ltv aov arpu ytd mtd vat sql nps q1 q2 q3 q4")
_SPELLINGS = {"pct": "%"} | {word: word.upper() for word in _ACRONYMS}


def is_number(value: Any) -> TypeGuard[Number]:
    return isinstance(value, Number) and not isinstance(value, bool)


def is_finite(value: Any) -> TypeGuard[Number]:
    if isinstance(value, float):
        return math.isfinite(value)
    return value.is_finite() if isinstance(value, Decimal) else type(value) is int


def scale_of(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)


def is_quotient(number: Decimal) -> bool:
    """Databases carry a division to sixteen digits or more; 9, 10 or 18 decimals are a column's own."""
    scale = scale_of(number)
    return scale >= 8 and scale not in (9, 10, 18) and len(number.as_tuple().digits) >= 16


@lru_cache(maxsize=2048)
def words(column: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", column)
    return tuple(re.findall(r"[^\W_]+|%", spaced.lower()))


@lru_cache(maxsize=2048)
def subject(column: str) -> str:
    """The word that says what the column holds: `orders` in `orders_per_year`, `year` in `order_year`."""
    kept: list[str] = []
    for word in words(column):
        if kept and word in _STARTS_A_QUALIFIER:
            return "count" if word == "of" and kept[-1] in ("number", "no", "nr") else kept[-1]
        if word not in _CURRENCY_CODES and not _SAYS_HOW_MUCH.fullmatch(word):
            kept.append(word)
    return kept[-1] if kept else ""


@lru_cache(maxsize=2048)
def title_of(column: str) -> str:
    """`total_revenue` and `TotalRevenue` read as `Total revenue`. Anything but a bare name is left alone."""
    is_acronym = column.isupper() and "_" not in column
    if column.isidentifier() and words(column) and not is_acronym:
        spelt = " ".join(_SPELLINGS.get(word, word) for word in words(column))
        column = spelt[0].upper() + spelt[1:]
    return shorten(one_line(column), _TITLE_LENGTH)


def unit_of(column: str, values: Sequence[Any], currency: str | None) -> Unit:
    if names_a_label(column, values):
        return "label"
    if names_a_percentage(column):
        # 0.4 may mean 0.4% or 40%. Only a value past 1 settles the scale.
        return "percent" if any(is_finite(value) and not -1 <= value <= 1 for value in values) else "plain"
    return "money" if _is_money(column, currency) else "plain"


def holds_amounts(column: str, values: Sequence[Any]) -> bool:
    """Numbers or NULLs, and not years or ids."""
    return set(map(type, values)) <= _NUMBER_OR_NULL and not names_a_label(column, values)


def names_a_label(column: str, values: Sequence[Any]) -> bool:
    return _sounds_like_a_label(column) and all(value == int(value) for value in values if is_finite(value))


def names_a_percentage(column: str) -> bool:
    return not _PERCENT_WORDS.isdisjoint(words(column))


def names_a_currency(column: str) -> bool:
    return "currency" in words(column) or "ccy" in words(column)


def names_another_currency(column: str, currency: str | None) -> bool:
    return any(word in _CURRENCY_CODES and word != (currency or "").lower() for word in words(column))


def is_in_cents(column: str) -> bool:
    return not _CENT_WORDS.isdisjoint(words(column))


def is_full_name(columns: Sequence[str]) -> bool:
    """Whether they start with a first name and a last name."""
    return len(columns) > 1 and "first" in words(columns[0]) and "last" in words(columns[1])


def is_id(column: str) -> bool:
    word = subject(column)
    return word in _ID_WORDS or (len(word) > 4 and word.endswith("id") and not _ENDS_LIKE_AN_ID.search(word))


@lru_cache(maxsize=2048)
def _sounds_like_a_label(column: str) -> bool:
    is_calendar = subject(column) in CALENDAR_WORDS or column == "date_part"
    is_measure = (_MONEY_WORDS | {"count", "total", "sum"}).intersection(words(column))
    return is_id(column) or (is_calendar and not is_measure)


def _is_money(column: str, currency: str | None) -> bool:
    if not _NOT_MONEY_WORDS.isdisjoint(words(column)) or names_another_currency(column, currency):
        return False
    return (currency or "").lower() in words(column) or subject(column) in _MONEY_WORDS
