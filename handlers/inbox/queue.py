"""Putting work in the inbox, and telling the workers through Redis."""

from typing import Protocol

import structlog
from redis.exceptions import RedisError

from agent.answer import Answer
from agent.store.cache import Cache
from handlers.background import Background
from handlers.inbox.entry import Entry, Place
from handlers.inbox.table import Inbox
from handlers.slack.working_sign import WorkingSign

log = structlog.get_logger()


class Taker(Protocol):
    def offer(self, session: str, asker: str) -> bool: ...

    async def take(self, session: str, asker: str) -> None: ...


class Queue:
    def __init__(self, inbox: Inbox, cache: Cache, sign: WorkingSign, background: Background) -> None:
        self.inbox = inbox
        self.cache = cache
        self.sign = sign
        self.background = background
        self.taker: Taker | None = None  # set where a worker runs

    async def add(self, entry: Entry) -> bool:
        """Once this returns, the entry will be handled whatever happens. False if it is there already."""
        added = await self.inbox.add(entry)
        if added:
            self.wake(entry)
        return added

    async def deliver(self, answer: Answer, place: Place, key: str, intro: str = "") -> bool:
        """Post an answer from the history, once for each key, in the place or else in its asker's DM."""
        return await self.add(Entry(key, "answer", answer.asker, place, place.session, intro, answer.id))

    def wake(self, *entries: Entry) -> None:
        """Tell the workers of entries that are new or changed."""
        for entry in entries:
            if not (self.taker and self.taker.offer(entry.session, entry.asker)):
                self.background.start(self._add_job(entry))
            if entry.kind == "question" and entry.state == "wanted":
                self.sign.show(entry)

    async def work_on_session(self, session: str, asker: str) -> None:
        """The job. It has no key, since a key would drop a wake-up that came while the last job ran."""
        if self.taker:
            await self.taker.take(session, asker)

    async def _add_job(self, entry: Entry) -> None:
        try:
            docket = await self.cache.docket()
            await docket.add(self.work_on_session)(entry.session, entry.asker)
        except (RedisError, OSError) as error:
            # Nothing is lost: workers also look in the inbox for work that nobody has taken.
            log.warning("redis_unavailable", error=type(error).__name__)
