"""How fast and how safe replay is: python -m scripts.bench_replay DATA [speed] [messages] [spider] [defog]"""

import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date
from itertools import islice, product
from pathlib import Path
from statistics import median, quantiles

from agent.errors import TallyError
from agent.gold.comparing import match_rows
from agent.gold.gold_set import VerifiedQuery
from agent.question import Question
from bot.logs import set_up_logs
from bot.settings import Settings
from bot.wiring import Tally, open_tally
from scripts import servers

REVENUE = (
    "SELECT ROUND(SUM(Total), 2) AS revenue FROM Invoice WHERE BillingCountry = 'Canada' "
    "AND InvoiceDate >= '2024-01-01' AND InvoiceDate < '2025-01-01'"
)
TOP = (
    "SELECT c.FirstName || ' ' || c.LastName AS customer, ROUND(SUM(i.Total), 2) AS spend FROM Customer c "
    "JOIN Invoice i USING (CustomerId) GROUP BY c.CustomerId ORDER BY spend DESC LIMIT 10"
)


@asynccontextmanager
async def fresh_tally(url: str) -> AsyncIterator[Tally]:
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(
            _env_file=None, warehouse_url=url, home=home, embedding_model="off", questions_per_minute=10**6
        )
        async with open_tally(settings, lasting=False) as tally:
            await tally.prepare()
            yield tally


def chinook(data: Path) -> str:
    return f"sqlite:///{data}/samples/databases/chinook.sqlite"


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


async def speed(data: Path, count: int = 5000) -> None:
    """Every verified query is a family of its own, which is the most work."""
    names = ["".join(letters) for letters in islice(product("bcdfghjklmnpqrstvwxz", repeat=4), count)]
    queries = [VerifiedQuery(f"{n} revenue for Canada in 2024", REVENUE.replace("revenue", n)) for n in names]
    async with fresh_tally(chinook(data)) as tally:
        started, cpu = time.perf_counter(), time.process_time()
        await tally.gold.add_verified(queries)
        print(
            f"Importing {count}: {time.perf_counter() - started:.1f} s, CPU {time.process_time() - cpu:.1f} s"
        )
        draw, timings = random.Random(0), []
        for _ in range(301):
            country, year = draw.choice(["france", "usa", "brazil", "germany"]), draw.randint(2021, 2025)
            started, cpu = time.perf_counter(), time.process_time()
            answer = await tally.analyst.answer(
                Question(f"{draw.choice(names)} revenue for {country} in {year}")
            )
            timings.append(((time.perf_counter() - started) * 1000, (time.process_time() - cpu) * 1000))
            assert answer.verified, answer.text
    wall, cpu_times = zip(*timings[1:], strict=True)
    print(
        f"First answer {timings[0][0]:.0f} ms. Then {len(wall)} whole answers: median {median(wall):.1f} ms,"
    )
    print(f"95th percentile {quantiles(wall, n=20)[-1]:.1f} ms, median CPU {median(cpu_times):.1f} ms")


async def messages(data: Path) -> None:
    verified = [
        VerifiedQuery("revenue for Canada in 2024", REVENUE),
        VerifiedQuery("top 10 customers by spend", TOP),
    ]
    async with fresh_tally(chinook(data)) as tally:
        await tally.gold.add_verified(verified)
        for case in read_lines(data.parent / "cases" / "messages.jsonl")[:11]:
            answer = await tally.analyst.answer(Question(case["message"]))
            print(
                f"{case['message']:50}", answer.parts[0].result.rows[0] if answer.verified else "not replayed"
            )


async def spider(data: Path) -> None:
    await halves(data / "spider", lambda name: f"sqlite:///{data}/spider/databases/{name}.sqlite")


async def defog(data: Path) -> None:
    with servers.postgres() as server:
        await halves(
            data / "defog", lambda name: servers.create_database(server, data / f"defog/databases/{name}.sql")
        )


async def halves(folder: Path, url_of) -> None:
    """Verify a random half and ask the other. Then ask each verified question with other values."""
    by_database, counts, draw = defaultdict(list), Counter(), random.Random(0)
    for case in read_lines(folder / "questions.jsonl"):
        by_database[case["database"]].append(case)
    for name, cases in by_database.items():
        draw.shuffle(cases)
        async with fresh_tally(url_of(name)) as tally:
            verified = [case for case in cases[::2] if await _verify(tally, case, counts)]
            for case in cases[1::2]:
                counts[f"other half: {await _outcome(tally, case['question'], case['sql'])}"] += 1
            for case in verified:
                counts[f"same words: {await _outcome(tally, case['question'], case['sql'])}"] += 1
                for question, sql in await _with_other_values(tally, case, draw):
                    counts[f"other values: {await _outcome(tally, question, [sql])}"] += 1
    print(folder.name, *(f"  {name}: {count}" for name, count in sorted(counts.items())), sep="\n")


async def _verify(tally: Tally, case: dict, counts: Counter) -> bool:
    try:
        await tally.gold.add_verified([VerifiedQuery(case["question"], case["sql"][0])])
    except TallyError:
        counts["refused by the gate"] += 1
        return False
    return True


async def _outcome(tally: Tally, question: str, queries: list[str]) -> str:
    access = tally.warehouse.access(frozenset())
    replay = await tally.gold.replay(question, access, date.today())
    if not replay:
        return "missed"
    given, *wanted = [await tally.warehouse.run(sql, access) for sql in (replay.draft.sql, *queries)]
    if any(match_rows(result, given, ordered=False) for result in wanted):
        return "right"
    print("WRONG:", question, replay.draft.sql, queries[0], sep="\n  ")
    return "WRONG"


async def _with_other_values(tally: Tally, case: dict, draw: random.Random) -> list[tuple[str, str]]:
    """By plain text replacement, which owes nothing to the code that finds slots."""
    question, sql, swaps = case["question"], case["sql"][0], []
    for column, quote, old in sorted(set(re.findall(r"(\w+)\s*=\s*(['\"])([^'\"]+)\2", sql))):
        if others := await _stored(tally, case, column, old):
            swaps.append((old, draw.choice(others), quote))
    swaps += [(old, str(int(old) + 1), "") for old in set(re.findall(r"(?<![\w.-])\d+(?![\w.%-])", question))]
    variants = []
    for old, new, quote in sorted(swaps):
        word = rf"(?<![\w.]){re.escape(old)}(?!\w)"
        changed, found = re.subn(rf"{quote}{word}{quote}", lambda _: f"{quote}{new}{quote}", sql)  # noqa: B023
        if re.search(word, question) and (found == 1 or (found and quote)):
            variants.append((re.sub(word, lambda _: new, question), changed))  # noqa: B023
    return variants


async def _stored(tally: Tally, case: dict, column: str, old: str) -> list[str]:
    access = tally.warehouse.access(frozenset())
    for table in access.catalog.tables.values():
        if table.name.lower() in case["tables"] and column.lower() in (c.name.lower() for c in table.columns):
            sql = f"SELECT DISTINCT {column} FROM {tally.warehouse.dialect.table_sql(table)} ORDER BY 1"
            values = [row[0] for row in (await tally.warehouse.run(sql, access)).rows]
            if old in values:
                return [v for v in values if v and v != old and not set(v) & set("'\"")]
    return []


if __name__ == "__main__":
    set_up_logs("error")
    benchmarks = {run.__name__: run for run in (speed, messages, spider, defog)}
    for chosen in sys.argv[2:] or benchmarks:
        asyncio.run(benchmarks[chosen](Path(sys.argv[1]).resolve()))
