"""The gold set, as the rest of Tally sees it."""

import asyncio
from collections.abc import Sequence
from datetime import date
from itertools import islice

from agent.answer import Answer
from agent.gold import entries
from agent.gold.entries import Entry
from agent.gold.importing import ImportReport, VerifiedQuery, add_queries
from agent.gold.replay.filling import Replay
from agent.gold.replay.library import Library
from agent.gold.replay.matching import Attempt, LeaveOut, Replayer
from agent.gold.replay.stored_values import Values
from agent.gold.replay.templates import Templates
from agent.gold.review.queue import Queue
from agent.gold.review.rulings import Review
from agent.gold.review.visibility import may_suggest
from agent.gold.review.votes import Votes
from agent.knowledge.search import Knowledge
from agent.periods import Calendar
from agent.store.database import Store
from agent.store.gold import gold
from agent.warehouse.access import Access
from agent.warehouse.gate import Warehouse

__all__ = ["GoldSet", "Replay", "VerifiedQuery"]

MAX_SUGGESTIONS_TRIED = 200


class GoldSet:
    def __init__(self, store: Store, warehouse: Warehouse, knowledge: Knowledge, calendar: Calendar) -> None:
        self._store, self._warehouse = store, warehouse
        self._templates = Templates(warehouse, calendar)
        self._replayer = Replayer(warehouse, self._templates, Values(warehouse, knowledge), calendar)
        self._votes = Votes(store)
        self._library, self._version = Library([]), 0
        self._loading = asyncio.Lock()
        self.review = Review(store, warehouse, self._templates)
        self.queue = Queue(store, warehouse, knowledge)

    async def vote(self, answer: Answer, voter: str, up: bool, comment: str = "", mark: str = "") -> str:
        """`mark` tells one person's several reactions apart. Returns the entry's id."""
        return await self._votes.add(answer, voter, "up" if up else "down", comment, mark)

    async def withdraw(self, answer: Answer, voter: str, up: bool, mark: str = "") -> None:
        await self._votes.remove(answer.id, voter, "up" if up else "down", mark)

    async def refer(self, answer: Answer, asker: str, comment: str = "") -> str:
        """Ask a curator. Returns the entry's id."""
        return await self._votes.add(answer, asker, "referral", comment, "")

    async def erase(self, person: str) -> None:
        await self._votes.erase(person)

    async def is_disputed(self, sql: str) -> bool:
        return await self._votes.is_disputed(sql)

    async def add_verified(self, queries: Sequence[VerifiedQuery]) -> ImportReport:
        return await add_queries(queries, self._store, self._templates, self._warehouse.indexing_access())

    async def entries(self) -> list[Entry]:
        async with self._store.read() as db:
            return await entries.load(db)

    def describe_slots(self, entry: Entry) -> str:
        """As replay sees the question: "revenue for {value} {period}". Empty if it is never replayed."""
        template = self._templates.usable(entry, self._warehouse.indexing_access())
        return " ".join(template.shape) if template else ""

    async def replay(
        self, text: str, access: Access, today: date, language: str = "en", leave_out: LeaveOut | None = None
    ) -> Replay | None:
        library = await self._current_library()
        if not library.verified:
            return None
        attempt = Attempt(self._replayer, text, access, today, language)
        return await attempt.run(library, leave_out or (lambda _: False))

    async def suggestions(self, access: Access, near: str | None = None, limit: int = 4) -> list[str]:
        """Verified questions that this asker can run, one from each family."""
        library = await self._current_library()
        tried = library.nearest(near)[:MAX_SUGGESTIONS_TRIED]
        return list(islice((entry.question for entry in tried if self._suits(entry, access)), limit))

    def _suits(self, entry: Entry, access: Access) -> bool:
        template = self._templates.usable(entry, access)
        return template is not None and may_suggest(template, self._warehouse, access)

    async def _current_library(self) -> Library:
        version = (await self._store.versions()).get("gold", 0)
        async with self._loading:
            if version > self._version:
                async with self._store.read() as db:
                    self._library = Library(await entries.load(db, gold.c.status != "candidate"))
                self._version = version
        return self._library
