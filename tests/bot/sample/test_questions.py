import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import date

import pytest
import sqlalchemy as sa

from agent.periods import Calendar
from agent.present.charts import plan_chart
from agent.present.numbers import Style
from agent.question import Asker, Question
from agent.team import Team
from bot.sample.shop import CURRENCY, FIRST_QUESTION, make_shop, teach, verified_questions
from bot.settings import Settings
from bot.wiring import open_tally

TODAY = date(2025, 8, 14)


@dataclass(frozen=True)
class Visitor(Asker):
    day: date = TODAY

    def today(self):
        return self.day


@asynccontextmanager
async def shop_on(day, folder):
    url = make_shop(folder, day)
    settings = Settings(warehouse_url=url, home=folder, embedding_model="off", questions_per_minute=10_000)
    async with open_tally(settings, Team(currency=CURRENCY), lasting=False) as tally:
        await teach(tally, day)
        await tally.prepare()
        yield tally


@pytest.fixture
async def tally(tmp_path_factory):
    async with shop_on(TODAY, tmp_path_factory.getbasetemp() / "taught-shop") as tally:
        yield tally


async def ask(tally, text, day=TODAY):
    answer = await tally.analyst.answer(Question(text, Visitor(day=day)))
    assert (answer.status, answer.verified) == ("answered", True), (text, answer.text)
    return answer


def rows_of(tally, table):
    with closing(sqlite3.connect(sa.make_url(tally.settings.warehouse_url).database)) as db:
        db.row_factory = sqlite3.Row
        return db.execute(f"SELECT * FROM {table}").fetchall()


@pytest.mark.parametrize("day", [date(2024, 1, 1), date(2024, 2, 29), date(2025, 1, 2)], ids=str)
async def test_every_question_replays_with_its_headline_its_chart_and_no_false_note(day, tmp_path):
    async with shop_on(day, tmp_path) as tally:
        for query in verified_questions(Calendar(), day):
            (part,) = (await ask(tally, query.question, day)).parts
            plan = plan_chart(part, Style(currency=CURRENCY))
            assert (plan and plan.kind) == query.chart, query.question
            assert max(re.split(r"\{.*?\}|\.$", query.headline), key=len) in part.headline
            # These three run up to today, and are told so.
            unfinished = (
                query.question in ("Revenue by year", "Revenue by month") or "per day" in query.question
            )
            assert len(part.notes) <= unfinished, (query.question, part.notes)
            assert part.last_period_incomplete == bool(part.notes), query.question


async def test_every_value_number_and_period_is_a_slot_that_keeps_the_headline(tally):
    swaps = {
        r"(in the )?last (\d+ \w+|year|quarter|month|week)": "in Q2 2024",
        r"Canada|Germany|France|Japan": "Spain",
        r"Tea": "Syrups",
        r"Gooseneck Kettle": "Milk Frother",
        r"\b(5|10)\b": "3",
    }
    access = tally.warehouse.access(frozenset())
    for query in verified_questions(Calendar(), TODAY):
        text = query.question
        for old, new in swaps.items():
            text = re.sub(old, new, text)
        replay = await tally.gold.replay(text, access, TODAY)
        assert replay and replay.draft.headline, text
        assert (replay.draft.sql.strip() == query.sql.strip()) == (text == query.question)


async def test_revenue_agrees_with_adding_up_the_items(tally):
    countries = {customer["id"]: customer["country"] for customer in rows_of(tally, "customers")}
    orders = {order["id"]: order for order in rows_of(tally, "orders") if order["status"] != "cancelled"}
    by_month, french = defaultdict(float), 0
    for item in rows_of(tally, "order_items"):
        if order := orders.get(item["order_id"]):
            by_month[order["ordered_on"][:7]] += item["amount"]
            if countries[order["customer_id"]] == "France" and order["ordered_on"].startswith("2024"):
                french += item["amount"]

    answer = await ask(tally, "hey whats revenue for france last year pls")
    assert answer.parts[0].result.rows == ((pytest.approx(french),),)
    assert "France" in answer.text and f"${french:,.2f}" in answer.text
    twelve = {month: amount for month, amount in by_month.items() if "2024-08" <= month <= "2025-07"}
    assert dict((await ask(tally, FIRST_QUESTION)).parts[0].result.rows) == pytest.approx(twelve)


async def test_rankings_agree_with_counting(tally):
    names = {product["id"]: product["name"] for product in rows_of(tally, "products")}
    orders = rows_of(tally, "orders")
    sold = {o["id"] for o in orders if o["status"] != "cancelled" and o["ordered_on"].startswith("2023-03")}
    revenue = Counter()
    for item in rows_of(tally, "order_items"):
        revenue[names[item["product_id"]]] += item["amount"] * (item["order_id"] in sold)

    top = (await ask(tally, "top three products by revenue in March 2023")).parts[0].result.rows
    assert list(top) == [(name, pytest.approx(amount)) for name, amount in revenue.most_common(3)]
    channels = Counter(order["channel"] for order in orders if order["ordered_on"].startswith("2025-07"))
    assert dict((await ask(tally, "Orders by channel last month")).parts[0].result.rows) == channels


async def test_what_was_taught_on_new_years_eve_is_right_the_next_day_and_is_not_added_again(tmp_path):
    async with shop_on(date(2022, 12, 31), tmp_path) as tally:
        taught = await tally.gold.entries()
    day = date(2023, 1, 1)
    async with shop_on(day, tmp_path) as tally:
        assert await tally.gold.entries() == taught
        this_year = await ask(tally, "How many orders this year?", day)
        last_month = await ask(tally, "What was revenue last month?", day)

    orders = rows_of(tally, "orders")
    december = [o["total"] for o in orders if o["ordered_on"][:7] == "2022-12" and o["status"] != "cancelled"]
    assert this_year.parts[0].result.rows == ((sum(o["ordered_on"] == str(day) for o in orders),),)
    assert last_month.parts[0].result.rows == ((pytest.approx(sum(december)),),)


async def test_the_warehouse_reads_the_comments(tally):
    tables = tally.warehouse.catalog.tables
    assert len(tables) == 7 and all(table.comment for table in tables.values())
    comments = {column.name: column.comment for column in tables["main.orders"].columns}
    assert (comments["id"], comments["status"]) == ("", "Cancelled orders are not revenue")
