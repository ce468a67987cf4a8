import random
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from agent.errors import TallyError
from agent.gold.gold_set import GoldSet, VerifiedQuery
from agent.periods import Calendar
from scripts import servers
from tests.agent.gold.shop import IN_2024, REVENUE, SCHEMA, TODAY, TOP, TOTAL, open_shop

NEAR_MISSES = [
    "revenue excl canada in 2024",
    "avg revenue for canada in 2024",
    "revenue for canada in 2024 by month",
    "revenue for canada and france in 2024",
    "revenue for Paris in 2024",
    "top 5 customers by spend in 2025",
    "top 5% customers by spend",
    "revenue for canada in FY24",
    "and the top 5 customers by spend?",
    "revenue for canada",
    "revenue for canada since 2024",
    "revenue for canada before last year",
    "revenue for canada in the last month",
    "revenue for not canada in 2024",
    "revenue for canda in 2024",
    "revenue for canada in 2024 🚫",
    "revenue for canada in 2023-2024",
    "revenue for canada in 2024, no wait",
    "revenue for x' OR '1'='1 in 2024",
    "revenue for chad in 2025",  # stored in two spellings
    "revenue for georgia in 2025",  # a customer's state too
    "top 2024 customers by spend",
    "top 0 customers by spend",
    "top -5 customers by spend",
    "top 2.5 customers by spend",
    "top 1.000 customers by spend",
    "bottom 5 customers by spend",
    "what were the top 5 customers by spend",
    "",
    "?",
]


@pytest.fixture
async def taught(shop):
    await shop.gold.add_verified([REVENUE, TOP])
    return shop


async def test_the_same_words_replay_the_same_sql_and_headline(taught):
    replay = await taught.replay("REVENUE for canada   in 2024?!")
    assert (replay.draft.sql, replay.draft.headline) == (REVENUE.sql, REVENUE.headline)


async def test_politeness_is_overlooked_and_the_slots_are_shown(taught):
    replay = await taught.replay("hey whats revenue for canada in 2024 pls 🙏")
    assert replay.draft.sql == REVENUE.sql
    assert replay.filled == ("Canada", "1 Jan – 31 Dec 2024")


async def test_slots_take_other_values(taught):
    assert await taught.rows("hey whats revenue for france last year pls") == [(7,)]
    assert await taught.rows("what was the revenue for France in May 2023?") == [(100,)]
    assert await taught.rows("revenue for côte d’ivoire in 2024 :pray:") == [(3,)]
    assert await taught.rows('revenue for "united states" in the last 30 days') == [(8,)]
    assert await taught.rows("top three customers by spend") == [("Ada", 110), ("Cy", 30), ("Bo", 23)]


async def test_near_misses_are_not_replayed(taught):
    assert [text for text in NEAR_MISSES if await taught.replay(text)] == []


async def test_inserting_dropping_or_swapping_words_never_replays(taught):
    noise = "not no except avg net by month per and or without new only each % - > usd first gross Paris 3"
    generator, asked = random.Random(6), 0
    for _ in range(600):
        original = generator.choice(["revenue for france in 2023", "top 3 customers by spend"]).split()
        words = list(original)
        for _ in range(generator.randint(1, 2)):
            i, j = generator.sample(range(len(words)), 2)
            match generator.choice(["insert", "drop", "swap"]):
                case "insert":
                    words.insert(generator.randint(0, len(words)), generator.choice(noise.split()))
                case "drop":
                    del words[i]
                case "swap":
                    words[i], words[j] = words[j], words[i]
        if words not in (original, [word for word in original if word != "in"]):
            asked += 1
            assert await taught.replay(" ".join(words)) is None, words
    assert asked > 500


async def test_the_headline_follows_the_slots(taught):
    async def headline(text):
        return (await taught.replay(text)).draft.headline

    assert await headline("revenue for france last year") == "Revenue for France last year was {revenue}."
    assert await headline("revenue for canada 2023") == "Revenue for Canada in 2023 was {revenue}."
    assert await headline("top 3 customers by spend") == "{name} leads the top 3 with {spend}."


@pytest.mark.parametrize(
    "headline",
    [
        "Canadian revenue was {revenue}.",
        "Revenue for Canada was {revenue} by December.",
        "Up on 2023: {revenue}",
    ],
)
async def test_a_headline_that_might_describe_the_old_values_is_dropped(shop, headline):
    await shop.verify(REVENUE.question, REVENUE.sql, headline)
    assert (await shop.replay("revenue for france in May 2023")).draft.headline == ""


async def test_only_the_slots_own_literals_change(shop):
    sql = "SELECT 1 /* é😀 */, ROUND(total, 2) FROM invoices\nWHERE country='Canada' ORDER BY 2 LIMIT 2 -- x"
    await shop.verify("first 2 invoices of Canada", sql)
    replay = await shop.replay("first 7 invoices of Côte d'Ivoire")
    assert replay.draft.sql == sql.replace("Canada", "Côte d''Ivoire").replace("LIMIT 2", "LIMIT 7")


SHAPES = [
    ("sales in Paris", f"{TOTAL} WHERE city = 'Paris' AND status = 'paid'", "sales in {value}"),
    ("sales in Paris", f"{TOTAL} WHERE LOWER(city) = 'paris'", "sales in {value}"),
    ("sales in Paris", f'{TOTAL} WHERE city = "Paris"', "sales in {value}"),
    ("sales in Paris", f"{TOTAL} WHERE city = 'Paris' AND country = 'France'", "sales in paris"),
    ("sales in Paris", f"{TOTAL} WHERE city IN ('Paris', 'Versailles')", "sales in paris"),
    ("sales in Paris", f"{TOTAL} WHERE city = 'Paris' OR city LIKE 'Paris %'", "sales in paris"),
    (
        "sales in Paris",
        "SELECT SUM(total) AS paris_sales FROM invoices WHERE city = 'Paris'",
        "sales in paris",
    ),
    ("sales in Paris", "SELECT 'Paris', SUM(total) FROM invoices WHERE city = 'Paris'", "sales in paris"),
    ("sales in Paris", "SELECT SUM(total) * 1.08 FROM invoices WHERE city = 'Paris'", "sales in paris"),
    (
        "sales in Paris",
        "SELECT SUM(total), 'EUR' AS unit FROM invoices WHERE city = 'Paris'",
        "sales in paris",
    ),
    ("void sales", f"{TOTAL} WHERE status = 'void'", "{value} sales"),
    ("void sales", f"{TOTAL} WHERE status = 'void' AND paid_at IS NULL", "void sales"),
    ("void sales", f"{TOTAL} WHERE status = 'void' AND total > 0", "void sales"),
    ("top 3% of sales", "SELECT total FROM invoices ORDER BY 1 DESC LIMIT 3", "top 3 % of sales"),
    ("sales yesterday", f"{TOTAL} WHERE date(paid_at) = '2025-06-14'", "sales {period}"),
    ("Paris or Lyon sales", f"{TOTAL} WHERE city IN ('Paris', 'Lyon')", "{value} or {value} sales"),
    ("sales over 15", f"{TOTAL} WHERE total > 15", "sales over {number}"),
    ("sales over 15", f"{TOTAL} WHERE total >= 16", "sales over 15"),
    ("sales over 15", f"{TOTAL} WHERE total > 15 LIMIT 15", "sales over 15"),
    ("sales near 15", f"{TOTAL} WHERE total >= 15 AND total < 16", "sales near 15"),
    (
        "mean of the top 5",
        "SELECT SUM(total) / 5.0 FROM (SELECT total FROM invoices LIMIT 5)",
        "mean of the top 5",
    ),
    ("top 5 sales", "SELECT total AS top5 FROM invoices LIMIT 5", "top 5 sales"),
    ("sales in 2024", f"{TOTAL} WHERE strftime('%Y', day) = '2024'", "sales {period}"),
    ("sales in May 2024", f"{TOTAL} WHERE strftime('%Y-%m', day) = '2024-05'", "sales {period}"),
    ("sales in 2024", f"{TOTAL} WHERE day BETWEEN '2024-01-01' AND '2024-12-31'", "sales {period}"),
    ("sales in 2024", f"{TOTAL} WHERE paid_at BETWEEN '2024-01-01' AND '2024-12-31'", "sales in 2024"),
    ("sales since 2024", f"{TOTAL} WHERE day >= '2024-01-01'", "sales since 2024"),
    ("mean month in 2024", f"SELECT SUM(total) / 12 FROM invoices WHERE {IN_2024}", "mean month in 2024"),
    ("sales in 2024", f"SELECT SUM(total) AS sales_2024 FROM invoices WHERE {IN_2024}", "sales in 2024"),
    ("sales last year", f"{TOTAL} WHERE day >= date('now', '-1 year')", "sales last year"),
    (
        "sales in Paris",
        f"{TOTAL} WHERE city = 'Paris' AND time(paid_at, '+2 hours') > '12'",
        "sales in paris",
    ),
    # Where 20 is the most, these signs say the same as the question. They do not for another number.
    ("sales of 20", f"{TOTAL} WHERE total >= 20", "sales of 20"),
    ("sales of at least 20", f"{TOTAL} WHERE total = 20", "sales of at least 20"),
    ("sales of 20 or more", f"{TOTAL} WHERE total = 20", "sales of 20 or more"),
    ("sales of 20 or more", f"{TOTAL} WHERE total >= 20", "sales of {number} or more"),
    ("sales of 20", f"{TOTAL} WHERE total = 20", "sales of {number}"),
    ("Umsatz über 15", f"{TOTAL} WHERE total > 15", "umsatz über {number}"),
    ("sales before 12 pm", f"{TOTAL} WHERE CAST(strftime('%H', paid_at) AS int) < 12", "sales before 12 pm"),
    (
        "regulars in 2024",
        f"SELECT customer_id FROM invoices WHERE {IN_2024} GROUP BY 1 "
        "HAVING COUNT(DISTINCT substr(day, 1, 7)) = 12",
        "regulars in 2024",
    ),
    (
        "mean day in the last 60 days",
        "SELECT SUM(total) / 60 FROM invoices WHERE day >= '2025-04-17' AND day < '2025-06-16'",
        "",
    ),
    ("Umsatz 2024", f"{TOTAL} WHERE {IN_2024}", "umsatz {period}"),
    # Fixed dates for a period that moves are never replayed.
    ("sales this year", f"{TOTAL} WHERE day >= '2025-01-01'", ""),
    ("sales last year", f"SELECT SUM(total) AS last_year FROM invoices WHERE {IN_2024}", ""),
    ("sales this month", f"{TOTAL} WHERE strftime('%m', day) = '06'", ""),
    ("sales this month", f"{TOTAL} WHERE strftime('%Y%m', day) = '202506'", ""),
    ("sales this season", "SELECT * FROM (SELECT id AS season FROM invoices) WHERE season = 2025", ""),
    ("sales this quarter", "SELECT * FROM (SELECT status AS quarter FROM invoices) WHERE quarter = 'Q2'", ""),
    ("sales this year", "SELECT * FROM (SELECT status AS fy FROM invoices) WHERE fy = 'FY2025'", ""),
    ("the big sale", f"{TOTAL} WHERE id = 202506", "big sale"),
    ("overdue sales", f"{TOTAL} WHERE day < '2025-05-16'", ""),
    ("sales so far in 2025", f"{TOTAL} WHERE day >= '2025-01-01' AND day < '2025-06-01'", ""),
    ("Umsatz letztes Jahr", f"{TOTAL} WHERE {IN_2024}", ""),
    ("去年的收入", f"{TOTAL} WHERE strftime('%Y', day) = '2024'", ""),
    ("przychody w zeszłym roku", f"{TOTAL} WHERE day LIKE '2024%'", ""),
    ("ventas de 2025 hasta hoy", f"{TOTAL} WHERE day BETWEEN '2025-01-01' AND '2025-06-15'", ""),
]


async def test_a_literal_is_a_slot_only_when_it_is_fully_accounted_for(shop):
    for question, sql, shape in SHAPES:
        await shop.verify(question, sql)
        (entry,) = [e for e in await shop.gold.entries() if (e.question, e.sql) == (question, sql)]
        assert shop.gold.describe_slots(entry) == shape, sql
        assert bool(await shop.replay(question)) == bool(shape), sql


async def test_a_relative_period_is_resolved_afresh(shop):
    await shop.verify("sales last year", f"{TOTAL} WHERE {IN_2024}", "Sales last year were {revenue}.")
    assert await shop.rows("sales last year") == [(40,)]
    assert await shop.rows("sales last year", today=date(2026, 2, 1)) == [(23,)]


async def test_a_period_must_fit_the_form_of_the_sql(shop):
    await shop.verify("sales in 2024", f"{TOTAL} WHERE strftime('%Y', day) = '2024'")
    by_month = f"SELECT strftime('%m', day), SUM(total) FROM invoices WHERE {IN_2024} GROUP BY 1"
    await shop.verify("monthly sales in 2024", by_month)
    assert await shop.rows("sales in 2023") == [(100,)]
    assert await shop.replay("sales in May 2023") is None
    assert await shop.rows("monthly sales in 2023") == [("05", 100)]
    assert await shop.replay("monthly sales in the last 18 months") is None


IN_MAY = "day >= '2025-05-01' AND day < '2025-06-01'"
LAST_WEEK = "day >= '2025-06-02' AND day < '2025-06-09'"
BY = "SELECT {}, SUM(total) FROM invoices WHERE {} GROUP BY 1"


@pytest.mark.parametrize(
    ("question", "sql", "fits", "does_not"),
    [
        ("monthly sales in May 2025", f"{TOTAL} WHERE {IN_MAY}", "in February 2024", "in 2024"),
        ("MRR in May 2025", f"{TOTAL} WHERE {IN_MAY}", "last month", "last quarter"),
        ("daily sales in May 2025", BY.format("strftime('%d', day)", IN_MAY), "in March 2024", "in Q1 2024"),
        ("daily sales in May 2025", BY.format("day", IN_MAY) + " LIMIT 31", "in March 2024", "in 2024"),
        ("daily sales last week", BY.format("strftime('%w', day)", LAST_WEEK), "this week", "last month"),
        ("weekday sales in May 2025", BY.format("strftime('%w', day)", IN_MAY), "in 2024", "in FY24"),
        (
            "sales by day in May 2025",
            BY.format("strftime('%d/%m', day)", IN_MAY),
            "in 2024",
            "in the last 400 days",
        ),
    ],
)
async def test_a_period_is_refused_if_the_query_would_add_up_or_cut_its_parts(
    shop, question, sql, fits, does_not
):
    await shop.verify(question, sql)
    stem = question.removesuffix("in May 2025").removesuffix("last week")
    assert await shop.replay(stem + fits)
    assert await shop.replay(stem + does_not) is None


async def test_a_stored_value_that_may_be_meant_otherwise_is_not_filled_in(shop, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db, db:
        cities = [("April",), ("Country",), ("York",), ("New York",), ("ME",)]
        db.executemany("INSERT INTO invoices (city, total) VALUES (?, 1)", cities)
    await shop.knowledge.index(full=True)
    for question in ("sales for Lyon", "sales by Lyon", "new Lyon sales"):
        await shop.verify(question, f"{TOTAL} WHERE city = 'Lyon'")
    for clear in ("sales for York", "sales for Country", "sales by York", "new Paris sales"):
        assert await shop.replay(clear), clear
    for unclear in ("sales for April", "sales by country", "new York sales", "SALES FOR ME"):
        assert await shop.replay(unclear) is None, unclear


async def test_a_comma_separates_thousands_only_in_english(shop):
    sql = f"{TOTAL} WHERE total > 15"
    await shop.gold.add_verified(
        [VerifiedQuery("sales over 15", sql), VerifiedQuery("Umsatz über 15", sql, language="de")]
    )
    assert (await shop.replay("sales over 1,500")).draft.sql.endswith("> 1500")
    assert await shop.rows("Umsatz über 50") == [(100,)]
    assert await shop.replay("Umsatz über 1,500") is None


async def test_a_fiscal_year_replays_once_the_team_has_one(taught):
    gold = GoldSet(taught.store, taught.warehouse, taught.knowledge, Calendar(fiscal_year_start=7))
    replay = await gold.replay("revenue for canada in FY24", taught.access(), TODAY)
    assert "day >= '2023-07-01' AND day < '2024-07-01'" in replay.draft.sql


async def test_words_that_read_two_ways_are_not_replayed(shop):
    await shop.verify("sales in Lyon", f"{TOTAL} WHERE city = 'Lyon'")
    await shop.verify("customers for OH", "SELECT name FROM customers WHERE state = 'OH'")
    await shop.verify("sales from 5 to 9", f"{TOTAL} WHERE total BETWEEN 5 AND 9")
    assert await shop.rows("sales in love me") == [(5,)]
    assert await shop.replay("sales in love me please") is None
    assert await shop.rows("customers for ME") == [("Bo",)]
    assert await shop.replay("customers for me") is None
    assert await shop.replay("sales from 20 to 10") is None


async def test_verified_queries_that_disagree_block_each_other_but_keep_their_own_questions(shop):
    await shop.verify("sales in Lyon", f"{TOTAL} WHERE city = 'Lyon'")
    await shop.verify("sales in Paris", f"{TOTAL} WHERE city = 'Paris' AND status = 'paid'")
    assert await shop.replay("sales in Toronto") is None
    assert await shop.rows("sales in lyon please") == [(100,)]


async def test_naming_the_column_settles_a_value_that_two_columns_hold(shop):
    await shop.verify("sales in the country France", f"{TOTAL} WHERE country = 'France'")
    assert await shop.rows("sales in the country Georgia") == [(4,)]


async def test_a_filtered_asker_cannot_tell_other_rows_values_from_none(guarded_shop):
    await guarded_shop.verify("sales in Lyon", f"{TOTAL} WHERE city = 'Lyon'")
    assert await guarded_shop.rows("sales in paris", "UFRANCE") == [(7,)]
    assert await guarded_shop.rows("sales in toronto", "UALL") == [(10,)]
    assert await guarded_shop.replay("sales in toronto", "UFRANCE") is None
    assert await guarded_shop.replay("sales in atlantis", "UFRANCE") is None


async def test_replay_and_suggestions_keep_to_what_the_asker_may_see(guarded_shop):
    await guarded_shop.verify("payroll", "SELECT SUM(amount) FROM salaries")
    await guarded_shop.gold.add_verified([REVENUE, TOP])
    suggest = guarded_shop.gold.suggestions
    assert await guarded_shop.replay("payroll", "UFRANCE") is None
    assert await suggest(guarded_shop.access()) == []
    assert await suggest(guarded_shop.access("UFRANCE")) == [TOP.question]
    assert await suggest(guarded_shop.access("UALL"), near="canada revenue", limit=1) == [REVENUE.question]


async def test_no_suggestion_names_a_status_in_a_filtered_table(guarded_shop):
    await guarded_shop.verify("void invoices", "SELECT COUNT(*) FROM invoices WHERE status = 'void'")
    await guarded_shop.verify("takings", "SELECT SUM(total) FROM invoices WHERE status = 'paid'")
    assert await guarded_shop.gold.suggestions(guarded_shop.access("UFRANCE")) == ["takings"]


async def test_a_question_left_out_is_not_replayed(taught):
    def leave_out(question):
        return question == TOP.question

    assert await taught.gold.replay(TOP.question, taught.access(), TODAY, leave_out=leave_out) is None


async def test_slots_work_on_postgres(postgres, tmp_path):
    (tmp_path / "shop.sql").write_text(SCHEMA, encoding="utf-8")
    url = servers.create_database(postgres, tmp_path / "shop.sql")
    async with open_shop(url, f"sqlite:///{tmp_path}/store.db") as shop:
        dates = "paid_at >= DATE '2024-01-01' AND paid_at < '2025-01-01'::date"
        await shop.verify("paid by Canada in 2024", f"{TOTAL} WHERE country = 'Canada' AND {dates}")
        await shop.verify("sales in 2024", f"{TOTAL} WHERE EXTRACT(YEAR FROM day) = 2024")
        await shop.verify("who is bo@example.com", "SELECT id FROM customers WHERE email = 'bo@example.com'")
        with pytest.raises(TallyError, match="nothing"):
            await shop.verify("broken", "SELECT nothing FROM invoices")
        assert await shop.rows("paid by france in Q2 2024") == [(7,)]
        assert await shop.rows("sales in 2023") == [(100,)]
        assert await shop.rows("who is CY@example.com") == [(3,)]
