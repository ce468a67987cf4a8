"""Tally under load, as real processes behind a fake Slack. Everything is on loopback, and it needs Linux.

    python -m scripts.bench_load [chaos] [throughput] [ack] [stalls] [latency]

The model is a stand-in that answers at once or after a second. The fake Slack, the model, PostgreSQL and
Redis share the machine with Tally, so its speed is understated.
"""

import asyncio
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import aiohttp
import psycopg
from aiohttp import web

from bot.playground.slack.wire import Json
from scripts import servers
from scripts.deployment import Deployment, Process, deploy

USERS = [f"UASKER{number}" for number in range(20)]
NUMBERS = count()
IN_FLIGHT = 200
KILL_SECONDS = 4
LONGEST_PART_SECONDS = 600
WAREHOUSE = """
CREATE TABLE orders (id int PRIMARY KEY, region text NOT NULL, total numeric NOT NULL);
INSERT INTO orders SELECT n, 'region ' || n % 8, n % 97 FROM generate_series(1, 1000) AS n;
ANALYZE
"""
QUERIES = {
    "table": "SELECT SUM(total) AS revenue FROM orders WHERE id <> {number}",
    "chart": "SELECT region, SUM(total) AS revenue FROM orders WHERE id <> {number} GROUP BY region",
    "slow": "SELECT COUNT(*) AS revenue FROM orders a, orders b, orders c WHERE c.id < 20 + {number} % 2",
}
TABLES = ["table"]
ONE_CHART_IN_TEN = ["chart", *TABLES * 9]

Figures = dict[str, object]


@asynccontextmanager
async def stand_in_model(delay_seconds: float) -> AsyncIterator[str]:
    async def complete(request: web.Request) -> web.Response:
        kind, number = re.findall(r"Revenue as a (\w+) without order (\d+)", await request.text())[-1]
        await asyncio.sleep(delay_seconds)
        arguments = {"sql": QUERIES[kind].format(number=number), "headline": "Revenue was {revenue}"}
        function = {"name": "answer", "arguments": json.dumps(arguments)}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        return web.json_response({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})

    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@dataclass
class Bench:
    postgres: servers.Server
    warehouse_url: str

    @asynccontextmanager
    async def deployment(self, delay_seconds: float, embedded: bool = False) -> AsyncIterator[Deployment]:
        with tempfile.TemporaryDirectory() as folder, servers.redis() as redis:
            shared = {"TALLY_STORE_URL": servers.create_database(self.postgres), "REDIS_URL": redis.url}
            settings = {"TALLY_WAREHOUSE_URL": self.warehouse_url} | ({} if embedded else shared)
            async with (
                asyncio.timeout(LONGEST_PART_SECONDS),
                stand_in_model(delay_seconds) as model_url,
                deploy(Path(folder), USERS, settings | {"OPENAI_BASE_URL": model_url}) as tally,
            ):
                yield tally


async def ask(tally: Deployment, kind: str = "table") -> Json:
    """Each has its own number, or Tally would reuse the SQL of a repeated question and call no model."""
    number = next(NUMBERS)
    return await tally.mention(f"Revenue as a {kind} without order {number}", USERS[number % len(USERS)])


async def ask_and_wait(tally: Deployment, kind: str = "table") -> Json:
    question = await ask(tally, kind)
    while not tally.replies(question):
        await asyncio.sleep(0.05)
    return question


async def load(tally: Deployment, how_many: int, at_once: int, kinds: list[str]) -> list[Json]:
    slots = asyncio.Semaphore(at_once)

    async def one(number: int) -> Json:
        await asyncio.sleep(min(number, at_once) / 50)  # people do not all ask in the same millisecond
        async with slots:
            return await ask_and_wait(tally, kinds[number % len(kinds)])

    return await asyncio.gather(*map(one, range(how_many)))


async def steady_load(tally: Deployment, how_many: int, per_second: int, kinds: list[str]) -> list[Json]:
    async def one(number: int) -> Json:
        await asyncio.sleep(number / per_second)
        return await ask(tally, kinds[number % len(kinds)])

    return await asyncio.gather(*map(one, range(how_many)))


@asynccontextmanager
async def sampling(
    measure: Callable[[], Awaitable[float]], every_seconds: float
) -> AsyncIterator[list[float]]:
    samples: list[float] = []

    async def repeat() -> None:
        while True:
            samples.append(await measure())
            await asyncio.sleep(every_seconds)

    async with asyncio.TaskGroup() as group:
        task = group.create_task(repeat())
        yield samples
        task.cancel()


def with_block(tally: Deployment, question: Json, kind: str) -> list[Json]:
    return [m for m in tally.replies(question) if any(b["type"] == kind for b in m.get("blocks", ()))]


def seconds_to_reply(tally: Deployment, questions: list[Json]) -> list[float]:
    """By Slack's own timestamps. Every reply must be a table."""
    return [float(with_block(tally, q, "table")[0]["ts"]) - float(q["ts"]) for q in questions]


def spread_ms(seconds: list[float]) -> Figures:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    figures = {"median_ms": cuts[49], "p99_ms": cuts[98], "max_ms": max(seconds)}
    return {"samples": len(seconds)} | {name: round(value * 1000) for name, value in figures.items()}


def family(process: Process) -> Iterator[Path]:
    """Its folder in /proc, and those of its children, such as the one that draws charts."""
    yield (own := Path(f"/proc/{process.popen.pid}"))
    for children in own.glob("task/*/children"):
        with suppress(FileNotFoundError):  # a thread that has just ended
            yield from (Path("/proc", pid) for pid in children.read_text().split())


async def megabytes(process: Process) -> float:
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in family(process))
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(process: Process) -> float:
    ticks = Path(f"/proc/{process.popen.pid}/stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


async def chaos(bench: Bench) -> AsyncIterator[Figures]:
    """2,000 questions, 10% of events redelivered, 5% of calls throttled, and workers killed."""
    async with bench.deployment(1) as tally:
        _, *workers = await tally.start("serve --no-worker", "worker", "worker")
        tally.slack.delivery.redelivered_share = 0.1
        tally.slack.throttle(0.05, retry_after_seconds=1)

        async def kill_one() -> float:
            await asyncio.sleep(KILL_SECONDS)
            await tally.until(workers[0].is_up)
            workers.pop(0).kill()
            workers.append(tally.launch("worker"))
            return time.monotonic()

        async with sampling(kill_one, 0) as kills:
            questions = await steady_load(tally, 2000, per_second=15, kinds=ONE_CHART_IN_TEN)
        await tally.idle()
        yield count_replies(tally, questions) | {
            "kills": len(kills),
            "seconds_between_kills": round((kills[-1] - kills[0]) / (len(kills) - 1), 1),
            "resumed": tally.in_store("SELECT COUNT(*) FROM tally_inbox WHERE attempts > 1"),
            "redelivered_events": sum(attempt.retry > 0 for attempt in tally.slack.delivery.attempts),
            "throttled_calls": sum(call.injected for call in tally.slack.calls),
        }


def count_replies(tally: Deployment, questions: list[Json]) -> Figures:
    charts = [len(with_block(tally, question, "image")) for question in questions]
    replies = [len(tally.replies(q)) - n for q, n in zip(questions, charts, strict=True)]
    answered = [question for question in questions if with_block(tally, question, "table")]
    return {
        "questions": len(questions),
        "lost": replies.count(0),
        "doubled": sum(n > 1 for n in replies) + sum(n > 1 for n in charts),
        "tables": len(answered),
        "charts": sum(charts),
        "reply": spread_ms(seconds_to_reply(tally, answered)),
    }


async def throughput(bench: Bench) -> AsyncIterator[Figures]:
    """One `tally serve`, a model that takes 1 s, 200 in flight, and a chart for one answer in ten."""
    for embedded in (False, True):
        async with bench.deployment(1, embedded) as tally:
            yield {"store": "embedded" if embedded else "shared"} | await sustain(tally, 2000)


async def sustain(tally: Deployment, how_many: int) -> Figures:
    (process,) = await tally.start("serve")
    await ask_and_wait(tally, "chart")
    await tally.idle()
    started, cpu = time.perf_counter(), cpu_seconds(process)
    async with sampling(lambda: megabytes(process), 0.5) as memory:
        questions = await load(tally, how_many, at_once=IN_FLIGHT, kinds=ONE_CHART_IN_TEN)
        seconds = time.perf_counter() - started
        await tally.idle()
    return count_replies(tally, questions) | {
        "per_second": round(how_many / seconds, 1),
        "cpu_ms_each": round((cpu_seconds(process) - cpu) / how_many * 1000, 1),
        "peak_mb_by_quarter": [round(max(memory[: len(memory) * n // 4])) for n in (1, 2, 3, 4)],
    }


async def ack(bench: Bench) -> AsyncIterator[Figures]:
    """`serve --no-worker` acknowledging questions. With 200 in flight they come in bursts, as replies do."""
    async with bench.deployment(1) as tally:
        await tally.start("serve --no-worker", "worker")
        await ask_and_wait(tally)
        attempts = tally.slack.delivery.attempts
        loads = {
            "30 a second": lambda: steady_load(tally, 1000, per_second=30, kinds=TABLES),
            "200 in flight": lambda: load(tally, 1000, at_once=IN_FLIGHT, kinds=TABLES),
            "200 in one instant": lambda: asyncio.gather(*(ask(tally) for _ in range(IN_FLIGHT))),
        }
        for name, run in loads.items():
            attempts.clear()
            await run()
            await tally.idle()
            asked = [attempt for attempt in attempts if attempt.payload["event"].get("user") in USERS]
            missed = sum(not attempt.acknowledged for attempt in asked)
            yield {"load": name, "missed": missed} | spread_ms([attempt.seconds for attempt in asked])


async def stalls(bench: Bench) -> AsyncIterator[Figures]:
    """How long /healthz takes, which is how long the event loop is kept, beside charts and slow queries."""
    async with bench.deployment(0) as tally, aiohttp.ClientSession() as http:

        async def health_seconds() -> float:
            started = time.perf_counter()
            await (await http.get(f"{tally.url}/healthz")).read()
            return time.perf_counter() - started

        await tally.start("serve")
        await ask_and_wait(tally)
        for kind, how_many in (("table", 100), ("chart", 100), ("slow", 8)):
            async with sampling(health_seconds, 0.01) as seconds:
                questions = await load(tally, how_many, at_once=2, kinds=[kind])
                await tally.idle()
            answer_ms = round(statistics.median(seconds_to_reply(tally, questions)) * 1000)
            yield {"beside": kind, "answer_ms": answer_ms} | spread_ms(seconds)


async def latency(bench: Bench) -> AsyncIterator[Figures]:
    """From the Slack event to the posted table, one question at a time, with a model that takes no time."""
    for embedded, commands in [
        (True, ["serve"]),
        (False, ["serve"]),
        (False, ["serve --no-worker", "worker"]),
    ]:
        async with bench.deployment(0, embedded) as tally:
            await tally.start(*commands)
            questions = [await ask_and_wait(tally) for _ in range(101)]
            setting = {"store": "embedded" if embedded else "shared", "processes": len(commands)}
            yield setting | spread_ms(seconds_to_reply(tally, questions[1:]))


PARTS = {part.__name__: part for part in (chaos, throughput, ack, stalls, latency)}


async def main(names: list[str]) -> None:
    with servers.postgres() as postgres:
        bench = Bench(postgres, servers.create_database(postgres))
        with psycopg.connect(bench.warehouse_url) as db:
            db.execute(WAREHOUSE)
        for name in names:
            print(f"{name}: {PARTS[name].__doc__}")
            async for figures in PARTS[name](bench):
                print(f"  {json.dumps(figures)}", flush=True)


if __name__ == "__main__":
    if set(sys.argv[1:]) - set(PARTS):
        raise SystemExit(__doc__)
    asyncio.run(main(sys.argv[1:] or list(PARTS)))
