"""Tally and its peers on the same questions, with the same stand-in model, in one run.

    scripts/bench DATA STAND_IN_MODEL [PEER]

DATA holds defog/ and spider/. STAND_IN_MODEL serves each question's gold SQL, so this measures cost and
speed, never accuracy. PEER runs LangChain's SQL agent and Vanna; without it, Tally runs alone.
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path

import aiohttp
from tabulate import tabulate

from scripts import servers
from scripts.bench_retrieval import flatten_spider

DATABASE = "broker"
TOKEN = "bench"
# What is measured, the model's delay in seconds, the questions in flight, and the questions asked.
ROUNDS = [("own time", 0, 1, 93), ("slow model", 1, 4, 31), ("throughput", 1, 200, 1500)]
# Whether the other tables have rows. Tally ranks empty tables low, so the last is the hardest for it.
SETTINGS = {"alone": None, "among 873 empty tables": False, "among 873 tables with rows": True}
PEERS = ("langchain", "vanna", "vanna-legacy")
NUMBERS = count()


@dataclass
class Bench:
    questions: Path
    stand_in: Path
    peer: Path | None
    folder: Path

    def texts(self, how_many: int) -> list[str]:
        """Each is numbered, or Tally would reuse the SQL of a repeated question and call no model."""
        cases = map(json.loads, self.questions.read_text().splitlines())
        asked = cycle([case["question"] for case in cases if case["database"] == DATABASE])
        return [f"{question} (#{next(NUMBERS)})" for question in islice(asked, how_many)]

    @contextmanager
    def model(self, port: int, delay: float) -> Iterator[None]:
        command = [self.stand_in, "--gold", self.questions, f"--delay={delay}", f"--port={port}"]
        with servers.serving(command, f"http://127.0.0.1:{port}/stats"):
            yield

    def run_peer(self, name: str, warehouse: str, model_url: str, at_once: int, how_many: int) -> dict:
        file = self.folder / "questions.jsonl"
        file.write_text("\n".join(json.dumps({"question": text}) for text in self.texts(how_many)))
        command = [self.peer, name, warehouse, file, f"--model-url={model_url}", f"--at-once={at_once}"]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    def compare(self, warehouse: str, store: dict[str, str]) -> Iterator[dict]:
        port = servers.free_port()
        model_url = f"http://127.0.0.1:{port}/v1"
        settings = {"TALLY_WAREHOUSE_URL": warehouse, "TALLY_MODEL": "stand-in", "OPENAI_BASE_URL": model_url}
        limits = {"TALLY_QUESTIONS_PER_MINUTE": "1000000", "TALLY_API_TOKEN": TOKEN}
        with servers.tally_serve(settings | limits | store) as url:
            for name, delay, at_once, how_many in ROUNDS:
                with self.model(port, delay):
                    figures = asyncio.run(run_tally(url, model_url, self.texts(how_many + 1), at_once))
                    yield {"round": name, "system": "tally"} | figures
                    for peer in PEERS if self.peer else ():
                        # Vanna 2 blocks its event loop on each call, so it takes one question at a time.
                        load = (1, 5) if peer == "vanna" and delay else (at_once, how_many)
                        yield {"round": name, "system": peer} | self.run_peer(
                            peer, warehouse, model_url, *load
                        )


async def run_tally(url: str, model_url: str, texts: list[str], at_once: int) -> dict:
    """Through HTTP. The first question warms up and is not counted, as for the peers."""
    slots = asyncio.Semaphore(at_once)
    connector, headers = aiohttp.TCPConnector(limit=0), {"Authorization": f"Bearer {TOKEN}"}
    async with aiohttp.ClientSession(url, connector=connector, headers=headers) as http:

        async def timed(text: str) -> float:
            async with slots:
                start = time.perf_counter()
                answer = await (await http.post("/api/query", json={"question": text})).json()
                if answer["status"] != "answered":
                    raise SystemExit(f"Tally did not answer {text!r}: {answer['text']}")
                return time.perf_counter() - start

        await timed(texts[0])
        take_stats(model_url)
        start = time.perf_counter()
        seconds = await asyncio.gather(*map(timed, texts[1:]))
        rate = len(seconds) / (time.perf_counter() - start)
    each = {name: round(total / len(seconds), 2) for name, total in take_stats(model_url).items()}
    return each | {"median_ms": round(statistics.median(seconds) * 1000), "per_second": round(rate, 1)}


def take_stats(model_url: str) -> dict[str, int]:
    with urllib.request.urlopen(model_url.removesuffix("/v1") + "/stats") as response:
        return json.load(response)


def main(data: Path, stand_in: Path, peer: Path | None = None) -> None:
    with servers.postgres() as postgres, servers.redis() as redis, tempfile.TemporaryDirectory() as folder:
        bench = Bench(data / "defog/questions.jsonl", stand_in, peer, Path(folder))
        for title, filled in SETTINGS.items():
            warehouse = servers.create_database(postgres, data / f"defog/databases/{DATABASE}.sql")
            if filled is not None:
                flatten_spider(warehouse, data, filled=filled)  # the peers read only the default schema
            store = {"TALLY_STORE_URL": servers.create_database(postgres), "REDIS_URL": redis.url}
            print(
                f"\n{DATABASE}, {title}\n{tabulate(list(bench.compare(warehouse, store)), 'keys')}",
                flush=True,
            )


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        raise SystemExit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
