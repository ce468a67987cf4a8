"""How often every table that a question needs is found, with no model call.

    python -m scripts.bench_retrieval DATA [EMBEDDING_MODEL]

DATA holds spider/, cspider/, beaver/, defog/ and bird-postgres/. A set's schemas go into one PostgreSQL
database, without rows. Then each database of the last two shares one schema with Spider's tables, which all
have rows and are named with and without a prefix. The ranking's weights were chosen on the tuning half of the
questions, and on none of BIRD's. With TALLY_EMBEDDING_BASE_URL set, the embedding model is asked there.
"""

import asyncio
import json
import math
import os
import re
import sqlite3
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

import psycopg

from agent.knowledge.context import Context
from agent.knowledge.embedding import make_embedder
from agent.knowledge.search import Knowledge
from agent.model.prompt import Prompts
from agent.store.database import Store
from agent.warehouse.gate import Warehouse
from bot.settings import Settings
from scripts import servers

DEPTHS = (5, 10, 20)
ROOM = Prompts().room_in(Settings.model_fields["prompt_characters"].default)
PREFIXED, NUMBERED = "{schema}__{name}", "{name}_{number}"


def load_spider(url: str, folder: Path, prefix: str = "") -> None:
    """SQLite's DDL is too loose for PostgreSQL, so names, primary keys and foreign keys are carried over."""
    with psycopg.connect(url, autocommit=True) as db:
        for file in sorted(folder.glob("*.sql")):
            source = sqlite3.connect(":memory:")
            source.executescript(file.read_text())
            schema = prefix + file.stem.lower()
            db.execute(f'CREATE SCHEMA "{schema}"; SET search_path = "{schema}"')
            listing = (
                "SELECT lower(name) FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
            )
            tables = [name for (name,) in source.execute(listing)]
            db.execute(";".join(_create_table(source, table) for table in tables))
            for statement in (statement for table in tables for statement in _foreign_keys(source, table)):
                try:
                    db.execute(statement)
                except psycopg.ProgrammingError:
                    continue  # its target is missing or not unique, or the types differ


def _create_table(source: sqlite3.Connection, table: str) -> str:
    columns = source.execute(
        "SELECT lower(name), lower(type), pk FROM pragma_table_info(?)", [table]
    ).fetchall()
    numeric = ("int", "num", "dec", "real", "float", "double")
    parts = [
        f'"{name}" {"numeric" if any(n in kind for n in numeric) else "text"}' for name, kind, _ in columns
    ]
    key = ", ".join(f'"{name}"' for name, _, in_key in columns if in_key)
    return f'CREATE TABLE "{table}" ({", ".join([*parts, f"PRIMARY KEY ({key})"] if key else parts)})'


def _foreign_keys(source: sqlite3.Connection, table: str) -> list[str]:
    keys = source.execute(
        """SELECT lower(group_concat('"' || "from" || '"')), lower("table"),
        lower('(' || group_concat('"' || "to" || '"') || ')') FROM pragma_foreign_key_list(?) GROUP BY id""",
        [table],
    )
    return [f'ALTER TABLE "{table}" ADD FOREIGN KEY ({a}) REFERENCES "{to}" {b or ""}' for a, to, b in keys]


def flatten_spider(url: str, data: Path, naming: str = PREFIXED, filled: bool = True) -> None:
    """All in the default schema. A filled table has Spider's rows if there are any, else one of filler."""
    load_spider(url, data / "spider/schemas", prefix="x_")
    listing = """SELECT substr(relnamespace::regnamespace::text, 3), relname, relkind FROM pg_class
        WHERE relnamespace::regnamespace::text LIKE 'x\\_%' ORDER BY relkind, 1, 2"""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("SET session_replication_role = replica")  # so that foreign keys are not checked
        for number, (schema, name, kind) in enumerate(db.execute(listing).fetchall()):
            pattern = naming if kind == "r" else "index_{number}"
            new = pattern.format(schema=schema, name=name, number=number)[:63]
            db.execute(f'ALTER TABLE x_{schema}."{name}" RENAME TO "{new}"')
            if kind == "r":
                db.execute(f'ALTER TABLE x_{schema}."{new}" SET SCHEMA public')
            if kind == "r" and filled:
                _fill(db, new, _spider_rows(data, schema, name))


def _spider_rows(data: Path, database: str, table: str) -> list[tuple]:
    files = {file.stem.lower(): file for file in (data / "spider/databases").glob("*.sqlite")}
    if database not in files:
        return []
    with closing(sqlite3.connect(f"file:{files[database]}?mode=ro", uri=True)) as source:
        return source.execute(f'SELECT * FROM "{table}" LIMIT 300').fetchall()


def _fill(db: psycopg.Connection, table: str, rows: list[tuple]) -> None:
    """Only text is indexed, so each number is its row's."""
    types = [column.type_display for column in db.execute(f'SELECT * FROM "{table}"').description]
    cells = [
        [str(cell or "") if kind == "text" else number for cell, kind in zip(row, types, strict=True)]
        for number, row in enumerate(rows or [["x"] * len(types)])
    ]
    marks = ", ".join(["%s"] * len(types))
    db.cursor().executemany(f'INSERT INTO "{table}" VALUES ({marks}) ON CONFLICT DO NOTHING', cells)


def copy_with(server: servers.Server, template: str, dump: Path) -> str:
    """A copy of a database, with a dump's tables added to its default schema."""
    url = f"{template}_{dump.stem}"
    with psycopg.connect(server.url, autocommit=True) as db:
        db.execute(f"CREATE DATABASE {Path(url).name} TEMPLATE {Path(template).name}")
    elsewhere = """SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
        WHERE schemaname NOT IN ('public', 'pg_catalog', 'information_schema')"""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute(dump.read_text())
        for (table,) in db.execute(elsewhere).fetchall():
            db.execute(f"ALTER TABLE {table} SET SCHEMA public")
    return url


def load_beaver(url: str, folder: Path) -> None:
    with psycopg.connect(url, autocommit=True) as db:
        for file in sorted(folder.glob("*.sql")):
            db.execute(f"CREATE SCHEMA {file.stem}; SET search_path = {file.stem}; {file.read_text()}")


def read_questions(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]


@asynccontextmanager
async def opened(
    url: str, store_url: str | None = None, model: str | None = None
) -> AsyncIterator[tuple[Knowledge, Warehouse]]:
    with tempfile.TemporaryDirectory() as folder:
        store, warehouse = Store(store_url or f"sqlite:///{folder}/store.db"), Warehouse(url)
        await store.migrate()
        embedder = make_embedder(model, os.environ.get("TALLY_EMBEDDING_BASE_URL"), None)
        knowledge = Knowledge(store, warehouse, embedder, ROOM)
        try:
            yield knowledge, warehouse
        finally:
            for part in (knowledge, warehouse, store):
                await part.close()


def halves(results: list, run: int = 1) -> dict[str, list]:
    """Questions take turns, `run` at a time."""
    tuning, other = ([r for n, r in enumerate(results) if n // run % 2 == half] for half in (0, 1))
    return {"all": results, "tuning half": tuning, "other half": other}


async def depth_of(question: dict, knowledge: Knowledge, warehouse: Warehouse) -> float:
    """How far down the ranking its last table is."""
    ranked = await knowledge.find_tables(question["question"], warehouse.access(), max(DEPTHS))
    places = {table.key: place for place, table in enumerate(ranked, 1)}
    return max(places.get(f"{question['database'].lower()}.{name}", math.inf) for name in question["tables"])


async def measure_ranking(url: str, sets: list[Path], model: str | None) -> None:
    async with opened(url, model=model) as (knowledge, warehouse):
        report = await knowledge.index()
        for folder in sets:
            depths = [await depth_of(question, knowledge, warehouse) for question in read_questions(folder)]
            print(f"{folder.name}, {report.tables} tables: first {' / '.join(map(str, DEPTHS))}")
            run = 1 if folder.name == "beaver" else 2  # Spider asks each thing twice, in a row
            for name, part in halves(depths, run).items():
                shares = (100 * sum(depth <= limit for depth in part) / len(part) for limit in DEPTHS)
                print(f"  {name:12} n={len(part):<4} {' / '.join(f'{share:.1f}' for share in shares)} %")


async def lacking(url: str, store_url: str, questions: list[dict], model: str | None) -> set[str]:
    """The questions whose first prompt lacks a table or a column of their gold query."""
    async with opened(url, store_url, model) as (knowledge, warehouse):
        await knowledge.index()
        contexts = [await knowledge.gather(q["question"], warehouse.access()) for q in questions]
        columns = {t.key: {column.name for column in t.columns} for t in warehouse.catalog.tables.values()}
    return {q["id"] for q, c in zip(questions, contexts, strict=True) if not _suffices(c, q, columns)}


def _suffices(context: Context, question: dict, columns: dict[str, set[str]]) -> bool:
    tables = {f"public.{name}" for name in question["tables"]}
    in_query = set(re.findall(r"\w+", question["sql"][0].lower()))
    needed = {column for table in tables for column in columns[table] & in_query}
    return tables <= set(context.tables) and needed <= set(re.findall(r"\w+", context.schema))


def measure_flat(server: servers.Server, data: Path, naming: str, model: str | None) -> None:
    spider, store_url = servers.create_database(server), servers.create_database(server)
    flatten_spider(spider, data, naming)
    for folder in (data / "defog", data / "bird-postgres"):
        questions, missed = read_questions(folder), set()
        for name in sorted({question["database"] for question in questions}):
            url = copy_with(server, spider, folder / f"databases/{name}.sql")
            asked = [question for question in questions if question["database"] == name]
            missed |= asyncio.run(lacking(url, store_url, asked, model))
        print(f"{folder.name} among Spider's {naming} tables: first prompts that lack a table or column")
        for name, part in halves(questions).items():
            misses = Counter(question["database"] for question in part if question["id"] in missed)
            print(f"  {name:12} {misses.total()} of {len(part)} {dict(misses)}")


def main(data: Path, model: str | None) -> None:
    with servers.postgres() as server:
        spider, beaver = servers.create_database(server), servers.create_database(server)
        load_spider(spider, data / "spider" / "schemas")
        load_beaver(beaver, data / "beaver" / "schemas")
        asyncio.run(measure_ranking(spider, [data / "spider", data / "cspider"], model))
        asyncio.run(measure_ranking(beaver, [data / "beaver"], model))
        for naming in (PREFIXED, NUMBERED):
            measure_flat(server, data, naming, model)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
