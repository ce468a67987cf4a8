"""News of the gold set. It is written with the change itself, so that any process can pass it on later."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.store.answers import answers
from agent.store.database import Store
from agent.store.gold import notices


@dataclass(frozen=True)
class Notice:
    id: int
    action: str  # shared by the notices of one ruling, or of one check of the schema
    gold_id: str  # the entry that was rejected or suspended, or the one that corrects the answer
    answer_id: str | None  # the wrong answer; None for a suspension
    undone: bool


async def note_wrong_answers(db: AsyncConnection, action: str, gold_id: str, wrong: Sequence[str]) -> None:
    kept = sa.select(sa.literal(action), sa.literal(gold_id), answers.c.id).where(answers.c.id.in_(wrong))
    await db.execute(notices.insert().from_select(["action", "gold_id", "answer_id"], kept))


async def note_suspensions(db: AsyncConnection, action: str, gold_ids: Sequence[str]) -> None:
    if gold_ids:
        await db.execute(notices.insert(), [{"action": action, "gold_id": gold_id} for gold_id in gold_ids])


async def note_undoing(db: AsyncConnection, action: str) -> None:
    await db.execute(notices.update().filter_by(action=action).values(undone=True, told=False))


async def untold(store: Store) -> list[Notice]:
    columns = [notices.c[name] for name in Notice.__dataclass_fields__]
    async with store.read() as db:
        rows = await db.execute(sa.select(*columns).filter_by(told=False).order_by(notices.c.id))
        return [Notice(*row) for row in rows]


async def mark_told(store: Store, notice: Notice) -> None:
    """A notice whose ruling was undone meanwhile comes up again, to be taken back."""
    async with store.write() as db:
        told = notices.c.undone == notice.undone
        await db.execute(notices.update().filter_by(id=notice.id).values(told=told))
