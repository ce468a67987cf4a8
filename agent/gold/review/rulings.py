"""What a curator can do with an entry."""

import re
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice, starmap

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from agent.answer import Answer
from agent.errors import TallyError
from agent.gold.comparing import same_rows
from agent.gold.entries import EVERY_FIELD, Entries, Entry, has_id, tidy
from agent.gold.importing import check_question
from agent.gold.replay.templates import Templates
from agent.gold.review.changes import Action, acting
from agent.gold.review.notices import answers_given_by
from agent.gold.review.visibility import CuratorView, view_of
from agent.gold.review.votes import log_answer
from agent.gold.wording import question_key
from agent.store.answers import answers
from agent.store.encoding import decode_answer
from agent.store.gold import gold
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Warehouse
from agent.warehouse.result import Result

DATE = re.compile(r"\b\d{4}(?:-\d\d){0,2}\b")
RULINGS_LOOKED_BACK = 100


@dataclass(frozen=True)
class Ruling:
    entry: Entry
    wrong_answers: tuple[str, ...] = ()  # ids of the answers whose threads should hear of the correction


class Review:
    """Each method takes an entry's id, a queue item's id, or an Answer, and the curator's own Access.

    With no Access, as on the command line, it acts with all that any group may see.
    """

    def __init__(self, entries: Entries, warehouse: Warehouse, templates: Templates) -> None:
        self._entries, self._warehouse, self._templates = entries, warehouse, templates

    async def get(self, which: str | Answer, access: Access | None = None) -> Entry:
        """The entry, or what it would be if the answer has none yet."""
        entry, _ = await self._find(which, access)
        return entry

    async def preview(self, which: str | Answer, access: Access | None = None) -> list[Result]:
        entry = await self.get(which, access)
        return [await self._warehouse.run(sql, self._rights(access)) for sql in entry.queries]

    async def verify(self, which: str | Answer, by: str = "", access: Access | None = None) -> Ruling:
        return await self.edit(which, by, access)

    async def edit(
        self,
        which: str | Answer,
        by: str = "",
        access: Access | None = None,
        *,
        sql: str | None = None,
        question: str | None = None,
        headline: str | None = None,
    ) -> Ruling:
        """Verify it with these changes. Other SQL makes a new entry, and the old one is rejected."""
        old, answer = await self._find(which, access)
        new = await self._runnable(_edited(old, sql, question, headline), access)
        is_correction = await self._corrects(new, old, access)
        wrong = await answers_given_by(self._entries.store, old) if is_correction else ()
        async with acting(self._entries, by) as action:
            old = await self._stored(action, old, answer)
            if new.sql != old.sql:
                await action.put(replace(old, status="rejected", problem=""), old)
            elif question_key(new.question) != question_key(old.question):
                await action.rename(old, new)
            saved = await action.put_alone(new)
            await action.correct(wrong, saved)
        return Ruling(saved, wrong)

    async def reword(
        self, which: str | Answer, question: str, by: str = "", access: Access | None = None
    ) -> Ruling:
        """Change the question, and leave the status as it is."""
        old, answer = await self._find(which, access)
        if old.status == "verified":
            return await self.edit(which, by, access, question=question)
        async with acting(self._entries, by) as action:
            old = await self._stored(action, old, answer)
            return Ruling(await action.rename(old, replace(old, question=check_question(question), core="")))

    async def reject(self, which: str | Answer, by: str = "", access: Access | None = None) -> Ruling:
        old, answer = await self._find(which, access)
        was_in_use = old.status in ("candidate", "verified")
        wrong = await answers_given_by(self._entries.store, old) if was_in_use else ()
        async with acting(self._entries, by) as action:
            old = await self._stored(action, old, answer)
            entry = await action.put(replace(old, status="rejected", problem=""), old)
            await action.correct(wrong, entry)
        return Ruling(entry, wrong)

    async def undo(self, gold_id: str, by: str = "", access: Access | None = None) -> None:
        entry = await self.get(gold_id, access)
        async with acting(self._entries, by) as action:
            await action.undo(entry.id)

    async def latest(self, by: str, access: Access, limit: int) -> list[Entry]:
        """A curator's last rulings, newest first. Of a correction's two entries, it gives the new one."""
        ruled = gold.c.status.in_(("verified", "rejected")) & (gold.c.reviewed_by == by)
        newest = EVERY_FIELD.where(ruled).order_by(gold.c.reviewed_at.desc()).limit(RULINGS_LOOKED_BACK)
        last: dict[str, Entry] = {}
        async with self._entries.store.read() as db:
            for entry in starmap(Entry, await db.execute(newest)):
                last.setdefault(question_key(entry.question), entry)
        view = CuratorView(self._warehouse, access)
        return list(islice((entry for entry in last.values() if view.shows(entry.id, entry.sql)), limit))

    async def _find(self, which: str | Answer, access: Access | None) -> tuple[Entry, Answer | None]:
        answer, key = (which, which.id) if isinstance(which, Answer) else (None, which)
        async with self._entries.store.read() as db:
            entry = next(iter(await self._entries.load(db, has_id(key))), None)
            if entry is None:
                answer = answer or await _public_answer(db, key)
                entry = await self._entries.of_answer(db, answer) if answer else None
            view = await view_of(db, self._warehouse, access, has_id(key))
        if entry is None or not view.shows(entry.id, entry.sql):
            raise TallyError(f"The gold set has no entry {key}.")
        return entry, answer

    async def _stored(self, action: Action, seen: Entry, answer: Answer | None) -> Entry:
        """The entry as the store has it, now that this transaction holds the lock."""
        gold_id = await log_answer(self._entries, action.db, answer) if answer else seen.id
        found = await self._entries.load(action.db, gold.c.id == gold_id)
        if not found or (found[0].question, found[0].sql) != (seen.question, seen.sql):
            raise TallyError("That entry has just been changed or withdrawn. Look at it again.")
        return found[0]

    async def _runnable(self, entry: Entry, access: Access | None) -> Entry:
        if not entry.sql:
            raise TallyError("That answer has no SQL to verify. Give it some by editing it.")
        if len(entry.queries) > 1:
            raise TallyError(
                "That answer has several queries, and a verified question has one. "
                "Edit it into one question with one query."
            )
        await self._warehouse.run(entry.sql, self._rights(access), max_rows=1)
        return self._templates.as_verified(entry)

    async def _corrects(self, new: Entry, old: Entry, access: Access | None) -> bool:
        """New SQL that returns the same rows, or that follows a schema change, makes no answer wrong."""
        if new.sql == old.sql or old.status == "suspended" or len(old.queries) > 1:
            return False
        try:
            results = [await self._warehouse.run(e.sql, self._rights(access)) for e in (new, old) if e.sql]
        except QueryError:
            return True
        return len(results) == 1 or not same_rows(*results)

    def _rights(self, access: Access | None) -> Access:
        return access or self._warehouse.indexing_access()


async def _public_answer(db: AsyncConnection, answer_id: str) -> Answer | None:
    stored = await db.scalar(sa.select(answers.c.answer).filter_by(id=answer_id, private=False))
    return decode_answer(stored) if stored else None


def _edited(old: Entry, sql: str | None, question: str | None, headline: str | None) -> Entry:
    new = replace(old, question=check_question(old.question if question is None else question))
    if sql is not None and tidy(sql) != old.sql:
        # The old headline described the old SQL. Dates that were changed are today's.
        same_dates = old.asked_on and set(DATE.findall(sql)) == set(DATE.findall(old.sql))
        asked_on = old.asked_on if same_dates else date.today()
        new = Entry(new.question, tidy(sql), language=old.language, asked_on=asked_on)
    return new if headline is None else replace(new, headline=headline)
