"""Suspending verified queries that no longer run, and restoring those that run again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.gold.entries import TRUSTED, Entries, Entry
from agent.gold.homes import NOT_AT_HOME
from agent.gold.replay.templates import Templates
from agent.gold.review.notices import note_suspensions
from agent.question import new_id
from agent.store.gold import gold
from agent.warehouse.errors import QueryError, QueryTimedOut
from agent.warehouse.gate import Warehouse


class Suspensions:
    def __init__(self, entries: Entries, warehouse: Warehouse, templates: Templates) -> None:
        self._entries, self._warehouse, self._templates = entries, warehouse, templates
        self._is_unproven = (gold.c.status == "suspended") | ~gold.c.homes.contains(templates.address)

    @property
    def in_doubt(self) -> sa.ColumnElement[bool]:
        return self._is_unproven | (gold.c.tested_on != self._templates.setting)

    async def check(self, *which: sa.ColumnElement[bool]) -> list[Entry]:
        """Returns the newly suspended. If several processes check at once, only one of them gets each."""
        trusted = await self._entries.read(gold.c.status.in_(TRUSTED), *which)
        return await self._save_unless_overtaken(await self._changed(trusted))

    async def restore(self) -> None:
        """Retry what is suspended, as a rebuilt table is soon back, and what is new to this address."""
        if retried := await self._entries.read(gold.c.status.in_(TRUSTED), self._is_unproven):
            await self._warehouse.refresh()
            changed = await self._changed(retried)
            await self._save_unless_overtaken(
                [(old, new) for old, new in changed if new.status == "verified"]
            )

    async def _changed(self, entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
        working = set[str]()
        return [(old, new) for old in entries if (new := await self._retested(old, working)) != old]

    async def _retested(self, entry: Entry, working: set[str]) -> Entry:
        try:
            verified = await asyncio.to_thread(self._templates.as_verified, entry)
            if not self._templates.is_at_home(entry):
                raise QueryError(NOT_AT_HOME)
            await self._templates.try_out(verified, working)
        except QueryTimedOut:
            return entry
        except QueryError as error:
            return replace(entry, status="suspended", problem=str(error))
        return verified

    async def _save_unless_overtaken(self, changed: Sequence[tuple[Entry, Entry]]) -> list[Entry]:
        """Returns the newly suspended."""
        if not changed:
            return []
        async with self._entries.changing(rulings=True) as db:
            current = set(await self._entries.load(db, gold.c.status.in_(TRUSTED)))
            fresh = [(old, new) for old, new in changed if old in current]
            await self._entries.save(db, *(new for _, new in fresh))
            suspended = [new for old, new in fresh if (old.status, new.status) == ("verified", "suspended")]
            await note_suspensions(db, new_id(), [entry.id for entry in suspended])
        return suspended
