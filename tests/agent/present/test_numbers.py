import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.present.as_json import plain_value
from agent.present.numbers import Style, format_column, format_number, format_short
from tests.agent.present.results import CELLS, result_of

DOLLARS = Style("en", "USD")


def format_value(value, column, style):
    return format_column([value], column, style)[0]


@pytest.mark.parametrize(
    ("column", "value", "shown"),
    [
        ("orders", 1234567, "1,234,567"),
        ("total", 450.58000000001, "450.58"),
        ("x", 0.1 + 0.2, "0.3"),
        ("x", -0.0, "0"),
        ("x", 1e-7 / 3, "0.0000000333"),
        ("x", 2.5e-30, "2.5e-30"),
        ("x", float("-inf"), "-∞"),
        ("latitude", 37.774929, "37.774929"),
        ("uptime", 99.99912345678, "99.999"),
        ("x", 2**70, "1,180,591,620,717,411,303,424"),
        ("x", Decimal("12345678901234567890123456789.01"), "12,345,678,901,234,567,890,123,456,789.01"),
        ("ether", Decimal("1.234567890123456789"), "1.234567890123456789"),
        ("mean", Decimal("5.6519417475728155"), "5.65"),
        ("order_year", Decimal(2024), "2024"),
        ("CustomerId", 12345, "12345"),
        ("customerid", 12345, "12345"),
        ("invoice_number", 12345, "12345"),
        ("number_of_orders", 12345, "12,345"),
        ("orders_per_year", 2024, "2,024"),
        ("unpaid", 12345, "12,345"),
        ("total_revenue", -1234.5, "-$1,234.50"),
        ("revenue_last_year", 2024, "$2,024"),
        ("unit_price", 0.0004, "$0.0004"),
        ("revenue_eur", 1200, "1,200"),
        ("price_cents", 1200, "1,200"),
        ("time_spent", 1200, "1,200"),
        ("high_revenue_customers", 1200, "1,200"),
        ("revenue_growth_pct", 12.5, "12.5%"),
        ("discount_pct", 0.15, "0.15"),
        ("conversion_rate", 12.5, "12.5"),
        ("x", None, "—"),
        ("x", "", "(empty)"),
        ("x", True, "yes"),
        ("x", ["Trailers", "Commentaries"], "Trailers, Commentaries"),
        ("x", {"城市": [1, None]}, '{"城市": [1, null]}'),
        ("x", timedelta(days=2, hours=3, seconds=5), "2 d 3 h 5 s"),
        ("x", timedelta(milliseconds=-250), "-0.25 s"),
        ("x", b"\x01\xff", "\\x01ff"),
        ("x", bytes(2000), "(binary, 2,000 bytes)"),
        ("day", "2024-03-01 00:00:00", "2024-03-01"),
        ("month", datetime(2024, 3, 1, tzinfo=UTC), "2024-03"),
        ("month", date(2024, 3, 2), "2024-03-02"),
    ],
)
def test_values_read_as_people_expect(column, value, shown):
    assert format_value(value, column, DOLLARS) == shown


def test_money_has_no_sign_unless_the_team_has_a_currency():
    assert format_value(1234.5, "revenue", Style()) == "1,234.50"


@pytest.mark.parametrize(
    ("where", "currency"),
    [("currency = 'EUR'", None), ("o.ccy IN ('JPY')", None), ("currency = 'usd'", "USD"), ("a = 'b'", "USD")],
)
def test_rows_chosen_by_another_currency_are_not_in_the_teams(where, currency):
    result = result_of("revenue", [[5]], f"SELECT SUM(total) AS revenue FROM orders o WHERE {where}")
    assert DOLLARS.for_result(result).currency == currency


def test_numbers_follow_the_language():
    assert format_value(-1234.5, "revenue", Style("de", "EUR")) == "-1.234,50\xa0€"
    assert format_short(1_234_567, "plain", Style("zh")) == "123万"
    assert format_short(999_999, "money", DOLLARS) == "$1M"
    assert format_number(1234.5, Style("no such language")) == "1,234.5"


def test_a_column_shares_its_decimals():
    assert format_column([1.5, 20, 3.25], "x", Style()) == ["1.50", "20.00", "3.25"]
    assert format_column([10 / 3, 123.4375], "x", Style()) == ["3.33", "123.44"]


def test_midnight_stays_where_other_rows_have_times():
    moments = [datetime(2024, 3, 1), datetime(2024, 3, 1, 9, 30)]
    assert format_column(moments, "at", Style()) == ["2024-03-01 00:00:00", "2024-03-01 09:30:00"]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.floats(-1e300, 1e300) | st.decimals(allow_nan=False, allow_infinity=False), max_size=4))
def test_a_shown_number_is_close_to_its_value_and_so_never_zero(values):
    for value, shown in zip(values, format_column(values, "x", Style()), strict=True):
        assert abs(Decimal(shown.replace(",", "")) - Decimal(value)) <= abs(Decimal(value)) * Decimal("0.02")


@settings(derandomize=True, deadline=None, database=None)
@given(st.one_of(CELLS))
def test_any_value_fits_strict_json(value):
    plain = plain_value(value)
    assert json.loads(json.dumps(plain, allow_nan=False)) == plain


def test_json_keeps_decimals_exact():
    values = [Decimal("450.58"), Decimal(10**20 + 1), Decimal("12345678901234567.89")]
    assert plain_value(values) == [450.58, 10**20 + 1, "12345678901234567.89"]
