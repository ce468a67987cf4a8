"""Measure the wrong-number checks: traps caught, false alarms on gold queries, and time.

python -m scripts.bench_checks DATA_FOLDER TRAPS_FILE [--list]
"""

import asyncio
import json
import re
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from datetime import date
from itertools import groupby
from pathlib import Path

from agent.checks.finding import Finding
from agent.checks.review import Subject, review
from agent.knowledge.embedding import make_embedder
from agent.knowledge.search import Knowledge
from agent.store.database import Store
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse
from bot.logs import set_up_logs
from scripts import servers

TO_POSTGRES = [
    (r"strftime\('%Y',(\w+)\)", r"to_char(\1,'YYYY')"),
    (r"strftime\('%m',(\w+)\)", r"to_char(\1,'MM')"),
    (r"date\(('[\d-]+'),'-(.*?)'\)", r"DATE \1 - INTERVAL '\2'"),
    (r"SUM\((\w+='\w+')\)", r"SUM((\1)::int)"),
    (r"tie', n FROM", "tie', MAX(n) FROM"),
    (r"(?<=[a-z])(?=[A-Z][a-z])", "_"),
]


@asynccontextmanager
async def reviewer(url: str) -> AsyncIterator[Callable]:
    """Yields a function that runs a query, and gives its rows, its findings and the review's time."""
    with tempfile.TemporaryDirectory() as home:
        store, warehouse = Store(f"sqlite:///{home}/store.db"), Warehouse(url)
        await store.migrate()
        await warehouse.refresh()
        knowledge, access = Knowledge(store, warehouse, make_embedder("off", None, None)), warehouse.access()
        await knowledge.prepare()
        await knowledge.gather("warm up", access)

        async def run(question: str, sql: str) -> tuple:
            subject = Subject(question, await warehouse.run(sql, access), access, date.today())
            wall, cpu = time.perf_counter(), time.process_time()
            found = await review(subject, warehouse, knowledge)
            return subject.result.rows, found.findings, time.perf_counter() - wall, time.process_time() - cpu

        yield run
        for part in (knowledge, warehouse, store):
            await part.close()


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def verdict(findings: Sequence[Finding]) -> str:
    return ", ".join(f"{'repair' if f.repair else 'note'}:{f.check}" for f in findings) or "-"


async def measure_traps(title: str, url: str, traps: list[dict], changes: Sequence = ()) -> None:
    print(f"\n{title}: what the wrong query gets | what the right one gets")
    outcomes = Counter()
    async with reviewer(url) as run:
        for trap in traps:
            wrong, right = trap["wrong_sql"], trap["right_sql"]
            for pattern, replacement in changes:
                wrong, right = (re.sub(pattern, replacement, sql) for sql in (wrong, right))
            right_rows, alarms, *_ = await run(trap["question"], right)
            try:
                rows, findings, *_ = await run(trap["question"], wrong)
                outcome = "caught" if findings else "right here" if rows == right_rows else "MISSED"
            except QueryError:
                findings, outcome = (), "refused by the engine"
            outcomes.update([outcome, *(["right query not left alone"] if alarms else [])])
            print(f"  {trap['trap'][:50]:50} {outcome} {verdict(findings)} | {verdict(alarms)}")
    print(f"  {dict(outcomes)}")


def misspells_a_value(sql: str, url: str) -> bool:
    """Confirms a wrong gold query without the checks: its text is stored only with other case or spaces."""
    with closing(sqlite3.connect(f"file:{url.removeprefix('sqlite:///')}?mode=ro", uri=True)) as database:
        database.text_factory = lambda text: text.decode(errors="replace")
        tables = re.findall(r"(?:from|join) (\w+)", sql, re.IGNORECASE)
        rows = [row for table in tables for row in database.execute(f"SELECT * FROM {table}")]
    texts = {text for _, text in re.findall(r"([\"'])(.*?)\1", sql)}
    cells = {cell for row in rows for cell in row if isinstance(cell, str)} - texts
    return not {text.lower() for text in texts}.isdisjoint(cell.strip().lower() for cell in cells)


def outcome_of(findings: Sequence[Finding], sql: str, url: str) -> str:
    doubts_a_value = any(finding.check == "stored_values" for finding in findings)
    if doubts_a_value and url.startswith("sqlite") and misspells_a_value(sql, url):
        return "sent back, gold confirmed wrong"
    return "sent back" if any(f.repair for f in findings) else "noted" if findings else "quiet"


async def measure_gold(folder: Path, url_of: Callable[[str], str]) -> None:
    counts, by_check, walls, cpus = Counter(), Counter(), [], []
    questions = sorted(read_lines(folder / "questions.jsonl"), key=lambda q: q["database"])
    for database, group in groupby(questions, lambda q: q["database"]):
        async with reviewer(url := url_of(database)) as run:
            for question in group:
                text, sql = question["question"], question["sql"][0]
                try:
                    _, findings, wall, cpu = await run(text, sql)
                except QueryError:
                    counts["did not run"] += 1
                    continue
                counts[outcome_of(findings, sql, url)] += 1
                by_check.update({verdict([finding]) for finding in findings})
                walls.append(wall * 1000)
                cpus.append(cpu * 1000)
                if findings and "--list" in sys.argv:
                    print(question["id"], verdict(findings), text, sql, sep=" | ")
                    print("   ", *(finding.repair or finding.note for finding in findings))
    shares = ", ".join(f"{n} {what} ({n / len(questions):.1%})" for what, n in counts.items())
    print(f"\n{folder.name}: {shares}\n  {dict(by_check.most_common())}")
    for name, times in (("wall", walls), ("CPU", cpus)):
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"  {name} ms: median {median:.2f}, p95 {p95:.2f}")


async def main(data: Path, traps: list[dict]) -> None:
    chinook, spider, defog = data / "samples/databases/chinook", data / "spider", data / "defog"
    await measure_traps("SQLite", f"sqlite:///{chinook}.sqlite", traps)
    await measure_gold(spider, lambda name: f"sqlite:///{spider}/databases/{name}.sqlite")
    with servers.postgres() as server:
        url = servers.create_database(server, chinook.with_suffix(".sql"))
        await measure_traps("PostgreSQL", url, traps, TO_POSTGRES)
        await measure_gold(
            defog, lambda name: servers.create_database(server, defog / f"databases/{name}.sql")
        )


if __name__ == "__main__":
    set_up_logs("warning")
    asyncio.run(main(Path(sys.argv[1]).resolve(), read_lines(Path(sys.argv[2]))))
