"""The inbox in the store: entries go in once, and one worker at a time holds each under a lease."""

from collections.abc import Collection
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from agent.store.database import Store
from agent.store.inbox import inbox, posts
from agent.store.schema import now, versions
from handlers.inbox.entry import Entry, Place, State

LEASE = timedelta(seconds=15)
FREE = datetime(1970, 1, 1, tzinfo=UTC)
AUDIENCE_TOPIC = "audience"  # its version rises when Slack says that a channel or a user group changed

_FIELDS = [field.name for field in fields(Entry) if field.name != "place"]
_UNFINISHED = inbox.c.finished == sa.false()
_HELD = sa.and_(inbox.c.id == sa.bindparam("entry"), inbox.c.worker == sa.bindparam("holder"))

# An entry under a lease sorts first, so that it blocks the rest of its session.
_next = inbox.alias("next")
_NEXT = (
    sa.select(_next.c.id)
    .where(_next.c.finished == sa.false(), _next.c.session == sa.bindparam("of_session"))
    .order_by((_next.c.lease_until > sa.bindparam("now")).desc(), _next.c.position, _next.c.created_at)
    .limit(1)
    .scalar_subquery()
)
_CLAIM = (
    inbox.update()
    .where(inbox.c.id == _NEXT, _UNFINISHED, inbox.c.lease_until <= sa.bindparam("now"))
    .values(worker=sa.bindparam("holder"), lease_until=sa.bindparam("until"), attempts=inbox.c.attempts + 1)
    .returning(inbox)
)
_CHECK = sa.select(
    inbox.c.state,
    inbox.c.lease_until,
    sa.select(versions.c.version)
    .where(versions.c.topic == AUDIENCE_TOPIC)
    .scalar_subquery()
    .label("version"),
).where(_HELD)
_OTHERS = sa.exists().where(
    _next.c.finished == sa.false(),
    _next.c.session == sa.bindparam("of_session"),
    _next.c.id != sa.bindparam("entry"),
)
# An entry that was stopped or withdrawn meanwhile stays unfinished, and is handled again as such.
_FINISH = (
    inbox.update()
    .where(_HELD)
    .values(finished=inbox.c.state == sa.bindparam("handled"), worker=None, lease_until=FREE)
    .returning(inbox.c.finished, _OTHERS)
)
_IS_SETTLED = sa.select(inbox.c.finished | sa.exists().where(posts.c.entry_id == inbox.c.id)).where(
    inbox.c.id == sa.bindparam("entry")
)


class Inbox:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._add = store.insert(inbox).on_conflict_do_nothing(index_elements=["key"]).returning(inbox.c.id)

    async def add(self, entry: Entry, finished: bool = False) -> bool:
        """False if an entry with this key is there already."""
        async with self.store.write_one() as db:
            return await db.scalar(self._add, _row(entry) | {"finished": finished}) is not None

    async def find(self, key: str) -> Entry | None:
        return await self._newest(inbox.c.key == key)

    async def get(self, entry_id: str) -> Entry | None:
        return await self._newest(inbox.c.id == entry_id)

    async def last_top_level(self, channel: str, since: datetime) -> Entry | None:
        recent = (inbox.c.channel == channel) & (inbox.c.created_at >= since)
        return await self._newest(recent & (inbox.c.ts == inbox.c.thread_ts))

    async def has_asked(self, asker: str, place: Place) -> bool:
        return await self._newest(_asked_in(place, asker)) is not None

    async def is_settled(self, entry: Entry) -> bool:
        async with self.store.read() as db:
            return await db.scalar(_IS_SETTLED, {"entry": entry.id}) is not False

    async def revise(self, old: Entry, revision: float, new: Entry | None) -> list[Entry]:
        """Withdraw an edited or deleted question, and return the entries that now need a worker.

        The message's key stays taken, so that a late event cannot revive the old wording.
        """
        current = (inbox.c.id == old.id) & (inbox.c.key == old.key) & (inbox.c.revision < revision)
        change = {"revision": revision, "key": f"{old.key}:{old.id}" if new else old.key}
        async with self.store.write() as db:
            if not (await db.execute(inbox.update().where(current).values(change))).rowcount:
                return []
            withdrawn = [_entry(row) for row in await db.execute(_withdrawing(old.answer_id))]
            if new:
                await db.execute(self._add, _row(new))
        return [*withdrawn, new] if new else withdrawn

    async def withdraw(self, answer_id: str) -> list[Entry]:
        return await self._change(_withdrawing(answer_id))

    async def stop(self, asker: str, place: Place) -> list[Entry]:
        waiting = _asked_in(place, asker) & _UNFINISHED & (inbox.c.state == "wanted")
        return await self._change(inbox.update().where(waiting).values(state="stopped").returning(inbox))

    async def claim(self, session: str, worker: str) -> Entry | None:
        """The session's oldest unfinished entry, unless someone holds one."""
        async with self.store.write_one() as db:
            moment = now()  # after the wait for a connection, which must not use up the lease
            lease = {"of_session": session, "holder": worker, "now": moment, "until": moment + LEASE}
            row = (await db.execute(_CLAIM, lease)).first()
        return _entry(row) if row else None

    async def renew(self, entry_ids: Collection[str], worker: str) -> dict[str, State]:
        """Extend the leases, and give the state of each entry that the worker still holds."""
        held = inbox.update().where(inbox.c.id.in_(entry_ids), inbox.c.worker == worker)
        async with self.store.write_one() as db:
            rows = await db.execute(
                held.values(lease_until=now() + LEASE).returning(inbox.c.id, inbox.c.state)
            )
            return {row.id: row.state for row in rows}

    async def check(self, entry: Entry, worker: str) -> tuple[bool, int]:
        """Whether the worker still holds the entry in the same state, and the audience's version."""
        async with self.store.read() as db:
            row = (await db.execute(_CHECK, {"entry": entry.id, "holder": worker})).first()
        # After an outage the lease may be over, and another worker about to take it and post as well.
        if not row or (row.lease_until < now() + LEASE / 2 and not await self.renew([entry.id], worker)):
            return False, 0
        return row.state == entry.state, row.version or 0

    async def finish(self, entry: Entry, worker: str) -> bool:
        """Whether the session may have more to do."""
        handled = {"entry": entry.id, "holder": worker, "handled": entry.state, "of_session": entry.session}
        async with self.store.write_one() as db:
            finished, others = (await db.execute(_FINISH, handled)).first() or (False, False)
        return others or not finished

    async def release(self, entry: Entry, worker: str, wait_seconds: float = 0) -> None:
        later = (
            inbox.update().where(_HELD).values(worker=None, lease_until=now() + timedelta(0, wait_seconds))
        )
        async with self.store.write() as db:
            await db.execute(later, {"entry": entry.id, "holder": worker})

    async def unattended(self) -> list[tuple[str, str]]:
        """Each session that has work and no worker, with an asker in it. The oldest come first."""
        sessions = (
            sa.select(inbox.c.session, sa.func.min(inbox.c.asker))
            .where(_UNFINISHED)
            .group_by(inbox.c.session)
            .having(sa.func.max(inbox.c.lease_until) <= now())
            .order_by(sa.func.min(inbox.c.position))
        )
        async with self.store.read() as db:
            return [(session, asker) for session, asker in await db.execute(sessions)]

    async def count_unfinished(self) -> int:
        async with self.store.read() as db:
            return await db.scalar(sa.select(sa.func.count()).where(_UNFINISHED)) or 0

    async def expire(self, keep_days: int) -> None:
        async with self.store.write() as db:
            for table in (inbox, posts):
                await db.execute(table.delete().where(table.c.created_at < now() - timedelta(keep_days)))

    async def erase(self, asker: str) -> None:
        """Forget one person's questions, and where their answers were posted."""
        async with self.store.write() as db:
            for table in (inbox, posts):
                await db.execute(table.delete().where(table.c.asker == asker))

    async def _newest(self, which: sa.ColumnElement[bool]) -> Entry | None:
        newest = inbox.select().where(which).order_by(inbox.c.created_at.desc()).limit(1)
        async with self.store.read() as db:
            row = (await db.execute(newest)).first()
        return _entry(row) if row else None

    async def _change(self, update: sa.Update) -> list[Entry]:
        async with self.store.write() as db:
            return [_entry(row) for row in await db.execute(update)]


def _withdrawing(answer_id: str) -> sa.Update:
    attempts = sa.case(
        (inbox.c.finished, 0), else_=inbox.c.attempts
    )  # a finished entry has nothing to recover
    standing = inbox.update().where(inbox.c.answer_id == answer_id, inbox.c.state != "withdrawn")
    return standing.values(state="withdrawn", finished=False, text="", attempts=attempts).returning(inbox)


def _asked_in(place: Place, asker: str) -> sa.ColumnElement[bool]:
    here = (inbox.c.channel == place.channel) & (inbox.c.thread_ts == place.thread_ts)
    return here & (inbox.c.asker == asker) & (inbox.c.kind == "question")


def _row(entry: Entry) -> dict[str, Any]:
    bookkeeping = {"finished": False, "lease_until": FREE}
    return {name: getattr(entry, name) for name in _FIELDS} | vars(entry.place) | bookkeeping


def _entry(row: sa.Row[Any]) -> Entry:
    return Entry(place=Place(row.channel, row.thread_ts), **{name: getattr(row, name) for name in _FIELDS})
