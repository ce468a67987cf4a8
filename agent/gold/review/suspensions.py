"""Suspending verified queries that no longer run, and restoring those that run again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.gold.entries import TRUSTED, Entries, Entry
from agent.gold.replay.templates import Templates
from agent.gold.review.notices import note_suspensions
from agent.question import new_id
from agent.store.gold import gold
from agent.warehouse.errors import QueryError, QueryTimedOut
from agent.warehouse.gate import Warehouse


class Suspensions:
    def __init__(self, entries: Entries, warehouse: Warehouse, templates: Templates) -> None:
        self._entries, self._warehouse, self._templates = entries, warehouse, templates

    async def check(self, *which: sa.ColumnElement[bool]) -> list[Entry]:
        """Returns the newly suspended. If several processes check at once, only one of them gets each."""
        trusted, working = await self._entries.read(gold.c.status.in_(TRUSTED), *which), set[str]()
        changed = [(old, new) for old in trusted if (new := await self._retested(old, working)) != old]
        return await self._save_unless_overtaken(changed) if changed else []

    async def restore(self) -> None:
        """Retry only what is suspended. A table that is being rebuilt is soon back."""
        suspended = await self._entries.read(gold.c.status == "suspended")
        if suspended:
            await self._warehouse.refresh()
        retested = [(old, await self._retested(old, set())) for old in suspended]
        if mended := [(old, new) for old, new in retested if new.status == "verified"]:
            await self._save_unless_overtaken(mended)

    async def _retested(self, entry: Entry, working: set[str]) -> Entry:
        try:
            verified = await asyncio.to_thread(self._templates.as_verified, entry)
            await self._templates.try_out(verified, working)
        except QueryTimedOut:
            return entry
        except QueryError as error:
            return replace(entry, status="suspended", problem=str(error))
        return verified

    async def _save_unless_overtaken(self, changed: Sequence[tuple[Entry, Entry]]) -> list[Entry]:
        """Returns the newly suspended."""
        async with self._entries.changing(rulings=True) as db:
            current = set(await self._entries.load(db, gold.c.status.in_(TRUSTED)))
            fresh = [(old, new) for old, new in changed if old in current]
            await self._entries.save(db, *(new for _, new in fresh))
            suspended = [new for old, new in fresh if (old.status, new.status) == ("verified", "suspended")]
            await note_suspensions(db, new_id(), [entry.id for entry in suspended])
        return suspended
