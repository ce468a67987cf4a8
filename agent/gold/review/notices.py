"""News of the gold set. It is written with the change itself, so that any process can pass it on later."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.answer import Answer
from agent.gold.entries import Entry, sql_of
from agent.gold.wording import question_key
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.encoding import decode_answer
from agent.store.gold import notices, rated


@dataclass(frozen=True)
class Notice:
    id: int
    action: str  # shared by the notices of one ruling, or of one check of the schema
    gold_id: str  # the entry that was rejected or suspended, or the one that corrects the answer
    answer_id: str | None  # the wrong answer; None for a suspension
    undone: bool


async def answers_given_by(store: Store, entry: Entry) -> tuple[str, ...]:
    """Those that gave this SQL for this question, or replayed it. It may suit other questions."""
    likely = sa.select(answers.c.answer).where(answers.c.question_key == question_key(entry.question))
    replays = sa.select(answers.c.answer).where(answers.c.verified, answers.c.answer.contains(entry.id))
    async with store.read() as db:
        known = list(await db.scalars(sa.select(rated.c.answer_id).where(rated.c.gold_id == entry.id)))
        stored = list(await db.scalars(likely.union_all(replays)))
    given = await asyncio.to_thread(list, map(decode_answer, stored))
    return tuple(dict.fromkeys(known + [answer.id for answer in given if _came_from(entry, answer)]))


def _came_from(entry: Entry, answer: Answer) -> bool:
    return answer.gold_id == entry.id or sql_of(answer) == entry.sql != ""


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
