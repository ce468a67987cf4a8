"""A tiny shop, and a gold set over it made of the real parts."""

import sqlite3
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from datetime import date

from agent.answer import Answer, Draft, Part
from agent.gold.gold_set import GoldSet, VerifiedQuery
from agent.history import History
from agent.knowledge.embedding import make_embedder
from agent.knowledge.search import Knowledge
from agent.periods import Calendar
from agent.question import Question, new_id
from agent.store.database import Store
from agent.warehouse.gate import Warehouse
from agent.warehouse.rules import PolicyRules

TODAY = date(2025, 6, 15)
SCHEMA = """
CREATE TABLE customers (id integer PRIMARY KEY, name text, email text, state text);
CREATE TABLE invoices (
    id integer PRIMARY KEY, customer_id integer, country text, city text, status text,
    day date, paid_at timestamp, total numeric
);
CREATE TABLE salaries (id integer PRIMARY KEY, amount integer);
INSERT INTO customers VALUES
    (1, 'Ada', 'ada@example.com', 'Georgia'), (2, 'Bo', 'bo@example.com', 'ME'),
    (3, 'Cy', 'cy@example.com', 'OH');
INSERT INTO invoices VALUES
    (1, 1, 'Canada', 'Toronto', 'paid', '2024-03-01', '2024-03-01 10:00:00', 10),
    (2, 2, 'Canada', 'Ottawa', 'paid', '2024-12-31', '2024-12-31 10:00:00', 20),
    (3, 3, 'France', 'Paris', 'paid', '2024-05-05', '2024-05-05 10:00:00', 7),
    (4, 1, 'France', 'Lyon', 'void', '2023-05-05', NULL, 100),
    (5, 2, 'Côte d''Ivoire', 'Abidjan', 'paid', '2024-07-01', NULL, 3),
    (6, 3, 'Georgia', 'Tbilisi', 'paid', '2025-05-20', NULL, 4),
    (7, 3, 'Chad', 'Love Me', 'paid', '2025-05-21', NULL, 5),
    (8, 3, 'CHAD', 'Love Me Please', 'paid', '2025-05-22', NULL, 6),
    (9, 3, 'United States', 'St. Louis', 'paid', '2025-06-01', NULL, 8);
INSERT INTO salaries VALUES (1, 50);
"""
IN_2024 = "day >= '2024-01-01' AND day < '2025-01-01'"
TOTAL = "SELECT SUM(total) AS revenue FROM invoices"
REVENUE = VerifiedQuery(
    "Revenue for Canada in 2024",
    f"{TOTAL} WHERE country = 'Canada' AND {IN_2024}",
    "Revenue for Canada in 2024 was {revenue}.",
)
TOP = VerifiedQuery(
    "Top 2 customers by spend",
    "SELECT c.name, ROUND(SUM(i.total), 2) AS spend FROM customers c JOIN invoices i ON i.customer_id = c.id "
    "GROUP BY 1 ORDER BY 2 DESC LIMIT 2",
    "{name} leads the top two with {spend}.",
)
RULES = PolicyRules.model_validate(
    {
        "hidden": ["salaries"],
        "groups": [
            {"name": "france", "members": ["UFRANCE"], "rows": {"invoices": "country = 'France'"}},
            {"name": "all", "members": ["UALL"], "reveal": ["salaries"], "rows": {"invoices": "true"}},
        ],
    }
)


def make_database(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(SCHEMA)
    return f"sqlite:///{path}"


@dataclass
class Shop:
    store: Store
    warehouse: Warehouse
    knowledge: Knowledge
    gold: GoldSet

    def access(self, user=""):
        return self.warehouse.access(frozenset({user} - {""}))

    async def verify(self, question, sql, headline=""):
        await self.gold.add_verified([VerifiedQuery(question, sql, headline, asked_on=TODAY)])

    async def replay(self, text, user="", today=TODAY):
        return await self.gold.replay(text, self.access(user), today)

    async def rows(self, text, user="", today=TODAY):
        replay = await self.replay(text, user, today)
        return replay and list((await self.warehouse.run(replay.draft.sql, self.access(user))).rows)

    async def answer(self, question, *queries, user="", **details):
        """An answer as the analyst would have given and saved it."""
        results = [await self.warehouse.run(sql, self.access(user)) for sql in queries]
        parts = tuple(Part(Draft(result.sql), result, "") for result in results)
        groups = frozenset().union(*(result.groups for result in results))
        details = {"status": "answered" if parts else "failed", "text": "It was 42.", "asker": user} | details
        answer = Answer(new_id(), question=question, parts=parts, groups=groups, **details)
        await History(self.store, keep_days=30).save(Question(question), answer, None, [], 1)
        return answer


@asynccontextmanager
async def open_shop(warehouse_url, store_url, rules=None):
    store, warehouse = Store(store_url), Warehouse(warehouse_url, rules or PolicyRules())
    knowledge = Knowledge(store, warehouse, make_embedder("off", None, None))
    try:
        await store.migrate()
        await warehouse.refresh()
        await knowledge.prepare()
        yield Shop(store, warehouse, knowledge, GoldSet(store, warehouse, knowledge, Calendar()))
    finally:
        for part in (knowledge, warehouse, store):
            await part.close()
