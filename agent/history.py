"""The answers that Tally gave, and their traces, until they expire."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from agent.answer import Answer
from agent.gold.wording import question_key
from agent.question import Question
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.encoding import decode_answer, encode_answer
from agent.store.schema import now

KEEP_DAYS = 30
# An erased answer keeps its counts, so that deleting questions cannot reset the day's token budget.
ERASED = {
    "session": "",
    "asker": "",
    "question": "",
    "question_key": "",
    "private": True,
    "turn": None,
    "answer": "",
    "trace": "",
}


class History:
    def __init__(self, store: Store, keep_days: int = KEEP_DAYS) -> None:
        self.store = store
        self.keep_days = keep_days
        insert = store.insert(answers)
        self._save = insert.on_conflict_do_update(index_elements=["id"], set_=dict(insert.excluded))

    async def save(
        self,
        question: Question,
        answer: Answer,
        turn: str | None,
        trace: Sequence[Mapping[str, Any]],
        milliseconds: int,
    ) -> None:
        row = asdict(answer.usage) | {
            "id": answer.id,
            "session": question.session,
            "asker": answer.asker,
            "question": answer.question,
            "question_key": question_key(answer.question),
            "status": answer.status,
            "private": answer.private,
            "verified": answer.verified,
            "milliseconds": milliseconds,
            "created_at": now(),
            "turn": turn,
            "answer": encode_answer(answer),
            "trace": json.dumps(trace),
        }
        async with self.store.write_one() as db:
            await db.execute(self._save, row)

    async def get(self, answer_id: str) -> Answer | None:
        stored = await self._field(answers.c.answer, answer_id)
        return decode_answer(stored) if stored else None

    async def trace(self, answer_id: str) -> list[dict[str, Any]] | None:
        stored = await self._field(answers.c.trace, answer_id)
        return json.loads(stored) if stored else None

    async def turn(self, answer_id: str) -> str | None:
        return await self._field(answers.c.turn, answer_id)

    async def turns(self, session: str, limit: int) -> list[str]:
        """A session's last turns, oldest first."""
        remembered = sa.select(answers.c.turn).where(
            answers.c.session == session, answers.c.turn.is_not(None)
        )
        async with self.store.read() as db:
            newest = await db.scalars(remembered.order_by(answers.c.created_at.desc()).limit(limit))
            return list(newest)[::-1]

    async def ends_with(self, session: str, answer_ids: Sequence[str]) -> bool:
        """Whether all of these turns are still kept, and the last of them is the session's latest."""
        row = answers.c
        kept = sa.select(row.id).where(row.turn.is_not(None))
        latest = kept.where(row.session == session).order_by(row.created_at.desc()).limit(1).scalar_subquery()
        found = kept.where(row.id.in_(answer_ids), latest.correlate(None) == answer_ids[-1])
        async with self.store.read() as db:
            return set(await db.scalars(found)) == set(answer_ids)

    async def tokens_since(self, moment: datetime) -> int:
        tokens = sa.func.sum(answers.c.prompt_tokens + answers.c.completion_tokens)
        async with self.store.read() as db:
            return await db.scalar(sa.select(tokens).where(answers.c.created_at >= moment)) or 0

    async def erase_answer(self, answer_id: str) -> list[str]:
        return await self._erase(answers.c.id == answer_id)

    async def erase_asker(self, asker_id: str) -> list[str]:
        return await self._erase(answers.c.asker == asker_id)

    async def expire(self) -> None:
        async with self.store.write() as db:
            await db.execute(answers.delete().where(answers.c.created_at < now() - timedelta(self.keep_days)))

    async def _erase(self, which: sa.ColumnElement[bool]) -> list[str]:
        """Returns the session of each erased answer."""
        async with self.store.write() as db:
            sessions = list(await db.scalars(sa.select(answers.c.session).where(which)))
            await db.execute(answers.update().where(which).values(ERASED))
        return sessions

    async def _field(self, column: sa.Column[str], answer_id: str) -> str | None:
        async with self.store.read() as db:
            return await db.scalar(sa.select(column).where(answers.c.id == answer_id))
