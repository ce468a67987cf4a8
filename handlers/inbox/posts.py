"""The record of where each answer, chart and file was posted."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from agent.store.batch import Batch
from agent.store.database import Store
from agent.store.inbox import posts
from agent.store.schema import now
from handlers.inbox.entry import ATTACHMENTS, Entry, Kind, Place

# A message is visible in Slack a moment before it is recorded here.
RECORDING_SECONDS = (0.05, 0.2, 0.75)


@dataclass(frozen=True)
class Post:
    entry_id: str
    slot: str  # "answer", "notice", "chart:0", "file:0"; an entry fills each slot once
    answer_id: str
    asker: str
    channel: str
    thread_ts: str | None
    ts: str | None  # Slack may be slow to say which message holds a shared file
    file_id: str | None = None
    session: str | None = None  # that of the question, if it was answered where it was asked
    created_at: datetime = field(default_factory=now)

    @property
    def place(self) -> Place:
        return Place(self.channel, self.thread_ts)

    @property
    def thread(self) -> Place:
        """Where replies to it go."""
        return Place(self.channel, self.thread_ts or self.ts)

    def attachment(self, key: str, kind: Kind, text: str, asker: str) -> Entry:
        """A chart or a file. It has a session of its own, so that the thread's next answer need not wait."""
        return Entry(key, kind, asker, self.place, f"{ATTACHMENTS}:{self.answer_id}", text, self.answer_id)


class Posts:
    def __init__(self, store: Store) -> None:
        self.store = store
        insert = store.insert(posts)
        self._upsert = insert.on_conflict_do_update(
            index_elements=["entry_id", "slot"], set_={"ts": insert.excluded.ts}
        )
        self._records = Batch(self._record_all)

    async def record(self, post: Post) -> None:
        await self._records.join(post)

    async def forget(self, post: Post) -> None:
        async with self.store.write_one() as db:
            await db.execute(posts.delete().filter_by(entry_id=post.entry_id, slot=post.slot))

    async def of_answer(self, answer_id: str) -> list[Post]:
        return await self._newest_first(posts.c.answer_id == answer_id)

    async def at(self, channel: str, ts: str) -> Post | None:
        for seconds in (*RECORDING_SECONDS, 0):
            if found := await self._newest_first((posts.c.channel == channel) & (posts.c.ts == ts)):
                return found[0]
            await asyncio.sleep(seconds)
        return None

    async def last_answer(self, place: Place) -> Post | None:
        """In a thread, its first message included, or at a channel's top level."""
        in_channel = posts.c.channel == place.channel
        here = in_channel & (posts.c.thread_ts == place.thread_ts)
        if place.thread_ts:  # with the channel on both sides, or SQLite reads all of the channel's posts
            here |= in_channel & (posts.c.ts == place.thread_ts)
        found = await self._newest_first(here & (posts.c.slot == "answer"), limit=1)
        return found[0] if found else None

    async def _record_all(self, new: list[Post]) -> None:
        async with self.store.write_one() as db:
            await db.execute(self._upsert, [vars(post) for post in new])

    async def _newest_first(self, which: sa.ColumnElement[bool], limit: int | None = None) -> list[Post]:
        newest = posts.select().where(which).order_by(posts.c.created_at.desc()).limit(limit)
        async with self.store.read() as db:
            return [Post(**row._mapping) for row in await db.execute(newest)]
