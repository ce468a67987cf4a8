"""A made-up company: its people, its warehouse and the files that it teaches Tally from."""
# ruff: noqa: SIM905

import json
import random
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import psycopg
import yaml

# The usual size. A company has `scale` times as many of each.
PEOPLE = 50
TABLES = 100
ORDERS = 100_000
TERMS = 100
DOCUMENTS = 20
VERIFIED_QUERIES = 200
CANDIDATES = 100
PAST_ANSWERS = 10_000
SCHEDULES = 50
RESULT_ROWS = 500
EVALUATED_QUESTIONS = 20

MEMBER, CURATOR, ACCOUNTANT = "UMEMBER", "UCURATOR", "UACCOUNTANT"
FIRST_DAY, DAYS = date(2023, 1, 1), 730
COUNTRIES = ["Canada", "France", "Japan", "Brazil", "Kenya", "Norway", "India", "Mexico"]
AREAS = """billing fleet retail partner campaign support vendor freight payroll legal catalog loyalty factory
branch mobile web export rental warranty training security travel energy clinic media research treasury
facility recruiting wholesale courier marketplace""".split()
THINGS = """invoices tickets shipments contracts visits claims refunds quotes audits bookings leads payments
devices sessions reviews transfers budgets licences incidents renewals deliveries inspections forecasts
accounts coupons repairs surveys deposits permits assets batches disputes""".split()
MEASURES = """amount cost margin weight duration quantity discount tax fee score distance balance volume
credit penalty rating capacity delay commission bonus""".split()
STATES = "open closed pending overdue approved cancelled draft archived".split()
SHAPES = [
    ("Total {measure} of {state} {words}", "SELECT SUM({measure}) FROM {table} WHERE status = '{state}'"),
    ("Average {measure} of {words} by status", "SELECT status, AVG({measure}) FROM {table} GROUP BY status"),
    ("Top 5 {words} by {measure}", "SELECT title, {measure} FROM {table} ORDER BY {measure} DESC LIMIT 5"),
    (
        "Highest {measure} of {words} in 2024",
        "SELECT MAX({measure}) FROM {table} WHERE opened_on >= '2024-01-01' AND opened_on < '2025-01-01'",
    ),
]
TAKINGS = "SUM(total) AS revenue FROM orders WHERE placed_on = '{day}'"
QUESTIONS = {
    "figure": ("What did we take on {day}?", f"SELECT {TAKINGS}"),
    "chart": ("Takings by country on {day}", f"SELECT country, {TAKINGS} GROUP BY country"),
    "long": (
        "List the first {rows} orders from {day}",
        "SELECT * FROM orders WHERE placed_on >= '{day}' ORDER BY placed_on, id LIMIT {rows}",
    ),
    "restricted": ("What was the payroll on {day}?", "SELECT SUM(pay) AS payroll FROM salaries"),
}
REPLAYED = {
    "question": "Revenue for Canada in March 2024",
    "sql": "SELECT SUM(total) AS revenue FROM orders "
    "WHERE country = 'Canada' AND placed_on >= '2024-03-01' AND placed_on < '2024-04-01'",
    "headline": "Revenue was {revenue}",
}
MAIN_TABLES = """
CREATE TABLE customers (id int PRIMARY KEY, company text NOT NULL);
INSERT INTO customers SELECT n, initcap({area} || ' ' || {thing}) || ' ' || n
FROM generate_series(1, {customers}) AS n;
CREATE TABLE orders AS SELECT n AS id, random(1, {customers}) AS customer_id, {country} AS country,
    {state} AS status, {day} AS placed_on, random(1.00, 500.00) AS total
FROM generate_series(1, {orders}) AS n;
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
CREATE INDEX ON orders (placed_on);
CREATE TABLE salaries AS SELECT n AS id, random(1000, 9000) AS pay FROM generate_series(1, 1000) AS n
"""
SIDE_TABLE = """
CREATE TABLE {name} AS SELECT n AS id, random(1, 100) AS {parent}_id, {state} AS status,
    {area} || ' ' || {thing} AS title, {day} AS opened_on, {measures}
FROM generate_series(1, 100) AS n;
ALTER TABLE {name} ADD PRIMARY KEY (id)
"""
TEAM = f"""
curators = ["{CURATOR}"]
hidden = ["salaries"]

[[groups]]
name = "finance"
members = ["{ACCOUNTANT}"]
reveal = ["salaries"]
"""


@dataclass(frozen=True)
class Table:
    name: str
    parent: str
    measures: list[str]


class Company:
    def __init__(self, scale: int, seed: int) -> None:
        self.scale, self.random = scale, random.Random(seed)
        self.people = [MEMBER, CURATOR, ACCOUNTANT, *(f"UPERSON{n}" for n in range(PEOPLE * scale))]
        names = ["_".join(pair) for pair in self._draw(TABLES, AREAS, THINGS)]
        self.tables = [self._table(name, ["customers", *names[:at]]) for at, name in enumerate(names)]
        queries = self._queries()
        self.verified = [REPLAYED, *queries[: VERIFIED_QUERIES * scale]]
        self.candidates = queries[-CANDIDATES * scale :]
        self.past_questions = [query["question"] for query in queries]
        self._unasked_days = self.random.sample(range(DAYS // 2), DAYS // 2)

    def new_question(self, kind: str) -> tuple[str, str]:
        """And its SQL. Each names another day, or Tally would reuse the SQL and call no model."""
        day, rows = FIRST_DAY + timedelta(self._unasked_days.pop()), RESULT_ROWS * self.scale
        question, sql = (text.format(day=day, rows=rows) for text in QUESTIONS[kind])
        return question, sql

    def replayed_question(self) -> str:
        return REPLAYED["question"].replace("Canada", self.random.choice(COUNTRIES))

    def fill_warehouse(self, url: str) -> None:
        values = {"area": AREAS, "thing": THINGS, "country": COUNTRIES, "state": STATES}
        cells = {name: f"(ARRAY{words})[random(1, {len(words)})]" for name, words in values.items()}
        cells["day"] = f"DATE '{FIRST_DAY}' + random(0, {DAYS})"
        orders = ORDERS * self.scale
        with psycopg.connect(url, autocommit=True) as db:
            db.execute("SELECT setseed(%s)", [self.random.random()])
            db.execute(MAIN_TABLES.format(orders=orders, customers=orders // 20, **cells))
            for table in self.tables:
                measures = ", ".join(f"random(0.00, 900.00) AS {name}" for name in table.measures)
                db.execute(
                    SIDE_TABLE.format(name=table.name, parent=table.parent, measures=measures, **cells)
                )
            db.execute("VACUUM ANALYZE")

    def write_files(self, folder: Path) -> None:
        candidates = [query | {"status": "candidate"} for query in self.candidates]
        files = {
            "tally.toml": TEAM,
            "terms.yaml": yaml.safe_dump(self._terms()),
            "manifest.json": json.dumps(self._manifest()),
            "gold.jsonl": "\n".join(map(json.dumps, self.verified + candidates)),
        }
        files |= {f"wiki/{number}.md": self._document() for number in range(DOCUMENTS * self.scale)}
        (folder / "wiki").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)

    def _draw(self, usual_count: int, *choices: list[str]) -> list[tuple[str, ...]]:
        return self.random.sample(list(product(*choices)), usual_count * self.scale)

    def _table(self, name: str, earlier: list[str]) -> Table:
        measures = self.random.sample(MEASURES, self.random.randint(3, 15))
        return Table(name, self.random.choice(earlier), measures)

    def _queries(self) -> list[dict[str, str]]:
        queries = []
        for table, (question, sql) in product(self.tables, SHAPES):
            for measure in table.measures:
                words = {"table": table.name, "words": table.name.replace("_", " "), "measure": measure}
                words["state"] = self.random.choice(STATES)
                queries.append({"question": question.format(**words), "sql": sql.format(**words)})
        self.random.shuffle(queries)
        return queries

    def _sentence(self) -> str:
        words = map(self.random.choice, (MEASURES, STATES, AREAS, THINGS, MEASURES, COUNTRIES))
        return "The {} of {} {} {} counts towards the {} that is reported for {}.".format(*words)

    def _terms(self) -> list[dict[str, str]]:
        names = map(" ".join, self._draw(TERMS, STATES, AREAS, MEASURES))
        return [
            {"name": name, "definition": self._sentence(), "sql": f"SUM({table.name}.{table.measures[0]})"}
            for name, table in zip(names, self.random.choices(self.tables, k=TERMS * self.scale), strict=True)
        ]

    def _document(self) -> str:
        paragraphs = (" ".join(self._sentence() for _ in range(5)) for _ in range(10))
        return "\n\n".join(f"## About {self.random.choice(THINGS)}\n\n{text}" for text in paragraphs)

    def _manifest(self) -> dict[str, Any]:
        nodes = {f"model.{table.name}": self._dbt_model(table) for table in self.tables}
        nodes |= {f"test.{table.name}": _dbt_relationship(table) for table in self.tables}
        return {"metadata": {"project_name": "company"}, "nodes": nodes}

    def _dbt_model(self, table: Table) -> dict[str, Any]:
        columns = {name: {"description": self._sentence()} for name in table.measures}
        model = {"resource_type": "model", "schema": "public", "name": table.name}
        return model | {"description": self._sentence(), "columns": columns}


def _dbt_relationship(table: Table) -> dict[str, Any]:
    return {
        "resource_type": "test",
        "attached_node": f"model.{table.name}",
        "column_name": f"{table.parent}_id",
        "depends_on": {"nodes": [f"model.{table.parent}"]},
        "test_metadata": {"name": "relationships", "kwargs": {"to": f"ref('{table.parent}')", "field": "id"}},
    }
