"""A small warehouse with something of everything, and Tally's knowledge of it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from agent.gold.homes import address_of
from agent.knowledge.search import Knowledge
from agent.knowledge.words import digest
from agent.store.database import Store
from agent.store.gold import gold
from agent.warehouse.gate import Warehouse

SHOP = """
CREATE TABLE artists (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, company TEXT, country TEXT, city TEXT, email TEXT, remark TEXT,
    password_hash TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), artist_id INTEGER, buyer INTEGER,
    status TEXT, region TEXT, total NUMERIC, ordered_on TEXT);
CREATE TABLE salaries (id INTEGER PRIMARY KEY, artist_id INTEGER REFERENCES artists (id), pay_band TEXT);
INSERT INTO artists (name) VALUES ('Led Zeppelin'), ('Motörhead'), ('The Who'), ('Total'), ('It'), ('周杰伦');
INSERT INTO customers VALUES
    (1, 'Acme ', 'USA', 'São Paulo', 'ann@example.com', 'write to canary@example.org', 'canary-hash'),
    (2, 'O''Neil & Sons', 'Germany', 'New York', 'bob@example.com', '+1 (415) 555-0199', 'canary-hash');
INSERT INTO orders VALUES
    (1, 1, 1, 1, 'ON_HOLD', 'north', 10, '2024-01-05'),
    (2, 2, 2, 2, 'SHIPPED', 'Southmarch', 20, '2024-02-05');
INSERT INTO salaries VALUES (1, 1, 'Platinum');
"""


def run_script(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def many_tables(count=150):
    return "".join(
        f"CREATE TABLE sensor_{n} (reading_{n} REAL, voltage_{n} REAL, humidity_{n} REAL, pressure_{n} REAL);"
        for n in range(count)
    )


@dataclass
class Shop:
    path: Path
    store: Store
    warehouse: Warehouse
    knowledge: Knowledge

    def access(self, *members):
        return self.warehouse.access(frozenset(members))

    def change(self, script):
        run_script(self.path, script)

    async def gather(self, question, *members, **options):
        return await self.knowledge.gather(question, self.access(*members), **options)

    async def verify(self, question, sql, status="verified"):
        async with self.store.write() as db:
            entry = {"question": question, "sql": sql, "status": status}
            await db.execute(
                gold.insert().values(id=question, homes=digest(address_of(self.warehouse)), **entry)
            )
            await self.store.bump_version(db, "gold")

    async def everything_told(self, question, *members):
        """All that any part of the interface says to this asker about a question."""
        knowledge, access = self.knowledge, self.access(*members)
        contexts = [await self.gather(question, *members, budget_characters=size) for size in (600, 20_000)]
        tables = self.warehouse.catalog.tables
        described = await knowledge.describe(list(tables), access)
        told = [
            [(context, context.text) for context in contexts],
            described.partition("Unknown tables")[0],
            await knowledge.search(question, access),
            await knowledge.find_tables(question, access),
            [await knowledge.find_values(word, access) for word in question.split()],
            await knowledge.glossary.terms(access),
            [knowledge.stored_values(key, c.name, access) for key in tables for c in tables[key].columns],
            knowledge.joins(access),
            knowledge.overview(access),
        ]
        return repr(told).lower()
