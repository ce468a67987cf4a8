"""Draw a gallery of charts, and measure the CPU time of each, the drawing process's included. Linux only.

python -m scripts.bench_charts SAMPLES OUTPUT   # SAMPLES holds chinook.sqlite and pagila.sql
"""

import asyncio
import math
import random
import re
import sqlite3
import statistics
import sys
import time
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from pathlib import Path

import psycopg

from agent.answer import ChartKind, Draft, Part
from agent.present.charts.plan import ChartPlan, plan_chart
from agent.present.charts.process import draw_chart, drawing_process
from agent.present.numbers import Style
from agent.warehouse.result import Result
from scripts import servers

MONTH = "strftime('%Y-%m', InvoiceDate) month"
SALES = "InvoiceLine l JOIN Track USING (TrackId) JOIN Genre g USING (GenreId) JOIN Invoice USING (InvoiceId)"
YEAR = "strftime('%Y', InvoiceDate) year"
SOLD = "sum(l.UnitPrice) revenue"
CHINOOK = {
    "months": f"SELECT {MONTH}, sum(Total) revenue FROM Invoice GROUP BY 1",
    "years": f"SELECT {YEAR}, sum(Total) revenue FROM Invoice GROUP BY 1",
    "countries": "SELECT BillingCountry, sum(Total) revenue FROM Invoice GROUP BY 1",
    "genres.pie": f"SELECT g.Name genre, {SOLD} FROM {SALES} GROUP BY 1",
    "genre-years": f"SELECT {YEAR}, g.Name genre, {SOLD} FROM {SALES} GROUP BY 1, 2",
    "genre-countries": f"SELECT BillingCountry, g.Name genre, {SOLD} FROM {SALES} GROUP BY 1, 2",
    "customers": "SELECT CustomerId, FirstName, LastName, sum(Total) spend FROM Customer "
    "JOIN Invoice USING (CustomerId) GROUP BY 1 ORDER BY 4 DESC LIMIT 10",
    "tracks": "SELECT Milliseconds / 60000.0 minutes, Bytes FROM Track",
}
FILMS = "film JOIN film_category USING (film_id) JOIN category c USING (category_id)"
PAGILA = {
    "days": "SELECT payment_date::date AS day, sum(amount) revenue FROM payment GROUP BY 1",
    "hours": "SELECT extract(hour FROM rental_date) AS hour, count(*) rentals FROM rental GROUP BY 1",
    "staff.bar": "SELECT date_trunc('month', payment_date) AS month, first_name staff, sum(amount) revenue "
    "FROM payment JOIN staff USING (staff_id) GROUP BY 1, 2",
    "ratings": "SELECT rating, avg(rental_rate) avg_price FROM film GROUP BY 1",
    "lengths": f"SELECT c.name category, rating, avg(length) avg_length FROM {FILMS} GROUP BY 1, 2",
    "kept": "SELECT rental_duration, avg(return_date - rental_date) time_kept FROM rental "
    "JOIN inventory USING (inventory_id) JOIN film USING (film_id) GROUP BY 1 ORDER BY 1",
}


def awkward() -> dict[str, tuple[str, list[tuple]]]:
    chance = random.Random(1)
    months = [date(2025 + n // 12, n % 12 + 1, 1) for n in range(18)]
    hours = [datetime(2026, 1, 1) + timedelta(hours=n) for n in range(5000)]
    long = "Symphony No. {} in D minor, Op. 125: IV. Presto – Allegro assai, for $5 & $10 (Dvořák, Łódź) "
    shops = [
        (m, f"Shop {n}", (9 + at + 4 * chance.random()) * 9e4 / n)
        for at, m in enumerate(months)
        for n in range(1, 41)
    ]
    return {
        "one-point": ("month revenue", [(months[0], 5)]),  # which gets no chart
        "one-row.bar": ("revenue_this_year revenue_last_year", [(1_250_000, 980_500)]),
        "5000-points": (
            "hour visits",
            [(h, 90 + 40 * math.sin(n / 400) + chance.gauss(0, 5)) for n, h in enumerate(hours)],
        ),
        "negatives": (
            "team profit",
            [
                ("North", 1.2e6),
                ("South", -4.5e5),
                ("Online partners in Europe", 8.1e4),
                ("West", -12),
                (None, 3e5),
                ("East", None),
            ],
        ),
        "growth.bar": (
            "quarter growth_pct",
            [(f"{2025 + n // 4}-Q{n % 4 + 1}", chance.uniform(-9, 15)) for n in range(7)],
        ),
        "nulls": (
            "month signups",
            [(m, None if n in (4, 6) else 40 + n * n) for n, m in enumerate(months) if n != 11],
        ),
        "incomplete": (
            "month revenue",
            [(m, (3e5 if n == 17 else 1e6) + 4e4 * n) for n, m in enumerate(months)],
        ),
        "40-series": ("month shop revenue", shops),
        "40-series-incomplete.stacked": ("month shop revenue", shops),
        "long-labels": (
            "title plays",
            [(long.format(n) * (n % 3) or "Intro", 900 // n) for n in range(1, 4)],
        ),
        "chinese": (
            "城市 销售额",
            [
                ("北京", 1_234_567),
                ("上海", 2_345_678),
                ("广州", 456_789),
                ("深圳", 987_654),
                ("乌鲁木齐", 54_321),
            ],
        ),
        "tiny": (
            "day error_rate",
            [(date(2026, 12, 24) + timedelta(n), chance.uniform(1e-5, 9e-5)) for n in range(14)],
        ),
    }


def gallery(samples: Path) -> Iterator[tuple[str, Result]]:
    chinook = sqlite3.connect(f"file:{samples / 'chinook.sqlite'}?mode=ro", uri=True)
    with (
        servers.postgres() as server,
        psycopg.connect(servers.create_database(server, samples / "pagila.sql")) as pagila,
    ):
        for source, connection, queries in ("chinook", chinook, CHINOOK), ("pagila", pagila, PAGILA):
            for name, sql in queries.items():
                cursor = connection.execute(sql)
                yield f"{source}-{name}", Result(sql, tuple(c[0] for c in cursor.description), tuple(cursor))
    for name, (columns, rows) in awkward().items():
        yield f"awkward-{name}", Result("", tuple(columns.split()), tuple(rows))


def plan(name: str, result: Result) -> ChartPlan | None:
    kind: ChartKind | None = name.partition(".")[2] or None
    additive = frozenset(at for at, column in enumerate(result.columns) if column == "revenue")
    part = Part(Draft(result.sql), result, "", last_period_incomplete="incomplete" in name, additive=additive)
    return plan_chart(part, Style("zh", "CNY") if "chinese" in name else Style("en", "USD"), kind)


def about_drawing(name: str) -> str:
    return Path(f"/proc/{drawing_process().pid}/{name}").read_text()


def cpu_milliseconds() -> float:
    return (time.process_time_ns() + int(about_drawing("schedstat").split()[0])) / 1e6


async def time_chart(name: str, result: Result, output: Path) -> float:
    started = cpu_milliseconds()
    image = await draw_chart(plan(name, result))
    taken = cpu_milliseconds() - started
    (output / f"{name}.png").write_bytes(image)
    return taken


async def main(samples: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    results = [(name, result) for name, result in gallery(samples) if plan(name, result)]
    print(f"first chart, with start-up: {await time_chart(*results[0], output):.0f} ms")
    medians = []
    for name, result in results:
        medians.append(statistics.median([await time_chart(name, result, output) for _ in range(5)]))
        print(f"{name:40} {medians[-1]:4.0f} ms")
    print(f"{len(medians)} charts: median {statistics.median(medians):.0f} ms, slowest {max(medians):.0f} ms")
    print("drawing process:", *re.findall(r"VmHWM:\s+(.*)", about_drawing("status")))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2])))
