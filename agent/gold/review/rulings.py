"""What a curator can do with an entry."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice

import sqlalchemy as sa

from agent.answer import Answer
from agent.errors import TallyError
from agent.gold import entries
from agent.gold.comparing import same_rows
from agent.gold.entries import TRUSTED, Entry, take_turn, tidy
from agent.gold.importing import check_question
from agent.gold.replay.templates import Templates
from agent.gold.review.changes import Action, acting
from agent.gold.review.notices import note_suspensions
from agent.gold.review.visibility import curator_may_see
from agent.gold.review.votes import log_answer
from agent.gold.wording import question_key
from agent.history import History
from agent.question import new_id
from agent.store.answers import answers
from agent.store.database import Store
from agent.store.gold import gold, rated
from agent.store.schema import now
from agent.warehouse.access import Access
from agent.warehouse.errors import QueryError, QueryTimedOut
from agent.warehouse.gate import Warehouse
from agent.warehouse.result import Result

DATE = re.compile(r"\b\d{4}(?:-\d\d){0,2}\b")


@dataclass(frozen=True)
class Ruling:
    entry: Entry
    wrong_answers: tuple[str, ...] = ()  # ids of the answers whose threads should hear of the correction


class Review:
    """Each method takes an entry's id, a queue item's id, or an Answer, and the curator's own Access.

    With no Access, as on the command line, it acts with all that any group may see.
    """

    def __init__(self, store: Store, warehouse: Warehouse, templates: Templates) -> None:
        self._store, self._warehouse, self._templates = store, warehouse, templates
        self._history = History(store)
        self._sound: tuple[str, set[Entry]] = ("", set())  # what passed the last check, and on which catalog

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
        wrong = await self._wrong_answers(old) if await self._corrects(new, old, access) else ()
        async with acting(self._store, by) as action:
            old = await self._stored(action, old, answer)
            if new.sql != old.sql:
                await action.put(replace(old, status="rejected", problem=""), old)
            elif question_key(new.question) != question_key(old.question):
                await _rename(action, old, new)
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
        async with acting(self._store, by) as action:
            old = await self._stored(action, old, answer)
            return Ruling(
                await _rename(action, old, replace(old, question=check_question(question), core=""))
            )

    async def reject(self, which: str | Answer, by: str = "", access: Access | None = None) -> Ruling:
        old, answer = await self._find(which, access)
        wrong = await self._wrong_answers(old) if old.status in ("candidate", "verified") else ()
        async with acting(self._store, by) as action:
            old = await self._stored(action, old, answer)
            entry = await action.put(replace(old, status="rejected", problem=""), old)
            await action.correct(wrong, entry)
        return Ruling(entry, wrong)

    async def undo(self, gold_id: str, by: str = "", access: Access | None = None) -> None:
        entry = await self.get(gold_id, access)
        async with acting(self._store, by) as action:
            await action.undo(entry.id)

    async def latest(self, by: str, access: Access, limit: int) -> list[Entry]:
        """A curator's last rulings, newest first. Of a correction's two entries, it gives the new one."""
        ruled = gold.c.status.in_(("verified", "rejected")) & (gold.c.reviewed_by == by)
        async with self._store.read() as db:
            found = sorted(await entries.load(db, ruled), key=lambda entry: entry.reviewed_at or now())
        last = {question_key(entry.question): entry for entry in found}
        standing = (entry for entry in reversed(found) if last[question_key(entry.question)] is entry)
        return list(islice((e for e in standing if curator_may_see(e, self._warehouse, access)), limit))

    async def check_schema(self, only: str | None = None) -> list[Entry]:
        """Suspend the verified queries that no longer run, and restore those that run again.

        Returns the newly suspended. If several processes check at once, only one of them gets each.
        """
        async with self._store.read() as db:
            trusted = await entries.load(
                db, gold.c.status.in_(TRUSTED), gold.c.id == only if only else sa.true()
            )
        catalog_key, working = self._rights(None).key, set[str]()
        sound = self._sound[1] if self._sound[0] == catalog_key and not only else set()
        retested = [(old, old if old in sound else await self._retested(old, working)) for old in trusted]
        if not only:
            self._sound = (catalog_key, {new for _, new in retested if new.status == "verified"})
        changed = [(old, new) for old, new in retested if new != old]
        return await self._save_unless_overtaken(changed) if changed else []

    async def restore(self) -> None:
        """Retry only what is suspended. A table that is being rebuilt is soon back."""
        async with self._store.read() as db:
            suspended = await entries.load(db, gold.c.status == "suspended")
        if suspended:
            await self._warehouse.refresh()
        retested = [(old, await self._retested(old, set())) for old in suspended]
        if mended := [(old, new) for old, new in retested if new.status == "verified"]:
            await self._save_unless_overtaken(mended)

    async def _retested(self, entry: Entry, working: set[str]) -> Entry:
        try:
            verified = await asyncio.to_thread(self._templates.as_verified, entry)
            if verified.family not in working:
                await self._templates.try_out(entry.sql, self._rights(None))
        except QueryTimedOut:
            return entry
        except QueryError as error:
            return replace(entry, status="suspended", problem=str(error))
        working.add(verified.family)
        return verified

    async def _save_unless_overtaken(self, changed: Sequence[tuple[Entry, Entry]]) -> list[Entry]:
        """Returns the newly suspended."""
        async with self._store.write() as db:
            await take_turn(self._store, db)
            current = set(await entries.load(db, gold.c.status.in_(TRUSTED)))
            fresh = [(old, new) for old, new in changed if old in current]
            await entries.save(self._store, db, *(new for _, new in fresh))
            await self._store.bump_version(db, "gold")
            suspended = [new for old, new in fresh if (old.status, new.status) == ("verified", "suspended")]
            await note_suspensions(db, new_id(), [entry.id for entry in suspended])
        return suspended

    async def _find(self, which: str | Answer, access: Access | None) -> tuple[Entry, Answer | None]:
        answer = which if isinstance(which, Answer) else None
        key = which.id if isinstance(which, Answer) else which
        async with self._store.read() as db:
            of_answer = sa.select(rated.c.gold_id).where(rated.c.answer_id == key)
            entry = next(iter(await entries.load(db, (gold.c.id == key) | gold.c.id.in_(of_answer))), None)
        if entry is None and answer is None:
            answer = await self._history.get(key)
            answer = answer if answer and not answer.private else None
        if entry is None and answer:
            async with self._store.read() as db:
                entry = await entries.entry_of(db, answer)
        if entry is None or not curator_may_see(entry, self._warehouse, access):
            raise TallyError(f"The gold set has no entry {key}.")
        return entry, answer

    async def _stored(self, action: Action, seen: Entry, answer: Answer | None) -> Entry:
        """The entry as the store has it, now that this transaction holds the lock."""
        gold_id = await log_answer(self._store, action.db, answer) if answer else seen.id
        found = await entries.load(action.db, gold.c.id == gold_id)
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

    async def _wrong_answers(self, entry: Entry) -> tuple[str, ...]:
        """Those that gave this SQL for this question, or replayed it. It may suit other questions."""
        key = question_key(entry.question)
        async with self._store.read() as db:
            known = list(await db.scalars(sa.select(rated.c.answer_id).where(rated.c.gold_id == entry.id)))
            replays = answers.c.verified & answers.c.answer.contains(entry.id)
            rows = await db.execute(sa.select(answers.c.id, answers.c.question, replays))
            likely = [row.id for row in rows if row[2] or question_key(row.question) == key]
        for answer_id in likely:
            answer = await self._history.get(answer_id)
            if answer and (answer.gold_id == entry.id or entries.sql_of(answer) == entry.sql != ""):
                known.append(answer_id)
        return tuple(dict.fromkeys(known))

    def _rights(self, access: Access | None) -> Access:
        return access or self._warehouse.indexing_access()


def _edited(old: Entry, sql: str | None, question: str | None, headline: str | None) -> Entry:
    new = replace(old, question=check_question(old.question if question is None else question))
    if sql is not None and tidy(sql) != old.sql:
        # The old headline described the old SQL. Dates that were changed are today's.
        same_dates = old.asked_on and set(DATE.findall(sql)) == set(DATE.findall(old.sql))
        asked_on = old.asked_on if same_dates else date.today()
        new = Entry(new.question, tidy(sql), language=old.language, asked_on=asked_on)
    return new if headline is None else replace(new, headline=headline)


async def _rename(action: Action, old: Entry, new: Entry) -> Entry:
    for other in await entries.load_question(action.db, new.question):
        if other.id != old.id and (
            other.sql == old.sql or (other.status in TRUSTED and old.status == "suspended")
        ):
            raise TallyError(f"Entry {other.id} already has that question. Work on that one instead.")
    return await action.put(replace(old, question=new.question, core=new.core), old)
