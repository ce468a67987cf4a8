"""What a review tells the headline and the chart, and what it keeps from the model."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from shutil import copyfile

import pytest
import pytest_asyncio

from agent.checks.joins import fan_out
from agent.checks.review import Subject
from agent.checks.review import review as run_review
from agent.warehouse.result import Result
from tests.agent.checks.record_shop import LAST_DAY
from tests.agent.checks.reviewing import reviewing

FAN_OUT = "SELECT SUM(o.total) FROM orders o JOIN order_lines l ON l.order_id = o.id"
FRENCH_ONLY = {
    "name": "france",
    "members": ["U1"],
    "rows": {"customers": "country = 'France'", "orders": "true"},
}


pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(params=["sqlite", "postgres"], scope="module", loop_scope="module")
async def review(request, shop_url):
    async with reviewing(shop_url(request.param)) as review:
        yield review


@pytest.fixture
def probes(review, monkeypatch):
    """The SQL that reaches the warehouse after the query under review."""
    sent, run = [], review.warehouse.run

    async def recording(sql, access, **options):
        sent.extend([sql] if options else [])
        return await run(sql, access, **options)

    monkeypatch.setattr(review.warehouse, "run", recording)
    return sent


def days(*texts):
    return tuple(text and date.fromisoformat(text) for text in texts)


async def test_dates_are_those_that_the_query_filters_on(review):
    cases = {
        "placed_at >= '2024-03-01' AND placed_at < '2024-04-01'": [days("2024-03-01", "2024-03-31")],
        "'2024-03-01' <= placed_at": [days("2024-03-01", None)],
        "placed_at <= '2024-03-05 23:59:59'": [days(None, "2024-03-05")],
        "DATE(placed_at) > '2024-03-05'": [days("2024-03-06", None)],
        "{year} IN (2023, 2024)": [days("2023-01-01", "2024-12-31")],
        "{year} < 2025": [days(None, "2024-12-31")],
        "{month} = '2024-02' OR {month} = '2025-02'": [
            days("2024-02-01", "2024-02-29"),
            days("2025-02-01", "2025-02-28"),
        ],
        "{month} = '2024-02' OR status = 'void'": [],
        "NOT ({year} = 2024 AND total > 20)": [],
        "total > 2024": [],
    }
    for condition, expected in cases.items():
        assert list((await review(f"SELECT COUNT(*) FROM orders WHERE {condition}")).dates) == expected, (
            condition
        )


async def test_a_month_within_a_year_is_that_month(review):
    is_sqlite = review.warehouse.dialect.name == "sqlite"
    march = "strftime('%m', placed_at) = '03'" if is_sqlite else "EXTRACT(MONTH FROM placed_at) = 3"
    found = await review(f"SELECT COUNT(*) FROM orders WHERE {{year}} = 2024 AND {march}")
    assert found.dates == (days("2024-03-01", "2024-03-31"),)


async def test_a_relative_period_after_the_data_ends_is_no_zero(review):
    is_sqlite = review.warehouse.dialect.name == "sqlite"
    since = "date('now', '-7 days')" if is_sqlite else "CURRENT_DATE - INTERVAL '7 days'"
    today = datetime.now(UTC).date()
    found = await review(f"SELECT COUNT(*) FROM orders WHERE placed_at >= {since}", today=today)
    assert (found.no_data_after, found.dates) == (LAST_DAY, ((today - timedelta(7), None),))


async def test_a_bound_taken_from_the_data_is_resolved(review):
    sql = """WITH e AS (SELECT DATE(MAX(placed_at)) AS last_day FROM orders)
        SELECT COUNT(*) FROM orders, e WHERE placed_at >= e.last_day"""
    assert (await review(sql)).dates == ((LAST_DAY, None),)


async def test_dates_agree_with_the_rows_that_the_warehouse_keeps(review):
    chance, access = random.Random(5), review.warehouse.access()
    for _ in range(25):
        low, high = sorted(date(2024, 2, 1) + timedelta(chance.randrange(600)) for _ in range(2))
        column = chance.choice(["DATE(placed_at)", "placed_at"])
        upper = "<" if column == "placed_at" else chance.choice(["<", "<="])
        rows = (
            f"FROM orders WHERE {column} {chance.choice(['>', '>='])} '{low}' AND {column} {upper} '{high}'"
        )
        sql = f"SELECT MIN(DATE(placed_at)), MAX(DATE(placed_at)) {rows}"
        kept = (await review.warehouse.run(sql, access)).rows[0]
        assert (await review(sql)).dates == (days(*map(str, kept)),), sql


async def test_only_a_series_that_reaches_the_end_of_the_data_is_incomplete(review):
    series = "SELECT {{month}} AS m, SUM(total) FROM orders WHERE {} GROUP BY 1 ORDER BY 1"
    cases = {
        "total > 0": True,
        "customer_id = 7": False,
        "{year} = 2024": False,
        "placed_at < '2024-06-11'": True,
    }
    for condition, expected in cases.items():
        assert (await review(series.format(condition))).last_period_incomplete == expected, condition


async def test_empty_months_are_filled_with_zeros(review):
    rows = "FROM orders WHERE customer_id = 7 AND {year} = 2024 GROUP BY 1 ORDER BY 1"
    filled = (await review(f"SELECT {{month}}, COUNT(*) {rows}")).filled
    assert filled == tuple((f"2024-{month:02}", int(month in (2, 5, 6))) for month in range(1, 13))
    assert (await review(f"SELECT {{month}}, COUNT(*), AVG(total) {rows}")).filled is None


async def test_tie_counts_those_in_first_place(review):
    ranking = "SELECT country, COUNT(*) AS n FROM customers GROUP BY 1 ORDER BY n DESC"
    assert [(await review(ranking + limit, "top")).tie for limit in ("", " LIMIT 1", " LIMIT 4")] == [3, 3, 3]
    assert (await review("SELECT country, amount FROM budgets ORDER BY amount DESC")).tie is None
    assert (await review("SELECT name, country FROM customers ORDER BY country DESC LIMIT 1")).tie is None


async def test_only_sums_and_counts_are_additive(review):
    sql = """WITH t AS (SELECT status, SUM(total) AS a, COUNT(*) AS b, AVG(total) AS c, MAX(total) AS d,
        COUNT(DISTINCT customer_id) AS e, COUNT(DISTINCT id) AS f FROM orders GROUP BY status)
        SELECT status, ROUND(a, 2), b, c, d, e, f, COALESCE(a, 0) - b, a / b, SUM(a) OVER () FROM t"""
    assert (await review(sql)).additive == {1, 2, 6, 7}


async def test_with_no_time_for_probes_keys_alone_flag_a_fan_out(review):
    assert [finding.check for finding in (await review(FAN_OUT, seconds=0)).findings] == ["fan_out"]
    unconfirmed = await review("SELECT COUNT(*) FROM customers WHERE state <> 'CA'", seconds=0)
    assert unconfirmed.findings == ()


async def test_a_broken_check_leaves_the_others_working(review, monkeypatch):
    monkeypatch.setattr(fan_out, "confirm", None)
    found = await review(f"{FAN_OUT} WHERE o.status = 'Paid'")
    assert [finding.check for finding in found.findings] == ["stored_values"]


@pytest.mark.parametrize("rules", [{"strict": True}, {"groups": [FRENCH_ONLY]}], ids=["strict", "filtered"])
async def test_repairs_hold_no_value_that_the_model_may_not_see(shop_url, rules):
    async with reviewing(shop_url("sqlite"), **rules) as review:
        found = await review("SELECT COUNT(*) FROM customers WHERE country = 'FRANCE'", asker="U1")
    (finding,) = found.findings
    assert "customers.country" in finding.repair
    assert "france" not in finding.repair.lower()
    assert found.groups == {group["name"] for group in rules.get("groups", [])}


async def test_probes_see_only_the_askers_rows(shop_url):
    async with reviewing(shop_url("sqlite"), groups=[FRENCH_ONLY]) as review:
        found = await review("SELECT COUNT(*) FROM customers WHERE state <> 'CA'", asker="U1")
    assert "(2 of them)" in found.findings[-1].note


async def test_personal_values_are_in_neither_repair_nor_note(review):
    found = await review("SELECT COUNT(*) FROM customers WHERE TRIM(email) = 'dan@example.com'")
    (finding,) = found.findings
    assert finding.repair
    assert "example" not in f"{finding.repair} {finding.note}".lower()


async def test_a_repair_names_no_hidden_key(shop_url):
    async with reviewing(shop_url("sqlite"), hidden=["customers.rep_id"]) as review:
        found = await review("SELECT COUNT(*) FROM customers c JOIN employees e ON e.id = c.id")
    assert "rep_id" not in repr(found)


async def test_rows_added_since_indexing_are_believed(shop_url, tmp_path):
    path = copyfile(shop_url("sqlite").removeprefix("sqlite:///"), tmp_path / "copy.db")
    in_march = (
        "SELECT COUNT(*) FROM orders WHERE {month} = '2026-03' AND status IN ('held', 'paid') AND total < 0"
    )
    async with reviewing(f"sqlite:///{path}") as review:
        assert (await review(in_march)).no_data_after == LAST_DAY
        with closing(sqlite3.connect(path)) as shop, shop:
            shop.execute("INSERT INTO orders VALUES (9000, 1, '2026-03-31 09:00:00', 'held', 5)")
        found = await review(in_march, today=date(2026, 4, 1))
    assert (found.findings, found.no_data_after) == ((), None)


async def test_a_query_that_takes_exponential_steps_to_follow_is_given_up(shop_url):
    steps = [f"t{n + 1} AS (SELECT SUM(a) + SUM(a) AS b, a + a AS a FROM t{n} GROUP BY a)" for n in range(40)]
    sql = f"WITH t0 AS (SELECT id AS a FROM genres), {', '.join(steps)} SELECT a / 3 FROM t40"
    async with reviewing(shop_url("sqlite")) as review:
        access = review.warehouse.access()
        subject = Subject("", Result(sql, ("a",), ((1,),)), access, LAST_DAY)
        assert (await run_review(subject, review.warehouse, review.knowledge)).findings == ()


async def test_no_probe_is_sent_that_could_not_change_the_verdict(review, probes):
    for sql in [
        "SELECT COUNT(*) FROM customers WHERE LOWER(country) IN ('usa', 'canada') OR city LIKE 'Bo%'",
        "SELECT name FROM employees WHERE id NOT IN (SELECT rep_id FROM customers)",
        "SELECT COUNT(*) AS n FROM customers GROUP BY rep_id ORDER BY n DESC LIMIT 1",
        "SELECT SUM(total) FROM orders GROUP BY {month}",
    ]:
        assert (await review(sql)).findings == ()
        assert probes == [], sql


async def test_a_key_that_proved_unique_spares_later_joins_their_probe(review, probes):
    join = "SELECT SUM(p.amount) FROM raw_payments p JOIN invoices i ON i.invoice_id = p.invoice_id"
    for amount in (5, 15):
        assert (await review(f"{join} WHERE p.amount > {amount}")).findings == ()
    assert len(probes) == 1
    assert "raw_payments" not in probes[0]


async def test_a_probe_carries_only_the_ctes_that_it_needs(review, probes):
    sql = """WITH unrelated AS (SELECT 1 AS n), c AS (SELECT * FROM customers), d AS (SELECT * FROM c)
        SELECT COUNT(*) FROM d WHERE state <> 'CA' UNION ALL SELECT n FROM unrelated"""
    assert [finding.check for finding in (await review(sql)).findings] == ["dropped_nulls"]
    assert "unrelated" not in "".join(probes)


async def test_a_long_query_is_read_to_its_end(review):
    alternatives = " OR ".join(f"id = {number} AND rep_id = 2" for number in range(200))
    countries = ", ".join(["'USA'"] * 200)
    sql = f"SELECT COUNT(*) FROM customers WHERE ({alternatives}) AND country IN ({countries}, 'UK')"
    assert "'United Kingdom'" in (await review(sql)).findings[0].repair


async def test_joined_columns_keep_a_personal_one_from_the_model(shop_url):
    async with reviewing(shop_url("sqlite")) as review:
        found = await review("SELECT COUNT(*) FROM customers WHERE city || email = 'bonnhal@example.com'")
    (finding,) = found.findings
    assert finding.repair
    assert "example" not in f"{finding.repair} {finding.note}".lower()


@pytest.mark.parametrize("review", ["postgres"], indirect=True)
async def test_empty_months_are_labelled_like_the_others(review):
    sql = """SELECT to_char(placed_at, 'Mon YYYY'), COUNT(*) FROM orders WHERE customer_id = 7
        GROUP BY 1 ORDER BY MIN(placed_at)"""
    assert (await review(sql)).filled[:3] == (("Feb 2024", 1), ("Mar 2024", 0), ("Apr 2024", 0))


@pytest.mark.parametrize("review", ["postgres"], indirect=True)
async def test_empty_months_are_filled_where_year_and_month_are_two_columns(review):
    sql = """SELECT {year}, EXTRACT(MONTH FROM placed_at), COUNT(*) FROM orders WHERE customer_id = 7
        GROUP BY 1, 2 ORDER BY 1, 2"""
    assert (await review(sql)).filled[:3] == ((2024, 2, 1), (2024, 3, 0), (2024, 4, 0))
