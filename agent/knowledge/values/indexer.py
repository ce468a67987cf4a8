"""Keeping the store's copy of the warehouse's values up to date."""

import asyncio
import json
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched, takewhile
from typing import Any

import sqlalchemy as sa
import structlog

from agent.gold.homes import address_of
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
KEPT_UNUSED = timedelta(days=30)  # the values of another warehouse that has used this store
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
        self._name = address_of(warehouse)  # staging has the tables of production, but other values
        self._ours = indexed_tables.c.warehouse == self._name
        self.topic = Topic(store, "index", self._load, ValueIndex({}))

    async def update(
        self, progress: Progress | None = None, *, thorough: bool, full: bool = False
    ) -> IndexReport:
        """Read new and altered tables. If `thorough`, also those whose rows may have changed."""
        access, known = self._warehouse.indexing_access(), await self._entries()
        tables, gone = access.catalog.tables, known.keys() - access.catalog.tables.keys()
        altered = await asyncio.to_thread(_altered, access, known)
        old = {key for key in known.keys() - gone if thorough and _is_old(tables[key], known[key])}
        due = {key: table for key, table in tables.items() if full or key in altered or key in old}
        others = (tables[key] for key in known if thorough and key in tables and key not in due)
        run = _Run(Sampler(self._warehouse, access), access, await self.topic.current(), altered)
        try:
            for table in _turns(due.values(), (t for t in others if _is_small(t, access)), progress):
                await run.read(table)
                if len(run.unsaved) >= TABLES_PER_WRITE:
                    await self._save(run)
        finally:
            await self._save(run)
            await self._finish(gone, changed=bool(run.changed))
        values = (await self.topic.current()).size
        return IndexReport(len(tables), run.changed, len(gone), values, tuple(run.unreadable))

    async def drop_unused(self) -> None:
        unused = ~self._ours & (indexed_tables.c.read_at < now() - KEPT_UNUSED)
        async with self._store.write() as db:
            await db.execute(indexed_tables.delete().where(unused))

    async def _entries(self) -> dict[str, sa.Row[Any]]:
        """Without their values, and those that were read longest ago first."""
        listing = sa.select(*indexed_tables.c["key", "shape", "size", "read_at"]).where(self._ours)
        async with self._store.read() as db:
            return {row.key: row for row in await db.execute(listing.order_by("read_at"))}

    async def _save(self, run: _Run) -> None:
        if run.unsaved:
            insert = self._store.insert(indexed_tables).values(warehouse=self._name)
            upsert = insert.on_conflict_do_update(
                index_elements=["warehouse", "key"], set_=dict(insert.excluded.items())
            )
            async with self._store.write() as db:
                await db.execute(upsert, run.unsaved)
            run.unsaved = []

    async def _finish(self, gone: set[str], changed: bool) -> None:
        if gone or changed:
            ours = indexed_tables.delete().where(self._ours)
            async with self._store.write() as db:
                for keys in batched(gone, TABLES_PER_WRITE, strict=False):
                    await db.execute(ours.where(indexed_tables.c.key.in_(keys)))
                await self._store.bump_version(db, self.topic.name)

    async def _load(self) -> ValueIndex:
        async with self._store.read() as db:
            rows = sorted(await db.execute(sa.select(*indexed_tables.c["key", "samples"]).where(self._ours)))
        return await asyncio.to_thread(lambda: ValueIndex({key: _from_json(text) for key, text in rows}))


class _Run:
    def __init__(self, sampler: Sampler, access: Access, before: ValueIndex, altered: set[str]) -> None:
        self._sampler, self._access, self._before, self._altered = sampler, access, before, altered
        self._total = before.size
        self.changed = 0
        self.unsaved: list[dict[str, Any]] = []
        self.unreadable: list[str] = []

    async def read(self, table: Table) -> None:
        before = self._before.samples.get(table.key, {})
        try:
            samples = self._within_limit(await self._sampler.read(table), before)
        except QueryError as error:
            log.warning("table_not_indexed", table=table.key, error=type(error).__name__)
            self.unreadable.append(table.key)
            kept = {} if table.key in self._altered else before
            samples = {column: Sample(sample.values, whole=False) for column, sample in kept.items()}
        self.changed += samples != before or table.key in self._altered
        entry = {"key": table.key, "shape": _shape(table, self._access), "size": _size(table)}
        self.unsaved.append(entry | {"read_at": now(), "samples": _to_json(samples)})

    def _within_limit(self, samples: dict[str, Sample], before: Mapping[str, Sample]) -> dict[str, Sample]:
        self._total -= sum(len(sample.values) for sample in before.values())
        for column, sample in samples.items():
            had = len(before[column].values) if column in before else 0
            room = max(VALUES_WHEN_FULL, MAX_TOTAL_VALUES - self._total, had)
            if len(sample.values) > room:
                samples[column] = Sample(sample.values[:room], whole=False)
            self._total += len(samples[column].values)
        return samples


def _turns(due: Collection[Table], spare: Iterable[Table], progress: Progress | None) -> Iterator[Table]:
    """All that are due, then spare ones for as long as there is time."""
    for done, table in enumerate(due, 1):
        yield table
        if progress:
            progress("Reading tables", done, len(due))
    deadline = time.monotonic() + SPARE_SECONDS
    yield from takewhile(lambda _: time.monotonic() < deadline, spare)


def _altered(access: Access, known: Mapping[str, sa.Row[Any]]) -> set[str]:
    tables = access.catalog.tables.values()
    return {t.key for t in tables if t.key not in known or known[t.key].shape != _shape(t, access)}


def _shape(table: Table, access: Access) -> str:
    columns = [(column.name, column.type) for column in table.columns]
    return digest(repr((columns, readable_columns(table, access))))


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
