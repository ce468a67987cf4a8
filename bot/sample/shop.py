"""A made-up coffee supplier in SQLite, and what Tally is taught about it."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from zlib import crc32

import sqlalchemy as sa
import yaml

from agent.gold.importing import VerifiedQuery
from agent.periods import Calendar
from bot.sample.trade import Trade

if TYPE_CHECKING:
    from bot.wiring import Tally

HERE = Path(__file__).parent
CURRENCY = "USD"
FIRST_QUESTION = "Revenue by month in the last 12 months"


def make_shop(folder: Path, today: date) -> str:
    """Return the URL of the shop, with its trade up to and including today."""
    path = folder.absolute() / "shop.db"
    edition = _edition(today)
    if _edition_of(path) != edition:
        folder.mkdir(parents=True, exist_ok=True)
        # Built aside, so that an interrupted build or a second demo never leaves half a shop.
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / path.name
            _build(draft, today, edition)
            draft.replace(path)
    return sa.URL.create("sqlite", database=str(path)).render_as_string()


async def teach(tally: Tally, today: date | None = None) -> None:
    """Add the shop's glossary and verified questions. Its comments are in the database itself."""
    await tally.warehouse.refresh()
    await tally.knowledge.glossary.import_file(HERE / "glossary.yaml")
    # Replay works out "last year" afresh, so a question taught on an earlier day stays, as curators left it.
    known = {entry.question for entry in await tally.gold.entries()}
    queries = verified_questions(tally.team.calendar, today or date.today())
    await tally.gold.add_verified([query for query in queries if query.question not in known])


def verified_questions(calendar: Calendar, today: date) -> list[VerifiedQuery]:
    entries = yaml.safe_load((HERE / "questions.yaml").read_text(encoding="utf-8"))
    return [
        VerifiedQuery(**entry | {"sql": _dated(entry, calendar, today)}, asked_on=today) for entry in entries
    ]


def _dated(entry: dict[str, Any], calendar: Calendar, today: date) -> str:
    periods = calendar.find_periods(entry["question"], today)
    return entry["sql"].format(start=periods[0].start, end=periods[0].end) if periods else entry["sql"]


def _edition(today: date) -> int:
    """Differs from day to day, and when an upgrade changes the shop. It fits SQLite's user_version."""
    recipe = b"".join((HERE / name).read_bytes() for name in ("schema.sql", "products.csv", "trade.py"))
    return crc32(recipe + today.isoformat().encode()) >> 1


def _edition_of(path: Path) -> int | None:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError:
        return None


def _build(path: Path, today: date, edition: int) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA synchronous = OFF")
        db.executescript((HERE / "schema.sql").read_text(encoding="utf-8"))
        for table, rows in Trade(today).rows.items():
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        db.commit()
        db.executescript(f"ANALYZE; PRAGMA user_version = {edition}")
