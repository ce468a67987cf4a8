"""Putting work in the inbox, and telling the workers through Redis."""

from typing import TYPE_CHECKING

import structlog
from redis.exceptions import RedisError

from agent.answer import Answer
from agent.store.batch import Batch
from agent.store.cache import Cache
from handlers.background import Background
from handlers.inbox.entry import Entry, Place
from handlers.inbox.table import Inbox
from handlers.slack.working_sign import WorkingSign

if TYPE_CHECKING:
    from handlers.inbox.runner import Runner

log = structlog.get_logger()


class Queue:
    def __init__(self, inbox: Inbox, cache: Cache, sign: WorkingSign, background: Background) -> None:
        self.inbox = inbox
        self.cache = cache
        self.sign = sign
        self.background = background
        self.runner: Runner | None = None  # set in a process that answers
        self._jobs = Batch(self._add_jobs)

    async def add(self, entry: Entry) -> bool:
        """Once this returns, the entry will be handled whatever happens. False if it is there already."""
        added = await self.inbox.add(entry)
        if added:
            self.wake(entry)
        return added

    async def deliver(
        self, answer: Answer, place: Place, key: str, intro: str = "", shared: bool = False
    ) -> bool:
        """Post an answer from the history, once for each key, in the place or else in its asker's DM."""
        entry = Entry(
            key, "answer", answer.asker, place, place.session, intro, answer_id=answer.id, shared=shared
        )
        return await self.add(entry)

    def wake(self, *entries: Entry) -> None:
        """Tell the workers of entries that are new or changed."""
        for entry in entries:
            if not (self.runner and self.runner.offer(entry.session, entry.asker)):
                self.background.start(self._jobs.join(entry))
            if entry.kind == "question" and entry.state == "wanted":
                self.sign.show(entry)

    async def work_on_session(self, session: str, asker: str) -> None:
        """The job. It has no key, since a key would drop a wake-up that came while the last job ran."""
        if self.runner:
            await self.runner.take(session, asker)

    async def _add_jobs(self, entries: list[Entry]) -> None:
        try:
            docket = await self.cache.docket()
            job = docket.call(self.work_on_session)
            await docket.add_many([job(entry.session, entry.asker) for entry in entries])
        except (RedisError, OSError) as error:
            # Nothing is lost: workers also look in the inbox for work that nobody has taken.
            log.warning("redis_unavailable", error=type(error).__name__)
