"""Entries that another warehouse owns, and taking them over when a database has only moved."""

import sqlalchemy as sa

from agent.errors import TallyError
from agent.gold.entries import TRUSTED, Entries
from agent.store.gold import gold


async def claim_unowned(entries: Entries) -> None:
    """Entries from before warehouses were recorded go to the first one that uses them."""
    if await entries.read(gold.c.warehouse == ""):
        async with entries.changing(rulings=False) as db:
            await db.execute(gold.update().filter_by(warehouse="").values(warehouse=entries.warehouse_name))


async def other_warehouses(entries: Entries) -> dict[str, int]:
    """How many verified queries each has, by its name."""
    counts = sa.select(gold.c.warehouse, sa.func.count().filter(gold.c.status.in_(TRUSTED)).label("trusted"))
    async with entries.store.read() as db:
        rows = await db.execute(
            counts.where(~entries.ours).group_by(gold.c.warehouse).order_by(gold.c.warehouse)
        )
    return {row.warehouse: row.trusted for row in rows}


async def adopt(entries: Entries, name: str | None) -> int:
    """Move another warehouse's entries here, votes and all. Returns how many moved."""
    others = await other_warehouses(entries)
    if not others and not name:
        return 0
    if name not in others and (name or len(others) > 1):
        raise TallyError(f"Name the warehouse to adopt from. The others are: {', '.join(others) or 'none'}.")
    async with entries.changing(rulings=True) as db:
        theirs = gold.update().filter_by(warehouse=name or next(iter(others))).where(~_clashes(entries))
        return (await db.execute(theirs.values(warehouse=entries.warehouse_name))).rowcount


def _clashes(entries: Entries) -> sa.Exists:
    """A question has one verified query at most, and a ruling made here stands."""
    here = gold.alias()
    both_trusted = here.c.status.in_(TRUSTED) & gold.c.status.in_(TRUSTED)
    is_twin = (here.c.sql == gold.c.sql) & ((here.c.status != "candidate") | (gold.c.status == "candidate"))
    same_question = (here.c.warehouse == entries.warehouse_name) & (
        here.c.question_key == gold.c.question_key
    )
    return sa.exists().where(same_question, both_trusted | is_twin)
