"""A worker's leases. One entry of a session is held at a time, and a dead worker's lease runs out."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from agent.question import new_id
from agent.store.batch import Batch
from agent.store.database import Store
from agent.store.inbox import inbox
from agent.store.schema import now, versions
from handlers.inbox.entry import Entry, State
from handlers.inbox.table import AMONG_IDS, NO_LEASE, UNFINISHED, entry_from, updating
from handlers.slack.audience import AUDIENCE_TOPIC

LEASE = timedelta(seconds=15)

_HELD = AMONG_IDS & (inbox.c.worker == sa.bindparam("holder"))
_FREE = inbox.c.lease_until <= sa.bindparam("now")

# An entry under a lease comes first in its session, so that it blocks the rest.
_order = (_FREE, inbox.c.position, inbox.c.created_at)
_rank = sa.func.row_number().over(partition_by=inbox.c.session, order_by=_order)
_lines = (
    sa.select(inbox.c.id, _rank.label("rank"))
    .where(UNFINISHED, inbox.c.session.in_(sa.bindparam("sessions")))
    .subquery()
)
_is_first = inbox.c.id.in_(sa.select(_lines.c.id).where(_lines.c.rank == 1))
_CLAIM = (
    # Not UNFINISHED, or SQLite would go through the whole backlog by that index.
    updating(_is_first, inbox.c.finished.is_not(True), _FREE)
    .values(worker=sa.bindparam("holder"), lease_until=sa.bindparam("until"), attempts=inbox.c.attempts + 1)
    .returning(inbox)
)
_RENEW = updating(_HELD).values(lease_until=sa.bindparam("until")).returning(inbox.c.id, inbox.c.state)
_RELEASE = updating(_HELD).values(worker=None, lease_until=sa.bindparam("until"))

_audience_version = sa.select(versions.c.version).where(versions.c.topic == AUDIENCE_TOPIC).scalar_subquery()
_STANDING = sa.select(inbox.c.id, inbox.c.state, inbox.c.lease_until, _audience_version.label("version"))
_CHECK = _STANDING.where(_HELD)

# In SQLite's RETURNING, SQLAlchemy leaves out the names of tables.
_HAS_MORE = sa.literal_column(
    "EXISTS (SELECT 1 FROM tally_inbox AS other"
    " WHERE other.finished = false AND other.session = tally_inbox.session AND other.id <> tally_inbox.id)",
    sa.Boolean,
)
# An entry that was stopped or withdrawn meanwhile stays unfinished, and is handled again as such.
_AS_HANDLED = sa.tuple_(inbox.c.id, inbox.c.state).in_(sa.bindparam("handled"))
_FINISH = (
    updating(_HELD)
    .values(finished=_AS_HANDLED, worker=None, lease_until=NO_LEASE)
    .returning(inbox.c.id, inbox.c.finished, _HAS_MORE.label("has_more"))
)

Rows = dict[str, sa.Row[Any]]  # by the entry's id


class Leases:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.worker = new_id()
        self._claims = Batch(self._claim_all)
        self._checks = Batch(self._check_all)
        self._finishes = Batch(self._finish_all)

    async def claim(self, session: str) -> Entry | None:
        """The session's oldest unfinished entry, unless someone holds one."""
        return (await self._claims.join(session)).pop(session, None)

    async def renew(self, entry_ids: Collection[str]) -> dict[str, State]:
        """Extend the leases, and give the state of each entry that the worker still holds."""
        async with self.store.write_one() as db:
            rows = await db.execute(_RENEW, self._holding(entry_ids) | {"until": now() + LEASE})
            return {row.id: row.state for row in rows}

    async def check(self, entry: Entry) -> tuple[bool, int]:
        """Whether the worker still holds the entry in the same state, and the audience's version."""
        row = (await self._checks.join(entry.id)).get(entry.id)
        # After an outage the lease may be over, and another worker about to take it and post as well.
        if not row or (row.lease_until < now() + LEASE / 2 and not await self.renew([entry.id])):
            return False, 0
        return row.state == entry.state, row.version or 0

    async def finish(self, entry: Entry) -> bool:
        """Whether the session may have more to do."""
        row = (await self._finishes.join(entry)).get(entry.id)
        return not row or not row.finished or row.has_more

    async def release(self, entry: Entry, wait_seconds: float) -> None:
        """Any worker may take it after the wait."""
        async with self.store.write_one() as db:
            until = now() + timedelta(seconds=wait_seconds)
            await db.execute(_RELEASE, self._holding([entry.id]) | {"until": until})

    async def unattended(self) -> list[tuple[str, str]]:
        """Each session that has work and no worker, with an asker in it. The oldest come first."""
        sessions = (
            sa.select(inbox.c.session, sa.func.min(inbox.c.asker))
            .where(UNFINISHED)
            .group_by(inbox.c.session)
            .having(sa.func.max(inbox.c.lease_until) <= now())
            .order_by(sa.func.min(inbox.c.position))
        )
        async with self.store.read() as db:
            return [(session, asker) for session, asker in await db.execute(sessions)]

    async def _claim_all(self, sessions: list[str]) -> dict[str, Entry]:
        async with self.store.write_one() as db:
            moment = now()  # after the wait for a connection, which must not use up the lease
            lease = {"sessions": sessions, "holder": self.worker, "now": moment, "until": moment + LEASE}
            return {row.session: entry_from(row) for row in await db.execute(_CLAIM, lease)}

    async def _check_all(self, entry_ids: list[str]) -> Rows:
        async with self.store.read() as db:
            return {row.id: row for row in await db.execute(_CHECK, self._holding(entry_ids))}

    async def _finish_all(self, entries: list[Entry]) -> Rows:
        states = {entry.id: entry.state for entry in entries}
        async with self.store.write_one() as db:
            rows = await db.execute(_FINISH, self._holding(states) | {"handled": list(states.items())})
            return {row.id: row for row in rows}

    def _holding(self, entry_ids: Collection[str]) -> dict[str, Any]:
        return {"ids": list(entry_ids), "holder": self.worker}
