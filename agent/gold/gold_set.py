"""The gold set, as the rest of Tally sees it."""

import asyncio
from collections.abc import Sequence
from datetime import date
from itertools import islice

import sqlalchemy as sa

from agent.answer import Answer
from agent.gold.entries import Entries, Entry
from agent.gold.importing import ImportReport, VerifiedQuery, add_queries
from agent.gold.replay.library import Library
from agent.gold.replay.matching import LeaveOut, Replay, Search
from agent.gold.replay.stored_values import StoredValues
from agent.gold.replay.templates import Templates
from agent.gold.review.queue import Queue
from agent.gold.review.rulings import Review
from agent.gold.review.suspensions import Suspensions
from agent.gold.review.visibility import may_suggest
from agent.gold.review.votes import Votes
from agent.gold.wording import read
from agent.knowledge.search import Knowledge
from agent.knowledge.topic import Topic
from agent.periods import Calendar
from agent.store.database import Store
from agent.store.gold import gold
from agent.warehouse.access import Access
from agent.warehouse.gate import Warehouse

__all__ = ["GoldSet", "Replay", "VerifiedQuery"]

MAX_SUGGESTIONS_TRIED = 200


class GoldSet:
    def __init__(self, store: Store, warehouse: Warehouse, knowledge: Knowledge, calendar: Calendar) -> None:
        self._entries, self._warehouse = Entries(store), warehouse
        self._templates = Templates(warehouse, calendar)
        self._values, self._calendar = StoredValues(warehouse, knowledge), calendar
        self._votes = Votes(self._entries)
        self._library = Topic(store, "gold", self._load_library, Library([]))
        self._suspensions = Suspensions(self._entries, warehouse, self._templates)
        self.review = Review(self._entries, warehouse, self._templates)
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
        return await add_queries(queries, self._entries, self._templates)

    async def entries(self, *conditions: sa.ColumnElement[bool]) -> list[Entry]:
        return await self._entries.read(*conditions)

    async def check_schema(self, only: str | None = None) -> list[Entry]:
        """Suspend what a change has broken, and restore what runs again. Returns the newly suspended."""
        return await self._suspensions.check(gold.c.id == only if only else self._suspensions.in_doubt)

    async def check_everything(self) -> None:
        await self._suspensions.check()

    async def restore(self) -> None:
        await self._suspensions.restore()

    def describe_slots(self, entry: Entry) -> str:
        """As replay sees the question: "revenue for {value} {period}". Empty if it is never replayed."""
        template = self._templates.usable(entry, self._warehouse.indexing_access())
        return " ".join(template.shape) if template else ""

    async def replay(
        self, text: str, access: Access, today: date, language: str = "en", leave_out: LeaveOut | None = None
    ) -> Replay | None:
        library = await self._library.current()
        if not library.verified:
            return None
        parts = (library, self._templates, self._values, self._calendar)
        return await Search(*parts, read(text), access, today, language, leave_out or (lambda _: False)).run()

    async def suggestions(self, access: Access, near: str | None = None, limit: int = 4) -> list[str]:
        """Verified questions that this asker can run, one from each family."""
        library = await self._library.current()
        tried = library.nearest(near, MAX_SUGGESTIONS_TRIED)
        return list(islice((entry.question for entry in tried if self._suits(entry, access)), limit))

    def _suits(self, entry: Entry, access: Access) -> bool:
        template = self._templates.usable(entry, access)
        return template is not None and may_suggest(template, self._warehouse, access)

    async def _load_library(self) -> Library:
        return await asyncio.to_thread(Library, await self.entries(gold.c.status != "candidate"))
