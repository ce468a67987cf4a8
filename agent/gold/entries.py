"""An entry of the gold set: a question, its SQL, and what curators have made of them."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.answer import Answer, ChartKind, Draft
from agent.gold.wording import question_key
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.gold import gold, rated
from agent.store.schema import now

Status = Literal["candidate", "verified", "rejected", "suspended"]
Origin = Literal["public", "private", "curator"]  # once verified, a question is the curator's
TRUSTED = ("verified", "suspended")
# An answer of several parts is kept as several statements, which the gate never accepts as one query.
BETWEEN_PARTS = "\n;\n"


@dataclass(frozen=True)
class Entry:
    question: str
    sql: str  # empty if the answer had none
    status: Status = "candidate"
    headline: str = ""
    chart: ChartKind | None = None
    language: str = "en"
    asked_on: date | None = None
    origin: Origin = "curator"
    asked_by: str = ""
    problem: str = ""
    reviewed_by: str = ""
    reviewed_at: datetime | None = None
    core: str = ""
    shape: str = ""
    family: str = ""
    tested_on: str = ""  # a digest of the catalog, policy and calendar with which it last ran
    homes: str = ""  # digests, with spaces between them: see homes.py
    id: str = field(default_factory=lambda: secrets.token_hex(5))

    @property
    def queries(self) -> list[str]:
        return split_queries(self.sql)


EVERY_FIELD = sa.select(*(gold.c[name] for name in Entry.__dataclass_fields__))


def split_queries(sql: str) -> list[str]:
    return sql.split(BETWEEN_PARTS) if sql else []


def tidy(sql: str) -> str:
    return sql.strip().rstrip("; \t\r\n")


def sql_of(answer: Answer) -> str:
    return BETWEEN_PARTS.join(tidy(part.draft.sql) for part in answer.parts)


def has_id(key: str) -> sa.ColumnElement[bool]:
    """An entry goes by its own id, and by that of each rated answer under it."""
    of_answer = sa.select(rated.c.gold_id).filter_by(answer_id=key).correlate(None)
    return (gold.c.id == key) | gold.c.id.in_(of_answer)


class Entries:
    def __init__(self, store: Store) -> None:
        self.store = store

    @asynccontextmanager
    async def changing(self, *, rulings: bool) -> AsyncIterator[AsyncConnection]:
        """A transaction. Only a change to `rulings` makes every process read the verified queries again."""
        async with self.store.write() as db:
            # The counter's row lock puts the writers of all processes in a line.
            await self.store.bump_version(db, "votes")
            yield db
            if rulings:
                await self.store.bump_version(db, "gold")

    async def read(self, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
        async with self.store.read() as db:
            return await self.load(db, *conditions)

    async def load(self, db: AsyncConnection, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
        wanted = EVERY_FIELD.where(*conditions).order_by(gold.c.question, gold.c.id)
        return [Entry(*row) for row in await db.execute(wanted)]

    async def of_question(self, db: AsyncConnection, question: str) -> list[Entry]:
        return await self.load(db, gold.c.question_key == question_key(question))

    async def of_answer(self, db: AsyncConnection, answer: Answer) -> Entry:
        """The entry that an answer belongs under. It is new and not yet saved if there is none."""
        replayed = await self.load(db, gold.c.id == answer.gold_id) if answer.gold_id else []
        same = [entry for entry in await self.of_question(db, answer.question) if entry.sql == sql_of(answer)]
        if found := replayed + same:
            return found[0]
        asked_at = await db.scalar(sa.select(answers.c.created_at).where(answers.c.id == answer.id))
        return _candidate(answer, (asked_at or now()).date())

    async def save(self, db: AsyncConnection, *entries: Entry) -> None:
        rows = [vars(entry) | {"question_key": question_key(entry.question)} for entry in entries]
        insert = self.store.insert(gold)
        newer = {column.name: insert.excluded[column.name] for column in gold.c if not column.primary_key}
        if rows:
            await db.execute(insert.on_conflict_do_update(index_elements=["id"], set_=newer), rows)


def _candidate(answer: Answer, asked_on: date) -> Entry:
    draft = answer.parts[0].draft if len(answer.parts) == 1 else Draft("")
    return Entry(
        answer.question,
        sql_of(answer),
        headline=draft.headline,
        chart=draft.chart,
        language=answer.language,
        asked_on=asked_on,
        origin="private" if answer.private else "public",
        asked_by=answer.asker,
    )
