"""Export 100,000 rows from PostgreSQL, and measure the CPU time, the memory and the event loop's delay.

python -m scripts.bench_exports csv|xlsx [ROWS]
"""

import asyncio
import resource
import statistics
import sys
import time

from agent.answer import FileFormat
from agent.present.exports import export
from agent.warehouse.gate import Limits, Warehouse
from agent.warehouse.rules import PolicyRules
from scripts import servers

SQL = """
SELECT n AS id, 'Customer ' || n AS name, md5(n::text) AS note, n * 1.25 AS amount, n / 7.0::float AS score,
       DATE '2020-01-01' + n % 2000 AS day, n % 2 = 0 AS paid,
       TIMESTAMPTZ '2020-01-01' + n * INTERVAL '1 minute' AS at
FROM generate_series(1, {rows}) AS n
"""


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


async def watch_event_loop(delays: list[float]) -> None:
    while True:
        started = time.perf_counter()
        await asyncio.sleep(0.01)
        delays.append(1000 * (time.perf_counter() - started - 0.01))


async def main(url: str, file_format: FileFormat, rows: int) -> None:
    warehouse = Warehouse(url, PolicyRules(), Limits(export_rows=rows))
    await warehouse.refresh()
    access = warehouse.access(frozenset())
    result = await warehouse.run(SQL.format(rows=rows), access)
    before, started, delays = peak_megabytes(), time.process_time(), []
    watching = asyncio.create_task(watch_event_loop(delays))
    async with export(result, file_format, warehouse, access) as file:
        print(f"{file.rows} rows, {file.path.stat().st_size / 1e6:.1f} MB of {file_format}")
    watching.cancel()
    seconds, megabytes = time.process_time() - started, peak_megabytes() - before
    print(f"{seconds:.1f} s of CPU; peak memory grew by {megabytes:.0f} MB")
    print(f"event loop delay: median {statistics.median(delays):.1f} ms, longest {max(delays):.0f} ms")
    await warehouse.close()


if __name__ == "__main__":
    with servers.postgres() as server:
        asyncio.run(main(server.url, sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100_000))
