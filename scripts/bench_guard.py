"""Does the gate refuse or change valid queries, and how long does the guard take?

python -m scripts.bench_guard DATA, where DATA holds defog/, spider/, bird/ and bird-postgres/.
"""

import asyncio
import json
import math
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import psycopg

from agent.errors import TallyError
from agent.warehouse.dialects.postgres_values import ADAPTERS
from agent.warehouse.gate import Limits, Warehouse
from agent.warehouse.rules import Group, PolicyRules
from scripts import servers

LIMITS = Limits(max_rows=1_000_000, max_bytes=10**9)
# The second policy passes every row of every table through a row filter, so all SQL is rewritten.
POLICIES = {
    "plain": PolicyRules(not_secret=("*.*",)),
    "filtered": PolicyRules(
        not_secret=("*.*",), groups=(Group(name="all", members=("U",), rows={"*": "1 = 1"}),)
    ),
}


def queries_by_database(path: Path) -> dict[str, list[str]]:
    queries = defaultdict(list)
    for line in map(json.loads, path.read_text().splitlines()):
        queries[line["database"]] += line["sql"] if isinstance(line["sql"], list) else [line["sql"]]
    return queries


def directly(url: str, sql: str) -> Counter:
    if url.startswith("postgres"):
        with psycopg.connect(url, context=ADAPTERS) as server:
            return Counter(map(repr, server.execute(sql.encode()).fetchall()))
    with closing(sqlite3.connect(f"file:{url.removeprefix('sqlite:///')}?mode=ro", uri=True)) as file:
        file.text_factory = lambda data: data.decode(errors="replace")
        return Counter(map(repr, file.execute(sql).fetchall()))


async def compare(url: str, queries: list[str], same: Counter, milliseconds: list[float]) -> None:
    expected = [directly(url, sql) for sql in queries]
    for policy, rules in POLICIES.items():
        warehouse = Warehouse(url, rules, LIMITS)
        await warehouse.refresh()
        access, seen = warehouse.access(frozenset({"U"})), set()
        for sql, rows in zip(queries, expected, strict=True):
            try:
                start = time.thread_time()
                warehouse.check(sql, access)
                milliseconds += [] if sql in seen else [(time.thread_time() - start) * 1000]
                seen.add(sql)
                result = await warehouse.run(sql, access, max_cost=math.inf)
                problem = "" if Counter(map(repr, result.rows)) == rows else "other rows"
            except TallyError as error:
                problem = str(error)
            same[policy] += not problem
            if problem:
                print(f"  {policy}: {problem}\n    {sql}", file=sys.stderr)
        await warehouse.close()


def empty_database(schema: Path, folder: str) -> str:
    path = f"{folder}/{schema.stem}.db"
    with closing(sqlite3.connect(path)) as file:
        file.executescript("PRAGMA synchronous = OFF;" + schema.read_text())
    return f"sqlite:///{path}"


def sets(data: Path, server: servers.Server, folder: str) -> Iterator[tuple[str, dict[str, list[str]]]]:
    for name in ("defog", "bird-postgres"):
        found = queries_by_database(data / name / "questions.jsonl")
        dumps = data / name / "databases"
        yield name, {servers.create_database(server, dumps / f"{db}.sql"): q for db, q in found.items()}
    for name in ("spider", "bird"):
        found = queries_by_database(data / name / "questions.jsonl")
        yield name, {f"sqlite:///{data / name}/databases/{db}.sqlite": q for db, q in found.items()}
    found = queries_by_database(data / "spider/train-sql.jsonl")
    empty = {empty_database(data / f"spider/schemas/{db}.sql", folder): q for db, q in found.items()}
    yield "spider train, empty", empty


def main(data: Path) -> None:
    with servers.postgres() as server, tempfile.TemporaryDirectory() as folder:
        for name, databases in sets(data, server, folder):
            same: Counter = Counter()
            milliseconds: list[float] = []
            for url, queries in databases.items():
                asyncio.run(compare(url, queries, same, milliseconds))
            median, p99 = statistics.median(milliseconds), statistics.quantiles(milliseconds, n=100)[98]
            total = sum(map(len, databases.values()))
            print(
                f"{name}: {total} queries, same rows {dict(same)};"
                f" guard CPU {median:.2f} ms median, {p99:.2f} p99"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
