"""Keeping the store's copy of the warehouse's values up to date."""

import asyncio
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
import structlog

from agent.gold.entries import name_of
from agent.knowledge.topic import Topic
from agent.knowledge.values.lookup import ValueIndex
from agent.knowledge.values.sampling import FIRST_ROWS, Sample, Sampler, readable_columns
from agent.knowledge.vectors import Progress
from agent.knowledge.words import digest
from agent.store.database import Store
from agent.store.knowledge import indexed_tables
from agent.store.schema import now
from agent.warehouse.catalog import Table
from agent.warehouse.errors import QueryError
from agent.warehouse.gate import Access, Warehouse

MAX_AGE = timedelta(days=1)
SPARE_SECONDS = 0.75  # spent on small tables that look unchanged, since an UPDATE leaves no sign
MAX_TOTAL_VALUES = 300_000
VALUES_WHEN_FULL = 100
TABLES_PER_WRITE = 100

log = structlog.get_logger()


@dataclass(frozen=True)
class IndexReport:
    tables: int
    changed: int
    removed: int
    values: int
    unreadable: tuple[str, ...] = ()
    embedded: int = 0
    embedding_problem: str = ""
    broken_terms: tuple[str, ...] = ()  # their SQL names what the warehouse no longer has


class Indexer:
    def __init__(self, store: Store, warehouse: Warehouse) -> None:
        self._store, self._warehouse = store, warehouse
        self.topic = Topic(store, "index", self._load, ValueIndex({}))

    async def update(
        self, progress: Progress | None = None, *, thorough: bool, full: bool = False
    ) -> IndexReport:
        """Read new and altered tables. If `thorough`, also those whose rows may have changed."""
        access = self._warehouse.indexing_access()
        async with self._store.read() as db:
            listing = sa.select(*(column for column in indexed_tables.c if column.name != "samples"))
            known = {row.key: row for row in await db.execute(listing.order_by(indexed_tables.c.read_at))}
        tables, address = access.catalog.tables, name_of(self._warehouse)
        shapes = await asyncio.to_thread(
            lambda: {key: _shape(t, access, address) for key, t in tables.items()}
        )
        altered = {key for key in tables if key not in known or known[key].shape != shapes[key]}
        due = [
            t for key, t in tables.items() if key in altered or full or (thorough and _is_old(t, known[key]))
        ]
        skipped = known.keys() & tables.keys() - {table.key for table in due}
        spare = [
            tables[key] for key in known if thorough and key in skipped and _is_small(tables[key], access)
        ]
        run = _Run(self._store, Sampler(self._warehouse, access), await self.topic.current(), shapes, altered)
        await run.remove(known.keys() - tables.keys())
        try:
            await run.read(due, spare, progress)
        finally:
            await run.announce(self.topic.name)
        values = (await self.topic.current()).size
        return IndexReport(len(tables), len(run.changed), run.removed, values, tuple(run.unreadable))

    async def _load(self) -> ValueIndex:
        async with self._store.read() as db:
            rows = (await db.execute(sa.select(indexed_tables.c.key, indexed_tables.c.samples))).all()
        return await asyncio.to_thread(
            lambda: ValueIndex({key: _from_json(text) for key, text in sorted(rows)})
        )


class _Run:
    def __init__(
        self, store: Store, sampler: Sampler, before: ValueIndex, shapes: Mapping[str, str], altered: set[str]
    ) -> None:
        self._store, self._sampler, self._before = store, sampler, before
        self._shapes, self._altered = shapes, altered
        self._total = before.size
        self._unsaved: list[dict[str, Any]] = []
        self.changed: set[str] = set()
        self.unreadable: list[str] = []
        self.removed = 0

    async def remove(self, keys: set[str]) -> None:
        if keys:
            async with self._store.write() as db:
                gone = indexed_tables.delete().where(indexed_tables.c.key == sa.bindparam("gone"))
                await db.execute(gone, [{"gone": key} for key in keys])
            self.removed = len(keys)

    async def read(self, due: Sequence[Table], spare: Sequence[Table], progress: Progress | None) -> None:
        for done, table in enumerate(due, 1):
            await self._read(table)
            if progress:
                progress("Reading tables", done, len(due))
        deadline = time.monotonic() + SPARE_SECONDS
        for table in spare:
            if time.monotonic() < deadline:
                await self._read(table)

    async def announce(self, topic: str) -> None:
        await self._save()
        if self.changed or self.removed:
            async with self._store.write() as db:
                await self._store.bump_version(db, topic)

    async def _read(self, table: Table) -> None:
        before = self._before.samples.get(table.key, {})
        try:
            samples = self._within_limit(await self._sampler.read(table), before)
        except QueryError as error:
            log.warning("table_not_indexed", table=table.key, error=type(error).__name__)
            self.unreadable.append(table.key)
            kept = {} if table.key in self._altered else before
            samples = {column: Sample(sample.values, whole=False) for column, sample in kept.items()}
        if samples != before or table.key in self._altered:
            self.changed.add(table.key)
        entry = {"key": table.key, "shape": self._shapes[table.key], "size": _size(table), "read_at": now()}
        self._unsaved.append(entry | {"samples": _to_json(samples)})
        if len(self._unsaved) >= TABLES_PER_WRITE:
            await self._save()

    def _within_limit(self, samples: dict[str, Sample], before: Mapping[str, Sample]) -> dict[str, Sample]:
        self._total -= sum(len(sample.values) for sample in before.values())
        for column, sample in samples.items():
            had = len(before[column].values) if column in before else 0
            room = max(VALUES_WHEN_FULL, MAX_TOTAL_VALUES - self._total, had)
            if len(sample.values) > room:
                samples[column] = Sample(sample.values[:room], whole=False)
            self._total += len(samples[column].values)
        return samples

    async def _save(self) -> None:
        if self._unsaved:
            insert = self._store.insert(indexed_tables)
            upsert = insert.on_conflict_do_update(index_elements=["key"], set_=dict(insert.excluded.items()))
            async with self._store.write() as db:
                await db.execute(upsert, self._unsaved)
            self._unsaved = []


def _shape(table: Table, access: Access, address: str) -> str:
    """Staging and production have the same columns, but not the same values."""
    columns = [(column.name, column.type) for column in table.columns]
    return digest(repr((address, columns, readable_columns(table, access))))


def _size(table: Table) -> str:
    """Rough, so that a large table is not read again for every new row."""
    rows = table.row_estimate or 0
    return str(rows) if rows <= FIRST_ROWS else f"{rows:.1e}"


def _is_old(table: Table, entry: sa.Row[Any]) -> bool:
    return entry.size != _size(table) or now() - entry.read_at > MAX_AGE


def _is_small(table: Table, access: Access) -> bool:
    return (table.row_estimate or 0) <= 10 * FIRST_ROWS and bool(readable_columns(table, access))


def _to_json(samples: Mapping[str, Sample]) -> str:
    return json.dumps({column: [sample.values, sample.whole] for column, sample in samples.items()})


def _from_json(text: str) -> dict[str, Sample]:
    return {column: Sample(tuple(values), whole) for column, (values, whole) in json.loads(text).items()}
