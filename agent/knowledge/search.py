"""One search over tables, values, terms, documents and verified queries."""

import asyncio
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import structlog

from agent.knowledge.annotations import Annotations
from agent.knowledge.context import Context, fit
from agent.knowledge.documents import Documents
from agent.knowledge.embedding import Embedder, EmbeddingFailed
from agent.knowledge.examples import ExampleSet, LeaveOut, load_examples
from agent.knowledge.finder import Finder, Inquiry
from agent.knowledge.glossary import Glossary
from agent.knowledge.preferences import Preferences
from agent.knowledge.screen import Screen
from agent.knowledge.tables.joins import Joins
from agent.knowledge.tables.overview import overview
from agent.knowledge.topic import Topic
from agent.knowledge.values.indexer import Indexer, IndexReport
from agent.knowledge.values.lookup import ValueMatch
from agent.knowledge.vectors import Corpus, Progress, Vectors
from agent.knowledge.view import View, Views
from agent.store.database import Store
from agent.warehouse.catalog import Table
from agent.warehouse.gate import Access, Warehouse

BUDGET_CHARACTERS = 4000  # of the first prompt, for all that is gathered
DRIFT_PAUSE_SECONDS = 60

log = structlog.get_logger()


class Knowledge:
    def __init__(
        self,
        store: Store,
        warehouse: Warehouse,
        embedder: Embedder,
        budget_characters: int = BUDGET_CHARACTERS,
    ) -> None:
        self.budget_characters = budget_characters
        self._store, self._warehouse = store, warehouse
        self._vectors = Vectors(store, embedder)
        self._indexer = Indexer(store, warehouse)
        self.annotations = Annotations(store)
        self.documents = Documents(store)
        self.glossary = Glossary(store, warehouse, self._view)
        self.preferences = Preferences(store)
        no_examples = ExampleSet([], warehouse.dialect.name)
        self._examples = Topic(store, "gold", lambda: load_examples(store, warehouse), no_examples)
        taught = (self.annotations.topic, self.documents.topic, self.glossary.topic, self._examples)
        self._shared: list[Topic[Any]] = [self._indexer.topic, *taught]
        self._views = Views(warehouse)
        self._indexing, self._warming = asyncio.Lock(), asyncio.Lock()
        self._drift: asyncio.Task[None] | None = None
        self._drift_noticed_at = -math.inf

    async def prepare(self, progress: Progress | None = None) -> None:
        """Read the tables that the index lacks, if any. The warehouse's catalog must be loaded."""
        async with self._indexing:
            report = await self._indexer.update(progress, thorough=False)
            await self._sync()
            if report.changed and not self._view(self._warehouse.access()).whole(self.budget_characters):
                await self._try_embedding(report, progress, wait=False)

    async def index(self, progress: Progress | None = None, *, full: bool = False) -> IndexReport:
        async with self._indexing:
            await self._warehouse.refresh()
            await self._indexer.drop_unused()
            report = await self._indexer.update(progress, thorough=True, full=full)
            if report.changed or report.removed:
                report = replace(report, broken_terms=await self.glossary.broken())
            return await self._try_embedding(report, progress, wait=True)

    async def embed(self, progress: Progress | None = None, *, wait: bool = True) -> int:
        """Embed what is new, and say how much. Left undone, it is done when a question first needs it."""
        await self._sync()
        view = self._view(self._warehouse.access())
        in_use = self._views.corpora
        embedded = 0
        for corpus in await asyncio.to_thread(self._corpora, view):
            embedded += await self._vectors.fill(corpus, progress, wait)
            await self._vectors.keep_only(corpus.kind, [corpus, *in_use])
        return embedded

    async def warm(self) -> None:
        """Do now what would slow the first question down."""
        await self.gather("warm up", self._warehouse.access())

    def notice_drift(self) -> None:
        if time.monotonic() - self._drift_noticed_at >= DRIFT_PAUSE_SECONDS and not self._indexing.locked():
            self._drift_noticed_at = time.monotonic()
            self._drift = asyncio.create_task(self._index_behind())

    async def gather(
        self,
        question: str,
        access: Access,
        *,
        asker_id: str = "",
        thread_tables: frozenset[str] = frozenset(),
        earlier_questions: Sequence[str] = (),
        budget_characters: int | None = None,
        leave_out: LeaveOut | None = None,
    ) -> Context:
        finder, budget = await self._finder(access), budget_characters or self.budget_characters
        version = sum(topic.version for topic in self._shared)
        preferences = tuple(filter(finder.view.screen.clean, self.preferences.topic.value.get(asker_id, ())))
        inquiry = Inquiry(question, earlier_questions, thread_tables, preferences, leave_out)
        found = await finder.everything(inquiry, is_large=not finder.view.whole(budget))
        asked = " ".join([question, *earlier_questions])
        return fit(finder.view, asked, found, budget, version)

    async def find_tables(self, query: str, access: Access, limit: int = 10) -> list[Table]:
        return await (await self._finder(access)).tables(query, limit)

    async def search(self, query: str, access: Access, limit: int = 10) -> dict[str, list[Any]]:
        """All that a query finds, as plain data."""
        tables = await self.find_tables(query, access, limit)
        context = await self.gather(query, access)
        values = self._view(access).values_in(query)[:limit]
        return {
            "tables": [table.key for table in tables],
            "values": [{"table": v.table, "column": v.column, "value": v.value} for v in values],
            "terms": [{"name": t.name, "definition": t.definition, "sql": t.sql} for t in context.terms],
            "passages": [{"source": p.source, "text": p.text} for p in context.passages],
            "examples": [{"question": e.question, "sql": e.sql} for e in context.examples],
        }

    async def describe(self, names: Sequence[str], access: Access) -> str:
        return (await self._finder(access)).view.text.describe(names)

    async def find_values(self, text: str, access: Access) -> list[ValueMatch]:
        await self._sync()
        return await asyncio.to_thread(self._view(access).values_like, text)

    def stored_values(self, table_key: str, column: str, access: Access) -> tuple[str, ...] | None:
        view = self._view(access)
        found = view.visible.column(table_key, column)
        sample = view.sample(table_key, found) if found else None
        return sample.values if sample and sample.whole else None

    def joins(self, access: Access) -> Joins:
        return self._view(access).joins

    def screen(self, access: Access) -> Screen:
        return self._view(access).screen

    def overview(self, access: Access) -> str:
        return overview(self._view(access))

    async def close(self) -> None:
        if self._drift:
            self._drift.cancel()
            await asyncio.gather(self._drift, return_exceptions=True)
        await self._vectors.close()

    async def _sync(self) -> None:
        """Catch up with what any process has changed. Nearly always one small query."""
        versions = await self._store.versions()
        index = self._indexer.topic
        if 0 < index.version < versions.get(index.name, 0) and not self._indexing.locked():
            await self._warehouse.refresh()  # another process has seen the warehouse change
        for topic in [*self._shared, self.preferences.topic]:
            await topic.current(versions)

    def _view(self, access: Access) -> View:
        notes, values = self.annotations.topic.value, self._indexer.topic.value
        return self._views.of(access, notes, values, self._examples.value.equalities)

    async def _finder(self, access: Access) -> Finder:
        await self._sync()
        taught = self.glossary.topic.value, self._examples.value, self.documents.topic.value
        finder = Finder(self._view(access), self._vectors, *taught)
        if not finder.is_warm:
            async with self._warming:
                await asyncio.to_thread(finder.warm)
        return finder

    def _corpora(self, view: View) -> list[Corpus]:
        tables = [] if view.whole(self.budget_characters) else view.visible.corpora
        taught = [self.glossary.topic.value.corpus(view), self._examples.value.corpus(view)]
        return [*tables, *taught, self.documents.topic.value.corpus]

    async def _try_embedding(self, report: IndexReport, progress: Progress | None, wait: bool) -> IndexReport:
        try:
            return replace(report, embedded=await self.embed(progress, wait=wait))
        except EmbeddingFailed as error:
            log.warning("embedding_failed", reason=str(error))
            return replace(report, embedding_problem=str(error))

    async def _index_behind(self) -> None:
        try:
            await self.index()
        except Exception:
            log.exception("index_failed")
