"""Changing entries so that each change can be undone."""

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.errors import TallyError
from agent.gold.entries import TRUSTED, Entries, Entry
from agent.gold.review.notices import note_undoing, note_wrong_answers
from agent.gold.review.votes import drop_unrated
from agent.gold.wording import question_key
from agent.store.gold import changes, gold, rated
from agent.store.schema import now

AS_JSON = TypeAdapter(Entry)


class Action:
    """One thing that a curator did, which may touch several entries."""

    def __init__(self, entries: Entries, db: AsyncConnection, by: str) -> None:
        self.db = db
        self._entries, self._by, self._id = entries, by, secrets.token_hex(8)

    async def put(self, entry: Entry, before: Entry | None) -> Entry:
        return (await self._write([(self._id, entry, before)]))[-1]

    async def put_alone(self, entry: Entry) -> Entry:
        steps = _make_room(entry, await self._entries.of_question(self.db, entry.question))
        return (await self._write([(self._id, *step) for step in steps]))[-1]

    async def put_many(self, new: Sequence[Entry]) -> int:
        """Each is undone on its own. Returns how many changed or displaced an entry that was there."""
        by_question: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in await self._entries.load(self.db):
            by_question[question_key(entry.question)][entry.id] = entry
        rows, updated = [], 0
        for number, entry in enumerate(new):
            siblings = by_question[question_key(entry.question)]
            steps = _make_room(entry, list(siblings.values()))
            siblings.update({after.id: after for after, _ in steps})
            rows += [(f"{self._id}.{number}", *step) for step in steps]
            updated += any(before for _, before in steps)
        await self._write(rows)
        return updated

    async def rename(self, old: Entry, new: Entry) -> Entry:
        for other in await self._entries.of_question(self.db, new.question):
            clashes = other.sql == old.sql or (other.status in TRUSTED and old.status == "suspended")
            if clashes and other.id != old.id:
                raise TallyError(f"Entry {other.id} already has that question. Work on that one instead.")
        return await self.put(replace(old, question=new.question, core=new.core), old)

    async def correct(self, wrong_answers: Sequence[str], entry: Entry) -> None:
        await note_wrong_answers(self.db, self._id, entry.id, wrong_answers)

    async def _write(self, steps: Sequence[tuple[str, Entry, Entry | None]]) -> list[Entry]:
        signed = [replace(entry, reviewed_by=self._by, reviewed_at=now()) for _, entry, _ in steps]
        await self._entries.save(self.db, *{entry.id: entry for entry in signed}.values())
        log = [
            {"action": action, "gold_id": entry.id, "before": before and AS_JSON.dump_json(before).decode()}
            for action, entry, before in steps
        ]
        if log:
            await self.db.execute(changes.insert(), log)
        return signed

    async def undo(self, gold_id: str) -> None:
        newest_first = changes.select().order_by(changes.c.id.desc())
        last = newest_first.filter_by(gold_id=gold_id).with_only_columns(changes.c.action).limit(1)
        if (action := await self.db.scalar(last)) is None:
            raise TallyError(f"There is nothing to undo for {gold_id}.")
        rows = list(await self.db.execute(newest_first.filter_by(action=action)))
        await self._refuse_if_overtaken(rows)
        await note_undoing(self.db, action)
        await self.db.execute(changes.delete().where(changes.c.id.in_([row.id for row in rows])))
        for row in rows:
            await self._restore(row.gold_id, row.before)
        untouched = ~sa.exists().where(changes.c.gold_id == rated.c.gold_id)
        await drop_unrated(self.db, rated.c.gold_id.in_([row.gold_id for row in rows]) & untouched)

    async def _refuse_if_overtaken(self, rows: list[sa.Row]) -> None:
        later = changes.c.gold_id.in_([row.gold_id for row in rows]) & (changes.c.id > rows[0].id)
        if other := await self.db.scalar(sa.select(changes.c.gold_id).where(later).limit(1)):
            raise TallyError(
                f"That change also touched {other}, which has changed since. Undo {other} first."
            )

    async def _restore(self, gold_id: str, state: str | None) -> None:
        if state is None:
            is_rated = sa.exists().where(rated.c.gold_id == gold_id)
            await self.db.execute(gold.delete().where(gold.c.id == gold_id, ~is_rated))
            unruled = gold.update().values(status="candidate", reviewed_at=None)
            await self.db.execute(unruled.filter_by(id=gold_id))
            return
        entry = AS_JSON.validate_json(state)
        siblings = await self._entries.of_question(self.db, entry.question)
        rival = next((e for e in siblings if e.id != entry.id and e.status in TRUSTED), None)
        if rival and entry.status in TRUSTED:
            raise TallyError(
                f"{rival.id} is now the verified query for that question. Undo or reject it first."
            )
        await self._entries.save(self.db, entry)


def _make_room(entry: Entry, siblings: Sequence[Entry]) -> list[tuple[Entry, Entry | None]]:
    """A question has one entry for each SQL, and one verified query at most. Gives (after, before) pairs."""
    twin = next((other for other in siblings if other.sql == entry.sql), None)
    rivals = [e for e in siblings if e is not twin and e.status in TRUSTED and entry.status in TRUSTED]
    demoted = [(replace(rival, status="candidate", problem=""), rival) for rival in rivals]
    return [*demoted, (replace(entry, id=twin.id) if twin else entry, twin)]


@asynccontextmanager
async def acting(entries: Entries, by: str) -> AsyncIterator[Action]:
    async with entries.changing(rulings=True) as db:
        yield Action(entries, db, by)
