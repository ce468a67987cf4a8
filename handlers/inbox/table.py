"""The inbox in the store. An entry goes in once, and stays after it is finished so that its key is taken."""

from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from agent.store.batch import Batch
from agent.store.database import Store
from agent.store.encoding import storable
from agent.store.inbox import inbox, posts
from agent.store.schema import now
from handlers.inbox.entry import Entry, Place

ROWS_PER_INSERT = 20  # each size is a statement of its own, which every connection keeps prepared
NO_LEASE = datetime(1970, 1, 1, tzinfo=UTC)
UNFINISHED = inbox.c.finished == sa.false()
AMONG_IDS = inbox.c.id.in_(sa.bindparam("ids"))

_FIELDS = [field.name for field in fields(Entry) if field.name != "place"]
_AWAITING_REPLY = sa.select(inbox.c.id).where(
    AMONG_IDS, UNFINISHED, ~sa.exists().where(posts.c.entry_id == inbox.c.id)
)


class Inbox:
    def __init__(self, store: Store) -> None:
        self.store = store
        insert = store.insert(inbox).on_conflict_do_nothing(index_elements=["key"]).returning(inbox.c.id)
        self._insert = insert.execution_options(insertmanyvalues_page_size=ROWS_PER_INSERT)
        self._arrivals = Batch(self._add_all)
        self._inquiries = Batch(self._awaiting_reply)

    async def add(self, entry: Entry, finished: bool = False) -> bool:
        """False if an entry with this key is there already."""
        return entry.id in await self._arrivals.join(_row(entry, finished))

    async def find(self, key: str) -> Entry | None:
        return await self._first(inbox.select().where(inbox.c.key == key))

    async def get(self, entry_id: str) -> Entry | None:
        return await self._first(inbox.select().where(inbox.c.id == entry_id))

    async def last_top_level(self, channel: str, since: datetime) -> Entry | None:
        recent = inbox.select().where(inbox.c.channel == channel, inbox.c.created_at >= since)
        return await self._first(
            recent.where(inbox.c.ts == inbox.c.thread_ts).order_by(inbox.c.created_at.desc())
        )

    async def has_asked(self, asker: str, place: Place) -> bool:
        return await self._first(inbox.select().where(_asked_in(place, asker))) is not None

    async def awaits_reply(self, entry: Entry) -> bool:
        return entry.id in await self._inquiries.join(entry.id)

    async def revise(self, old: Entry, revision: float, new: Entry | None) -> list[Entry]:
        """Withdraw an edited or deleted question, and return the entries that now need a worker.

        The message's key stays taken, so that a late event cannot revive the old wording.
        """
        current = (inbox.c.id == old.id) & (inbox.c.key == old.key) & (inbox.c.revision < revision)
        change = {"revision": revision, "key": f"{old.key}:{old.id}" if new else old.key}
        async with self.store.write() as db:
            await db.execute(_locking(inbox.c.answer_id == old.answer_id))  # its charts and files too
            if not (await db.execute(inbox.update().where(current).values(change))).rowcount:
                return []
            withdrawn = [entry_from(row) for row in await db.execute(_withdrawing(old.answer_id))]
            if new:
                await db.execute(self._insert, _row(new))
        return [*withdrawn, new] if new else withdrawn

    async def withdraw(self, answer_id: str) -> list[Entry]:
        return await self._change(_withdrawing(answer_id))

    async def stop(self, asker: str, place: Place) -> list[Entry]:
        waiting = updating(_asked_in(place, asker), UNFINISHED, inbox.c.state == "wanted")
        return await self._change(waiting.values(state="stopped").returning(inbox))

    async def expire(self, keep_days: int) -> None:
        async with self.store.write() as db:
            for table in (inbox, posts):
                await db.execute(table.delete().where(table.c.created_at < now() - timedelta(keep_days)))

    async def erase(self, asker: str) -> None:
        """Forget one person's questions, and where their answers were posted."""
        async with self.store.write() as db:
            await db.execute(_locking(inbox.c.asker == asker))
            for table in (inbox, posts):
                await db.execute(table.delete().where(table.c.asker == asker))

    async def _add_all(self, rows: list[dict[str, Any]]) -> set[str]:
        # In the order of their keys, or two processes that heard the same events could wait for each other.
        async with self.store.write_one() as db:
            return set(await db.scalars(self._insert, sorted(rows, key=lambda row: row["key"])))

    async def _awaiting_reply(self, entry_ids: list[str]) -> set[str]:
        async with self.store.read() as db:
            return set(await db.scalars(_AWAITING_REPLY, {"ids": entry_ids}))

    async def _first(self, select: sa.Select[Any]) -> Entry | None:
        async with self.store.read() as db:
            row = (await db.execute(select.limit(1))).first()
        return entry_from(row) if row else None

    async def _change(self, update: sa.Update) -> list[Entry]:
        async with self.store.write_one() as db:
            return [entry_from(row) for row in await db.execute(update)]


def updating(*which: sa.ColumnElement[bool]) -> sa.Update:
    return inbox.update().where(inbox.c.id.in_(_locking(*which).correlate(None)))


def _locking(*which: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """Whoever changes several entries locks them in the order of their ids, so that nobody deadlocks."""
    return sa.select(inbox.c.id).where(*which).order_by(inbox.c.id).with_for_update()


def entry_from(row: sa.Row[Any]) -> Entry:
    return Entry(place=Place(row.channel, row.thread_ts), **{name: getattr(row, name) for name in _FIELDS})


def _row(entry: Entry, finished: bool = False) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in _FIELDS} | vars(entry.place)
    # Text that the store refused would fail the other entries of its statement too.
    return row | {"text": storable(entry.text), "finished": finished, "lease_until": NO_LEASE}


def _withdrawing(answer_id: str) -> sa.Update:
    # A finished entry has nothing to recover, so its attempts start again.
    attempts = sa.case((inbox.c.finished, 0), else_=inbox.c.attempts)
    standing = updating(inbox.c.answer_id == answer_id, inbox.c.state != "withdrawn")
    return standing.values(state="withdrawn", finished=False, text="", attempts=attempts).returning(inbox)


def _asked_in(place: Place, asker: str) -> sa.ColumnElement[bool]:
    here = (inbox.c.channel == place.channel) & (inbox.c.thread_ts == place.thread_ts)
    return here & (inbox.c.asker == asker) & (inbox.c.kind == "question")
